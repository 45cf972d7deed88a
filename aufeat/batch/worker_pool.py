"""The workers that run a batch: this process, or worker processes on this computer."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from aufeat.batch.tasks import AnalysisError, TaskResult, TaskStep, ValueT, run_steps
from aufeat.errors import AufeatError
from aufeat.utils.executors import is_fork_safe, open_process_executor, run_unordered

FALLBACK_WORKER_COUNT = 2
"""The default number of workers if reading the headers crashes."""
FILE_CRASH_MESSAGE = "Its analysis stopped unexpectedly: the file may be damaged, or memory may have run out."


class WorkerPool:
    """Runs each step in this process. Subclasses have `worker_count` other processes."""

    worker_count = 1

    def run_step_groups(
        self, step_groups: Iterable[Sequence[TaskStep[ValueT]]]
    ) -> Iterator[TaskResult[ValueT] | TaskResult[AufeatError]]:
        """Start `step_groups` in order, each as one call to a worker, and yield the results as they complete.

        The result of a step that keeps crashing its worker is an AnalysisError.
        """
        for steps in step_groups:
            yield from run_steps(steps)


class ProcessPool(WorkerPool):
    """Worker processes on this computer, which are replaced after a crash. Close it to kill them."""

    def __init__(self, worker_count: int, should_fork: bool, on_parent_exit: Callable[[], None] | None) -> None:
        self.worker_count = worker_count
        self._open_executor = partial(open_process_executor, worker_count, on_parent_exit=on_parent_exit)
        self._exit_stack = ExitStack()
        self._executor: Executor | None = self._exit_stack.enter_context(self._open_executor(should_fork=should_fork))

    def close(self) -> None:
        self._executor = None
        self._exit_stack.close()

    def run_call(self, call: Callable[[], ValueT], crash_value: ValueT) -> ValueT:
        """Return the result of `call` from a worker, or `crash_value` if the worker dies."""
        try:
            return self._get_or_open_executor().submit(call).result()
        except BrokenExecutor:
            self.close()
            return crash_value

    def run_step_groups(
        self, step_groups: Iterable[Sequence[TaskStep[ValueT]]]
    ) -> Iterator[TaskResult[ValueT] | TaskResult[AufeatError]]:
        remaining_groups = enumerate(step_groups)
        unfinished_groups: dict[int, Sequence[TaskStep[ValueT]]] = {}

        def iter_calls() -> Iterator[Callable[[], tuple[int, list[TaskResult[ValueT]]]]]:
            for group_index, steps in remaining_groups:
                unfinished_groups[group_index] = steps
                yield partial(_run_indexed_group, group_index, steps)

        while True:
            try:
                executor = self._get_or_open_executor()
                for group_index, results in run_unordered(executor, iter_calls(), 2 * self.worker_count):
                    del unfinished_groups[group_index]
                    yield from results
                return
            except BrokenExecutor:
                self.close()
            # A crash fails every pending call. Running their steps one at a time finds the file that caused it.
            for steps in unfinished_groups.values():
                for step in steps:
                    yield from self.run_call(partial(run_steps, [step]), [create_crash_result(step)])
            unfinished_groups.clear()

    def _get_or_open_executor(self) -> Executor:
        if self._executor is None:
            self._executor = self._exit_stack.enter_context(self._open_executor())
        return self._executor


def _run_indexed_group(group_index: int, steps: Sequence[TaskStep[ValueT]]) -> tuple[int, list[TaskResult[ValueT]]]:
    return group_index, run_steps(steps)


def create_crash_result(step: TaskStep[Any]) -> TaskResult[Any]:
    """Return the result of a `step` that crashes its worker."""
    return TaskResult(step.task.index, AnalysisError(FILE_CRASH_MESSAGE))


def open_local_pool(worker_count: int, temp_directory: Path | None = None) -> AbstractContextManager[WorkerPool]:
    """Return a context with `worker_count` new interpreters that end with it. A single worker is this process.

    The processes belong to this pool alone, so ending them does not affect a batch in another thread. If this process
    is killed, the workers delete `temp_directory`.
    """
    if worker_count == 1:
        return nullcontext(WorkerPool())
    on_parent_exit = partial(shutil.rmtree, temp_directory, ignore_errors=True) if temp_directory else None
    return closing(ProcessPool(worker_count, should_fork=False, on_parent_exit=on_parent_exit))


@contextmanager
def open_command_pool(choose_worker_count: Callable[[], int], max_worker_count: int | None) -> Iterator[WorkerPool]:
    """Yield the pool of aufeat's own command, which decodes nothing itself, so that it survives a native crash.

    `choose_worker_count` reads the inputs' headers, so a worker calls it too. The workers are forked where that is
    safe. A user's script must use `open_local_pool`: it may run native threads that cannot be detected.
    """
    if "mediapipe" in sys.modules:  # Another program has called the command. Its networks do not survive a fork.
        with open_local_pool(choose_worker_count()) as local_pool:
            yield local_pool
        return
    with closing(ProcessPool(1, is_fork_safe(), on_parent_exit=None)) as pool:
        worker_count = pool.run_call(choose_worker_count, crash_value=max_worker_count or FALLBACK_WORKER_COUNT)
        if worker_count == 1:
            yield pool
            return
    should_fork = is_fork_safe()
    if should_fork:
        # Import the libraries once for all workers. No network starts until a face is tracked.
        from aufeat.tracking import feature_extraction  # noqa: F401
    with closing(ProcessPool(worker_count, should_fork, on_parent_exit=None)) as pool:
        yield pool
