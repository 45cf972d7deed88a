"""The clips of the `files` benchmark, a thousand of them. It takes half an hour, so it runs only when named."""

from pathlib import Path

from bench.performance.files import measure_clips
from bench.support.report import BenchmarkReport


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    measure_clips(report, work_directory, clip_count=1000)
