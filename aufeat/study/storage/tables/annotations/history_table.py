"""The `history` table: every edit, in order. Rows are deleted only with their media file."""

import json
from collections.abc import Iterable

from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.storage.annotation_codecs import decode_annotation, encode_annotation, get_table_name
from aufeat.study.storage.database import StudyDatabase, TextTransform, encode_ids
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner

ChangePair = tuple[Label | CoverageInterval | None, Label | CoverageInterval | None]
"""An annotation before and after a change. `before` is None for an insertion, and `after` for a deletion."""


def encode_changes(changes: Iterable[ChangePair]) -> str:
    """Return the value of the `changes` column. `redact_history_notes` depends on its spacing."""
    records = []
    for before, after in changes:
        annotation = before or after
        if annotation is not None:
            records.append(
                {
                    "table": get_table_name(annotation),
                    "before": encode_annotation(before) if before else None,
                    "after": encode_annotation(after) if after else None,
                }
            )
    return json.dumps(records)


def has_edit(database: StudyDatabase, edit_id: str) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM history WHERE edit_id = ?", edit_id))


def get_deleted_annotations(database: StudyDatabase, edit_id: str) -> dict[str, Label | CoverageInterval]:
    """Return the annotations that the edit `edit_id` deleted or replaced, by id."""
    records = json.loads(database.fetch_value("SELECT changes FROM history WHERE edit_id = ?", edit_id))
    annotations = [decode_annotation(record["table"], record["before"]) for record in records if record["before"]]
    return {annotation.id: annotation for annotation in annotations}


def has_edits_by_other_coders(database: StudyDatabase, media_id: int, coder_id: int) -> bool:
    sql = "SELECT 1 FROM history WHERE media_id = ? AND coder_id != ? LIMIT 1"
    return bool(database.fetch_value(sql, media_id, coder_id))


def get_last_history_id(database: StudyDatabase) -> int:
    """Return the id of the study's latest edit, or 0 if there is none."""
    return database.fetch_value("SELECT max(id) FROM history") or 0


def get_history_revision(database: StudyDatabase) -> tuple[int, int]:
    """Return an opaque value that changes with every edit, and when a media file that has edits is deleted."""
    return get_last_history_id(database), database.fetch_value("SELECT count(*) FROM history")


def count_edits(database: StudyDatabase, media_ids: Iterable[int]) -> int:
    sql = "SELECT count(*) FROM history WHERE media_id IN (SELECT value FROM json_each(?))"
    return database.fetch_value(sql, encode_ids(media_ids))


def list_editing_coder_ids(database: StudyDatabase, media_id: int) -> list[int]:
    """Return the coders who have edited a media file, its first coder first.

    Assigned coders come in order of assignment, then the others in order of their first edit, then second coders who
    were sampled for double coding.
    """
    sql = """
    SELECT coder_id FROM history LEFT JOIN assignments USING (media_id, coder_id) WHERE media_id = ?
    GROUP BY coder_id ORDER BY ifnull(drawn, 0), assignments.id IS NULL, assignments.id, min(history.id)
    """
    return database.fetch_column(sql, media_id)


def insert_edit(
    database: StudyDatabase,
    edit_id: str,
    owner: AnnotationOwner,
    author_id: int | None,
    changes: Iterable[ChangePair],
    saved_at: str,
) -> None:
    """Append an edit. `author_id` is the coder who made it on a coding screen, and otherwise None."""
    sql = """
    INSERT INTO history (edit_id, media_id, face, coder_id, author_id, changes, saved_at) VALUES (?, ?, ?, ?, ?, ?, ?)
    """
    database.execute(sql, edit_id, *owner, author_id, encode_changes(changes), saved_at)


def redact_history_notes(database: StudyDatabase, redact: TextTransform) -> None:
    """Apply `redact` to the note of every label in the history."""

    def redact_changes(encoded_changes: str) -> str:
        records = json.loads(encoded_changes)
        for record in records:
            for annotation in record["before"], record["after"]:
                if annotation and annotation.get("note"):
                    annotation["note"] = redact(annotation["note"])
        return json.dumps(records)

    # The pattern selects the edits that have a non-empty note, so that the others need not be parsed.
    database.transform_column(
        """SELECT id, changes FROM history WHERE changes GLOB '*"note": "[^"]*'""",
        "UPDATE history SET changes = ? WHERE id = ?",
        redact_changes,
    )
