"""What the study stores about a file's frames and faces outlives `arrays/`, and any change to the tracker."""

import shutil

import numpy as np
import pytest

from aufeat.face import identities
from aufeat.face.networks import FaceNetworks
from aufeat.face.versions import FIRST_TRACKER_VERSION, TRACKER_VERSION
from aufeat.media.playback import read_playback_frame
from aufeat.study.library import media_files
from aufeat.study.storage.tables.library import media_table
from tests.support.annotation_factories import make_label
from tests.support.media_factories import compose_frame, read_demo_frame, write_video
from tests.support.video_encoding import encode_video
from tests.support.workspace_helpers import (
    add_annotations,
    get_saved_frame_ranges,
    run_queued_jobs,
    upload_and_analyze,
    upload_media_file,
)

pytestmark = pytest.mark.slow
FRAME_TIMES = [0.04 * frame + 0.2 * (frame > 4) for frame in range(18)]


@pytest.fixture
def media_file(workspace, tmp_path):
    """A video in which one person is on the left throughout, and the person on the right changes on frame 8."""
    left, first_right, second_right = map(read_demo_frame, (1, 2, 3))
    frames = [compose_frame((left, 0), (first_right if frame < 8 else second_right, 600)) for frame in range(18)]
    return upload_and_analyze(workspace, write_video(tmp_path / "three.mp4", frames, times=FRAME_TIMES))


def get_landmarks_by_face(media_file):
    return np.array([media_file.get_face_track(index).get_landmarks(0, 17) for index in media_file.face_indices])


def delete_arrays(workspace, media_file):
    shutil.rmtree(media_file.arrays_directory)
    workspace.cache.clear()
    return media_files.get_media_file(workspace, media_file.id)


def test_frame_times_and_tracked_frames_need_neither_arrays_nor_video(workspace, media_file):
    media_file.source_path.unlink()
    media_file = delete_arrays(workspace, media_file)
    assert media_file.frame_times == pytest.approx(FRAME_TIMES, abs=1e-3)
    tracked_frames = [np.flatnonzero(media_file.get_tracked_mask(index)).tolist() for index in range(3)]
    assert tracked_frames == [list(range(18)), list(range(8, 18)), list(range(8))]


def test_faces_keep_their_indices_when_the_tracker_numbers_them_differently(workspace, media_file, monkeypatch):
    expected_landmarks = get_landmarks_by_face(media_file)
    add_annotations(workspace, media_file.id, make_label(onset=1, offset=4), face_index=2)
    delete_arrays(workspace, media_file)
    monkeypatch.setattr(identities, "find_identity_changes", lambda *_: [])
    monkeypatch.setattr(identities, "assign_face_indices", lambda tracks, _: list(range(len(tracks)))[::-1])

    media_files.requeue_missing_analyses(workspace)
    run_queued_jobs(workspace)

    reanalyzed = media_files.get_analyzed_media_file(workspace, media_file.id)
    np.testing.assert_array_equal(get_landmarks_by_face(reanalyzed), expected_landmarks)


@pytest.mark.parametrize(("tracker_version", "expected_x"), [(FIRST_TRACKER_VERSION, 880), (TRACKER_VERSION, 176)])
def test_mirrored_video_keeps_the_orientation_of_its_tracker_version(workspace, tmp_path, tracker_version, expected_x):
    stored = np.rot90(compose_frame((read_demo_frame(1), 0))[:, ::-1], -1)
    path = encode_video(tmp_path / "mirrored.mp4", [stored] * 5, rotation=90, is_mirrored=True)
    media_id = upload_media_file(workspace, path)
    media_table.set_tracker_version(workspace, media_id, tracker_version)
    run_queued_jobs(workspace)

    media_file = media_files.get_analyzed_media_file(workspace, media_id)
    assert media_file.get_face_track(0).get_landmarks(0, 0)[0, :, 0].mean() == pytest.approx(expected_x, abs=25)
    column_brightness = read_playback_frame(media_file.playback_path, 0).mean(axis=(0, 2))
    face_columns = np.flatnonzero(np.abs(column_brightness - column_brightness[528]) > 5)
    assert np.median(face_columns) == pytest.approx(expected_x, abs=60)


def test_labelled_face_that_is_not_found_again_fails_the_analysis(workspace, media_file, monkeypatch):
    add_annotations(workspace, media_file.id, make_label(onset=1, offset=4), face_index=2)
    delete_arrays(workspace, media_file)
    monkeypatch.setattr(FaceNetworks, "detect_faces", lambda *_, **__: [])

    media_files.requeue_missing_analyses(workspace)
    run_queued_jobs(workspace)

    assert "Face 2 was not found again" in media_files.get_media_file(workspace, media_file.id).analysis_error
    assert get_saved_frame_ranges(workspace, media_file.id, 2) == ([(1, 4)], [])
