import numpy as np
import pytest

from aufeat.features.rows import FeatureRows
from aufeat.tracking.track_index import (
    FirstAppearance,
    TrackIndex,
    TrackSegment,
    decode_track_index,
    encode_track_index,
)
from aufeat.tracking.tracks import FaceTrack, InMemoryTracks

SEGMENTS = [
    TrackSegment(chunk_index=0, track_id=7, face_index=0, first_frame=1, last_frame=4),
    TrackSegment(chunk_index=0, track_id=8, face_index=1, first_frame=3, last_frame=4),
]
TRACK_INDEX = TrackIndex(np.arange(6) / 10, (640, 480), None, SEGMENTS)


@pytest.fixture
def media_tracks():
    """The rows of SEGMENTS. Every landmark coordinate is 10 times the track ID plus the frame index."""
    rows = FeatureRows.create_zeros(6)
    rows.frame_indices[:] = [1, 2, 3, 3, 4, 4]
    rows.track_ids[:] = [7, 7, 7, 8, 7, 8]
    rows.landmarks[:] = (10 * rows.track_ids + rows.frame_indices)[:, None, None]
    return InMemoryTracks(TRACK_INDEX, rows)


def test_index_codec_uses_the_stored_keys_and_column_order():
    arrays = encode_track_index(TRACK_INDEX)
    assert list(arrays) == ["times", "size", "damage", "spans"]
    assert arrays["spans"].tolist() == [[0, 7, 0, 1, 4], [0, 8, 1, 3, 4]]
    decoded = decode_track_index(arrays)
    assert (decoded.frame_size, decoded.decode_error, decoded.segments) == ((640, 480), None, SEGMENTS)


def test_landmarks_are_nan_on_untracked_frames(media_tracks):
    face_track = media_tracks.face_tracks[1]
    np.testing.assert_array_equal(face_track.get_landmarks(2, 5)[:, 0, 0], [np.nan, 83, 84, np.nan])
    assert np.isnan(face_track.get_landmarks(0, 1)).all()


def test_reassigning_a_face_splits_its_segment_and_changes_its_fingerprint(media_tracks):
    fingerprint = media_tracks.face_tracks[0].fingerprint
    media_tracks.reassign_face(0, first_frame=3, target_face_index=2)
    landmark_values = [track.read_rows().landmarks[:, 0, 0].tolist() for track in media_tracks.face_tracks]
    assert landmark_values == [[71, 72], [83, 84], [73, 74]]
    assert media_tracks.face_tracks[0].fingerprint != fingerprint


def test_renumbering_matches_the_nearest_first_appearance_and_keeps_fingerprints(media_tracks):
    fingerprints = [track.fingerprint for track in media_tracks.face_tracks]
    media_tracks.renumber_faces([FirstAppearance(3, 82)])
    assert media_tracks.first_appearances == [FirstAppearance(3, 83), FirstAppearance(1, 71)]
    assert [track.fingerprint for track in media_tracks.face_tracks] == fingerprints[::-1]


def test_face_track_can_be_restricted_to_a_chunk(media_tracks):
    assert FaceTrack(media_tracks, 1, chunk_index=0).segments == SEGMENTS[1:]
    assert FaceTrack(media_tracks, 1, chunk_index=1).segments == []
