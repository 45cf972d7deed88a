"""A reader that treats a directory of numbered images as one video.

A directory has no frame rate, so it is addressed by a sequence path: a name inside the directory that does not exist
on disk, and whose suffix gives the rate, such as `take/take.29_97fps`.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from aufeat.errors import MediaError
from aufeat.media.discovery import find_media_files, is_image
from aufeat.media.frame_conversion import letterbox_image
from aufeat.media.frames import MAX_DURATION_HOURS, MAX_DURATION_SECONDS, Frame
from aufeat.media.image import read_image
from aufeat.media.seeking import SeekPoint, SeekTable

FRAME_RATE_SUFFIX = re.compile(r"\.\d+(?:_\d+)?fps")
NUMBERED_STEM = re.compile(r"(?P<prefix>.*?)(?P<number>[0-9]+)")


def make_sequence_path(directory: Path, fps: float) -> Path:
    frame_rate = f"{fps:g}".replace(".", "_")
    return directory / f"{directory.resolve().name}.{frame_rate}fps"


def is_sequence_path(path: Path) -> bool:
    return FRAME_RATE_SUFFIX.fullmatch(path.suffix) is not None


def find_numbered_images(directory: Path) -> dict[int, Path]:
    """Return the images in `directory` by the number that ends their stem, in ascending order.

    The result is empty unless all stems have the same prefix and distinct numbers.
    """
    image_paths = {}
    prefixes = set()
    for path in directory.iterdir():
        if not is_image(path) or path.name.startswith("."):
            continue
        match = NUMBERED_STEM.fullmatch(path.stem)
        if match is None or int(match["number"]) in image_paths:
            return {}
        image_paths[int(match["number"])] = path
        prefixes.add(match["prefix"])
    return dict(sorted(image_paths.items())) if len(prefixes) == 1 else {}


def find_sequence_directories(files: list[Path]) -> set[Path]:
    """Return the parent directories of `files` that can be read as image sequences."""
    directories = {path.parent for path in files if is_image(path)}
    return {directory for directory in directories if len(find_numbered_images(directory)) > 1}


def find_media_and_sequences(directory: Path, fps: float) -> list[Path]:
    """Return the media files under `directory`, with one sequence path at `fps` in place of each image sequence."""
    paths = find_media_files(directory)
    sequence_directories = find_sequence_directories(paths)
    media_paths = [
        make_sequence_path(path.parent, fps) if is_image(path) and path.parent in sequence_directories else path
        for path in paths
    ]
    return list(dict.fromkeys(media_paths))


class ImageSequenceReader:
    """The FrameSource for a sequence path. A missing number is a dropped frame: later frames keep their timestamps."""

    start_time_seconds = 0.0

    def __init__(self, path: Path, seek_point: SeekPoint | None = None) -> None:
        self._first_index = seek_point.frame_index if seek_point else 0
        self._fps = float(path.suffix.removeprefix(".").removesuffix("fps").replace("_", "."))
        self.image_paths = find_numbered_images(path.parent) if path.parent.is_dir() else {}
        if not self.image_paths:
            raise MediaError("The folder holds no numbered frames. Check its name, and that its drive is connected.")
        first_number = min(self.image_paths)
        last_number = max(self.image_paths)
        if last_number - first_number > MAX_DURATION_SECONDS * self._fps:
            raise MediaError(
                f"The frame numbers, {first_number} to {last_number}, span more than {MAX_DURATION_HOURS} hours at "
                f"{self._fps:g} frames per second. Number the frames 1, 2, 3 and so on."
            )
        self.estimated_frame_count = len(self.image_paths)
        self.decode_error: str | None = None

    def iter_frames(self) -> Iterator[Frame]:
        # The first readable image defines the time origin and the frame size, so it is read even after a seek.
        first_number = None
        frame_size = (0, 0)
        for index, (number, path) in enumerate(self.image_paths.items()):
            if first_number is not None and index < self._first_index:
                continue
            try:
                rgb = read_image(path)
            except MediaError:
                self.decode_error = f"Some frames cannot be read, such as {path.name}."
                continue
            if first_number is None:
                first_number = number
                frame_size = (rgb.shape[1], rgb.shape[0])
            if index >= self._first_index:
                yield Frame((number - first_number) / self._fps, partial(letterbox_image, rgb, frame_size))
        if first_number is None:
            raise MediaError("No frame in the folder can be read. Copy it again from the original.")

    def build_seek_table(self) -> SeekTable:
        frame_count = len(self.image_paths)
        return SeekTable(frame_count, [SeekPoint(frame_index) for frame_index in range(1, frame_count)])
