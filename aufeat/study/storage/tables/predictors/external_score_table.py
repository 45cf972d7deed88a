"""The `tool_scores` table: per-frame scores that were imported from another tool, or computed by the colour model.

A row is stale once its media file's faces have been split or merged, since its face index may then stand for other
frames or another person. Queries omit stale rows unless their names say otherwise.
"""

from collections.abc import Iterable
from typing import NamedTuple

from aufeat.study.storage.database import StudyDatabase, encode_ids

_IS_CURRENT = "layout = (SELECT json_array_length(face_moves) FROM media WHERE media.id = media_id)"


class StaleScores(NamedTuple):
    tool: str
    media_name: str


def find_encoded_scores(database: StudyDatabase, media_id: int, face_index: int, tool: str) -> bytes | None:
    """Return the scores as the bytes of an .npz file, whose codec belongs to `aufeat.study.predictors`."""
    sql = f"SELECT arrays FROM tool_scores WHERE media_id = ? AND face = ? AND tool = ? AND {_IS_CURRENT}"
    return database.fetch_value(sql, media_id, face_index, tool)


def list_tools_for_face(database: StudyDatabase, media_id: int, face_index: int) -> list[str]:
    """Return the tools that have scores for a face, the colour model included."""
    sql = f"SELECT tool FROM tool_scores WHERE media_id = ? AND face = ? AND {_IS_CURRENT}"
    return database.fetch_column(sql, media_id, face_index)


def list_imported_tools(database: StudyDatabase) -> list[str]:
    """Return the tools that have any imported scores, stale or not."""
    return database.fetch_column("SELECT DISTINCT tool FROM tool_scores WHERE import_id NOT NULL")


def list_scored_faces(database: StudyDatabase, tool: str) -> list[tuple[int, int]]:
    """Return the media id and face index of each non-ignored face that has imported scores from `tool`."""
    sql = f"""
    SELECT media_id, face FROM tool_scores JOIN faces USING (media_id, face)
    WHERE tool = ? AND NOT ignored AND import_id NOT NULL AND {_IS_CURRENT}
    """
    return database.fetch_tuples(sql, tool)


def get_scores_revision(database: StudyDatabase, tool: str) -> tuple[object, ...]:
    """Return an opaque value that changes when scores from `tool` are imported, or their import is undone."""
    sql = "SELECT import_id, count(*) FROM tool_scores WHERE tool = ? GROUP BY import_id ORDER BY import_id"
    return tuple(database.fetch_tuples(sql, tool))


def list_stale_scores(database: StudyDatabase) -> list[StaleScores]:
    """Return each tool and media file whose imported scores are stale."""
    sql = f"""
    SELECT DISTINCT tool, name FROM tool_scores JOIN media ON media.id = media_id
    WHERE import_id NOT NULL AND NOT {_IS_CURRENT}
    """
    return [StaleScores(*row) for row in database.fetch_tuples(sql)]


def list_stale_tools(database: StudyDatabase, media_id: int) -> list[str]:
    """Return the tools whose imported scores of a media file are stale."""
    sql = f"SELECT DISTINCT tool FROM tool_scores WHERE media_id = ? AND import_id NOT NULL AND NOT {_IS_CURRENT}"
    return database.fetch_column(sql, media_id)


def get_score_import_ids(database: StudyDatabase, media_ids: Iterable[int]) -> set[int]:
    """Return the imports that added scores, stale or not, to any of `media_ids`."""
    sql = "SELECT import_id FROM tool_scores WHERE import_id NOT NULL AND media_id IN (SELECT value FROM json_each(?))"
    return set(database.fetch_column(sql, encode_ids(media_ids)))


def insert_scores(
    database: StudyDatabase,
    media_id: int,
    face_index: int,
    tool: str,
    encoded_scores: bytes,
    face_revision: int,
    import_id: int | None,
) -> None:
    """Add a face's scores, and delete the tool's stale scores of that file. The colour model has no `import_id`."""
    with database.transaction():
        sql = f"DELETE FROM tool_scores WHERE media_id = ? AND tool = ? AND NOT {_IS_CURRENT}"
        database.execute(sql, media_id, tool)
        sql = "INSERT INTO tool_scores (media_id, face, tool, import_id, arrays, layout) VALUES (?, ?, ?, ?, ?, ?)"
        database.execute(sql, media_id, face_index, tool, import_id, encoded_scores, face_revision)


def carry_over_scores(database: StudyDatabase, media_id: int, old_face_revision: int, new_face_revision: int) -> None:
    """Make the scores of `old_face_revision` current at `new_face_revision`, which must have the same faces."""
    sql = "UPDATE tool_scores SET layout = ? WHERE media_id = ? AND layout = ?"
    database.execute(sql, new_face_revision, media_id, old_face_revision)


def delete_import_scores(database: StudyDatabase, import_id: int) -> None:
    database.execute("DELETE FROM tool_scores WHERE import_id = ?", import_id)


def delete_colour_model_scores(database: StudyDatabase) -> None:
    database.execute("DELETE FROM tool_scores WHERE import_id IS NULL")
