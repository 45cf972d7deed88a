"""The second phase of an erasure: once the rows are deleted, delete the files and every trace in the database's files.

The content hashes to be deleted are first written to a journal, so that an interrupted erasure can be finished.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aufeat.errors import AufeatError, StorageError, format_error
from aufeat.study.maintenance import backups
from aufeat.study.storage import administration, colour_model_files, locks, paths
from aufeat.study.storage.database import DatabaseError, open_database
from aufeat.study.storage.tables.library import media_table
from aufeat.utils.files import TEMP_FILE_GLOB, delete_path, find_stale_paths, sync_to_disk, write_atomically

CHECKPOINT_TIMEOUT_SECONDS = 60
STARTUP_CHECKPOINT_TIMEOUT_SECONDS = 1
# Coders' saves are blocked while a checkpoint waits for a reader, so each attempt is short.
CHECKPOINT_ATTEMPT_SECONDS = 0.25
STALLED_UPLOAD_SECONDS = 600


def schedule_purge(workspace_directory: Path, content_hashes: Iterable[str]) -> None:
    """Add `content_hashes` to the journal. Call it before their rows' deletion is committed."""
    journal = sorted(_read_journal(workspace_directory).union(content_hashes))
    with write_atomically(paths.get_purge_journal_path(workspace_directory)) as temp_path:
        temp_path.write_text(json.dumps(journal), encoding="utf-8")


def is_purge_pending(workspace_directory: Path) -> bool:
    return paths.get_purge_journal_path(workspace_directory).exists()


def resume_pending_purge(workspace_directory: Path) -> None:
    """Try to finish an interrupted purge. A failure must not lock coders out, so only `aufeat check` reports it."""
    if is_purge_pending(workspace_directory):
        with suppress(AufeatError), locks.acquire_maintenance_lock(workspace_directory, timeout_seconds=0):
            finish_purge(workspace_directory, STARTUP_CHECKPOINT_TIMEOUT_SECONDS)


def finish_purge(workspace_directory: Path, timeout_seconds: float | None = None) -> None:
    """Delete the files, rewrite the database, empty the log and delete the journal.

    The caller holds the maintenance lock. Raise StorageError, and keep the journal, if the disk fails or another
    program still reads the database after `timeout_seconds`, which defaults to `CHECKPOINT_TIMEOUT_SECONDS`.
    """
    if timeout_seconds is None:
        timeout_seconds = CHECKPOINT_TIMEOUT_SECONDS
    try:
        delete_erased_files(workspace_directory)
        _rewrite_database(workspace_directory, timeout_seconds)
        # Tracebacks name files and people in more spellings than a search could find.
        with suppress(FileNotFoundError):
            os.truncate(paths.get_log_path(workspace_directory), 0)
        paths.get_purge_journal_path(workspace_directory).unlink(missing_ok=True)
    except (OSError, DatabaseError) as error:
        raise StorageError(
            f"The person has been removed from the study, but traces of them are still on the disk. "
            f"{format_error(error)} Checking the study, or starting aufeat, finishes the erasure."
        ) from error


def delete_erased_files(workspace_directory: Path) -> None:
    """Delete the journal's uploads, all orphaned arrays and colour models, and temporary files that may hold them."""
    # A hash that is still in the database belongs to an erasure that was never committed, or has been added again.
    erased_hashes = _read_journal(workspace_directory) - _read_content_hashes(workspace_directory)
    erased_paths = [
        *(path for path in paths.get_uploads_directory(workspace_directory).glob("*") if path.stem in erased_hashes),
        *list_orphaned_arrays_directories(workspace_directory),
        *paths.get_incoming_directory(workspace_directory).glob("*/"),  # Imports and exports in progress.
        *paths.list_unfinished_model_paths(workspace_directory),
        *_list_abandoned_uploads(workspace_directory),
    ]
    for path in erased_paths:
        delete_path(path)
    # Otherwise a power failure could restore a file after its journal has been deleted.
    for directory in {path.parent for path in erased_paths}:
        with suppress(FileNotFoundError):
            sync_to_disk(directory)
    colour_model_files.delete_orphaned_colour_models(workspace_directory)
    backups.delete_temp_directories(workspace_directory)


def list_orphaned_arrays_directories(workspace_directory: Path) -> list[Path]:
    """Return the arrays directories of media files that are no longer in the database."""
    # A directory is created after its row, so listing the directories first cannot take a new one for an orphan.
    hash_by_directory = paths.list_arrays_directories(workspace_directory)
    content_hashes = _read_content_hashes(workspace_directory)
    return [directory for directory, content_hash in hash_by_directory.items() if content_hash not in content_hashes]


def _read_journal(workspace_directory: Path) -> set[str]:
    if not is_purge_pending(workspace_directory):
        return set()
    return set(json.loads(paths.get_purge_journal_path(workspace_directory).read_bytes()))


def _read_content_hashes(workspace_directory: Path) -> set[str]:
    with open_database(paths.get_database_path(workspace_directory)) as database:
        return media_table.get_content_hashes(database)


def _list_abandoned_uploads(workspace_directory: Path) -> list[Path]:
    """Return the unfinished uploads. While the app runs, a recent one may be another person's, and is omitted."""
    upload_paths = [
        *paths.get_incoming_directory(workspace_directory).glob("*"),
        *paths.get_uploads_directory(workspace_directory).glob(TEMP_FILE_GLOB),
    ]
    if locks.is_app_running(workspace_directory):
        return list(find_stale_paths(STALLED_UPLOAD_SECONDS, upload_paths))
    return upload_paths


def _rewrite_database(workspace_directory: Path, timeout_seconds: float) -> None:
    """Remove deleted content from the database's pages, and then from its write-ahead log."""
    with open_database(paths.get_database_path(workspace_directory)) as database:
        administration.vacuum_database(database)
        deadline = time.monotonic() + timeout_seconds
        while not administration.truncate_write_ahead_log(database, CHECKPOINT_ATTEMPT_SECONDS):
            if time.monotonic() > deadline:
                raise StorageError(
                    "The person has been removed from the study, but another program is reading its database, which "
                    "keeps traces of them there. Close that program, then check the study to finish the erasure."
                )
            time.sleep(CHECKPOINT_ATTEMPT_SECONDS)
