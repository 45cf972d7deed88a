"""A file's stored tracks, from which everything else is computed without decoding the file again.

An arrays directory holds, for each chunk of FRAMES_PER_CHUNK frames, one file of records and one file for each separate
feature (see `features.rows`). The index is written last, once every chunk is there.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aufeat.face.versions import TRACKER_VERSION
from aufeat.features.extractors import FEATURE_EXTRACTORS, FeatureExtractor, get_extractor
from aufeat.features.rows import FeatureRows, get_separate_extractors
from aufeat.tracking.track_index import FirstAppearance, TrackIndex, TrackSegment, decode_track_index, reassign_segments
from aufeat.utils.files import write_atomically

# Increment it when the record format changes, and every file is tracked again. For a change to one feature, add an
# extractor instead.
TRACK_FORMAT_VERSION = 1
FRAMES_PER_CHUNK = 300
INDEX_FILENAME = "index.npz"


def get_tracking_version() -> str:
    """Return a string for cache keys that changes with the versions of the track format, tracker and extractors."""
    extractor_versions = [f"{name}-v{extractor.version}" for name, extractor in sorted(FEATURE_EXTRACTORS.items())]
    return " ".join([f"tracks-v{TRACK_FORMAT_VERSION}", f"tracker-v{TRACKER_VERSION}", *extractor_versions])


def get_chunk_path(arrays_directory: Path, chunk_index: int) -> Path:
    return arrays_directory / f"chunk-{chunk_index:05}.npy"


def get_feature_path(arrays_directory: Path, chunk_index: int, extractor: FeatureExtractor) -> Path:
    return arrays_directory / f"feature-{chunk_index:05}-{extractor.name}-v{extractor.version}.npy"


def save_chunk(arrays_directory: Path, chunk_index: int, rows: FeatureRows, *, durable: bool = True) -> None:
    """Write the records and separate features of `rows`, replacing any that the chunk had."""
    chunk_path = get_chunk_path(arrays_directory, chunk_index)
    if chunk_path.exists():
        for stale_path in arrays_directory.glob(f"feature-{chunk_index:05}-*.npy"):
            stale_path.unlink(missing_ok=True)
    save_array(chunk_path, rows.records, durable=durable)
    for name, features in rows.separate_features.items():
        save_array(get_feature_path(arrays_directory, chunk_index, get_extractor(name)), features, durable=durable)


def save_array(path: Path, array: np.ndarray, *, durable: bool) -> None:
    with write_atomically(path, durable=durable) as temp_path:
        np.save(temp_path, array)


def _map_array(path: Path) -> np.ndarray:
    return np.asarray(np.load(path, mmap_mode="r"))


class MediaTracks:
    """The tracks of every face in one media file."""

    def __init__(
        self, arrays_directory: Path, index_directory: Path | None = None, *, index: TrackIndex | None = None
    ) -> None:
        """Use `index`, or else load it from `index_directory`, as for a preview, or from `arrays_directory`."""
        self.arrays_directory = arrays_directory
        if index is None:
            with np.load((index_directory or arrays_directory) / INDEX_FILENAME) as arrays:
                index = decode_track_index(arrays)
        self._set_index(index)

    def _set_index(self, index: TrackIndex) -> None:
        self.times = index.times
        self.width, self.height = index.frame_size
        self.decode_error = index.decode_error
        self.segments = index.segments

    @property
    def chunk_indices(self) -> list[int]:
        """The chunks that contain a face, in order."""
        return sorted({segment.chunk_index for segment in self.segments})

    @property
    def face_tracks(self) -> list["FaceTrack"]:
        face_indices = sorted({segment.face_index for segment in self.segments})
        return [FaceTrack(self, face_index) for face_index in face_indices]

    @cached_property
    def first_appearances(self) -> list[FirstAppearance]:
        """In order of face index. Tracking more chunks may reorder faces, but changes no face's first appearance."""
        appearances = []
        for face_track in self.face_tracks:
            first_frame = int(face_track.frame_indices[0])
            landmarks = face_track.read_rows(first_frame, first_frame).landmarks[0]
            appearances.append(FirstAppearance(first_frame, round(float(landmarks[:, 0].mean()))))
        return appearances

    def load_chunk(self, chunk_index: int) -> FeatureRows:
        """Memory-map a chunk's rows. A separate feature whose file is missing or truncated is omitted."""
        separate_features = {}
        for extractor in get_separate_extractors():
            feature_path = get_feature_path(self.arrays_directory, chunk_index, extractor)
            with suppress(FileNotFoundError, EOFError, ValueError):
                separate_features[extractor.name] = _map_array(feature_path)
        return FeatureRows(_map_array(get_chunk_path(self.arrays_directory, chunk_index)), separate_features)

    def renumber_faces(self, first_appearances: Sequence[FirstAppearance]) -> None:
        """Number from 0 the faces that match `first_appearances`, and then the others.

        Each is matched to the nearest face, since tracking on another machine may give slightly different values.
        """
        unmatched = dict(enumerate(np.array(self.first_appearances)))
        old_indices = []
        for appearance in first_appearances[: len(unmatched)]:
            distances = {face_index: np.abs(other - appearance).sum() for face_index, other in unmatched.items()}
            nearest_index = min(distances, key=distances.__getitem__)
            old_indices.append(nearest_index)
            del unmatched[nearest_index]
        new_indices = {old_index: new_index for new_index, old_index in enumerate([*old_indices, *unmatched])}
        self.segments = [replace(segment, face_index=new_indices[segment.face_index]) for segment in self.segments]
        del self.first_appearances

    def reassign_face(self, face_index: int, first_frame: int, target_face_index: int) -> None:
        """Assign the rows of `face_index` from `first_frame` onwards to `target_face_index`."""
        self.segments = reassign_segments(self.segments, face_index, first_frame, target_face_index)


class InMemoryTracks(MediaTracks):
    """The tracks of an image, which takes less time to track again than to store."""

    def __init__(self, index: TrackIndex, rows: FeatureRows) -> None:
        self._rows = rows
        self._set_index(index)

    def load_chunk(self, chunk_index: int) -> FeatureRows:
        return self._rows


@dataclass(frozen=True)
class FaceTrack:
    """One face in a media file. In its methods, `first_frame` and `last_frame` are inclusive."""

    media_tracks: MediaTracks
    face_index: int
    chunk_index: int | None = None
    """If set, only the face's frames in this chunk."""

    @cached_property
    def segments(self) -> list[TrackSegment]:
        return [
            segment
            for segment in self.media_tracks.segments
            if segment.face_index == self.face_index and self.chunk_index in (None, segment.chunk_index)
        ]

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the face's rows within its file, whatever `face_index` is. A split or merge changes it."""
        ranges = [(part.chunk_index, part.track_id, part.first_frame, part.last_frame) for part in self.segments]
        return hashlib.sha1(np.array(ranges, np.int32).tobytes()).hexdigest()

    @cached_property
    def frame_indices(self) -> np.ndarray:
        """The frames on which the face was tracked, in order."""
        ranges = [np.arange(segment.first_frame, segment.last_frame + 1) for segment in self.segments]
        return np.sort(np.concatenate(ranges))

    @property
    def tracked_mask(self) -> np.ndarray:
        """For each frame of the file, whether the face was tracked on it."""
        mask = np.zeros(len(self.media_tracks.times), bool)
        mask[self.frame_indices] = True
        return mask

    def iter_chunk_rows(self, first_frame: int = 0, last_frame: float = np.inf) -> Iterator[FeatureRows]:
        """Yield the face's rows one chunk at a time, so that memory use does not grow with the file's length."""
        for rows, row_mask in self._iter_row_masks(first_frame, last_frame):
            yield rows[row_mask]

    def read_rows(self, first_frame: int = 0, last_frame: float = np.inf) -> FeatureRows:
        return FeatureRows.concatenate(list(self.iter_chunk_rows(first_frame, last_frame)))

    def read_values(
        self, select: Callable[[FeatureRows], np.ndarray], first_frame: int = 0, last_frame: float = np.inf
    ) -> np.ndarray:
        """Return `select(self.read_rows(first_frame, last_frame))`, reading from disk only what `select` accesses."""
        values = [select(rows)[row_mask] for rows, row_mask in self._iter_row_masks(first_frame, last_frame)]
        return np.concatenate(values) if values else select(FeatureRows.create_zeros(0))

    def get_landmarks(self, first_frame: int, last_frame: int) -> np.ndarray:
        """Return each frame's landmarks in image pixels, with shape (frames, 66, 2), and NaN where untracked."""
        return self._read_with_gaps(lambda rows: rows.landmarks, first_frame, last_frame)

    def get_colour_curves(self, patch_index: int) -> np.ndarray:
        """Return a patch's colours on every frame of the file, with shape (frames, 6), and NaN where untracked."""
        last_frame = len(self.media_tracks.times) - 1
        return self._read_with_gaps(lambda rows: rows.patch_colours[:, patch_index], 0, last_frame)

    def _read_with_gaps(
        self, select: Callable[[FeatureRows], np.ndarray], first_frame: int, last_frame: int
    ) -> np.ndarray:
        tracked_values = self.read_values(select, first_frame, last_frame)
        tracked_frames = self.frame_indices[(self.frame_indices >= first_frame) & (self.frame_indices <= last_frame)]
        values = np.full((last_frame - first_frame + 1, *tracked_values.shape[1:]), np.nan, np.float32)
        values[tracked_frames - first_frame] = tracked_values
        return values

    def _iter_row_masks(self, first_frame: int, last_frame: float) -> Iterator[tuple[FeatureRows, np.ndarray]]:
        """Yield each chunk that contains the face within the frame range, with the mask of the face's rows."""
        segments_by_chunk = defaultdict(list)
        for segment in self.segments:
            if segment.last_frame >= first_frame and segment.first_frame <= last_frame:
                segments_by_chunk[segment.chunk_index].append(segment)
        for chunk_index, segments in sorted(segments_by_chunk.items()):
            rows = self.media_tracks.load_chunk(chunk_index)
            frame_indices = np.array(rows.frame_indices)
            track_ids = np.array(rows.track_ids)
            row_mask = np.zeros(len(rows), bool)
            for segment in segments:
                range_mask = (frame_indices >= segment.first_frame) & (frame_indices <= segment.last_frame)
                row_mask |= range_mask & (track_ids == segment.track_id)
            yield rows, row_mask & (frame_indices >= first_frame) & (frame_indices <= last_frame)
