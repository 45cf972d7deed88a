"""The `models`, `adoptions`, `model_changes` and `thresholds` tables. Model 0 is the first starter."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from aufeat.study.storage.database import StudyDatabase, get_utc_timestamp

_SELECT_MODELS = "SELECT id, created_at, history_id, training FROM models WHERE id > 0 AND NOT deleted"


@dataclass(frozen=True)
class ModelRecord:
    id: int
    created_at: str
    history_id: int
    """The last edit that the model was trained on."""
    encoded_training: dict[str, Any]
    """The training metadata as a JSON object, whose codec belongs to `aufeat.study.predictors`."""


@dataclass(frozen=True)
class ActivationChange:
    """A change of the active models. `before` and `after` give the model id of each code that had been adopted."""

    id: int
    changed_at: str
    before: dict[str, int]
    after: dict[str, int]


class ThresholdRecord(NamedTuple):
    model_id: int
    code: str
    min_intensity: int
    threshold: float


def _fetch_models(database: StudyDatabase, sql: str, *parameters: object) -> list[ModelRecord]:
    return [
        ModelRecord(model_id, created_at, history_id, json.loads(training))
        for model_id, created_at, history_id, training in database.fetch_tuples(sql, *parameters)
    ]


def find_model(database: StudyDatabase, model_id: int) -> ModelRecord | None:
    """Return a retrained or imported model, or None if there is none or it has been deleted."""
    return next(iter(_fetch_models(database, f"{_SELECT_MODELS} AND id = ?", model_id)), None)


def list_models(database: StudyDatabase) -> list[ModelRecord]:
    """Return the retrained and imported models that have not been deleted, newest first."""
    return _fetch_models(database, f"{_SELECT_MODELS} ORDER BY id DESC")


def list_deleted_model_ids(database: StudyDatabase) -> list[int]:
    return database.fetch_column("SELECT id FROM models WHERE deleted ORDER BY id")


def insert_model(database: StudyDatabase, history_id: int, encoded_training: Mapping[str, Any]) -> int:
    """Add a model, and return its id."""
    sql = "INSERT INTO models (created_at, history_id, training) VALUES (?, ?, ?)"
    return database.execute_insert(sql, get_utc_timestamp(), history_id, json.dumps(encoded_training))


def insert_starter_model(database: StudyDatabase, model_id: int) -> None:
    """Add a starter's row, unless it exists, so that thresholds and labels can refer to `model_id`."""
    sql = "INSERT OR IGNORE INTO models (id, created_at, history_id, training) VALUES (?, '', 0, '{}')"
    database.execute(sql, model_id)


def set_model_training(database: StudyDatabase, model_id: int, encoded_training: Mapping[str, Any]) -> None:
    database.execute("UPDATE models SET training = ? WHERE id = ?", json.dumps(encoded_training), model_id)


def mark_model_deleted(database: StudyDatabase, model_id: int) -> None:
    """Delete a model's training metadata and thresholds. Its row stays, for the labels that refer to it."""
    with database.transaction():
        database.execute("UPDATE models SET deleted = 1, training = '{}' WHERE id = ?", model_id)
        database.execute("DELETE FROM thresholds WHERE model_id = ?", model_id)


def get_adoptions(database: StudyDatabase) -> dict[str, int]:
    """Return the id of the model that has been adopted for each code, in order of code."""
    return dict(database.fetch_tuples("SELECT code, model_id FROM adoptions ORDER BY code"))


def replace_adoptions(database: StudyDatabase, model_id_by_code: Mapping[str, int]) -> None:
    with database.transaction():
        database.execute("DELETE FROM adoptions")
        database.execute_many("INSERT INTO adoptions (code, model_id) VALUES (?, ?)", model_id_by_code.items())


def list_activation_changes(database: StudyDatabase) -> list[ActivationChange]:
    """Return all changes, newest first."""
    rows = database.fetch_tuples("SELECT id, changed_at, before, after FROM model_changes ORDER BY id DESC")
    return [
        ActivationChange(change_id, changed_at, json.loads(before), json.loads(after))
        for change_id, changed_at, before, after in rows
    ]


def insert_activation_change(database: StudyDatabase, before: Mapping[str, int], after: Mapping[str, int]) -> None:
    sql = "INSERT INTO model_changes (changed_at, before, after) VALUES (?, ?, ?)"
    database.execute(sql, get_utc_timestamp(), json.dumps(dict(before)), json.dumps(dict(after)))


def list_thresholds(
    database: StudyDatabase, model_id: int | None = None, min_intensity: int | None = None
) -> list[ThresholdRecord]:
    """Return the thresholds that the lab has set, in order of model and code. An argument of None matches all."""
    sql = """
    SELECT model_id, code, floor, value FROM thresholds
    WHERE model_id = ifnull(?, model_id) AND floor = ifnull(?, floor) ORDER BY model_id, code, floor
    """
    return [ThresholdRecord(*row) for row in database.fetch_tuples(sql, model_id, min_intensity)]


def upsert_threshold(database: StudyDatabase, model_id: int, code: str, min_intensity: int, threshold: float) -> None:
    sql = "INSERT OR REPLACE INTO thresholds (model_id, code, floor, value) VALUES (?, ?, ?, ?)"
    database.execute(sql, model_id, code, min_intensity, threshold)


def delete_threshold(database: StudyDatabase, model_id: int, code: str, min_intensity: int) -> None:
    sql = "DELETE FROM thresholds WHERE model_id = ? AND code = ? AND floor = ?"
    database.execute(sql, model_id, code, min_intensity)
