"""The index of a tracked file, and its codec: the frame times, and the rows that belong to each face."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np


class FirstAppearance(NamedTuple):
    """A face's first frame, and the mean x of its landmarks there, in image pixels."""

    frame: int
    mean_x: int


@dataclass(frozen=True, slots=True)
class TrackSegment:
    """The rows of one track of one chunk, from `first_frame` to `last_frame` inclusive, and their face."""

    chunk_index: int
    track_id: int
    face_index: int
    first_frame: int
    last_frame: int


@dataclass(frozen=True)
class TrackIndex:
    """The content of `index.npz`."""

    times: np.ndarray
    """Of each frame, in seconds."""
    frame_size: tuple[int, int]
    """Width and height."""
    decode_error: str | None
    segments: list[TrackSegment]


def reassign_segments(
    segments: list[TrackSegment], face_index: int, first_frame: int, target_face_index: int
) -> list[TrackSegment]:
    """Return `segments` with the rows of `face_index` from `first_frame` onwards assigned to `target_face_index`."""
    retained = []
    reassigned = []
    for segment in segments:
        if segment.face_index != face_index or segment.last_frame < first_frame:
            retained.append(segment)
            continue
        if segment.first_frame < first_frame:
            retained.append(replace(segment, last_frame=first_frame - 1))
        start_frame = max(segment.first_frame, first_frame)
        reassigned.append(replace(segment, face_index=target_face_index, first_frame=start_frame))
    return retained + reassigned


def encode_track_index(index: TrackIndex) -> dict[str, Any]:
    segments = [
        (segment.chunk_index, segment.track_id, segment.face_index, segment.first_frame, segment.last_frame)
        for segment in index.segments
    ]
    return {
        "times": index.times,
        "size": np.array(index.frame_size),
        "damage": np.array(index.decode_error or ""),
        "spans": np.array(segments, np.int32).reshape(-1, 5),
    }


def decode_track_index(arrays: Mapping[str, np.ndarray]) -> TrackIndex:
    width, height = arrays["size"].tolist()
    segments = [
        TrackSegment(
            chunk_index=chunk_index,
            track_id=track_id,
            face_index=face_index,
            first_frame=first_frame,
            last_frame=last_frame,
        )
        for chunk_index, track_id, face_index, first_frame, last_frame in arrays["spans"].tolist()
    ]
    return TrackIndex(arrays["times"], (width, height), arrays["damage"].item() or None, segments)
