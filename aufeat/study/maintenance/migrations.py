"""Create a workspace's database, or back it up and migrate it to the current schema."""

from pathlib import Path

from aufeat.errors import AufeatError, InvalidStateError, StorageError, format_error
from aufeat.study.maintenance import backups
from aufeat.study.storage import locks, paths, schema
from aufeat.study.storage.database import DatabaseError

# Another process may be running the same migration, with its backup.
MIGRATION_LOCK_TIMEOUT_SECONDS = 600


def migrate_workspace(workspace_directory: Path) -> bool:
    """Apply the migrations that a workspace's database lacks. Return whether this call created the database."""
    if not schema.read_pending_migrations(workspace_directory):
        return False
    with locks.acquire_maintenance_lock(workspace_directory, MIGRATION_LOCK_TIMEOUT_SECONDS):
        pending_scripts = schema.read_pending_migrations(workspace_directory)
        is_new_database = pending_scripts == schema.list_migration_scripts()
        if is_new_database:
            _require_no_uploads(workspace_directory)
            schema.apply_migrations(workspace_directory, pending_scripts)
        elif pending_scripts:
            _back_up_and_migrate(workspace_directory, pending_scripts)
    return is_new_database


def _require_no_uploads(workspace_directory: Path) -> None:
    """Raise StorageError if there are uploads: an empty study among them would hide that its labels are lost."""
    if paths.list_upload_paths(workspace_directory):
        raise StorageError(
            f"{workspace_directory} holds a study's media, but its database is missing or empty. "
            "Run: aufeat restore BACKUP --replace"
        )


def _back_up_and_migrate(workspace_directory: Path, pending_scripts: list[Path]) -> None:
    if locks.is_app_running(workspace_directory):
        raise InvalidStateError(
            f"An older aufeat is running on {workspace_directory}. Stop it, so that this one can upgrade the study."
        )
    backups_directory = paths.get_backups_directory(workspace_directory)
    backup_path = backups.generate_backup_path(backups_directory, f"before-{pending_scripts[0].stem}")
    try:
        backups.write_backup(workspace_directory, backup_path, is_pre_migration=True)
    except (AufeatError, OSError) as error:
        raise StorageError(
            f"The study was not upgraded, since it could not be backed up. {format_error(error)}"
        ) from error
    try:
        schema.apply_migrations(workspace_directory, pending_scripts)
    except DatabaseError as error:
        raise StorageError(
            f"The study could not be upgraded, and is unchanged. {format_error(error)} Its backup is {backup_path}."
        ) from error
