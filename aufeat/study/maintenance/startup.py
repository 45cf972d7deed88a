"""Open a workspace for use: create or migrate its database, and finish an interrupted erasure."""

from pathlib import Path

from aufeat.errors import StorageError, format_error
from aufeat.study.maintenance import migrations, purge
from aufeat.study.storage import location, schema
from aufeat.study.storage.database import DatabaseError, require_study
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.workspace import Workspace


def open_workspace(directory: Path) -> Workspace:
    """Return the workspace in `directory`, which is created if it does not exist.

    Raise StorageError if its location is unsafe, or its database is corrupt, belongs to a newer aufeat or cannot be
    migrated.
    """
    directory = directory.resolve()
    location.require_not_moved(directory)
    location.require_safe_location(directory)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        has_pending_migrations = bool(schema.read_pending_migrations(directory))
        is_new_study = migrations.migrate_workspace(directory)
        workspace = Workspace(directory)
        setting_table.get_or_create_study_id(workspace)
        if is_new_study:
            from aufeat.study.predictors import model_registry  # It is slow to import, and rarely needed here.

            model_registry.initialize_study_starter(workspace)
        elif has_pending_migrations:
            from aufeat.study.library import media_files

            # A restore leaves an older backup unmigrated, so it could not queue the analyses of its files.
            media_files.requeue_missing_analyses(workspace)
    except DatabaseError as error:
        raise StorageError(f"The study in {directory} cannot be opened. {format_error(error)}") from error
    purge.resume_pending_purge(directory)
    return workspace


def open_existing_workspace(directory: Path) -> Workspace:
    """Like `open_workspace`, but raise NotFoundError if `directory` holds no study."""
    require_study(directory)
    return open_workspace(directory)
