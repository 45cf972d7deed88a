import copy
import os
import shutil

import numpy as np
import pytest

from aufeat.errors import MediaError, NotFoundError
from aufeat.face.layout import NOSE_POINTS
from aufeat.face.networks import FaceNetworks
from aufeat.features.extractors import FEATURE_EXTRACTORS, get_extractor
from aufeat.features.rows import MissingFeatureError
from aufeat.features.vector import VECTOR_FEATURES
from aufeat.tracking import pipeline
from aufeat.tracking.backfill import ensure_features, has_features
from aufeat.tracking.tracks import MediaTracks, get_chunk_path, get_feature_path, get_tracking_version
from tests.support.media_factories import compose_frame, read_demo_frame, write_image, write_video

pytestmark = pytest.mark.slow

FRAMES_PER_CHUNK = 5
# The video's first chunk has no face. Face 0 is in the next three, and face 1 in the last two.
CHUNKS_WITH_FACES = [1, 2, 3]


class NoseExtractor:
    """The nose's position in the image, and the crop's mean grey level around it."""

    name = "nose"
    version = 1
    dtype = np.dtype(("<f4", (3,)))

    def __init__(self):
        self.observation_count = 0

    def extract_features(self, observations):
        self.observation_count += len(observations)
        features = np.empty(len(observations), self.dtype)
        for index, observation in enumerate(observations):
            x, y = observation.crop_mesh[NOSE_POINTS, :2].mean(0).round().astype(int)
            features[index, :2] = observation.mesh[NOSE_POINTS, :2].mean(0)
            features[index, 2] = observation.grey_crop[y - 15 : y + 15, x - 15 : x + 15].mean()
        return features


def track_in_short_chunks(path, arrays_directory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(pipeline, "FRAMES_PER_CHUNK", FRAMES_PER_CHUNK)
        return pipeline.track_file(path, arrays_directory, durable=False)


def read_feature(face_track, name):
    return face_track.read_rows().get_feature(name)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture(scope="module")
def frames():
    """Two moving faces. They darken on every frame, so that features from a wrong frame differ."""
    first_face = read_demo_frame(1)
    second_face = read_demo_frame(3)
    frames = [compose_frame(width=768)] * FRAMES_PER_CHUNK
    for step in range(3 * FRAMES_PER_CHUNK):
        placements = [(first_face, 2 * step)]
        if step >= FRAMES_PER_CHUNK:
            placements.append((second_face, 416 - 2 * step))
        frames.append((compose_frame(*placements, width=768) * (1 - 0.03 * step)).astype(np.uint8))
    return frames


@pytest.fixture(scope="module")
def video_path(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("backfill") / "two-faces.mp4", frames)


@pytest.fixture(scope="module")
def original_arrays_directory(video_path):
    return track_in_short_chunks(video_path, video_path.with_name("arrays")).arrays_directory


@pytest.fixture
def media_tracks(original_arrays_directory, tmp_path):
    """Tracks that were stored before the test changed any extractor."""
    return MediaTracks(shutil.copytree(original_arrays_directory, tmp_path / "arrays"))


@pytest.fixture
def extractor(original_arrays_directory, monkeypatch):
    """A NoseExtractor that is registered after `original_arrays_directory` was written."""
    extractor = NoseExtractor()
    monkeypatch.setitem(FEATURE_EXTRACTORS, extractor.name, extractor)
    return extractor


def test_new_extractor_is_missing_until_back_filled(video_path, media_tracks, extractor):
    face_track = media_tracks.face_tracks[0]
    assert not has_features(media_tracks, {"nose"})
    with pytest.raises(MissingFeatureError, match="'nose' has not been computed"):
        read_feature(face_track, "nose")

    progress = []
    ensure_features(video_path, media_tracks, {"nose"}, progress.append)

    assert has_features(media_tracks, {"nose"})
    features = read_feature(face_track, "nose")
    assert features.shape == (len(face_track.frame_indices), 3)
    np.testing.assert_array_equal(face_track.read_rows(8, 11).get_feature("nose"), features[3:7])
    assert progress == sorted(progress)
    assert 0.9 < progress[-1] <= 1


def test_backfill_only_adds_files_and_runs_no_network(video_path, media_tracks, extractor, monkeypatch):
    monkeypatch.delattr(FaceNetworks, "detect_faces")
    monkeypatch.delattr(FaceNetworks, "predict_mesh")
    files_before = read_files(media_tracks.arrays_directory)
    ensure_features(video_path, media_tracks, {"nose"})
    files_after = read_files(media_tracks.arrays_directory)
    assert files_before.items() <= files_after.items()
    assert files_after.keys() - files_before.keys() == {f"feature-0000{i}-nose-v1.npy" for i in CHUNKS_WITH_FACES}


def test_back_filled_features_match_those_computed_during_tracking(video_path, media_tracks, extractor, tmp_path):
    ensure_features(video_path, media_tracks, {"nose"})
    new_tracks = track_in_short_chunks(video_path, tmp_path / "new")
    assert has_features(new_tracks, {"nose"})
    assert len(new_tracks.face_tracks) == 2
    for back_filled, tracked in zip(media_tracks.face_tracks, new_tracks.face_tracks, strict=True):
        position_error = np.abs(read_feature(back_filled, "nose") - read_feature(tracked, "nose"))[:, :2]
        assert position_error.max() < 0.05
        assert read_feature(back_filled, "nose")[:, 2] == pytest.approx(read_feature(tracked, "nose")[:, 2], rel=0.02)


@pytest.mark.parametrize("name", FEATURE_EXTRACTORS)
def test_back_filled_copy_of_an_extractor_matches_the_tracked_values(name, video_path, media_tracks, monkeypatch):
    renamed_extractor = copy.copy(get_extractor(name))
    renamed_extractor.name = "renamed"
    monkeypatch.setitem(FEATURE_EXTRACTORS, "renamed", renamed_extractor)

    ensure_features(video_path, media_tracks, {"renamed"})

    rows = media_tracks.face_tracks[1].read_rows()
    features = rows.get_feature("renamed")
    for component in features.dtype.names or [...]:
        expected = rows.get_feature(name)[component].astype(float)
        assert np.abs(features[component] - expected).mean() < 0.1 * expected.std()


def test_incremented_version_is_recomputed(video_path, media_tracks, extractor, monkeypatch):
    ensure_features(video_path, media_tracks, {"nose"})
    tracking_version = get_tracking_version()
    monkeypatch.setattr(extractor, "version", extractor.version + 1)
    assert get_tracking_version() != tracking_version
    assert not has_features(media_tracks, {"nose"})
    ensure_features(video_path, media_tracks, {"nose"})
    assert has_features(media_tracks, {"nose"})


@pytest.mark.parametrize("remaining_bytes", [0, 140])
def test_only_a_truncated_feature_file_is_recomputed(remaining_bytes, video_path, media_tracks, extractor):
    ensure_features(video_path, media_tracks, {"nose"})
    expected_files = read_files(media_tracks.arrays_directory)
    os.truncate(get_feature_path(media_tracks.arrays_directory, 2, extractor), remaining_bytes)
    extractor.observation_count = 0
    ensure_features(video_path, media_tracks, {"nose"})
    assert extractor.observation_count == len(media_tracks.load_chunk(2))
    assert read_files(media_tracks.arrays_directory) == expected_files


def test_media_file_is_not_opened_if_nothing_is_missing(video_path, media_tracks, extractor, tmp_path):
    ensure_features(tmp_path / "missing.mp4", media_tracks, VECTOR_FEATURES)
    with pytest.raises(MediaError, match="no such file"):
        ensure_features(tmp_path / "missing.mp4", media_tracks, {"nose"})
    ensure_features(video_path, media_tracks, {"nose"})
    ensure_features(tmp_path / "missing.mp4", media_tracks, {"nose"})


@pytest.mark.parametrize(("frame_count", "fps", "frame_index"), [(12, 20, 12), (20, 25, 5)])
def test_changed_media_file_is_rejected(frame_count, fps, frame_index, frames, media_tracks, extractor, tmp_path):
    changed_path = write_video(tmp_path / "changed.mp4", frames[:frame_count], fps=fps)
    with pytest.raises(MediaError, match=f"changed since it was analysed: its frame {frame_index} "):
        ensure_features(changed_path, media_tracks, {"nose"})
    assert not has_features(media_tracks, {"nose"})


def test_unknown_feature_is_rejected(video_path, media_tracks):
    with pytest.raises(NotFoundError, match="'gaze' is unknown"):
        ensure_features(video_path, media_tracks, {"gaze"})


def test_image_tracked_in_memory_has_every_feature(extractor, tmp_path):
    path = write_image(tmp_path / "face.png", read_demo_frame(1))
    image_tracks = pipeline.track_image(path)
    ensure_features(path, image_tracks, {"nose"})
    assert read_feature(image_tracks.face_tracks[0], "nose").shape == (1, 3)


def test_tracking_a_chunk_again_deletes_its_old_feature_files(video_path, media_tracks, extractor):
    arrays_directory = media_tracks.arrays_directory
    ensure_features(video_path, media_tracks, {"nose"})
    extractor.version = 2
    os.truncate(get_chunk_path(arrays_directory, 3), 0)
    (arrays_directory / "index.npz").unlink()
    track_in_short_chunks(video_path, arrays_directory)
    assert [path.name for path in arrays_directory.glob("feature-00003-*")] == ["feature-00003-nose-v2.npy"]
