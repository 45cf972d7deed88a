"""The `effort` and `places` tables: how long each coder has worked on a media file, and where they stopped."""

from dataclasses import dataclass

from aufeat.study.storage.database import StudyDatabase, get_utc_timestamp


@dataclass(frozen=True)
class ResumePosition:
    media_id: int
    face_index: int
    frame: int


def find_last_activity_time(database: StudyDatabase, coder_id: int) -> float | None:
    """Return when a coder was last active on any media file, in seconds since 1970."""
    return database.fetch_value("SELECT max(active_at) FROM effort WHERE coder_id = ?", coder_id)


def get_coding_seconds_by_coder(database: StudyDatabase) -> dict[int, float]:
    return dict(database.fetch_tuples("SELECT coder_id, total(seconds) FROM effort GROUP BY coder_id"))


def add_coding_time(database: StudyDatabase, media_id: int, coder_id: int, seconds: float, active_at: float) -> None:
    """Add `seconds` to a coder's time on a media file, unless that has been deleted, and store `active_at`."""
    sql = """
    INSERT INTO effort (media_id, coder_id, seconds, active_at) SELECT id, ?, ?, ? FROM media WHERE id = ?
    ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds, active_at = excluded.active_at
    """
    database.execute(sql, coder_id, seconds, active_at, media_id)


def find_resume_position(database: StudyDatabase, coder_id: int, media_id: int | None = None) -> ResumePosition | None:
    """Return where a coder last stopped in `media_id`, or in any media file if it is None."""
    sql = """
    SELECT media_id, face, frame FROM places WHERE coder_id = ? AND media_id = ifnull(?, media_id)
    ORDER BY left_at DESC LIMIT 1
    """
    return next((ResumePosition(*row) for row in database.fetch_tuples(sql, coder_id, media_id)), None)


def save_resume_position(database: StudyDatabase, coder_id: int, position: ResumePosition) -> None:
    """Store where a coder stopped, unless the media file has been deleted."""
    sql = """
    INSERT OR REPLACE INTO places (media_id, coder_id, face, frame, left_at)
    SELECT id, ?, ?, ?, ? FROM media WHERE id = ?
    """
    database.execute(sql, coder_id, position.face_index, position.frame, get_utc_timestamp(), position.media_id)
