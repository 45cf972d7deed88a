"""The active model of each code: adoption, rollback and deletion."""

import shutil
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from aufeat.errors import InvalidInputError, InvalidStateError, NotFoundError
from aufeat.inference.predictor import StudyPredictor
from aufeat.inference.predictor_registry import load_starter
from aufeat.inference.routing_predictor import RoutingPredictor
from aufeat.study.library import coding_scheme
from aufeat.study.predictors import model_registry
from aufeat.study.predictors.feature_backfill import requeue_files_missing_features
from aufeat.study.predictors.model_ids import decode_starter_version, is_starter_id
from aufeat.study.storage import paths
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.predictors import model_table
from aufeat.study.storage.tables.predictors.model_table import ActivationChange
from aufeat.study.storage.workspace import Workspace

ModelSnapshot: TypeAlias = Mapping[str, tuple[int, float]]
"""The model id and threshold of each code at one time."""


def get_active_models(workspace: Workspace) -> dict[str, int]:
    """Return the model id of each code: first the codes of the study's starter, and then any others."""
    starter_id = model_registry.get_starter_model_id(workspace)
    return dict.fromkeys(_load_study_starter(workspace).codes, starter_id) | model_table.get_adoptions(workspace)


def list_retrained_codes(workspace: Workspace) -> list[str]:
    """Return the codes whose active model differs from a starter in more than its threshold."""
    scoring_model_ids = model_registry.resolve_scoring_models(workspace, get_active_models(workspace))
    return [code for code, model_id in scoring_model_ids.items() if not is_starter_id(model_id)]


def has_adoptions(workspace: Workspace) -> bool:
    """Return whether any code uses a model other than the study's starter."""
    return bool(model_table.get_adoptions(workspace))


def load_active_predictor(
    workspace: Workspace,
    model_ids: Mapping[str, int] | None = None,
    held_out_folds: Mapping[int, int | None] | None = None,
) -> StudyPredictor:
    """Return a predictor that routes each code to its model in `model_ids`, by default the active one.

    `held_out_folds` gives, by model id, the fold whose fold model replaces the model.
    """
    model_ids = model_ids or get_active_models(workspace)
    held_out_folds = held_out_folds or {}
    predictor_by_id = {
        model_id: model_registry.load_model_predictor(workspace, model_id, held_out_folds.get(model_id))
        for model_id in set(model_ids.values())
    }
    return RoutingPredictor({code: predictor_by_id[model_id] for code, model_id in model_ids.items()})


def get_model_snapshot(workspace: Workspace) -> dict[str, tuple[int, float]]:
    """Return the active model id of each code, and its threshold at the study's minimum intensity."""
    model_ids = get_active_models(workspace)
    predictor = load_active_predictor(workspace, model_ids)
    min_intensity = workspace.min_intensity
    return {code: (model_id, predictor.get_threshold(code, min_intensity)) for code, model_id in model_ids.items()}


def load_snapshot_predictor(workspace: Workspace, snapshot: ModelSnapshot) -> StudyPredictor | None:
    """Return the predictor that `snapshot` describes, or None if one of its models has been deleted."""
    model_ids = {code: model_id for code, (model_id, _) in snapshot.items()}
    if set(model_registry.list_deleted_model_ids(workspace)) & set(model_ids.values()):
        return None
    predictor = load_active_predictor(workspace, model_ids)
    min_intensity = workspace.min_intensity
    for code, (_, threshold) in snapshot.items():
        predictor = predictor.replace_threshold(code, min_intensity, threshold)
    return predictor


def adopt_model(workspace: Workspace, model_id: int, codes: Sequence[str]) -> None:
    """Make `model_id` the active model of `codes`, and add those that the study's starter lacks to the coding scheme.

    For a starter, a code that it lacks loses its adopted model. For a stored model, such a code raises
    InvalidInputError.
    """
    with workspace.transaction():
        if is_starter_id(model_id):
            starter_codes = load_starter(decode_starter_version(model_id)).codes
            adopted_codes = [code for code in codes if code in starter_codes]
            model_table.insert_starter_model(workspace, model_id)
        else:
            _check_trained_codes(workspace, model_id, codes)
            adopted_codes = list(codes)
        _add_to_coding_scheme(workspace, adopted_codes)
        adoptions = model_table.get_adoptions(workspace) | dict.fromkeys(codes, model_id)
        unsupported_codes = set(codes) - set(adopted_codes)
        _set_adoptions(workspace, {code: adoptions[code] for code in adoptions if code not in unsupported_codes})


def list_activation_changes(workspace: Workspace) -> dict[int, ActivationChange]:
    """Return the changes of the active models by id, newest first."""
    return {change.id: change for change in model_table.list_activation_changes(workspace)}


def roll_back_change(workspace: Workspace, change_id: int) -> None:
    """Restore the models that were active before `change_id`. This is recorded as a change, so it is reversible."""
    with workspace.transaction():
        change = list_activation_changes(workspace).get(change_id)
        if change is None:
            raise NotFoundError(f"There is no change {change_id}. The Retrain page and `aufeat models` list them.")
        deleted_ids = set(change.before.values()) & set(model_registry.list_deleted_model_ids(workspace))
        if deleted_ids:
            raise InvalidStateError(
                f"Model {min(deleted_ids)} was in use before change {change_id}, and has been deleted. "
                "Adopt another model instead."
            )
        _set_adoptions(workspace, change.before)


def delete_model(workspace: Workspace, model_id: int) -> None:
    """Delete a stored model and its files. The codes for which it is active revert to the study's starter."""
    with workspace.transaction():
        model_registry.get_stored_model(workspace, model_id)  # Raises NotFoundError.
        adoptions = model_table.get_adoptions(workspace)
        _set_adoptions(
            workspace, {code: adopted_id for code, adopted_id in adoptions.items() if adopted_id != model_id}
        )
        model_table.mark_model_deleted(workspace, model_id)
    shutil.rmtree(paths.get_model_directory(workspace.directory, model_id), ignore_errors=True)


def _load_study_starter(workspace: Workspace) -> StudyPredictor:
    return load_starter(setting_table.get_starter_version(workspace))


def _check_trained_codes(workspace: Workspace, model_id: int, codes: Sequence[str]) -> None:
    trained_codes = model_registry.get_stored_model(workspace, model_id).training.codes
    untrained_codes = set(codes) - set(trained_codes)
    if untrained_codes:
        raise InvalidInputError(
            f"Model {model_id} was not trained for {min(untrained_codes)}. Its codes are {', '.join(trained_codes)}."
        )


def _add_to_coding_scheme(workspace: Workspace, codes: Sequence[str]) -> None:
    """Add those of `codes` that the study's starter lacks to the scheme, as custom codes if they are unknown."""
    existing_codes = {*_load_study_starter(workspace).codes, *coding_scheme.get_active_codes(workspace)}
    for code in codes:
        if code in existing_codes:
            continue
        if code not in coding_scheme.get_known_codes(workspace):
            coding_scheme.add_custom_code(workspace, code)
        coding_scheme.set_active_codes(workspace, [*coding_scheme.get_active_codes(workspace), code])


def _set_adoptions(workspace: Workspace, model_ids: Mapping[str, int]) -> None:
    """Replace the adoptions, and record the change if there is one. The study's starter needs no adoption."""
    starter_id = model_registry.get_starter_model_id(workspace)
    before = model_table.get_adoptions(workspace)
    after = {code: model_id for code, model_id in model_ids.items() if model_id != starter_id}
    if before != after:
        model_table.replace_adoptions(workspace, after)
        model_table.insert_activation_change(workspace, before, after)
        for model_id in set(get_active_models(workspace).values()) - {*before.values()}:
            required_features = model_registry.load_model_predictor(workspace, model_id).required_features
            requeue_files_missing_features(workspace, required_features)
