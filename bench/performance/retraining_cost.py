"""The time and memory of retraining on an hour of labelled video, and the review queue's time on a large library."""

import multiprocessing
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.events import Label
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training import review_queue, trainer
from bench.performance.memory import ResourceUsage, read_resource_usage
from bench.support.large_studies import add_media_copies, add_repeated_media_file
from bench.support.report import BenchmarkReport
from bench.support.simulated_coder import get_noisy_labels
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval

FRAMES_PER_HOUR = 108_000
PERSON_COUNT = 12
SMALL_VIDEO_COUNT = 20
LARGE_VIDEO_COUNT = 2000


def measure_retraining_cost(report: BenchmarkReport, clips: list[MediaFile]) -> None:
    analysis_seconds = 0.0
    frame_count = 0
    with tempfile.TemporaryDirectory() as workspace_directory:
        workspace = open_workspace(Path(workspace_directory))
        for clip in clips[:PERSON_COUNT]:
            start_time = time.process_time()
            media_file = workspace_helpers.upload_and_analyze(workspace, clip.source_path)
            analysis_seconds += time.process_time() - start_time
            frame_count += len(media_file.tracks.times)
            _replace_with_labelled_repeats(workspace, media_file, clip)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            usage = executor.submit(_measure_training, workspace.directory).result()
    seconds_per_frame = analysis_seconds / frame_count
    ratio = usage.cpu_seconds / (seconds_per_frame * FRAMES_PER_HOUR)
    detail = f"{usage.cpu_seconds:.0f} CPU-seconds; analysis takes {1000 * seconds_per_frame:.1f} ms a frame"
    report.check_at_most("Retraining on an hour, against analyzing it", ratio, 0.2, detail)
    report.check_at_most("Its peak memory, MB", usage.peak_megabytes, 2000)


def measure_queue_cost(report: BenchmarkReport, clip: MediaFile) -> None:
    small_seconds, _ = _time_queue(clip, SMALL_VIDEO_COUNT)
    large_seconds, repeat_seconds = _time_queue(clip, LARGE_VIDEO_COUNT)
    name = f"The queue with {LARGE_VIDEO_COUNT:,} videos, against {SMALL_VIDEO_COUNT}"
    detail = f"{large_seconds:.1f} s and {small_seconds:.1f} s; after an item, {repeat_seconds:.1f} s"
    report.check_at_most(name, large_seconds / small_seconds, 3, detail)


def _replace_with_labelled_repeats(workspace: Workspace, media_file: MediaFile, clip: MediaFile) -> None:
    """Replace `media_file`, an upload of `clip`, by one person's part of the hour, fully labelled."""
    frame_count = len(media_file.tracks.times)
    repeat_count = FRAMES_PER_HOUR // PERSON_COUNT // frame_count
    long_file = add_repeated_media_file(workspace, media_file, repeat_count, clip.name)
    media_files.remove_media_file(workspace, media_file)
    labels = [
        _shift_label(label, repetition * frame_count)
        for repetition in range(repeat_count)
        for label in get_noisy_labels(clip)
    ]
    interval = make_coverage_interval(0, repeat_count * frame_count - 1, STARTER_CODES)
    workspace_helpers.add_annotations(workspace, long_file.id, *labels, interval)


def _shift_label(label: Label, frame_shift: int) -> Label:
    return replace(
        label,
        id=uuid.uuid4().hex,
        onset=label.onset + frame_shift,
        apex_start=label.apex_start + frame_shift,
        apex_end=label.apex_end + frame_shift,
        offset=label.offset + frame_shift,
    )


@threadpool_limits.wrap(1)
def _measure_training(workspace_directory: Path) -> ResourceUsage:
    trainer.train_model(open_workspace(workspace_directory))
    return read_resource_usage()


def _time_queue(clip: MediaFile, video_count: int) -> tuple[float, float]:
    """Return the CPU seconds to build the queue at first, and again after one item has been reviewed."""
    seconds = []
    with tempfile.TemporaryDirectory() as workspace_directory:
        workspace = open_workspace(Path(workspace_directory))
        original = workspace_helpers.upload_and_analyze(workspace, clip.source_path)
        add_media_copies(workspace, original, video_count, person_count=max(20, video_count // 10))
        for _ in range(2):
            start_time = time.process_time()
            item = review_queue.select_queue_items(workspace)[0]
            seconds.append(time.process_time() - start_time)
            interval = make_coverage_interval(item.first_frame, item.last_frame, [item.code], is_actively_sampled=True)
            workspace_helpers.add_annotations(workspace, item.media_file.id, interval)
    return seconds[0], seconds[1]
