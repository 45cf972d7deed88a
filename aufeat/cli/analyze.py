"""`aufeat analyze`, which writes one CSV file for each video or image."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.cli.options import fps_option
from aufeat.errors import AufeatError
from aufeat.utils.dependencies import check_system_libraries

if TYPE_CHECKING:
    from aufeat.batch.csv_batch import CsvBatch
    from aufeat.batch.csv_task import CsvTask
    from aufeat.batch.output_records import OutputRecord
    from aufeat.batch.worker_pool import WorkerPool


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False, path_type=Path))
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the CSV files.",
)
@click.option(
    "--jobs",
    "max_worker_count",
    type=click.IntRange(1),
    help="The maximum number of processes.  [default: one per core, up to 8]",
)
@click.option("--cluster", "cluster_address", metavar="ADDRESS", help="Use the workers of this Dask scheduler.")
@click.option(
    "--same-person", "is_same_person", is_flag=True, help="All the files show one person, and share a neutral face."
)
@click.option(
    "--model",
    "model_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A model file.  [default: the starter]",
)
@click.option(
    "--floor",
    "min_intensity_letter",
    type=click.Choice(["A", "B"], case_sensitive=False),
    default="B",
    metavar="[A|B]",
    show_default=True,
    help="The intensity from which an AU counts as present.",
)
@fps_option
def analyze(
    paths: tuple[Path, ...],
    output_directory: Path,
    max_worker_count: int | None,
    cluster_address: str | None,
    is_same_person: bool,
    model_path: Path | None,
    min_intensity_letter: str,
    fps: float | None,
) -> None:
    """Write a CSV of action units for each video or image.

    A PATH is a file, or a folder to search with its subfolders. CSVs that are up to date are skipped.
    """
    if max_worker_count and cluster_address is not None:
        raise click.UsageError("With --cluster, all its workers are used. Leave out --jobs.")
    check_system_libraries()
    from aufeat.batch.csv_batch import CsvBatch
    from aufeat.batch.inputs import find_input_files
    from aufeat.batch.tasks import AnalysisSettings

    settings = AnalysisSettings.from_options(model_path, min_intensity_letter)
    inputs = find_input_files(paths, fps)
    if inputs.numbered_image_directories:
        directory = min(inputs.numbered_image_directories)
        _print_warning(f"{directory}: Each image is read alone. If they are the frames of a video, add --fps.")
    for directory in inputs.empty_directories:
        _print_warning(f"{directory}: There are no videos or images in this folder.")
    if not inputs.paths:
        sys.exit(1)

    batch = CsvBatch(inputs.paths, output_directory, settings, is_same_person)
    for task_index, record in batch.up_to_date_records.items():
        _print_result(inputs.paths[task_index], batch.tasks[task_index], record)
    written_count = 0
    is_complete = not inputs.empty_directories
    for task, result in _run_batch(batch, max_worker_count, cluster_address):
        _print_result(inputs.paths[task.index], task, result)
        if isinstance(result, AufeatError):
            is_complete = False
        else:
            written_count += 1
            is_complete = is_complete and not result.decode_error
    _print_summary(batch, written_count, output_directory)
    sys.exit(0 if is_complete else 1)


def _run_batch(
    batch: "CsvBatch", max_worker_count: int | None, cluster_address: str | None
) -> Iterator[tuple["CsvTask", "OutputRecord | AufeatError"]]:
    """Run the pending tasks of `batch` under a progress bar, and yield each with its result."""
    from aufeat.batch.cluster import SchedulerLostError
    from aufeat.cli.progress_bars import show_batch_progress_bar

    if not batch.pending_tasks:
        return
    try:
        # The pool comes first, since it may fork only before the progress bar starts its thread.
        with (
            _open_worker_pool(batch, max_worker_count, cluster_address) as pool,
            batch.open_work_directory() as progress,
            show_batch_progress_bar(progress),
        ):
            for task, result in batch.run_pending_tasks(pool):
                yield task, result
                progress.mark_finished(task.index)
    except SchedulerLostError as error:
        raise SchedulerLostError(f"{error} Run the command again, and it continues where it stopped.") from error


def _open_worker_pool(
    batch: "CsvBatch", max_worker_count: int | None, cluster_address: str | None
) -> AbstractContextManager["WorkerPool"]:
    from aufeat.batch.cluster import open_cluster_pool
    from aufeat.batch.scheduling import choose_worker_count
    from aufeat.batch.worker_pool import open_command_pool

    if cluster_address is None:
        return open_command_pool(partial(choose_worker_count, batch.pending_tasks, max_worker_count), max_worker_count)
    return open_cluster_pool(
        cluster_address, on_no_workers=lambda: _print_warning("The cluster has no workers yet. Waiting for one.")
    )


def _print_result(input_path: Path, task: "CsvTask", result: "OutputRecord | AufeatError") -> None:
    """Print the error or the warnings for `input_path`, if there are any."""
    messages = []
    if isinstance(result, AufeatError):
        messages.append(str(result))
    elif result.decode_error:
        messages.append(f"{result.decode_error} {task.csv_path.name} has the frames that could be read.")
    else:
        if not result.face_count:
            messages.append("No face was found.")
        if task.csv_path.stem != task.path.stem:
            messages.append(f"Written as {task.csv_path.name}, because another input has the same name.")
    if messages:
        _print_warning(f"{input_path}: {' '.join(messages)}")


def _print_summary(batch: "CsvBatch", written_count: int, output_directory: Path) -> None:
    from aufeat.batch.csv_batch import WORK_DIRECTORY_NAME

    summary = f"Wrote {written_count} of {len(batch.tasks)} CSV files to {output_directory}"
    if batch.up_to_date_records:
        summary += f", and skipped {len(batch.up_to_date_records)} already up to date"
    print(summary)
    work_directory = output_directory / WORK_DIRECTORY_NAME
    if work_directory.exists():
        print(
            f"{work_directory} holds faces from another or an interrupted command. Delete it once that is not needed."
        )


def _print_warning(message: str) -> None:
    """Print `message` to standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(message, sys.stderr)


COMMANDS = (analyze,)
