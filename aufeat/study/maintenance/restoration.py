"""Restore a backup as a workspace. No study is ever overwritten, so a restore loses nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from aufeat.errors import AlreadyExistsError, FileFormatError, InvalidStateError
from aufeat.media.source import compute_content_hash
from aufeat.study.library import media_files
from aufeat.study.maintenance import audit_log, backup_archive, backups
from aufeat.study.maintenance.audit_log import AuditEntry, AuditEntryKind
from aufeat.study.maintenance.backup_archive import BackupManifest
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage import administration, location, locks, paths, schema
from aufeat.study.storage.cache import get_workspace_cache
from aufeat.study.storage.database import DatabaseError, StudyDatabase, get_utc_timestamp, open_database, open_read_only
from aufeat.study.storage.inventory import StudyInventory, read_inventory
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.library import media_table
from aufeat.utils.files import TEMP_FILE_GLOB, create_directory, find_unique_path, rename_durably, write_atomically
from aufeat.utils.progress import ProgressCallback, ignore_progress

# More files than anyone adds between a backup and its restore.
SKIPPED_MEDIA_ID_COUNT = 1_000_000


@dataclass(frozen=True)
class ReappearedPerson:
    """A person who was erased after the backup was made, and whom the restore has brought back."""

    name: str | None
    """None if the backup holds their files under another name, or none."""
    media_names: list[str]


@dataclass(frozen=True)
class RestoreResult:
    directory: Path
    requested_directory: Path
    backup_created_at: str
    replaced_directory: Path | None
    """The new location of the workspace that the backup replaced."""
    has_replaced_other_study: bool
    original_directory: Path | None
    """The workspace in which the backed-up study still exists. If there is one, the restored study has a new id."""
    reappeared_people: list[ReappearedPerson]
    has_accounts: bool
    missing_media_count: int


@dataclass(frozen=True)
class _RestorePlan:
    backup_path: Path
    manifest: BackupManifest
    target_directory: Path
    should_replace: bool
    related_directories: list[Path]
    """The workspaces that the backup may come from, whose files and audit logs the restored one can use."""
    original_directories: list[Path]
    """Those of them in which the study remains in use after the restore."""


def restore_backup(
    backup_path: Path,
    workspace_directory: Path,
    should_replace: bool = False,
    on_progress: ProgressCallback = ignore_progress,
) -> RestoreResult:
    """Restore a backup into `workspace_directory` if that is new or empty, and otherwise into a directory beside it.

    With `should_replace`, the existing workspace is renamed, and the backup is restored under its old name.
    """
    workspace_directory = workspace_directory.expanduser().resolve()
    plan = _plan_restore(backup_path.expanduser().resolve(), workspace_directory, should_replace)
    staged_directory, inventory, related_entries = _stage_workspace(plan, on_progress)
    try:
        replaced_directory = _move_into_place(staged_directory, plan)
    finally:
        shutil.rmtree(staged_directory, ignore_errors=True)
    has_replaced_other_study = replaced_directory is not None and workspace_directory not in plan.related_directories
    if replaced_directory and not has_replaced_other_study:
        _move_backups_directory(replaced_directory, plan.target_directory)
    undone_erasures = {
        entry
        for entry in related_entries
        if entry.kind == AuditEntryKind.ERASURE and entry.timestamp > plan.manifest.created_at
    }
    _write_restored_audit_log(plan, related_entries - undone_erasures, replaced_directory)
    if not schema.read_pending_migrations(plan.target_directory):
        with closing(open_workspace(plan.target_directory)) as workspace:
            media_files.requeue_missing_analyses(workspace)
    return RestoreResult(
        directory=plan.target_directory,
        requested_directory=workspace_directory,
        backup_created_at=plan.manifest.created_at,
        replaced_directory=replaced_directory,
        has_replaced_other_study=has_replaced_other_study,
        original_directory=next(iter(plan.original_directories), None),
        reappeared_people=_find_reappeared_people(inventory, undone_erasures),
        has_accounts=inventory.has_accounts,
        missing_media_count=sum(not (plan.target_directory / file.path).exists() for file in inventory.media_files),
    )


def _plan_restore(backup_path: Path, workspace_directory: Path, should_replace: bool) -> _RestorePlan:
    location.require_not_moved(workspace_directory)
    location.require_safe_location(workspace_directory)
    manifest = backup_archive.read_manifest(backup_path)
    is_occupied = workspace_directory.exists() and any(workspace_directory.iterdir())
    if is_occupied and not paths.is_workspace_directory(workspace_directory):
        raise AlreadyExistsError(
            f"{workspace_directory} holds other files, and no study. Restore into a new or empty folder."
        )
    should_replace = should_replace and is_occupied
    target_directory = workspace_directory
    if should_replace:
        _require_app_stopped(workspace_directory)
    elif is_occupied:
        target_directory = _generate_sibling_path(workspace_directory, "restored")
    origin_directory = location.find_move_destination(manifest.workspace_directory) or manifest.workspace_directory
    related_directories = [
        directory
        for directory in dict.fromkeys([workspace_directory, origin_directory])
        if paths.is_workspace_directory(directory)
        and location.find_move_destination(directory) is None
        and _read_study_id(directory) in (manifest.study_id, None)
    ]
    if should_replace and workspace_directory in related_directories:
        original_directories = []
    else:
        original_directories = [directory for directory in related_directories if _read_study_id(directory)]
    return _RestorePlan(
        backup_path, manifest, target_directory, should_replace, related_directories, original_directories
    )


def _require_app_stopped(workspace_directory: Path) -> None:
    if locks.is_app_running(workspace_directory):
        raise InvalidStateError(
            f"aufeat is running on {workspace_directory}, and coders may be at work. Stop it first, "
            "or leave out --replace to restore the backup beside the study."
        )


def _generate_sibling_path(directory: Path, infix: str) -> Path:
    return find_unique_path(directory.with_name(f"{directory.name}-{infix}-{backups.get_filename_timestamp()}"))


def _read_study_id(workspace_directory: Path) -> str | None:
    """Return a workspace's study id, or None if its database is missing or unreadable."""
    with suppress(DatabaseError, OSError), open_read_only(paths.get_database_path(workspace_directory)) as database:
        return setting_table.find_study_id(database)
    return None


def _stage_workspace(plan: _RestorePlan, on_progress: ProgressCallback) -> tuple[Path, StudyInventory, set[AuditEntry]]:
    """Build the complete workspace beside the target directory.

    Return its directory, which the caller renames or deletes, its inventory, and the related workspaces' audit entries.
    """
    parent_directory = plan.target_directory.parent
    create_directory(parent_directory)
    backups.require_free_space(parent_directory, backup_archive.get_uncompressed_bytes(plan.backup_path))
    with ExitStack() as stack:
        for directory in filter(locks.is_workspace_writable, plan.related_directories):
            stack.enter_context(locks.acquire_maintenance_lock(directory))
        temp_directory = stack.enter_context(
            tempfile.TemporaryDirectory(prefix=backups.TEMP_DIRECTORY_PREFIX, dir=parent_directory)
        )
        _log_path_in(plan.related_directories, AuditEntryKind.TEMP_DIRECTORY, Path(temp_directory))
        staged_directory = Path(temp_directory, "study")
        staged_directory.mkdir(0o700)
        backup_archive.verify_archive(plan.backup_path, staged_directory, on_progress)
        inventory = _prepare_database(staged_directory, plan)
        related_entries: set[AuditEntry] = set()
        for directory in plan.related_directories:
            related_entries.update(audit_log.read_permanent_entries(directory))
            _copy_missing_uploads(directory, staged_directory, inventory)
            _link_arrays(directory, staged_directory, inventory)
        _log_path_in(plan.original_directories, AuditEntryKind.WORKSPACE_COPY, plan.target_directory)
        # Windows cannot rename a directory that holds a lock, so the final renames follow the release of the locks.
        complete_directory = staged_directory.rename(find_unique_path(Path(f"{temp_directory}-complete")))
    return complete_directory, inventory, related_entries


def _log_path_in(workspace_directories: Iterable[Path], kind: AuditEntryKind, path: Path) -> None:
    entry = AuditEntry(kind, get_utc_timestamp(), str(path))
    for directory in workspace_directories:
        with suppress(OSError):  # That workspace's disk may be the reason for the restore.
            audit_log.append_entry(directory, entry)


def _prepare_database(staged_directory: Path, plan: _RestorePlan) -> StudyInventory:
    """Validate the extracted database, make it ready for use, and return its inventory."""
    corrupt_message = f"The database in {plan.backup_path.name} is damaged. Use another backup."
    try:
        with open_database(paths.get_database_path(staged_directory)) as database:
            schema.list_pending_migrations(database)  # It raises for a newer aufeat's database.
            inventory = read_inventory(database)
            has_escaping_path = any(file.path.startswith("..") for file in inventory.media_files)
            if has_escaping_path or administration.find_corruption(database):
                raise FileFormatError(corrupt_message)
            administration.enable_write_ahead_log(database)
            _isolate_from_unsent_edits(database, has_original=bool(plan.original_directories))
    except DatabaseError as error:
        if administration.is_disk_error(error):
            raise
        raise FileFormatError(corrupt_message) from error
    return inventory


def _isolate_from_unsent_edits(database: StudyDatabase, has_original: bool) -> None:
    """Keep browsers' unsent edits, which go to whichever workspace has their study id, from being misapplied."""
    with database.transaction():
        if has_original:
            # They belong to the original, which remains in use.
            setting_table.regenerate_study_id(database)
            setting_table.delete_port(database)
        else:
            # An edit of a file that was added after the backup must not be applied to the next file to get its id.
            media_table.skip_media_ids(database, SKIPPED_MEDIA_ID_COUNT)


def _copy_missing_uploads(source_directory: Path, staged_directory: Path, inventory: StudyInventory) -> None:
    """Copy the uploads that the backup lacks from the workspace in `source_directory`, if they are intact there."""
    for upload in inventory.uploads:
        source_path = source_directory / upload.path
        staged_path = staged_directory / upload.path
        if staged_path.exists() or not source_path.is_file():
            continue
        if compute_content_hash(source_path) == upload.content_hash:
            with write_atomically(staged_path) as temp_path:
                shutil.copyfile(source_path, temp_path)


def _link_arrays(source_directory: Path, staged_directory: Path, inventory: StudyInventory) -> None:
    """Hard-link the arrays of the backup's media files, where possible, which saves hours of analysis."""
    content_hashes = set(inventory.content_hashes)
    for arrays_directory, content_hash in paths.list_arrays_directories(source_directory).items():
        linked_directory = staged_directory / arrays_directory.relative_to(source_directory)
        if content_hash in content_hashes and not linked_directory.exists():
            try:
                ignore_temp_files = shutil.ignore_patterns(TEMP_FILE_GLOB)
                shutil.copytree(arrays_directory, linked_directory, copy_function=os.link, ignore=ignore_temp_files)
            except OSError:
                shutil.rmtree(linked_directory, ignore_errors=True)


def _move_into_place(staged_directory: Path, plan: _RestorePlan) -> Path | None:
    """Rename the staged workspace to the target directory. Return the new path of the workspace that it replaced."""
    replaced_directory = None
    if plan.should_replace:
        _require_app_stopped(plan.target_directory)
        replaced_directory = _generate_sibling_path(plan.target_directory, "before-restore")
        rename_durably(plan.target_directory, replaced_directory)
    elif plan.target_directory.exists():
        plan.target_directory.rmdir()
    rename_durably(staged_directory, plan.target_directory)
    get_workspace_cache(plan.target_directory).clear()
    return replaced_directory


def _move_backups_directory(source_directory: Path, target_directory: Path) -> None:
    backups_directory = paths.get_backups_directory(source_directory)
    if backups_directory.is_dir():
        rename_durably(backups_directory, paths.get_backups_directory(target_directory))


def _write_restored_audit_log(
    plan: _RestorePlan, related_entries: set[AuditEntry], replaced_directory: Path | None
) -> None:
    """Log every known copy of the study in the restored workspace, so that an erasure there can report them."""
    entries = related_entries | set(plan.manifest.audit_entries)
    entries.add(AuditEntry(AuditEntryKind.BACKUP, plan.manifest.created_at, str(plan.backup_path)))
    for directory in (*plan.original_directories, replaced_directory):
        if directory:
            entries.add(AuditEntry(AuditEntryKind.WORKSPACE_COPY, get_utc_timestamp(), str(directory)))
    other_entries = [entry for entry in entries if entry.path != str(plan.target_directory)]
    audit_log.write_entries(plan.target_directory, other_entries)


def _find_reappeared_people(inventory: StudyInventory, erasures: Iterable[AuditEntry]) -> list[ReappearedPerson]:
    media_name_by_id = {file.media_id: file.name for file in inventory.media_files}
    people = []
    for erasure in sorted(erasures, key=lambda entry: entry.timestamp):
        name = None if erasure.person_id is None else inventory.person_names.get(erasure.person_id)
        media_names = [media_name_by_id[media_id] for media_id in erasure.media_ids if media_id in media_name_by_id]
        if name or media_names:
            people.append(ReappearedPerson(name, media_names))
    return people
