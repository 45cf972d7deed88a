"""Fixtures that all test packages share, and the rule for the `fast` marker."""

import compileall
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from aufeat.study.importing import demo
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobState
from aufeat.study.workers.supervisor import JobSupervisor
from aufeat.utils.files import PACKAGE_DIRECTORY
from tests.support import media_factories, workspace_helpers
from tests.support.waiting import wait_until

pytest_plugins = ["tests.support.import_fixtures"]

E2E_DIRECTORY = Path(__file__).with_name("e2e")
DEMO_CLIP_COUNT = 7
DEMO_ANALYSIS_TIMEOUT_SECONDS = 900

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    """Compile the package once. With PYTHONDONTWRITEBYTECODE set, every server and worker would compile it again."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        compileall.compile_dir(PACKAGE_DIRECTORY, quiet=2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as `fast` every test that is not marked `slow`, and needs neither a browser nor the analyzed demo."""
    for item in items:
        is_e2e = item.path.is_relative_to(E2E_DIRECTORY)
        if not (is_e2e or item.get_closest_marker("slow") or "analyzed_demo" in item.fixturenames):
            item.add_marker("fast")


@pytest.fixture
def workspace(tmp_path):
    return open_workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def analyzed_demo(tmp_path_factory):
    """The directory of a workspace with the demo study. It is analyzed once, and shared by all test processes."""
    temp_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        temp_directory = temp_directory.parent
    workspace_directory = temp_directory / "demo"
    with FileLock(f"{workspace_directory}.lock"):
        if not workspace_directory.exists():
            analyze_demo(open_workspace(workspace_directory))
    return workspace_directory


def analyze_demo(workspace):
    demo.add_demo(workspace)
    supervisor = JobSupervisor(workspace)
    supervisor.start()
    try:
        wait_until(
            lambda: (
                job_table.count_analysis_jobs_by_state(workspace).keys().isdisjoint({JobState.QUEUED, JobState.RUNNING})
            ),
            DEMO_ANALYSIS_TIMEOUT_SECONDS,
        )
    finally:
        supervisor.stop()
    assert job_table.count_analysis_jobs_by_state(workspace) == {JobState.DONE: DEMO_CLIP_COUNT}
    workspace.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    workspace.close()


@pytest.fixture
def demo_workspace(analyzed_demo, tmp_path):
    """A copy of `analyzed_demo` in another directory, so each use also tests that a moved workspace opens."""
    return workspace_helpers.copy_workspace(analyzed_demo, tmp_path / "demo")


@pytest.fixture(scope="session")
def smile_video(tmp_path_factory):
    frames, _ = media_factories.read_smile_clip()
    return media_factories.write_video(tmp_path_factory.mktemp("media") / "smile.mp4", frames)


@pytest.fixture(scope="session")
def smile_photo(tmp_path_factory):
    frame = media_factories.read_smile_frame()
    return media_factories.write_image(tmp_path_factory.mktemp("media") / "photo.png", frame)
