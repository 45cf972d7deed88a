"""The study's colour model: its file, its stored scores and its SuggestionSource.

Scoring a face is slow, so the scores are stored in the database, beside those of external tools.
"""

import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aufeat.errors import AufeatError, InvalidStateError, StorageError
from aufeat.inference.predictor import Predictor
from aufeat.inference.predictor_registry import load_predictor_file
from aufeat.inference.results import FacePrediction
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.model_ids import encode_colour_model_id
from aufeat.study.predictors.predictions import predict_face
from aufeat.study.predictors.source import ExclusionReason, SourceKind
from aufeat.study.predictors.stored_scores import StoredScores, encode_scores, find_scores
from aufeat.study.storage import paths
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.colour_model_files import delete_orphaned_colour_models
from aufeat.study.storage.tables.library import face_table, media_table
from aufeat.study.storage.tables.predictors import colour_model_table, external_score_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.digests import compute_digest
from aufeat.utils.files import create_directory, rename_durably, sync_to_disk
from aufeat.utils.progress import ProgressCallback

if TYPE_CHECKING:  # `papers` imports scikit-learn, which is slow to load, and most studies have no colour model.
    from aufeat.papers.colour import ColourModel

COLOUR_MODEL_KEY = "colour"
COLOUR_MODEL_TITLE = "the colour model"
COLOUR_MODEL_STORED_NAME = "the colour model"
"""Its name in `tool_scores.tool` and in coders' preferences. Unlike the title, it must never change."""
DAMAGED_FILE_MESSAGE = (
    "The colour model's file is missing or damaged. Train it again, or delete it, on the Experiments page."
)
_PREDICTOR_CACHE = CacheNamespace[Predictor]("colour model", max_entries=1)


@dataclass(frozen=True)
class StoredColourModel:
    id: int
    created_at: str
    description: str
    min_intensity: int
    training_media_ids: frozenset[int]
    """Empty once one of these files has been deleted, which deletes the model's file and scores too."""
    path: Path


def find_stored_colour_model(workspace: Workspace) -> StoredColourModel | None:
    record = colour_model_table.find_colour_model(workspace)
    if record is None:
        return None
    return StoredColourModel(
        id=record.id,
        created_at=record.created_at,
        description=record.description,
        min_intensity=record.min_intensity,
        training_media_ids=record.training_media_ids or frozenset(),
        path=paths.get_colour_model_path(workspace.directory, record.id),
    )


def find_usable_colour_model(workspace: Workspace) -> StoredColourModel | None:
    """Return the colour model, unless it has lost a training file or was trained for another minimum intensity."""
    model = find_stored_colour_model(workspace)
    if model and model.training_media_ids and model.min_intensity == workspace.min_intensity:
        return model
    return None


def is_trained_on_media(workspace: Workspace, media_ids: Collection[int]) -> bool:
    """Return whether deleting any of `media_ids` would delete the colour model."""
    model = find_stored_colour_model(workspace)
    return model is not None and not model.training_media_ids.isdisjoint(media_ids)


def store_colour_model(
    workspace: Workspace, model: "ColourModel", description: str, training_media_ids: Collection[int]
) -> None:
    """Replace the study's colour model. The file is written before the transaction, so no coder's save waits for it."""
    from aufeat.papers import colour_model_file

    models_directory = paths.get_models_directory(workspace.directory)
    create_directory(models_directory)
    with tempfile.TemporaryDirectory(prefix=".", dir=models_directory) as temp_directory:
        temp_path = Path(temp_directory, "colour.npz")
        colour_model_file.save_colour_model(model, temp_path)
        sync_to_disk(temp_path)
        with workspace.transaction():
            if not all(media_table.has_media(workspace, media_id) for media_id in training_media_ids):
                raise InvalidStateError(
                    "A file that the colour model was trained on has just been removed from the library. "
                    "Train it again."
                )
            _delete_records(workspace)
            row_id = colour_model_table.insert_colour_model(
                workspace, description, model.min_intensity, training_media_ids
            )
            rename_durably(temp_path, paths.get_colour_model_path(workspace.directory, row_id))
    delete_orphaned_colour_models(workspace.directory)


def delete_colour_model(workspace: Workspace) -> None:
    _delete_records(workspace)
    delete_orphaned_colour_models(workspace.directory)
    workspace.cache.clear(_PREDICTOR_CACHE)


def _delete_records(workspace: Workspace) -> None:
    with workspace.transaction():
        colour_model_table.delete_colour_model(workspace)
        external_score_table.delete_colour_model_scores(workspace)


def read_colour_model_file(path: Path) -> Predictor:
    """Read a study's colour model, bypassing the cache. Raise StorageError if `path` is missing or damaged."""
    try:
        return load_predictor_file(path)
    except (AufeatError, OSError) as error:
        raise StorageError(DAMAGED_FILE_MESSAGE) from error


def precompute_library_scores(workspace: Workspace, on_progress: ProgressCallback) -> None:
    analyzed_files = media_files.list_analyzed_media_files(workspace)
    for index, media_file in enumerate(analyzed_files):
        on_progress(index / len(analyzed_files))
        precompute_media_scores(workspace, media_file.id)


def precompute_media_scores(workspace: Workspace, media_id: int) -> None:
    """Store the colour model's scores for a file, if there is such a model, so that Review opens without delay.

    A file that has been removed and a damaged model are ignored, since Review reports both.
    """
    model = find_usable_colour_model(workspace)
    if model is None:
        return
    source = ColourModelSource(workspace, model)
    with suppress(AufeatError, FileNotFoundError):
        media_file = media_files.get_media_file(workspace, media_id)
        for face_index in media_file.face_indices:
            source.ensure_scores(media_file, face_index)


class ColourModelSource:
    """Implements SuggestionSource. It scores every face, except in the preview of a file under analysis."""

    key = COLOUR_MODEL_KEY
    title = COLOUR_MODEL_TITLE
    kind = SourceKind.COLOUR_MODEL

    def __init__(self, workspace: Workspace, model: StoredColourModel) -> None:
        self._workspace = workspace
        self._model = model

    @cached_property
    def codes(self) -> tuple[str, ...]:
        from aufeat.papers.colour_model_file import read_colour_model_codes

        try:
            return read_colour_model_codes(self._model.path)
        except (AufeatError, OSError) as error:
            raise StorageError(DAMAGED_FILE_MESSAGE) from error

    @property
    def fingerprint(self) -> str:
        return compute_digest(self.key, self._model.id, self._model.created_at)

    @property
    def model_ids(self) -> dict[str, int]:
        return {code: self.get_model_id(code) for code in self.codes}

    def get_model_id(self, code: str) -> int:
        return encode_colour_model_id(self._model.id)

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        return not media_file.is_preview

    def get_prediction(self, media_file: MediaFile, face_index: int) -> FacePrediction | None:
        if not self.has_prediction(media_file, face_index):
            return None
        codes = self.codes
        self.ensure_scores(media_file, face_index)
        scores = find_scores(self._workspace, media_file.id, face_index, COLOUR_MODEL_STORED_NAME)
        if scores is None or not self._is_current():
            raise InvalidStateError("The colour model, or this file's faces, have just changed. Open the file again.")
        return scores.to_prediction(media_file.get_face_track(face_index)).select_codes(codes)

    def create_held_out_source(self) -> "HeldOutColourSource":
        return HeldOutColourSource(self._workspace, self._model)

    def ensure_scores(self, media_file: MediaFile, face_index: int) -> None:
        """Compute and store a face's scores, unless they exist, or the model or the file's faces change meanwhile."""
        if self._has_scores(media_file, face_index) or not self._is_current():
            return
        workspace = self._workspace
        path = self._model.path
        predictor = workspace.cache.get_or_compute(_PREDICTOR_CACHE, path, lambda: read_colour_model_file(path))
        prediction = predict_face(workspace, media_file, face_index, predictor).select_codes(self.codes)
        encoded_scores = encode_scores(StoredScores.from_prediction(prediction, len(media_file.tracks.times)))
        with workspace.transaction():
            face_revision = media_files.get_media_file(workspace, media_file.id).face_revision
            is_unchanged = self._is_current() and face_revision == media_file.face_revision
            if is_unchanged and not self._has_scores(media_file, face_index):
                external_score_table.insert_scores(
                    workspace,
                    media_file.id,
                    face_index,
                    COLOUR_MODEL_STORED_NAME,
                    encoded_scores,
                    face_revision,
                    import_id=None,
                )

    def _has_scores(self, media_file: MediaFile, face_index: int) -> bool:
        return COLOUR_MODEL_STORED_NAME in external_score_table.list_tools_for_face(
            self._workspace, media_file.id, face_index
        )

    def _is_current(self) -> bool:
        return find_usable_colour_model(self._workspace) == self._model


class HeldOutColourSource(ColourModelSource):
    """Implements HeldOutSource. The model has no fold models, so it excludes everyone in its training files."""

    def __init__(self, workspace: Workspace, model: StoredColourModel) -> None:
        super().__init__(workspace, model)
        study_faces = face_table.list_face_provenance(workspace)
        self._person_ids = {(face.media_id, face.face_index): face.person_id for face in study_faces}
        self._training_person_ids = {
            face.person_id for face in study_faces if face.media_id in model.training_media_ids
        }

    @property
    def fingerprint(self) -> str:
        return compute_digest("held out", super().fingerprint)

    def get_exclusion_reason(self, media_id: int, face_index: int) -> ExclusionReason | None:
        if media_id in self._model.training_media_ids:
            return ExclusionReason.TRAINED_ON_PERSON
        person_id = self._person_ids.get((media_id, face_index))
        if person_id is None:
            return ExclusionReason.UNNAMED_FACE
        return ExclusionReason.TRAINED_ON_PERSON if person_id in self._training_person_ids else None

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        is_excluded = self.get_exclusion_reason(media_file.id, face_index) is not None
        return not is_excluded and super().has_prediction(media_file, face_index)

    def create_held_out_source(self) -> "HeldOutColourSource":
        return self
