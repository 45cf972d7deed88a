"""Check that a study's database, media, models and arrays exist and are unchanged, and repair what can be repaired."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

import numpy as np

from aufeat.errors import DATABASE_CORRUPT_MESSAGE, AufeatError, MediaError, NotFoundError, StorageError, format_error
from aufeat.media.image_sequence import is_sequence_path
from aufeat.media.source import compute_content_hash
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.maintenance import purge, relinking
from aufeat.study.predictors import colour_model, model_registry
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.predictors.feature_backfill import requeue_files_missing_features
from aufeat.study.storage import administration, colour_model_files, locks, paths
from aufeat.study.storage.database import open_database
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobState
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import INDEX_FILENAME, MediaTracks, get_chunk_path
from aufeat.utils.files import TEMP_FILE_GLOB, delete_path, find_stale_paths
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

# No file that is still being written goes unmodified for this long.
ABANDONED_FILE_SECONDS = 3600
_ARRAY_READ_ERRORS = OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile


class FindingKind(Enum):
    # Errors.
    DANGLING_REFERENCES = auto()
    UNFINISHED_ERASURE = auto()
    CORRUPT_MODEL = auto()
    CORRUPT_COLOUR_MODEL = auto()
    MISSING_MEDIA = auto()
    MODIFIED_MEDIA = auto()
    UNREADABLE_MEDIA = auto()
    # Repairs.
    FINISHED_ERASURE = auto()
    RELINKED_MEDIA = auto()
    REQUEUED_ANALYSIS = auto()
    DELETED_ORPHANED_FILES = auto()


@dataclass(frozen=True)
class IntegrityFinding:
    """An error or a repair. `messages.describe_finding` shows which fields each kind has."""

    kind: FindingKind
    subject: str = ""
    """The name of the table or media file, or the model's id."""
    path: Path | None = None
    cause: str = ""
    """The message of the underlying exception."""
    file_count: int = 0


@dataclass
class IntegrityReport:
    media_count: int = 0
    model_count: int = 0
    errors: list[IntegrityFinding] = field(default_factory=list)
    repairs: list[IntegrityFinding] = field(default_factory=list)
    missing_media_count: int = 0
    """The number of errors that a search for moved files might repair."""


def check_integrity(
    workspace: Workspace, search_directories: Sequence[Path] = (), on_progress: ProgressCallback = ignore_progress
) -> IntegrityReport:
    """Check and repair a workspace. Missing or modified media files are searched for in `search_directories`.

    Raise StorageError if the database is corrupt.
    """
    for directory in search_directories:
        if not directory.is_dir():
            raise NotFoundError(f"There is no folder at “{directory}”. Type its full path on this computer.")
    report = IntegrityReport()
    _check_database(workspace, report)
    _finish_pending_erasure(workspace, report)
    _check_models(workspace, report)
    _check_media_files(workspace, search_directories, report, on_progress)
    deleted_count = delete_orphaned_files(workspace)
    if deleted_count:
        report.repairs.append(IntegrityFinding(FindingKind.DELETED_ORPHANED_FILES, file_count=deleted_count))
    on_progress(1)
    return report


def delete_orphaned_files(workspace: Workspace) -> int:
    """Delete the temporary files of killed processes and the arrays of deleted media files. Return their number."""
    temp_paths = [*workspace.directory.rglob(TEMP_FILE_GLOB), *paths.list_unfinished_model_paths(workspace.directory)]
    orphaned_paths = [
        *purge.list_orphaned_arrays_directories(workspace.directory),
        *find_stale_paths(ABANDONED_FILE_SECONDS, temp_paths),
    ]
    for path in orphaned_paths:
        with suppress(OSError):
            delete_path(path)
    with suppress(OSError):
        colour_model_files.delete_orphaned_colour_models(workspace.directory)
    return len(orphaned_paths)


def get_display_path(source_path: Path) -> Path:
    """Return the path by which the user knows a media file: for an image sequence, its directory."""
    return source_path.parent if is_sequence_path(source_path) else source_path


def _check_database(workspace: Workspace, report: IntegrityReport) -> None:
    # An existing connection's page cache could hide what the disk holds now.
    with open_database(workspace.database_path) as database:
        corruption = administration.find_corruption(database)
        if corruption:
            raise StorageError(f"{DATABASE_CORRUPT_MESSAGE} (SQLite reports: {corruption})")
        for table_name in sorted(set(administration.list_foreign_key_violations(database))):
            report.errors.append(IntegrityFinding(FindingKind.DANGLING_REFERENCES, table_name))


def _finish_pending_erasure(workspace: Workspace, report: IntegrityReport) -> None:
    if not purge.is_purge_pending(workspace.directory):
        return
    try:
        with locks.acquire_maintenance_lock(workspace.directory):
            purge.finish_purge(workspace.directory)
    except AufeatError as error:
        report.errors.append(IntegrityFinding(FindingKind.UNFINISHED_ERASURE, cause=str(error)))
    else:
        report.repairs.append(IntegrityFinding(FindingKind.FINISHED_ERASURE))


def _check_models(workspace: Workspace, report: IntegrityReport) -> None:
    for model_id, stored_model in model_registry.list_stored_models(workspace).items():
        report.model_count += 1
        try:
            model_registry.verify_model_files(workspace, stored_model)
        except (AufeatError, OSError):
            model_directory = paths.get_model_directory(workspace.directory, model_id)
            report.errors.append(IntegrityFinding(FindingKind.CORRUPT_MODEL, str(model_id), model_directory))
    for path in colour_model_files.list_colour_model_paths(workspace.directory, workspace):
        report.model_count += 1
        try:
            colour_model.read_colour_model_file(path)
        except AufeatError as error:
            report.errors.append(IntegrityFinding(FindingKind.CORRUPT_COLOUR_MODEL, path=path, cause=str(error)))


def _check_media_files(
    workspace: Workspace, search_directories: Sequence[Path], report: IntegrityReport, on_progress: ProgressCallback
) -> None:
    hashing_fraction = 0.5 if search_directories else 1
    all_files = media_files.search_media_files(workspace)
    error_by_media_id = {}
    for index, media_file in enumerate(all_files):
        on_progress(hashing_fraction * index / len(all_files))
        if error := _find_source_error(media_file):
            error_by_media_id[media_file.id] = error
    missing_files = [media_file for media_file in all_files if media_file.id in error_by_media_id]
    on_search_progress = scale_progress(on_progress, hashing_fraction, 1)
    matches = relinking.relink_media_files(workspace, missing_files, search_directories, on_search_progress)
    for media_id, path in matches.items():
        media_name = error_by_media_id.pop(media_id).subject
        report.repairs.append(IntegrityFinding(FindingKind.RELINKED_MEDIA, media_name, get_display_path(path)))
    # The library is read again, since coders may have removed a file meanwhile.
    for media_file in media_files.search_media_files(workspace):
        report.media_count += 1
        if media_file.id in error_by_media_id:
            report.errors.append(error_by_media_id[media_file.id])
            report.missing_media_count += 1
        elif media_file.analysis_state == JobState.DONE:
            _repair_derived_files(workspace, media_file, report)
    with suppress(AufeatError, OSError):  # An unreadable model has its own finding.
        requeue_files_missing_features(workspace, load_active_predictor(workspace).required_features)


def _find_source_error(media_file: MediaFile) -> IntegrityFinding | None:
    display_path = get_display_path(media_file.source_path)
    missing_error = IntegrityFinding(FindingKind.MISSING_MEDIA, media_file.name, display_path)
    try:
        if media_file.content_hash is None:  # It was added in place, and its analysis has not started.
            return None if display_path.exists() else missing_error
        content_hash = compute_content_hash(media_file.source_path)
    except (FileNotFoundError, NotADirectoryError, MediaError):
        return missing_error
    except OSError as error:
        return replace(missing_error, kind=FindingKind.UNREADABLE_MEDIA, cause=error.strerror or format_error(error))
    if content_hash != media_file.content_hash:
        return replace(missing_error, kind=FindingKind.MODIFIED_MEDIA)
    return None


def _repair_derived_files(workspace: Workspace, media_file: MediaFile, report: IntegrityReport) -> None:
    """Delete a media file's corrupt derived files, and queue the analysis that recomputes them."""
    corrupt_paths = _find_corrupt_derived_files(media_file)
    if not corrupt_paths:
        return
    # The index is written last, so without it the analysis recomputes whatever is missing.
    for path in (*corrupt_paths, media_file.arrays_directory / INDEX_FILENAME):
        path.unlink(missing_ok=True)
    job_table.enqueue_analysis(workspace, media_file.id)
    report.repairs.append(IntegrityFinding(FindingKind.REQUEUED_ANALYSIS, media_file.name))


def _find_corrupt_derived_files(media_file: MediaFile) -> list[Path]:
    """Return the arrays and the playback copy that cannot be read, or that are required and missing."""
    arrays_directory = media_file.arrays_directory
    corrupt_paths = [path for path in arrays_directory.glob("[!.]*.np[yz]") if _is_corrupt_array_file(path)]
    try:
        chunk_paths = [get_chunk_path(arrays_directory, index) for index in MediaTracks(arrays_directory).chunk_indices]
    except _ARRAY_READ_ERRORS:
        corrupt_paths.append(arrays_directory / INDEX_FILENAME)
    else:
        corrupt_paths += [path for path in chunk_paths if not path.exists()]
    if not media_file.playback_path.exists() or not media_file.playback_path.stat().st_size:
        corrupt_paths.append(media_file.playback_path)
    return corrupt_paths


def _is_corrupt_array_file(path: Path) -> bool:
    try:
        if path.suffix == ".npz":
            zipfile.ZipFile(path).close()
        else:
            np.load(path, mmap_mode="r")
    except FileNotFoundError:
        return False  # A cached file may be evicted at any time.
    except _ARRAY_READ_ERRORS:
        return True
    return False
