"""Each person gets one face index, through cuts, crossings and changes of light, and at any rotation."""

import cv2
import numpy as np
import pytest

import aufeat
from aufeat.tracking import pipeline
from aufeat.tracking.pipeline import track_file
from tests.support.media_factories import (
    compose_frame,
    read_demo_frame,
    read_smile_clip,
    read_smile_frame,
    write_image,
    write_video,
)

pytestmark = pytest.mark.slow


def track_face_frames(frames, tmp_path):
    """Return the tracked frame indices of each face in a video of `frames`."""
    tracks = track_file(write_video(tmp_path / "video.mp4", frames), tmp_path / "arrays", durable=False)
    return [track.frame_indices.tolist() for track in tracks.face_tracks]


@pytest.mark.parametrize("frames_per_chunk", [300, 10])
def test_speaker_view_gives_each_person_one_face(frames_per_chunk, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "FRAMES_PER_CHUNK", frames_per_chunk)
    frames = [read_demo_frame(clip_number) for clip_number in (1, 2, 3, 1, 2, 1) for _ in range(10)]
    turns = np.arange(60).reshape(6, 10)
    expected = [turns[turn_indices].ravel().tolist() for turn_indices in ([0, 3, 5], [1, 4], [2])]
    assert track_face_frames(frames, tmp_path) == expected


def test_speaker_cut_triggers_no_au(tmp_path):
    frames = [read_demo_frame(3)] * 20 + [read_demo_frame(7)] * 15
    table = aufeat.analyze(write_video(tmp_path / "cut.mp4", frames, fps=5))
    assert table.face.tolist() == [0] * 20 + [1] * 15
    assert not table.filter(like="_present").to_numpy(float).any()


def test_one_person_stays_one_face_through_a_change_of_light_and_a_cut(tmp_path):
    neutral = read_smile_clip()[0][0]
    side_lit = (neutral * np.linspace(0.2, 1, neutral.shape[1])[:, None] * (1, 0.9, 0.7)).astype(np.uint8)
    close_up = cv2.resize(read_smile_frame()[40:-20, 10:-50], neutral.shape[1::-1])
    assert track_face_frames([neutral] * 10 + [side_lit] * 10 + [close_up] * 10, tmp_path) == [list(range(30))]


def test_person_who_passes_in_front_of_another_keeps_their_face(tmp_path):
    stationary, passing = (read_demo_frame(clip_number)[:, 70:280] for clip_number in (1, 2))
    frames = [compose_frame((stationary, 280), (passing, left), width=770) for left in range(0, 561, 14)]
    tracks = track_file(write_video(tmp_path / "crossing.mp4", frames), tmp_path / "arrays", durable=False)
    centres = [track.get_landmarks(0, 40)[[0, 40], :, 0].mean(1).tolist() for track in tracks.face_tracks]
    assert centres == [pytest.approx([105, 665], abs=25), pytest.approx([385, 385], abs=25)]


def test_gallery_of_25_has_25_faces(tmp_path):
    gallery = np.zeros((720, 1280, 3), np.uint8)
    for index in range(25):
        top, left = 144 * (index // 5), 256 * (index % 5) + 80
        face = cv2.resize(read_demo_frame(index % 7 + 1), (96, 96), interpolation=cv2.INTER_AREA)
        gallery[top + 24 : top + 120, left : left + 96] = face
    assert track_face_frames([gallery] * 2, tmp_path) == [[0, 1]] * 25


@pytest.mark.parametrize("quarter_turn_count", [1, 2, 3])
def test_rotated_face_has_the_aus_of_the_upright_one(quarter_turn_count, tmp_path):
    for rgb in read_demo_frame(1), read_smile_frame():
        expected = aufeat.analyze(write_image(tmp_path / "upright.png", rgb))
        table = aufeat.analyze(write_image(tmp_path / "rotated.png", np.rot90(rgb, quarter_turn_count)))
        intensities = table.filter(like="_intensity").to_numpy()
        assert intensities == pytest.approx(expected.filter(like="_intensity").to_numpy(), abs=0.4)


@pytest.mark.parametrize("quarter_turn_count", [1, 2, 3])
def test_rotated_video_has_the_aus_of_the_upright_one(quarter_turn_count, tmp_path):
    frames = [read_smile_clip()[0][0]] * 20 + [read_smile_frame()] * 10
    rotated_frames = [np.ascontiguousarray(np.rot90(rgb, quarter_turn_count)) for rgb in frames]
    expected = aufeat.analyze(write_video(tmp_path / "upright.mp4", frames))
    table = aufeat.analyze(write_video(tmp_path / "rotated.mp4", rotated_frames))
    assert table.face.tolist() == [0] * 30
    assert table.AU12_present.tolist() == expected.AU12_present.tolist() == [0] * 20 + [1] * 10
    probabilities = table.filter(like="_probability").to_numpy()
    assert probabilities == pytest.approx(expected.filter(like="_probability").to_numpy(), abs=0.1)
