"""Starting and cancelling background jobs on a user's request."""

from collections.abc import Mapping
from typing import Any

from aufeat.study.library import media_files
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.storage.workspace import Workspace


def start_job(workspace: Workspace, kind: JobKind, parameters: Mapping[str, Any] | None = None) -> None:
    """Queue a study-wide job with the encoded `parameters`, unless one of `kind` is queued or running."""
    job_table.enqueue_job(workspace, kind, parameters)


def cancel_job(workspace: Workspace, job_id: int) -> None:
    """Cancel the job `job_id`, unless it has ended."""
    job_table.cancel_job(workspace, job_id)


def cancel_analyses(workspace: Workspace, media_id: int | None = None) -> None:
    """Cancel the unfinished analysis of `media_id`, or of every file if it is None."""
    job_table.cancel_analyses(workspace, media_id)


def retry_failed_analyses(workspace: Workspace) -> None:
    """Queue every analysis that failed or was cancelled again."""
    with workspace.transaction():
        for media_file in media_files.search_media_files(workspace, is_failed_only=True):
            media_files.retry_analysis(workspace, media_file.id)


def encode_input_digest(input_digest: str) -> dict[str, Any]:
    """Return the stored parameter that identifies the data on which a job was started."""
    return {"inputs": input_digest}


def is_result_outdated(workspace: Workspace, job_id: int, input_digest: str) -> bool:
    """Return whether the job `job_id` was started with an input digest other than `input_digest`."""
    job = job_table.get_job(workspace, job_id)
    return job is not None and job.parameters.get("inputs", input_digest) != input_digest
