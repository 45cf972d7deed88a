"""The `media` table: the library's videos and images. Deleting a row cascades to all data about that file."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aufeat.study.storage.database import StudyDatabase, encode_ids
from aufeat.study.storage.tables.job_table import JobState
from aufeat.tracking.track_index import FirstAppearance

_MEDIA_COLUMNS = """
media.id, media.name, path, content_hash, is_demo, frames, seconds,
(SELECT json_group_array(face) FROM faces WHERE media_id = media.id AND frames AND NOT ignored),
damage, face_moves, state, progress, error, preview_frames, early_faces, tracker_version, first_frame_seconds
"""
_SELECT_MEDIA = f"SELECT {_MEDIA_COLUMNS} FROM media JOIN jobs ON jobs.media_id = media.id"
# The parameters are is_failed_only, and the result of `_encode_matching_ids`.
_MATCHES_QUERY = "(state = 'failed' OR NOT ?1) AND (?2 IS NULL OR media.id IN (SELECT value FROM json_each(?2)))"


class FaceReassignment(NamedTuple):
    """A split or merge: from `first_frame` on, the frames of `face_index` belong to `target_face_index`."""

    face_index: int
    first_frame: int
    target_face_index: int


@dataclass(frozen=True)
class MediaRecord:
    """A media file's row, with its faces and the state of its analysis job."""

    id: int
    name: str
    path: str
    """Relative to the workspace for an upload, and absolute for a file that was added in place."""
    content_hash: str | None
    """None for a file that was added in place, until its analysis starts."""
    is_demo: bool
    frame_count: int | None
    """None until the first analysis has finished, like `duration_seconds`."""
    duration_seconds: float | None
    face_indices: list[int]
    """The faces that have been found and are not ignored, in ascending order."""
    decode_error: str | None
    face_reassignments: tuple[FaceReassignment, ...]
    """The coders' splits and merges, in order."""
    analysis_state: JobState
    analysis_progress: float
    analysis_error: str | None
    preview_frame_count: int
    """The number of frames that can be coded before the analysis has finished."""
    preview_first_appearances: tuple[FirstAppearance, ...]
    """Of each face that has been shown in a preview."""
    tracker_version: int | None
    """Of the tracker that numbered the faces. None until the first analysis starts."""
    stored_first_frame_seconds: float | None


@dataclass(frozen=True)
class MediaFileRow:
    id: int
    name: str
    condition: str
    person_names: str
    """The names of the people whose faces are not ignored, separated by commas."""


@dataclass(frozen=True)
class MediaProvenance:
    """What identifies a media file in models and backups, and since when they may hold it."""

    id: int
    name: str
    path: str
    content_hash: str | None
    added_at: str


def encode_face_reassignments(reassignments: Iterable[FaceReassignment]) -> str:
    """Return the stored form of `reassignments`, which a model's training metadata holds too."""
    return json.dumps(list(reassignments))


def decode_face_reassignments(encoded: str) -> tuple[FaceReassignment, ...]:
    return tuple(map(FaceReassignment._make, _decode_int_lists(encoded)))


def _decode_int_lists(encoded: str) -> tuple[tuple[int, ...], ...]:
    if encoded == "[]":  # Nearly every row has this value, and parsing it would slow down listing a large library.
        return ()
    return tuple(map(tuple, json.loads(encoded)))


def _decode_media_row(row: Sequence[Any]) -> MediaRecord:
    media_id, name, path, content_hash, is_demo, frame_count, duration_seconds, face_indices = row[:8]
    decode_error, reassignments, state, progress, error, preview_frame_count, first_appearances = row[8:15]
    tracker_version, first_frame_seconds = row[15:]
    return MediaRecord(
        id=media_id,
        name=name,
        path=path,
        content_hash=content_hash,
        is_demo=bool(is_demo),
        frame_count=frame_count,
        duration_seconds=duration_seconds,
        face_indices=sorted(json.loads(face_indices)),
        decode_error=decode_error,
        face_reassignments=decode_face_reassignments(reassignments),
        analysis_state=JobState(state),
        analysis_progress=progress,
        analysis_error=error,
        preview_frame_count=preview_frame_count,
        preview_first_appearances=tuple(map(FirstAppearance._make, _decode_int_lists(first_appearances))),
        tracker_version=tracker_version,
        stored_first_frame_seconds=first_frame_seconds,
    )


def _fetch_media(database: StudyDatabase, clauses: str, *parameters: object) -> list[MediaRecord]:
    return [_decode_media_row(row) for row in database.fetch_tuples(f"{_SELECT_MEDIA} {clauses}", *parameters)]


def find_media(database: StudyDatabase, media_id: int) -> MediaRecord | None:
    return next(iter(_fetch_media(database, "WHERE media.id = ?", media_id)), None)


def list_media(database: StudyDatabase) -> list[MediaRecord]:
    """Return all media files, in order of name."""
    return _fetch_media(database, "ORDER BY name COLLATE NOCASE, media.id")


def list_analyzed_media(database: StudyDatabase) -> list[MediaRecord]:
    """Return the media files whose analysis is done, in order of name."""
    return _fetch_media(database, "WHERE state = 'done' ORDER BY name COLLATE NOCASE, media.id")


def list_media_with_frames(database: StudyDatabase) -> list[MediaRecord]:
    """Return the media files that have a frame count, whatever the state of their job, in order of name."""
    return _fetch_media(database, "WHERE frames ORDER BY name COLLATE NOCASE, media.id")


def list_running_media(database: StudyDatabase) -> list[MediaRecord]:
    return _fetch_media(database, "WHERE state = 'running'")


def list_media_with_preview(database: StudyDatabase) -> list[MediaRecord]:
    """Return the videos that have a preview and whose analysis is not done."""
    return _fetch_media(database, "WHERE state IN ('queued', 'running', 'failed') AND preview_frames")


def list_media_with_stale_preview(database: StudyDatabase) -> list[MediaRecord]:
    """Return the videos that still have a preview although they have been analyzed."""
    return _fetch_media(database, "WHERE frames AND preview_frames")


def search_media(
    database: StudyDatabase, query: str = "", is_failed_only: bool = False, limit: int = -1, offset: int = 0
) -> list[MediaRecord]:
    """Return the media files whose name or person contains `query`, newest first. A `limit` of -1 means all."""
    clauses = f"WHERE {_MATCHES_QUERY} ORDER BY added_at DESC, media.id LIMIT ?3 OFFSET ?4"
    return _fetch_media(database, clauses, is_failed_only, _encode_matching_ids(database, query), limit, offset)


def count_matching_media(database: StudyDatabase, query: str = "", is_failed_only: bool = False) -> int:
    sql = f"SELECT count(*) FROM media JOIN jobs ON jobs.media_id = media.id WHERE {_MATCHES_QUERY}"
    return database.fetch_value(sql, is_failed_only, _encode_matching_ids(database, query))


def _encode_matching_ids(database: StudyDatabase, query: str) -> str | None:
    """Return the ids of the media files whose name or person contains `query`, or None if it is blank.

    The comparison is made here because SQLite ignores the case of ASCII letters only.
    """
    folded_query = _fold_text(query)
    if not folded_query:
        return None
    sql = "SELECT id, name FROM media UNION ALL SELECT media_id, name FROM faces JOIN people ON people.id = person_id"
    return encode_ids(media_id for media_id, name in database.fetch_tuples(sql) if folded_query in _fold_text(name))


def _fold_text(text: str) -> str:
    """Return `text` without differences of case, spacing and Unicode composition."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def list_same_person_faces(
    database: StudyDatabase, media_id: int, face_index: int, limit: int
) -> list[tuple[MediaRecord, int]]:
    """Return the media file and face index of up to `limit` other analyzed, non-ignored faces of a face's person."""
    sql = f"""
    SELECT other.face, {_MEDIA_COLUMNS} FROM faces AS own
    JOIN faces AS other ON other.person_id = own.person_id AND other.rowid != own.rowid AND NOT other.ignored
    JOIN media ON media.id = other.media_id AND frames JOIN jobs ON jobs.media_id = media.id
    WHERE own.media_id = ? AND own.face = ? ORDER BY other.media_id, other.face LIMIT ?
    """
    rows = database.fetch_tuples(sql, media_id, face_index, limit)
    return [(_decode_media_row(media_row), other_face_index) for other_face_index, *media_row in rows]


def list_media_with_conditions(database: StudyDatabase) -> list[MediaFileRow]:
    """Return all media files, in order of name."""
    sql = """
    SELECT media.id, media.name, condition, ifnull((SELECT group_concat(name, ', ') FROM faces
        JOIN people ON people.id = person_id WHERE media_id = media.id AND NOT ignored), '')
    FROM media ORDER BY name COLLATE NOCASE, id
    """
    return [MediaFileRow(*row) for row in database.fetch_tuples(sql)]


def list_person_media(database: StudyDatabase, person_id: int) -> list[MediaProvenance]:
    """Return the media files in which a face, ignored or not, has the person's name, in order of name."""
    sql = """
    SELECT id, name, path, content_hash, added_at FROM media
    WHERE id IN (SELECT media_id FROM faces WHERE person_id = ?) ORDER BY name, id
    """
    return [MediaProvenance(*row) for row in database.fetch_tuples(sql, person_id)]


def has_media(database: StudyDatabase, media_id: int) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM media WHERE id = ?", media_id))


def has_content_hash(database: StudyDatabase, content_hash: str | None) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM media WHERE content_hash = ?", content_hash))


def has_demo_media(database: StudyDatabase) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM media WHERE is_demo LIMIT 1"))


def count_non_demo_media(database: StudyDatabase) -> int:
    return database.fetch_value("SELECT count(*) FROM media WHERE NOT is_demo")


def get_demo_media_ids(database: StudyDatabase) -> set[int]:
    return set(database.fetch_column("SELECT id FROM media WHERE is_demo"))


def get_media_paths(database: StudyDatabase) -> set[str]:
    return set(database.fetch_column("SELECT path FROM media"))


def get_content_hashes(database: StudyDatabase) -> set[str]:
    return set(database.fetch_column("SELECT content_hash FROM media WHERE content_hash NOT NULL"))


def find_media_id_by_path(database: StudyDatabase, path: str) -> int | None:
    return database.fetch_value("SELECT id FROM media WHERE path = ?", path)


def find_duplicate_name(database: StudyDatabase, content_hash: str, excluded_media_id: int | None = None) -> str | None:
    """Return the name of the media file that has `content_hash`, unless it is `excluded_media_id`."""
    sql = "SELECT name FROM media WHERE content_hash = ? AND id IS NOT ?"
    return database.fetch_value(sql, content_hash, excluded_media_id)


def list_conditions(database: StudyDatabase, excluded_media_ids: Iterable[int] = ()) -> list[str]:
    """Return the distinct conditions of the other media files. The empty string stands for no condition."""
    sql = "SELECT DISTINCT condition FROM media WHERE id NOT IN (SELECT value FROM json_each(?))"
    return database.fetch_column(sql, encode_ids(excluded_media_ids))


def insert_media(
    database: StudyDatabase, name: str, path: str, added_at: str, content_hash: str | None = None, is_demo: bool = False
) -> int:
    """Add a media file, and return its id. Most queries omit it until it has an analysis job."""
    sql = "INSERT INTO media (name, path, added_at, content_hash, is_demo) VALUES (?, ?, ?, ?, ?)"
    return database.execute_insert(sql, name, path, added_at, content_hash, is_demo)


def set_condition(database: StudyDatabase, media_ids: Iterable[int], condition: str) -> None:
    sql = "UPDATE media SET condition = ? WHERE id IN (SELECT value FROM json_each(?))"
    database.execute(sql, condition, encode_ids(media_ids))


def set_content_hash(database: StudyDatabase, media_id: int, content_hash: str) -> None:
    database.execute("UPDATE media SET content_hash = ? WHERE id = ?", content_hash, media_id)


def set_analysis_result(
    database: StudyDatabase, media_id: int, frame_count: int, duration_seconds: float, decode_error: str | None
) -> None:
    sql = "UPDATE media SET frames = ?, seconds = ?, damage = ? WHERE id = ?"
    database.execute(sql, frame_count, duration_seconds, decode_error, media_id)


def set_tracker_version(database: StudyDatabase, media_id: int, tracker_version: int) -> None:
    database.execute("UPDATE media SET tracker_version = ? WHERE id = ?", tracker_version, media_id)


def set_first_frame_seconds(database: StudyDatabase, media_id: int, first_frame_seconds: float) -> None:
    database.execute("UPDATE media SET first_frame_seconds = ? WHERE id = ?", first_frame_seconds, media_id)


def set_preview_frame_count(database: StudyDatabase, media_id: int, frame_count: int) -> None:
    database.execute("UPDATE media SET preview_frames = ? WHERE id = ?", frame_count, media_id)


def set_preview_first_appearances(
    database: StudyDatabase, media_id: int, first_appearances: Sequence[FirstAppearance], preview_frame_count: int
) -> bool:
    """Store the first appearance of each face in the preview of `preview_frame_count` frames.

    Return False, and store nothing, if that preview has been superseded or the analysis has finished.
    """
    sql = "UPDATE media SET early_faces = ? WHERE id = ? AND frames IS NULL AND preview_frames = ?"
    return bool(database.execute(sql, json.dumps(first_appearances), media_id, preview_frame_count))


def append_face_reassignment(
    database: StudyDatabase, media_id: int, face_index: int, first_frame: int, target_face_index: int
) -> None:
    """Record that, from `first_frame` on, the frames of `face_index` belong to `target_face_index`."""
    with database.transaction():
        reassignments = json.loads(database.fetch_value("SELECT face_moves FROM media WHERE id = ?", media_id))
        reassignments.append([face_index, first_frame, target_face_index])
        database.execute("UPDATE media SET face_moves = ? WHERE id = ?", json.dumps(reassignments), media_id)


def set_media_paths(database: StudyDatabase, path_by_media_id: Mapping[int, str]) -> None:
    """Change the paths of several media files, which may swap theirs."""
    with database.transaction():
        # Paths are unique, so release all the old ones first.
        sql = "UPDATE media SET path = id WHERE id IN (SELECT value FROM json_each(?))"
        database.execute(sql, encode_ids(path_by_media_id))
        for media_id, path in path_by_media_id.items():
            database.execute("UPDATE media SET path = ? WHERE id = ?", path, media_id)


def delete_media(database: StudyDatabase, media_ids: Iterable[int]) -> None:
    database.execute("DELETE FROM media WHERE id IN (SELECT value FROM json_each(?))", encode_ids(media_ids))


def delete_unanalyzed_media_at_path(database: StudyDatabase, path: str) -> None:
    """Delete the media file at `path` if it has never been hashed or analyzed."""
    database.execute("DELETE FROM media WHERE path = ? AND content_hash IS NULL AND frames IS NULL", path)


def skip_media_ids(database: StudyDatabase, id_count: int) -> None:
    """Advance the id sequence, so that the next `id_count` ids are never assigned."""
    with database.transaction():
        last_id = int(database.fetch_value("SELECT total(seq) FROM sqlite_sequence WHERE name = 'media'"))
        database.execute("DELETE FROM sqlite_sequence WHERE name = 'media'")
        database.execute("INSERT INTO sqlite_sequence (name, seq) VALUES ('media', ?)", last_id + id_count)
