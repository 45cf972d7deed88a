"""Blocking on a workspace's jobs, for a command that needs their results."""

import time

from aufeat.study.storage.tables import job_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers.supervisor import POLL_INTERVAL_SECONDS, AppAlreadyRunningError, JobSupervisor
from aufeat.utils.progress import ProgressCallback


def wait_for_jobs(workspace: Workspace, on_progress: ProgressCallback) -> None:
    """Return when no job is queued or running. The app's workers run them, or this process's if the app is stopped."""
    supervisor = None
    peak_job_count = 0
    try:
        while True:
            job_count, remaining_work = job_table.get_remaining_work(workspace)
            if not job_count:
                break
            peak_job_count = max(peak_job_count, job_count)
            on_progress(1 - remaining_work / peak_job_count)
            if supervisor is None:
                supervisor = _try_create_supervisor(workspace)
                if supervisor:
                    supervisor.start()
            time.sleep(POLL_INTERVAL_SECONDS)
        on_progress(1)
    finally:
        if supervisor:
            supervisor.stop()


def _try_create_supervisor(workspace: Workspace) -> JobSupervisor | None:
    try:
        return JobSupervisor(workspace)
    except AppAlreadyRunningError:
        return None
