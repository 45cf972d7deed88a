"""Apply an import plan in one transaction, list earlier imports, and undo one."""

import uuid
from collections.abc import Collection
from dataclasses import replace

from aufeat.errors import InvalidStateError, NotFoundError
from aufeat.study.annotations.edits import AnnotationChange, save_edit
from aufeat.study.annotations.queries import Annotations, load_annotations_by_coder
from aufeat.study.importing import presentation
from aufeat.study.importing.annotation_batch import AnnotationBatch
from aufeat.study.importing.planning import ImportPlan
from aufeat.study.library import coding_scheme, ingestion
from aufeat.study.library.coders import get_coder_names, get_or_create_coder_id
from aufeat.study.library.media_files import get_media_file
from aufeat.study.library.people import get_person_names_by_face, set_person_name
from aufeat.study.predictors import external_scores
from aufeat.study.storage.annotation_codecs import compute_annotations_digest
from aufeat.study.storage.tables.annotations import import_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner
from aufeat.study.storage.tables.annotations.import_table import ImportPartRecord, ImportRecord
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.workspace import Workspace


def list_imports(workspace: Workspace) -> list[ImportRecord]:
    """Return all imports, newest first, including those that were undone."""
    return import_table.list_imports(workspace)


def mark_imports_blind(workspace: Workspace, import_ids: Collection[int]) -> None:
    """Record that the labels of `import_ids`, and of no other import, were coded blind."""
    import_table.set_blind_imports(workspace, import_ids)


def add_recordings(workspace: Workspace, plan: ImportPlan) -> int:
    """Add `plan.new_recordings` to the library, and return how many were added.

    Their labels can be imported with a new plan once they have been analysed.
    """
    files = [(recording.path, name, recording.person_name) for name, recording in plan.new_recordings.items()]
    return ingestion.add_files_in_place(workspace, files)


def apply_import(workspace: Workspace, plan: ImportPlan, name: str) -> int | None:
    """Save everything in `plan` or nothing. Return the id of the import, or None if there was nothing new.

    `name` identifies the import in the history. Raise InvalidStateError if `plan` is not ready or is out of date.
    """
    if not plan.is_ready:
        raise InvalidStateError(
            "Nothing was imported: some names are unknown, some rows are wrong, or a file is not analysed."
        )
    with workspace.transaction():
        _check_face_revisions(workspace, plan)
        plan = _remove_saved_data(workspace, plan)
        if not plan.has_additions:
            return None
        import_id = import_table.insert_import(workspace, name, presentation.describe_additions(plan))
        coding_scheme.add_imported_codes(workspace, plan.new_codes)
        for batch in plan.annotation_batches:
            _save_batch(workspace, batch, import_id)
        for scores in plan.external_scores:
            external_scores.save_scores(workspace, scores, import_id)
    return import_id


def _check_face_revisions(workspace: Workspace, plan: ImportPlan) -> None:
    """Raise InvalidStateError if faces were split or merged after planning, which may change their indices."""
    revisions = {(batch.media_file.id, batch.media_file.face_revision) for batch in plan.annotation_batches}
    revisions |= {(scores.media_id, scores.face_revision) for scores in plan.external_scores}
    for media_id, face_revision in revisions:
        media_file = get_media_file(workspace, media_id)
        if media_file.face_revision != face_revision:
            raise InvalidStateError(
                f"Nothing was imported: the faces of {media_file.name} have just changed. Import it again."
            )


def _remove_saved_data(workspace: Workspace, plan: ImportPlan) -> ImportPlan:
    """Return `plan` without what another tab or command has saved since it was made."""
    batches = [batch.remove_duplicates(batch.load_saved_annotations(workspace)) for batch in plan.annotation_batches]
    new_scores = [
        scores
        for scores in plan.external_scores
        if external_scores.are_scores_new(workspace, scores, get_media_file(workspace, scores.media_id).name)
    ]
    return replace(plan, annotation_batches=[batch for batch in batches if batch.items], external_scores=new_scores)


def _save_batch(workspace: Workspace, batch: AnnotationBatch, import_id: int) -> None:
    media_id = batch.media_file.id
    owner = AnnotationOwner(media_id, batch.face_index, get_or_create_coder_id(workspace, batch.coder_name))
    if batch.person_name and batch.face_index not in get_person_names_by_face(workspace, media_id):
        set_person_name(workspace, media_id, batch.face_index, batch.person_name)
    save_edit(workspace, uuid.uuid4().hex, *owner, [AnnotationChange(None, item) for item in batch.items])
    digest = compute_annotations_digest(_load_annotations(workspace, owner).items)
    import_table.insert_import_part(
        workspace, import_id, ImportPartRecord(owner, [item.id for item in batch.items], digest)
    )


def undo_import(workspace: Workspace, import_id: int) -> None:
    """Remove the labels, coverage intervals and external scores that an import added, and its codes if unused.

    Raise NotFoundError if there is no such import. Raise InvalidStateError if one of its coders has since edited the
    same face, because removing labels from frames that were reviewed later would mark their codes as absent.
    """
    with workspace.transaction():
        if not import_table.mark_import_undone(workspace, import_id):
            raise NotFoundError(f"There is no import {import_id} to undo. `aufeat imports` lists them.")
        for part in import_table.list_import_parts(workspace, import_id):
            _remove_imported_annotations(workspace, part)
        import_table.delete_import_parts(workspace, import_id)
        external_score_table.delete_import_scores(workspace, import_id)
        coding_scheme.remove_unused_imported_codes(workspace)


def _remove_imported_annotations(workspace: Workspace, part: ImportPartRecord) -> None:
    items = _load_annotations(workspace, part.owner).items
    if compute_annotations_digest(items) != part.annotations_digest:
        raise InvalidStateError(
            f"Nothing was undone: the labels of {get_coder_names(workspace)[part.owner.coder_id]} on "
            f"{get_media_file(workspace, part.owner.media_id).name} have changed since. "
            "Undo the later import or edits first, or delete the labels on the Review page."
        )
    imported_ids = set(part.annotation_ids)
    removals = [AnnotationChange(item, None) for item in items if item.id in imported_ids]
    save_edit(workspace, uuid.uuid4().hex, *part.owner, removals)


def _load_annotations(workspace: Workspace, owner: AnnotationOwner) -> Annotations:
    return load_annotations_by_coder(workspace, owner.media_id, owner.face_index).get(owner.coder_id, Annotations())
