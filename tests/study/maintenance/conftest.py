import pytest

from tests.support.maintenance_helpers import create_annotated_upload, register_dummy_model


@pytest.fixture
def study(workspace, tmp_path):
    """A workspace with annotated uploads of Ada Lorimer (media 1) and Ben (media 2), and a model trained on both."""
    ada_file = create_annotated_upload(workspace, tmp_path / "camera" / "visit-0417.mp4", "Ada Lorimer")
    ben_file = create_annotated_upload(workspace, tmp_path / "camera" / "visit-0902.mp4", "Ben")
    register_dummy_model(workspace, ada_file, ben_file)
    return workspace
