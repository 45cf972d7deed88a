"""The suggestion sources of a study, their lookup by name, and each coder's preferred one."""

from aufeat.errors import NotFoundError
from aufeat.inference.results import FileAnalysis
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.activation import ModelSnapshot, load_snapshot_predictor
from aufeat.study.predictors.active_source import ActiveModelSource
from aufeat.study.predictors.colour_model import (
    COLOUR_MODEL_KEY,
    COLOUR_MODEL_STORED_NAME,
    COLOUR_MODEL_TITLE,
    ColourModelSource,
    find_usable_colour_model,
)
from aufeat.study.predictors.external_scores import ExternalToolSource, get_tool_key, list_imported_tools
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS
from aufeat.study.predictors.source import DEFAULT_SOURCE_KEY, DEFAULT_SOURCE_TITLE, SuggestionSource
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.workspace import Workspace

SOURCE_TITLES = {
    DEFAULT_SOURCE_KEY: DEFAULT_SOURCE_TITLE,
    COLOUR_MODEL_KEY: COLOUR_MODEL_TITLE,
    **{get_tool_key(tool): tool for tool in EXTERNAL_TOOL_MODEL_IDS},
}
"""The title of every source that a study can have, by key."""
_STORED_NAMES = {
    DEFAULT_SOURCE_KEY: "",
    COLOUR_MODEL_KEY: COLOUR_MODEL_STORED_NAME,
    **{get_tool_key(tool): tool for tool in EXTERNAL_TOOL_MODEL_IDS},
}
"""The value that stands for each key in a coder's preference. It is independent of the title."""


def list_sources(workspace: Workspace) -> list[SuggestionSource]:
    """Return the active models, then the colour model if it is usable, and then the imported tools by key."""
    sources: list[SuggestionSource] = [ActiveModelSource(workspace)]
    colour_model = find_usable_colour_model(workspace)
    if colour_model:
        sources.append(ColourModelSource(workspace, colour_model))
    sources += [
        ExternalToolSource(workspace, tool) for tool in sorted(list_imported_tools(workspace), key=get_tool_key)
    ]
    return sources


def get_source(workspace: Workspace, name: str | None = None) -> SuggestionSource:
    """Return the source whose key or title is `name`, in any letter case, or by default the active models.

    Raise NotFoundError, which lists the study's keys, if there is no such source.
    """
    key = _find_source_key(name)
    if key == DEFAULT_SOURCE_KEY:
        return ActiveModelSource(workspace)
    source_by_key = {source.key: source for source in list_sources(workspace)}
    if key is None or key not in source_by_key:
        raise NotFoundError(
            f"This study has no source of suggestions called “{name}”. Its sources are: {', '.join(source_by_key)}."
        )
    return source_by_key[key]


def load_snapshot_source(workspace: Workspace, snapshot: ModelSnapshot) -> SuggestionSource | None:
    """Return the active models as they were at `snapshot`, or None if one of them has been deleted."""
    predictor = load_snapshot_predictor(workspace, snapshot)
    if predictor is None:
        return None
    return ActiveModelSource(workspace, {code: model_id for code, (model_id, _) in snapshot.items()}, predictor)


def get_preferred_source_key(workspace: Workspace, coder_id: int) -> str:
    """Return the key of the source that a coder last selected. The study may no longer have that source."""
    stored_name = setting_table.get_preferred_source(workspace, coder_id)
    return next((key for key, name in _STORED_NAMES.items() if name == stored_name), DEFAULT_SOURCE_KEY)


def set_preferred_source(workspace: Workspace, coder_id: int, name: str) -> None:
    """Record a coder's selection by key or title. An empty `name` selects the active models."""
    key = _find_source_key(name)
    if key is None:
        raise NotFoundError(
            f"There is no source of suggestions called “{name}”. Use one of: {', '.join(SOURCE_TITLES)}."
        )
    setting_table.set_preferred_source(workspace, coder_id, _STORED_NAMES[key])


def get_file_analysis(
    workspace: Workspace, media_file: MediaFile, source: SuggestionSource | None = None
) -> FileAnalysis:
    """Return the predictions of `source`, by default the active models, for the faces of `media_file` that have one."""
    source = source or get_source(workspace)
    optional_predictions = [source.get_prediction(media_file, face_index) for face_index in media_file.face_indices]
    predictions = [prediction for prediction in optional_predictions if prediction]
    codes = tuple(dict.fromkeys(code for prediction in predictions for code in prediction.codes)) or source.codes
    face_predictions = [prediction.select_codes(codes) for prediction in predictions]
    return FileAnalysis(media_file.tracks.times, codes, face_predictions, media_file.decode_error)


def _find_source_key(name: str | None) -> str | None:
    normalized_name = (name or DEFAULT_SOURCE_KEY).strip().lower()
    return next((key for key, title in SOURCE_TITLES.items() if normalized_name in (key, title.lower())), None)
