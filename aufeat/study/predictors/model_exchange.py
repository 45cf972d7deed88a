"""Export of a study's active models as one file, and import of such a file."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from aufeat.errors import AlreadyExistsError, InvalidInputError, InvalidStateError
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor_registry import load_starter
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.linear_model_file import load_linear_model, save_linear_model
from aufeat.study.library import coding_scheme
from aufeat.study.predictors import model_registry
from aufeat.study.predictors.activation import get_active_models
from aufeat.study.predictors.messages import format_model_title
from aufeat.study.predictors.model_ids import encode_starter_id
from aufeat.study.predictors.training_metadata import NO_FOLD, TrainingFace, TrainingMetadata
from aufeat.study.storage.tables.annotations import history_table
from aufeat.study.storage.workspace import Workspace


def export_model(workspace: Workspace, file: Path | BinaryIO) -> None:
    """Write the active models to `file` as one model, with the study's custom thresholds."""
    save_linear_model(merge_active_models(workspace), file)


def merge_active_models(workspace: Workspace) -> LinearModel:
    """Return one linear model that predicts as the active models do.

    Raise InvalidStateError unless they are all linear and have the same starter.
    """
    model_ids = get_active_models(workspace)
    model_by_id = {
        model_id: _load_exportable_model(workspace, model_id) for model_id in sorted(set(model_ids.values()))
    }
    starter_versions = sorted({model.starter_version for model in model_by_id.values()})
    if len(starter_versions) > 1:
        raise InvalidStateError(
            f"The models in use come from starter versions {' and '.join(map(str, starter_versions))}, so they cannot "
            "be written as one file. Adopt models of one starter for all codes, then export again."
        )
    merged = _load_exportable_model(workspace, encode_starter_id(starter_versions[0])).add_codes(model_ids)
    for model_id, model in model_by_id.items():
        merged = merged.copy_codes_from([code for code in model_ids if model_ids[code] == model_id], model)
    return replace(merged, name=" and ".join(map(format_model_title, model_by_id)))


def _load_exportable_model(workspace: Workspace, model_id: int) -> LinearModel:
    model = model_registry.find_linear_model(workspace, model_id)
    if model is None:
        raise InvalidStateError(f"Only linear models can be exported, and {format_model_title(model_id)} is not one.")
    return model


def import_model(workspace: Workspace, file: Path | BinaryIO) -> int:
    """Store the model in `file`, and return its id. It is not active until it is adopted.

    Its codes are those that differ from its own starter, which need not be the study's.
    """
    model = load_linear_model(file)
    starter = load_starter(model.starter_version)
    if not isinstance(starter, LinearPredictor) or not model.is_derived_from(starter.model):
        raise InvalidInputError(
            "That model was retrained from another starter than those that come with aufeat, so its retrained AUs "
            "cannot be identified. Use it with `aufeat analyze --model`, or retrain it with this version of aufeat."
        )
    spelling_by_lower_case = {code.lower(): code for code in coding_scheme.get_known_codes(workspace)}
    model = replace(model, codes=tuple(spelling_by_lower_case.get(code.lower(), code) for code in model.codes))
    changed_codes = model.find_changed_codes(starter.model)
    if not changed_codes:
        raise AlreadyExistsError("That file holds only the starter, which this study has already.")
    training = TrainingMetadata(
        codes=changed_codes,
        min_intensity=workspace.min_intensity,
        data_description="an imported file",
        hyperparameters=None,
        faces=[TrainingFace(content_hash, "", 0, None, NO_FOLD) for content_hash in model.training_content_hashes],
    )
    return model_registry.add_model(workspace, model, [], history_table.get_last_history_id(workspace), training)
