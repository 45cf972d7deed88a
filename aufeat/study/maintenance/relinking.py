"""Find media files that have moved, by their content hashes."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from aufeat.errors import MediaError
from aufeat.media.discovery import find_media_files, is_image
from aufeat.media.image_sequence import find_sequence_directories, is_sequence_path
from aufeat.media.source import compute_content_hash
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobState
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.files import write_atomically
from aufeat.utils.progress import ProgressCallback


def relink_media_files(
    workspace: Workspace,
    missing_files: Sequence[MediaFile],
    search_directories: Sequence[Path],
    on_progress: ProgressCallback,
) -> dict[int, Path]:
    """Search for `missing_files`, and return the path at which each relinked one was found, by media id.

    A file that was added in place gets its new path, and an upload is copied back into the workspace.
    """
    match_by_media_id = _search_by_content(workspace, missing_files, search_directories, on_progress)
    matched_files = [media_file for media_file in missing_files if media_file.id in match_by_media_id]
    new_path_by_media_id = {}
    for media_file in matched_files:
        if media_file.is_in_place:
            new_path_by_media_id[media_file.id] = str(match_by_media_id[media_file.id])
        else:
            with write_atomically(media_file.source_path) as temp_path:
                shutil.copyfile(match_by_media_id[media_file.id], temp_path)
    with workspace.transaction():
        # Adding the moved directory again leaves duplicates that failed before they were hashed, and hold the paths.
        for new_path in new_path_by_media_id.values():
            media_table.delete_unanalyzed_media_at_path(workspace, new_path)
        for media_id in _find_path_conflicts(workspace, new_path_by_media_id):
            del match_by_media_id[media_id]
            del new_path_by_media_id[media_id]
        media_table.set_media_paths(workspace, new_path_by_media_id)
        for media_file in matched_files:
            if media_file.id in match_by_media_id and media_file.analysis_state == JobState.FAILED:
                job_table.enqueue_analysis(workspace, media_file.id)
    return match_by_media_id


def _search_by_content(
    workspace: Workspace,
    missing_files: Sequence[MediaFile],
    search_directories: Sequence[Path],
    on_progress: ProgressCallback,
) -> dict[int, Path]:
    unmatched_by_hash = {media_file.content_hash: media_file for media_file in missing_files if media_file.content_hash}
    if not unmatched_by_hash:
        return {}
    candidate_paths = set(_iter_candidate_paths(workspace, list(unmatched_by_hash.values()), search_directories))
    # Most files keep their names, so hashing those first usually avoids hashing the rest.
    old_names = {media_file.source_path.name for media_file in missing_files}
    ordered_paths = sorted(candidate_paths, key=lambda path: (path.name not in old_names, path))
    match_by_media_id = {}
    for index, path in enumerate(ordered_paths):
        on_progress(index / len(ordered_paths))
        with suppress(OSError, MediaError):
            if media_file := unmatched_by_hash.pop(compute_content_hash(path), None):
                match_by_media_id[media_file.id] = path
        if not unmatched_by_hash:
            break
    return match_by_media_id


def _iter_candidate_paths(
    workspace: Workspace, missing_files: Sequence[MediaFile], search_directories: Sequence[Path]
) -> Iterator[Path]:
    """Yield the videos, images and image sequences outside the workspace that are of a missing file's type."""
    frame_rate_suffixes = set()
    is_still_values = set()
    for media_file in missing_files:
        if is_sequence_path(media_file.source_path):
            frame_rate_suffixes.add(media_file.source_path.suffix)
        else:
            is_still_values.add(media_file.is_still)
    for directory in search_directories:
        all_paths = find_media_files(directory.resolve())
        file_paths = [path for path in all_paths if not path.is_relative_to(workspace.directory)]
        yield from (path for path in file_paths if is_image(path) in is_still_values)
        for suffix in frame_rate_suffixes:
            for sequence_directory in find_sequence_directories(file_paths):
                yield sequence_directory / f"{sequence_directory.name}{suffix}"


def _find_path_conflicts(workspace: Workspace, new_path_by_media_id: Mapping[int, str]) -> set[int]:
    """Return the media files whose new path belongs to a file that does not move, or that has a conflict itself."""
    holder_by_media_id = {
        media_id: media_table.find_media_id_by_path(workspace, new_path)
        for media_id, new_path in new_path_by_media_id.items()
    }
    conflicts: set[int] = set()
    stationary_ids = {holder for holder in holder_by_media_id.values() if holder} - new_path_by_media_id.keys()
    while stationary_ids:
        stationary_ids = {media_id for media_id, holder in holder_by_media_id.items() if holder in stationary_ids}
        stationary_ids -= conflicts
        conflicts |= stationary_ids
    return conflicts
