"""Identity embeddings: unit vectors that are similar for one person under any expression, and differ between people.

They are a linear projection of the texture features, which `models.training.build_identity_model` fits.
"""

from functools import cache

import cv2
import numpy as np

from aufeat.features import texture
from aufeat.features.rows import FeatureRows
from aufeat.utils.files import get_resource_directory

MODEL_FILENAME = "identity.npz"
# The region that is compared excludes the outline and the forehead, which hair and background change. Both values are
# in mean-face coordinates.
OUTLINE_MARGIN = 0.12
REGION_TOP = -0.35
# Shading is high-pass filtered with this standard deviation, in cells, which removes most of the lighting.
HIGH_PASS_SIGMA = 2


def compute_identity_embeddings(rows: FeatureRows) -> np.ndarray:
    """Return a unit vector for each of `rows`. The dot product of two is the similarity of their faces."""
    mean, projection = _load_projection()
    return normalize_vectors((np.hstack(compute_identity_inputs(rows)) - mean) @ projection)


def compute_identity_inputs(rows: FeatureRows) -> list[np.ndarray]:
    """Return the shading and the edges of `rows` as unit vectors. Each face is averaged with its mirror image."""
    shading = rows.shading.astype(np.float32)
    shading = shading + shading[:, :, ::-1]
    for image in shading:
        image -= cv2.GaussianBlur(image, (0, 0), HIGH_PASS_SIGMA)
    shading = shading[:, _compute_region_mask(texture.SHADING_CELL_PIXELS)]
    shading = np.tanh(shading / (2 * np.abs(shading).mean(1, keepdims=True) + 1e-6))

    edges = rows.edges.astype(np.float32)
    edges = edges + edges[:, :, ::-1][..., texture.MIRRORED_EDGE_DIRECTIONS]
    edges = edges[:, _compute_region_mask(texture.EDGE_CELL_PIXELS)].reshape(len(rows), -1)
    return [normalize_vectors(shading), normalize_vectors(edges - edges.mean(1, keepdims=True))]


def normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` to unit length along their last axis."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@cache
def _compute_region_mask(cell_pixels: int) -> np.ndarray:
    """Return the mask of the compared cells in one half of the grid, since the other half mirrors it."""
    centres = texture.compute_cell_centres(cell_pixels)
    return texture.is_inside_face(centres, OUTLINE_MARGIN) & (centres[..., 1] > REGION_TOP) & (centres[..., 0] > 0)


@cache
def _load_projection() -> tuple[np.ndarray, np.ndarray]:
    with np.load(get_resource_directory("models") / MODEL_FILENAME) as arrays:
        return arrays["mean"], arrays["projection"].astype(np.float32)
