import pytest
from streamlit.testing.v1 import AppTest

from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.storage.workspace import WORKSPACE_ENVIRONMENT_VARIABLE
from aufeat.ui.context import get_workspace

pytestmark = pytest.mark.slow

PAGE_SCRIPT = "from aufeat.ui.views import retrain; retrain.show_page()"


@pytest.fixture
def retrain_page(demo_workspace, monkeypatch):
    monkeypatch.setenv(WORKSPACE_ENVIRONMENT_VARIABLE, str(demo_workspace.directory))
    get_workspace.cache_clear()
    yield AppTest.from_string(PAGE_SCRIPT, default_timeout=60).run()
    get_workspace.cache_clear()


def click_button(page, label):
    [button] = [button for button in page.button if button.label == label]
    button.click().run()
    assert not page.exception


def test_retraining_can_be_cancelled_and_started_again(retrain_page, demo_workspace):
    click_button(retrain_page, "Retrain")
    click_button(retrain_page, "Cancel")
    assert job_table.get_latest_job(demo_workspace, JobKind.TRAINING).is_cancelled
    click_button(retrain_page, "Retrain")
    assert job_table.get_latest_job(demo_workspace, JobKind.TRAINING).is_active
