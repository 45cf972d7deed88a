"""The order in which the steps of a batch run, and the number of workers that run them."""

import os
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Any

from aufeat.batch.partitioning import select_files_to_split, split_into_chunk_ranges
from aufeat.batch.tasks import AnalysisTask, TaskResult, TaskStep, ValueT
from aufeat.batch.worker_pool import WorkerPool
from aufeat.errors import AufeatError
from aufeat.inference.file_analysis import select_other_candidates
from aufeat.media.discovery import is_image
from aufeat.media.seeking import SeekTable
from aufeat.media.source import open_frame_source
from aufeat.tracking.pipeline import ChunkRange
from aufeat.tracking.tracks import FRAMES_PER_CHUNK
from aufeat.utils.executors import count_available_cores

MAX_DEFAULT_WORKER_COUNT = 8
MIN_FRAMES_PER_WORKER = 4 * FRAMES_PER_CHUNK
"""By default, each worker gets at least this much work, against which its start-up is cheap."""
FILE_OVERHEAD_FRAMES = 5
"""The fixed cost of a file, in the time that it takes to analyze this many video frames."""
IMAGES_PER_CALL = 8
"""Images are sent in groups, since the round trip to a worker is a large part of the time to analyze one."""


def choose_worker_count(tasks: Sequence[AnalysisTask], max_worker_count: int | None) -> int:
    """Return how many workers `tasks` can occupy. Only as many video headers are read as it takes to decide.

    With a `max_worker_count` of None, the limit is the number of available cores, up to MAX_DEFAULT_WORKER_COUNT.
    """
    if max_worker_count:
        return _count_occupied_workers(tasks, max_worker_count, FRAMES_PER_CHUNK)
    default_limit = min(MAX_DEFAULT_WORKER_COUNT, os.cpu_count() or 1)
    worker_count = _count_occupied_workers(tasks, default_limit, MIN_FRAMES_PER_WORKER)
    # Counting the available cores imports joblib, which a small batch does not otherwise need.
    return 1 if worker_count == 1 else min(worker_count, count_available_cores())


def _count_occupied_workers(tasks: Sequence[AnalysisTask], max_worker_count: int, frames_per_worker: int) -> int:
    if max_worker_count == 1:
        return 1
    frame_count = FILE_OVERHEAD_FRAMES * len(tasks)
    for task in tasks:
        if frame_count >= max_worker_count * frames_per_worker:
            break
        if not is_image(task.path):
            # The task itself reports a file that cannot be opened.
            with suppress(Exception), open_frame_source(task.path) as source:
                frame_count += source.estimated_frame_count
    return min(max_worker_count, max(1, frame_count // frames_per_worker))


def run_tasks(
    tasks: Sequence[AnalysisTask], is_same_person: bool, pool: WorkerPool
) -> Generator[TaskResult[Any], None, None]:
    """Run `tasks` on `pool`, and yield each task's index with its result or its AufeatError, as they complete.

    With `is_same_person`, the files share a neutral face, and the task indices must be 0 to `len(tasks) - 1`. A task's
    arrays directory is deleted once the caller has handled its result.
    """
    arrays_directories = {task.index: task.arrays_directory for task in tasks}
    videos = sorted((task for task in tasks if not is_image(task.path)), key=lambda task: -task.size_bytes)
    images = [task for task in tasks if is_image(task.path)]
    if is_same_person:
        results = _analyze_same_person(videos, images, pool)
    else:
        results = _track_and_run(AnalysisTask.analyze_file, videos, images, pool)
    for result in results:
        yield result
        shutil.rmtree(arrays_directories[result.task_index], ignore_errors=True)


def _analyze_same_person(
    videos: Sequence[AnalysisTask], images: Sequence[AnalysisTask], pool: WorkerPool
) -> Iterator[TaskResult[Any]]:
    """Find the neutral candidates of every file, then analyze each file with those of the others."""
    first_pass_results = dict(_track_and_run(AnalysisTask.find_neutral_candidates, videos, images, pool))
    errors = {index: result for index, result in first_pass_results.items() if isinstance(result, AufeatError)}
    yield from map(TaskResult._make, errors.items())
    candidates = [None if isinstance(value, AufeatError) else value for _, value in sorted(first_pass_results.items())]
    steps = (
        TaskStep(task, partial(task.analyze_file, select_other_candidates(candidates, task.index)))
        for task in (*videos, *images)
        if task.index not in errors
    )
    yield from _submit_steps(steps, pool)


def _track_and_run(
    method: Callable[[AnalysisTask], ValueT],
    videos: Sequence[AnalysisTask],
    images: Sequence[AnalysisTask],
    pool: WorkerPool,
) -> Iterator[TaskResult[ValueT] | TaskResult[AufeatError]]:
    """Yield the result of `method` for each task. Long videos are first tracked in parallel, as chunk ranges."""
    ranges_by_task_index = _plan_chunk_ranges(videos, pool)
    split_videos = [task for task in videos if task.index in ranges_by_task_index]
    steps: list[TaskStep[Any]] = [
        TaskStep(task, partial(method, task)) for task in (*videos, *images) if task.index not in ranges_by_task_index
    ]
    steps += [
        TaskStep(task, partial(task.track_chunk_range, chunk_range))
        for task in split_videos
        for chunk_range in ranges_by_task_index[task.index]
    ]
    for result in _submit_steps(steps, pool):
        if result.task_index not in ranges_by_task_index:
            yield result
    yield from _submit_steps((TaskStep(task, partial(method, task)) for task in split_videos), pool)


def _plan_chunk_ranges(videos: Sequence[AnalysisTask], pool: WorkerPool) -> dict[int, list[ChunkRange]]:
    """Return the chunk ranges of each video that is worth splitting. `videos` are in descending order of size."""
    should_split = select_files_to_split([task.size_bytes for task in videos], pool.worker_count)
    large_videos = [task for task, is_large in zip(videos, should_split, strict=True) if is_large]
    results = _submit_steps((TaskStep(task, task.build_seek_table) for task in large_videos), pool)
    seek_tables = {task_index: table for task_index, table in results if isinstance(table, SeekTable)}
    long_videos = [
        task
        for task in large_videos
        if task.index in seek_tables and seek_tables[task.index].estimated_frame_count > FRAMES_PER_CHUNK
    ]
    ranges_by_file = split_into_chunk_ranges(
        [seek_tables[task.index] for task in long_videos],
        [task.arrays_directory for task in long_videos],
        pool.worker_count,
    )
    return {task.index: chunk_ranges for task, chunk_ranges in zip(long_videos, ranges_by_file, strict=True)}


def _submit_steps(
    steps: Iterable[TaskStep[ValueT]], pool: WorkerPool
) -> Iterator[TaskResult[ValueT] | TaskResult[AufeatError]]:
    return pool.run_step_groups(_group_steps(steps))


def _group_steps(steps: Iterable[TaskStep[ValueT]]) -> Iterator[list[TaskStep[ValueT]]]:
    """Yield the steps of each call to a worker: one for a video, and up to IMAGES_PER_CALL for images."""
    for is_image_step, consecutive_steps in groupby(steps, key=lambda step: is_image(step.task.path)):
        step_list = list(consecutive_steps)
        group_size = IMAGES_PER_CALL if is_image_step else 1
        for start in range(0, len(step_list), group_size):
            yield step_list[start : start + group_size]
