"""Split a face that is two people, or merge two faces that are one person. Annotations follow their frames.

Each operation is recorded so that it can be undone. An undo appends inverse reassignments, so that a face revision is
never reused.
"""

import uuid
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from aufeat.errors import InvalidInputError, InvalidStateError
from aufeat.facs.codes import VISIBILITY_CODES
from aufeat.facs.events import Label, slice_by_mask
from aufeat.study.annotations import auto_consensus, edits, queries
from aufeat.study.annotations.edits import AnnotationChange
from aufeat.study.annotations.queries import Annotation
from aufeat.study.library import media_files, people
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.annotation_codecs import compute_annotations_digest
from aufeat.study.storage.tables.annotations import annotation_table, face_operation_table, history_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner
from aufeat.study.storage.tables.annotations.face_operation_table import FaceOperation, FaceSettings, MovedAnnotation
from aufeat.study.storage.tables.library import face_table, media_table
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.workspace import Workspace


def split_face(workspace: Workspace, media_id: int, face_index: int, frame: int) -> int:
    """Make a new face of a face's frames from `frame` onwards, and return the new face's index."""
    with workspace.transaction():
        media_file = media_files.get_media_file(workspace, media_id)
        tracked_frames = media_file.get_face_track(face_index).frame_indices
        if not tracked_frames[0] < frame <= tracked_frames[-1]:
            raise InvalidInputError(
                f"The face must be seen both before the playhead and after it, but it is seen from frame "
                f"{tracked_frames[0]} to {tracked_frames[-1]} and the playhead is on {frame}. "
                "Move to the first frame that shows the other person."
            )
        new_face_index = _get_unused_face_index(workspace, media_file)
        face_table.insert_faces(workspace, media_id, [new_face_index])
        media_table.append_face_reassignment(workspace, media_id, face_index, frame, new_face_index)
        moved_mask = np.arange(len(media_file.tracks.times)) >= frame
        _move_neutral_frame(workspace, media_id, face_index, new_face_index, moved_mask)
        moved_annotations = _split_annotations(workspace, media_id, face_index, new_face_index, moved_mask)
        operation = FaceOperation(
            face_index, new_face_index, media_file.face_revision, moved_annotations, split_frame=frame
        )
        face_operation_table.insert_operation(workspace, media_id, operation)
    return new_face_index


def merge_faces(workspace: Workspace, media_id: int, face_index: int, other_face_index: int) -> int:
    """Merge two faces into the one with the lower index, and return that index.

    Merging the two faces of the latest split undoes it, which rejoins the labels that it cut.
    Raise InvalidInputError if they are tracked on the same frame or have different names.
    """
    target_index, source_index = sorted([face_index, other_face_index])
    with workspace.transaction():
        media_file = media_files.get_media_file(workspace, media_id)
        source_mask = media_file.get_face_track(source_index).tracked_mask
        target_mask = media_file.get_face_track(target_index).tracked_mask
        shared_frames = np.flatnonzero(source_mask & target_mask)
        if shared_frames.size:
            raise InvalidInputError(
                f"Both faces are in view on frame {shared_frames[0]}, so they are two people. Split one first."
            )
        _check_names_match(workspace, media_id, source_index, target_index)

        latest = face_operation_table.find_latest_operation(workspace, media_id)
        if (
            latest
            and latest.split_frame is not None
            and (latest.face_index, latest.other_face_index) == (target_index, source_index)
        ):
            return undo_face_operation(workspace, media_id)

        settings = tuple(_get_face_settings(workspace, media_id, index) for index in (target_index, source_index))
        target_digests = _compute_digests_by_id(workspace, media_id, target_index)
        moved_annotations = _merge_tracks(workspace, media_file, target_index, source_index)
        operation = FaceOperation(
            target_index,
            source_index,
            media_file.face_revision,
            moved_annotations,
            merged_settings=settings,
            target_digests=target_digests,
        )
        face_operation_table.insert_operation(workspace, media_id, operation)
    return target_index


def find_undoable_operation(workspace: Workspace, media_id: int) -> FaceOperation | None:
    """Return the split or merge that `undo_face_operation` would undo, or None."""
    return face_operation_table.find_latest_operation(workspace, media_id)


def undo_face_operation(workspace: Workspace, media_id: int) -> int:
    """Undo a file's latest split or merge, and return the index of the face that was split or merged into.

    An annotation whose slices are unchanged is restored as it was. Annotations edited since follow their frames.
    """
    with workspace.transaction():
        operation = face_operation_table.find_latest_operation(workspace, media_id)
        if operation is None:
            raise InvalidStateError("This file has no split or merge to undo.")
        media_file = media_files.get_media_file(workspace, media_id)
        _check_undoable(workspace, media_id, operation)
        restorable = _delete_unchanged_slices(workspace, media_id, operation)
        if operation.split_frame is None:
            _undo_merge(workspace, media_file, operation)
        else:
            _merge_tracks(workspace, media_file, operation.face_index, operation.other_face_index)
        _restore_annotations(workspace, restorable)
        face_operation_table.delete_latest_operation(workspace, media_id)
        face_revision = media_files.get_media_file(workspace, media_id).face_revision
        external_score_table.carry_over_scores(workspace, media_id, operation.face_revision, face_revision)
    return operation.face_index


def find_successor_face(media_file: MediaFile, face_revision: int, face_index: int, frame: int) -> int:
    """Return the face that now has the `frame` which `face_index` had at `face_revision`."""
    for reassignment in media_file.face_reassignments[face_revision:]:
        if reassignment.face_index == face_index and reassignment.first_frame <= frame:
            face_index = reassignment.target_face_index
    return face_index


def _check_undoable(workspace: Workspace, media_id: int, operation: FaceOperation) -> None:
    """Raise if one of the operation's faces is ignored, or if the undo would merge two named people."""
    for face_index in (operation.face_index, operation.other_face_index):
        face = face_table.find_face(workspace, media_id, face_index)
        if face and face.is_ignored:
            raise InvalidStateError(f"Face {face_index} is ignored. Stop ignoring it, then undo.")
    if operation.split_frame is not None:
        _check_names_match(workspace, media_id, operation.face_index, operation.other_face_index)


def _compute_digests_by_id(workspace: Workspace, media_id: int, face_index: int) -> dict[str, str]:
    return {
        stored.annotation.id: compute_annotations_digest([stored.annotation])
        for stored in annotation_table.list_face_annotations(workspace, media_id, face_index)
    }


def _get_face_settings(workspace: Workspace, media_id: int, face_index: int) -> FaceSettings:
    face = face_table.find_face(workspace, media_id, face_index)
    return FaceSettings(bool(face and face.person_id), face.neutral_frame if face else None)


def _move_neutral_frame(
    workspace: Workspace, media_id: int, face_index: int, new_face_index: int, moved_mask: np.ndarray
) -> None:
    neutral_frame = _get_face_settings(workspace, media_id, face_index).neutral_frame
    if neutral_frame is not None and moved_mask[neutral_frame : neutral_frame + 1].any():
        face_table.set_neutral_frame(workspace, media_id, face_index, None)
        face_table.set_neutral_frame(workspace, media_id, new_face_index, neutral_frame)


def _overlaps_mask(annotation: Annotation, frame_mask: np.ndarray) -> bool:
    first_frame, last_frame = annotation.frame_range
    return bool(frame_mask[first_frame : last_frame + 1].any())


def _split_annotations(
    workspace: Workspace,
    media_id: int,
    face_index: int,
    new_face_index: int,
    moved_mask: np.ndarray,
    excluded_ids: Collection[str] = (),
) -> list[MovedAnnotation]:
    """Move all coders' annotations on the frames of `moved_mask` to `new_face_index`, except `excluded_ids`."""
    moved_annotations = []
    for coder_id, annotations in queries.load_annotations_by_coder(workspace, media_id, face_index).items():
        affected = [
            item for item in annotations.items if item.id not in excluded_ids and _overlaps_mask(item, moved_mask)
        ]
        owner = AnnotationOwner(media_id, face_index, coder_id)
        moved_annotations += _reassign_annotations(
            workspace, owner, affected, {face_index: ~moved_mask, new_face_index: moved_mask}
        )
    return moved_annotations


def _is_bound_to_track(annotation: Annotation) -> bool:
    """Return whether `annotation` says nothing about frames on which the person was tracked as another face."""
    return not isinstance(annotation, Label) or annotation.code in VISIBILITY_CODES


def _merge_tracks(
    workspace: Workspace, media_file: MediaFile, target_index: int, source_index: int
) -> list[MovedAnnotation]:
    """Give the frames, annotations and settings of `source_index` to `target_index`."""
    media_id = media_file.id
    source_mask = media_file.get_face_track(source_index).tracked_mask
    target_mask = media_file.get_face_track(target_index).tracked_mask
    moved_annotations = []
    for coder_id, annotations in queries.load_annotations_by_coder(workspace, media_id, target_index).items():
        affected = [
            item for item in annotations.items if _is_bound_to_track(item) and _overlaps_mask(item, source_mask)
        ]
        owner = AnnotationOwner(media_id, target_index, coder_id)
        moved_annotations += _reassign_annotations(workspace, owner, affected, {target_index: ~source_mask})
    target_annotations = queries.load_annotations_by_coder(workspace, media_id, target_index)
    for coder_id, annotations in queries.load_annotations_by_coder(workspace, media_id, source_index).items():
        owner = AnnotationOwner(media_id, source_index, coder_id)
        actions = [label for label in annotations.labels if not _is_bound_to_track(label)]
        moved_annotations += _reassign_annotations(workspace, owner, actions, {target_index: np.ones_like(target_mask)})
        moved_annotations += _reassign_annotations(
            workspace, owner, annotations.coverage_intervals, {target_index: ~target_mask}
        )
        for code in VISIBILITY_CODES:
            # Both faces may have this code on frames where neither was tracked, and labels must not overlap.
            free_mask = ~target_mask
            for label in target_annotations.get(coder_id, queries.Annotations()).labels:
                if label.code == code:
                    free_mask[label.onset : label.offset + 1] = False
            labels = [label for label in annotations.labels if label.code == code]
            moved_annotations += _reassign_annotations(workspace, owner, labels, {target_index: free_mask})
    media_table.append_face_reassignment(workspace, media_id, source_index, 0, target_index)
    face_table.merge_face_rows(workspace, media_id, source_index, target_index)
    return moved_annotations


def _undo_merge(workspace: Workspace, media_file: MediaFile, operation: FaceOperation) -> None:
    media_id, target_index, source_index = media_file.id, operation.face_index, operation.other_face_index
    unmerged_file = replace(
        media_file,
        face_reassignments=media_file.face_reassignments[: operation.face_revision],
        face_indices=[target_index, source_index],
    )
    source_mask = unmerged_file.get_face_track(source_index).tracked_mask
    frames = media_file.get_face_track(target_index).frame_indices
    # A reassignment moves all later frames, so one is needed wherever the two faces alternate.
    moved_mask = np.zeros_like(source_mask)
    face_table.insert_faces(workspace, media_id, [source_index])
    for frame in frames[np.diff(source_mask[frames], prepend=False)].tolist():
        from_index, to_index = (target_index, source_index) if source_mask[frame] else (source_index, target_index)
        media_table.append_face_reassignment(workspace, media_id, from_index, frame, to_index)
        moved_mask[frame:] = source_mask[frame]

    merged_face = face_table.find_face(workspace, media_id, target_index)
    target_settings, source_settings = operation.merged_settings
    if merged_face and source_settings.is_named:
        face_table.set_face_person(workspace, media_id, source_index, merged_face.person_id)
        if not target_settings.is_named:
            face_table.set_face_person(workspace, media_id, target_index, None)
    if merged_face and merged_face.neutral_frame == target_settings.neutral_frame is not None:
        face_table.set_neutral_frame(workspace, media_id, source_index, source_settings.neutral_frame)
    _move_neutral_frame(workspace, media_id, target_index, source_index, moved_mask)
    # An annotation that the target had before the merge stays on it, even if it spans frames of the source.
    current_digests = _compute_digests_by_id(workspace, media_id, target_index)
    unchanged_ids = dict(current_digests.items() & operation.target_digests.items()).keys()
    _split_annotations(workspace, media_id, target_index, source_index, moved_mask, unchanged_ids)


def _delete_unchanged_slices(workspace: Workspace, media_id: int, operation: FaceOperation) -> list[MovedAnnotation]:
    """Delete the slices of each moved annotation if all are as `operation` left them, and return those annotations."""
    stored_by_id = {
        stored.annotation.id: stored
        for face_index in (operation.face_index, operation.other_face_index)
        for stored in annotation_table.list_face_annotations(workspace, media_id, face_index)
    }
    restorable = [
        moved
        for moved in operation.moved_annotations
        if all(
            slice_id in stored_by_id and compute_annotations_digest([stored_by_id[slice_id].annotation]) == digest
            for slice_id, digest in moved.slice_digests.items()
        )
    ]
    changes_by_owner = defaultdict(list)
    for moved in restorable:
        for slice_id in moved.slice_digests:
            owner, annotation = stored_by_id[slice_id]
            changes_by_owner[owner].append(AnnotationChange(annotation, None))
    for owner, changes in changes_by_owner.items():
        edits.save_edit(workspace, uuid.uuid4().hex, *owner, changes, is_face_reassignment=True)
    return restorable


def _restore_annotations(workspace: Workspace, moved_annotations: Sequence[MovedAnnotation]) -> None:
    """Insert `moved_annotations` again, with their original ids and stamps."""
    edit_ids = {moved.edit_id for moved in moved_annotations}
    deleted_by_edit = {edit_id: history_table.get_deleted_annotations(workspace, edit_id) for edit_id in edit_ids}
    changes_by_owner = defaultdict(list)
    stamp_by_annotation = {}
    for moved in moved_annotations:
        annotation = deleted_by_edit[moved.edit_id][moved.annotation_id]
        changes_by_owner[moved.owner].append(AnnotationChange(None, annotation))
        stamp_by_annotation[annotation] = moved.stamp
    for owner, changes in changes_by_owner.items():
        edits.save_edit(workspace, uuid.uuid4().hex, *owner, changes, is_face_reassignment=True)
    annotation_table.set_annotation_stamps(workspace, stamp_by_annotation)


def _get_unused_face_index(workspace: Workspace, media_file: MediaFile) -> int:
    """Return an index above that of every face, including those that a merge has deleted."""
    existing_indices = [face.face_index for face in face_table.list_media_faces(workspace, media_file.id)]
    reassigned_indices = [reassignment.face_index for reassignment in media_file.face_reassignments]
    return max(existing_indices + reassigned_indices) + 1


def _check_names_match(workspace: Workspace, media_id: int, face_index: int, other_face_index: int) -> None:
    name_by_face = people.get_person_names_by_face(workspace, media_id)
    name = name_by_face.get(face_index)
    other_name = name_by_face.get(other_face_index)
    if name and other_name and name != other_name:
        raise InvalidInputError(f"One face is {name} and the other {other_name}. Give them one name first.")


def _generate_slice_id(annotation: Annotation) -> str:
    """Return an id for a slice of `annotation`. A slice of the automatic consensus remains part of it."""
    if annotation.id.startswith(auto_consensus.AUTO_CONSENSUS_ID_PREFIX):
        return auto_consensus.generate_auto_consensus_id()
    return uuid.uuid4().hex


def _reassign_annotations(
    workspace: Workspace,
    owner: AnnotationOwner,
    annotations: Sequence[Annotation],
    frame_mask_by_face: Mapping[int, np.ndarray],
) -> list[MovedAnnotation]:
    """Delete the owner's `annotations`, and give each face in `frame_mask_by_face` their slices within its mask.

    Each slice retains the time and exposure of the original, since that is when the coder did the work.
    """
    if not annotations:
        return []
    original_stamps = annotation_table.get_annotation_stamps(workspace, owner.media_id, owner.face_index)
    edit_id_by_face = {face_index: uuid.uuid4().hex for face_index in (owner.face_index, *frame_mask_by_face)}
    changes_by_face = {owner.face_index: [AnnotationChange(annotation, None) for annotation in annotations]}
    stamp_by_slice = {}
    moved_annotations = []
    for annotation in annotations:
        stamp = original_stamps[annotation.id]
        slice_digests = {}
        for face_index, frame_mask in frame_mask_by_face.items():
            for annotation_slice in slice_by_mask(annotation, frame_mask, partial(_generate_slice_id, annotation)):
                changes_by_face.setdefault(face_index, []).append(AnnotationChange(None, annotation_slice))
                stamp_by_slice[annotation_slice] = stamp
                slice_digests[annotation_slice.id] = compute_annotations_digest([annotation_slice])
        moved_annotations.append(
            MovedAnnotation(owner, annotation.id, edit_id_by_face[owner.face_index], stamp, slice_digests)
        )
    for face_index, changes in changes_by_face.items():
        edits.save_edit(
            workspace,
            edit_id_by_face[face_index],
            owner.media_id,
            face_index,
            owner.coder_id,
            changes,
            is_face_reassignment=True,
        )
    annotation_table.set_annotation_stamps(workspace, stamp_by_slice)
    return moved_annotations
