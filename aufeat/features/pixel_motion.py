"""Per-pixel curves of a facial movement. They need no model of the movement, so they work for any code."""

from typing import NamedTuple

import cv2
import numpy as np

from aufeat.features import texture


class FaceBand(NamedTuple):
    """A rectangle that is symmetric about the midline, in mean-face coordinates."""

    top: float
    bottom: float
    half_width: float


class MotionRegion(NamedTuple):
    """The band whose pixels are measured, and the band on which the frames are registered first."""

    measured: FaceBand
    registered: FaceBand


MOTION_REGIONS = {
    "brows": MotionRegion(FaceBand(-0.5, -0.08, 0.6), FaceBand(-0.5, 0.45, 0.58)),
    "eyes": MotionRegion(FaceBand(-0.13, 0.2, 0.58), FaceBand(-0.45, 0.45, 0.58)),
    "lips": MotionRegion(FaceBand(0.58, 0.92, 0.33), FaceBand(0.58, 0.92, 0.33)),
    "lower": MotionRegion(FaceBand(0.3, 1.2, 0.42), FaceBand(0.1, 1.2, 0.45)),
    "face": MotionRegion(FaceBand(-0.5, 1.2, 0.55), FaceBand(-0.5, 1.2, 0.55)),
}
REGISTRATION_ITERATIONS = 2
NOISE_LAG_SECONDS = 0.1
_CELL_CENTRES = texture.compute_cell_centres(texture.SHADING_CELL_PIXELS).astype(np.float32)


def compute_pixel_curves(log_contrast: np.ndarray, times: np.ndarray, peak_index: int, region_name: str) -> np.ndarray:
    """Return a curve for each pixel of MOTION_REGIONS[`region_name`], with shape (frames, pixels).

    `log_contrast` comes from `texture.compute_log_contrast`, and is registered to its frame `peak_index`. Each curve
    is relative to its median, in units of its median change over NOISE_LAG_SECONDS.
    """
    region = MOTION_REGIONS[region_name]
    registered = _register_frames(log_contrast, log_contrast[peak_index], _compute_band_mask(region.registered))
    pixels = registered[:, _compute_band_mask(region.measured)]
    lagged_indices = np.minimum(np.searchsorted(times, times + NOISE_LAG_SECONDS), len(times) - 1)
    noise = np.median(np.abs(pixels[lagged_indices] - pixels), axis=0)
    return (pixels - np.median(pixels, axis=0)) / (noise + np.median(noise) + 1e-4)


def _compute_band_mask(band: FaceBand) -> np.ndarray:
    x, y = np.moveaxis(_CELL_CENTRES, -1, 0)
    return (band.top < y) & (y < band.bottom) & (np.abs(x) < band.half_width) & texture.is_inside_face(_CELL_CENTRES)


def _register_frames(frames: np.ndarray, reference: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Warp each of `frames` to match `reference` within `mask`.

    Every blink and syllable shifts the whole mesh slightly, which would conceal a weak action elsewhere. This is affine
    Lucas-Kanade registration that downweights the pixels with the largest residuals, since those show the action.
    """
    gradient_y, gradient_x = np.gradient(cv2.GaussianBlur(reference, (0, 0), 0.6))
    affine_basis = np.dstack([np.ones(mask.shape, np.float32), _CELL_CENTRES - _CELL_CENTRES[mask].mean(0)])
    jacobian = np.dstack([gradient_x[..., None] * affine_basis, gradient_y[..., None] * affine_basis])[mask]
    outer_products = (jacobian[:, :, None] * jacobian[:, None]).reshape(len(jacobian), -1)
    rows, columns = np.indices(mask.shape, np.float32)
    parameters = np.zeros((len(frames), 6), np.float32)
    warped = frames
    for _ in range(REGISTRATION_ITERATIONS):
        residuals = (warped - reference)[:, mask]
        weights = 1 / (1 + np.square(residuals / (np.abs(residuals).mean(1, keepdims=True) + 1e-6)))
        hessians = (weights @ outer_products).reshape(-1, 6, 6) + 1e-3 * np.eye(6)
        gradients = (weights * residuals) @ jacobian
        parameters -= np.linalg.solve(hessians, gradients[..., None])[..., 0].astype(np.float32)
        shifts = np.tensordot(parameters.reshape(-1, 2, 3), affine_basis, (2, 2))
        warped = np.array(
            [
                cv2.remap(frame, columns + shift_x, rows + shift_y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
                for frame, (shift_x, shift_y) in zip(frames, shifts, strict=True)
            ]
        )
    return warped
