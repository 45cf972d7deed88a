"""The thresholds that a study sets in place of its models' own. Each belongs to a model and a minimum intensity."""

from aufeat.errors import InvalidInputError
from aufeat.study.predictors.activation import get_active_models
from aufeat.study.predictors.model_registry import resolve_scoring_models
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.tables.predictors import model_table
from aufeat.study.storage.tables.predictors.model_table import ThresholdRecord
from aufeat.study.storage.workspace import Workspace


def set_threshold(workspace: Workspace, code: str, threshold: float | None) -> None:
    """Set the threshold of the active model of `code`, at the study's minimum intensity. None restores its own."""
    model_id = get_active_models(workspace).get(code)
    if model_id is None:
        raise InvalidInputError(f"No model in use scores {code}, so it has no threshold.")
    if threshold is None:
        model_table.delete_threshold(workspace, model_id, code, workspace.min_intensity)
    elif 0 < threshold < 1:
        with workspace.transaction():
            min_intensity = workspace.min_intensity
            model_table.upsert_threshold(workspace, model_id, code, min_intensity, threshold)
            demo_flags = setting_table.get_threshold_demo_flags(workspace)
            demo_flags[model_id, code, min_intensity] = _has_only_demo_media(workspace)
            setting_table.set_threshold_demo_flags(workspace, demo_flags)
    else:
        raise InvalidInputError(f"The threshold of {code} must be between 0 and 1, not {threshold}.")


def delete_demo_thresholds(workspace: Workspace) -> None:
    """Delete the thresholds that were set while the library held only the demo. Call it before the demo is removed."""
    with workspace.transaction():
        demo_flags = setting_table.get_threshold_demo_flags(workspace)
        # A threshold from release 0.1.0 has no flag.
        default_flag = _has_only_demo_media(workspace)
        for model_id, code, min_intensity, _ in model_table.list_thresholds(workspace):
            if demo_flags.get((model_id, code, min_intensity), default_flag):
                model_table.delete_threshold(workspace, model_id, code, min_intensity)


def _has_only_demo_media(workspace: Workspace) -> bool:
    return {record.is_demo for record in media_table.list_media(workspace)} == {True}


def list_custom_thresholds(workspace: Workspace) -> list[ThresholdRecord]:
    """Return the custom thresholds of all models, active or not, at the study's minimum intensity."""
    return model_table.list_thresholds(workspace, min_intensity=workspace.min_intensity)


def get_codes_with_custom_threshold(workspace: Workspace) -> set[str]:
    """Return the codes whose threshold was set by hand: in this study, or in the one that exported a starter."""
    model_ids = get_active_models(workspace)
    scoring_model_ids = resolve_scoring_models(workspace, model_ids)
    imported_codes = {code for code in model_ids if scoring_model_ids[code] != model_ids[code]}
    return imported_codes | get_codes_with_study_threshold(workspace)


def get_codes_with_study_threshold(workspace: Workspace) -> set[str]:
    """Return the codes for which this study overrides the active model's own threshold."""
    model_ids = get_active_models(workspace)
    records = list_custom_thresholds(workspace)
    return {record.code for record in records if model_ids.get(record.code) == record.model_id}
