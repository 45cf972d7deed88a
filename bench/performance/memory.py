"""Compare a worker's peak memory and time per frame on an hour of video and on six minutes. Linux only.

`python -m bench.performance.memory WORKER VIDEO` runs one worker and prints its usage. To keep that process small, the
other imports are local.
"""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from bench.support.report import BenchmarkReport

# Memory that grows does so with the number of frames, so the long videos have small frames, which saves time.
SMALL_FRAME_SIZE = (384, 216)
LARGE_FRAME_SIZE = (1920, 1080)
STARTUP_VIDEO_SECONDS = 8
SHORT_VIDEO_SECONDS = 360
LONG_VIDEO_SECONDS = 3600
LARGE_VIDEO_SECONDS = 24
WORKER_TITLES = {"command": "aufeat analyze", "app": "The app's worker"}
MAX_MEGABYTES = 600


class ResourceUsage(NamedTuple):
    peak_megabytes: float
    cpu_seconds: float


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    from bench.support.large_videos import FPS

    startup_usages = _measure_workers(work_directory, SMALL_FRAME_SIZE, STARTUP_VIDEO_SECONDS)
    short_usages = _measure_workers(work_directory, SMALL_FRAME_SIZE, SHORT_VIDEO_SECONDS)
    long_usages = _measure_workers(work_directory, SMALL_FRAME_SIZE, LONG_VIDEO_SECONDS)
    large_usages = _measure_workers(work_directory, LARGE_FRAME_SIZE, LARGE_VIDEO_SECONDS)
    for title, startup, short, long, large in zip(
        WORKER_TITLES.values(), startup_usages, short_usages, long_usages, large_usages, strict=True
    ):
        name = f"{title}: peak memory, an hour against six minutes"
        detail = f"{long.peak_megabytes:.0f} and {short.peak_megabytes:.0f} MB"
        report.check_at_most(name, long.peak_megabytes / short.peak_megabytes, 1.2, detail)
        # Start-up weighs less in the hour, so it is subtracted from both.
        long_ms = 1000 * (long.cpu_seconds - startup.cpu_seconds) / (LONG_VIDEO_SECONDS - STARTUP_VIDEO_SECONDS) / FPS
        short_ms = (
            1000 * (short.cpu_seconds - startup.cpu_seconds) / (SHORT_VIDEO_SECONDS - STARTUP_VIDEO_SECONDS) / FPS
        )
        report.check_at_most(
            "Time per frame, likewise", long_ms / short_ms, 1.1, f"{long_ms:.2f} and {short_ms:.2f} ms"
        )
        report.check_at_most("Megabytes for the hour", long.peak_megabytes, MAX_MEGABYTES)
        report.check_at_most(f"Megabytes for {LARGE_VIDEO_SECONDS} s of 1080p", large.peak_megabytes, MAX_MEGABYTES)


def _measure_workers(work_directory: Path, frame_size: tuple[int, int], duration_seconds: int) -> list[ResourceUsage]:
    """Run every worker concurrently on one video, and return their usage in the order of `WORKER_TITLES`."""
    from bench.support.large_videos import write_recording

    video_path = write_recording(
        work_directory / f"{frame_size[1]}p-{duration_seconds}.mp4", frame_size, duration_seconds
    )
    commands = [[sys.executable, "-m", __name__, worker, str(video_path)] for worker in WORKER_TITLES]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for command in commands]
    last_lines = [process.communicate()[0].splitlines()[-1] for process in processes]
    return [ResourceUsage(*map(float, line.split())) for line in last_lines]


def read_resource_usage() -> ResourceUsage:
    """Return this process's usage. getrusage would include the peak of the process that started it."""
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return ResourceUsage(int(kilobytes) * 1024 / 1e6, time.process_time())


def run_worker(worker: str, video_path: Path) -> None:
    output_directory = video_path.with_name(f"{video_path.stem}-{worker}")
    if worker == "command":
        from aufeat.cli.commands import aufeat

        try:
            aufeat(["analyze", str(video_path), "--out", str(output_directory), "--jobs", "1"])
        except SystemExit as system_exit:
            assert not system_exit.code
    else:
        from aufeat.study.maintenance.startup import open_workspace
        from tests.support import workspace_helpers

        media_file = workspace_helpers.upload_and_analyze(open_workspace(output_directory), video_path)
        assert media_file.analysis_state == "done"
    print(*read_resource_usage())


if __name__ == "__main__":
    run_worker(sys.argv[1], Path(sys.argv[2]))
