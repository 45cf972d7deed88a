"""The `imports` table, and `import_parts`, which records what each import added so that it can be undone."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from aufeat.study.storage.database import StudyDatabase, TextTransform, encode_ids, get_utc_timestamp
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner


@dataclass(frozen=True)
class ImportRecord:
    id: int
    name: str
    summary: str
    imported_at: str
    is_undone: bool
    is_blind: bool
    """A lead has declared that its labels were coded blind."""


@dataclass(frozen=True)
class ImportPartRecord:
    """What an import added to one coder's annotations of one face."""

    owner: AnnotationOwner
    annotation_ids: list[str]
    annotations_digest: str
    """`compute_annotations_digest` of all the owner's annotations, as the import left them."""


def list_imports(database: StudyDatabase) -> list[ImportRecord]:
    """Return all imports, newest first."""
    rows = database.fetch_tuples("SELECT id, name, summary, imported_at, undone, blind FROM imports ORDER BY id DESC")
    return [
        ImportRecord(import_id, name, summary, imported_at, bool(is_undone), bool(is_blind))
        for import_id, name, summary, imported_at, is_undone, is_blind in rows
    ]


def list_blind_import_ids(database: StudyDatabase) -> list[int]:
    return database.fetch_column("SELECT id FROM imports WHERE blind ORDER BY id")


def get_unblinded_import_coder_ids(database: StudyDatabase, media_id: int) -> set[int]:
    """Return the coders who have annotations on a media file from an import that is not marked as blind."""
    sql = "SELECT coder_id FROM import_parts JOIN imports ON id = import_id WHERE media_id = ? AND NOT blind"
    return set(database.fetch_column(sql, media_id))


def get_annotation_import_ids(database: StudyDatabase, media_ids: Iterable[int]) -> set[int]:
    """Return the imports that added annotations to any of `media_ids`."""
    sql = "SELECT import_id FROM import_parts WHERE media_id IN (SELECT value FROM json_each(?))"
    return set(database.fetch_column(sql, encode_ids(media_ids)))


def list_import_parts(database: StudyDatabase, import_id: int) -> list[ImportPartRecord]:
    sql = "SELECT media_id, face, coder_id, items, state FROM import_parts WHERE import_id = ?"
    return [
        ImportPartRecord(AnnotationOwner(media_id, face_index, coder_id), json.loads(annotation_ids), digest)
        for media_id, face_index, coder_id, annotation_ids, digest in database.fetch_tuples(sql, import_id)
    ]


def insert_import(database: StudyDatabase, name: str, summary: str) -> int:
    """Add an import, and return its id."""
    sql = "INSERT INTO imports (name, summary, imported_at) VALUES (?, ?, ?)"
    return database.execute_insert(sql, name, summary, get_utc_timestamp())


def insert_import_part(database: StudyDatabase, import_id: int, part: ImportPartRecord) -> None:
    sql = "INSERT INTO import_parts (import_id, media_id, face, coder_id, items, state) VALUES (?, ?, ?, ?, ?, ?)"
    database.execute(sql, import_id, *part.owner, json.dumps(part.annotation_ids), part.annotations_digest)


def set_blind_imports(database: StudyDatabase, import_ids: Iterable[int]) -> None:
    """Mark `import_ids` as blind, and all other imports as not blind."""
    database.execute("UPDATE imports SET blind = id IN (SELECT value FROM json_each(?))", encode_ids(import_ids))


def mark_import_undone(database: StudyDatabase, import_id: int) -> bool:
    """Mark an import as undone. Return False if it does not exist, or has been undone already."""
    return bool(database.execute("UPDATE imports SET undone = 1 WHERE id = ? AND NOT undone", import_id))


def delete_import_parts(database: StudyDatabase, import_id: int) -> None:
    database.execute("DELETE FROM import_parts WHERE import_id = ?", import_id)


def rename_imports(database: StudyDatabase, import_ids: Iterable[int], name: str) -> None:
    sql = "UPDATE imports SET name = ? WHERE id IN (SELECT value FROM json_each(?))"
    database.execute(sql, name, encode_ids(import_ids))


def redact_import_text(database: StudyDatabase, redact: TextTransform) -> None:
    """Apply `redact` to the imports' names and summaries."""
    database.transform_column("SELECT id, name FROM imports", "UPDATE imports SET name = ? WHERE id = ?", redact)
    database.transform_column("SELECT id, summary FROM imports", "UPDATE imports SET summary = ? WHERE id = ?", redact)
