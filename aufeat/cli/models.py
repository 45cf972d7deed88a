"""The commands that list, adopt, roll back, delete, export and import a study's models."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.cli.options import open_selected_workspace, workspace_option
from aufeat.errors import AlreadyExistsError, InvalidStateError
from aufeat.utils.files import write_atomically

if TYPE_CHECKING:
    from aufeat.study.predictors.model_registry import StoredModel
    from aufeat.study.predictors.training_metadata import ModelComparison
    from aufeat.study.storage.workspace import Workspace

RECORD_ID = click.IntRange(0, 10**9)
MODEL_FILE = click.Path(dir_okay=False, path_type=Path)
STARTER_ARGUMENT = 0
"""As a MODEL argument, this means the study's starter, whichever version that is."""


@click.command("models")
@click.argument("model_id", metavar="[MODEL]", type=RECORD_ID, required=False)
@workspace_option
def list_models(model_id: int | None, workspace_directory: Path | None) -> None:
    """List the models and the history of adoptions, or show one MODEL."""
    workspace = open_selected_workspace(workspace_directory)
    if model_id is None:
        _print_model_list(workspace)
    else:
        _compare_and_print_model(workspace, model_id)


@click.command("adopt")
@click.argument("model_id", metavar="MODEL", type=RECORD_ID)
@workspace_option
@click.option("--aus", "au_list", default="", metavar="LIST", help="Such as 4,6,smirk.  [default: those that improve]")
def adopt_model(model_id: int, workspace_directory: Path | None, au_list: str) -> None:
    """Use a MODEL for some AUs. Model 0 is the starter, which by default is used for all."""
    adopt_and_print_codes(open_selected_workspace(workspace_directory), model_id, au_list)


@click.command("roll-back")
@click.argument("change_id", metavar="[CHANGE]", type=RECORD_ID, required=False)
@workspace_option
def roll_back_change(change_id: int | None, workspace_directory: Path | None) -> None:
    """Go back to the models that were in use before a CHANGE, by default the last."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.study.predictors import activation

    changes = activation.list_activation_changes(workspace)
    if not changes:
        raise InvalidStateError("No model has been adopted, so there is nothing to roll back.")
    activation.roll_back_change(workspace, max(changes) if change_id is None else change_id)
    _print_model_list(workspace)


@click.command("delete-model")
@click.argument("model_id", metavar="MODEL", type=RECORD_ID)
@workspace_option
@click.confirmation_option(prompt="This cannot be undone. Delete it?", help="Delete without asking.")
def delete_model(model_id: int, workspace_directory: Path | None) -> None:
    """Delete a MODEL permanently. The AUs that use it go back to the starter."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.study.predictors import activation

    activation.delete_model(workspace, model_id)
    _print_model_list(workspace)


@click.command("export-model")
@click.argument("model_path", metavar="FILE", type=MODEL_FILE)
@workspace_option
def export_model(model_path: Path, workspace_directory: Path | None) -> None:
    """Write the model in use, with your thresholds, to a new FILE."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.study.predictors import model_exchange

    if model_path.exists():
        raise AlreadyExistsError(f"{model_path} already exists. Choose another name.")
    with write_atomically(model_path) as temp_path, temp_path.open("wb") as file:
        model_exchange.export_model(workspace, file)


@click.command("import-model")
@click.argument("model_path", metavar="FILE", type=MODEL_FILE)
@workspace_option
def import_model(model_path: Path, workspace_directory: Path | None) -> None:
    """Add a model FILE to the study's models. It is not used until you adopt it."""
    workspace = open_selected_workspace(workspace_directory, should_create=True)
    from aufeat.study.predictors import model_exchange

    _compare_and_print_model(workspace, model_exchange.import_model(workspace, model_path))


def print_model(stored_model: "StoredModel", comparisons: Sequence["ModelComparison"]) -> None:
    """Print how `stored_model` was trained, and the table of its `comparisons` with the active models."""
    import pandas as pd

    from aufeat.study.training import messages

    print(f"{messages.format_model_heading(stored_model)}. {messages.format_training_summary(stored_model)}")
    if comparisons:
        print("By frame, on people whom neither model was trained on:")
        print(pd.DataFrame(messages.build_comparison_table(comparisons, stored_model.id)).to_string(index=False))
        for warning in messages.list_comparison_warnings(comparisons):
            print(warning)
        print(messages.format_expected_gain(comparisons))


def adopt_and_print_codes(workspace: "Workspace", model_id: int, au_list: str = "") -> None:
    """Adopt the model `model_id` for the codes in `au_list`, or for its default codes, and print which they are."""
    from aufeat.study.predictors import activation
    from aufeat.study.predictors.messages import format_model_title
    from aufeat.study.predictors.model_registry import get_starter_model_id

    if model_id == STARTER_ARGUMENT:
        model_id = get_starter_model_id(workspace)
    codes = _select_codes_to_adopt(workspace, model_id, au_list)
    activation.adopt_model(workspace, model_id, codes)
    if codes:
        print(f"Adopted {format_model_title(model_id)} for {', '.join(codes)}.")
    else:
        print("No AU is clearly better on your labels, so nothing was adopted. To choose, use `aufeat adopt --aus`.")


def _select_codes_to_adopt(workspace: "Workspace", model_id: int, au_list: str) -> list[str]:
    """Parse `au_list`. If it is blank, return all active codes for a starter, or else the codes that improve."""
    from aufeat.facs.notation import parse_score
    from aufeat.study.library.coding_scheme import get_known_codes
    from aufeat.study.predictors.activation import get_active_models
    from aufeat.study.predictors.model_ids import is_starter_id
    from aufeat.study.predictors.model_registry import get_stored_model
    from aufeat.study.training.evaluation import compare_with_active_models

    stored_model = None if is_starter_id(model_id) else get_stored_model(workspace, model_id)
    if au_list.strip():
        model_codes = stored_model.training.codes if stored_model else []
        return [term.code for term in parse_score(au_list, [*get_known_codes(workspace), *model_codes])]
    if stored_model is None:
        return list(get_active_models(workspace))
    comparisons = compare_with_active_models(workspace, stored_model)
    return [comparison.code for comparison in comparisons if comparison.is_improvement]


def _compare_and_print_model(workspace: "Workspace", model_id: int) -> None:
    from aufeat.study.predictors.model_registry import get_stored_model
    from aufeat.study.training.evaluation import compare_with_active_models

    stored_model = get_stored_model(workspace, model_id)
    print_model(stored_model, compare_with_active_models(workspace, stored_model))


def _print_model_list(workspace: "Workspace") -> None:
    from aufeat.study.predictors import activation, model_registry
    from aufeat.study.training import messages

    heading_by_model_id = {
        model_id: messages.format_model_heading(stored_model)
        for model_id, stored_model in model_registry.list_stored_models(workspace).items()
    }
    heading_by_model_id[model_registry.get_starter_model_id(workspace)] = f"Model {STARTER_ARGUMENT}, the starter"
    active_model_by_code = activation.get_active_models(workspace)
    for model_id, heading in heading_by_model_id.items():
        codes = [code for code, active_model_id in active_model_by_code.items() if active_model_id == model_id]
        print(f"{heading}: used for {', '.join(codes) or 'no AU'}")
    for change in activation.list_activation_changes(workspace).values():
        print(f"Change {change.id}, {messages.format_model_change(change)}")


COMMANDS = (list_models, adopt_model, roll_back_change, delete_model, export_model, import_model)
