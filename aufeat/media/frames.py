"""The interface that every reader implements: upright RGB frames with timestamps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

MAX_DURATION_HOURS = 12
MAX_DURATION_SECONDS = MAX_DURATION_HOURS * 3600

Rectangle = tuple[int, int, int, int]
"""Left, top, right and bottom edges, in pixels. It may extend beyond the image."""


class ImageRegion(NamedTuple):
    """A region's pixels, and the position of its top left corner in the image."""

    rgb: np.ndarray
    left: int
    top: int


@dataclass(frozen=True)
class Frame:
    """A decoded frame. It is converted to RGB on demand, so that skipping it is cheap."""

    time_seconds: float
    """Relative to the first frame."""
    to_rgb: Callable[[], np.ndarray]
    """Returns the full frame as a uint8 array of shape (height, width, 3)."""
    convert_region: Callable[[Rectangle], ImageRegion] | None = None
    """Converts a region alone. None if the reader cannot."""

    def get_region(self, rectangle: Rectangle) -> ImageRegion:
        """Return a region that contains `rectangle`. It may be larger, up to the full frame."""
        if self.convert_region:
            return self.convert_region(rectangle)
        return ImageRegion(self.to_rgb(), 0, 0)


class FrameSource(Protocol):
    """A reader of a video, an image sequence or an image."""

    estimated_frame_count: int
    """From the file's header, which may be wrong. Use it only to report progress."""
    decode_error: str | None
    """Set during `iter_frames` if part of the file cannot be decoded."""
    start_time_seconds: float
    """The first frame's timestamp in the container, which the audio shares. Set once that frame is decoded."""

    def iter_frames(self) -> Iterator[Frame]:
        """Yield each frame once, in display order. Raise MediaError if no frame can be decoded."""
