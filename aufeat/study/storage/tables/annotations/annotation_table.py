"""The `labels` and `stretches` tables: coders' labels and coverage intervals, together called annotations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.storage.database import StudyDatabase, TextTransform
from aufeat.study.storage.tables.team.exposure_table import Exposure, decode_exposure, encode_exposure

_LABEL_COLUMNS = """
labels.id, code, prefix, onset, apex_start, apex_end, "offset", intensity, origin, model, note, unsure, levels
"""
_INTERVAL_COLUMNS = "stretches.id, kind, codes, first, last, floor, picked"
_OWNER_COLUMNS = "media_id, face, coder_id"
_STAMP_COLUMNS = "seen_models, seen_others, saved_at"
_HAS_OWNER = "media_id = ? AND face = ? AND coder_id = ?"
_INSERT_LABEL = """
INSERT INTO labels (
    id, code, prefix, onset, apex_start, apex_end, "offset", intensity, origin, model, note, unsure, levels,
    media_id, face, coder_id, seen_models, seen_others, saved_at
) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_INSERT_INTERVAL = """
INSERT INTO stretches (
    id, kind, codes, first, last, floor, picked, media_id, face, coder_id, seen_models, seen_others, saved_at
) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""


class AnnotationOwner(NamedTuple):
    """The face that an annotation describes, and the coder whose annotation it is."""

    media_id: int
    face_index: int
    coder_id: int


class OwnedAnnotation(NamedTuple):
    owner: AnnotationOwner
    annotation: Label | CoverageInterval


@dataclass(frozen=True)
class AnnotationStamp:
    """When an annotation was saved, and what its author had seen by then."""

    exposure: Exposure
    saved_at: str


def _decode_label_row(row: Sequence[Any]) -> Label:
    label_id, code, prefix, onset, apex_start, apex_end, offset, intensity = row[:8]
    origin, model_id, note, is_unsure, intensity_runs = row[8:]
    return Label(
        id=label_id,
        code=code,
        prefix=prefix,
        onset=onset,
        apex_start=apex_start,
        apex_end=apex_end,
        offset=offset,
        intensity=intensity,
        origin=origin,
        model_id=model_id,
        note=note,
        is_unsure=bool(is_unsure),
        intensity_runs=tuple(map(tuple, json.loads(intensity_runs))),
    )


def _encode_label_row(label: Label) -> tuple[object, ...]:
    return (
        label.id,
        label.code,
        label.prefix,
        label.onset,
        label.apex_start,
        label.apex_end,
        label.offset,
        label.intensity,
        label.origin,
        label.model_id,
        label.note,
        label.is_unsure,
        json.dumps(label.intensity_runs),
    )


def _decode_interval_row(row: Sequence[Any]) -> CoverageInterval:
    interval_id, kind, codes, first_frame, last_frame, min_intensity, is_actively_sampled = row
    return CoverageInterval(
        id=interval_id,
        kind=kind,
        codes=tuple(json.loads(codes)),
        first_frame=first_frame,
        last_frame=last_frame,
        min_intensity=min_intensity,
        is_actively_sampled=bool(is_actively_sampled),
    )


def _encode_interval_row(interval: CoverageInterval) -> tuple[object, ...]:
    return (
        interval.id,
        interval.kind,
        json.dumps(interval.codes),
        interval.first_frame,
        interval.last_frame,
        interval.min_intensity,
        interval.is_actively_sampled,
    )


def _encode_stamp(stamp: AnnotationStamp) -> tuple[object, ...]:
    return *encode_exposure(stamp.exposure), stamp.saved_at


def _fetch_annotations(database: StudyDatabase, clauses: str, *parameters: object) -> list[OwnedAnnotation]:
    """Return the labels, and then the coverage intervals, that `clauses` select from their tables."""
    label_sql = f"SELECT {_OWNER_COLUMNS}, {_LABEL_COLUMNS} FROM labels {clauses}"
    interval_sql = f"SELECT {_OWNER_COLUMNS}, {_INTERVAL_COLUMNS} FROM stretches {clauses}"
    return [
        OwnedAnnotation(AnnotationOwner(media_id, face_index, coder_id), decode_row(row))
        for sql, decode_row in ((label_sql, _decode_label_row), (interval_sql, _decode_interval_row))
        for media_id, face_index, coder_id, *row in database.fetch_tuples(sql, *parameters)
    ]


def list_face_annotations(database: StudyDatabase, media_id: int, face_index: int) -> list[OwnedAnnotation]:
    """Return all coders' annotations of a face: the labels, then the coverage intervals."""
    return _fetch_annotations(database, "WHERE media_id = ? AND face = ?", media_id, face_index)


def list_still_annotations(database: StudyDatabase, coder_id: int) -> list[OwnedAnnotation]:
    """Return a coder's annotations of all media files that have a single frame."""
    return _fetch_annotations(database, "JOIN media ON media.id = media_id WHERE frames = 1 AND coder_id = ?", coder_id)


def list_owner_annotations(
    database: StudyDatabase, owner: AnnotationOwner, id_prefix: str = ""
) -> list[Label | CoverageInterval]:
    """Return those of one coder's annotations of one face whose ids start with `id_prefix`."""
    clauses = f"WHERE {_HAS_OWNER} AND substr(id, 1, ?) = ?"
    return [annotation for _, annotation in _fetch_annotations(database, clauses, *owner, len(id_prefix), id_prefix)]


def find_stored_annotation(
    database: StudyDatabase, owner: AnnotationOwner, annotation: Label | CoverageInterval
) -> Label | CoverageInterval | None:
    """Return the owner's stored annotation that has the type and id of `annotation`."""
    if isinstance(annotation, Label):
        sql = f"SELECT {_LABEL_COLUMNS} FROM labels WHERE id = ? AND {_HAS_OWNER}"
        return next(map(_decode_label_row, database.fetch_tuples(sql, annotation.id, *owner)), None)
    sql = f"SELECT {_INTERVAL_COLUMNS} FROM stretches WHERE id = ? AND {_HAS_OWNER}"
    return next(map(_decode_interval_row, database.fetch_tuples(sql, annotation.id, *owner)), None)


def list_labels_in_range(
    database: StudyDatabase, owner: AnnotationOwner, code: str, first_frame: int, last_frame: int
) -> list[Label]:
    """Return the owner's labels of `code` that include any frame from `first_frame` to `last_frame`."""
    sql = f'SELECT {_LABEL_COLUMNS} FROM labels WHERE {_HAS_OWNER} AND code = ? AND onset <= ? AND "offset" >= ?'
    return [_decode_label_row(row) for row in database.fetch_tuples(sql, *owner, code, last_frame, first_frame)]


def has_repeated_review(database: StudyDatabase, owner: AnnotationOwner) -> bool:
    """Return whether the owner has two "reviewed" intervals with the same codes and minimum intensity."""
    sql = f"SELECT 1 FROM stretches WHERE {_HAS_OWNER} AND kind = 'reviewed' GROUP BY codes, floor HAVING count(*) > 1"
    return bool(database.fetch_value(sql, *owner))


def get_annotating_coder_ids(database: StudyDatabase, media_id: int, face_index: int) -> set[int]:
    """Return the coders who have an annotation of a face, without reading the annotations."""
    sql = """
    SELECT coder_id FROM labels WHERE media_id = ? AND face = ?
    UNION SELECT coder_id FROM stretches WHERE media_id = ? AND face = ?
    """
    return set(database.fetch_column(sql, media_id, face_index, media_id, face_index))


def count_labels(database: StudyDatabase, media_id: int) -> int:
    return database.fetch_value("SELECT count(*) FROM labels WHERE media_id = ?", media_id)


def count_labels_by_face(database: StudyDatabase, media_id: int) -> dict[int, int]:
    return dict(database.fetch_tuples("SELECT face, count(*) FROM labels WHERE media_id = ? GROUP BY face", media_id))


def count_actively_sampled_intervals(database: StudyDatabase) -> int:
    return database.fetch_value("SELECT count(*) FROM stretches WHERE picked")


def list_recently_sampled(database: StudyDatabase, limit: int) -> list[tuple[int, str]]:
    """Return (person id, first code) of the last `limit` actively sampled coverage intervals, newest first."""
    sql = """
    SELECT person_id, json_extract(codes, '$[0]') FROM stretches JOIN faces USING (media_id, face)
    WHERE picked ORDER BY saved_at DESC, stretches.rowid DESC LIMIT ?
    """
    return database.fetch_tuples(sql, limit)


def list_apex_chunks(database: StudyDatabase, code: str, frames_per_chunk: int) -> list[tuple[int, int, int]]:
    """Return, sorted, each distinct (media id, face index, chunk index) in which an apex of `code` starts.

    Unsure labels are omitted.
    """
    sql = "SELECT DISTINCT media_id, face, apex_start / ? FROM labels WHERE code = ? AND NOT unsure ORDER BY 1, 2, 3"
    return database.fetch_tuples(sql, frames_per_chunk, code)


def get_annotation_stamps(database: StudyDatabase, media_id: int, face_index: int) -> dict[str, AnnotationStamp]:
    """Return the stamp of each annotation of a face, by annotation id."""
    sql = f"""
    SELECT id, {_STAMP_COLUMNS} FROM labels WHERE media_id = ? AND face = ?
    UNION ALL SELECT id, {_STAMP_COLUMNS} FROM stretches WHERE media_id = ? AND face = ?
    """
    rows = database.fetch_tuples(sql, media_id, face_index, media_id, face_index)
    return {
        annotation_id: AnnotationStamp(decode_exposure(encoded_model_ids, has_seen_other_coders), saved_at)
        for annotation_id, encoded_model_ids, has_seen_other_coders, saved_at in rows
    }


def set_annotation_stamps(database: StudyDatabase, stamps: Mapping[Label | CoverageInterval, AnnotationStamp]) -> None:
    with database.transaction():
        for annotation, stamp in stamps.items():
            if isinstance(annotation, Label):
                sql = "UPDATE labels SET seen_models = ?, seen_others = ?, saved_at = ? WHERE id = ?"
            else:
                sql = "UPDATE stretches SET seen_models = ?, seen_others = ?, saved_at = ? WHERE id = ?"
            database.execute(sql, *_encode_stamp(stamp), annotation.id)


def insert_annotation(
    database: StudyDatabase, owner: AnnotationOwner, annotation: Label | CoverageInterval, stamp: AnnotationStamp
) -> None:
    """Add an annotation. Raise ConstraintViolationError if its id is taken, or an interval has no `min_intensity`."""
    if isinstance(annotation, Label):
        database.execute(_INSERT_LABEL, *_encode_label_row(annotation), *owner, *_encode_stamp(stamp))
    else:
        database.execute(_INSERT_INTERVAL, *_encode_interval_row(annotation), *owner, *_encode_stamp(stamp))


def delete_annotation(database: StudyDatabase, owner: AnnotationOwner, annotation: Label | CoverageInterval) -> None:
    if isinstance(annotation, Label):
        database.execute(f"DELETE FROM labels WHERE id = ? AND {_HAS_OWNER}", annotation.id, *owner)
    else:
        database.execute(f"DELETE FROM stretches WHERE id = ? AND {_HAS_OWNER}", annotation.id, *owner)


def redact_label_notes(database: StudyDatabase, redact: TextTransform) -> None:
    database.transform_column(
        "SELECT rowid, note FROM labels WHERE note != ''", "UPDATE labels SET note = ? WHERE rowid = ?", redact
    )
