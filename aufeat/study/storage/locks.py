"""File locks that keep operations on a whole workspace from overlapping each other, or the running app."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from aufeat.errors import StorageError
from aufeat.study.storage import paths

LOCK_TIMEOUT_SECONDS = 10


class LockTimeoutError(StorageError):
    """Another process or thread held the maintenance lock for longer than the timeout."""


def is_workspace_writable(workspace_directory: Path) -> bool:
    """Return False if permissions or a read-only disk prevent taking its locks or writing its database."""
    file_paths = paths.get_database_path(workspace_directory), paths.get_maintenance_lock_path(workspace_directory)
    if not all(os.access(path, os.W_OK) for path in (workspace_directory, *file_paths) if path.exists()):
        return False
    # On Windows, os.access ignores access control lists.
    probe_path = workspace_directory / f".{uuid.uuid4().hex}"
    try:
        probe_path.touch()
        probe_path.unlink()
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    return True


def is_app_running(workspace_directory: Path) -> bool:
    """Return whether a job supervisor holds the app lock of `workspace_directory`."""
    lock_path = paths.get_app_lock_path(workspace_directory)
    if not lock_path.exists():
        return False
    try:
        with FileLock(lock_path, blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def acquire_maintenance_lock(workspace_directory: Path, timeout_seconds: float | None = None) -> Iterator[None]:
    """Hold the lock that serializes backup, migration and erasure, so that no backup copies a half-erased person.

    Raise LockTimeoutError after `timeout_seconds`, which defaults to `LOCK_TIMEOUT_SECONDS`.
    """
    lock = FileLock(paths.get_maintenance_lock_path(workspace_directory))
    try:
        lock.acquire(LOCK_TIMEOUT_SECONDS if timeout_seconds is None else timeout_seconds)
    except Timeout:
        raise LockTimeoutError(
            "The study is being backed up or upgraded, or a participant is being erased. Try again after that."
        ) from None
    try:
        yield
    finally:
        lock.release()
