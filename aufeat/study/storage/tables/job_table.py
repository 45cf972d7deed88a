"""The `jobs` and `results` tables. A job is a row, so that it outlives a browser tab and a restart."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from aufeat.study.storage.database import StudyDatabase, TextTransform


class JobKind(StrEnum):
    ANALYSIS = "analyse"
    TRAINING = "train"
    EXPERIMENT = "experiment"
    CLIP_TRAINING = "clips"


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


# Highest priority first. Analysis is last, since a user is waiting for each of the other kinds.
JOB_KINDS_BY_PRIORITY = (JobKind.TRAINING, JobKind.EXPERIMENT, JobKind.CLIP_TRAINING, JobKind.ANALYSIS)
ACTIVE_JOB_STATES = frozenset({JobState.QUEUED, JobState.RUNNING})
CANCELLED_MESSAGE = "It was cancelled."
"""The error of a cancelled job, which is stored as failed."""

_SELECT_JOBS = "SELECT id, kind, media_id, state, progress, error, request FROM jobs"
_CANCEL_ACTIVE_JOBS = "UPDATE jobs SET state = 'failed', error = ? WHERE state IN ('queued', 'running')"


@dataclass(frozen=True)
class Job:
    id: int
    kind: JobKind
    media_id: int | None
    """Set for an analysis only. The other kinds concern the whole study."""
    state: JobState
    progress: float
    """The completed fraction, from 0 to 1."""
    error: str | None
    parameters: dict[str, Any]
    """The JSON object that was passed to `enqueue_job`."""

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_JOB_STATES

    @property
    def is_cancelled(self) -> bool:
        return self.error == CANCELLED_MESSAGE


class JobCancelledError(Exception):
    """The running job was cancelled, or deleted because its media file was removed or a person was erased."""


def _fetch_jobs(database: StudyDatabase, sql: str, *parameters: object) -> list[Job]:
    return [
        Job(job_id, JobKind(kind), media_id, JobState(state), progress, error, json.loads(request))
        for job_id, kind, media_id, state, progress, error, request in database.fetch_tuples(sql, *parameters)
    ]


def _fetch_job(database: StudyDatabase, sql: str, *parameters: object) -> Job | None:
    return next(iter(_fetch_jobs(database, sql, *parameters)), None)


def get_job(database: StudyDatabase, job_id: int) -> Job | None:
    """Return a job, or None if it has been deleted."""
    return _fetch_job(database, f"{_SELECT_JOBS} WHERE id = ?", job_id)


def get_latest_job(database: StudyDatabase, kind: JobKind) -> Job | None:
    """Return the newest study-wide job of `kind`, or None."""
    return _fetch_job(database, f"{_SELECT_JOBS} WHERE media_id IS NULL AND kind = ? ORDER BY id DESC LIMIT 1", kind)


def list_running_jobs(database: StudyDatabase) -> list[Job]:
    return _fetch_jobs(database, f"{_SELECT_JOBS} WHERE state = 'running'")


def count_analysis_jobs_by_state(database: StudyDatabase) -> dict[JobState, int]:
    """Return the number of media files in each state. A state that has none is omitted."""
    rows = database.fetch_tuples("SELECT state, count(*) FROM jobs WHERE kind = 'analyse' GROUP BY state")
    return {JobState(state): job_count for state, job_count in rows}


def get_analysis_revision(database: StudyDatabase) -> tuple[object, ...]:
    """Return an opaque value that changes when an analysis job is added, deleted or changes its state."""
    sql = "SELECT state, count(*), total(id) FROM jobs WHERE kind = 'analyse' GROUP BY state"
    return tuple(database.fetch_tuples(sql))


def get_remaining_work(database: StudyDatabase) -> tuple[int, float]:
    """Return the number of queued and running jobs, and the sum of their uncompleted fractions."""
    [row] = database.fetch_tuples("SELECT count(*), total(1 - progress) FROM jobs WHERE state IN ('queued', 'running')")
    return row


def enqueue_analysis(database: StudyDatabase, media_id: int) -> None:
    """Queue a media file's analysis, unless it is queued or running."""
    with database.transaction():
        database.execute("DELETE FROM jobs WHERE media_id = ? AND state IN ('done', 'failed')", media_id)
        database.execute("INSERT OR IGNORE INTO jobs (kind, media_id) VALUES ('analyse', ?)", media_id)


def enqueue_job(database: StudyDatabase, kind: JobKind, parameters: Mapping[str, Any] | None = None) -> None:
    """Queue a study-wide job with `parameters`, a JSON object, unless one of `kind` is queued or running."""
    with database.transaction():
        latest_job = get_latest_job(database, kind)
        if latest_job is None or not latest_job.is_active:
            database.execute("INSERT INTO jobs (kind, request) VALUES (?, ?)", kind, json.dumps(parameters or {}))


def claim_next_job(database: StudyDatabase) -> Job | None:
    """Mark the oldest queued job of the highest priority as running, and return it. No job is claimed twice."""
    while job := _find_next_job(database):
        if database.execute("UPDATE jobs SET state = 'running' WHERE id = ? AND state = 'queued'", job.id):
            return job
    return None


def _find_next_job(database: StudyDatabase) -> Job | None:
    for kind in JOB_KINDS_BY_PRIORITY:
        job = _fetch_job(database, f"{_SELECT_JOBS} WHERE state = 'queued' AND kind = ? ORDER BY id LIMIT 1", kind)
        if job:
            return job
    return None


def requeue_interrupted_jobs(database: StudyDatabase) -> None:
    """Queue every running job again. Call it only while no worker runs."""
    database.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'")


def update_job_progress(database: StudyDatabase, job_id: int, progress: float) -> None:
    """Store a job's completed fraction. Raise JobCancelledError if the job has been cancelled or deleted."""
    if not database.execute("UPDATE jobs SET progress = ? WHERE id = ? AND state != 'failed'", progress, job_id):
        raise JobCancelledError


def finish_job(database: StudyDatabase, job_id: int, error: str | None = None) -> None:
    """Mark a running job as done, or as failed with the message `error`."""
    state = JobState.FAILED if error else JobState.DONE
    database.execute("UPDATE jobs SET state = ?, error = ? WHERE id = ? AND state = 'running'", state, error, job_id)


def set_analysis_warning(database: StudyDatabase, media_id: int, message: str | None) -> None:
    """Set or clear the error of the analysis of `media_id` if that is done. Its state does not change."""
    database.execute("UPDATE jobs SET error = ? WHERE media_id = ? AND state = 'done'", message, media_id)


def get_source_stats_digests(database: StudyDatabase) -> dict[int, str | None]:
    """Return what `set_source_stats_digest` stored, by media id."""
    sql = "SELECT media_id, json_extract(request, '$.source_stats') FROM jobs WHERE media_id NOT NULL"
    return dict(database.fetch_tuples(sql))


def set_source_stats_digest(database: StudyDatabase, media_id: int, stats_digest: str) -> None:
    """Store, with the analysis of `media_id`, the file stats at which its original had the stored content hash."""
    sql = "UPDATE jobs SET request = json_set(request, '$.source_stats', ?) WHERE media_id = ?"
    database.execute(sql, stats_digest, media_id)


def cancel_job(database: StudyDatabase, job_id: int) -> None:
    """Mark a queued or running job as cancelled, which a restart does not undo. The supervisor kills its worker."""
    database.execute(f"{_CANCEL_ACTIVE_JOBS} AND id = ?", CANCELLED_MESSAGE, job_id)


def cancel_analyses(database: StudyDatabase, media_id: int | None = None) -> int:
    """Cancel the analysis of `media_id`, or of every file if it is None, and return the number of cancelled jobs."""
    sql = f"{_CANCEL_ACTIVE_JOBS} AND media_id = ifnull(?, media_id)"
    return database.execute(sql, CANCELLED_MESSAGE, media_id)


def delete_job(database: StudyDatabase, job_id: int) -> None:
    """Delete a job and its result. Its worker, if any, stops when it next reports progress."""
    with database.transaction():
        database.execute("DELETE FROM results WHERE job_id = ?", job_id)
        database.execute("DELETE FROM jobs WHERE id = ?", job_id)


def save_job_result(database: StudyDatabase, job_id: int, title: str, result: Mapping[str, Any]) -> None:
    """Store `result`, a JSON object."""
    sql = "INSERT OR REPLACE INTO results (job_id, title, content) VALUES (?, ?, ?)"
    database.execute(sql, job_id, title, json.dumps(result))


def get_result_titles(database: StudyDatabase, kind: JobKind) -> dict[int, str]:
    """Return the titles of the results of `kind` by job id, newest first."""
    sql = "SELECT job_id, title FROM results JOIN jobs ON jobs.id = job_id WHERE kind = ? ORDER BY job_id DESC"
    return dict(database.fetch_tuples(sql, kind))


def get_job_result(database: StudyDatabase, job_id: int) -> dict[str, Any]:
    return json.loads(database.fetch_value("SELECT content FROM results WHERE job_id = ?", job_id))


def redact_job_messages(database: StudyDatabase, redact: TextTransform) -> None:
    """Apply `redact` to the jobs' errors and the results' titles."""
    database.transform_column(
        "SELECT id, error FROM jobs WHERE error != ''", "UPDATE jobs SET error = ? WHERE id = ?", redact
    )
    database.transform_column(
        "SELECT job_id, title FROM results", "UPDATE results SET title = ? WHERE job_id = ?", redact
    )


def redact_test_queries(database: StudyDatabase, redact: TextTransform) -> None:
    """Apply `redact` to each experiment's test query, the only free text in a job's parameters."""
    database.transform_column(
        "SELECT id, json_extract(request, '$.test') FROM jobs WHERE json_extract(request, '$.test') != ''",
        "UPDATE jobs SET request = json_set(request, '$.test', ?) WHERE id = ?",
        redact,
    )


def transform_result_contents(database: StudyDatabase, transform: TextTransform) -> None:
    """Apply `transform` to the JSON text of each result."""
    database.transform_column(
        "SELECT job_id, content FROM results", "UPDATE results SET content = ? WHERE job_id = ?", transform
    )
