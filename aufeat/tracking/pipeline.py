"""Decoding of a media file, and storage of its faces' landmarks and features.

The tracker is reset for each chunk, so neither resuming nor tracking chunk ranges in parallel changes the result.
With `durable=False`, files are not synced to disk, which suits a temporary `arrays_directory`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from aufeat.face import identities, identities_v1
from aufeat.face.versions import FIRST_TRACKER_VERSION, TRACKER_VERSION
from aufeat.features.rows import FeatureRows
from aufeat.media.frames import Frame, FrameSource
from aufeat.media.seeking import SeekPoint
from aufeat.media.source import open_frame_source
from aufeat.tracking.chunk_metadata import (
    ChunkMetadata,
    compute_boundary_checksum,
    get_metadata_path,
    load_chunk_metadata,
    load_verified_chunks,
    save_chunk_metadata,
)
from aufeat.tracking.frame_orientation import get_orientation_reader
from aufeat.tracking.track_index import TrackIndex, TrackSegment, encode_track_index
from aufeat.tracking.track_layout import TrackLayout, apply_track_layout, compute_track_layout
from aufeat.tracking.tracks import FRAMES_PER_CHUNK, INDEX_FILENAME, InMemoryTracks, MediaTracks, save_chunk
from aufeat.utils.files import write_atomically
from aufeat.utils.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class ChunkRange:
    """Consecutive chunks of a file."""

    first_chunk: int = 0
    stop_chunk: int | None = None
    """Exclusive. None is the end of the file."""
    seek_point: SeekPoint | None = None
    """A point before `first_chunk`. If it is None, the file is decoded from its start."""


def track_file(
    path: Path,
    arrays_directory: Path,
    on_progress: ProgressCallback = ignore_progress,
    *,
    durable: bool = True,
    layout: TrackLayout | None = None,
    tracker_version: int = TRACKER_VERSION,
) -> MediaTracks:
    """Return the tracks of the media at `path`, first tracking whatever `arrays_directory` lacks.

    A stored chunk is reused if it is verified to equal what decoding from the start gives. It may predate an
    extractor: see `backfill.ensure_features`. If the file was tracked before, pass its `layout`, and its faces keep
    their indices and frames. Raise MediaError if the file cannot be decoded.
    """
    index_path = arrays_directory / INDEX_FILENAME
    if not index_path.exists():
        chunks = load_verified_chunks(arrays_directory, tracker_version)
        if not chunks or not chunks[-1].is_last_chunk:
            chunks = list(_track_chunks(path, arrays_directory, ChunkRange(), on_progress, durable, tracker_version))
        index = _build_track_index(chunks)
        if layout:
            index = apply_track_layout(compute_track_layout(MediaTracks(arrays_directory, index=index)), layout)
        _save_track_index(index_path, index, durable)
    return MediaTracks(arrays_directory)


def track_image(path: Path) -> MediaTracks:
    """Track the image at `path` in memory, writing no file."""
    with open_frame_source(path) as source:
        reader = _ChunkReader(source, ChunkRange(), ignore_progress)
        rows, metadata = _track_next_chunk(reader, TRACKER_VERSION, seek_checksum="")
    return InMemoryTracks(_build_track_index([metadata]), rows)


def track_chunk_range(
    path: Path,
    arrays_directory: Path,
    chunk_range: ChunkRange,
    on_progress: ProgressCallback = ignore_progress,
    *,
    durable: bool = True,
) -> None:
    """Store the chunks of `chunk_range`, for `track_file` to verify and join.

    `on_progress` receives the number of frames read from this range, as a fraction of the whole file.
    """
    chunks = _track_chunks(path, arrays_directory, chunk_range, on_progress, durable, TRACKER_VERSION)
    for chunk_index, metadata in enumerate(chunks, chunk_range.first_chunk):
        if metadata.is_last_chunk:
            save_chunk_metadata(arrays_directory, chunk_index, metadata, durable=durable)


def write_track_index(path: Path, chunks: Sequence[ChunkMetadata], *, durable: bool = True) -> None:
    """Group the tracks of a file's leading `chunks` into faces, and write the index to `path`."""
    _save_track_index(path, _build_track_index(chunks), durable)


def _save_track_index(path: Path, index: TrackIndex, durable: bool) -> None:
    with write_atomically(path, durable=durable) as temp_path:
        np.savez(temp_path, **encode_track_index(index))


def _track_chunks(
    path: Path,
    arrays_directory: Path,
    chunk_range: ChunkRange,
    on_progress: ProgressCallback,
    durable: bool,
    tracker_version: int,
) -> Iterator[ChunkMetadata]:
    """Track and store each chunk of `chunk_range` that cannot be reused, and yield the metadata of all.

    The metadata of the file's last chunk is not stored, which saves one file per image.
    """
    with open_frame_source(path, chunk_range.seek_point, get_orientation_reader(tracker_version)) as source:
        reader = _ChunkReader(source, chunk_range, on_progress)
        chunk_index = chunk_range.first_chunk
        while chunk_index != chunk_range.stop_chunk and not reader.is_exhausted:
            checksum = reader.compute_checksum()
            metadata = load_chunk_metadata(arrays_directory, chunk_index, tracker_version)
            if metadata and metadata.is_continuation_of(checksum) and not metadata.is_last_chunk:
                reader.skip_frames(FRAMES_PER_CHUNK)
            else:
                get_metadata_path(arrays_directory, chunk_index).unlink(missing_ok=True)
                seek_checksum = checksum if chunk_range.seek_point else ""
                rows, metadata = _track_next_chunk(reader, tracker_version, seek_checksum)
                save_chunk(arrays_directory, chunk_index, rows, durable=durable)
                if not metadata.is_last_chunk:
                    save_chunk_metadata(arrays_directory, chunk_index, metadata, durable=durable)
            yield metadata
            chunk_index += 1


class _ChunkReader:
    """Reads indexed frames from the start of `chunk_range`. It decodes one frame ahead, to detect the file's end."""

    def __init__(self, source: FrameSource, chunk_range: ChunkRange, on_progress: ProgressCallback) -> None:
        self.source = source
        self._on_progress = on_progress
        self._first_frame = chunk_range.first_chunk * FRAMES_PER_CHUNK
        seek_frame = chunk_range.seek_point.frame_index if chunk_range.seek_point else 0
        self._indexed_frames = enumerate(source.iter_frames(), seek_frame)
        self._lookahead = next(self._indexed_frames, None)
        self._previous_frame: Frame | None = None
        self.skip_frames(self._first_frame - seek_frame)

    @property
    def is_exhausted(self) -> bool:
        return self._lookahead is None

    def compute_checksum(self) -> str:
        """Return the boundary checksum of the frame that was read last, or "" before the first."""
        return compute_boundary_checksum(self._previous_frame) if self._previous_frame else ""

    def read_frames(self, frame_count: int) -> Iterator[tuple[int, Frame]]:
        while frame_count and self._lookahead:
            frame_index, frame = self._lookahead
            self._previous_frame = frame
            self._on_progress(min(1, max(0, frame_index - self._first_frame) / self.source.estimated_frame_count))
            yield frame_index, frame
            self._lookahead = next(self._indexed_frames, None)
            frame_count -= 1

    def skip_frames(self, frame_count: int) -> None:
        for _ in self.read_frames(frame_count):
            pass


def _track_next_chunk(
    reader: _ChunkReader, tracker_version: int, seek_checksum: str
) -> tuple[FeatureRows, ChunkMetadata]:
    # MediaPipe is slow to import, and a process that only distributes work, or finds it finished, does not need it.
    from aufeat.tracking.feature_extraction import extract_chunk_rows
    from aufeat.tracking.track_splitting import split_and_summarize_tracks

    cv2.setNumThreads(1)
    times: list[float] = []
    frame_size = (0, 0)

    def record_frames() -> Iterator[tuple[int, Frame]]:
        nonlocal frame_size
        for frame_index, frame in reader.read_frames(FRAMES_PER_CHUNK):
            if not times:
                height, width = frame.to_rgb().shape[:2]
                frame_size = (width, height)
            times.append(frame.time_seconds)
            yield frame_index, frame

    rows = extract_chunk_rows(record_frames(), tracker_version)
    tracks = split_and_summarize_tracks(rows, tracker_version)
    return rows, ChunkMetadata(
        times=np.array(times),
        frame_size=frame_size,
        tracks=tracks,
        decode_error=reader.source.decode_error or "",
        seek_checksum=seek_checksum,
        boundary_checksum="" if reader.is_exhausted else reader.compute_checksum(),
        tracker_version=tracker_version,
    )


def _build_track_index(chunks: Sequence[ChunkMetadata]) -> TrackIndex:
    indexed_tracks = [(chunk_index, track) for chunk_index, chunk in enumerate(chunks) for track in chunk.tracks]
    tracks = [track for _, track in indexed_tracks]
    if chunks[0].tracker_version == FIRST_TRACKER_VERSION:
        groups = identities_v1.group_tracks(tracks)
    else:
        groups = identities.group_tracks(tracks, FRAMES_PER_CHUNK)
    face_indices = identities.assign_face_indices(tracks, groups)
    segments = [
        TrackSegment(chunk_index, track.track_id, face_index, track.first_frame, track.last_frame)
        for (chunk_index, track), face_index in zip(indexed_tracks, face_indices, strict=True)
    ]
    return TrackIndex(
        times=np.concatenate([chunk.times for chunk in chunks]),
        frame_size=chunks[0].frame_size,
        decode_error=next((chunk.decode_error for chunk in reversed(chunks) if chunk.decode_error), None),
        segments=segments,
    )
