"""The `face_operations` table: what is needed to undo each split and merge. It holds ids, never names or notes."""

import json
from dataclasses import dataclass, field
from typing import Any

from aufeat.study.storage.database import StudyDatabase
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner, AnnotationStamp
from aufeat.study.storage.tables.team.exposure_table import decode_exposure, encode_exposure


@dataclass(frozen=True)
class MovedAnnotation:
    """An annotation that an operation deleted, and the slices that replaced it."""

    owner: AnnotationOwner
    annotation_id: str
    edit_id: str
    """The edit that deleted it, whose history row has its content."""
    stamp: AnnotationStamp
    slice_digests: dict[str, str]
    """The digest of each slice as it was inserted, by the slice's id."""


@dataclass(frozen=True)
class FaceSettings:
    is_named: bool
    neutral_frame: int | None


@dataclass(frozen=True)
class FaceOperation:
    """A split of `face_index` that created `other_face_index`, or a merge of `other_face_index` into `face_index`."""

    face_index: int
    other_face_index: int
    face_revision: int
    """That of the media file before the operation."""
    moved_annotations: list[MovedAnnotation]
    split_frame: int | None = None
    """None for a merge."""
    merged_settings: tuple[FaceSettings, ...] = ()
    """Those of `face_index` and `other_face_index` before a merge."""
    target_digests: dict[str, str] = field(default_factory=dict)
    """The digest of each annotation that `face_index` had before a merge, by its id."""


def _encode_operation(operation: FaceOperation) -> str:
    return json.dumps(
        {
            "faces": [operation.face_index, operation.other_face_index],
            "revision": operation.face_revision,
            "split_frame": operation.split_frame,
            "settings": [[settings.is_named, settings.neutral_frame] for settings in operation.merged_settings],
            "target_digests": operation.target_digests,
            "annotations": [
                {
                    "owner": moved.owner,
                    "id": moved.annotation_id,
                    "edit_id": moved.edit_id,
                    "exposure": encode_exposure(moved.stamp.exposure),
                    "saved_at": moved.stamp.saved_at,
                    "slices": moved.slice_digests,
                }
                for moved in operation.moved_annotations
            ],
        }
    )


def _decode_moved_annotation(record: dict[str, Any]) -> MovedAnnotation:
    stamp = AnnotationStamp(decode_exposure(*record["exposure"]), record["saved_at"])
    return MovedAnnotation(AnnotationOwner(*record["owner"]), record["id"], record["edit_id"], stamp, record["slices"])


def find_latest_operation(database: StudyDatabase, media_id: int) -> FaceOperation | None:
    sql = "SELECT content FROM face_operations WHERE media_id = ? ORDER BY id DESC LIMIT 1"
    content = database.fetch_value(sql, media_id)
    if content is None:
        return None
    record = json.loads(content)
    face_index, other_face_index = record["faces"]
    return FaceOperation(
        face_index=face_index,
        other_face_index=other_face_index,
        face_revision=record["revision"],
        moved_annotations=[_decode_moved_annotation(moved) for moved in record["annotations"]],
        split_frame=record["split_frame"],
        merged_settings=tuple(FaceSettings(*settings) for settings in record["settings"]),
        target_digests=record["target_digests"],
    )


def insert_operation(database: StudyDatabase, media_id: int, operation: FaceOperation) -> None:
    sql = "INSERT INTO face_operations (media_id, content) VALUES (?, ?)"
    database.execute(sql, media_id, _encode_operation(operation))


def delete_latest_operation(database: StudyDatabase, media_id: int) -> None:
    sql = "DELETE FROM face_operations WHERE id = (SELECT max(id) FROM face_operations WHERE media_id = ?)"
    database.execute(sql, media_id)
