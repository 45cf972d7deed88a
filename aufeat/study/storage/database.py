"""Connections to a workspace's SQLite database, and the primitives that the table modules query it with."""

import json
import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from sqlite_utils import Database

from aufeat.errors import NotFoundError
from aufeat.study.storage import location, paths

BUSY_TIMEOUT_SECONDS = 30
# A commit is on the disk when it returns, on macOS too, and deleted content is overwritten.
PRAGMAS = """
PRAGMA foreign_keys = ON;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
"""

# The driver's exceptions, for the packages that do not import it. They are deliberately not wrapped in AufeatError:
# a browser discards an edit that fails with an AufeatError, but retries one that fails on a full disk.
DatabaseError = sqlite3.DatabaseError
DatabaseUnavailableError = sqlite3.OperationalError
ConstraintViolationError = sqlite3.IntegrityError

TextTransform = Callable[[str], str]


def get_utc_timestamp() -> str:
    """Return the current time as the database stores times: ISO 8601 in UTC, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def encode_ids(ids: Iterable[int]) -> str:
    """Return the parameter for `IN (SELECT value FROM json_each(?))`, which accepts any number of `ids`."""
    return json.dumps(list(ids))


def require_study(workspace_directory: Path) -> None:
    """Raise NotFoundError unless `workspace_directory` has a database, and StorageError if it has been moved."""
    location.require_not_moved(workspace_directory)
    if not paths.get_database_path(workspace_directory).exists():
        raise NotFoundError(f"There is no study at {workspace_directory}. Name the folder of its workspace.")


def format_database_uri(path: PurePath) -> str:
    """Return the SQLite URI of the absolute `path`. SQLite refuses `as_uri()` of a UNC path, which has an authority."""
    posix_path = path.as_posix()
    return "file://" + quote(os.fsencode(posix_path if posix_path.startswith("/") else f"/{posix_path}"), safe="/:")


def open_connection(path: Path) -> sqlite3.Connection:
    """Open the database at `path` for reading and writing, with `PRAGMAS` applied."""
    connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS)
    try:
        connection.executescript(PRAGMAS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


class StudyDatabase:
    """A study's database, with one lazily opened connection for each thread.

    Outside `aufeat.study.storage`, use only `transaction` and `close`, and query it through the table modules.
    """

    def __init__(self, path: Path, connect: Callable[[Path], sqlite3.Connection] = open_connection) -> None:
        self.database_path = path
        self._connect = connect
        self._thread_local = threading.local()

    @property
    def db(self) -> Database:
        """This thread's connection."""
        if not hasattr(self._thread_local, "db"):
            self._thread_local.db = Database(self._connect(self.database_path))
        return self._thread_local.db

    def close(self) -> None:
        """Close this thread's connection. The next query opens a new one."""
        if hasattr(self._thread_local, "db"):
            self._thread_local.db.close()
            del self._thread_local.db

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        """Commit the block's writes together, or roll them back if it raises. A nested block joins the outer one.

        The write lock is taken first, since a transaction that reads and then writes would fail rather than wait.
        """
        db = self.db
        if db.conn.in_transaction:
            yield db
            return
        db.conn.execute("BEGIN IMMEDIATE")
        with db.conn:
            yield db

    def fetch_tuples(self, sql: str, *parameters: object) -> list[Any]:
        """Return all rows, as tuples."""
        return self.db.conn.execute(sql, parameters).fetchall()

    def fetch_rows(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        """Return all rows, as dictionaries by column name."""
        return list(self.db.query(sql, parameters))

    def fetch_column(self, sql: str, *parameters: object) -> list[Any]:
        """Return the first column of all rows."""
        return [row[0] for row in self.fetch_tuples(sql, *parameters)]

    def fetch_value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        rows = self.fetch_tuples(sql, *parameters)
        return rows[0][0] if rows else None

    def execute(self, sql: str, *parameters: object) -> int:
        """Run a writing statement in a transaction, and return the number of rows that it changed."""
        with self.transaction() as db:
            return db.conn.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, parameter_rows: Iterable[Sequence[object]]) -> None:
        """Run a writing statement once for each of `parameter_rows`, in one transaction."""
        with self.transaction() as db:
            db.conn.executemany(sql, parameter_rows)

    def execute_insert(self, sql: str, *parameters: object) -> int:
        """Run a statement that inserts one row, and return that row's id."""
        with self.transaction() as db:
            row_id = db.conn.execute(sql, parameters).lastrowid
        assert row_id is not None
        return row_id

    def transform_column(self, select_sql: str, update_sql: str, transform: TextTransform) -> None:
        """Apply `transform` to a text column, and write the values that it changes.

        `select_sql` returns a row id and the text. `update_sql` takes the new text and the row id.
        """
        with self.transaction():
            for row_id, text in self.fetch_tuples(select_sql):
                new_text = transform(text)
                if new_text != text:
                    self.execute(update_sql, new_text, row_id)


@contextmanager
def open_database(path: Path) -> Iterator[StudyDatabase]:
    """Yield the database at `path` on a connection of its own, which is closed after the block."""
    with closing(StudyDatabase(path)) as database:
        yield database


@contextmanager
def open_read_only(path: Path) -> Iterator[StudyDatabase]:
    """Yield the database at `path` for a brief inspection that changes no byte in its directory.

    An ordinary reader would create the write-ahead log's two files, or checkpoint the log.
    """
    wal_path = path.with_name(f"{path.name}-wal")
    wal_index_path = path.with_name(f"{path.name}-shm")
    if wal_path.exists() and not wal_index_path.exists():
        # SQLite cannot read a write-ahead log without creating its index, so read a copy.
        with tempfile.TemporaryDirectory(prefix="aufeat-") as temp_directory:
            shutil.copy(wal_path, temp_directory)
            copy_path = Path(shutil.copy(path, temp_directory))
            with closing(StudyDatabase(copy_path, sqlite3.connect)) as database:
                yield database
        return
    uri_options = "mode=ro&readonly_shm=1" if wal_path.exists() else "immutable=1"

    def connect_read_only(database_path: Path) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{format_database_uri(database_path.resolve())}?{uri_options}", BUSY_TIMEOUT_SECONDS, uri=True
        )

    with closing(StudyDatabase(path, connect_read_only)) as database:
        yield database
