"""Progress of a batch, exchanged as small files in a directory that every worker can reach, on a cluster too.

The record `<task index>-<first chunk>.txt` holds the fraction of the task's file that one worker has tracked. The
records of a file's chunk ranges add up.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from aufeat.utils.progress import ProgressCallback

WRITE_INTERVAL_SECONDS = 1
MAX_UNFINISHED_FRACTION = 0.99
"""What a fully tracked file counts for until its CSV is written."""


@contextmanager
def record_progress(progress_directory: Path, task_index: int, first_chunk: int = 0) -> Iterator[ProgressCallback]:
    """Yield a callback that writes the progress of the chunk range that starts at `first_chunk`, once a second.

    The callback raises FileNotFoundError once `progress_directory` is deleted. That stops a cluster's workers after
    their command is interrupted.
    """
    record_path = progress_directory / f"{task_index}-{first_chunk}.txt"
    next_write_time = time.monotonic() + WRITE_INTERVAL_SECONDS
    latest_fraction = 0.0
    has_written = False

    def write_record() -> None:
        record_path.write_text(f"{latest_fraction:.6f}", encoding="utf-8")

    def report_progress(fraction: float) -> None:
        nonlocal next_write_time, latest_fraction, has_written
        latest_fraction = fraction
        if time.monotonic() > next_write_time:
            next_write_time = time.monotonic() + WRITE_INTERVAL_SECONDS
            has_written = True
            write_record()

    yield report_progress
    # A whole file that took under a second needs no record: its result arrives at once.
    if has_written or first_chunk:
        write_record()


class ProgressAggregator:
    """Combines the finished tasks and the workers' progress records into one fraction, weighted by file size."""

    def __init__(self, size_by_task_index: Mapping[int, int], progress_directory: Path) -> None:
        # Adding one byte to each size gives an empty file a weight too.
        total_size = sum(size_by_task_index.values()) + len(size_by_task_index)
        self._weights = {task_index: (size + 1) / total_size for task_index, size in size_by_task_index.items()}
        self._progress_directory = progress_directory
        self._finished_task_indices: set[int] = set()
        self._finished_weight = 0.0
        self._fraction = 0.0

    @property
    def task_count(self) -> int:
        return len(self._weights)

    @property
    def finished_count(self) -> int:
        return len(self._finished_task_indices)

    def mark_finished(self, task_index: int) -> None:
        """Count the task `task_index` as complete, whether it succeeded or failed."""
        self._finished_task_indices.add(task_index)
        self._finished_weight += self._weights[task_index]

    def compute_fraction(self) -> float:
        """Return the completed fraction of the batch, which never decreases. Delete the records of finished tasks."""
        # Read before the records, so that a task that finishes in another thread is not counted twice.
        fraction = self._finished_weight
        for task_index, task_fraction in self._read_task_fractions().items():
            fraction += MAX_UNFINISHED_FRACTION * min(1, task_fraction) * self._weights[task_index]
        self._fraction = min(1.0, max(self._fraction, fraction))
        return self._fraction

    def _read_task_fractions(self) -> dict[int, float]:
        fraction_by_task_index: dict[int, float] = defaultdict(float)
        with suppress(OSError):
            for record_path in self._progress_directory.glob("*.txt"):
                try:
                    fraction = float(record_path.read_bytes())
                except ValueError:  # A worker is rewriting it.
                    continue
                task_index = int(record_path.name.partition("-")[0])
                if task_index in self._finished_task_indices:
                    record_path.unlink()
                elif task_index in self._weights:
                    fraction_by_task_index[task_index] += fraction
        return fraction_by_task_index
