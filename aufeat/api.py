"""The Python API. Its parameters are named after the options of the corresponding commands."""

import multiprocessing
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np
import pandas as pd

from aufeat.batch import scheduling
from aufeat.batch.tasks import AnalysisSettings, AnalysisTask
from aufeat.batch.worker_pool import open_local_pool
from aufeat.errors import AufeatError, InvalidInputError, MediaError
from aufeat.formats.predictions import frame_table
from aufeat.inference.results import FileAnalysis
from aufeat.learn.predictions import SIDE_PREFIXES
from aufeat.media.discovery import is_image
from aufeat.media.source import get_size_bytes, open_frame_source, validate_media_path
from aufeat.utils.temp_directories import open_temp_directory

if TYPE_CHECKING:
    from aufeat.reports.experiment_result import ExperimentResult
    from aufeat.reports.study_report import StudyReport
    from aufeat.study.storage.workspace import Workspace

AnyPath = str | PathLike[str]
INTEGER_COLUMNS = ("frame", "face", "tracked")


@overload
def analyze(
    path: AnyPath, *, model: AnyPath | None = ..., floor: str = ..., jobs: int | None = ...
) -> pd.DataFrame: ...
@overload
def analyze(
    path: Iterable[AnyPath], *, model: AnyPath | None = ..., floor: str = ..., jobs: int | None = ...
) -> list[pd.DataFrame]: ...
def analyze(
    path: AnyPath | Iterable[AnyPath], *, model: AnyPath | None = None, floor: str = "B", jobs: int | None = None
) -> pd.DataFrame | list[pd.DataFrame]:
    """Predict the AUs in a video or image, and return the rows and columns that `aufeat analyze` writes.

    If `path` is an iterable of paths, return a list with one DataFrame for each. `model` is a model file, by default
    the starter. `floor` is the intensity, "A" or "B", from which an AU counts as present. `jobs` is the maximum number
    of processes: by default one for each core, if there is enough work.

    Raise AufeatError if a file cannot be read, and warn if a video can be read only in part.
    """
    tables = _analyze_files(path, model, floor, jobs, is_same_person=False)
    return tables[0] if isinstance(path, str | PathLike) else tables


def analyze_person(
    paths: Iterable[AnyPath], *, model: AnyPath | None = None, floor: str = "B", jobs: int | None = None
) -> list[pd.DataFrame]:
    """Analyze `paths` as `analyze` does, with one neutral face for all of them. They must show the same person."""
    return _analyze_files(paths, model, floor, jobs, is_same_person=True)


def evaluate(
    workspace: AnyPath,
    *,
    recipe: str = "default",
    classifier: str = "svm-linear",
    ablation: str = "none",
    aus: str = "",
    test: str = "",
) -> "ExperimentResult":
    """Measure `recipe` by person on the labels in `workspace`, and return what `aufeat evaluate` prints and plots.

    `classifier` and `ablation` apply to the recipe "paper". `aus` is a list such as "4,12", by default all AUs with
    enough labels. With `test`, the files or people whose name contains it are the test set, in place of folds.
    """
    from aufeat.study.experiments.au_experiment import run_experiment
    from aufeat.study.experiments.request import ExperimentRequest

    study = _open_workspace(workspace)
    return run_experiment(study, ExperimentRequest.from_options(study, recipe, classifier, ablation, aus, test))


def train_colour(
    workspace: AnyPath, file: AnyPath, *, classifier: str = "svm-linear", aus: str = "", keep: bool = False
) -> str:
    """Train a colour model on the labels in `workspace`, write it to the new `file`, and return its description.

    `classifier` and `aus` are as for `evaluate`. With `keep`, it also becomes the study's colour model.
    """
    from aufeat.study.experiments.au_experiment import train_colour_model
    from aufeat.study.experiments.request import ExperimentRequest

    study = _open_workspace(workspace)
    request = ExperimentRequest.from_options(study, "paper", classifier, aus=aus)
    return train_colour_model(study, request, Path(file), keep)


def classify_clips(
    workspace: AnyPath, *, recipe: str = "default", classes: AnyPath | None = None
) -> tuple["ExperimentResult", pd.DataFrame]:
    """Train and test a classifier of whole clips, and return what `aufeat clips` prints and its table of predictions.

    `classes` is a table with the columns `file` and `class`. Its classes are first saved in `workspace`.
    """
    from aufeat.study.experiments.clip_experiment import run_clip_experiment
    from aufeat.study.library import clip_classes

    study = _open_workspace(workspace)
    if classes is not None:
        clip_classes.assign_classes_from_file(study, Path(classes))
    result = run_clip_experiment(study, recipe)
    rows = [clip.table_row for clip in clip_classes.list_clips(study)]
    return result, pd.DataFrame(rows, columns=clip_classes.CLIP_TABLE_COLUMNS)


def report(workspace: AnyPath, *, tolerance: str = "none", source: str | None = None) -> "StudyReport":
    """Return the report on `workspace` that `aufeat report` writes.

    `tolerance` is the time window for reliability, in seconds, such as "1/6". `source` names the suggestion source
    that the model's figures are computed from, by default the active model.
    """
    from aufeat.study.reporting.report_builder import build_report

    return build_report(_open_workspace(workspace), tolerance=tolerance, source_name=source)


def _open_workspace(workspace_directory: AnyPath) -> "Workspace":
    from aufeat.study.maintenance.startup import open_existing_workspace

    return open_existing_workspace(Path(workspace_directory))


def _analyze_files(
    paths: AnyPath | Iterable[AnyPath],
    model_path: AnyPath | None,
    min_intensity_letter: str,
    max_worker_count: int | None,
    is_same_person: bool,
) -> list[pd.DataFrame]:
    if max_worker_count is not None and max_worker_count < 1:
        raise InvalidInputError(
            f"jobs is the maximum number of processes, and must be 1 or more, or None. Received {max_worker_count}."
        )
    if max_worker_count is None and multiprocessing.parent_process():
        max_worker_count = 1  # This is a worker of the caller's own pool, which already occupies the cores.
    input_paths = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    settings = AnalysisSettings.from_options(None if model_path is None else Path(model_path), min_intensity_letter)
    _validate_input_paths(input_paths)
    table_by_task_index = {}
    with open_temp_directory() as temp_directory:
        tasks = [
            AnalysisTask(index, path.absolute(), get_size_bytes(path), temp_directory / str(index), settings)
            for index, path in enumerate(input_paths)
        ]
        worker_count = scheduling.choose_worker_count(tasks, max_worker_count)
        with (
            open_local_pool(worker_count, temp_directory=temp_directory) as pool,
            closing(scheduling.run_tasks(tasks, is_same_person, pool)) as results,
        ):
            for task_index, result in results:
                input_path = input_paths[task_index]
                if isinstance(result, AufeatError):
                    raise type(result)(f"{input_path}: {result}")
                if result.decode_error:
                    warnings.warn(f"{input_path}: {result.decode_error}", stacklevel=3)
                table_by_task_index[task_index] = _build_data_frame(result)
    return [table_by_task_index[task.index] for task in tasks]


def _validate_input_paths(input_paths: Sequence[Path]) -> None:
    """Raise MediaError for a missing file or an unreadable video now, and not after the files before it."""
    for input_path in input_paths:
        try:
            validate_media_path(input_path)
            if len(input_paths) > 1 and not is_image(input_path):
                with open_frame_source(input_path):
                    pass
        except MediaError as error:
            raise MediaError(f"{input_path}: {error}") from None


def _build_data_frame(analysis: FileAnalysis) -> pd.DataFrame:
    column_values = np.concatenate(list(frame_table.iter_row_blocks(analysis))).T
    columns = dict(zip(frame_table.get_column_names(analysis), column_values, strict=True))
    integer_columns = {name: columns[name].astype(int) for name in INTEGER_COLUMNS}
    side_columns = {name: list(map(SIDE_PREFIXES.get, columns[name].tolist())) for name in frame_table.SIDE_COLUMNS}
    return pd.DataFrame(columns | integer_columns | side_columns)
