"""Compare analyzing one file with a loop that only decodes and fits the mesh: videos, and a photo from a cold start."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from bench.support import large_videos
from bench.support.cpu_time import BATCH_RUNNERS, Runner, measure_cpu_seconds
from bench.support.report import BenchmarkReport
from tests.support import media_factories

# The frame size and the duration in seconds.
VIDEO_FORMATS = {"360p": ((640, 360), 64), "1080p": ((1920, 1080), 32)}
HEAVY_LIBRARIES = {
    "av", "cv2", "jax", "matplotlib", "mediapipe", "numpy", "pandas", "PIL", "scipy", "sklearn", "streamlit",
}  # fmt: skip


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    _check_help_imports(report)
    startup_seconds = _measure_cold_start(report, work_directory)
    for name, video_path in _write_videos(work_directory, data_directory):
        with av.open(video_path) as container:
            frame_count = container.streams.video[0].frames
        total_seconds = measure_cpu_seconds([video_path], list(Runner))
        # aufeat starts faster than the loop, which would inflate the ratio on a short video.
        frame_rates = {runner: frame_count / (total_seconds[runner] - startup_seconds[runner]) for runner in Runner}
        loop_rate = frame_rates.pop(Runner.BARE_LOOP)
        for runner, frame_rate in frame_rates.items():
            title = f"{name}, {runner}, against the {Runner.BARE_LOOP}"
            detail = f"{frame_rate:.0f} and {loop_rate:.0f} frames per CPU-second"
            if runner is Runner.APP_WORKER:  # It also encodes a video, so the target does not apply.
                report.print_value(title, frame_rate / loop_rate, detail)
            else:
                report.check_at_least(title, frame_rate / loop_rate, 1.05, detail)


def _check_help_imports(report: BenchmarkReport) -> None:
    command = [sys.executable, "-X", "importtime", "-m", "aufeat", "--help"]
    import_log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    imported = HEAVY_LIBRARIES & {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    report.check_at_most("Heavy libraries that aufeat --help loads", len(imported), 0, " ".join(imported))


def _measure_cold_start(report: BenchmarkReport, work_directory: Path) -> dict[Runner, float]:
    """Report and return each runner's CPU seconds for one photo."""
    photo_path = media_factories.write_image(work_directory / "photo.jpg", media_factories.read_smile_frame())
    seconds = measure_cpu_seconds([photo_path], list(Runner), repeat_count=3)
    loop_seconds = seconds[Runner.BARE_LOOP]
    for runner in BATCH_RUNNERS:
        detail = f"{seconds[runner]:.2f} and {loop_seconds:.2f} CPU-seconds"
        report.check_at_most(f"One photo from a cold start, {runner}", seconds[runner] / loop_seconds, 1.5, detail)
    return seconds


def _write_videos(work_directory: Path, data_directory: Path | None) -> Iterator[tuple[str, Path]]:
    """Yield the title and path of each test video."""
    for name, (frame_size, duration_seconds) in VIDEO_FORMATS.items():
        render_path = work_directory / f"render-{name}.mp4"
        yield f"A render at {name}", large_videos.write_recording(render_path, frame_size, duration_seconds)
        if data_directory:
            frames = [large_videos.scale_and_pad(rgb, frame_size, 1) for rgb in _read_speech_frames(data_directory)]
            seed_path = media_factories.write_video(work_directory / "speech-seed.mp4", frames, fps=large_videos.FPS)
            repeat_count = round(duration_seconds * large_videos.FPS / len(frames))
            speech_path = work_directory / f"speech-{name}.mp4"
            yield f"Real speech at {name}", large_videos.repeat_video(seed_path, speech_path, repeat_count)


def _read_speech_frames(data_directory: Path) -> Iterator[np.ndarray]:
    for path in sorted((data_directory / "clips").glob("*.flv")):
        with av.open(path) as container:
            yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))
