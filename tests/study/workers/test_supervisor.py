import os
import sys
from contextlib import suppress

import psutil
import pytest

from aufeat.study.library import media_files
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from aufeat.study.workers import job_runner, supervisor
from aufeat.study.workers.supervisor import AppAlreadyRunningError, JobSupervisor
from tests.support import media_factories
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import upload_media_file


@pytest.fixture
def running_supervisor(workspace, monkeypatch):
    monkeypatch.setattr(supervisor, "count_available_cores", lambda: 2)
    monkeypatch.setattr(supervisor, "CRASH_GRACE_SECONDS", 0.1)
    job_supervisor = JobSupervisor(workspace)
    job_supervisor.start()
    yield job_supervisor
    job_supervisor.stop()


def list_workers(workspace, open_path=None):
    """Return the initialized workers of `workspace`, or only those that have `open_path` open."""
    required_paths = {str(workspace.log_path), str(open_path or workspace.log_path)}
    workers = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if required_paths <= {file.path for file in child.open_files()}:
                workers.append(child)
    return workers


def upload_demo_clip(workspace, clip_number):
    media_id = upload_media_file(workspace, media_factories.get_demo_clip_path(clip_number))
    return media_files.get_media_file(workspace, media_id)


def wait_for_analysis(workspace, media_id):
    def find_finished_file():
        media_file = media_files.get_media_file(workspace, media_id)
        return media_file if media_file.is_analyzed or media_file.has_analysis_failed else None

    return wait_until(find_finished_file)


def test_every_job_kind_has_a_handler():
    assert set(job_runner.JOB_HANDLERS) == set(JobKind)


def test_second_supervisor_is_refused_until_the_first_stops(workspace):
    first_supervisor = JobSupervisor(workspace)
    with pytest.raises(AppAlreadyRunningError, match="already running"):
        JobSupervisor(workspace)
    first_supervisor.stop()
    JobSupervisor(workspace).stop()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness.")
def test_crashed_worker_fails_only_its_own_job(workspace, running_supervisor, smile_video):
    crashed_file = upload_demo_clip(workspace, 1)
    other_media_id = upload_media_file(workspace, smile_video)
    [worker] = wait_until(lambda: list_workers(workspace, crashed_file.source_path))
    assert worker.nice() == min(19, os.nice(0) + job_runner.WORKER_NICENESS)
    worker.kill()
    assert wait_for_analysis(workspace, crashed_file.id).analysis_error == supervisor.WORKER_CRASH_MESSAGE
    assert wait_for_analysis(workspace, other_media_id).is_analyzed


@pytest.mark.slow
def test_worker_that_died_while_idle_is_replaced_and_stopping_leaves_its_job_to_resume(
    workspace, smile_photo, monkeypatch
):
    monkeypatch.setattr(supervisor, "count_available_cores", lambda: 1)
    job_supervisor = JobSupervisor(workspace)
    job_supervisor.start()
    try:
        assert wait_for_analysis(workspace, upload_media_file(workspace, smile_photo)).is_analyzed
        [idle_worker] = list_workers(workspace)
        idle_worker.kill()
        wait_until(lambda: not idle_worker.is_running())
        media_file = upload_demo_clip(workspace, 1)
        [busy_worker] = wait_until(lambda: list_workers(workspace, media_file.source_path))
    finally:
        job_supervisor.stop()
    assert not busy_worker.is_running()
    assert job_table.count_analysis_jobs_by_state(workspace) == {JobState.DONE: 1, JobState.RUNNING: 1}


def test_cancelled_job_is_not_claimed_or_requeued_and_can_be_queued_again(workspace):
    job_table.enqueue_job(workspace, JobKind.TRAINING)
    job_table.enqueue_job(workspace, JobKind.EXPERIMENT)
    running_job = job_table.claim_next_job(workspace)
    for kind in JobKind.TRAINING, JobKind.EXPERIMENT:
        job_table.cancel_job(workspace, job_table.get_latest_job(workspace, kind).id)
    with pytest.raises(job_table.JobCancelledError):
        job_table.update_job_progress(workspace, running_job.id, 0.5)
    job_table.finish_job(workspace, running_job.id)
    job_table.requeue_interrupted_jobs(workspace)
    assert job_table.get_job(workspace, running_job.id).is_cancelled
    assert job_table.claim_next_job(workspace) is None
    job_table.enqueue_job(workspace, JobKind.TRAINING)
    assert job_table.claim_next_job(workspace).kind is JobKind.TRAINING


@pytest.mark.slow
def test_cancelling_kills_a_worker_that_reports_no_progress(workspace, running_supervisor):
    media_file = upload_demo_clip(workspace, 1)
    [worker] = wait_until(lambda: list_workers(workspace))
    assert job_table.cancel_analyses(workspace, media_file.id + 1) == 0
    assert job_table.cancel_analyses(workspace) == 1
    wait_until(lambda: not worker.is_running())
    assert media_files.get_media_file(workspace, media_file.id).analysis_error == job_table.CANCELLED_MESSAGE
