"""Dispatch of a workspace's queued jobs to worker processes."""

import logging
import threading
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, suppress
from functools import partial

from filelock import FileLock, Timeout

from aufeat.errors import AufeatError, InvalidStateError
from aufeat.study.library import ingestion, media_files
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.predictors.feature_backfill import requeue_files_missing_features
from aufeat.study.storage import paths
from aufeat.study.storage.database import DatabaseUnavailableError
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers import job_runner
from aufeat.utils.executors import count_available_cores, open_process_executor
from aufeat.utils.temp_directories import delete_abandoned_temp_directories

MAX_WORKER_COUNT = 4
POLL_INTERVAL_SECONDS = 0.2
IDLE_TIMEOUT_SECONDS = 120
"""A worker exits after this long without a job, since it holds several hundred megabytes."""
CRASH_GRACE_SECONDS = 2
"""The delay before a crash is recorded. A signal that stops the server may reach its workers first."""
WORKER_CRASH_MESSAGE = "The work stopped unexpectedly: the file may be damaged, or memory may have run out. Try again."

logger = logging.getLogger("aufeat")


class AppAlreadyRunningError(InvalidStateError):
    """Another supervisor holds the workspace's app lock."""


class JobSupervisor:
    """Runs a workspace's jobs between `start` and `stop`.

    It holds the app lock from its creation, and raises AppAlreadyRunningError if another supervisor does. So any job
    that is marked as running at the start was interrupted.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._lock = FileLock(paths.get_app_lock_path(workspace.directory), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise AppAlreadyRunningError(
                f"aufeat is already running on {workspace.directory}. Use its browser tab, or stop it first."
            ) from None
        self._stop_event = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Recover from the previous run, and start dispatching jobs. A worker process starts with its first job."""
        job_table.requeue_interrupted_jobs(self._workspace)
        media_files.requeue_missing_analyses(self._workspace)
        media_files.store_missing_track_layouts(self._workspace)
        with suppress(AufeatError, OSError):  # The pages report a model that does not load.
            requeue_files_missing_features(self._workspace, load_active_predictor(self._workspace).required_features)
        media_files.remove_stale_previews(self._workspace)
        ingestion.clear_unfinished_uploads(self._workspace)
        delete_abandoned_temp_directories()
        for _ in range(min(count_available_cores(), MAX_WORKER_COUNT)):
            thread = threading.Thread(target=_JobDispatcher(self._workspace, self._stop_event).run, daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        """Kill the workers, and release the lock. Their jobs stay marked as running, and resume at the next start."""
        self._stop_event.set()
        for thread in self._threads:
            thread.join()
        self._lock.release()


class _JobDispatcher:
    """Feeds jobs to one worker process. Each worker has its own executor, so a crash fails only that worker's job."""

    def __init__(self, workspace: Workspace, stop_event: threading.Event) -> None:
        self._workspace = workspace
        self._stop_event = stop_event
        self._executor: Executor | None = None
        self._exit_stack = ExitStack()

    def run(self) -> None:
        """Claim and run jobs until the stop event is set."""
        try:
            while not self._stop_event.is_set():
                try:
                    if job := job_table.claim_next_job(self._workspace):
                        self._dispatch_job(job.id)
                        continue
                except Exception:
                    logger.exception("A job could not be dispatched")
                self._stop_event.wait(POLL_INTERVAL_SECONDS)
        finally:
            self._close_executor()

    def _dispatch_job(self, job_id: int) -> None:
        """Run the job in the worker, and return when it has ended or been cancelled, or the stop event is set."""
        try:
            future = self._submit_job(job_id)
            while wait([future], POLL_INTERVAL_SECONDS).not_done:
                if self._stop_event.is_set():
                    return
                if self._is_job_cancelled(job_id):
                    self._close_executor()  # A long native call, such as fitting an SVM, reports no progress.
                    return
            future.result()
        except Exception:
            self._close_executor()
            self._record_crash(job_id)
            if not self._stop_event.is_set():
                logger.exception("The worker of job %s stopped unexpectedly", job_id)

    def _is_job_cancelled(self, job_id: int) -> bool:
        try:
            job = job_table.get_job(self._workspace, job_id)
        except DatabaseUnavailableError:
            return False
        return job is not None and job.is_cancelled

    def _submit_job(self, job_id: int) -> Future[None]:
        call = partial(job_runner.run_claimed_job, self._workspace.directory, job_id)
        if self._executor is not None:
            try:
                return self._executor.submit(call)
            except BrokenExecutor:  # The worker died while it was idle, which is no failure of this job.
                self._close_executor()
        initializer = partial(job_runner.initialize_worker, self._workspace.log_path)
        self._executor = self._exit_stack.enter_context(
            open_process_executor(1, idle_timeout_seconds=IDLE_TIMEOUT_SECONDS, initializer=initializer)
        )
        return self._executor.submit(call)

    def _close_executor(self) -> None:
        self._executor = None
        self._exit_stack.close()

    def _record_crash(self, job_id: int) -> None:
        """Mark the job as failed, unless the supervisor stops first."""
        while not self._stop_event.wait(CRASH_GRACE_SECONDS):
            with suppress(DatabaseUnavailableError):  # The disk is full, and may have space later.
                job_table.finish_job(self._workspace, job_id, WORKER_CRASH_MESSAGE)
                return
