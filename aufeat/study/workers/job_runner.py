"""The code that runs a job inside a worker process."""

import logging
import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from aufeat.errors import AufeatError, format_error
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import Job, JobCancelledError, JobKind
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.files import create_private_directory
from aufeat.utils.progress import ProgressCallback

if TYPE_CHECKING:
    from aufeat.reports.experiment_result import ExperimentResult

PROGRESS_INTERVAL_SECONDS = 0.5
WORKER_NICENESS = 10
"""The server, which a coder is waiting for, has priority over the workers."""
STDOUT_DESCRIPTOR = 1
STDERR_DESCRIPTOR = 2

logger = logging.getLogger("aufeat")


def initialize_worker(log_path: Path) -> None:
    """Lower this process's priority, and redirect its output, native libraries' included, to `log_path`."""
    if hasattr(os, "nice"):
        os.nice(WORKER_NICENESS)
    with log_path.open("ab") as log_file:
        os.dup2(log_file.fileno(), STDOUT_DESCRIPTOR)
        os.dup2(log_file.fileno(), STDERR_DESCRIPTOR)


def run_claimed_job(workspace_directory: Path, job_id: int) -> None:
    """Run the job `job_id`, which the supervisor has claimed, unless it has been deleted since."""
    workspace = _connect_to_workspace(workspace_directory)
    if job := job_table.get_job(workspace, job_id):
        run_job(workspace, job)


@cache
def _connect_to_workspace(workspace_directory: Path) -> Workspace:
    return Workspace(workspace_directory)


def run_job(workspace: Workspace, job: Job) -> None:
    """Run the claimed `job`, and mark it as done, or as failed with a message for the user."""
    try:
        JOB_HANDLERS[job.kind](workspace, job, _create_progress_callback(workspace, job.id))
    except JobCancelledError:
        pass
    except Exception as error:
        # If the job's file has been erased meanwhile, a traceback would write its name to the log again.
        if not isinstance(error, AufeatError) and job_table.get_job(workspace, job.id):
            logger.exception("Job %s failed", job.id)
        job_table.finish_job(workspace, job.id, format_error(error))
    else:
        job_table.finish_job(workspace, job.id)


def _create_progress_callback(workspace: Workspace, job_id: int) -> ProgressCallback:
    """Return a callback that stores the job's progress, at most every PROGRESS_INTERVAL_SECONDS."""
    last_update_time = 0.0

    def store_progress(fraction: float) -> None:
        nonlocal last_update_time
        if time.monotonic() - last_update_time > PROGRESS_INTERVAL_SECONDS:
            last_update_time = time.monotonic()
            job_table.update_job_progress(workspace, job_id, fraction)

    return store_progress


# Each handler imports what it needs, so that a library that fails to load is reported as the job's error.


def _run_analysis_job(workspace: Workspace, job: Job, on_progress: ProgressCallback) -> None:
    from aufeat.study.library import media_files, source_changes
    from aufeat.study.predictors.colour_model import precompute_media_scores
    from aufeat.study.workers.media_analysis import analyze_media_file

    assert job.media_id is not None
    media_file = media_files.get_media_file(workspace, job.media_id)
    create_private_directory(media_file.arrays_directory.parent)
    stats_digest = source_changes.compute_stats_digest(media_file.source_path)
    analyze_media_file(workspace, job.media_id, on_progress)
    job_table.set_source_stats_digest(workspace, job.media_id, stats_digest)
    precompute_media_scores(workspace, job.media_id)


def _run_training_job(workspace: Workspace, job: Job, on_progress: ProgressCallback) -> None:
    from aufeat.study.training.trainer import train_model

    train_model(workspace, on_progress)


def _run_experiment_job(workspace: Workspace, job: Job, on_progress: ProgressCallback) -> None:
    from aufeat.study.experiments.au_experiment import run_experiment, train_colour_model
    from aufeat.study.experiments.request import decode_experiment_request

    request, should_keep_model = decode_experiment_request(job.parameters)
    if should_keep_model:
        train_colour_model(workspace, request, None, should_keep_model, on_progress)
    else:
        _save_result(workspace, job, run_experiment(workspace, request, on_progress))


def _run_clip_training_job(workspace: Workspace, job: Job, on_progress: ProgressCallback) -> None:
    from aufeat.study.experiments.clip_experiment import run_clip_experiment
    from aufeat.study.experiments.request import decode_clip_request

    _save_result(workspace, job, run_clip_experiment(workspace, decode_clip_request(job.parameters), on_progress))


def _save_result(workspace: Workspace, job: Job, result: "ExperimentResult") -> None:
    from aufeat.reports.experiment_result import encode_experiment_result

    job_table.save_job_result(workspace, job.id, result.notes[0], encode_experiment_result(result))


JOB_HANDLERS: dict[JobKind, Callable[[Workspace, Job, ProgressCallback], None]] = {
    JobKind.ANALYSIS: _run_analysis_job,
    JobKind.TRAINING: _run_training_job,
    JobKind.EXPERIMENT: _run_experiment_job,
    JobKind.CLIP_TRAINING: _run_clip_training_job,
}
