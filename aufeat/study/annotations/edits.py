"""Save edits of annotations. An edit is atomic and idempotent, and never overwrites a change that it has not seen."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from aufeat.errors import InvalidStateError
from aufeat.facs.events import CoverageInterval, Label, find_first_overlap
from aufeat.study.annotations import auto_consensus
from aufeat.study.annotations.queries import Annotation, get_annotation_codes
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.database import ConstraintViolationError, get_utc_timestamp
from aufeat.study.storage.tables.annotations import annotation_table, history_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner, AnnotationStamp
from aufeat.study.storage.tables.team import exposure_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding, coding_time


class EditConflictError(InvalidStateError):
    """The edit was based on annotations or faces that have changed since."""


class AnnotationChange(NamedTuple):
    """One annotation before and after an edit. `before` is None for an insertion, and `after` for a deletion."""

    before: Annotation | None
    after: Annotation | None


def save_edit(
    workspace: Workspace,
    edit_id: str,
    media_id: int,
    face_index: int,
    coder_id: int,
    changes: Sequence[AnnotationChange],
    face_revision: int | None = None,
    author_id: int | None = None,
    is_face_reassignment: bool = False,
) -> None:
    """Apply `changes` to one coder's annotations of one face, and append them to the history.

    Do nothing if `edit_id` has been saved before. Raise EditConflictError if the stored annotations differ from the
    `before` of any change, or if two labels would overlap.

    An edit from a coding screen has `face_revision`, that of the faces on the screen, and `author_id`, the user who
    made it. The author differs from `coder_id` when they edit the consensus. With `is_face_reassignment`, the changes
    only move annotations between faces, so they invalidate no part of the consensus.
    """
    owner = AnnotationOwner(media_id, face_index, coder_id)
    try:
        with workspace.transaction():
            if history_table.has_edit(workspace, edit_id):
                return
            media_file = media_files.get_media_file(workspace, media_id)
            if face_revision not in (None, media_file.face_revision):
                raise EditConflictError(
                    "This file's faces were split or merged in another tab. What is saved is shown now."
                )
            if author_id is not None:
                blinding.authorize_and_record_edit(workspace, media_id, coder_id, author_id)
                coding_time.record_activity(workspace, media_id, author_id)
            exposure = exposure_table.get_exposure(workspace, media_id, author_id or coder_id)
            stamp = AnnotationStamp(exposure, saved_at=get_utc_timestamp())
            _validate_and_apply(workspace, media_file, owner, changes, stamp, is_from_screen=face_revision is not None)
            history_table.insert_edit(workspace, edit_id, owner, author_id, changes, stamp.saved_at)
            if coder_id != CONSENSUS_CODER_ID and not is_face_reassignment:
                _invalidate_auto_consensus(workspace, media_id, face_index, changes)
    except ConstraintViolationError as error:
        raise EditConflictError("The edit conflicts with what is saved. Reload the page, and make it again.") from error


def _validate_and_apply(
    workspace: Workspace,
    media_file: MediaFile,
    owner: AnnotationOwner,
    changes: Sequence[AnnotationChange],
    stamp: AnnotationStamp,
    is_from_screen: bool,
) -> None:
    """Write `changes`. Some checks follow the writes, and rely on the caller's transaction to roll those back."""
    new_annotations = [change.after for change in changes if change.after]
    new_codes = {code for annotation in new_annotations for code in get_annotation_codes(annotation)}
    coding_scheme.check_codes_known(workspace, new_codes)
    # The demo's annotations are saved before its analysis, when there is no frame count to check them against.
    if new_annotations and (media_file.frame_count or is_from_screen):
        last_frame = max(annotation.frame_range[1] for annotation in new_annotations)
        media_file.check_frame_range(owner.face_index, last_frame)
    for change in changes:
        _apply_change(workspace, owner, change, stamp)
    _check_no_overlap(workspace, owner, [annotation for annotation in new_annotations if isinstance(annotation, Label)])
    if is_from_screen and media_file.frame_count == 1 and annotation_table.has_repeated_review(workspace, owner):
        raise EditConflictError("This image was scored in another tab or window. What is saved is shown now.")


def _apply_change(
    workspace: Workspace, owner: AnnotationOwner, change: AnnotationChange, stamp: AnnotationStamp
) -> None:
    before, after = change
    if before:
        if annotation_table.find_stored_annotation(workspace, owner, before) != before:
            raise EditConflictError("It was changed in another tab or window. What is saved is shown now.")
        annotation_table.delete_annotation(workspace, owner, before)
    if isinstance(after, CoverageInterval) and not after.min_intensity:
        after = replace(after, min_intensity=workspace.min_intensity)
    if after:
        annotation_table.insert_annotation(workspace, owner, after, stamp)


def _check_no_overlap(workspace: Workspace, owner: AnnotationOwner, new_labels: list[Label]) -> None:
    """Raise EditConflictError if any of `new_labels`, which have been inserted, overlaps another of the owner's."""
    new_ids = {label.id for label in new_labels}
    for code in {label.code for label in new_labels}:
        first_frame = min(label.onset for label in new_labels if label.code == code)
        last_frame = max(label.offset for label in new_labels if label.code == code)
        stored_labels = annotation_table.list_labels_in_range(workspace, owner, code, first_frame, last_frame)
        overlapping_pair = find_first_overlap(stored_labels)
        if overlapping_pair:
            existing_label = next((label for label in overlapping_pair if label.id not in new_ids), overlapping_pair[0])
            raise EditConflictError(
                f"It would overlap your {code} label that starts on frame {existing_label.onset}. Edit that one."
            )


def _invalidate_auto_consensus(
    workspace: Workspace, media_id: int, face_index: int, changes: Sequence[AnnotationChange]
) -> None:
    edited_annotations = [annotation for change in changes for annotation in change if annotation]
    deleted, inserted = auto_consensus.compute_invalidations(workspace, media_id, face_index, edited_annotations)
    consensus_changes = [AnnotationChange(annotation, None) for annotation in deleted]
    consensus_changes += [AnnotationChange(None, annotation) for annotation in inserted]
    if consensus_changes:
        save_edit(workspace, uuid.uuid4().hex, media_id, face_index, CONSENSUS_CODER_ID, consensus_changes)
