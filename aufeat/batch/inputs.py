"""Expansion of the paths given to `aufeat analyze` into input files."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from aufeat.media.discovery import find_media_files
from aufeat.media.image_sequence import find_media_and_sequences, find_sequence_directories


@dataclass(frozen=True)
class BatchInputs:
    """The inputs of a batch, and the directories that the user should be warned about."""

    paths: list[Path]
    """Each video, image or image sequence once, spelled as it was first given."""
    empty_directories: list[Path]
    numbered_image_directories: Collection[Path]
    """Directories whose images are read one by one, but look like the frames of a video."""


def find_input_files(paths: Sequence[Path], fps: float | None) -> BatchInputs:
    """Replace each directory in `paths` with the media in it and in its subdirectories.

    Numbered photos cannot be told from numbered frames, so a directory of them is one video only if `fps` is given.
    """
    path_by_resolved_path: dict[Path, Path] = {}
    empty_directories = []
    discovered_paths: list[Path] = []
    for path in paths:
        media_paths = [path]
        if path.is_dir():
            media_paths = find_media_and_sequences(path, fps) if fps else find_media_files(path)
            discovered_paths += media_paths
            if not media_paths:
                empty_directories.append(path)
        for media_path in media_paths:
            path_by_resolved_path.setdefault(media_path.resolve(), media_path)
    numbered_image_directories = [] if fps else list(find_sequence_directories(discovered_paths))
    return BatchInputs(list(path_by_resolved_path.values()), empty_directories, numbered_image_directories)
