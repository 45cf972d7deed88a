"""The FaceContext of a study's face: its neutral face, and the caches of a predictor's slow steps."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from aufeat.inference.predictor import NamedArrays, NeutralEstimator
from aufeat.learn.neutral_face import NeutralCandidate, NeutralFace
from aufeat.study.library import faces, media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.cache import CacheNamespace, DiskCache
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import FaceTrack, get_tracking_version
from aufeat.utils.versions import get_analysis_fingerprint


def encode_neutral_candidate(candidate: NeutralCandidate) -> dict[str, Any]:
    return {
        "vector": candidate.vector,
        "activity": candidate.activity,
        "seconds": candidate.duration_seconds,
        "frame": candidate.frame,
    }


def decode_neutral_candidate(arrays: Mapping[str, np.ndarray]) -> NeutralCandidate:
    return NeutralCandidate(
        vector=arrays["vector"],
        activity=float(arrays["activity"]),
        duration_seconds=float(arrays["seconds"]),
        frame=int(arrays["frame"]),
    )


# The file name prefixes are those of earlier releases, so that their obsolete files are evicted too.
_CANDIDATE_FILES = DiskCache("calm", version=1, encode=encode_neutral_candidate, decode=decode_neutral_candidate)
# Each active model has one file for a face, and its fold model has another.
_SCORE_FILES = DiskCache[NamedArrays]("scores", version=1, encode=dict, decode=dict, max_files_per_face=16)
_CANDIDATE_CACHE = CacheNamespace[NeutralCandidate]("neutral candidates", max_entries=10_000)
_SEGMENT_CACHE = CacheNamespace[NamedArrays]("segment scores", max_entries=600)


def get_neutral_candidate(
    workspace: Workspace, media_file: MediaFile, face_index: int, estimator: NeutralEstimator
) -> NeutralCandidate:
    """Return the neutral candidate of one face in one file. The file's tracks are opened only on a cache miss."""
    directory = media_file.arrays_directory
    key = (_get_environment_key(), estimator.fingerprint, media_file.face_reassignments)

    def find_candidate() -> NeutralCandidate:
        return estimator.find_candidate(media_file.get_face_track(face_index))

    def load_or_find_candidate() -> NeutralCandidate:
        return _CANDIDATE_FILES.get_or_compute(directory, face_index, key, find_candidate)

    return workspace.cache.get_or_compute(_CANDIDATE_CACHE, (directory, face_index, key), load_or_find_candidate)


def _get_environment_key() -> tuple[str, str]:
    return get_analysis_fingerprint(), get_tracking_version()


class MediaArrayCache:
    """The ArrayCache of a media file, in its arrays directory."""

    def __init__(self, media_file: MediaFile) -> None:
        self.media_file = media_file

    def get_or_compute_arrays(self, track: FaceTrack, key: str, compute: Callable[[], NamedArrays]) -> NamedArrays:
        if self.media_file.is_still:  # Scoring one frame is faster than reading a file.
            return compute()
        file_key = (_get_environment_key(), track.fingerprint, key)
        return _SCORE_FILES.get_or_compute(self.media_file.arrays_directory, track.face_index, file_key, compute)


class StudyFaceContext(MediaArrayCache):
    """Implements FaceContext. Faces with the same person's name share a neutral face. Create one per request."""

    def __init__(self, workspace: Workspace, media_file: MediaFile, face_index: int) -> None:
        super().__init__(media_file)
        self.workspace = workspace
        self.face_index = face_index
        self._neutral_faces: dict[str, NeutralFace] = {}

    def get_neutral_face(self, estimator: NeutralEstimator) -> NeutralFace:
        fingerprint = estimator.fingerprint
        if fingerprint not in self._neutral_faces:
            self._neutral_faces[fingerprint] = self._compute_neutral_face(estimator)
        return self._neutral_faces[fingerprint]

    def _compute_neutral_face(self, estimator: NeutralEstimator) -> NeutralFace:
        mark = faces.find_marked_neutral_frame(self.workspace, self.media_file.id, self.face_index)
        if mark:
            return estimator.compute_marked_neutral_face(mark.media_file.get_face_track(mark.face_index), mark.frame)
        candidate, *other_candidates = [
            get_neutral_candidate(self.workspace, media_file, face_index, estimator)
            for media_file, face_index in self.list_person_faces()
        ]
        return estimator.estimate_neutral_face(candidate, other_candidates)

    def list_person_faces(self) -> list[tuple[MediaFile, int]]:
        """Return the media file and face index of this face, followed by those of the same person's other faces."""
        other_faces = media_files.list_same_person_faces(self.workspace, self.media_file.id, self.face_index)
        return [(self.media_file, self.face_index), *other_faces]


class SegmentContext(StudyFaceContext):
    """The context for part of a face's track. It caches in memory, so that segments evict no whole face's file."""

    def get_or_compute_arrays(self, track: FaceTrack, key: str, compute: Callable[[], NamedArrays]) -> NamedArrays:
        memory_key = (self.media_file.arrays_directory, track.fingerprint, key)
        return self.workspace.cache.get_or_compute(_SEGMENT_CACHE, memory_key, compute)
