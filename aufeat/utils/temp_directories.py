"""Private temporary directories that a later process deletes if their own process is killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DIRECTORY_PREFIX = "aufeat-tracks-"
LOCK_FILENAME = "lock"
MARKER_FILENAME = "locked"
"""Created once the lock is held, so that a new directory is not mistaken for an abandoned one."""


@contextmanager
def open_temp_directory() -> Iterator[Path]:
    """Yield a directory in TMPDIR that only this user can read, and delete it afterwards."""
    from filelock import FileLock

    delete_abandoned_temp_directories()
    with ExitStack() as stack:
        directory = Path(tempfile.mkdtemp(prefix=DIRECTORY_PREFIX))
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        with suppress(OSError, NotImplementedError):  # The file system has no locks.
            stack.enter_context(FileLock(directory / LOCK_FILENAME))
            (directory / MARKER_FILENAME).touch()
        yield directory


def delete_abandoned_temp_directories() -> None:
    """Delete each of this user's directories from `open_temp_directory` whose process has ended."""
    with suppress(OSError):  # There is no usable TMPDIR.
        for directory in Path(tempfile.gettempdir()).glob(f"{DIRECTORY_PREFIX}*"):
            if _is_abandoned(directory):
                shutil.rmtree(directory, ignore_errors=True)


def _is_abandoned(directory: Path) -> bool:
    from filelock import FileLock

    try:
        if directory.is_symlink() or not (directory / MARKER_FILENAME).exists():
            return False
        with FileLock(directory / LOCK_FILENAME, timeout=0):
            return True
    except OSError:  # The lock is held, or the directory is another user's.
        return False
