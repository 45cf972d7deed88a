"""The metadata stored beside each chunk, with which separately tracked chunks are verified and joined."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from aufeat.face.identities import TrackSummary
from aufeat.face.versions import FIRST_TRACKER_VERSION, TRACKER_VERSION
from aufeat.media.frames import Frame
from aufeat.tracking.tracks import get_chunk_path
from aufeat.utils.files import write_atomically


@dataclass(frozen=True)
class ChunkMetadata:
    """A chunk's frame times and track summaries, and the checksums that link it to its neighbours."""

    times: np.ndarray
    """Of each frame, in seconds."""
    frame_size: tuple[int, int]
    """Width and height."""
    tracks: list[TrackSummary]
    decode_error: str
    """Empty if the reader had met no error by the end of the chunk."""
    seek_checksum: str
    """The checksum of the frame before the chunk, as decoded after a seek. Empty if the reader did not seek."""
    boundary_checksum: str
    """The checksum of the chunk's last frame. Empty if the file ends there."""
    tracker_version: int

    @property
    def is_last_chunk(self) -> bool:
        return not self.boundary_checksum

    def is_continuation_of(self, boundary_checksum: str) -> bool:
        """Return whether the chunk is proven to follow the one with `boundary_checksum`.

        A seek is exact if it gave the same time and pixels for the preceding frame, and met no decode error.
        """
        return not self.seek_checksum or (self.seek_checksum == boundary_checksum and not self.decode_error)


def compute_boundary_checksum(frame: Frame) -> str:
    return f"{frame.time_seconds!r} {hashlib.sha1(np.ascontiguousarray(frame.to_rgb()).data).hexdigest()}"


def encode_chunk_metadata(metadata: ChunkMetadata) -> dict[str, Any]:
    """Return the arrays of a `note-*.npz` file."""
    tracks = metadata.tracks
    return {
        "times": metadata.times,
        "size": np.array(metadata.frame_size),
        "tracks": np.array([[track.track_id, track.first_frame, track.last_frame] for track in tracks], np.int32),
        "ends": np.array([[track.first_landmarks, track.last_landmarks] for track in tracks]),
        "looks": np.array([track.appearance_descriptor for track in tracks]),
        "damage": metadata.decode_error,
        "sought_after": metadata.seek_checksum,
        "seam": metadata.boundary_checksum,
        "tracker_version": metadata.tracker_version,
    }


def decode_chunk_metadata(arrays: Mapping[str, np.ndarray]) -> ChunkMetadata:
    width, height = arrays["size"].tolist()
    tracks = [
        TrackSummary(track_id, first_frame, last_frame, first_landmarks, last_landmarks, appearance_descriptor)
        for (track_id, first_frame, last_frame), (first_landmarks, last_landmarks), appearance_descriptor in zip(
            arrays["tracks"].tolist(), arrays["ends"], arrays["looks"], strict=True
        )
    ]
    return ChunkMetadata(
        times=arrays["times"],
        frame_size=(width, height),
        tracks=tracks,
        decode_error=arrays["damage"].item(),
        seek_checksum=arrays["sought_after"].item(),
        boundary_checksum=arrays["seam"].item(),
        tracker_version=int(arrays.get("tracker_version", FIRST_TRACKER_VERSION)),
    )


def get_metadata_path(arrays_directory: Path, chunk_index: int) -> Path:
    return arrays_directory / f"note-{chunk_index:05}.npz"


def save_chunk_metadata(
    arrays_directory: Path, chunk_index: int, metadata: ChunkMetadata, *, durable: bool = True
) -> None:
    with write_atomically(get_metadata_path(arrays_directory, chunk_index), durable=durable) as temp_path:
        np.savez(temp_path, **encode_chunk_metadata(metadata))


def is_chunk_stored(arrays_directory: Path, chunk_index: int) -> bool:
    """Return whether the chunk's rows and metadata both exist. Their content is not checked."""
    paths = (get_metadata_path(arrays_directory, chunk_index), get_chunk_path(arrays_directory, chunk_index))
    return all(path.exists() for path in paths)


def load_chunk_metadata(arrays_directory: Path, chunk_index: int, tracker_version: int) -> ChunkMetadata | None:
    """Return None if the chunk must be tracked: a file is missing or truncated, or is of another `tracker_version`."""
    if not is_chunk_stored(arrays_directory, chunk_index):
        return None
    try:
        np.load(get_chunk_path(arrays_directory, chunk_index), mmap_mode="r")
        with np.load(get_metadata_path(arrays_directory, chunk_index)) as arrays:
            metadata = decode_chunk_metadata(arrays)
    except (EOFError, ValueError, BadZipFile):
        return None
    return metadata if metadata.tracker_version == tracker_version else None


def load_verified_chunks(arrays_directory: Path, tracker_version: int = TRACKER_VERSION) -> list[ChunkMetadata]:
    """Return the metadata of the leading chunks, up to the first that is missing or does not continue the previous."""
    chunks: list[ChunkMetadata] = []
    boundary_checksum = ""
    while metadata := load_chunk_metadata(arrays_directory, len(chunks), tracker_version):
        if not metadata.is_continuation_of(boundary_checksum):
            break
        chunks.append(metadata)
        boundary_checksum = metadata.boundary_checksum
    return chunks
