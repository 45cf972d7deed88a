"""The commands `evaluate`, `train-colour` and `clips`. Each imports its dependencies when it runs, so help is fast."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.cli.options import open_selected_workspace, workspace_option

if TYPE_CHECKING:
    from aufeat.reports.experiment_result import ExperimentResult

classifier_option = click.option(
    "--classifier", default="svm-linear", metavar="NAME", help="svm-linear, -rbf, -poly, -tanh, net-5 or net-10."
)
aus_option = click.option(
    "--aus", default="", metavar="LIST", help="Such as 4,6,12.  [default: all with enough labels]"
)
report_option = click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a web page with the plots.",
)


@click.command()
@workspace_option
@click.option("--recipe", default="default", metavar="NAME", help="default, starter or paper.")
@classifier_option
@click.option("--ablation", default="none", metavar="NAME", help="grey, still or no-regressor.")
@aus_option
@click.option(
    "--test",
    "test_query",
    default="",
    metavar="TEXT",
    help="Test on files or people whose name contains this; train on the rest.",
)
@report_option
def evaluate(
    workspace_directory: Path | None,
    recipe: str,
    classifier: str,
    ablation: str,
    aus: str,
    test_query: str,
    report_path: Path | None,
) -> None:
    """Measure a way of scoring AUs on the study's labels, by person."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.experiments.au_experiment import run_experiment
    from aufeat.study.experiments.request import ExperimentRequest

    request = ExperimentRequest.from_options(workspace, recipe, classifier, ablation, aus, test_query)
    with show_progress_bar("Training and testing") as on_progress:
        result = run_experiment(workspace, request, on_progress)
    _write_result(result, report_path)


@click.command("train-colour")
@click.argument("model_path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@workspace_option
@classifier_option
@aus_option
@click.option(
    "--keep", "should_keep_model", is_flag=True, help="Also make it the study's colour model, in place of any other."
)
def train_colour(
    model_path: Path, workspace_directory: Path | None, classifier: str, aus: str, should_keep_model: bool
) -> None:
    """Train the colour paper's method on the study's labels, and write it to a new model FILE."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.experiments.au_experiment import train_colour_model
    from aufeat.study.experiments.request import ExperimentRequest

    request = ExperimentRequest.from_options(workspace, "paper", classifier, aus=aus)
    with show_progress_bar("Training") as on_progress:
        description = train_colour_model(workspace, request, model_path, should_keep_model, on_progress)
    print(f"Wrote {model_path}: {description}")


@click.command()
@workspace_option
@click.option("--recipe", default="default", metavar="NAME", help="default or paper.")
@click.option(
    "--classes",
    "classes_path",
    type=click.Path(readable=False, path_type=Path),
    help="A table of file and class, or UNBC's folder.",
)
@click.option(
    "--classes-from-folders",
    "should_use_directory_names",
    is_flag=True,
    help="A video with no class gets the name of its folder.",
)
@click.option(
    "--out", "output_path", type=click.Path(dir_okay=False, path_type=Path), help="A .csv or .xlsx for the predictions."
)
@report_option
def clips(
    workspace_directory: Path | None,
    recipe: str,
    classes_path: Path | None,
    should_use_directory_names: bool,
    output_path: Path | None,
    report_path: Path | None,
) -> None:
    """Learn a class for each whole video, measure that by person, and predict the rest."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.formats.core import spreadsheet
    from aufeat.study.experiments.clip_experiment import run_clip_experiment
    from aufeat.study.library import clip_classes
    from aufeat.study.workers import waiting
    from aufeat.utils.files import write_atomically

    with show_progress_bar("Analysing") as on_progress:
        waiting.wait_for_jobs(workspace, on_progress)
    if classes_path:
        clip_classes.assign_classes_from_file(workspace, classes_path)
    if should_use_directory_names:
        clip_classes.assign_classes_from_directories(workspace)
    with show_progress_bar("Training and testing") as on_progress:
        result = run_clip_experiment(workspace, recipe, on_progress)
    _write_result(result, report_path)
    if output_path:
        rows = [clip.table_row for clip in clip_classes.list_clips(workspace)]
        with write_atomically(output_path) as temp_path:
            spreadsheet.write_rows(temp_path, [clip_classes.CLIP_TABLE_COLUMNS, *rows])


def _write_result(result: "ExperimentResult", report_path: Path | None) -> None:
    """Print `result`, and write its HTML page to `report_path` if that is given."""
    from aufeat.utils.files import write_atomically

    print(result.format_text())
    if report_path:
        with write_atomically(report_path) as temp_path:
            temp_path.write_text(result.html(), encoding="utf-8")


COMMANDS = (evaluate, train_colour, clips)
