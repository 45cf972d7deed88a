"""The automatic part of the consensus: annotations that were copied into it because two coders agreed.

They are recognized by the prefix of their ids, and are valid only until a coder edits the same code and frames.
"""

import uuid
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.annotations.queries import Annotation, get_annotation_codes
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner
from aufeat.study.storage.workspace import Workspace

AUTO_CONSENSUS_ID_PREFIX = "agreed-"


class ConsensusInvalidation(NamedTuple):
    """The annotations to delete from the consensus, and the still valid parts of them to insert."""

    deleted: set[Annotation]
    inserted: set[Annotation]


def generate_auto_consensus_id() -> str:
    return AUTO_CONSENSUS_ID_PREFIX + uuid.uuid4().hex


def compute_invalidations(
    workspace: Workspace, media_id: int, face_index: int, edited_annotations: Iterable[Annotation]
) -> ConsensusInvalidation:
    """Return the changes that remove the codes and frames of `edited_annotations` from a face's automatic consensus."""
    owner = AnnotationOwner(media_id, face_index, CONSENSUS_CODER_ID)
    stored = set(annotation_table.list_owner_annotations(workspace, owner, AUTO_CONSENSUS_ID_PREFIX))
    remaining = stored
    if stored:
        for annotation in edited_annotations:
            for code in get_annotation_codes(annotation):
                remaining = _remove_code_in_range(remaining, code, *annotation.frame_range)
    return ConsensusInvalidation(deleted=stored - remaining, inserted=remaining - stored)


def _remove_code_in_range(
    annotations: set[Annotation], code: str, first_frame: int, last_frame: int
) -> set[Annotation]:
    """Return `annotations` without the labels of `code` that intersect the range, and without its coverage there.

    The range is extended to the whole of those labels, because coverage without a label would mean that it is absent.
    """
    labels = {
        label
        for label in annotations
        if isinstance(label, Label) and _has_code_in_range(label, code, first_frame, last_frame)
    }
    first_frame = min([first_frame, *(label.onset for label in labels)])
    last_frame = max([last_frame, *(label.offset for label in labels)])
    intervals = {
        interval
        for interval in annotations
        if isinstance(interval, CoverageInterval) and _has_code_in_range(interval, code, first_frame, last_frame)
    }
    remaining = annotations - labels - intervals
    for interval in intervals:
        remaining.update(_subtract_range(interval, code, first_frame, last_frame))
    return remaining


def _has_code_in_range(annotation: Annotation, code: str, first_frame: int, last_frame: int) -> bool:
    annotation_first, annotation_last = annotation.frame_range
    return (
        code in get_annotation_codes(annotation) and annotation_first <= last_frame and annotation_last >= first_frame
    )


def _subtract_range(interval: CoverageInterval, code: str, first_frame: int, last_frame: int) -> list[CoverageInterval]:
    """Return up to three new intervals that cover what `interval` does, except for `code` within the range."""
    parts = []
    other_codes = tuple(other_code for other_code in interval.codes if other_code != code)
    if other_codes:
        parts.append(replace(interval, codes=other_codes))
    if interval.first_frame < first_frame:
        parts.append(replace(interval, codes=(code,), last_frame=first_frame - 1))
    if last_frame < interval.last_frame:
        parts.append(replace(interval, codes=(code,), first_frame=last_frame + 1))
    return [replace(part, id=generate_auto_consensus_id()) for part in parts]
