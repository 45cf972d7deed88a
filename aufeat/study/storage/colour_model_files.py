"""The colour model's file. It can be a gigabyte, so writing it to the database would block the coders' saves."""

from pathlib import Path

from aufeat.study.storage import paths
from aufeat.study.storage.database import StudyDatabase, open_database
from aufeat.study.storage.tables.predictors import colour_model_table


def list_colour_model_paths(workspace_directory: Path, database: StudyDatabase) -> list[Path]:
    """Return the path of the colour model that `database` refers to, as a list of at most one."""
    record = colour_model_table.find_colour_model(database)
    if record is None or record.training_media_ids is None:
        return []
    return [paths.get_colour_model_path(workspace_directory, record.id)]


def delete_orphaned_colour_models(workspace_directory: Path) -> None:
    """Delete the colour models' files that the database does not refer to."""
    existing_paths = set(paths.list_colour_model_files(workspace_directory))
    if not existing_paths:
        return
    # The write lock is needed, since a new model's file is renamed just before its row is committed.
    with open_database(paths.get_database_path(workspace_directory)) as database, database.transaction():
        for path in existing_paths.difference(list_colour_model_paths(workspace_directory, database)):
            path.unlink(missing_ok=True)
