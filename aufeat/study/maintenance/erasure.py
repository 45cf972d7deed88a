"""Erase a participant from a study, and report the copies of their data that this cannot reach."""

import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aufeat.errors import AufeatError, InvalidStateError, NotFoundError
from aufeat.study.library import names
from aufeat.study.maintenance import audit_log, backup_archive, purge, redaction
from aufeat.study.maintenance.audit_log import AuditEntry, AuditEntryKind
from aufeat.study.maintenance.integrity import get_display_path
from aufeat.study.maintenance.redaction import NameRedactor
from aufeat.study.predictors import activation, colour_model, model_registry
from aufeat.study.predictors.training_metadata import TrainingFace
from aufeat.study.storage import locks
from aufeat.study.storage.database import get_utc_timestamp
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.annotations import annotation_table, history_table, import_table
from aufeat.study.storage.tables.library import face_table, media_table, person_table
from aufeat.study.storage.tables.library.media_table import MediaProvenance
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.progress import ProgressCallback, ignore_progress
from aufeat.utils.text import join_truncated

# A worker notices that its job has been deleted when it next reports progress.
WORKER_GRACE_SECONDS = 2


@dataclass(frozen=True)
class CoOccurringFace:
    """Another person's face in one of the files to be erased. It is deleted with that file."""

    person_name: str | None
    media_name: str
    label_count: int


@dataclass(frozen=True)
class AffectedModel:
    """A model that was trained on the person. Erasure does not delete it."""

    model_id: int
    active_codes: list[str]


@dataclass(frozen=True)
class StudyCopy:
    """A backup or a restored workspace that holds the person, or may do so."""

    path: Path
    created_at: str
    is_reachable: bool


@dataclass(frozen=True)
class ErasurePlan:
    """What erasing a person deletes, and what still holds their data afterwards."""

    person_id: int
    person_name: str
    media_files: list[MediaProvenance]
    removed_files: list[MediaProvenance]
    """Their files that had already left the library."""
    label_count: int
    edit_count: int
    co_occurring_faces: list[CoOccurringFace]
    should_delete_colour_model: bool
    affected_models: list[AffectedModel]
    study_copies: list[StudyCopy]
    possibly_related_media_names: list[str]
    """Files that are named after the person, or duplicate one of theirs, but in which no face has their name."""

    @property
    def media_ids(self) -> list[int]:
        return [file.id for file in self.media_files]

    @property
    def in_place_paths(self) -> list[Path]:
        """The originals that were added in place, which aufeat never deletes."""
        source_paths = [Path(file.path) for file in self.media_files]
        return [get_display_path(path) for path in source_paths if path.is_absolute()]


@dataclass(frozen=True)
class ErasureResult:
    plan: ErasurePlan
    """As it was carried out."""
    tables_containing_name: set[str]


def list_erasable_people(workspace: Workspace) -> list[str]:
    """Return the sorted names of the people who have a face in the library, or a removed file."""
    return list(person_table.get_referenced_person_names(workspace).values())


def plan_erasure(workspace: Workspace, name: str) -> ErasurePlan:
    """Return what erasing the person `name`, in any case and spacing, would do. Raise NotFoundError if unknown."""
    person_id, person_name = _find_person(workspace, name)
    current_files = media_table.list_person_media(workspace, person_id)
    removed_files = person_table.list_removed_files(workspace, person_id)
    all_files = [*current_files, *removed_files]
    media_ids = [file.id for file in current_files]
    return ErasurePlan(
        person_id=person_id,
        person_name=person_name,
        media_files=current_files,
        removed_files=removed_files,
        label_count=sum(annotation_table.count_labels(workspace, media_id) for media_id in media_ids),
        edit_count=history_table.count_edits(workspace, media_ids),
        co_occurring_faces=_list_co_occurring_faces(workspace, person_id, current_files),
        should_delete_colour_model=colour_model.is_trained_on_media(workspace, media_ids),
        affected_models=_list_models_trained_on_person(workspace, person_id, all_files),
        study_copies=_list_study_copies(workspace.directory, all_files),
        possibly_related_media_names=_list_possibly_related_media(workspace, person_name, current_files),
    )


def erase_person(
    workspace: Workspace, confirmed_plan: ErasurePlan, on_progress: ProgressCallback = ignore_progress
) -> ErasureResult:
    """Erase a person. Raise InvalidStateError, and erase nothing, if their files are not those of `confirmed_plan`."""
    with locks.acquire_maintenance_lock(workspace.directory):
        plan = plan_erasure(workspace, confirmed_plan.person_name)
        has_cancelled_job = _delete_rows(workspace, confirmed_plan, plan)
        if has_cancelled_job and locks.is_app_running(workspace.directory):
            on_progress(0.2)
            # A worker stops cleanly while its files exist. What a slower one writes is deleted by `finish_purge`.
            time.sleep(WORKER_GRACE_SECONDS)
            with suppress(OSError):
                purge.delete_erased_files(workspace.directory)
            time.sleep(WORKER_GRACE_SECONDS)
        on_progress(0.6)
        workspace.cache.clear()
        purge.finish_purge(workspace.directory)
    on_progress(1)
    # A model may have been saved meanwhile.
    all_files = [*plan.media_files, *plan.removed_files]
    affected_models = _list_models_trained_on_person(workspace, confirmed_plan.person_id, all_files)
    return ErasureResult(
        plan=replace(plan, affected_models=affected_models),
        tables_containing_name=redaction.find_tables_containing_name(workspace, confirmed_plan.person_name),
    )


def list_models_trained_on_erased_people(workspace: Workspace) -> list[AffectedModel]:
    erasures = [entry for entry in audit_log.read_entries(workspace.directory) if entry.kind == AuditEntryKind.ERASURE]
    person_ids = {entry.person_id for entry in erasures}
    model_ids = {model_id for entry in erasures for model_id in entry.model_ids}
    return _list_affected_models(
        workspace, lambda model_id, face: model_id in model_ids or face.person_id in person_ids
    )


def _find_person(workspace: Workspace, name: str) -> tuple[int, str]:
    name_by_id = person_table.get_referenced_person_names(workspace)
    for person_id, person_name in name_by_id.items():
        if names.fold_name(person_name) == names.fold_name(name):
            return person_id, person_name
    known_names = join_truncated(list(name_by_id.values())) or "none yet"
    raise NotFoundError(f"Nobody in this study is called “{name}”. Its people: {known_names}.")


def _get_content_hashes(files: Iterable[MediaProvenance]) -> set[str]:
    return {file.content_hash for file in files if file.content_hash}


def _list_co_occurring_faces(
    workspace: Workspace, person_id: int, files: Collection[MediaProvenance]
) -> list[CoOccurringFace]:
    media_name_by_id = {file.id: file.name for file in files}
    other_faces = []
    for face in face_table.list_faces_in_media(workspace, media_name_by_id):
        if face.person_id != person_id:
            label_count = annotation_table.count_labels_by_face(workspace, face.media_id).get(face.face_index, 0)
            other_faces.append(CoOccurringFace(face.person_name, media_name_by_id[face.media_id], label_count))
    return sorted(other_faces, key=lambda face: (face.person_name or "", face.media_name))


def _list_possibly_related_media(
    workspace: Workspace, person_name: str, files: Collection[MediaProvenance]
) -> list[str]:
    media_ids = {file.id for file in files}
    person_matcher = NameRedactor([person_name])
    # A duplicate's analysis fails with an error that names the file which it duplicates.
    file_matcher = NameRedactor(file.name for file in files)
    return [
        record.name
        for record in media_table.list_media(workspace)
        if record.id not in media_ids
        and (person_matcher.has_match(record.name) or file_matcher.has_match(record.analysis_error))
    ]


def _list_models_trained_on_person(
    workspace: Workspace, person_id: int, files: Iterable[MediaProvenance]
) -> list[AffectedModel]:
    """Return the models that were trained on the person under this name, or on the same files under another."""
    content_hashes = _get_content_hashes(files)
    return _list_affected_models(
        workspace, lambda _, face: face.person_id == person_id or face.content_hash in content_hashes
    )


def _list_affected_models(
    workspace: Workspace, is_affected: Callable[[int, TrainingFace], bool]
) -> list[AffectedModel]:
    """Return the stored models that have a training face for which `is_affected(model_id, face)` is true."""
    active_model_by_code = activation.get_active_models(workspace)
    return [
        AffectedModel(model_id, [code for code, active_id in active_model_by_code.items() if active_id == model_id])
        for model_id, stored_model in model_registry.list_stored_models(workspace).items()
        if any(is_affected(model_id, face) for face in stored_model.training.faces)
    ]


def _list_study_copies(workspace_directory: Path, files: Collection[MediaProvenance]) -> list[StudyCopy]:
    """Return the logged copies that hold any of `files`. One on a disconnected drive is judged by its date."""
    content_hashes = _get_content_hashes(files)
    first_added_at = min((file.added_at for file in files), default="")
    copy_by_path = {}
    for entry in audit_log.read_entries(workspace_directory):
        path = Path(entry.path)
        is_deleted_temp_directory = (
            entry.kind == AuditEntryKind.TEMP_DIRECTORY and path.parent.exists() and not path.exists()
        )
        if entry.kind == AuditEntryKind.ERASURE or is_deleted_temp_directory:
            continue
        if entry.timestamp >= first_added_at or _is_backup_of_media(entry, content_hashes):
            copy_by_path[path] = StudyCopy(path, entry.timestamp, is_reachable=path.exists())
    return list(copy_by_path.values())


def _is_backup_of_media(entry: AuditEntry, content_hashes: set[str]) -> bool:
    if entry.kind == AuditEntryKind.BACKUP:
        with suppress(AufeatError, OSError):
            return not content_hashes.isdisjoint(backup_archive.read_manifest(Path(entry.path)).content_hashes)
    return False


def _delete_rows(workspace: Workspace, confirmed_plan: ErasurePlan, current_plan: ErasurePlan) -> bool:
    """Delete the person's rows and redact their name, in one transaction. Return whether a running job was deleted."""
    person_id = confirmed_plan.person_id
    with workspace.transaction():
        files = media_table.list_person_media(workspace, person_id)
        media_ids = [file.id for file in files]
        if media_ids != confirmed_plan.media_ids:
            raise InvalidStateError(
                f"Nothing was erased: the files of {confirmed_plan.person_name} have just changed. Review them again."
            )
        purge.schedule_purge(workspace.directory, _get_content_hashes(files))
        _log_erasure(workspace.directory, person_id, current_plan)
        running_jobs = job_table.list_running_jobs(workspace)
        _restart_study_wide_jobs(workspace, running_jobs)
        # An import is named after its source files, which may be named after the person.
        import_ids = import_table.get_annotation_import_ids(workspace, media_ids)
        import_ids |= external_score_table.get_score_import_ids(workspace, media_ids)
        import_table.rename_imports(workspace, import_ids, redaction.REDACTED_TEXT)
        media_table.delete_media(workspace, media_ids)
        person_table.delete_person(workspace, person_id)
        # A name that no face has any more may be what this person was called before.
        person_table.delete_unreferenced_people(workspace)
        redaction.redact_names(workspace, [confirmed_plan.person_name, *_get_identifying_file_names(workspace, files)])
    return any(job.media_id is None or job.media_id in media_ids for job in running_jobs)


def _log_erasure(workspace_directory: Path, person_id: int, plan: ErasurePlan) -> None:
    entry = AuditEntry(
        AuditEntryKind.ERASURE,
        get_utc_timestamp(),
        person_id=person_id,
        model_ids=tuple(model.model_id for model in plan.affected_models),
        media_ids=tuple(file.id for file in (*plan.media_files, *plan.removed_files)),
    )
    with suppress(OSError):  # A full disk must not prevent an erasure.
        audit_log.append_entry(workspace_directory, entry)


def _restart_study_wide_jobs(workspace: Workspace, running_jobs: Iterable[job_table.Job]) -> None:
    """Replace the running study-wide jobs, which have read the person's labels and would store what they learnt."""
    for job in running_jobs:
        if job.media_id is None:
            job_table.delete_job(workspace, job.id)
            job_table.enqueue_job(workspace, job.kind, job.parameters)


def _get_identifying_file_names(workspace: Workspace, erased_files: Collection[MediaProvenance]) -> set[str]:
    """Return the forms in which a message may name `erased_files`, whose rows have been deleted.

    Forms that a remaining file shares, such as "baseline.mp4", are omitted.
    """
    shared_forms = redaction.get_name_forms(record.name for record in media_table.list_media(workspace))
    unique_forms = redaction.get_name_forms(file.name for file in erased_files) - shared_forms
    # A stem of letters alone, such as "smile", is an ordinary word.
    return {form for form in unique_forms if not form.isalpha()} | {file.path for file in erased_files}
