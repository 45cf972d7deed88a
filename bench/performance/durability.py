"""Eight simulated coders save edits through the real server, during analysis, retraining, a full disk and kills."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aufeat.study.importing import demo
from aufeat.study.library import media_files
from aufeat.study.maintenance import backups, integrity, restoration
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from aufeat.study.storage.workspace import Workspace
from bench.support.report import BenchmarkReport
from tests.support import media_factories, workspace_helpers
from tests.support.load_simulation import FaultInjectionServer, LoadSimulation, find_truncated_files, post_json
from tests.support.waiting import wait_until

SEED = 1
KILL_COUNT = 12
MAX_UPTIME_SECONDS = 20
BASELINE_SECONDS = 15
JOB_TIMEOUT_SECONDS = 1200
# Each coder makes three edits a second, which is faster than any person.
EDIT_INTERVAL_SECONDS = 1 / 3
ARRAYS_PATTERN = "arrays/**"
MODELS_PATTERN = "models"
DISK_FULL_TEXT = "disk is full"


@dataclass(frozen=True)
class Latencies:
    save_seconds: list[float]
    open_seconds: list[float]


@dataclass
class FaultOutcomes:
    """What the kills and full disks left behind."""

    interrupted_job_count: int = 0
    interrupted_writes: set[Path] = field(default_factory=set)
    inconsistencies: list[str] = field(default_factory=list)
    truncated_files: list[str] = field(default_factory=list)


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    workspace = open_workspace(work_directory / "study")
    demo.add_demo(workspace)
    workspace_helpers.run_queued_jobs(workspace)
    _compare_latencies(report, workspace)
    workspace.close()  # So that the next process to open the database after a kill has to recover it.
    _check_fault_tolerance(report, workspace.directory, work_directory)


def _is_idle(workspace: Workspace) -> bool:
    return not workspace.fetch_value("SELECT 1 FROM jobs WHERE state IN ('queued', 'running')")


def _enqueue_background_jobs(workspace: Workspace) -> None:
    """Queue retraining and the analysis of a new video, unless such jobs are already active."""
    job_table.enqueue_job(workspace, JobKind.TRAINING)
    if job_table.count_analysis_jobs_by_state(workspace).keys().isdisjoint({JobState.QUEUED, JobState.RUNNING}):
        file_count = len(media_files.search_media_files(workspace))
        frames = media_factories.read_demo_frames(1, file_count, 400)
        video_path = media_factories.write_video(workspace.directory.parent / f"{file_count}.mp4", frames)
        workspace_helpers.upload_media_file(workspace, video_path)


def _open_review(server: FaultInjectionServer) -> None:
    status, _ = post_json(server, "review?coder=Observer", {"mediaId": 7})
    assert status == 200


def _measure_latencies(server: FaultInjectionServer, seed: int, is_finished: Callable[[], bool]) -> Latencies:
    open_seconds = []
    with LoadSimulation(server, seed, EDIT_INTERVAL_SECONDS) as simulation:
        while not is_finished():
            start_time = time.perf_counter()
            _open_review(server)
            open_seconds.append(time.perf_counter() - start_time)
            time.sleep(0.5)
    assert not simulation.find_inconsistencies()
    assert not any(coder.retryable_errors for coder in simulation.coders)
    return Latencies([seconds for coder in simulation.coders for seconds in coder.latencies_seconds], open_seconds)


def _measure_baseline_latencies(server: FaultInjectionServer, seed: int) -> Latencies:
    deadline = time.monotonic() + BASELINE_SECONDS
    return _measure_latencies(server, seed, lambda: time.monotonic() > deadline)


def _compare_latencies(report: BenchmarkReport, workspace: Workspace) -> None:
    """Compare latencies with and without background jobs. The baseline brackets the jobs, to cancel any drift."""
    with FaultInjectionServer(workspace.directory) as server:
        _open_review(server)
        before = _measure_baseline_latencies(server, seed=-1)
        _enqueue_background_jobs(workspace)
        during = _measure_latencies(server, -2, lambda: _is_idle(workspace))
        after = _measure_baseline_latencies(server, seed=-3)
    assert not workspace.fetch_value("SELECT 1 FROM jobs WHERE state = 'failed'")

    samples = {
        "Saving": (during.save_seconds, before.save_seconds + after.save_seconds),
        "Opening a video": (during.open_seconds, before.open_seconds + after.open_seconds),
    }
    for action, (busy_seconds, baseline_seconds) in samples.items():
        for statistic, percentile, limit in ("median", 50, 2), ("95th percentile", 95, 3):
            busy_ms = 1000 * float(np.percentile(busy_seconds, percentile))
            baseline_ms = 1000 * float(np.percentile(baseline_seconds, percentile))
            name = f"{action} during analysis and retraining, against without: {statistic}"
            report.check_at_most(name, busy_ms / baseline_ms, limit, f"{busy_ms:.0f} ms, {baseline_ms:.0f} ms")
    detail = f"of {len(during.save_seconds):,}"
    report.print_value("The longest save during them, in seconds", max(during.save_seconds), detail)


def _check_fault_tolerance(report: BenchmarkReport, workspace_directory: Path, backup_directory: Path) -> None:
    server = FaultInjectionServer(workspace_directory)
    with LoadSimulation(server, SEED, EDIT_INTERVAL_SECONDS / 3) as simulation:
        outcomes = _kill_repeatedly(server, simulation)
        workspace = open_workspace(workspace_directory)
        _retry_disk_full_jobs(workspace)
        with server:
            wait_until(simulation.create_progress_condition())
            acknowledged_ids = {
                edit.id for coder in simulation.coders for edit in coder.sent_edits[: coder.acknowledged_count]
            }
            backup = backups.create_backup(workspace_directory, backup_directory)
            restored = open_workspace(restoration.restore_backup(backup.path, workspace_directory).directory)
            wait_until(lambda: _is_idle(workspace), JOB_TIMEOUT_SECONDS)
    outcomes.inconsistencies += simulation.find_inconsistencies()
    _report_outcomes(report, simulation, outcomes)

    integrity_report = integrity.check_integrity(workspace)
    problems: list[object] = [*integrity_report.errors, *integrity_report.repairs]
    problems += workspace.fetch_rows("SELECT error FROM jobs WHERE state = 'failed' AND media_id NOT NULL")
    if training_error := _get_training_error(workspace):
        problems.append(training_error)
    report.check_at_most("Errors and failed jobs at the end", len(problems), 0, " ".join(map(str, problems)))

    missing_ids = acknowledged_ids - {row["edit_id"] for row in restored.fetch_rows("SELECT edit_id FROM history")}
    detail = f"of {len(acknowledged_ids):,}"
    report.check_at_most("Earlier edits missing from a backup made meanwhile", len(missing_ids), 0, detail)


def _report_outcomes(report: BenchmarkReport, simulation: LoadSimulation, outcomes: FaultOutcomes) -> None:
    edit_count = sum(coder.acknowledged_count for coder in simulation.coders)
    summary = f"{edit_count:,} edits, {KILL_COUNT} kills, {outcomes.interrupted_job_count} jobs interrupted"
    detail = " ".join([summary, *outcomes.inconsistencies])
    report.check_at_most("Coders with an edit lost, repeated or refused", len(outcomes.inconsistencies), 0, detail)
    report.check_at_least("Files whose writing was interrupted", len(outcomes.interrupted_writes), 1)
    detail = " ".join(outcomes.truncated_files)
    report.check_at_most("Half-written files in use", len(outcomes.truncated_files), 0, detail)

    messages = [message for coder in simulation.coders for message in coder.retryable_errors]
    unexplained = [message for message in messages if DISK_FULL_TEXT not in message]
    detail = f"of {len(messages)} {set(unexplained) or ''}"
    report.check_at_most("Failed saves not attributed to the full disk", len(unexplained), 0, detail)


def _kill_repeatedly(server: FaultInjectionServer, simulation: LoadSimulation) -> FaultOutcomes:
    rng = random.Random(SEED)
    directory = server.workspace_directory
    outcomes = FaultOutcomes()
    for kill_index in range(KILL_COUNT):
        workspace = open_workspace(directory)
        outcomes.interrupted_job_count += workspace.fetch_value("SELECT count(*) FROM jobs WHERE state = 'running'")
        _retry_disk_full_jobs(workspace)
        _enqueue_background_jobs(workspace)
        workspace.close()
        with server:  # Leaving the block kills it.
            # A kill at a random time would seldom hit a write, so some kills wait for one.
            if kill_index == KILL_COUNT - 1:
                _wait_for_write(directory, MODELS_PATTERN)
            elif kill_index % 3 == 1:
                _wait_for_write(directory, ARRAYS_PATTERN)
            else:
                time.sleep(rng.uniform(0, MAX_UPTIME_SECONDS))
                if kill_index % 3 == 0:
                    _simulate_full_disk(server, simulation)
                    time.sleep(rng.random())
        outcomes.interrupted_writes |= _find_temp_files(directory, ARRAYS_PATTERN)
        outcomes.interrupted_writes |= _find_temp_files(directory, MODELS_PATTERN)
        outcomes.inconsistencies += simulation.find_inconsistencies()
        outcomes.truncated_files += find_truncated_files(directory)
    return outcomes


def _find_temp_files(workspace_directory: Path, directory_pattern: str) -> set[Path]:
    with suppress(FileNotFoundError):
        return set(workspace_directory.glob(f"{directory_pattern}/.*"))
    return set()


def _wait_for_write(workspace_directory: Path, directory_pattern: str) -> None:
    """Return as soon as a new temporary file appears under `directory_pattern`, or no job is left."""
    workspace = open_workspace(workspace_directory)
    existing_files = _find_temp_files(workspace_directory, directory_pattern)
    deadline = time.monotonic() + JOB_TIMEOUT_SECONDS
    while time.monotonic() < deadline and not _is_idle(workspace):
        if _find_temp_files(workspace_directory, directory_pattern) - existing_files:
            break
        time.sleep(0.005)
    workspace.close()


def _simulate_full_disk(server: FaultInjectionServer, simulation: LoadSimulation) -> None:
    """Keep the disk full until every coder has had a save fail, then free it and wait for all to save again."""
    initial_counts = [len(coder.retryable_errors) for coder in simulation.coders]

    def has_every_coder_failed() -> bool:
        counts = zip(simulation.coders, initial_counts, strict=True)
        return all(len(coder.retryable_errors) > initial_count for coder, initial_count in counts)

    server.simulate_full_disk()
    wait_until(has_every_coder_failed)
    server.restore_disk_space()
    wait_until(simulation.create_progress_condition())


def _get_training_error(workspace: Workspace) -> str | None:
    job = job_table.get_latest_job(workspace, JobKind.TRAINING)
    return job.error if job else None


def _retry_disk_full_jobs(workspace: Workspace) -> None:
    """Queue again the jobs that the full disk stopped, as a lead would."""
    for media_file in media_files.search_media_files(workspace, is_failed_only=True):
        if DISK_FULL_TEXT in (media_file.analysis_error or ""):
            job_table.enqueue_analysis(workspace, media_file.id)
    if DISK_FULL_TEXT in (_get_training_error(workspace) or ""):
        job_table.enqueue_job(workspace, JobKind.TRAINING)
