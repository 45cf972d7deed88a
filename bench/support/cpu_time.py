"""Measure the CPU time that each runner needs for the same files, including start-up and child processes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

import psutil


class Runner(StrEnum):
    """A way to process files. The value is its title in the report."""

    BARE_LOOP = "bare loop"
    COMMAND = "aufeat analyze"
    API = "Python API"
    APP_WORKER = "the app's worker"


BATCH_RUNNERS = (Runner.COMMAND, Runner.API)


def build_module_arguments(runner: Runner, paths: Sequence[Path], output_directory: str | Path) -> list[str | Path]:
    """Return the arguments of `python -m` that process `paths` with `runner`."""
    if runner is Runner.COMMAND:
        return ["aufeat", "analyze", "--out", output_directory, *paths]
    return ["bench.support.runners", runner.name, *paths]


def measure_cpu_seconds(
    paths: Sequence[Path], runners: Sequence[Runner] = (Runner.BARE_LOOP, *BATCH_RUNNERS), repeat_count: int = 1
) -> dict[Runner, float]:
    """Return each runner's minimum CPU time over `repeat_count` interleaved runs."""
    seconds_by_runner: dict[Runner, list[float]] = {runner: [] for runner in runners}
    for _ in range(repeat_count):
        with tempfile.TemporaryDirectory(prefix="aufeat-bench-") as output_directory:
            for runner in runners:
                seconds_by_runner[runner].append(_time_module(build_module_arguments(runner, paths, output_directory)))
    return {runner: min(seconds) for runner, seconds in seconds_by_runner.items()}


@contextmanager
def restrict_cpu_affinity(core_count: int, first_core: int = 0) -> Iterator[None]:
    """Restrict this process, and the subprocesses that it starts in the block, to `core_count` cores."""
    process = psutil.Process()
    allowed_cores = process.cpu_affinity()
    process.cpu_affinity(allowed_cores[first_core : first_core + core_count])
    try:
        yield
    finally:
        process.cpu_affinity(allowed_cores)


def _time_module(module_arguments: Sequence[str | Path]) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", *module_arguments], check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system
