"""The numbered migration scripts in `db/`: which of them a database lacks, and how they are applied."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations

from aufeat.errors import StorageError
from aufeat.study.storage import administration, paths
from aufeat.study.storage.database import StudyDatabase, open_database, open_read_only
from aufeat.utils.files import get_resource_directory


def list_migration_scripts() -> list[Path]:
    """Return all migration scripts, in the order in which they are applied."""
    return sorted(get_resource_directory("db").glob("*.sql"))


def list_pending_migrations(database: StudyDatabase) -> list[Path]:
    """Return the scripts that `database` lacks. Raise StorageError if it is another program's, or a newer aufeat's."""
    scripts = list_migration_scripts()
    table_names = administration.list_table_names(database)
    if not table_names:
        return scripts
    if "_sqlite_migrations" not in table_names:
        raise StorageError(f"This {paths.DATABASE_FILENAME} is not a database of aufeat's. Choose another folder.")
    applied_names = set(database.fetch_column("SELECT name FROM _sqlite_migrations"))
    if applied_names - {script.stem for script in scripts}:
        raise StorageError("This study was saved by a newer aufeat. Upgrade aufeat to open it. Nothing was changed.")
    return [script for script in scripts if script.stem not in applied_names]


def read_pending_migrations(workspace_directory: Path) -> list[Path]:
    """Return the scripts that a workspace's database lacks, without changing it: all, if it is missing or empty."""
    database_path = paths.get_database_path(workspace_directory)
    if not database_path.exists() or not database_path.stat().st_size:
        return list_migration_scripts()
    try:
        with open_read_only(database_path) as database:
            return list_pending_migrations(database)
    except (sqlite3.DatabaseError, FileNotFoundError):
        # Another process may have opened or closed the database during the read, so retry once.
        with open_read_only(database_path) as database:
            return list_pending_migrations(database)


def apply_migrations(workspace_directory: Path, scripts: list[Path]) -> None:
    """Apply `scripts` in one transaction, so that the older aufeat still opens a study whose migration failed."""
    migrations = Migrations("aufeat")
    for script in scripts:
        _register_script(migrations, script)
    with open_database(paths.get_database_path(workspace_directory)) as database:
        administration.enable_write_ahead_log(database)
        # A table is rebuilt by dropping it, which would cascade to every row that refers to it.
        database.db.execute("PRAGMA foreign_keys = OFF")
        with database.db.atomic():
            violation_count = len(administration.list_foreign_key_violations(database))
            migrations.apply(database.db)
            if len(administration.list_foreign_key_violations(database)) > violation_count:
                raise sqlite3.IntegrityError("the migration would leave rows that refer to missing rows")


def _register_script(migrations: Migrations, script: Path) -> None:
    @migrations(name=script.stem)
    def run_script(db: Database) -> None:
        db.executescript(script.read_text(encoding="utf-8"))
