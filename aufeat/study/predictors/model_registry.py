"""A study's starter and its stored (retrained or imported) models. `activation` decides which ones are active."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aufeat.errors import AufeatError, NotFoundError
from aufeat.facs.codes import MIN_INTENSITY_CHOICES
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor import StudyPredictor
from aufeat.inference.predictor_registry import load_starter, load_study_predictor_file
from aufeat.inference.starters import get_default_starter_version
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.linear_model_file import save_linear_model
from aufeat.study.predictors.model_ids import (
    FIRST_STARTER_MODEL_ID,
    decode_starter_version,
    encode_starter_id,
    is_starter_id,
)
from aufeat.study.predictors.training_metadata import (
    NO_FOLD,
    ModelComparison,
    TrainingMetadata,
    decode_training_metadata,
    encode_training_metadata,
)
from aufeat.study.storage import paths
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.predictors import model_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.files import create_directory, rename_durably, sync_to_disk

_PREDICTOR_CACHE = CacheNamespace[StudyPredictor]("stored models", max_entries=32)


@dataclass(frozen=True)
class StoredModel:
    id: int
    created_at: str
    history_id: int
    """The last edit that it was trained on."""
    training: TrainingMetadata

    @property
    def is_imported(self) -> bool:
        return self.training.hyperparameters is None


def initialize_study_starter(workspace: Workspace) -> None:
    """Record the default starter as that of a study that has just been created. Later releases do not change it."""
    version = get_default_starter_version()
    with workspace.transaction():
        model_table.insert_starter_model(workspace, encode_starter_id(version))
        setting_table.set_starter_version(workspace, version)


def get_starter_model_id(workspace: Workspace) -> int:
    """Return the id of the starter that the study began with, which serves every code that has no adopted model."""
    return encode_starter_id(setting_table.get_starter_version(workspace))


def add_model(
    workspace: Workspace,
    model: LinearModel,
    fold_models: Sequence[LinearModel],
    history_id: int,
    training: TrainingMetadata,
) -> int:
    """Store `model` and, for each fold, the model that was trained without it. Return the new model id.

    The files are written before the transaction, so a listed model is complete and no coder's save waits for them.
    """
    models_directory = paths.get_models_directory(workspace.directory)
    create_directory(models_directory)
    content_hashes = tuple(sorted({face.content_hash for face in training.faces if face.content_hash}))
    with tempfile.TemporaryDirectory(prefix=".", dir=models_directory) as temp_directory:
        staging_directory = Path(temp_directory) / "files"
        staging_directory.mkdir()
        for held_out_fold, member in [(None, model), *enumerate(fold_models)]:
            path = staging_directory / paths.get_model_filename(held_out_fold)
            save_linear_model(replace(member, name="retrained", training_content_hashes=content_hashes), path)
            sync_to_disk(path)
        sync_to_disk(staging_directory)
        with workspace.transaction():
            model_id = model_table.insert_model(workspace, history_id, encode_training_metadata(training))
            model_directory = paths.get_model_directory(workspace.directory, model_id)
            # An earlier crash between the rename and the commit may have left a directory with this id.
            shutil.rmtree(model_directory, ignore_errors=True)
            rename_durably(staging_directory, model_directory)
    return model_id


def save_comparisons(workspace: Workspace, model_id: int, comparisons: Sequence[ModelComparison]) -> None:
    training = replace(get_stored_model(workspace, model_id).training, comparisons=list(comparisons))
    model_table.set_model_training(workspace, model_id, encode_training_metadata(training))


def list_stored_models(workspace: Workspace) -> dict[int, StoredModel]:
    """Return the models that have not been deleted by id, newest first."""
    return {record.id: _decode_stored_model(record) for record in model_table.list_models(workspace)}


def list_deleted_model_ids(workspace: Workspace) -> list[int]:
    return model_table.list_deleted_model_ids(workspace)


def get_stored_model(workspace: Workspace, model_id: int) -> StoredModel:
    """Return a retrained or imported model. Raise NotFoundError if there is none, or it has been deleted."""
    record = model_table.find_model(workspace, model_id)
    if record is None:
        raise NotFoundError(f"There is no model {model_id}. The Retrain page and `aufeat models` list them.")
    return _decode_stored_model(record)


def _decode_stored_model(record: model_table.ModelRecord) -> StoredModel:
    training = decode_training_metadata(record.encoded_training)
    return StoredModel(record.id, record.created_at, record.history_id, training)


def load_model_predictor(workspace: Workspace, model_id: int, held_out_fold: int | None = None) -> StudyPredictor:
    """Return a starter or stored model, with the study's custom thresholds for it.

    With `held_out_fold`, return the stored model's fold model that was trained without that fold.
    """
    if is_starter_id(model_id):
        predictor = load_starter(decode_starter_version(model_id))
    else:
        path = _get_model_path(workspace, model_id, held_out_fold)
        predictor = workspace.cache.get_or_compute(
            _PREDICTOR_CACHE, path, lambda: _read_stored_model(workspace, model_id, path)
        )
    for record in model_table.list_thresholds(workspace, model_id):
        predictor = predictor.replace_threshold(record.code, record.min_intensity, record.threshold)
    return predictor


def _read_stored_model(workspace: Workspace, model_id: int, path: Path) -> StudyPredictor:
    """Read a stored model's file. Release 0.1.0 calibrated for A on labels coded from B, so that is derived again."""
    predictor = load_study_predictor_file(path)
    stored_model = get_stored_model(workspace, model_id)
    training = stored_model.training
    if stored_model.is_imported or training.min_intensity == min(MIN_INTENSITY_CHOICES):
        return predictor
    assert isinstance(predictor, LinearPredictor)
    model = predictor.model
    starter = load_starter(model.starter_version)
    assert isinstance(starter, LinearPredictor)
    for code in training.codes:
        model = model.transfer_calibration(code, training.min_intensity, starter.model)
    return LinearPredictor(model)


def resolve_scoring_models(workspace: Workspace, model_ids: Mapping[str, int]) -> dict[str, int]:
    """Return `model_ids`, with the starter's id for each code whose imported model changes only the threshold."""
    scoring_model_ids = dict(model_ids)
    for model_id in set(model_ids.values()):
        if is_starter_id(model_id) or not get_stored_model(workspace, model_id).is_imported:
            continue
        # An unreadable file is reported where its predictions are needed.
        with suppress(AufeatError, OSError):
            model = find_linear_model(workspace, model_id)
            starter = load_starter(model.starter_version) if model else None
            if model and isinstance(starter, LinearPredictor):
                retrained_codes = model.find_changed_codes(starter.model, should_compare_thresholds=False)
                for code, active_id in model_ids.items():
                    if active_id == model_id and code not in retrained_codes:
                        scoring_model_ids[code] = encode_starter_id(model.starter_version)
    return scoring_model_ids


def find_linear_model(workspace: Workspace, model_id: int) -> LinearModel | None:
    """Return the parameters of `load_model_predictor(workspace, model_id)`, or None if it is of another kind."""
    predictor = load_model_predictor(workspace, model_id)
    return predictor.model if isinstance(predictor, LinearPredictor) else None


def load_retraining_base(workspace: Workspace) -> LinearModel:
    """Return the model that retraining corrects: the study's starter if it is linear, and otherwise the first one."""
    model = find_linear_model(workspace, get_starter_model_id(workspace))
    model = model or find_linear_model(workspace, FIRST_STARTER_MODEL_ID)
    assert model is not None
    return model


def verify_model_files(workspace: Workspace, stored_model: StoredModel) -> None:
    """Read every file of `stored_model`, bypassing the cache. Raise AufeatError or OSError if one is unreadable."""
    folds = {face.fold for face in stored_model.training.faces} - {NO_FOLD}
    for held_out_fold in (None, *folds):
        load_study_predictor_file(_get_model_path(workspace, stored_model.id, held_out_fold))


def _get_model_path(workspace: Workspace, model_id: int, held_out_fold: int | None) -> Path:
    return paths.get_model_directory(workspace.directory, model_id) / paths.get_model_filename(held_out_fold)
