"""Computation of features for a file that was tracked before their extractor, or its present version, existed.

The file is decoded again and cropped at the stored landmarks. Nothing is detected or tracked, and neither the records
nor the index change, so faces keep their indices and labels.
"""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from aufeat.errors import MediaError
from aufeat.face.layout import get_mean_face
from aufeat.face.observation import FaceObservation, compute_mesh_box
from aufeat.features.extractors import EXTRACTION_BATCH_SIZE, FeatureExtractor, get_extractor
from aufeat.features.rows import FeatureRows, is_embedded
from aufeat.features.shape import reconstruct_meshes
from aufeat.media.frames import Frame, FrameSource
from aufeat.media.source import open_frame_source
from aufeat.tracking.frame_orientation import get_orientation_reader
from aufeat.tracking.tracks import MediaTracks, get_feature_path, save_array
from aufeat.utils.progress import ProgressCallback, ignore_progress

TIME_TOLERANCE_SECONDS = 1e-6


def has_features(media_tracks: MediaTracks, required_features: Collection[str]) -> bool:
    """Return whether every extractor named in `required_features` can be read from `media_tracks`."""
    return not _find_missing_extractors(media_tracks, required_features)


def ensure_features(
    path: Path,
    media_tracks: MediaTracks,
    required_features: Collection[str],
    on_progress: ProgressCallback = ignore_progress,
    *,
    durable: bool = True,
    tracker_version: int | None = None,
) -> None:
    """Compute and store those of `required_features` that `media_tracks`, the tracks of the media at `path`, lack.

    `path` is opened only if something is missing. Each chunk is stored when it is finished, so an interrupted call
    can be resumed. Raise NotFoundError for an unknown feature name, and MediaError if `path` cannot be decoded or its
    frame times differ from the stored ones. `tracker_version` is that of `media_tracks`, by default the current one.
    """
    extractors_by_chunk = _find_missing_extractors(media_tracks, required_features)
    if not extractors_by_chunk:
        return
    cv2.setNumThreads(1)
    with open_frame_source(path, orientation_reader=get_orientation_reader(tracker_version)) as source:
        reader = _VerifyingReader(source, media_tracks.times, on_progress)
        for chunk_index, extractors in extractors_by_chunk.items():
            observations = _restore_observations(media_tracks.load_chunk(chunk_index), reader)
            batches_by_name: dict[str, list[np.ndarray]] = {extractor.name: [] for extractor in extractors}
            while batch := list(islice(observations, EXTRACTION_BATCH_SIZE)):
                for extractor in extractors:
                    batches_by_name[extractor.name].append(extractor.extract_features(batch))
            for extractor in extractors:
                feature_path = get_feature_path(media_tracks.arrays_directory, chunk_index, extractor)
                save_array(feature_path, np.concatenate(batches_by_name[extractor.name]), durable=durable)


def _find_missing_extractors(
    media_tracks: MediaTracks, required_features: Collection[str]
) -> dict[int, list[FeatureExtractor]]:
    """Return the extractors that each incomplete chunk lacks, in order of chunk index."""
    required_extractors = [get_extractor(name) for name in sorted(set(required_features))]
    separate_extractors = [extractor for extractor in required_extractors if not is_embedded(extractor)]
    if not separate_extractors:
        return {}
    extractors_by_chunk = {}
    for chunk_index in media_tracks.chunk_indices:
        stored_features = media_tracks.load_chunk(chunk_index).separate_features
        if missing := [extractor for extractor in separate_extractors if extractor.name not in stored_features]:
            extractors_by_chunk[chunk_index] = missing
    return extractors_by_chunk


class _VerifyingReader:
    """Reads frames by non-decreasing index, and checks their times against `expected_times`."""

    def __init__(self, source: FrameSource, expected_times: np.ndarray, on_progress: ProgressCallback) -> None:
        self._frames = source.iter_frames()
        self._expected_times = expected_times
        self._on_progress = on_progress
        self._frame_index = -1
        self._frame: Frame | None = None

    def read_frame(self, frame_index: int) -> Frame:
        while self._frame_index < frame_index:
            self._frame = next(self._frames, None)
            self._frame_index += 1
            self._on_progress(self._frame_index / len(self._expected_times))
        expected_seconds = self._expected_times[frame_index]
        if self._frame is None or abs(self._frame.time_seconds - expected_seconds) > TIME_TOLERANCE_SECONDS:
            raise MediaError(
                f"The file has changed since it was analysed: its frame {frame_index} is missing, or is no longer at "
                f"{expected_seconds:.3f} s. Put the original file back."
            )
        return self._frame


def _restore_observations(rows: FeatureRows, reader: _VerifyingReader) -> Iterator[FaceObservation]:
    """Yield an observation for each of `rows`, with the mesh that was tracked and a crop centred on it."""
    meshes = reconstruct_meshes(rows.shape_offsets + get_mean_face(), rows.landmarks)
    for frame_index, track_id, mesh in zip(rows.frame_indices.tolist(), rows.track_ids.tolist(), meshes, strict=True):
        box = compute_mesh_box(mesh)
        yield FaceObservation(track_id, mesh, box.crop_frame(reader.read_frame(frame_index)), box)
