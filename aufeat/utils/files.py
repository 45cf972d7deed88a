"""File system helpers: packaged resources, atomic writes and durable renames."""

import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
PRIVATE_DIRECTORY_MODE = 0o700
PRIVATE_FILE_MODE = 0o600
HEX_DIGIT_GLOB = "[0-9a-f]"
TEMP_FILE_GLOB = f".{HEX_DIGIT_GLOB * 32}*"
"""Matches the temporary file that `write_atomically` leaves if its process is killed."""


def get_resource_directory(name: str) -> Path:
    """Return the directory `name` ("models" or "db"): inside the package in a wheel, beside it in a checkout."""
    installed_directory = PACKAGE_DIRECTORY / name
    return installed_directory if installed_directory.is_dir() else PACKAGE_DIRECTORY.parent / name


@contextmanager
def write_atomically(path: Path, temp_directory: Path | None = None, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if the block succeeds. Readers never see a partial file.

    The temporary file is in `temp_directory`, which must be on the same file system and defaults to the parent of
    `path`. It is created if it is missing. With `durable`, the file is synced before the rename and the directory
    after it, so both survive a power failure. Pass False only for files that can be computed again.
    """
    temp_path = (temp_directory or path.parent) / f".{uuid.uuid4().hex}{path.suffix}"
    create_directory(temp_path.parent, durable=durable)
    try:
        yield temp_path
        if durable:
            sync_to_disk(temp_path)
            rename_durably(temp_path, path)
        else:
            temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)


def create_directory(directory: Path, *, durable: bool = True) -> None:
    """Create `directory` and any missing ancestors. With `durable`, sync the parent of each new directory."""
    if directory.is_dir():
        return
    missing_directories = [path for path in (directory, *directory.parents) if not path.exists()]
    directory.mkdir(parents=True, exist_ok=True)
    if durable:
        for new_directory in missing_directories:
            sync_to_disk(new_directory.parent)


def create_private_directory(directory: Path) -> None:
    """Create `directory`, or restrict the existing one, so that only its owner can reach the files in it."""
    create_directory(directory.parent)
    if directory.is_dir():
        with suppress(OSError):  # It has another owner, or its file system has no permissions.
            directory.chmod(PRIVATE_DIRECTORY_MODE)
    else:
        directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)
        sync_to_disk(directory.parent)


def rename_durably(source: Path, destination: Path) -> None:
    """Rename the file or directory `source`, replacing any file at `destination`, and sync the new parent directory.

    Sync the content first: a power failure can otherwise keep the name and lose the bytes.
    """
    source.replace(destination)
    _sync_directory(destination.parent)


def sync_to_disk(path: Path) -> None:
    """Block until the disk holds the content of the file `path`, or the entries of the directory `path`."""
    if path.is_dir():
        _sync_directory(path)
    else:
        _open_and_fsync(path, os.O_RDWR)


def _sync_directory(directory: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot sync a directory.
        _open_and_fsync(directory, os.O_RDONLY)


def _open_and_fsync(path: Path, open_flags: int) -> None:
    descriptor = os.open(path, open_flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def delete_path(path: Path) -> None:
    """Delete the file, symbolic link or directory tree at `path`, if it exists."""
    while path.is_dir() and not path.is_symlink():
        with suppress(FileNotFoundError):  # Another process may be deleting the same tree.
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def find_stale_paths(min_age_seconds: float, paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each of `paths` that exists and was last modified more than `min_age_seconds` ago."""
    for path in paths:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > min_age_seconds:
                yield path


def find_unique_path(path: Path) -> Path:
    """Return `path` if it does not exist, or else the first of `<stem>-2`, `<stem>-3`, ... that does not."""
    candidate = path
    number = 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate
