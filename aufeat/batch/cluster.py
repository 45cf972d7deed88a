"""The workers of a Dask scheduler, as a `WorkerPool`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice

from aufeat.batch.tasks import TaskResult, TaskStep, ValueT, run_steps
from aufeat.batch.worker_pool import WorkerPool, create_crash_result
from aufeat.errors import AufeatError, DependencyError, InvalidInputError, WorkerError

CONNECT_TIMEOUT_SECONDS = 10
MIN_WORKER_COUNT = 8
"""Workers may still be in the cluster's job queue, so files are split for at least this many."""
MAX_PENDING_CALLS = 2000
"""Enough to occupy the workers that join later."""
DASK_LOGGER_NAMES = ("distributed", "distributed.client", "tornado", "asyncio", "concurrent.futures")


class SchedulerLostError(WorkerError):
    """The connection to the scheduler broke during a batch."""


class _ClusterPool(WorkerPool):
    """Dask repeats a call whose worker dies, and gives it up after several deaths."""

    def __init__(self, worker_count: int, executor: Executor) -> None:
        self.worker_count = worker_count
        self._executor = executor

    def run_step_groups(
        self, step_groups: Iterable[Sequence[TaskStep[ValueT]]]
    ) -> Iterator[TaskResult[ValueT] | TaskResult[AufeatError]]:
        from distributed import KilledWorker

        remaining_groups = iter(step_groups)
        steps_by_future: dict[Future[list[TaskResult[ValueT]]], Sequence[TaskStep[ValueT]]] = {}
        while True:
            for steps in islice(remaining_groups, max(0, MAX_PENDING_CALLS - len(steps_by_future))):
                steps_by_future[self._executor.submit(run_steps, steps)] = steps
            if not steps_by_future:
                return
            completed_futures = wait(steps_by_future, return_when=FIRST_COMPLETED).done
            # Results come before an error that ends the batch.
            for future in sorted(completed_futures, key=lambda future: future.cancelled() or bool(future.exception())):
                steps = steps_by_future.pop(future)
                try:
                    yield from future.result()
                except KilledWorker:
                    if len(steps) == 1:
                        yield create_crash_result(steps[0])
                    else:
                        steps_by_future |= {self._executor.submit(run_steps, [step]): [step] for step in steps}


@contextmanager
def open_cluster_pool(address: str, on_no_workers: Callable[[], None]) -> Iterator[WorkerPool]:
    """Yield the workers of the Dask scheduler at `address`. Call `on_no_workers` if it has none yet.

    Raise DependencyError if Dask is not installed, SchedulerLostError if the connection breaks, and
    WorkerError if the scheduler does not answer or a worker cannot import aufeat.
    """
    try:
        from distributed import Client
        from distributed.client import ClosedClientError
    except ImportError as error:
        raise DependencyError(
            'A cluster needs Dask, which is not installed. In aufeat\'s folder, run `pip install ".[cluster]"`.'
        ) from error
    # Dask logs a traceback for each of the failures that are reported below.
    for logger_name in DASK_LOGGER_NAMES:
        logging.getLogger(logger_name).setLevel(logging.CRITICAL + 1)
    if not address.strip():  # Dask would start a local cluster.
        raise InvalidInputError("The scheduler's address is empty. Give one such as tcp://node1:8786.")
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise WorkerError(
            f"No Dask scheduler answers at {address}. Check that it is running, and that this is the address that it "
            "printed, such as tcp://node1:8786."
        ) from error
    with client:
        worker_count = len(client.nthreads())
        if not worker_count:
            on_no_workers()
        try:
            yield _ClusterPool(max(worker_count, MIN_WORKER_COUNT), client.get_executor(pure=False))
        except (CancelledError, ClosedClientError) as error:
            raise SchedulerLostError(f"The connection to the scheduler at {address} was lost.") from error
        except (ImportError, AttributeError) as error:
            raise WorkerError(
                f"A worker cannot load aufeat ({error}). Install the same version of aufeat on every worker."
            ) from error
