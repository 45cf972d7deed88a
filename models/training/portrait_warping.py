"""Synthesis of AUs and head rotations on a photo of a real person, by warping the skin and drawing wrinkles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from aufeat.face.layout import INNER_LIP_POINTS, JAW_POINTS, SKIN_POINT_COUNT, get_mean_face
from aufeat.face.observation import FaceObservation
from models.training.anatomy import DISPLACEMENTS, LID_COVERAGE, WRINKLES
from models.training.camera_simulation import compute_eye_span

PORTRAIT_PIXELS = 256
# The portrait's side, relative to that of the box around the mesh.
PORTRAIT_MARGIN = 1.2
# Smooth maps are interpolated on a grid with this side, and then upsampled.
COARSE_GRID_PIXELS = 64
# The mesh network overestimates a face's depth.
DEPTH_SCALE = 0.75
INVERSE_WARP_ITERATIONS = 4
# The line where the lips meet, from corner to corner.
LIP_LINE_POINTS = [61, 80, 81, 82, 13, 312, 311, 310, 291]
# Each eye's upper and lower lid, from left to right in the image.
EYELID_POINTS = [
    ([33, 161, 160, 159, 158, 157, 133], [33, 163, 144, 145, 153, 154, 133]),
    ([362, 384, 385, 386, 387, 388, 263], [362, 381, 380, 374, 373, 390, 263]),
]
TEETH_TINT = (1, 0.92, 0.85)
MOUTH_SHADOW_COLOUR = (45, 20, 20)
_PIXEL_RANGE = np.arange(PORTRAIT_PIXELS, dtype=np.float32)
_PIXEL_COORDINATES = np.dstack(np.meshgrid(_PIXEL_RANGE, _PIXEL_RANGE))

Strengths = Mapping[str, float]
"""From 0 to about 1, by AU code or by the name of a nuisance factor in `anatomy`."""


@dataclass(frozen=True)
class SourcePortrait:
    """An upright, square photo of a face, with the maps that warping it requires."""

    rgb: np.ndarray
    mesh: np.ndarray
    """The skin's points, in portrait pixels."""
    mean_face_coordinates: np.ndarray
    """Of each pixel, with shape (height, width, 2)."""
    depth: np.ndarray
    """Of each pixel, in portrait pixels."""

    @classmethod
    def from_photo(cls, rgb: np.ndarray, observation: FaceObservation) -> Self:
        box = observation.mesh_box
        scale = PORTRAIT_PIXELS / PORTRAIT_MARGIN / box.side
        centring = np.array([[0, 0, PORTRAIT_PIXELS / 2 - box.x], [0, 0, PORTRAIT_PIXELS / 2 - box.y]])
        matrix = cv2.getRotationMatrix2D((box.x, box.y), np.degrees(box.angle), scale) + centring
        antialiased = cv2.GaussianBlur(rgb, (0, 0), 0.35 / scale)
        upright = cv2.warpAffine(antialiased, matrix, (PORTRAIT_PIXELS,) * 2, borderMode=cv2.BORDER_REPLICATE)
        planar_points = observation.mesh[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        mesh = np.column_stack([planar_points, observation.mesh[:, 2] * scale])[:SKIN_POINT_COUNT]

        # Interpolate the mean-face x and y, and the depth, from the mesh points to every pixel.
        point_values = np.column_stack([get_mean_face()[:SKIN_POINT_COUNT, :2], mesh[:, 2]])
        coarse_size = (COARSE_GRID_PIXELS, COARSE_GRID_PIXELS)
        coarse_points = cv2.resize(_PIXEL_COORDINATES, coarse_size, interpolation=cv2.INTER_AREA).reshape(-1, 2)
        coarse_values = RBFInterpolator(mesh[:, :2], point_values, smoothing=100)(coarse_points)
        pixel_values = _upsample_map(coarse_values.reshape(*coarse_size, 3))
        depth = DEPTH_SCALE * cv2.GaussianBlur(np.minimum(pixel_values[..., 2], mesh[JAW_POINTS, 2].max()), (0, 0), 3)
        return cls(upright.astype(np.float32), mesh, pixel_values[..., :2], depth)

    @property
    def eye_span(self) -> float:
        return compute_eye_span(self.mesh)

    def render_expression(self, strengths: Strengths, wrinkle_gain: float, rng: np.random.Generator) -> np.ndarray:
        """Return the portrait with `strengths` applied. Each effect is randomized, since no two people move alike."""
        image = self.draw_wrinkles(strengths, wrinkle_gain, rng)
        image = self._narrow_eyes(image, strengths)
        image = self._open_mouth(image, strengths, rng)
        return _warp_image(image, self._compute_skin_flow(strengths, rng))

    def rotate_head(self, image: np.ndarray, yaw_pitch_degrees: np.ndarray) -> np.ndarray:
        angles = np.radians(yaw_pitch_degrees).astype(np.float32)
        foreshortening = (_PIXEL_COORDINATES - PORTRAIT_PIXELS / 2) * (np.cos(angles) - 1)
        return _warp_image(image, foreshortening + self.depth[..., None] * np.sin(angles))

    def draw_wrinkles(self, strengths: Strengths, wrinkle_gain: float, rng: np.random.Generator) -> np.ndarray:
        """Return the portrait with the wrinkles of `strengths`, each drawn as a shadow between two lit ridges."""
        # The wrinkles are drawn in mean-face coordinates with this scale and origin, and then mapped onto the face.
        scale = PORTRAIT_PIXELS / 2.2
        origin = np.array([PORTRAIT_PIXELS / 2, PORTRAIT_PIXELS / 3])
        log_gain = np.zeros((PORTRAIT_PIXELS, PORTRAIT_PIXELS), np.float32)
        for code, strength in strengths.items():
            for wrinkle in WRINKLES.get(code, []):
                line_mask = np.zeros(log_gain.shape, np.uint8)
                for x_sign in (1, -1):
                    path = rng.normal(wrinkle.path, 0.008) * (x_sign, 1) + rng.normal(0, 0.012, 2)
                    cv2.polylines(line_mask, [(path * scale + origin).round().astype(np.int32)], False, [1])
                width = wrinkle.width * scale * rng.uniform(0.8, 1.7)
                shadow = cv2.GaussianBlur(line_mask.astype(np.float32), (0, 0), width) * width * 2.5
                ridges = cv2.blur(shadow, (int(2.5 * width) * 2 + 1,) * 2)
                contrast = strength * wrinkle_gain * wrinkle.darkness * rng.uniform(0.4, 1.6)
                log_gain += contrast * (0.7 * ridges - 1.3 * shadow)
        return self.rgb * np.exp(_sample_image(log_gain, self.mean_face_coordinates * scale + origin))[..., None]

    def draw_cap(self, edge_y: float) -> np.ndarray:
        """Return the portrait darkened above the mean-face height `edge_y`, as by a fringe or a cap."""
        x, y = self.mean_face_coordinates.transpose(2, 0, 1)
        return self.rgb * np.clip((y - edge_y - 0.15 * x**2) / 0.03, 0.15, 1)[..., None]

    def _compute_skin_flow(self, strengths: Strengths, rng: np.random.Generator) -> np.ndarray:
        """Return each pixel's displacement by the DISPLACEMENTS of `strengths`."""
        flow = np.zeros((PORTRAIT_PIXELS // 2, PORTRAIT_PIXELS // 2, 2), np.float32)
        x, y = self.mean_face_coordinates[::2, ::2].transpose(2, 0, 1)
        for code, strength in strengths.items():
            for displacement in DISPLACEMENTS.get(code, []):
                centre_x, centre_y = rng.normal(displacement.centre, 0.008)
                sigma_x, sigma_y = displacement.sigma * rng.uniform(0.85, 1.15, 2)
                offset = strength * self.eye_span * np.multiply(displacement.offset, rng.uniform(0.65, 1.35, 2))
                right_weight = np.exp(-np.square((x - centre_x) / sigma_x) / 2)
                left_weight = np.exp(-np.square((-x - centre_x) / sigma_x) / 2)
                vertical_weight = np.exp(-np.square((y - centre_y) / sigma_y) / 2)
                flow[..., 0] += offset[0] * vertical_weight * (right_weight - left_weight)
                flow[..., 1] += offset[1] * vertical_weight * (right_weight + left_weight - right_weight * left_weight)
        return _upsample_map(flow)

    def _narrow_eyes(self, image: np.ndarray, strengths: Strengths) -> np.ndarray:
        """Slide the lids over the eyes. A displacement would compress the eyeballs instead."""
        lid_strengths = np.array([strengths.get(name, 0) for name in LID_COVERAGE])
        upper_coverage, lower_coverage = lid_strengths @ np.array(list(LID_COVERAGE.values()))
        normalizer = max(1, 1.2 * (upper_coverage + lower_coverage))
        source_coordinates = _PIXEL_COORDINATES.copy()
        y = _PIXEL_COORDINATES[..., 1]
        for upper_points, lower_points in EYELID_POINTS:
            top = np.interp(_PIXEL_RANGE, *self.mesh[upper_points, :2].T)
            bottom = np.interp(_PIXEL_RANGE, *self.mesh[lower_points, :2].T)
            for lid_y, coverage, direction in [(top, upper_coverage, 1), (bottom, lower_coverage, -1)]:
                shift = direction * coverage * (bottom - top) / normalizer
                edge_distance = direction * (lid_y + shift - y) / self.eye_span
                source_coordinates[..., 1] -= shift * np.exp(-np.abs(edge_distance) / 0.07) * (edge_distance > -0.01)
        return _sample_image(image, source_coordinates)

    def _open_mouth(self, image: np.ndarray, strengths: Strengths, rng: np.random.Generator) -> np.ndarray:
        """Slide the lips and jaw apart, and paint teeth and shadow in the gap."""
        lips_part = strengths.get("AU25", 0)
        if not lips_part:
            return image
        line_x = self.mesh[LIP_LINE_POINTS, 0]
        line_y = self.mesh[LIP_LINE_POINTS, 1] + np.ptp(self.mesh[INNER_LIP_POINTS, 1]) / 2
        # `x` is -1 and 1 at the lip corners. `y`, like the shifts, is in eye spans below the lip line.
        x = (_PIXEL_RANGE - line_x.mean()) / (np.ptp(line_x) / 2)
        y = (_PIXEL_COORDINATES[..., 1] - np.interp(_PIXEL_RANGE, line_x, line_y)) / self.eye_span
        arch = np.maximum(1 - x**2, 0) ** 0.7
        upper_lip_shift = (0.012 * lips_part + 0.04 * strengths.get("AU10", 0) + 0.02 * strengths.get("AU09", 0)) * arch
        lower_lip_shift = 0.06 * lips_part * arch
        jaw_shift = 0.17 * strengths.get("AU26", 0) * np.exp(-np.square(x / 2.4))
        gap_bottom = lower_lip_shift + jaw_shift * arch

        shift_below = jaw_shift * arch + lower_lip_shift * np.exp(-np.maximum(y - gap_bottom, 0) / 0.15)
        shift_above = -upper_lip_shift * np.exp(-np.maximum(-y - upper_lip_shift, 0) / 0.12)
        cheek_shift = (1 - arch) * jaw_shift * np.clip(y / 0.4 + 0.3, 0, 1)
        shift = cheek_shift + np.where(y > 0, shift_below, shift_above)
        image = _sample_image(image, _PIXEL_COORDINATES - np.dstack([np.zeros_like(shift), shift * self.eye_span]))

        teeth_mask = (y < rng.uniform(-0.02, 0.035)) | (y > gap_bottom - rng.uniform(-0.04, 0.03))
        teeth_colours = rng.uniform(90, 210) * arch[:, None] * TEETH_TINT
        interior = cv2.GaussianBlur(np.where(teeth_mask[..., None], teeth_colours, MOUTH_SHADOW_COLOUR), (0, 0), 0.8)
        gap_mask = (-upper_lip_shift < y) & (y < gap_bottom)
        alpha = cv2.GaussianBlur(gap_mask.astype(np.float32), (0, 0), 0.7)[..., None]
        return (image + alpha * (interior - image)).astype(np.float32)


def _sample_image(image: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    x, y = cv2.split(coordinates.astype(np.float32))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _upsample_map(coarse: np.ndarray) -> np.ndarray:
    return cv2.resize(coarse.astype(np.float32), (PORTRAIT_PIXELS, PORTRAIT_PIXELS), interpolation=cv2.INTER_CUBIC)


def _warp_image(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Move each pixel of `image` by the forward `flow`, which is inverted by damped fixed-point iteration."""
    source_coordinates = _PIXEL_COORDINATES
    for _ in range(INVERSE_WARP_ITERATIONS):
        estimate = _PIXEL_COORDINATES - _sample_image(flow, source_coordinates)
        source_coordinates = (source_coordinates + 2 * estimate) / 3
    return _sample_image(image, source_coordinates)
