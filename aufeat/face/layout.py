"""The 478-point mesh, its 66 landmarks, and the 107 triangular patches between the landmarks.

A patch index refers to the same area of skin on every frame and person. Names that end in `_POINTS` are indices into
the mesh. Mean-face coordinates have their origin midway between the outer eye corners, x to the right and y down.
Their unit is the eye span: the distance between those corners.
"""

import json
from functools import cache

import numpy as np

from aufeat.utils.files import get_resource_directory

MESH_POINT_COUNT = 478
# The remaining points are the irises.
SKIN_POINT_COUNT = 468
PATCH_COUNT = 107

JAW_POINTS = [127, 234, 93, 58, 136, 150, 176, 152, 400, 379, 365, 288, 323, 454, 356, 132, 361]
BROW_POINTS = [70, 63, 105, 66, 107, 336, 296, 334, 293, 300]
NOSE_POINTS = [168, 197, 5, 4, 98, 97, 2, 326, 327]
RIGHT_EYE_POINTS = [33, 160, 158, 133, 153, 144]
LEFT_EYE_POINTS = [362, 385, 387, 263, 373, 380]
EYE_POINTS = RIGHT_EYE_POINTS + LEFT_EYE_POINTS
LIP_POINTS = [61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 82, 13, 312, 317, 14, 87]
LANDMARK_POINTS = np.array(JAW_POINTS + BROW_POINTS + NOSE_POINTS + EYE_POINTS + LIP_POINTS)
INNER_LIP_POINTS = [13, 14]
# The outer corners of the subject's right and left eye.
RIGHT_EYE_CORNER = 33
LEFT_EYE_CORNER = 263
OUTER_EYE_CORNER_LANDMARKS = [LANDMARK_POINTS.tolist().index(point) for point in (RIGHT_EYE_CORNER, LEFT_EYE_CORNER)]
"""Indices into the 66 landmarks."""


@cache
def _load_layout() -> dict[str, np.ndarray]:
    text = (get_resource_directory("models") / "layout.json").read_text(encoding="utf-8")
    return {name: np.array(values) for name, values in json.loads(text).items()}


def get_patch_triangles() -> np.ndarray:
    """Return each patch's vertices as indices into the 66 landmarks, with shape (107, 3)."""
    return _load_layout()["triangles"]


def get_mean_face() -> np.ndarray:
    """Return the mesh of an average neutral face in mean-face coordinates, with shape (478, 3)."""
    return _load_layout()["mean_face"]


def compute_patch_centres() -> np.ndarray:
    """Return each patch's centroid in mean-face coordinates, with shape (107, 2)."""
    return get_mean_face()[LANDMARK_POINTS, :2][get_patch_triangles()].mean(1)
