"""Compare the wall-clock time of analysis on two cores and on one, including start-up. It needs an idle machine."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from bench.support.cpu_time import Runner, build_module_arguments, restrict_cpu_affinity
from bench.support.large_videos import write_recording
from bench.support.report import BenchmarkReport

FRAME_SIZE = (640, 360)
LONG_VIDEO_SECONDS = 480
CLIP_COUNT = 40
CLIP_SECONDS = 8
CORE_COUNTS = (1, 2)


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    long_video_directory = work_directory / "long"
    long_video_directory.mkdir()
    long_video = write_recording(long_video_directory / "long.mp4", FRAME_SIZE, LONG_VIDEO_SECONDS)
    clips = [write_recording(work_directory / f"{index}.mp4", FRAME_SIZE, CLIP_SECONDS) for index in range(CLIP_COUNT)]
    workloads = {f"one video of {LONG_VIDEO_SECONDS // 60} minutes": [long_video], f"{CLIP_COUNT} clips": clips}

    for title, paths in workloads.items():
        output_directories = [work_directory / f"{title} {core_count}" for core_count in CORE_COUNTS]
        one_core_seconds = _measure_speedup(report, Runner.COMMAND, title, paths, output_directories)
        mismatch_count = sum(
            len({(directory / f"{path.stem}.csv").read_bytes() for directory in output_directories}) > 1
            for path in paths
        )
        report.check_at_most("CSVs that differ", mismatch_count, 0)

    # `one_core_seconds` is now that of the clips.
    half_commands = [
        build_module_arguments(Runner.COMMAND, clips[half::2], work_directory / f"half {half}") for half in (0, 1)
    ]
    upper_bound = one_core_seconds / _time_commands(half_commands, cores_per_command=1)
    report.print_value("This machine's upper bound: half of the clips in a command on each core", upper_bound)

    for title, paths in workloads.items():
        _measure_speedup(report, Runner.API, title, paths, [work_directory, work_directory])

    one_core_seconds, two_core_seconds = (
        _time_commands([["aufeat", "add", long_video_directory, "--workspace", work_directory / f"study {n}"]], n)
        for n in CORE_COUNTS
    )
    title = "The app's worker on the long video, tracking on one core and transcoding on the other"
    report.print_value(title, one_core_seconds / two_core_seconds)


def _measure_speedup(
    report: BenchmarkReport, runner: Runner, title: str, paths: Sequence[Path], output_directories: Sequence[Path]
) -> float:
    """Report the speedup of two cores over one, and return the seconds on one core."""
    one_core_seconds, two_core_seconds = (
        _time_commands([build_module_arguments(runner, paths, directory)], core_count)
        for core_count, directory in zip(CORE_COUNTS, output_directories, strict=True)
    )
    name = f"Two cores against one, {runner}, on {title}"
    detail = f"{two_core_seconds:.1f} s, {one_core_seconds:.1f} s"
    report.check_at_least(name, one_core_seconds / two_core_seconds, 1.8, detail)
    return one_core_seconds


def _time_commands(commands: Sequence[Sequence[str | Path]], cores_per_command: int) -> float:
    """Run `commands` concurrently, each on its own cores, and return the seconds until all have exited."""
    start_time = time.perf_counter()
    processes = []
    for index, module_arguments in enumerate(commands):
        with restrict_cpu_affinity(cores_per_command, index * cores_per_command):
            command = [sys.executable, "-m", *module_arguments]
            processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    exit_statuses = [process.wait() for process in processes]
    if any(exit_statuses):
        raise RuntimeError(f"A command failed: the exit statuses are {exit_statuses}.")
    return time.perf_counter() - start_time
