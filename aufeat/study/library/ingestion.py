"""Add uploads and directories to the library, and queue their analysis."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from aufeat.errors import AlreadyExistsError, InvalidInputError, NotFoundError, StorageError
from aufeat.media.discovery import MEDIA_SUFFIXES, find_media_files
from aufeat.media.image_sequence import find_media_and_sequences, is_sequence_path
from aufeat.media.source import compute_content_hash
from aufeat.study.library import media_files, people, source_changes
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage import paths
from aufeat.study.storage.database import get_utc_timestamp
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.library import face_table, media_table, media_usage
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.files import PRIVATE_FILE_MODE, create_private_directory, rename_durably, sync_to_disk

BYTES_PER_GIGABYTE = 10**9
MAX_UPLOAD_BYTES = 200 * BYTES_PER_GIGABYTE
MAX_DIRECTORY_FILES = 50_000
# Free disk space that uploads may not use, so that the database can still be written.
RESERVED_DISK_BYTES = 200 * 10**6


class AddedDirectory(NamedTuple):
    """How many of a directory's media files were added, how many were in the library already, and which had changed."""

    added_count: int
    existing_count: int
    replaced_names: tuple[str, ...] = ()
    """Changed files that nobody had worked on, whose new version is analyzed."""
    conflicting_names: tuple[str, ...] = ()
    """Changed files that keep their earlier analysis, because labels or other work refer to it."""

    def describe_changes(self) -> list[str]:
        """Return one message for each changed file."""
        messages = [f"{name}: The file has changed, so it is analysed again." for name in self.replaced_names]
        return messages + [f"{name}: {source_changes.CHANGED_SOURCE_MESSAGE}" for name in self.conflicting_names]


def check_not_duplicate(workspace: Workspace, content_hash: str, media_id: int | None = None) -> None:
    """Raise AlreadyExistsError if a media file other than `media_id` has `content_hash`."""
    duplicate_name = media_table.find_duplicate_name(workspace, content_hash, media_id)
    if duplicate_name:
        raise AlreadyExistsError(f"The same file is already in the library, as {duplicate_name}.")


def get_temp_directory(workspace: Workspace, token: str) -> Path:
    """Return the directory for the import or export with the UUID `token`. The app deletes it when it next starts."""
    return paths.get_incoming_directory(workspace.directory) / uuid.UUID(token).hex


def clear_unfinished_uploads(workspace: Workspace) -> None:
    """Delete all unfinished uploads, and every directory from `get_temp_directory`."""
    shutil.rmtree(paths.get_incoming_directory(workspace.directory), ignore_errors=True)


def start_upload(workspace: Workspace, name: str, size_bytes: int) -> Path:
    """Check an upload's file type and size, and return the path to write it to before calling `finish_upload`."""
    if PureWindowsPath(name).suffix.lower() not in MEDIA_SUFFIXES:
        raise InvalidInputError("This is not a kind of video or image that aufeat reads. Save it as MP4, JPEG or PNG.")
    if size_bytes > MAX_UPLOAD_BYTES:
        raise InvalidInputError(
            f"Uploads are limited to {MAX_UPLOAD_BYTES // BYTES_PER_GIGABYTE} GB, and this file has "
            f"{size_bytes / BYTES_PER_GIGABYTE:,.1f} GB. Add its folder in place instead."
        )
    if size_bytes > shutil.disk_usage(workspace.directory).free - RESERVED_DISK_BYTES:
        raise StorageError(
            "The workspace's disk has no room for this file. Free some space, or add its folder in place."
        )
    incoming_directory = paths.get_incoming_directory(workspace.directory)
    create_private_directory(incoming_directory)
    upload_path = incoming_directory / uuid.uuid4().hex
    upload_path.touch(PRIVATE_FILE_MODE)
    return upload_path


def finish_upload(
    workspace: Workspace, upload_path: Path, name: str, person_name: str = "", is_demo: bool = False
) -> int:
    """Move the file at `upload_path` into the library, queue its analysis, and return its media id.

    The stored file is named by its content hash. `name`, which the client supplies, contributes only its suffix.
    """
    if not upload_path.stat().st_size:
        raise InvalidInputError("The file is empty. Copy it again from the original.")
    sync_to_disk(upload_path)
    content_hash = compute_content_hash(upload_path)
    create_private_directory(paths.get_uploads_directory(workspace.directory))
    client_path = PureWindowsPath(name)
    relative_path = paths.get_relative_upload_path(content_hash, client_path.suffix)
    with workspace.transaction():
        check_not_duplicate(workspace, content_hash)
        media_id = media_table.insert_media(
            workspace, client_path.name, relative_path, get_utc_timestamp(), content_hash, is_demo
        )
        _initialize_media_file(workspace, media_id, person_name)
        rename_durably(upload_path, workspace.directory / relative_path)
    return media_id


def parse_user_path(path_text: str) -> Path:
    """Return the absolute path that a user typed, without the quotes that Windows' "Copy as path" adds."""
    return Path(path_text.strip().strip("\"'")).expanduser().resolve()


def parse_user_directory(path_text: str) -> Path:
    """Return `parse_user_path(path_text)`. Raise NotFoundError if the text is blank or names no directory."""
    directory = parse_user_path(path_text)
    if not path_text.strip("\"' ") or not directory.is_dir():
        raise NotFoundError(f"There is no folder at “{path_text}”. Type its full path on this computer.")
    return directory


def add_directory(
    workspace: Workspace, path_text: str, should_name_people_by_subdirectory: bool = False, fps: float | None = None
) -> AddedDirectory:
    """Add the media files under the directory `path_text` without copying them, and queue their analysis.

    With `fps`, each directory of numbered images is one video. With `should_name_people_by_subdirectory`, each file's
    person is named after the top-level subdirectory that contains it. A file whose content has changed since it was
    added is analyzed again, unless that would lose work.
    """
    directory = parse_user_directory(path_text)
    media_paths = find_media_and_sequences(directory, fps) if fps else find_media_files(directory)
    files = []
    for path in media_paths:
        if path.is_relative_to(workspace.directory):
            continue
        subdirectories = path.relative_to(directory).parts[:-1]
        person_name = subdirectories[0] if should_name_people_by_subdirectory and subdirectories else ""
        files.append((path, get_relative_media_name(directory, path), person_name))
    if not files:
        raise NotFoundError(f"There are no videos or images in {directory}.")
    changed_files = source_changes.find_changed_files(workspace, [path for path, _, _ in files])
    replaced_names, conflicting_names = [], []
    # In one transaction, so that no analysis takes a renamed file for a duplicate of its outdated entry.
    with workspace.transaction():
        added_count = add_files_in_place(workspace, files)
        for media_file in changed_files:
            if media_usage.has_user_work(workspace, media_file.id):
                job_table.set_analysis_warning(workspace, media_file.id, source_changes.CHANGED_SOURCE_MESSAGE)
                conflicting_names.append(media_file.name)
            elif media_table.has_media(workspace, media_file.id):
                _replace_media_file(workspace, media_file)
                replaced_names.append(media_file.name)
    existing_count = len(files) - added_count - len(changed_files)
    return AddedDirectory(added_count, existing_count, tuple(replaced_names), tuple(conflicting_names))


def _replace_media_file(workspace: Workspace, media_file: MediaFile) -> None:
    """Add the original again with the same name, person and condition. The new id invalidates open pages and caches."""
    person_name = people.get_person_names_by_face(workspace, media_file.id).get(0, "")
    condition = media_usage.get_condition(workspace, media_file.id)
    media_files.remove_media_file(workspace, media_file)
    media_id = media_table.insert_media(workspace, media_file.name, media_file.path, get_utc_timestamp())
    media_table.set_condition(workspace, [media_id], condition)
    _initialize_media_file(workspace, media_id, person_name)


def get_relative_media_name(directory: Path, path: Path) -> str:
    """Return the library's name for `path`, which is under `directory`. An image sequence has its directory's name."""
    named_path = path.parent if is_sequence_path(path) else path
    return directory.name if named_path == directory else named_path.relative_to(directory).as_posix()


def add_files_in_place(workspace: Workspace, files: Iterable[tuple[Path, str, str]]) -> int:
    """Add `files`, each (path, media name, person name), without copying them. Return the number that were new."""
    added_at = get_utc_timestamp()
    with workspace.transaction():
        existing_paths = media_table.get_media_paths(workspace)
        new_files = [(path, name, person_name) for path, name, person_name in files if str(path) not in existing_paths]
        if len(new_files) > MAX_DIRECTORY_FILES:
            raise InvalidInputError(
                f"At most {MAX_DIRECTORY_FILES:,} videos and images can be added at once, and the folder has "
                f"{len(new_files):,} new ones. Add its subfolders one at a time."
            )
        for path, name, person_name in new_files:
            media_id = media_table.insert_media(workspace, name, str(path), added_at)
            _initialize_media_file(workspace, media_id, person_name)
    return len(new_files)


def _initialize_media_file(workspace: Workspace, media_id: int, person_name: str) -> None:
    """Add a row for face 0, so that it can be named before it has been detected, and queue the analysis."""
    face_table.insert_faces(workspace, media_id, [0])
    people.set_person_name(workspace, media_id, 0, person_name)
    job_table.enqueue_analysis(workspace, media_id)
