"""The short form of `./run bench durability`."""

import pytest

from aufeat.errors import AufeatError, format_error
from aufeat.study.library import media_files
from aufeat.study.maintenance import integrity
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage import administration
from aufeat.study.storage.database import DatabaseUnavailableError
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from tests.support import media_factories
from tests.support.annotation_factories import make_label
from tests.support.load_simulation import FaultInjectionServer, LoadSimulation, find_truncated_files
from tests.support.maintenance_helpers import dump_tables, simulate_full_disk
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import add_annotations, run_queued_jobs, upload_media_file

SEED = 5
JOB_START_TIMEOUT_SECONDS = 400


def upload_demo_excerpt(workspace, path, frame_count):
    frames = media_factories.read_demo_frames(1, 0, frame_count)
    return upload_media_file(workspace, media_factories.write_video(path, frames))


def have_all_jobs_started(workspace):
    is_analysis_queued = JobState.QUEUED in job_table.count_analysis_jobs_by_state(workspace)
    return not is_analysis_queued and job_table.get_latest_job(workspace, JobKind.TRAINING).progress > 0


def test_concurrent_coders_lose_no_edit_to_jobs_a_full_disk_and_a_crash(demo_workspace, tmp_path):
    upload_demo_excerpt(demo_workspace, tmp_path / "new.mp4", 90)
    job_table.enqueue_job(demo_workspace, JobKind.TRAINING)
    with (
        FaultInjectionServer(demo_workspace.directory) as server,
        LoadSimulation(server, SEED, mean_interval_seconds=0.3) as simulation,
    ):
        wait_until(simulation.create_progress_condition())
        wait_until(lambda: have_all_jobs_started(demo_workspace), JOB_START_TIMEOUT_SECONDS)
        server.simulate_full_disk()
        wait_until(lambda: all(coder.retryable_errors for coder in simulation.coders))
        server.restore_disk_space()
        wait_until(simulation.create_progress_condition())
        demo_workspace.close()  # With no connection left, the next one has to recover the write-ahead log.
        wait_until(simulation.create_progress_condition())
        server.kill()
    assert all("disk is full" in message for coder in simulation.coders for message in coder.retryable_errors)
    assert simulation.find_inconsistencies() == []
    assert find_truncated_files(demo_workspace.directory) == []
    recovered = open_workspace(demo_workspace.directory)
    report = integrity.check_integrity(recovered)
    assert (report.errors, report.repairs) == ([], [])

    # Both detectors can fail.
    recovered.execute("DELETE FROM history WHERE id = (SELECT max(id) FROM history)")
    recovered.execute("UPDATE labels SET intensity = NULL")
    assert len(simulation.find_inconsistencies()) >= len(simulation.coders) - 1
    playback_path = media_files.get_media_file(recovered, 1).playback_path
    playback_path.write_bytes(playback_path.read_bytes()[:-20_000])
    assert len(find_truncated_files(demo_workspace.directory)) == 1


def test_edit_on_a_full_disk_is_rolled_back_and_can_be_retried(study):
    expected_tables = dump_tables(study)
    labels = [make_label("AU04", frame, frame) for frame in range(0, 400, 2)]
    study.fetch_value(f"PRAGMA max_page_count = {study.fetch_value('PRAGMA page_count')}")
    with pytest.raises(DatabaseUnavailableError) as raised:
        add_annotations(study, 1, *labels)
    assert not isinstance(raised.value, AufeatError), "the browser would discard the edit"
    assert format_error(raised.value).startswith("The disk is full.")
    assert dump_tables(study) == expected_tables

    study.fetch_value("PRAGMA max_page_count = 1000000")
    add_annotations(study, 1, *labels)
    assert len(dump_tables(study)["labels"]) == len(expected_tables["labels"]) + len(labels)


@pytest.mark.slow
def test_analysis_on_a_full_disk_leaves_no_partial_file_and_can_be_retried(workspace, tmp_path):
    media_id = upload_demo_excerpt(workspace, tmp_path / "a.mp4", 20)
    administration.truncate_write_ahead_log(workspace, timeout_seconds=30)
    with simulate_full_disk(150_000):
        run_queued_jobs(workspace)
    assert "disk is full" in media_files.get_media_file(workspace, media_id).analysis_error
    assert not list(workspace.directory.glob("arrays/*/*"))
    job_table.enqueue_analysis(workspace, media_id)
    run_queued_jobs(workspace)
    assert media_files.get_analyzed_media_file(workspace, media_id).frame_count == 20
