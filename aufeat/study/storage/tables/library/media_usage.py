"""Queries across the tables that refer to a media file. They write nothing."""

from aufeat.study.storage.database import StudyDatabase

_WORK_TABLES = ("labels", "stretches", "history", "tool_scores", "assignments")


def has_user_work(database: StudyDatabase, media_id: int) -> bool:
    """Return whether removing the file would lose more than its condition and the name of its main face."""
    queries = [f"SELECT 1 FROM {table} WHERE media_id = ?1" for table in _WORK_TABLES]
    queries += [
        "SELECT 1 FROM clip_classes WHERE media_id = ?1 AND (given NOT NULL OR accepted)",
        "SELECT 1 FROM faces WHERE media_id = ?1 AND (ignored OR neutral_frame NOT NULL OR face AND person_id)",
        "SELECT 1 FROM media WHERE id = ?1 AND face_moves != '[]'",
    ]
    return bool(database.fetch_value(" UNION ALL ".join(queries), media_id))


def get_condition(database: StudyDatabase, media_id: int) -> str:
    return database.fetch_value("SELECT condition FROM media WHERE id = ?", media_id)
