"""Conversion of one chunk of frames to feature rows. Importing this module loads MediaPipe."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from aufeat.face.layout import LANDMARK_POINTS
from aufeat.face.observation import FaceObservation
from aufeat.face.versions import TRACKER_VERSION
from aufeat.features.extractors import EXTRACTION_BATCH_SIZE, FEATURE_EXTRACTORS
from aufeat.features.rows import FeatureRows
from aufeat.media.frames import Frame
from aufeat.tracking.keyframe_selection import track_faces


def extract_chunk_rows(frames: Iterable[tuple[int, Frame]], tracker_version: int = TRACKER_VERSION) -> FeatureRows:
    """Track the faces in the indexed `frames`, and return their rows. See `track_splitting` for the next step."""
    return extract_rows(track_faces(frames, tracker_version))


def extract_rows(indexed_observations: Iterable[tuple[int, FaceObservation]]) -> FeatureRows:
    """Run every registered extractor, and return a row for each (frame index, observation)."""
    remaining = iter(indexed_observations)
    tables = []
    while batch := list(islice(remaining, EXTRACTION_BATCH_SIZE)):
        frame_indices, observations = zip(*batch, strict=True)
        table = FeatureRows.from_features(
            frame_indices=np.array(frame_indices),
            track_ids=np.array([observation.track_id for observation in observations]),
            landmarks=np.array([observation.mesh[LANDMARK_POINTS, :2] for observation in observations]),
            features={name: extractor.extract_features(observations) for name, extractor in FEATURE_EXTRACTORS.items()},
        )
        tables.append(table)
    return FeatureRows.concatenate(tables)
