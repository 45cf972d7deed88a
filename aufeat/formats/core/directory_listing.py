"""The recursive listing of a directory, which is scanned once and offered to each data set reader."""

import os
from dataclasses import dataclass
from pathlib import Path

from aufeat.errors import InvalidInputError
from aufeat.media.discovery import VIDEO_SUFFIXES, is_image

MAX_FILE_COUNT = 2_000_000


@dataclass(frozen=True)
class DirectoryListing:
    """The files in `directory` and its subdirectories."""

    directory: Path
    paths: list[Path]

    @classmethod
    def scan_directory(cls, directory: Path) -> "DirectoryListing":
        """List `directory` in sorted order, omitting hidden files and macOS archive metadata."""
        paths: list[Path] = []
        for parent, directory_names, filenames in os.walk(directory):
            directory_names[:] = sorted(name for name in directory_names if not name.startswith((".", "__MACOSX")))
            paths += [Path(parent, name) for name in sorted(filenames) if not name.startswith(".")]
            if len(paths) > MAX_FILE_COUNT:
                raise InvalidInputError(
                    f"{directory} holds more than {MAX_FILE_COUNT:,} files. Choose the data set's own folder."
                )
        return cls(directory, paths)

    @property
    def video_paths(self) -> list[Path]:
        return [path for path in self.paths if path.suffix.lower() in VIDEO_SUFFIXES]

    @property
    def image_paths(self) -> list[Path]:
        return [path for path in self.paths if is_image(path)]
