"""./run bench [NAME...] [--data DIR] [--keep DIR]. The exit status is 1 if a target is missed.

Each benchmark is a module with `run_benchmark(report, work_directory, data_directory)`.
"""

import importlib
import sys
import tempfile
from pathlib import Path

import click

from bench.support.report import BenchmarkReport

PERFORMANCE_BENCHMARKS = {
    name: f"bench.performance.{name}"
    for name in ("speed", "files", "archive", "cores", "memory", "rescoring", "upload", "coding", "pages", "durability")
}
# These need --data.
ACCURACY_BENCHMARKS = {
    "accuracy": "bench.accuracy.starter",
    **{name: f"bench.accuracy.{name}" for name in ("interpolation", "recipes", "skin_tones", "clips", "retraining")},
}
BENCHMARKS = PERFORMANCE_BENCHMARKS | ACCURACY_BENCHMARKS
# Too slow to run unless it is named.
OPT_IN_BENCHMARK = "archive"


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option(
    "--data",
    "data_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data sets that models/README.md describes.",
)
@click.option(
    "--keep",
    "cache_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="A directory that keeps the analyzed data sets between runs.",
)
def main(names: tuple[str, ...], data_directory: Path | None, cache_directory: Path | None) -> None:
    available_names = BENCHMARKS if data_directory else PERFORMANCE_BENCHMARKS
    for name in names:
        if name not in available_names:
            raise click.UsageError(f"The benchmark {name!r} needs --data.")
    report = BenchmarkReport()
    for name in names or [name for name in available_names if name != OPT_IN_BENCHMARK]:
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix="aufeat-bench-") as temp_directory:
            work_directory = Path(temp_directory)
            if cache_directory and name in ACCURACY_BENCHMARKS:
                work_directory = cache_directory / name
            importlib.import_module(BENCHMARKS[name]).run_benchmark(report, work_directory, data_directory)
    sys.exit(bool(report.missed_targets))


main()
