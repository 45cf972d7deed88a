"""The position of each face on each frame. It gives faces their old indices when a file is tracked again."""

import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aufeat.features.rows import FeatureRows
from aufeat.tracking.track_index import TrackIndex, TrackSegment, decode_track_index, encode_track_index
from aufeat.tracking.tracks import MediaTracks

# A row matches a stored face whose centre is within this many face widths of its own.
MAX_MATCH_DISTANCE = 0.5


@dataclass(frozen=True)
class TrackLayout:
    """A file's index and face positions: a few bytes per frame, with nothing about any face's appearance."""

    index: TrackIndex
    positions: np.ndarray
    """Centre x, centre y and width in pixels, with shape (rows, 3): the frames of each of `index.segments` in turn."""


def encode_track_layout(layout: TrackLayout) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, positions=layout.positions, **encode_track_index(layout.index))
    return buffer.getvalue()


def decode_track_layout(encoded: bytes) -> TrackLayout:
    with np.load(io.BytesIO(encoded)) as arrays:
        return TrackLayout(decode_track_index(arrays), arrays["positions"])


def compute_track_layout(tracks: MediaTracks) -> TrackLayout:
    positions = [_compute_positions(tracks.load_chunk(segment.chunk_index), segment) for segment in tracks.segments]
    index = TrackIndex(tracks.times, (tracks.width, tracks.height), tracks.decode_error, tracks.segments)
    return TrackLayout(index, np.concatenate([np.empty((0, 3)), *positions]).round().astype(np.int32))


def apply_track_layout(new_layout: TrackLayout, stored_layout: TrackLayout) -> TrackIndex:
    """Return the index of `new_layout`, with each row assigned to the face that `stored_layout` has at its position.

    Rows that match no stored face are omitted, so no face gains a frame on which a coder has not seen it.
    """
    stored_faces: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for segment, frame, position in _iter_positions(stored_layout):
        stored_faces[frame][segment.face_index] = position
    new_rows: dict[int, dict[TrackSegment, np.ndarray]] = defaultdict(dict)
    for segment, frame, position in _iter_positions(new_layout):
        new_rows[frame][segment] = position

    parts_by_segment: dict[TrackSegment, list[TrackSegment]] = {segment: [] for segment in new_layout.index.segments}
    for frame in sorted(new_rows):
        for segment, face_index in _match_rows(new_rows[frame], stored_faces[frame]).items():
            parts = parts_by_segment[segment]
            if parts and parts[-1].face_index == face_index and parts[-1].last_frame == frame - 1:
                parts[-1] = replace(parts[-1], last_frame=frame)
            else:
                parts.append(replace(segment, face_index=face_index, first_frame=frame, last_frame=frame))
    return replace(new_layout.index, segments=[part for parts in parts_by_segment.values() for part in parts])


def _match_rows(rows: dict[TrackSegment, np.ndarray], faces: dict[int, np.ndarray]) -> dict[TrackSegment, int]:
    """Return the face index of each of one frame's `rows` that has a match in `faces`, pairing the nearest first."""
    if len(rows) == len(faces) == 1:  # This also holds if a later release decodes the picture mirrored or rescaled.
        return dict(zip(rows, faces, strict=True))
    candidates = [
        (float(np.hypot(*(row_position - face_position)[:2]) / max(face_position[2], 1)), face_index, segment)
        for segment, row_position in rows.items()
        for face_index, face_position in faces.items()
    ]
    matches: dict[TrackSegment, int] = {}
    for distance, face_index, segment in sorted(candidates, key=lambda candidate: candidate[0]):
        if distance <= MAX_MATCH_DISTANCE and segment not in matches and face_index not in matches.values():
            matches[segment] = face_index
    return matches


def _iter_positions(layout: TrackLayout) -> Iterator[tuple[TrackSegment, int, np.ndarray]]:
    """Yield the segment, frame and position of each row."""
    positions = iter(layout.positions)
    for segment in layout.index.segments:
        for frame in range(segment.first_frame, segment.last_frame + 1):
            yield segment, frame, next(positions)


def _compute_positions(rows: FeatureRows, segment: TrackSegment) -> np.ndarray:
    range_mask = (rows.frame_indices >= segment.first_frame) & (rows.frame_indices <= segment.last_frame)
    landmarks = rows.landmarks[range_mask & (rows.track_ids == segment.track_id)]
    return np.column_stack([landmarks.mean(1), np.ptp(landmarks, axis=1).max(1)])
