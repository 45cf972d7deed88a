"""`aufeat retrain`, which trains a model on a study's labels."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.cli.models import adopt_and_print_codes, print_model
from aufeat.cli.options import open_selected_workspace, workspace_option
from aufeat.cli.progress_bars import show_progress_bar

if TYPE_CHECKING:
    from aufeat.study.storage.workspace import Workspace


@click.command()
@workspace_option
@click.option(
    "--seed",
    type=click.IntRange(0, 10**9),
    default=0,
    help="The random seed that assigns people to folds.  [default: 0]",
)
@click.option("--adopt", "should_adopt", is_flag=True, help="Then adopt the AUs that improve.")
def retrain(workspace_directory: Path | None, seed: int, should_adopt: bool) -> None:
    """Train a model on the reviewed stretches, and compare it with the one in use."""
    workspace = open_selected_workspace(workspace_directory)
    model_id = train_and_print_model(workspace, seed)
    if should_adopt:
        adopt_and_print_codes(workspace, model_id)


def train_and_print_model(workspace: "Workspace", seed: int = 0) -> int:
    """Train a model under a progress bar, print its comparison with the active models, and return its id."""
    from aufeat.study.predictors.model_registry import get_stored_model
    from aufeat.study.training.trainer import train_model

    with show_progress_bar("Training") as on_progress:
        model_id = train_model(workspace, on_progress, seed)
    stored_model = get_stored_model(workspace, model_id)
    print_model(stored_model, stored_model.training.comparisons)
    return model_id


COMMANDS = (retrain,)
