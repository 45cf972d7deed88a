"""Partition a batch so that its workers finish together: whole files first, then ever shorter chunk ranges."""

from collections.abc import Sequence
from itertools import accumulate
from math import ceil
from pathlib import Path

from aufeat.media.seeking import SeekPoint, SeekTable
from aufeat.tracking.chunk_metadata import is_chunk_stored
from aufeat.tracking.pipeline import ChunkRange
from aufeat.tracking.tracks import FRAMES_PER_CHUNK

RANGES_PER_WORKER = 2
"""A unit of work is at most 1 / (RANGES_PER_WORKER * worker_count) of the work that remains when it starts."""


def select_files_to_split(file_sizes: Sequence[int], worker_count: int) -> list[bool]:
    """Return, for each of `file_sizes` (in descending order), whether the file is too large for one unit of work."""
    remaining_sizes = list(accumulate(reversed(file_sizes)))[::-1]
    return [
        worker_count > 1 and size * RANGES_PER_WORKER * worker_count > remaining_size
        for size, remaining_size in zip(file_sizes, remaining_sizes, strict=True)
    ]


def split_into_chunk_ranges(
    seek_tables: Sequence[SeekTable], arrays_directories: Sequence[Path], worker_count: int
) -> list[list[ChunkRange]]:
    """Return, for each file, the chunk ranges that cover the chunks missing from its arrays directory.

    Each seek costs some decoding, so the ranges start long and get shorter as less work remains.
    """
    chunk_counts = [ceil(seek_table.estimated_frame_count / FRAMES_PER_CHUNK) for seek_table in seek_tables]
    missing_chunks_by_file = [
        [chunk_index for chunk_index in range(chunk_count) if not is_chunk_stored(arrays_directory, chunk_index)]
        for chunk_count, arrays_directory in zip(chunk_counts, arrays_directories, strict=True)
    ]
    remaining_chunk_count = sum(map(len, missing_chunks_by_file))
    ranges_by_file = []
    for seek_table, chunk_count, missing_chunks in zip(seek_tables, chunk_counts, missing_chunks_by_file, strict=True):
        chunk_ranges = []
        while missing_chunks:
            if seek_table.seek_points:
                range_length = ceil(remaining_chunk_count / (RANGES_PER_WORKER * worker_count))
            else:  # Each range is decoded from the start of the file, so fewer ranges are faster.
                range_length = ceil(chunk_count / worker_count)
            range_chunks = missing_chunks[:range_length]
            missing_chunks = missing_chunks[range_length:]
            remaining_chunk_count -= len(range_chunks)
            # The frame count is an estimate, so the last range has no fixed end.
            stop_chunk = None if range_chunks[-1] == chunk_count - 1 else range_chunks[-1] + 1
            seek_point = _find_seek_point_before(seek_table, range_chunks[0] * FRAMES_PER_CHUNK)
            chunk_ranges.append(ChunkRange(range_chunks[0], stop_chunk, seek_point))
        ranges_by_file.append(chunk_ranges)
    return ranges_by_file


def _find_seek_point_before(seek_table: SeekTable, frame_index: int) -> SeekPoint | None:
    """Return the last seek point before `frame_index`, or None if decoding must begin at the start of the file."""
    return next((point for point in reversed(seek_table.seek_points) if 0 < point.frame_index < frame_index), None)
