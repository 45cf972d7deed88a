"""Populate and copy workspaces in the test's own process, without a server or worker processes."""

import shutil
import uuid

from aufeat.study.annotations import edits, queries
from aufeat.study.library import coders, ingestion, media_files
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.tables import job_table
from aufeat.study.workers import job_runner

UNLABELLED_DEMO_MEDIA_ID = 7


def run_queued_jobs(workspace):
    """Run jobs one at a time until none is queued."""
    while job := job_table.claim_next_job(workspace):
        job_runner.run_job(workspace, job)


def upload_media_file(workspace, path, person_name=""):
    """Upload a copy of `path`, and return its media id. Its analysis is queued, but not run."""
    upload_path = ingestion.start_upload(workspace, path.name, path.stat().st_size)
    shutil.copyfile(path, upload_path)
    return ingestion.finish_upload(workspace, upload_path, path.name, person_name)


def upload_and_analyze(workspace, path, person_name=""):
    """Upload a copy of `path`, run all queued jobs, and return the MediaFile."""
    media_id = upload_media_file(workspace, path, person_name)
    run_queued_jobs(workspace)
    return media_files.get_media_file(workspace, media_id)


def add_annotations(workspace, media_id, *annotations, face_index=0, coder_name="Coder A", face_revision=None):
    """Save `annotations` (labels and coverage intervals) as one edit by the coder `coder_name`."""
    changes = [edits.AnnotationChange(None, annotation) for annotation in annotations]
    coder_id = coders.get_or_create_coder_id(workspace, coder_name)
    edits.save_edit(workspace, uuid.uuid4().hex, media_id, face_index, coder_id, changes, face_revision)


def get_saved_frame_ranges(workspace, media_id, face_index=0, coder_name="Coder A"):
    """Return the sorted (first frame, last frame) pairs of a coder's labels, and those of their coverage intervals."""
    coder_id = coders.get_or_create_coder_id(workspace, coder_name)
    annotations = queries.load_annotations_by_coder(workspace, media_id, face_index).get(
        coder_id, queries.Annotations()
    )
    label_ranges = sorted(label.frame_range for label in annotations.labels)
    coverage_ranges = sorted(interval.frame_range for interval in annotations.coverage_intervals)
    return label_ranges, coverage_ranges


def copy_workspace(source_directory, destination_directory):
    """Copy a workspace whose write-ahead log has been checkpointed, and open the copy.

    The log's files are skipped, because SQLite may delete them during the copy when the last reader closes.
    """
    shutil.copytree(source_directory, destination_directory, ignore=shutil.ignore_patterns("*-wal", "*-shm"))
    return open_workspace(destination_directory)
