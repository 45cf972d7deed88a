"""The `clip_classes` table: the class that the lab assigns to a whole video, and the one that is predicted."""

from collections.abc import Mapping
from dataclasses import dataclass

from aufeat.study.storage.database import StudyDatabase, TextTransform


@dataclass(frozen=True)
class ClipClassRecord:
    """The defaults describe a video that has no row."""

    assigned_class: str | None = None
    predicted_class: str | None = None
    prediction_remark: str | None = None
    is_accepted_prediction: bool = False


def get_clip_classes(database: StudyDatabase) -> dict[int, ClipClassRecord]:
    """Return the records by media id."""
    rows = database.fetch_tuples("SELECT media_id, given, predicted, remark, accepted FROM clip_classes")
    return {
        media_id: ClipClassRecord(assigned_class, predicted_class, remark, bool(is_accepted))
        for media_id, assigned_class, predicted_class, remark, is_accepted in rows
    }


def list_assigned_classes(database: StudyDatabase) -> list[str]:
    """Return the distinct assigned classes."""
    return database.fetch_column("SELECT DISTINCT given FROM clip_classes WHERE given NOT NULL")


def find_assigned_class(database: StudyDatabase, media_id: int) -> str | None:
    return database.fetch_value("SELECT given FROM clip_classes WHERE media_id = ?", media_id)


def set_assigned_class(
    database: StudyDatabase, media_id: int, class_name: str | None, is_accepted_prediction: bool
) -> None:
    sql = """
    INSERT INTO clip_classes (media_id, given, accepted) VALUES (?, ?, ?)
    ON CONFLICT (media_id) DO UPDATE SET given = excluded.given, accepted = excluded.accepted
    """
    database.execute(sql, media_id, class_name, is_accepted_prediction)


def rename_assigned_class(database: StudyDatabase, old_name: str, new_name: str) -> None:
    database.execute("UPDATE clip_classes SET given = ? WHERE given = ?", new_name, old_name)


def replace_predicted_classes(database: StudyDatabase, predictions: Mapping[int, tuple[str | None, str]]) -> None:
    """Replace all predictions by `predictions`: (class or None, remark) by media id. Deleted files are skipped."""
    sql = """
    INSERT INTO clip_classes (media_id, predicted, remark) SELECT id, ?, ? FROM media WHERE id = ?
    ON CONFLICT (media_id) DO UPDATE SET predicted = excluded.predicted, remark = excluded.remark
    """
    with database.transaction():
        database.execute("UPDATE clip_classes SET predicted = NULL, remark = NULL")
        for media_id, (class_name, remark) in predictions.items():
            database.execute(sql, class_name, remark, media_id)


def redact_predicted_classes(database: StudyDatabase, redact: TextTransform) -> None:
    database.transform_column(
        "SELECT media_id, predicted FROM clip_classes WHERE predicted != ''",
        "UPDATE clip_classes SET predicted = ? WHERE media_id = ?",
        redact,
    )
