"""The `assignments` table: which coder codes which media file, and whether blind."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aufeat.study.storage.database import StudyDatabase, encode_ids

_IS_IN_MEDIA_IDS = "media_id IN (SELECT value FROM json_each(?))"
_LACKS_SNAPSHOT = f"coder_id = ? AND randomised AND models IS NULL AND {_IS_IN_MEDIA_IDS}"


@dataclass(frozen=True)
class Assignment:
    is_blind: bool
    is_randomized: bool
    """Chance decided whether it is blind."""
    is_finished: bool


@dataclass(frozen=True)
class AssignmentRow:
    """An assignment, with what its progress is computed from."""

    media_id: int
    media_name: str
    coder_id: int
    coder_name: str
    is_blind: bool
    is_double_coding: bool
    is_finished: bool
    coding_seconds: float
    frame_count: int
    """0 until the media file has been analyzed."""
    face_indices: list[int]
    """The faces that are not ignored."""


@dataclass(frozen=True)
class RandomizedAssignment:
    coder_id: int
    is_blind: bool
    model_snapshot: dict[str, tuple[int, float]]
    """Each code's model id and threshold when the coder first opened the media file."""


def get_coder_assignments(database: StudyDatabase, coder_id: int) -> dict[int, Assignment]:
    """Return a coder's assignments by media id, in the order in which they were made."""
    sql = "SELECT media_id, blind, randomised, finished FROM assignments WHERE coder_id = ? ORDER BY id"
    return {
        media_id: Assignment(bool(is_blind), bool(is_randomized), bool(is_finished))
        for media_id, is_blind, is_randomized, is_finished in database.fetch_tuples(sql, coder_id)
    }


def find_assignment(database: StudyDatabase, media_id: int, coder_id: int) -> Assignment | None:
    sql = "SELECT blind, randomised, finished FROM assignments WHERE media_id = ? AND coder_id = ?"
    for is_blind, is_randomized, is_finished in database.fetch_tuples(sql, media_id, coder_id):
        return Assignment(bool(is_blind), bool(is_randomized), bool(is_finished))
    return None


def list_assignments(database: StudyDatabase, coder_id: int | None = None) -> list[AssignmentRow]:
    """Return the assignments of `coder_id`, or of all coders, in the order in which they were made."""
    sql = """
    SELECT media.id, media.name, coders.id, coders.name, blind, drawn, finished, ifnull(effort.seconds, 0),
        ifnull(frames, 0), (SELECT json_group_array(face) FROM faces WHERE media_id = media.id AND NOT ignored)
    FROM assignments JOIN media ON media.id = assignments.media_id JOIN coders ON coders.id = assignments.coder_id
    LEFT JOIN effort ON effort.media_id = media.id AND effort.coder_id = coders.id
    WHERE coders.id = ifnull(?, coders.id) ORDER BY assignments.id
    """
    return [_decode_listing_row(row) for row in database.fetch_tuples(sql, coder_id)]


def _decode_listing_row(row: Sequence[Any]) -> AssignmentRow:
    media_id, media_name, coder_id, coder_name = row[:4]
    is_blind, is_double_coding, is_finished, coding_seconds, frame_count, face_indices = row[4:]
    return AssignmentRow(
        media_id=media_id,
        media_name=media_name,
        coder_id=coder_id,
        coder_name=coder_name,
        is_blind=bool(is_blind),
        is_double_coding=bool(is_double_coding),
        is_finished=bool(is_finished),
        coding_seconds=coding_seconds,
        frame_count=frame_count,
        face_indices=json.loads(face_indices),
    )


def list_randomized_assignments(database: StudyDatabase, media_id: int) -> list[RandomizedAssignment]:
    """Return a media file's assignments that have a model snapshot, unless their coder had seen others' labels."""
    sql = """
    SELECT coder_id, blind, models FROM assignments
    WHERE media_id = ? AND models NOT NULL AND NOT EXISTS (
        SELECT 1 FROM (SELECT media_id, coder_id, seen_others FROM labels
            UNION ALL SELECT media_id, coder_id, seen_others FROM stretches) AS work
        WHERE work.media_id = assignments.media_id AND work.coder_id = assignments.coder_id AND work.seen_others)
    """
    return [
        RandomizedAssignment(coder_id, bool(is_blind), _decode_model_snapshot(encoded_snapshot))
        for coder_id, is_blind, encoded_snapshot in database.fetch_tuples(sql, media_id)
    ]


def _decode_model_snapshot(encoded: str) -> dict[str, tuple[int, float]]:
    return {code: (model_id, threshold) for code, (model_id, threshold) in json.loads(encoded).items()}


def get_unfinished_blind_media_ids(database: StudyDatabase, coder_id: int | None) -> set[int]:
    """Return the media files that `coder_id`, or any coder if it is None, has yet to finish coding blind."""
    sql = "SELECT media_id FROM assignments WHERE blind AND NOT finished AND coder_id = ifnull(?, coder_id)"
    return set(database.fetch_column(sql, coder_id))


def get_double_coding_candidate_ids(database: StudyDatabase) -> set[int]:
    """Return the media files that are assigned, and the non-demo ones that were coded outside the review queue."""
    sql = """
    SELECT media_id FROM assignments
    UNION SELECT media_id FROM stretches JOIN media ON media.id = media_id WHERE NOT is_demo AND NOT picked
    """
    return set(database.fetch_column(sql))


def get_annotated_media_ids(database: StudyDatabase, coder_id: int) -> set[int]:
    """Return the media files in which a coder has a label or a coverage interval."""
    sql = "SELECT media_id FROM labels WHERE coder_id = ? UNION SELECT media_id FROM stretches WHERE coder_id = ?"
    return set(database.fetch_column(sql, coder_id, coder_id))


def get_faceless_media_ids(database: StudyDatabase) -> set[int]:
    """Return the analyzed media files that have nothing to code, because no face was found or all are ignored."""
    sql = """
    SELECT id FROM media WHERE frames AND NOT EXISTS (
        SELECT 1 FROM faces WHERE media_id = media.id AND NOT ignored)
    """
    return set(database.fetch_column(sql))


def get_double_coding_media_ids(database: StudyDatabase) -> set[int]:
    """Return the media files that have been sampled for double coding."""
    return set(database.fetch_column("SELECT media_id FROM assignments WHERE drawn"))


def count_unblinded_double_coding(database: StudyDatabase) -> int:
    """Count the double-coding assignments whose media file also has an assignment that is not blind."""
    sql = """
    SELECT count(*) FROM assignments AS second WHERE drawn AND EXISTS (
        SELECT 1 FROM assignments WHERE media_id = second.media_id AND NOT blind)
    """
    return database.fetch_value(sql)


def count_finished_assignments(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> int:
    sql = f"SELECT count(*) FROM assignments WHERE coder_id = ? AND finished AND {_IS_IN_MEDIA_IDS}"
    return database.fetch_value(sql, coder_id, encode_ids(media_ids))


def has_unfinished_assignment(database: StudyDatabase, media_id: int, coder_ids: Iterable[int]) -> bool:
    sql = """
    SELECT 1 FROM assignments WHERE media_id = ? AND coder_id IN (SELECT value FROM json_each(?)) AND NOT finished
    """
    return bool(database.fetch_value(sql, media_id, encode_ids(coder_ids)))


def is_model_snapshot_missing(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> bool:
    """Return whether any of a coder's randomized assignments of `media_ids` has no model snapshot yet."""
    sql = f"SELECT 1 FROM assignments WHERE {_LACKS_SNAPSHOT} LIMIT 1"
    return bool(database.fetch_value(sql, coder_id, encode_ids(media_ids)))


def set_missing_model_snapshots(
    database: StudyDatabase, coder_id: int, media_ids: Iterable[int], model_snapshot: Mapping[str, tuple[int, float]]
) -> None:
    """Store each code's model id and threshold on a coder's randomized assignments that have no snapshot yet."""
    sql = f"UPDATE assignments SET models = ? WHERE {_LACKS_SNAPSHOT}"
    database.execute(sql, json.dumps(dict(model_snapshot)), coder_id, encode_ids(media_ids))


def insert_assignment(
    database: StudyDatabase,
    media_id: int,
    coder_id: int,
    is_blind: bool,
    is_randomized: bool = False,
    is_double_coding: bool = False,
) -> None:
    """Add an assignment, unless the media file has been deleted."""
    sql = """
    INSERT INTO assignments (media_id, coder_id, blind, randomised, drawn) SELECT id, ?, ?, ?, ? FROM media WHERE id = ?
    """
    database.execute(sql, coder_id, is_blind, is_randomized, is_double_coding, media_id)


def mark_unexposed_assignments_blind(database: StudyDatabase, media_id: int) -> None:
    """Make a media file's unfinished, non-randomized assignments blind, where their coders have had no exposure."""
    sql = """
    UPDATE assignments SET blind = 1 WHERE media_id = ? AND NOT randomised AND NOT finished
    AND coder_id NOT IN (SELECT coder_id FROM exposures WHERE media_id = assignments.media_id)
    """
    database.execute(sql, media_id)


def mark_assignments_blind(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> None:
    sql = f"UPDATE assignments SET blind = 1 WHERE coder_id = ? AND {_IS_IN_MEDIA_IDS}"
    database.execute(sql, coder_id, encode_ids(media_ids))


def mark_assignments_finished(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> None:
    sql = f"UPDATE assignments SET finished = 1 WHERE coder_id = ? AND NOT finished AND {_IS_IN_MEDIA_IDS}"
    database.execute(sql, coder_id, encode_ids(media_ids))


def mark_assignments_unfinished(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> int:
    """Reopen finished assignments, except blind ones whose coder has had an exposure. Return the number reopened."""
    sql = f"""
    UPDATE assignments SET finished = 0 WHERE coder_id = ? AND finished AND {_IS_IN_MEDIA_IDS}
    AND (NOT blind OR (media_id, coder_id) NOT IN (SELECT media_id, coder_id FROM exposures))
    """
    return database.execute(sql, coder_id, encode_ids(media_ids))


def delete_unfinished_assignments(database: StudyDatabase, coder_id: int, media_ids: Iterable[int]) -> int:
    """Delete a coder's unfinished assignments of `media_ids`, and return their number."""
    sql = f"DELETE FROM assignments WHERE coder_id = ? AND NOT finished AND {_IS_IN_MEDIA_IDS}"
    return database.execute(sql, coder_id, encode_ids(media_ids))
