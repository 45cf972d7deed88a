"""A backup has no arrays, so its files are tracked again. Its labels must stay on the people they were made on."""

from pathlib import Path

import pytest

from aufeat.study.library import media_files
from aufeat.study.maintenance.startup import open_workspace
from tests.support.maintenance_helpers import run_command
from tests.support.workspace_helpers import get_saved_frame_ranges, run_queued_jobs


@pytest.mark.slow
def test_restored_faces_have_the_frames_and_labels_that_they_had(tmp_path):
    backup_path = Path(__file__).with_name("speaker-cuts-0.1.0.zip")
    assert run_command(tmp_path / "restored", "restore", backup_path)[0] == 0
    workspace = open_workspace(tmp_path / "restored")
    run_queued_jobs(workspace)

    faces = {
        (media_file.name, face_index): (
            media_file.get_face_track(face_index).frame_indices.tolist(),
            get_saved_frame_ranges(workspace, media_file.id, face_index, "C1")[0],
        )
        for media_file in media_files.list_analyzed_media_files(workspace)
        for face_index in media_file.face_indices
    }
    assert faces == {
        ("cut.mp4", 0): (list(range(24)), [(2, 5), (14, 20)]),
        ("split.mp4", 0): (list(range(10)), [(2, 5)]),
        ("split.mp4", 1): (list(range(10, 24)), [(14, 20)]),
    }
