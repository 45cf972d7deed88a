"""Worker processes for `aufeat analyze`, the Python API and the app's jobs.

Workers that are not forked are loky's, which ships inside joblib. Unlike those of `multiprocessing`, they do not import
the parent's main module, so a script needs no `__main__` guard, and Streamlit's page script is not run again.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

PARENT_POLL_INTERVAL_SECONDS = 0.2
DISPATCH_POLL_INTERVAL_SECONDS = 0.005
RESOURCE_TRACKER_WARNING_FILTER = "ignore:resource_tracker:UserWarning"
WORKER_ENVIRONMENT = {
    # The arrays are small, and each core has its own worker: more BLAS threads would only compete.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    # A file such as random.py in the working directory must not shadow a module while the worker starts.
    "PYTHONSAFEPATH": "1",
}

ResultT = TypeVar("ResultT")


def count_available_cores() -> int:
    """Return the number of cores that this process may use, given its affinity and any container limit."""
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def open_process_executor(
    worker_count: int,
    *,
    should_fork: bool = False,
    idle_timeout_seconds: float | None = None,
    initializer: Callable[[], None] | None = None,
    on_parent_exit: Callable[[], None] | None = None,
) -> Iterator[Executor]:
    """Yield an executor with `worker_count` processes of its own, and kill them when the block ends.

    Workers ignore Ctrl-C, which the parent handles, and exit if the parent dies, after calling `on_parent_exit`. Each
    calls `initializer` when it starts. A worker that is idle for `idle_timeout_seconds` exits, and the next call
    starts another. If a worker dies, the pending calls and all later ones raise `BrokenExecutor`.

    With `should_fork`, the workers are forked at once and share the modules that are already imported. That is safe
    only if `is_fork_safe()`, and they have no idle timeout. Otherwise they are new interpreters, started by the first
    call.

    Keep at most `2 * worker_count` calls pending. That many fit in loky's call queue: with more, the end of the block
    waits for calls to complete.
    """
    if should_fork:
        with _open_forked_executor(worker_count, initializer, on_parent_exit) as forked_executor:
            yield forked_executor
        return
    from joblib.externals.loky import ProcessPoolExecutor as LokyExecutor

    with _silence_resource_tracker():
        loky_executor = LokyExecutor(
            worker_count,
            timeout=idle_timeout_seconds,
            initializer=_initialize_loky_worker,
            initargs=(initializer, on_parent_exit),
            env=WORKER_ENVIRONMENT,
        )
    executor = _KillableExecutor(loky_executor)
    try:
        yield executor
    finally:
        executor.kill_workers()


@contextmanager
def _open_forked_executor(
    worker_count: int, initializer: Callable[[], None] | None, on_parent_exit: Callable[[], None] | None
) -> Iterator[Executor]:
    """Use the standard library's executor: a forked worker imports no main module, and joblib is slow to import."""
    from concurrent.futures import ProcessPoolExecutor

    other_children = set(multiprocessing.active_children())
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(worker_count, context, _initialize_worker, (initializer, on_parent_exit)) as executor:
        try:
            executor.submit(int).result()  # Fork now, before the caller starts any thread.
            yield executor
        finally:
            for worker in set(multiprocessing.active_children()) - other_children:
                worker.kill()


@contextmanager
def _silence_resource_tracker() -> Iterator[None]:
    """Make a resource tracker that loky starts inside the block ignore its own warnings.

    The tracker is a helper process that deletes the executors' semaphores if this process ends on a signal, as a
    server does on SIGTERM. It would then warn of a leak. It takes its `-W` options from `sys.warnoptions`.
    """
    sys.warnoptions.append(RESOURCE_TRACKER_WARNING_FILTER)
    try:
        yield
    finally:
        sys.warnoptions.remove(RESOURCE_TRACKER_WARNING_FILTER)


class _KillableExecutor(Executor):
    """Wraps a loky executor, so that its workers can be killed at any moment, even directly after a `submit`."""

    def __init__(self, loky_executor: Any) -> None:
        self._loky_executor = loky_executor
        self._last_future: Future[Any] | None = None

    def submit(self, function: Callable[..., ResultT], /, *args: Any, **kwargs: Any) -> Future[ResultT]:
        future = self._last_future = self._loky_executor.submit(function, *args, **kwargs)
        return future

    def kill_workers(self) -> None:
        """Kill the workers, fail the pending calls, and release the executor's resources."""
        # loky's manager thread crashes with a KeyError if it is told to kill while a call has not reached its call
        # queue. Calls reach it in order, and then count as running.
        future = self._last_future
        while future is not None and not (future.running() or future.done()):
            time.sleep(DISPATCH_POLL_INTERVAL_SECONDS)
        self._loky_executor.shutdown(kill_workers=True)


def is_fork_safe() -> bool:
    """Return whether the platform and the Python threads allow a fork. The caller must rule out native threads."""
    return sys.platform == "linux" and threading.active_count() == 1


def run_unordered(executor: Executor, calls: Iterable[Callable[[], ResultT]], max_pending: int) -> Iterator[ResultT]:
    """Submit `calls` in order, at most `max_pending` at a time, and yield their results as they complete.

    The first exception from a call is raised. Calls that are still pending then are left to the executor's owner.
    """
    remaining_calls = iter(calls)
    pending: set[Future[ResultT]] = {executor.submit(call) for call in islice(remaining_calls, max_pending)}
    while pending:
        completed, pending = wait(pending, return_when=FIRST_COMPLETED)
        successful = [future for future in completed if not future.cancelled() and future.exception() is None]
        if len(successful) == len(completed):
            # Submit before yielding, so that no worker is idle while the caller handles the results.
            pending.update(executor.submit(call) for call in islice(remaining_calls, len(completed)))
        for future in [*successful, *completed.difference(successful)]:
            yield future.result()


def _initialize_worker(initializer: Callable[[], None] | None, on_parent_exit: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[on_parent_exit], daemon=True).start()
    if initializer:
        initializer()


def _initialize_loky_worker(initializer: Callable[[], None] | None, on_parent_exit: Callable[[], None] | None) -> None:
    from joblib.externals.loky import process_executor

    # loky treats 300 MB of growth after the first call as a leak, replaces the worker and warns. Loading the face
    # networks or a colour model takes that much, and there is no public setting.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    # Unless this variable is set, loky prints a traceback when a worker crashes. The parent reports the crash.
    os.environ.setdefault("PYTHONFAULTHANDLER", "")
    _initialize_worker(initializer, on_parent_exit)


def _exit_with_parent(on_parent_exit: Callable[[], None] | None) -> None:
    """Block until the parent process has exited, call `on_parent_exit`, and end this process.

    This reads no pipe: on Windows, a thread that blocks on piped input deadlocks the import of SciPy.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "win32":
        parent.join()  # Waits on the process handle. `os.getppid()` never changes on Windows.
    else:
        while os.getppid() == parent.pid:  # loky gives POSIX workers no sentinel to wait on.
            time.sleep(PARENT_POLL_INTERVAL_SECONDS)
    try:
        if on_parent_exit:
            on_parent_exit()
    finally:
        os._exit(1)
