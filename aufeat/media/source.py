"""Operations on any media path: a video, an image or an image sequence."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aufeat.errors import MediaError
from aufeat.media.discovery import is_image
from aufeat.media.frames import FrameSource
from aufeat.media.image import ImageReader
from aufeat.media.image_sequence import ImageSequenceReader, is_sequence_path
from aufeat.media.orientation import OrientationReader, read_orientation
from aufeat.media.seeking import SeekPoint, SeekTable
from aufeat.media.video import open_video


def validate_media_path(path: Path) -> None:
    """Raise MediaError unless `path` is a non-empty file or a sequence path."""
    if is_sequence_path(path):
        return
    if path.is_dir():
        raise MediaError("This is a folder, not a video or an image. Give the path of each file in it.")
    if not path.is_file():
        raise MediaError("There is no such file. Check its name, and that its drive is connected.")
    if path.stat().st_size == 0:
        raise MediaError("The file is empty. Copy it again from the original.")


def compute_content_hash(path: Path) -> str:
    """Return the SHA-256 hex digest of a file, or of an image sequence's frame rate, numbers and images."""
    if is_sequence_path(path):
        image_paths = ImageSequenceReader(path).image_paths
        entries = [f"{number}:{compute_content_hash(image_path)}" for number, image_path in image_paths.items()]
        return hashlib.sha256(" ".join([path.suffix, *entries]).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_source_files(path: Path) -> list[Path]:
    """Return the images of a sequence path, or else `path` itself."""
    return list(ImageSequenceReader(path).image_paths.values()) if is_sequence_path(path) else [path]


def get_file_stats(path: Path) -> list[tuple[str, int, int, int]]:
    """Return (name, size in bytes, mtime in ns, ctime in ns) of each source file, to detect changes.

    The result is empty if `path` is inaccessible.
    """
    try:
        stats = [(file.name, file.stat()) for file in list_source_files(path)]
    except (OSError, MediaError):
        return []
    return [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]


def get_size_bytes(path: Path) -> int:
    """Return the total size of the source files of `path`, or 0 if it is inaccessible."""
    return sum(size_bytes for _, size_bytes, _, _ in get_file_stats(path))


@contextmanager
def open_frame_source(
    path: Path, seek_point: SeekPoint | None = None, orientation_reader: OrientationReader = read_orientation
) -> Iterator[FrameSource]:
    """Open a reader that starts at `seek_point`, or at the first frame. Raise MediaError if `path` is unreadable."""
    validate_media_path(path)
    if is_sequence_path(path):
        yield ImageSequenceReader(path, seek_point)
    elif is_image(path):
        yield ImageReader(path)
    else:
        with open_video(path, seek_point, orientation_reader) as reader:
            yield reader


def build_seek_table(path: Path) -> SeekTable:
    """Find the seek points of a video or an image sequence."""
    if is_sequence_path(path):
        return ImageSequenceReader(path).build_seek_table()
    with open_video(path) as reader:
        return reader.build_seek_table()
