"""Recognition of video and image files by their suffix."""

import os
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    [".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"]
)
IMAGE_SUFFIXES = frozenset([".bmp", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"])
MEDIA_SUFFIXES = VIDEO_SUFFIXES | IMAGE_SUFFIXES


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def find_media_files(directory: Path) -> list[Path]:
    """Return the sorted videos and images under `directory`, except hidden ones such as `._clip.mp4`."""
    paths = []
    for parent, subdirectories, filenames in os.walk(directory):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        paths += [Path(parent, name) for name in filenames if not name.startswith(".")]
    return sorted(path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES)
