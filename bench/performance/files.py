"""Compare analyzing many small files with the bare loop over the same files."""

import shutil
from itertools import cycle, islice
from pathlib import Path

from bench.support.cpu_time import BATCH_RUNNERS, Runner, measure_cpu_seconds, restrict_cpu_affinity
from bench.support.large_videos import FPS, make_wide_frames
from bench.support.report import BenchmarkReport
from models.training.split import DATA_SPLIT
from tests.support.media_factories import read_demo_frames, write_image, write_video

PHOTO_COUNT = 1000
CLIP_COUNT = 150
CLIP_SECONDS = 3
FRAME_SIZE = (640, 360)
DEMO_CLIP_NUMBERS = range(1, 7)
# The scaling test uses clips so short that the cost per file dominates.
TINY_CLIP_FRAMES = 2
SMALL_BATCH_SIZE = 100
LARGE_BATCH_SIZE = 1000


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    if data_directory:
        portraits = [data_directory / "london" / "smiling" / f"{person}.jpg" for person in DATA_SPLIT["london"]["test"]]
    else:
        portraits = [
            write_image(work_directory / f"portrait-{number}.jpg", read_demo_frames(number, 0, 1)[0])
            for number in DEMO_CLIP_NUMBERS
        ]
    wide_photos = [
        write_image(work_directory / f"wide-{number}.jpg", make_wide_frames(number, FRAME_SIZE, 1)[0])
        for number in DEMO_CLIP_NUMBERS
    ]
    _compare_with_loop(report, work_directory, "portraits", portraits, PHOTO_COUNT)
    _compare_with_loop(report, work_directory, "wide photos", wide_photos, PHOTO_COUNT)
    measure_clips(report, work_directory, CLIP_COUNT)
    _measure_scaling(report, work_directory)


def measure_clips(report: BenchmarkReport, work_directory: Path, clip_count: int) -> None:
    seed_paths = [
        write_video(work_directory / f"{number}.mp4", make_wide_frames(number, FRAME_SIZE, CLIP_SECONDS * FPS), fps=FPS)
        for number in DEMO_CLIP_NUMBERS
    ]
    _compare_with_loop(report, work_directory, "three-second clips", seed_paths, clip_count)


def _measure_scaling(report: BenchmarkReport, work_directory: Path) -> None:
    """Check that the time per file does not grow with the number of files."""
    seed_path = write_video(work_directory / "tiny.mp4", make_wide_frames(1, FRAME_SIZE, TINY_CLIP_FRAMES), fps=FPS)
    paths = _copy_files(work_directory / "tiny clips", [seed_path], LARGE_BATCH_SIZE)
    with restrict_cpu_affinity(1):  # Otherwise only the large batch would start more workers.
        startup_seconds = measure_cpu_seconds(paths[:1], BATCH_RUNNERS)
        small_batch_seconds = measure_cpu_seconds(paths[:SMALL_BATCH_SIZE], BATCH_RUNNERS)
        large_batch_seconds = measure_cpu_seconds(paths, BATCH_RUNNERS)
    for runner in BATCH_RUNNERS:
        small_batch_ms = 1000 * (small_batch_seconds[runner] - startup_seconds[runner]) / (SMALL_BATCH_SIZE - 1)
        large_batch_ms = 1000 * (large_batch_seconds[runner] - startup_seconds[runner]) / (LARGE_BATCH_SIZE - 1)
        name = f"Time per clip, {LARGE_BATCH_SIZE:,} tiny clips against {SMALL_BATCH_SIZE}, {runner}"
        detail = f"{large_batch_ms:.1f} and {small_batch_ms:.1f} ms"
        report.check_at_most(name, large_batch_ms / small_batch_ms, 1.1, detail)


def _copy_files(directory: Path, seed_paths: list[Path], file_count: int) -> list[Path]:
    directory.mkdir()
    return [
        shutil.copyfile(seed_path, directory / f"{index}{seed_path.suffix}")
        for index, seed_path in enumerate(islice(cycle(seed_paths), file_count))
    ]


def _compare_with_loop(
    report: BenchmarkReport, work_directory: Path, title: str, seed_paths: list[Path], file_count: int
) -> None:
    seconds = measure_cpu_seconds(_copy_files(work_directory / title, seed_paths, file_count))
    loop_seconds = seconds[Runner.BARE_LOOP]
    for runner in BATCH_RUNNERS:
        name = f"{file_count:,} {title}, {runner}, against the {Runner.BARE_LOOP}"
        detail = f"{1000 * seconds[runner] / file_count:.0f} and {1000 * loop_seconds / file_count:.0f} ms each"
        report.check_at_most(name, seconds[runner] / loop_seconds, 1.3, detail)
