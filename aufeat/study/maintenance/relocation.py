"""Move a workspace to a local disk. The original is kept, so the move can lose nothing."""

import hashlib
import os
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from aufeat.errors import (
    DATABASE_CORRUPT_MESSAGE,
    AlreadyExistsError,
    InvalidInputError,
    InvalidStateError,
    StorageError,
)
from aufeat.study.maintenance import audit_log, backups
from aufeat.study.maintenance.audit_log import AuditEntry, AuditEntryKind
from aufeat.study.storage import administration, location, locks, paths
from aufeat.study.storage.database import StudyDatabase, get_utc_timestamp, open_database, require_study
from aufeat.study.storage.tables.library import media_table
from aufeat.utils.files import create_directory, find_unique_path, rename_durably, sync_to_disk, write_atomically
from aufeat.utils.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class MoveResult:
    source_directory: Path
    target_directory: Path
    is_source_marked: bool
    """False if the original is read-only, so that it does not record where the study is now."""


def move_workspace(
    source_directory: Path, target_directory: Path | None = None, on_progress: ProgressCallback = ignore_progress
) -> MoveResult:
    """Copy and verify every file of a workspace, and then mark the original as moved.

    `target_directory` must be new or empty. It defaults to a directory of the same name in the home directory.
    """
    source_directory = source_directory.expanduser().resolve()
    require_study(source_directory)
    target_directory = target_directory or find_unique_path(Path.home() / source_directory.name)
    target_directory = target_directory.expanduser().resolve()
    _validate_target(source_directory, target_directory)
    is_writable = locks.is_workspace_writable(source_directory)
    if is_writable and locks.is_app_running(source_directory):
        raise InvalidStateError(f"aufeat is running on {source_directory}. Stop it, on every computer, and try again.")
    create_directory(target_directory.parent)
    with (
        locks.acquire_maintenance_lock(source_directory) if is_writable else nullcontext(),
        tempfile.TemporaryDirectory(
            prefix=backups.TEMP_DIRECTORY_PREFIX, dir=target_directory.parent
        ) as temp_directory,
    ):
        staged_directory = Path(temp_directory, "study")
        staged_directory.mkdir(0o700)
        _copy_files(source_directory, staged_directory, on_progress)
        with open_database(paths.get_database_path(staged_directory)) as database:
            if administration.find_corruption(database):
                raise StorageError(DATABASE_CORRUPT_MESSAGE)
            _redirect_media_paths(database, source_directory, target_directory)
        _log_copies(source_directory, staged_directory, target_directory)
        if target_directory.exists():
            target_directory.rmdir()
        rename_durably(staged_directory, target_directory)
        if is_writable:
            with write_atomically(paths.get_move_marker_path(source_directory)) as temp_path:
                temp_path.write_bytes(os.fsencode(target_directory))
    return MoveResult(source_directory, target_directory, is_source_marked=is_writable)


def _validate_target(source_directory: Path, target_directory: Path) -> None:
    if description := location.describe_unsafe_location(target_directory):
        raise InvalidInputError(
            f"{target_directory} is {description}. Name a folder on this computer's own disk: aufeat move FOLDER"
        )
    if target_directory.is_relative_to(source_directory):
        raise InvalidInputError(f"{target_directory} is inside the workspace. Name a folder outside it.")
    if target_directory.exists() and any(target_directory.iterdir()):
        raise AlreadyExistsError(f"{target_directory} is not empty. Name a new or empty folder.")


def _read_file_states(workspace_directory: Path) -> dict[Path, tuple[int, int]]:
    """Return the size and modification time of each file to copy: all but the locks and the log's shared memory."""
    excluded_paths = {
        paths.get_app_lock_path(workspace_directory),
        paths.get_maintenance_lock_path(workspace_directory),
        workspace_directory / f"{paths.DATABASE_FILENAME}-shm",
    }

    def raise_error(error: OSError) -> None:
        raise error

    states = {}
    for directory, _, filenames in os.walk(workspace_directory, onerror=raise_error, followlinks=True):
        for path in {Path(directory, filename) for filename in filenames} - excluded_paths:
            status = path.stat()
            states[path] = status.st_size, status.st_mtime_ns
    return states


def _copy_files(source_directory: Path, staged_directory: Path, on_progress: ProgressCallback) -> None:
    """Copy the workspace. Raise StorageError if a copy differs, or if the workspace changes meanwhile."""
    file_states = _read_file_states(source_directory)
    total_bytes = sum(size for size, _ in file_states.values())
    backups.require_free_space(staged_directory, total_bytes)
    copied_bytes = 0
    for source_path, (size, _) in file_states.items():
        staged_path = staged_directory / source_path.relative_to(source_directory)
        create_directory(staged_path.parent)
        shutil.copyfile(source_path, staged_path)
        sync_to_disk(staged_path)
        if _compute_digest(staged_path) != _compute_digest(source_path):
            raise StorageError(f"The copy of {source_path} differs from it. Nothing was moved. Try again.")
        copied_bytes += size
        on_progress(copied_bytes / max(total_bytes, 1))
    if _read_file_states(source_directory) != file_states:
        raise StorageError(
            f"{source_directory} changed while it was copied. Nothing was moved. Stop aufeat on every computer, wait "
            "until syncing has finished, and try again."
        )
    for directory in {(staged_directory / path.relative_to(source_directory)).parent for path in file_states}:
        sync_to_disk(directory)


def _compute_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _redirect_media_paths(database: StudyDatabase, source_directory: Path, target_directory: Path) -> None:
    """Point each media file that was added in place from within `source_directory` at its copy."""
    for path in map(Path, media_table.get_media_paths(database)):
        if path.is_relative_to(source_directory) and (
            media_id := media_table.find_media_id_by_path(database, str(path))
        ):
            copy_path = target_directory / path.relative_to(source_directory)
            media_table.set_media_paths(database, {media_id: str(copy_path)})


def _log_copies(source_directory: Path, staged_directory: Path, target_directory: Path) -> None:
    """Log the original workspace and the copied backups, so that an erasure reports them."""
    entries = audit_log.read_entries(staged_directory)
    copied_entries = [
        replace(entry, path=str(target_directory / Path(entry.path).relative_to(source_directory)))
        for entry in entries
        if entry.kind == AuditEntryKind.BACKUP and Path(entry.path).is_relative_to(source_directory)
    ]
    source_entry = AuditEntry(AuditEntryKind.WORKSPACE_COPY, get_utc_timestamp(), str(source_directory))
    audit_log.write_entries(staged_directory, [*entries, *copied_entries, source_entry])
