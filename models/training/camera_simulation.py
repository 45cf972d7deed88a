"""Degradation of studio photos, so that they resemble the recordings that labs make."""

from dataclasses import dataclass

import cv2
import numpy as np

from aufeat.face.layout import LEFT_EYE_CORNER, LEFT_EYE_POINTS, RIGHT_EYE_CORNER, RIGHT_EYE_POINTS

GLASSES_PROBABILITY = 0.25
# The range of resolutions, as the distance between the outer eye corners.
MAX_EYE_SPAN_PIXELS = 110
MIN_EYE_SPAN_PIXELS = 22
# The illumination is interpolated from a random grid with this many cells per side, each this many eye spans wide.
LIGHT_GRID_CELLS = 12
LIGHT_CELL_EYE_SPANS = 0.6


def compute_eye_span(mesh: np.ndarray) -> float:
    """Return the distance between the outer eye corners of `mesh`, in the image plane."""
    return float(np.linalg.norm(mesh[LEFT_EYE_CORNER, :2] - mesh[RIGHT_EYE_CORNER, :2]))


@dataclass(frozen=True)
class SimulatedCamera:
    """Recording conditions. One `seed` gives the same glasses, resolution and illumination on every image."""

    seed: int
    degradation: float = 1
    """From 0 to 1: scales the strength of every effect."""

    def draw_glasses(self, rgb: np.ndarray, mesh: np.ndarray) -> np.ndarray:
        """Return a copy of `rgb` that, with GLASSES_PROBABILITY, has spectacle rims, which occlude no region."""
        rng = np.random.default_rng([self.seed, 0])
        image = rgb.copy()
        if rng.random() >= GLASSES_PROBABILITY:
            return image
        eye_span = compute_eye_span(mesh)
        axes = (eye_span * rng.uniform([0.24, 0.14], [0.3, 0.23])).astype(int).tolist()
        centre_offset = [0, eye_span * rng.uniform(0, 0.07)]
        rim_colour = [rng.uniform(0, 90)] * 3
        thickness = max(1, int(eye_span * rng.uniform(0.015, 0.06)))
        for eye_points in (RIGHT_EYE_POINTS, LEFT_EYE_POINTS):
            centre = (mesh[eye_points, :2].mean(0) + centre_offset).astype(int).tolist()
            cv2.ellipse(image, centre, axes, 0, 0, 360, rim_colour, thickness, cv2.LINE_AA)
        return image

    def capture_image(self, rgb: np.ndarray, mesh: np.ndarray, noise_rng: np.random.Generator) -> np.ndarray:
        """Return `rgb` downscaled, blurred, unevenly lit, noisy and JPEG-compressed."""
        rng = np.random.default_rng([self.seed, 1])
        distance, blur, darkness, black_level, noise, compression = self.degradation * rng.random(6)
        eye_span = compute_eye_span(mesh)
        scale = min(1, MAX_EYE_SPAN_PIXELS * (MIN_EYE_SPAN_PIXELS / MAX_EYE_SPAN_PIXELS) ** distance / eye_span)
        image = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image = cv2.GaussianBlur(image, (0, 0), 0.3 + 0.7 * blur)

        height, width = image.shape[:2]
        light_grid = rng.normal(1, 0.2 * self.degradation, (LIGHT_GRID_CELLS, LIGHT_GRID_CELLS))
        grid_pixels = round(LIGHT_GRID_CELLS * (LIGHT_CELL_EYE_SPANS * eye_span * scale))
        light_size = (max(grid_pixels, width), max(grid_pixels, height))
        illumination = cv2.resize(light_grid, light_size, interpolation=cv2.INTER_CUBIC)[:height, :width, None]
        illuminated = image * illumination * (1 - 0.7 * darkness) + 50 * black_level

        noisy = (illuminated + noise_rng.normal(0, 3 * noise, image.shape)).clip(0, 255).astype(np.uint8)
        _, jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(95 - 45 * compression)])
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
