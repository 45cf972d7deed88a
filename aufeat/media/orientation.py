"""The display matrix of a video frame, which says how to rotate and mirror it."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from aufeat.media.frames import Rectangle

MIN_TILT_DEGREES = 1
"""A smaller deviation from a right angle is ignored, as FFmpeg does."""


class Orientation(NamedTuple):
    """The steps from a stored frame to the displayed one, in the order of the fields."""

    is_transposed: bool = False
    is_x_flipped: bool = False
    is_y_flipped: bool = False
    tilt_degrees: float = 0
    """An anticlockwise rotation of up to 45 degrees, which enlarges the frame to keep its corners."""

    def transform_image(self, rgb: np.ndarray) -> np.ndarray:
        """Return the stored `rgb` as it is displayed."""
        if self.is_transposed:
            rgb = cv2.transpose(rgb)
        if self.is_x_flipped:
            rgb = cv2.flip(rgb, -1 if self.is_y_flipped else 1)
        elif self.is_y_flipped:
            rgb = cv2.flip(rgb, 0)
        if self.tilt_degrees:
            height, width = rgb.shape[:2]
            size = self._compute_tilted_size(width, height)
            centre = ((width - 1) / 2, (height - 1) / 2)
            matrix = np.asarray(cv2.getRotationMatrix2D(centre, self.tilt_degrees, 1), float)
            matrix[:, 2] += (size[0] - width) / 2, (size[1] - height) / 2
            rgb = cv2.warpAffine(rgb, matrix, size)
        return np.ascontiguousarray(rgb)

    def transform_size(self, stored_size: tuple[int, int]) -> tuple[int, int]:
        """Return the displayed width and height of a frame of `stored_size`."""
        width, height = stored_size[::-1] if self.is_transposed else stored_size
        return self._compute_tilted_size(width, height)

    def to_displayed_rectangle(self, rectangle: Rectangle, stored_size: tuple[int, int]) -> Rectangle:
        """Return where the stored `rectangle` is displayed. `tilt_degrees` must be 0."""
        return self._flip_rectangle(self._transpose_rectangle(rectangle), stored_size)

    def to_stored_rectangle(self, rectangle: Rectangle, stored_size: tuple[int, int]) -> Rectangle:
        """Invert `to_displayed_rectangle`."""
        return self._transpose_rectangle(self._flip_rectangle(rectangle, stored_size))

    def _transpose_rectangle(self, rectangle: Rectangle) -> Rectangle:
        left, top, right, bottom = rectangle
        return (top, left, bottom, right) if self.is_transposed else rectangle

    def _flip_rectangle(self, rectangle: Rectangle, stored_size: tuple[int, int]) -> Rectangle:
        width, height = self.transform_size(stored_size)
        left, top, right, bottom = rectangle
        if self.is_x_flipped:
            left, right = width - right, width - left
        if self.is_y_flipped:
            top, bottom = height - bottom, height - top
        return left, top, right, bottom

    def _compute_tilted_size(self, width: int, height: int) -> tuple[int, int]:
        angle = math.radians(abs(self.tilt_degrees))
        cosine, sine = math.cos(angle), math.sin(angle)
        return round(width * cosine + height * sine), round(width * sine + height * cosine)


QUARTER_TURN_ORIENTATIONS = (
    Orientation(),
    Orientation(is_transposed=True, is_y_flipped=True),
    Orientation(is_x_flipped=True, is_y_flipped=True),
    Orientation(is_transposed=True, is_x_flipped=True),
)
OrientationReader = Callable[[av.VideoFrame], Orientation]


def read_quarter_turns(video_frame: av.VideoFrame) -> Orientation:
    """Return the display matrix's rotation, rounded to anticlockwise quarter turns, without its mirroring."""
    return QUARTER_TURN_ORIENTATIONS[round(video_frame.rotation / 90) % 4]


def read_orientation(video_frame: av.VideoFrame) -> Orientation:
    """Return the rotation and mirroring in the frame's display matrix. FFmpeg reports its scale as the pixel aspect."""
    # `video_frame.side_data` would create a reference cycle, which keeps the pixels until a garbage collection.
    side_data = SideDataContainer(video_frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if side_data is None:
        return Orientation()
    # A stored point (x, y) is displayed at (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("=5i", bytes(side_data))
    if a * d == b * c:
        return Orientation()
    is_transposed = abs(b) > abs(a)
    if is_transposed:
        a, b, c, d = c, d, a, b
    tilt_degrees = -math.degrees(math.atan(b / a)) if a else 0
    return Orientation(is_transposed, a < 0, d < 0, tilt_degrees if abs(tilt_degrees) >= MIN_TILT_DEGREES else 0)
