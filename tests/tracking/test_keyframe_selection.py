import numpy as np
import pytest

import aufeat
from aufeat.face.tracker import FaceTracker
from aufeat.face.versions import TRACKER_VERSION
from aufeat.media.frames import Frame
from aufeat.tracking.feature_extraction import extract_chunk_rows
from aufeat.tracking.keyframe_selection import MAX_INTERVAL_FRAMES, track_faces
from aufeat.tracking.track_splitting import split_and_summarize_tracks
from tests.support.media_factories import (
    compose_frame,
    find_strongest_event,
    read_demo_frame,
    read_demo_frames,
    write_video,
)

UPPER_LID_POINT = 159
LOWER_LID_POINT = 145


def make_indexed_frames(images, fps=30):
    return [(index, Frame(index / fps, lambda rgb=rgb: rgb)) for index, rgb in enumerate(images)]


def track_single_face(images):
    return [observation for _, observation in track_faces(make_indexed_frames(images))]


def compute_fits_per_frame(observations):
    return np.mean([observation.fit_count for observation in observations])


def read_neutral_and_apex_frames(au_number):
    """Return the frames before and at the apex of the AU's strongest event, preferring a fast onset."""
    clip_number, event = find_strongest_event(
        lambda event: event["au"] == au_number,
        key=lambda event: (event["intensity"], event["onset"] - event["apex_start"]),
    )
    return read_demo_frame(clip_number, event["onset"] - 1), read_demo_frame(clip_number, event["apex_start"])


@pytest.mark.slow
def test_most_meshes_are_interpolated_and_stay_close_to_fitted_meshes():
    images = read_demo_frames(2, 0, 90)
    observations = track_single_face(images)
    assert compute_fits_per_frame(observations) < 0.5
    tracker = FaceTracker()
    for index, (rgb, observation) in enumerate(zip(images, observations, strict=True)):
        [fitted] = tracker.track_frame(rgb, index / 30)
        assert np.linalg.norm(observation.mesh - fitted.mesh, axis=1).mean() / fitted.mesh_box.side < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("au_number", [45, 12])
def test_three_frame_event_is_detected_at_every_offset_from_the_keyframes(au_number, tmp_path):
    neutral, apex = read_neutral_and_apex_frames(au_number)
    period = 3 * MAX_INTERVAL_FRAMES + 1
    images = ([neutral] * (period - 3) + [apex] * 3) * MAX_INTERVAL_FRAMES + [neutral] * 10
    presence = aufeat.analyze(write_video(tmp_path / "brief.mp4", images))[f"AU{au_number}_present"].to_numpy()
    presence_by_cycle = presence[: period * MAX_INTERVAL_FRAMES].reshape(MAX_INTERVAL_FRAMES, period)
    assert (presence_by_cycle[:, -2] == 1).all()
    assert (presence_by_cycle[:, 4:-7] == 0).all()


@pytest.mark.slow
def test_blink_is_fitted_on_a_face_in_constant_motion():
    eyes_open, eyes_closed = read_neutral_and_apex_frames(45)
    rng = np.random.default_rng(0)
    images = [eyes_open] * 50 + [eyes_closed] * 3 + [eyes_open] * 7
    observations = track_single_face([np.roll(rgb, rng.integers(-1, 2, 2), (0, 1)) for rgb in images])
    meshes = np.array([observation.mesh for observation in observations])
    eye_openings = meshes[:, LOWER_LID_POINT, 1] - meshes[:, UPPER_LID_POINT, 1]
    assert any(observation.fit_count for observation in observations[50:53])
    assert eye_openings[50:53].max() < 0.75 * np.median(eye_openings)
    assert compute_fits_per_frame(observations) < 0.6


def test_mesh_follows_camera_shake_without_extra_fits():
    face = read_demo_frame(1)
    shifts = np.random.default_rng(0).integers(-6, 7, (40, 2))
    observations = track_single_face([np.roll(face, shift, (1, 0)) for shift in shifts])
    centres = np.array([observation.mesh[:, :2].mean(0) for observation in observations]) - shifts
    assert np.abs(centres - np.median(centres, axis=0)).max() < 2
    assert compute_fits_per_frame(observations) < 0.45


@pytest.mark.slow
@pytest.mark.parametrize(("fps", "entry_frame"), [(30, 1), (30, 31), (25, 31), (10, 2)])
def test_second_face_is_detected_within_one_second_of_entering(fps, entry_frame):
    one_face = compose_frame((read_demo_frame(1), 0))
    two_faces = compose_frame((read_demo_frame(1), 0), (read_demo_frame(3), 600))
    images = [one_face] * entry_frame + [two_faces] * (fps + 2 * MAX_INTERVAL_FRAMES)
    rows = extract_chunk_rows(make_indexed_frames(images, fps))
    second_face_frames = rows.frame_indices[rows.landmarks[:, 0, 0] > 600].tolist()
    assert entry_frame <= second_face_frames[0] < entry_frame + fps
    assert second_face_frames == list(range(second_face_frames[0], len(images)))


def test_face_has_rows_on_exactly_the_frames_where_it_is_visible():
    face = read_demo_frame(1)
    visible_mask = [False] * 5 + [True] * 10 + [False] + [True] * 11 + [False] * 8 + [True] * 3 + [False] * 4
    images = [face if is_visible else np.zeros_like(face) for is_visible in visible_mask]
    rows = extract_chunk_rows(make_indexed_frames(images))
    split_and_summarize_tracks(rows, TRACKER_VERSION)
    assert rows.frame_indices.tolist() == np.flatnonzero(visible_mask).tolist()
    track_frames = [rows.frame_indices[rows.track_ids == track_id] for track_id in dict.fromkeys(rows.track_ids)]
    assert [(frames[0], frames[-1]) for frames in track_frames] == [(5, 14), (16, 26), (35, 37)]


def test_face_that_suddenly_accelerates_keeps_its_track():
    face = read_demo_frame(1)
    left_edges = [0] * (3 + MAX_INTERVAL_FRAMES) + list(range(35, 500, 35))
    rows = extract_chunk_rows(make_indexed_frames([compose_frame((face, left)) for left in left_edges]))
    assert set(rows.track_ids) == {0}
    centre_x = rows.landmarks[:, :, 0].mean(1)
    assert centre_x - left_edges == pytest.approx(centre_x[0], abs=4)
