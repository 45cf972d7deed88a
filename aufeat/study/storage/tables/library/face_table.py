"""The `faces` table: the person, neutral frame and ignored flag of each face in each media file."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aufeat.study.storage.database import StudyDatabase, encode_ids

_SELECT_FACES = """
SELECT media_id, face, person_id, people.name, named_unseen, ignored, neutral_frame
FROM faces LEFT JOIN people ON people.id = person_id
"""
# The parameters are a face's media id and face index, twice.
_IS_SAME_PERSON = """
(media_id = ? AND face = ? OR person_id = (SELECT person_id FROM faces WHERE media_id = ? AND face = ?))
"""


@dataclass(frozen=True)
class FaceRecord:
    media_id: int
    face_index: int
    person_id: int | None
    person_name: str | None
    is_named_before_detection: bool
    """The name was given before any face was shown, so it is meant for the face that is in view longest."""
    is_ignored: bool
    neutral_frame: int | None


class FaceProvenance(NamedTuple):
    """A face, with what identifies it in a model's training metadata."""

    media_id: int
    face_index: int
    person_id: int | None
    content_hash: str | None
    encoded_face_reassignments: str
    """As `media_table.encode_face_reassignments` returns them."""


class QueueFace(NamedTuple):
    """A face that the review queue can sample from."""

    media_id: int
    face_index: int
    person_id: int
    frame_count: int


class AnalyzedFace(NamedTuple):
    """A face of an analyzed media file, with what its cached summaries depend on. The revisions are opaque."""

    media_id: int
    face_index: int
    media_name: str
    condition: str
    duration_seconds: float
    frame_count: int
    is_demo: bool
    person_id: int | None
    person_name: str | None
    person_key: int
    """`person_id`, or a unique negative number for a face without a name."""
    encoded_face_reassignments: str
    """As `media_table.encode_face_reassignments` returns them."""
    track_revision: str
    """Changes with the face's frames and its marked neutral frame."""
    last_history_id: int | None
    """Of the media file. None if nobody has coded it."""
    assignment_revision: str | None


def _fetch_faces(database: StudyDatabase, clauses: str, *parameters: object) -> list[FaceRecord]:
    rows = database.fetch_tuples(f"{_SELECT_FACES} {clauses}", *parameters)
    return [
        FaceRecord(media_id, face_index, person_id, name, bool(is_named_early), bool(is_ignored), neutral_frame)
        for media_id, face_index, person_id, name, is_named_early, is_ignored, neutral_frame in rows
    ]


def find_face(database: StudyDatabase, media_id: int, face_index: int) -> FaceRecord | None:
    return next(iter(_fetch_faces(database, "WHERE media_id = ? AND face = ?", media_id, face_index)), None)


def list_media_faces(database: StudyDatabase, media_id: int) -> list[FaceRecord]:
    """Return a media file's faces, ignored ones included, in order of index."""
    return _fetch_faces(database, "WHERE media_id = ? ORDER BY face", media_id)


def list_all_faces(database: StudyDatabase) -> list[FaceRecord]:
    """Return the faces of all media files, ignored ones included."""
    return _fetch_faces(database, "")


def list_faces_in_media(database: StudyDatabase, media_ids: Iterable[int]) -> list[FaceRecord]:
    return _fetch_faces(database, "WHERE media_id IN (SELECT value FROM json_each(?))", encode_ids(media_ids))


def list_annotated_faces(database: StudyDatabase) -> list[FaceRecord]:
    """Return the non-ignored faces of analyzed media files that have a label or coverage interval, in order of id."""
    clauses = """
    JOIN (SELECT media_id, face FROM labels UNION SELECT media_id, face FROM stretches) USING (media_id, face)
    JOIN jobs USING (media_id) WHERE state = 'done' AND NOT ignored ORDER BY media_id, face
    """
    return _fetch_faces(database, clauses)


def is_face_annotated(database: StudyDatabase, media_id: int, face_index: int) -> bool:
    """Return whether any coder has a label or coverage interval on the face."""
    sql = """
    SELECT 1 FROM labels WHERE media_id = ? AND face = ? UNION SELECT 1 FROM stretches WHERE media_id = ? AND face = ?
    """
    return bool(database.fetch_value(sql, media_id, face_index, media_id, face_index))


def find_marked_neutral_face(database: StudyDatabase, media_id: int, face_index: int) -> FaceRecord | None:
    """Return the non-ignored face of the same person that has a `neutral_frame`, preferring one in `media_id`."""
    clauses = f"""
    WHERE neutral_frame NOT NULL AND NOT ignored AND {_IS_SAME_PERSON} ORDER BY media_id != ?, media_id, face LIMIT 1
    """
    return next(iter(_fetch_faces(database, clauses, media_id, face_index, media_id, face_index, media_id)), None)


def list_face_provenance(database: StudyDatabase) -> list[FaceProvenance]:
    """Return the faces of all media files, ignored ones included."""
    sql = "SELECT media_id, face, person_id, content_hash, face_moves FROM faces JOIN media ON media.id = media_id"
    return [FaceProvenance(*row) for row in database.fetch_tuples(sql)]


def list_queue_faces(database: StudyDatabase) -> list[QueueFace]:
    """Return the named, non-ignored faces of analyzed media files: the demo's only if the study has no others."""
    sql = """
    WITH named AS (
        SELECT media_id, face, person_id, frames, is_demo FROM faces JOIN media ON media.id = faces.media_id
        WHERE frames AND person_id NOT NULL AND NOT ignored
    )
    SELECT media_id, face, person_id, frames FROM named
    WHERE is_demo = (SELECT min(is_demo) FROM named) AND media_id IN (SELECT media_id FROM jobs WHERE state = 'done')
    ORDER BY media_id, face
    """
    return [QueueFace(*row) for row in database.fetch_tuples(sql)]


def count_unnamed_faces(database: StudyDatabase) -> int:
    """Count the non-ignored faces of analyzed media files that have no person."""
    sql = """
    SELECT count(*) FROM faces JOIN media ON media.id = faces.media_id
    WHERE frames AND person_id IS NULL AND NOT ignored
    """
    return database.fetch_value(sql)


def list_analyzed_faces(database: StudyDatabase) -> list[AnalyzedFace]:
    """Return the non-ignored faces of the media files that have ever been analyzed, in order of id."""
    sql = """
    SELECT media.id, face, media.name, condition, seconds, frames, is_demo, person_id, people.name,
        ifnull(person_id, -faces.rowid), face_moves, json_array(media.id, face, face_moves, neutral_frame),
        (SELECT max(id) FROM history WHERE media_id = media.id),
        (SELECT group_concat(json_array(id, blind, models)) FROM assignments WHERE media_id = media.id)
    FROM media JOIN faces ON faces.media_id = media.id LEFT JOIN people ON people.id = person_id
    WHERE frames AND NOT ignored ORDER BY media.id, face
    """
    faces = map(AnalyzedFace._make, database.fetch_tuples(sql))
    return [face._replace(is_demo=bool(face.is_demo)) for face in faces]


def get_faces_revision(database: StudyDatabase) -> tuple[object, ...]:
    """Return an opaque value that changes with the analyzed files, their splits and merges, and any face's row."""
    media_sql = """
    SELECT group_concat(id || face_moves) FROM media WHERE id IN (SELECT media_id FROM jobs WHERE state = 'done')
    """
    faces_sql = "SELECT group_concat(json_array(media_id, face, person_id, ignored, neutral_frame)) FROM faces"
    return database.fetch_value(media_sql), database.fetch_value(faces_sql)


def insert_faces(database: StudyDatabase, media_id: int, face_indices: Iterable[int]) -> None:
    """Add those of `face_indices` that have no row yet."""
    sql = "INSERT OR IGNORE INTO faces (media_id, face) VALUES (?, ?)"
    database.execute_many(sql, [(media_id, face_index) for face_index in face_indices])


def set_face_person(database: StudyDatabase, media_id: int, face_index: int, person_id: int | None) -> None:
    """Set or clear a face's person, and record whether any face of the media file has been shown yet."""
    sql = """
    UPDATE faces SET person_id = ?,
        named_unseen = (SELECT frames IS NULL AND early_faces = '[]' FROM media WHERE id = media_id)
    WHERE media_id = ? AND face = ?
    """
    database.execute(sql, person_id, media_id, face_index)


def set_face_ignored(database: StudyDatabase, media_id: int, face_index: int, is_ignored: bool) -> None:
    database.execute("UPDATE faces SET ignored = ? WHERE media_id = ? AND face = ?", is_ignored, media_id, face_index)


def set_neutral_frame(database: StudyDatabase, media_id: int, face_index: int, frame: int | None) -> None:
    database.execute("UPDATE faces SET neutral_frame = ? WHERE media_id = ? AND face = ?", frame, media_id, face_index)


def clear_person_neutral_frames(database: StudyDatabase, media_id: int, face_index: int) -> None:
    """Clear the neutral frame of a face, and of all other faces of its person."""
    sql = f"UPDATE faces SET neutral_frame = NULL WHERE {_IS_SAME_PERSON}"
    database.execute(sql, media_id, face_index, media_id, face_index)


def merge_face_rows(database: StudyDatabase, media_id: int, face_index: int, target_face_index: int) -> None:
    """Delete the row of `face_index`. The target inherits its person and neutral frame where it has none."""
    with database.transaction():
        sql = "SELECT person_id, neutral_frame FROM faces WHERE media_id = ? AND face = ?"
        [(person_id, neutral_frame)] = database.fetch_tuples(sql, media_id, face_index)
        sql = """
        UPDATE faces SET person_id = ifnull(person_id, ?), neutral_frame = ifnull(neutral_frame, ?)
        WHERE media_id = ? AND face = ?
        """
        database.execute(sql, person_id, neutral_frame, media_id, target_face_index)
        database.execute("DELETE FROM faces WHERE media_id = ? AND face = ?", media_id, face_index)


def delete_faces_from(database: StudyDatabase, media_id: int, first_face_index: int) -> None:
    """Delete a media file's faces whose index is `first_face_index` or higher."""
    database.execute("DELETE FROM faces WHERE media_id = ? AND face >= ?", media_id, first_face_index)
