"""The `colour_model` table, which has at most one row."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from aufeat.study.storage.database import StudyDatabase, encode_ids, get_utc_timestamp


@dataclass(frozen=True)
class ColourModelRecord:
    id: int
    created_at: str
    description: str
    min_intensity: int
    training_media_ids: frozenset[int] | None
    """None once one of these files has been deleted: a trigger then invalidates the model, which holds its colours."""


def find_colour_model(database: StudyDatabase) -> ColourModelRecord | None:
    rows = database.fetch_tuples("SELECT id, created_at, about, floor, media FROM colour_model")
    for model_id, created_at, description, min_intensity, encoded_media_ids in rows:
        training_media_ids = None if encoded_media_ids is None else frozenset(json.loads(encoded_media_ids))
        return ColourModelRecord(model_id, created_at, description, min_intensity, training_media_ids)
    return None


def insert_colour_model(
    database: StudyDatabase, description: str, min_intensity: int, training_media_ids: Iterable[int]
) -> int:
    """Add the colour model, and return its id. Delete the previous one first."""
    sql = "INSERT INTO colour_model (created_at, about, floor, media) VALUES (?, ?, ?, ?)"
    encoded_media_ids = encode_ids(sorted(training_media_ids))
    return database.execute_insert(sql, get_utc_timestamp(), description, min_intensity, encoded_media_ids)


def delete_colour_model(database: StudyDatabase) -> None:
    database.execute("DELETE FROM colour_model")
