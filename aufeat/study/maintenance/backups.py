"""Back up a study while its coders keep working."""

import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from pathlib import Path

from aufeat.errors import DATABASE_CORRUPT_MESSAGE, AlreadyExistsError, StorageError
from aufeat.study.maintenance import audit_log, backup_archive
from aufeat.study.maintenance.audit_log import AuditEntry, AuditEntryKind
from aufeat.study.maintenance.backup_archive import BackupManifest
from aufeat.study.storage import administration, location, locks, paths, schema
from aufeat.study.storage.database import get_utc_timestamp, open_database, open_read_only, require_study
from aufeat.study.storage.inventory import StudyInventory, read_inventory
from aufeat.study.storage.tables.team import account_table
from aufeat.utils.files import find_unique_path, rename_durably, sync_to_disk
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

TEMP_DIRECTORY_PREFIX = ".aufeat-unfinished-"
# The rest of the progress range is for verifying the archive.
WRITE_PROGRESS_FRACTION = 0.6


class MissingItemKind(Enum):
    MODEL = auto()
    COLOUR_MODEL = auto()
    UPLOAD = auto()
    REMOVED_DURING_BACKUP = auto()
    MODIFIED_UPLOAD = auto()


@dataclass(frozen=True)
class MissingItem:
    """A file that the database refers to, but that the workspace no longer has in its original form."""

    kind: MissingItemKind
    name: str = ""
    """The model's id, the media file's name or the archive member's name, according to `kind`."""


@dataclass(frozen=True)
class BackupResult:
    path: Path
    label_count: int
    model_count: int
    upload_count: int
    in_place_file_count: int
    """The number of media files that were added in place, which no backup holds."""
    missing_items: list[MissingItem]
    is_in_audit_log: bool
    """False if the audit log could not be written, so that an erasure will not report this backup."""


def get_filename_timestamp() -> str:
    """Return the current local time in a form for file names."""
    return f"{datetime.now():%Y-%m-%d-%H%M%S}"


def generate_backup_path(directory: Path, prefix: str = "aufeat") -> Path:
    """Return an unused path in `directory` that begins with `prefix` and the current time."""
    return find_unique_path(directory / f"{prefix}-{get_filename_timestamp()}.zip")


def require_free_space(directory: Path, required_bytes: int) -> None:
    """Raise StorageError unless the disk of `directory` has `required_bytes` free."""
    free_bytes = shutil.disk_usage(directory).free
    if required_bytes > free_bytes:
        raise StorageError(
            f"That needs {required_bytes / 1e6:,.0f} MB in {directory}, which has {free_bytes / 1e6:,.0f} MB free. "
            "Free some space, or choose another disk."
        )


def create_backup(
    workspace_directory: Path, destination: Path | None = None, on_progress: ProgressCallback = ignore_progress
) -> BackupResult:
    """Back up a workspace as it is, without migrating it.

    `destination` is a directory or a new .zip file, and defaults to the workspace's backups directory.
    """
    workspace_directory = workspace_directory.resolve()
    require_study(workspace_directory)
    if schema.read_pending_migrations(workspace_directory) == schema.list_migration_scripts():
        raise StorageError(DATABASE_CORRUPT_MESSAGE)  # The file exists, but holds no tables.
    is_writable = locks.is_workspace_writable(workspace_directory)
    if destination is None and not is_writable:
        raise StorageError(f"{workspace_directory} is read-only. Name another folder for the backup.")
    destination = (destination or paths.get_backups_directory(workspace_directory)).expanduser().resolve()
    with locks.acquire_maintenance_lock(workspace_directory) if is_writable else nullcontext():
        is_file_destination = destination.suffix.lower() == ".zip" and not destination.is_dir()
        backup_path = destination if is_file_destination else generate_backup_path(destination)
        if backup_path.exists():
            raise AlreadyExistsError(
                f"{backup_path} exists, and a backup never replaces another. Choose a new name, or a folder."
            )
        return write_backup(workspace_directory, backup_path, on_progress=on_progress)


def write_backup(
    workspace_directory: Path,
    backup_path: Path,
    *,
    is_pre_migration: bool = False,
    on_progress: ProgressCallback = ignore_progress,
) -> BackupResult:
    """Write a backup, verify it, and only then rename it to `backup_path`.

    The caller holds the maintenance lock, unless the workspace is read-only.
    A pre-migration backup omits the uploads, which no migration changes.
    """
    backup_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    is_writable = locks.is_workspace_writable(workspace_directory)
    if is_writable:
        delete_temp_directories(workspace_directory)
    created_at = get_utc_timestamp()
    with tempfile.TemporaryDirectory(prefix=TEMP_DIRECTORY_PREFIX, dir=backup_path.parent) as temp_directory:
        _try_append_audit_entry(
            workspace_directory, AuditEntry(AuditEntryKind.TEMP_DIRECTORY, created_at, temp_directory)
        )
        archive_path = Path(temp_directory, "backup")
        inventory, missing_items = _write_archive(
            workspace_directory,
            archive_path,
            created_at,
            should_include_uploads=not is_pre_migration,
            on_progress=scale_progress(on_progress, 0, WRITE_PROGRESS_FRACTION),
        )
        backup_archive.verify_archive(archive_path, on_progress=scale_progress(on_progress, WRITE_PROGRESS_FRACTION, 1))
        # It is logged before it exists, so that no crash leaves a backup which an erasure would not report.
        entry = AuditEntry(AuditEntryKind.BACKUP, created_at, str(backup_path), is_pre_migration=is_pre_migration)
        is_in_audit_log = _try_append_audit_entry(workspace_directory, entry)
        rename_durably(archive_path, backup_path)
    if is_writable:
        with suppress(OSError):
            delete_temp_directories(workspace_directory)
    return BackupResult(
        path=backup_path,
        label_count=inventory.label_count,
        model_count=len(inventory.model_ids) + len(inventory.colour_model_ids),
        upload_count=0 if is_pre_migration else len(inventory.uploads),
        in_place_file_count=len(inventory.media_files) - len(inventory.uploads),
        missing_items=missing_items,
        is_in_audit_log=is_in_audit_log,
    )


def delete_temp_directories(workspace_directory: Path) -> None:
    """Delete what interrupted backups and restores left behind. The caller holds the maintenance lock.

    The entry of a directory whose drive is not connected stays in the audit log.
    """
    entries = audit_log.read_entries(workspace_directory)
    reachable_entries = {
        entry for entry in entries if entry.kind == AuditEntryKind.TEMP_DIRECTORY and Path(entry.path).parent.is_dir()
    }
    for entry in reachable_entries:
        if Path(entry.path).name.startswith(TEMP_DIRECTORY_PREFIX):
            shutil.rmtree(entry.path, ignore_errors=True)
    if reachable_entries:
        with suppress(OSError):
            audit_log.write_entries(workspace_directory, set(entries) - reachable_entries)


def _try_append_audit_entry(workspace_directory: Path, entry: AuditEntry) -> bool:
    """Return whether `entry` was logged. A full disk in the workspace must not prevent its backup."""
    try:
        audit_log.append_entry(workspace_directory, entry)
    except OSError:
        return False
    return True


def _write_archive(
    workspace_directory: Path,
    archive_path: Path,
    created_at: str,
    should_include_uploads: bool,
    on_progress: ProgressCallback,
) -> tuple[StudyInventory, list[MissingItem]]:
    """Archive a snapshot of the database and the files that it refers to, none of which changes once it is listed."""
    snapshot_path = archive_path.with_name(paths.DATABASE_FILENAME)
    inventory = _write_database_snapshot(workspace_directory, snapshot_path)
    source_paths, missing_items = _find_source_files(workspace_directory, inventory, should_include_uploads)
    source_by_member = {paths.DATABASE_FILENAME: snapshot_path}
    for source_path in source_paths:
        member_name = source_path.relative_to(workspace_directory).as_posix()
        if paths.is_backup_member(member_name):
            source_by_member[member_name] = source_path
    total_bytes = _sum_file_sizes(source_by_member.values())
    require_free_space(archive_path.parent, total_bytes)
    digest_by_member = backup_archive.write_members(archive_path, source_by_member, total_bytes, on_progress)
    for member_name in sorted(source_by_member.keys() - digest_by_member.keys()):
        missing_items.append(MissingItem(MissingItemKind.REMOVED_DURING_BACKUP, member_name))
    missing_items += _find_modified_uploads(inventory, digest_by_member)
    manifest = BackupManifest(
        study_id=inventory.study_id,
        workspace_directory=workspace_directory,
        created_at=created_at,
        digest_by_member=digest_by_member,
        content_hashes=inventory.content_hashes,
        audit_entries=audit_log.read_permanent_entries(workspace_directory),
    )
    backup_archive.append_manifest(archive_path, manifest)
    sync_to_disk(archive_path)
    return inventory, missing_items


def _write_database_snapshot(workspace_directory: Path, snapshot_path: Path) -> StudyInventory:
    """Copy the database to `snapshot_path`, and return the copy's inventory. Raise StorageError if it is corrupt."""
    database_path = paths.get_database_path(workspace_directory)
    require_free_space(snapshot_path.parent, 2 * database_path.stat().st_size)
    if locks.is_workspace_writable(workspace_directory) and not location.describe_unsafe_location(workspace_directory):
        with open_database(database_path) as database:
            administration.write_snapshot(database, snapshot_path)
    else:
        with open_read_only(database_path) as database:
            administration.write_read_only_snapshot(database, snapshot_path)
    with open_database(snapshot_path) as snapshot:
        if administration.find_corruption(snapshot):
            raise StorageError(DATABASE_CORRUPT_MESSAGE)
        # A session that has ended since must not become valid again after a restore.
        account_table.delete_all_sessions(snapshot)
        return read_inventory(snapshot)


def _find_source_files(
    workspace_directory: Path, inventory: StudyInventory, should_include_uploads: bool
) -> tuple[list[Path], list[MissingItem]]:
    """Return the existing files of the models and uploads in `inventory`, and those that are missing."""
    source_paths = []
    missing_items = []
    for model_id in inventory.model_ids:
        model_directory = paths.get_model_directory(workspace_directory, model_id)
        model_paths = [path for path in sorted(model_directory.rglob("[!.]*")) if path.is_file()]
        source_paths += model_paths
        if not model_paths:
            missing_items.append(MissingItem(MissingItemKind.MODEL, str(model_id)))
    for model_id in inventory.colour_model_ids:
        model_path = paths.get_colour_model_path(workspace_directory, model_id)
        if model_path.is_file():
            source_paths.append(model_path)
        else:
            missing_items.append(MissingItem(MissingItemKind.COLOUR_MODEL))
    if should_include_uploads:
        for upload in inventory.uploads:
            if (workspace_directory / upload.path).is_file():
                source_paths.append(workspace_directory / upload.path)
            else:
                missing_items.append(MissingItem(MissingItemKind.UPLOAD, upload.name))
    return source_paths, missing_items


def _find_modified_uploads(inventory: StudyInventory, digest_by_member: Mapping[str, str]) -> list[MissingItem]:
    return [
        MissingItem(MissingItemKind.MODIFIED_UPLOAD, upload.path)
        for upload in inventory.uploads
        if upload.path in digest_by_member and digest_by_member[upload.path] != upload.content_hash
    ]


def _sum_file_sizes(file_paths: Iterable[Path]) -> int:
    total_bytes = 0
    for path in file_paths:
        with suppress(FileNotFoundError):
            total_bytes += path.stat().st_size
    return total_bytes
