"""The whole pipeline from a media file to tracks and predictions, mostly through `aufeat.analyze`."""

import cv2
import numpy as np
import pytest

import aufeat
from aufeat.facs.codes import STARTER_CODES
from aufeat.tracking.pipeline import track_file, track_image
from aufeat.tracking.tracks import INDEX_FILENAME, get_chunk_path
from tests.support.media_factories import (
    DEMO_FPS,
    compose_frame,
    find_strongest_event,
    read_demo_frame,
    read_demo_frames,
    read_smile_clip,
    read_smile_frame,
    write_image,
    write_video,
)

FIRST_LIP_LANDMARK = 48


def assert_every_au_is_absent(table):
    """Fail if an AU is present on a frame, or is not scored."""
    presence = table[[f"{code}_present" for code in STARTER_CODES]].to_numpy(float, na_value=np.nan)
    np.testing.assert_array_equal(presence, 0)


@pytest.mark.slow
def test_smile_is_au12_in_a_video_and_in_a_photo(smile_video, smile_photo):
    _, apex_index = read_smile_clip()
    table = aufeat.analyze(smile_video)
    assert list(table.columns[:4]) == ["frame", "time", "face", "tracked"]
    assert list(table.columns[4:7]) == ["AU01_probability", "AU01_intensity", "AU01_present"]
    assert table.frame.tolist() == list(range(80))
    assert table.time.tolist() == pytest.approx(np.arange(80) / DEMO_FPS)
    assert table.AU12_intensity[apex_index] > 3
    assert 0.1 < table.AU12_present.mean() < 0.6
    assert aufeat.analyze(smile_photo).AU12_present.tolist() == [1]


@pytest.mark.slow
def test_intensities_are_independent_of_frame_rate(smile_video, tmp_path):
    frames, _ = read_smile_clip()
    tripled_frames = [rgb for rgb in frames for _ in range(3)]
    high_rate_table = aufeat.analyze(write_video(tmp_path / "high-rate.mp4", tripled_frames, fps=3 * DEMO_FPS))
    columns = [f"{code}_intensity" for code in STARTER_CODES]
    differences = high_rate_table[columns].to_numpy()[1::3] - aufeat.analyze(smile_video)[columns].to_numpy()
    assert np.abs(differences).mean() < 0.08


def test_each_frame_has_one_row_per_face_or_one_untracked_row(tmp_path):
    two_faces = compose_frame((read_demo_frame(1), 0), (read_demo_frame(3), 600))
    table = aufeat.analyze(write_video(tmp_path / "late.mp4", [compose_frame()] * 3 + [two_faces] * 4))
    untracked_rows = [[frame_index, 0, 0] for frame_index in range(3)]
    tracked_rows = [[frame_index, face_index, 1] for frame_index in range(3, 7) for face_index in (0, 1)]
    assert table[["frame", "face", "tracked"]].to_numpy().tolist() == untracked_rows + tracked_rows
    scores = table.filter(regex="_(probability|intensity|present)$")
    assert (scores.isna().all(axis=1) == (table.tracked == 0)).all()


@pytest.mark.slow
def test_faces_keep_their_indices_when_they_cross_leave_and_return(tmp_path):
    face_a = read_demo_frame(1)[:, 50:300]
    face_b = read_demo_frame(3)[:, 50:300]
    frames = [compose_frame((face_a, left), (face_b, 800 - left)) for left in range(0, 801, 16)]
    frames += [compose_frame((face_b, 0))] * 10
    frames += [compose_frame((face_b, 0), (face_a, 400))] * 25
    media_tracks = track_file(write_video(tmp_path / "crossing.mp4", frames), tmp_path / "arrays")

    def get_left_edges(face_track):
        """Return the left edge of the face's image on three frames, to the nearest 400 pixels."""
        centre_x = face_track.get_landmarks(0, 85)[[0, 50, 85], :, 0].mean(1)
        return tuple(400 * round((x - 120) / 400) for x in centre_x)

    assert {get_left_edges(face_track) for face_track in media_tracks.face_tracks} == {(0, 800, 400), (800, 0, 0)}


@pytest.mark.slow
def test_resumed_tracking_gives_identical_rows(tmp_path):
    path = write_video(tmp_path / "long.mp4", read_demo_frames(2, 0, 320))
    expected_rows = track_file(path, tmp_path).face_tracks[0].read_rows()
    (tmp_path / INDEX_FILENAME).unlink()
    get_chunk_path(tmp_path, 1).unlink()
    resumed_rows = track_file(path, tmp_path).face_tracks[0].read_rows()
    assert resumed_rows.records.tobytes() == expected_rows.records.tobytes()


@pytest.mark.slow
def test_files_of_one_person_share_a_neutral_face(smile_video, smile_photo):
    photo_table, _ = aufeat.analyze_person([smile_photo, smile_video])
    assert photo_table.AU12_present[0] == 1
    assert not photo_table.equals(aufeat.analyze(smile_photo))


def test_error_for_a_missing_file_includes_its_name(tmp_path):
    with pytest.raises(aufeat.AufeatError, match=r"missing\.mp4: There is no such file"):
        aufeat.analyze(tmp_path / "missing.mp4")


@pytest.mark.slow
def test_mirroring_swaps_the_side_and_preserves_intensities(tmp_path):
    clip_number, event = find_strongest_event(lambda event: event["side"] and event["au"] in (2, 10, 12))
    first_frame = max(0, event["onset"] - 60)
    frames = read_demo_frames(clip_number, first_frame, event["offset"] + 40)
    apex_index = event["apex_start"] + 2 - first_frame
    table = aufeat.analyze(write_video(tmp_path / "original.mp4", frames))
    mirrored_table = aufeat.analyze(write_video(tmp_path / "mirrored.mp4", [rgb[:, ::-1].copy() for rgb in frames]))
    side_column = f"AU{event['au']:02}_side"
    assert table[side_column][apex_index] == event["side"]
    assert mirrored_table[side_column][apex_index] == {"L": "R", "R": "L"}[event["side"]]
    assert (table.filter(like="_intensity") - mirrored_table.filter(like="_intensity")).abs().mean(axis=None) < 0.15


@pytest.mark.slow
def test_smile_held_for_the_entire_video_is_detected(tmp_path):
    path = write_video(tmp_path / "held.mp4", [read_smile_frame()] * 60, fps=5)
    assert aufeat.analyze(path).AU12_present.mean() > 0.9


@pytest.mark.slow
def test_lighting_change_triggers_no_au(tmp_path):
    face = read_demo_frame(4)
    dim_face = (face * [0.55, 0.5, 0.62] * np.linspace(0.8, 1.2, face.shape[1])[:, None]).astype(np.uint8)
    table = aufeat.analyze(write_video(tmp_path / "lighting.mp4", [face] * 30 + [dim_face] * 30, fps=10))
    assert_every_au_is_absent(table)


def test_occluded_mouth_is_not_scored_but_the_brows_are(smile_photo, tmp_path):
    landmarks = track_image(smile_photo).face_tracks[0].get_landmarks(0, 0)[0]
    mouth_centre = landmarks[FIRST_LIP_LANDMARK:].mean(0).astype(int).tolist()
    rgb = read_smile_frame()
    skin_colour = rgb[176, 140].tolist()
    cv2.ellipse(rgb, mouth_centre, (75, 32), 10, 0, 360, skin_colour, cv2.FILLED)
    [row] = aufeat.analyze(write_image(tmp_path / "occluded.png", rgb)).to_dict("records")
    assert row["tracked"]
    assert np.isnan([row["AU12_present"], row["AU25_intensity"]]).all()
    assert row["AU04_present"] in (0, 1)


def test_tiny_face_is_tracked_but_not_scored(tmp_path):
    table = aufeat.analyze(write_image(tmp_path / "tiny.png", cv2.resize(read_smile_frame(), (56, 56))))
    assert table.tracked[0]
    assert table.filter(like="_probability").isna().all(axis=None)


@pytest.mark.slow
def test_au25_is_suppressed_during_speech_but_detected_when_held(tmp_path):
    clip_number, event = find_strongest_event(lambda event: event["au"] == 26)
    closed_mouth = read_demo_frame(clip_number, event["onset"] - 1)
    open_mouth = read_demo_frame(clip_number, event["apex_start"] + 1)
    speech = ([open_mouth] * 3 + [closed_mouth] * 3) * 6
    frames = [closed_mouth] * 20 + speech + [closed_mouth] * 24 + [open_mouth] * 20 + [closed_mouth] * 10
    presence = aufeat.analyze(write_video(tmp_path / "speech.mp4", frames)).AU25_present.tolist()
    assert presence[:70] == [0] * 70
    assert presence[83:97] == [1] * 14


@pytest.mark.slow
def test_another_person_in_the_same_position_is_another_face(tmp_path):
    face_a = read_demo_frame(1)
    face_b = read_demo_frame(6)
    gap = [np.zeros_like(face_a)] * 35
    frames = [face_a] * 4 + gap + [face_b] * 3 + gap + [face_a] * 2
    media_tracks = track_file(write_video(tmp_path / "same-position.mp4", frames), tmp_path / "arrays")
    assert [len(face_track.frame_indices) for face_track in media_tracks.face_tracks] == [6, 3]


@pytest.mark.slow
def test_scene_cut_to_another_person_triggers_no_au(tmp_path):
    frames = [read_demo_frame(4)] * 20 + [read_demo_frame(3)] * 15
    table = aufeat.analyze(write_video(tmp_path / "cut.mp4", frames, fps=5))
    assert table.face.tolist() == [0] * 20 + [1] * 15
    assert_every_au_is_absent(table)
