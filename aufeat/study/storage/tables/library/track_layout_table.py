"""The `track_layouts` table: each analyzed media file's frame times and face positions, which outlive its arrays."""

from aufeat.study.storage.database import StudyDatabase
from aufeat.tracking.track_layout import TrackLayout, decode_track_layout, encode_track_layout


def find_track_layout(database: StudyDatabase, media_id: int) -> TrackLayout | None:
    encoded = database.fetch_value("SELECT arrays FROM track_layouts WHERE media_id = ?", media_id)
    return None if encoded is None else decode_track_layout(encoded)


def get_media_ids_with_layout(database: StudyDatabase) -> set[int]:
    return set(database.fetch_column("SELECT media_id FROM track_layouts"))


def insert_track_layout(database: StudyDatabase, media_id: int, layout: TrackLayout) -> None:
    """Store `layout`, unless the media file has one or has been deleted. Labels refer to the faces of the first."""
    sql = "INSERT OR IGNORE INTO track_layouts (media_id, arrays) SELECT id, ? FROM media WHERE id = ?"
    database.execute(sql, encode_track_layout(layout), media_id)
