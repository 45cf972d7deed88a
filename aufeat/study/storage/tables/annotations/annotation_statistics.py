"""Read-only queries over the `labels` and `stretches` tables, for progress, the coding scheme and the report."""

import json
from collections import defaultdict

from aufeat.facs.events import CoverageInterval
from aufeat.study.storage.database import StudyDatabase
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner

IntervalsByOwner = dict[AnnotationOwner, list[CoverageInterval]]


def _fetch_reviewed_intervals(database: StudyDatabase, condition: str, *parameters: object) -> IntervalsByOwner:
    """Return the intervals of kind "reviewed" that were not actively sampled, at any minimum intensity."""
    sql = f"""
    SELECT media_id, face, coder_id, id, codes, first, last, floor FROM stretches
    WHERE kind = 'reviewed' AND NOT picked AND {condition}
    """
    intervals_by_owner = defaultdict(list)
    for *owner, interval_id, codes, first_frame, last_frame, min_intensity in database.fetch_tuples(sql, *parameters):
        interval = CoverageInterval(
            id=interval_id,
            kind="reviewed",
            codes=tuple(json.loads(codes)),
            first_frame=first_frame,
            last_frame=last_frame,
            min_intensity=min_intensity,
        )
        intervals_by_owner[AnnotationOwner(*owner)].append(interval)
    return dict(intervals_by_owner)


def get_reviewed_intervals(database: StudyDatabase) -> IntervalsByOwner:
    """Return the reviewed intervals of all media files."""
    return _fetch_reviewed_intervals(database, "TRUE")


def get_media_reviewed_intervals(database: StudyDatabase, media_id: int) -> IntervalsByOwner:
    return _fetch_reviewed_intervals(database, "media_id = ?", media_id)


def get_assigned_reviewed_intervals(database: StudyDatabase, coder_id: int | None) -> IntervalsByOwner:
    """Return the reviewed intervals in the assignments of `coder_id`, or of all coders."""
    condition = """
    (media_id, coder_id) IN (SELECT media_id, coder_id FROM assignments WHERE coder_id = ifnull(?, coder_id))
    """
    return _fetch_reviewed_intervals(database, condition, coder_id)


def get_media_ids_coded_above(database: StudyDatabase, min_intensity: int) -> set[int]:
    """Return the media files with a coverage interval whose minimum intensity is greater than `min_intensity`."""
    return set(database.fetch_column("SELECT DISTINCT media_id FROM stretches WHERE floor > ?", min_intensity))


def get_seen_model_ids_by_coder(database: StudyDatabase, media_id: int) -> dict[int, set[int]]:
    """Return the models whose suggestions each coder of a media file had seen before any of their edits."""
    # A deleted label leaves no row that records it, hence the query of `exposures`.
    sql = """
    SELECT coder_id, value FROM (
        SELECT coder_id, seen_models FROM labels WHERE media_id = ?
        UNION SELECT coder_id, seen_models FROM stretches WHERE media_id = ?
        UNION SELECT coder_id, seen_models FROM exposures WHERE media_id = ? AND edited_since
    ), json_each(seen_models)
    UNION SELECT coder_id, model FROM labels WHERE media_id = ? AND model NOT NULL
    """
    model_ids_by_coder = defaultdict(set)
    for coder_id, model_id in database.fetch_tuples(sql, *[media_id] * 4):
        model_ids_by_coder[coder_id].add(model_id)
    return dict(model_ids_by_coder)


def has_label_of_code(database: StudyDatabase, code: str) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM labels WHERE code = ? LIMIT 1", code))


def has_interval_of_code(database: StudyDatabase, code: str) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM stretches, json_each(codes) WHERE value = ? LIMIT 1", code))
