"""Files that hold faces are private to their owner, and temporary ones do not outlast the next run."""

import subprocess
import sys
import tempfile

import pytest

from aufeat.batch.csv_batch import WORK_DIRECTORY_NAME, CsvBatch
from aufeat.batch.tasks import AnalysisSettings
from aufeat.study.library import ingestion, media_files
from aufeat.utils.temp_directories import delete_abandoned_temp_directories, open_temp_directory
from tests.support.workspace_helpers import run_queued_jobs, upload_media_file

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits.")

BLOCKING_SCRIPT = """
from aufeat.utils.temp_directories import open_temp_directory
with open_temp_directory() as directory:
    print(directory, flush=True)
    input()
"""


def is_private(path):
    return not path.stat().st_mode & 0o077


@pytest.mark.parametrize("is_left_by_earlier_run", [False, True])
def test_work_directory_is_private(is_left_by_earlier_run, smile_photo, tmp_path):
    if is_left_by_earlier_run:
        (tmp_path / WORK_DIRECTORY_NAME).mkdir(0o755)
    with CsvBatch([smile_photo], tmp_path, AnalysisSettings.from_options(None, "B"), False).open_work_directory():
        assert is_private(tmp_path / WORK_DIRECTORY_NAME)


def test_upload_is_private_before_it_is_written(workspace):
    upload_path = ingestion.start_upload(workspace, "a.mp4", 1)
    assert is_private(upload_path) and is_private(upload_path.parent)


@pytest.mark.slow
def test_temp_directory_is_deleted_only_after_its_process_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    command_line = [sys.executable, "-c", BLOCKING_SCRIPT]
    with subprocess.Popen(command_line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        directory = tmp_path / process.stdout.readline().strip()
        delete_abandoned_temp_directories()
        assert is_private(directory)
        process.kill()
    with open_temp_directory() as new_directory:
        assert list(tmp_path.iterdir()) == [new_directory]
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_media_and_arrays_are_private_in_a_directory_that_others_can_read(workspace, smile_photo):
    workspace.directory.chmod(0o755)
    media_file = media_files.get_media_file(workspace, upload_media_file(workspace, smile_photo))
    run_queued_jobs(workspace)
    for path in media_file.source_path, media_file.playback_path:
        assert path.exists()
        assert is_private(workspace.directory / path.relative_to(workspace.directory).parts[0])
