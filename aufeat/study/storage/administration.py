"""Operations on a database as a whole: integrity checks, snapshots, compaction and a search of all its text."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from aufeat.study.storage.database import StudyDatabase, open_database


def list_table_names(database: StudyDatabase) -> list[str]:
    return database.fetch_column("SELECT name FROM sqlite_master WHERE type = 'table'")


def find_corruption(database: StudyDatabase) -> str | None:
    """Read every page, and return SQLite's description of the first corruption, or None."""
    try:
        result = database.fetch_value("PRAGMA integrity_check(1)")
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if result == "ok" else result.splitlines()[-1]


def list_foreign_key_violations(database: StudyDatabase) -> list[str]:
    """Return the table name of each row that refers to a missing row."""
    return database.fetch_column("PRAGMA foreign_key_check")


def is_disk_error(error: Exception) -> bool:
    """Return whether `error` is SQLite's report of a full or failing disk, and not of the database's content."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))


def enable_write_ahead_log(database: StudyDatabase) -> None:
    database.fetch_value("PRAGMA journal_mode = WAL")


def write_snapshot(database: StudyDatabase, output_path: Path) -> None:
    """Write a consistent copy of `database`, without its free pages, to `output_path`. Writers are not blocked."""
    database.db.conn.execute("VACUUM INTO ?", [str(output_path)])


def write_read_only_snapshot(database: StudyDatabase, output_path: Path) -> None:
    """Like `write_snapshot`, for a read-only connection, where SQLite's VACUUM INTO fails on generated columns."""
    with open_database(output_path) as snapshot:
        database.db.conn.backup(snapshot.db.conn)
        snapshot.fetch_value("PRAGMA journal_mode = DELETE")
        vacuum_database(snapshot)


def vacuum_database(database: StudyDatabase) -> None:
    """Rewrite `database` without its free pages and the unused space in other pages, which may hold deleted data."""
    database.db.conn.execute("VACUUM")


def truncate_write_ahead_log(database: StudyDatabase, timeout_seconds: float) -> bool:
    """Checkpoint and empty the write-ahead log. Return False if a reader still uses it after `timeout_seconds`.

    Writers are blocked while it waits. The timeout stays set on this connection.
    """
    database.fetch_value(f"PRAGMA busy_timeout = {timeout_seconds * 1000:.0f}")
    is_blocked = database.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_blocked


def search_text_columns(database: StudyDatabase, substring: str) -> Iterator[tuple[str, str]]:
    """Yield the table name and each distinct value of every text column that contains `substring`.

    Case is ignored in ASCII letters only.
    """
    for table in database.db.tables:
        for column in table.columns:
            if column.type == "TEXT":
                sql = f'SELECT DISTINCT "{column.name}" FROM "{table.name}" WHERE "{column.name}" LIKE ?'
                for value in database.fetch_column(sql, f"%{substring}%"):
                    yield table.name, str(value)
