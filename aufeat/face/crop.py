"""A rotated square around a face, and the fixed-size upright crop that it defines."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from aufeat.media.frames import Frame, Rectangle

# The mesh network was trained on crops of this side, in pixels, and with this ratio of crop side to face size.
CROP_SIZE = 192
CROP_MARGIN = 1.5
# An image is halved until the spacing of the crop's samples is between this many image pixels and twice as many.
MIN_SAMPLE_SPACING = 0.75
# Boxes whose centres are closer than this fraction of the larger side contain the same face.
SAME_FACE_DISTANCE = 0.25


@dataclass(frozen=True)
class CropBox:
    """A square with its centre at (`x`, `y`) and its `side` in image pixels, rotated by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float

    @classmethod
    def from_points(cls, points: np.ndarray, eye_line: np.ndarray) -> "CropBox":
        """Return the box around `points`, of shape (n, 2) or (n, 3), rotated to the direction `eye_line`."""
        left, right = float(points[:, 0].min()), float(points[:, 0].max())
        top, bottom = float(points[:, 1].min()), float(points[:, 1].max())
        side = CROP_MARGIN * max(right - left, bottom - top)
        return cls((left + right) / 2, (top + bottom) / 2, side, math.atan2(eye_line[1], eye_line[0]))

    def scale_and_shift_up(self, scale: float, rise: float) -> "CropBox":
        """Return the box scaled by `scale`, and moved towards the forehead by the fraction `rise` of its side."""
        x = self.x + rise * self.side * math.sin(self.angle)
        y = self.y - rise * self.side * math.cos(self.angle)
        return CropBox(x, y, scale * self.side, self.angle)

    def translate_by(self, offset: np.ndarray) -> "CropBox":
        return replace(self, x=self.x + float(offset[0]), y=self.y + float(offset[1]))

    def interpolate_to(self, other: "CropBox", fraction: float) -> "CropBox":
        rotation = math.remainder(other.angle - self.angle, math.tau)
        return CropBox(
            self.x + fraction * (other.x - self.x),
            self.y + fraction * (other.y - self.y),
            self.side + fraction * (other.side - self.side),
            self.angle + fraction * rotation,
        )

    def compute_distance(self, other: "CropBox") -> float:
        """Return the distance between the centres, as a fraction of the larger side."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def is_same_face(self, other: "CropBox") -> bool:
        return self.compute_distance(other) < SAME_FACE_DISTANCE

    def crop_frame(self, frame: Frame) -> np.ndarray:
        """Return the same crop as `crop_image`, converting to RGB only the region of `frame` that it needs."""
        margin_pixels = 2 + int(self.side / CROP_SIZE / MIN_SAMPLE_SPACING)
        region = frame.get_region(self._compute_bounds(margin_pixels))
        return replace(self, x=self.x - region.left, y=self.y - region.top).crop_image(region.rgb)

    def crop_image(self, rgb: np.ndarray) -> np.ndarray:
        """Return the box's pixels in `rgb`, with shape (CROP_SIZE, CROP_SIZE, 3)."""
        matrix = self._compute_affine_matrix()
        # Coordinates are relative to a pixel's corner here, and to its centre in OpenCV.
        matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
        halving_count = int(math.log2(max(1, self.side / CROP_SIZE / MIN_SAMPLE_SPACING)))
        if halving_count:
            rgb, matrix = self._downsample_region(rgb, matrix, 2**halving_count)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(rgb, matrix, (CROP_SIZE, CROP_SIZE), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def to_image_coordinates(self, mesh: np.ndarray) -> np.ndarray:
        """Convert points of shape (..., 3) from crop pixels to image pixels."""
        scaled_rotation, translation = self._similarity_transform
        return mesh @ scaled_rotation + translation

    def to_crop_coordinates(self, mesh: np.ndarray) -> np.ndarray:
        """Convert points of shape (..., 3) from image pixels to crop pixels."""
        scaled_rotation, translation = self._similarity_transform
        return (mesh - translation) @ (scaled_rotation.T / scaled_rotation[2, 2] ** 2)

    @cached_property
    def _similarity_transform(self) -> tuple[np.ndarray, np.ndarray]:
        matrix = self._compute_affine_matrix()
        scaled_rotation = np.eye(3, dtype=np.float32) * (self.side / CROP_SIZE)
        scaled_rotation[:2, :2] = matrix[:, :2].T
        return scaled_rotation, np.array([*matrix[:, 2], 0], np.float32)

    def _compute_affine_matrix(self) -> np.ndarray:
        """Return the (2, 3) matrix that maps crop pixels to image pixels."""
        cos = self.side / CROP_SIZE * math.cos(self.angle)
        sin = self.side / CROP_SIZE * math.sin(self.angle)
        centre = CROP_SIZE / 2
        return np.array([[cos, -sin, self.x - centre * (cos - sin)], [sin, cos, self.y - centre * (sin + cos)]])

    def _compute_bounds(self, margin_pixels: int) -> Rectangle:
        radius = self.side / 2 * (abs(math.cos(self.angle)) + abs(math.sin(self.angle))) + margin_pixels
        return int(self.x - radius), int(self.y - radius), int(self.x + radius), int(self.y + radius)

    def _downsample_region(self, rgb: np.ndarray, matrix: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the box's region averaged down by `factor`, and `matrix` adjusted to it.

        Sampling a large face sparsely would alias its skin texture into noise.
        """
        left, top, right, bottom = (max(0, edge) for edge in self._compute_bounds(factor))
        region = rgb[top:bottom, left:right]
        height = region.shape[0] // factor
        width = region.shape[1] // factor
        if not height or not width:
            return rgb, matrix
        region = region[: height * factor, : width * factor]
        while len(region) > height:  # In OpenCV, repeated halving is several times faster than one larger step.
            region = cv2.resize(region, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        matrix[:, 2] -= np.array([left, top]) + (factor - 1) / 2
        return region, matrix / factor
