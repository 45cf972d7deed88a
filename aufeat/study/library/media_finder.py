"""Look up a media file by a name from an imported table."""

import re
import unicodedata
from collections import defaultdict
from pathlib import PureWindowsPath

from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.workspace import Workspace


def split_folded_path(path: str) -> tuple[str, ...]:
    """Return the components of a Windows or POSIX `path`, in Unicode form NFC and case-folded."""
    folded_path = unicodedata.normalize("NFC", path).casefold()
    return tuple(component for component in re.split(r"[\\/]", folded_path) if component)


class MediaFileFinder:
    """An index of the library by file name. A name matches with or without its directories and extension."""

    def __init__(self, workspace: Workspace) -> None:
        self.media_files_by_name = media_files.get_media_files_by_unique_name(workspace)
        self._candidates_by_filename: dict[str, list[MediaFile]] = defaultdict(list)
        for media_file in self.media_files_by_name.values():
            filenames = {split_folded_path(media_file.name)[-1], split_folded_path(media_file.path)[-1]}
            for filename in filenames | {_remove_extension(filename) for filename in filenames}:
                self._candidates_by_filename[filename].append(media_file)

    def find_media_file(self, name: str) -> MediaFile | None:
        """Return the media file that `name` refers to, or None if it matches no file or several."""
        components = split_folded_path(name)
        if name in self.media_files_by_name or not components:
            return self.media_files_by_name.get(name)
        *directories, filename = components
        for key in filename, _remove_extension(filename):
            candidates = self._candidates_by_filename.get(key, [])
            matches = [candidate for candidate in candidates if _has_matching_directories(candidate, directories)]
            if matches:
                return matches[0] if len(matches) == 1 else None
        return None


def _remove_extension(filename: str) -> str:
    return PureWindowsPath(filename).stem


def _has_matching_directories(media_file: MediaFile, directories: list[str]) -> bool:
    """Compare `directories` with those in the file's name, from the innermost outwards, as far as both go."""
    media_directories = split_folded_path(media_file.name)[:-1]
    pairs = zip(reversed(media_directories), reversed(directories), strict=False)
    return all(media_directory == directory for media_directory, directory in pairs)
