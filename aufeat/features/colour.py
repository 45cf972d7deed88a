"""The mean and standard deviation of red, green and blue in each patch: 642 values per frame."""

from functools import cache

import cv2
import numpy as np

from aufeat.face.layout import PATCH_COUNT, get_patch_triangles

COLOUR_CURVE_NAMES = ("red mean", "green mean", "blue mean", "red SD", "green SD", "blue SD")
# Each patch is divided into SUBDIVISIONS x SUBDIVISIONS equal triangles, and sampled at their centroids. That is about
# one sample per crop pixel, and is also defined for a patch between closed lips, which contains no pixel.
SUBDIVISIONS = 10


@cache
def _compute_barycentric_weights() -> np.ndarray:
    centroids = [
        (row + offset, column + offset)
        for offset in (1 / 3, 2 / 3)
        for row in range(SUBDIVISIONS)
        for column in range(SUBDIVISIONS)
        if row + column + 2 * offset < SUBDIVISIONS
    ]
    return np.array([(u, v, SUBDIVISIONS - u - v) for u, v in centroids], np.float32) / SUBDIVISIONS


def compute_patch_colours(rgb: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return each patch's COLOUR_CURVE_NAMES, from 0 to 255, with shape (107, 6).

    `landmarks` has shape (66, 2), in pixels of `rgb`.
    """
    vertices = landmarks[get_patch_triangles()].astype(np.float32) - 0.5
    coordinates = _compute_barycentric_weights() @ vertices.transpose(1, 0, 2).reshape(3, -1)
    coordinates = coordinates.reshape(-1, PATCH_COUNT, 2)
    samples = cv2.remap(rgb, coordinates, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    # Sums of 100 bytes, and of their squares, are exact in single precision.
    mean = cv2.reduce(samples, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[0].astype(float) / len(samples)
    mean_square = cv2.reduce(samples, 0, cv2.REDUCE_SUM2, dtype=cv2.CV_32F)[0].astype(float) / len(samples)
    return np.concatenate([mean, np.sqrt(np.maximum(mean_square - mean * mean, 0))], axis=1)


def normalize_colours(colours: np.ndarray) -> np.ndarray:
    """Divide `colours`, of shape (frames, 107, 6), by each frame's mean colour, to remove skin tone and exposure."""
    colours = colours.astype(np.float32).reshape(-1, PATCH_COUNT, 2, 3)
    face_mean = np.maximum(colours[:, :, :1].mean(1, keepdims=True), 1)
    return (colours / face_mean).reshape(-1, PATCH_COUNT, len(COLOUR_CURVE_NAMES))
