"""The stored forms of labels and coverage intervals.

The keys are the same in the edit history, in HTTP bodies and in the unsent edits that browsers hold.
`aufeat.ui.routes.edit_codec` validates and decodes them.
"""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from aufeat.facs.events import CoverageInterval, Label

LABELS_TABLE = "labels"
COVERAGE_INTERVALS_TABLE = "stretches"


def get_table_name(annotation: Label | CoverageInterval) -> str:
    """Return the name under which the history and the browser know the type of `annotation`."""
    return LABELS_TABLE if isinstance(annotation, Label) else COVERAGE_INTERVALS_TABLE


def encode_annotation(annotation: Label | CoverageInterval) -> dict[str, Any]:
    """Return `annotation` as a JSON object."""
    if isinstance(annotation, Label):
        return {
            "code": annotation.code,
            "onset": annotation.onset,
            "apex_start": annotation.apex_start,
            "apex_end": annotation.apex_end,
            "offset": annotation.offset,
            "intensity": annotation.intensity,
            "prefix": annotation.prefix,
            "id": annotation.id,
            "origin": annotation.origin,
            "model": annotation.model_id,
            "note": annotation.note,
            "unsure": annotation.is_unsure,
            "levels": annotation.intensity_runs,
        }
    return {
        "id": annotation.id,
        "kind": annotation.kind,
        "codes": annotation.codes,
        "first": annotation.first_frame,
        "last": annotation.last_frame,
        "floor": annotation.min_intensity,
        "picked": annotation.is_actively_sampled,
    }


def decode_annotation(table_name: str, record: dict[str, Any]) -> Label | CoverageInterval:
    """Invert `encode_annotation` for a trusted `record`, such as one from the history."""
    if table_name == LABELS_TABLE:
        return Label(
            id=record["id"],
            code=record["code"],
            prefix=record["prefix"],
            onset=record["onset"],
            apex_start=record["apex_start"],
            apex_end=record["apex_end"],
            offset=record["offset"],
            intensity=record["intensity"],
            origin=record["origin"],
            model_id=record["model"],
            note=record["note"],
            is_unsure=record["unsure"],
            intensity_runs=tuple(map(tuple, record["levels"])),
        )
    return CoverageInterval(
        id=record["id"],
        kind=record["kind"],
        codes=tuple(record["codes"]),
        first_frame=record["first"],
        last_frame=record["last"],
        min_intensity=record["floor"],
        is_actively_sampled=record["picked"],
    )


def compute_annotations_digest(annotations: Iterable[Label | CoverageInterval]) -> str:
    """Return the SHA-256 of `annotations`, in any order, as `import_parts.state` stores it.

    An import can be undone only while this digest matches, so a change to its input would block every earlier import.
    """
    encoded_annotations = sorted(json.dumps(_get_digest_fields(annotation)) for annotation in annotations)
    return hashlib.sha256("".join(encoded_annotations).encode()).hexdigest()


def _get_digest_fields(annotation: Label | CoverageInterval) -> tuple[object, ...]:
    if isinstance(annotation, CoverageInterval):
        frame_range = annotation.first_frame, annotation.last_frame
        return annotation.id, annotation.kind, annotation.codes, frame_range, annotation.min_intensity
    return (
        annotation.id,
        annotation.code,
        annotation.prefix,
        (annotation.onset, annotation.offset),
        annotation.intensity,
        annotation.apex_start,
        annotation.apex_end,
        annotation.intensity_runs,
        annotation.note,
        annotation.is_unsure,
    )
