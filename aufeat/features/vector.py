"""The feature vector of one face on one frame: its shape, its 642 colour values, and its skin's edges and shading."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from aufeat.face.layout import MESH_POINT_COUNT, PATCH_COUNT, compute_patch_centres, get_mean_face
from aufeat.facs.codes import FaceRegion
from aufeat.features import texture
from aufeat.features.colour import COLOUR_CURVE_NAMES, normalize_colours
from aufeat.features.extractors import COLOUR_FEATURE, SHAPE_FEATURE, TEXTURE_FEATURE
from aufeat.features.rows import FeatureRows

VECTOR_FEATURES = frozenset([SHAPE_FEATURE, COLOUR_FEATURE, TEXTURE_FEATURE])
"""The names of the extractors that `build_feature_vectors` requires."""

# Hair and background extend this many eye spans into the mesh, so the cells there are excluded.
OUTLINE_MARGIN = 0.11
_EDGE_CELL_CENTRES = texture.compute_cell_centres(texture.EDGE_CELL_PIXELS)
_EDGE_CELL_MASK = texture.is_inside_face(_EDGE_CELL_CENTRES, OUTLINE_MARGIN / 2)
_EDGE_CELL_MASK[:, [0, -1]] = False
_SHADING_CELL_CENTRES = texture.compute_cell_centres(texture.SHADING_CELL_PIXELS)
_SHADING_CELL_MASK = texture.is_inside_face(_SHADING_CELL_CENTRES, OUTLINE_MARGIN)
_CURVE_COUNT = len(COLOUR_CURVE_NAMES)

SHAPE_SLICE = slice(0, MESH_POINT_COUNT * 3)
COLOUR_SLICE = slice(SHAPE_SLICE.stop, SHAPE_SLICE.stop + PATCH_COUNT * _CURVE_COUNT)
EDGE_SLICE = slice(COLOUR_SLICE.stop, COLOUR_SLICE.stop + int(_EDGE_CELL_MASK.sum()) * texture.EDGE_DIRECTION_COUNT)
SHADING_SLICE = slice(EDGE_SLICE.stop, EDGE_SLICE.stop + int(_SHADING_CELL_MASK.sum()))
FEATURE_COUNT = SHADING_SLICE.stop
FEATURE_BLOCKS = {"shape": SHAPE_SLICE, "colour": COLOUR_SLICE, "edges": EDGE_SLICE, "shading": SHADING_SLICE}
# The range of mean-face y in which each region's actions are visible. The eyes are at 0, and the lips at 0.74.
REGION_Y_RANGES: dict[FaceRegion, tuple[float, float]] = {
    "brows": (-np.inf, 0.05),
    "eyes": (-0.3, 0.45),
    "lower": (0.1, np.inf),
    "face": (-np.inf, np.inf),
}


class BlockProjection(NamedTuple):
    """How many principal components of a feature block are used, and their weight."""

    component_count: int
    weight: float


def build_feature_vectors(rows: FeatureRows) -> np.ndarray:
    """Return the feature vectors of `rows`, as float32 with shape (len(rows), FEATURE_COUNT)."""
    vectors = np.empty((len(rows), FEATURE_COUNT), np.float32)
    vectors[:, SHAPE_SLICE] = rows.shape_offsets.reshape(-1, SHAPE_SLICE.stop)
    vectors[:, COLOUR_SLICE] = normalize_colours(rows.patch_colours).reshape(-1, COLOUR_SLICE.stop - COLOUR_SLICE.start)
    vectors[:, EDGE_SLICE] = rows.edges[:, _EDGE_CELL_MASK].reshape(-1, EDGE_SLICE.stop - EDGE_SLICE.start)
    vectors[:, SHADING_SLICE] = rows.shading[:, _SHADING_CELL_MASK] * np.float32(1 / texture.SHADING_SCALE)
    return vectors


@cache
def get_feature_coordinates() -> np.ndarray:
    """Return the mean-face coordinates at which each feature is measured, with shape (FEATURE_COUNT, 2)."""
    return np.concatenate(
        [
            np.repeat(get_mean_face()[:, :2], 3, axis=0),
            np.repeat(compute_patch_centres(), _CURVE_COUNT, axis=0),
            np.repeat(_EDGE_CELL_CENTRES[_EDGE_CELL_MASK], texture.EDGE_DIRECTION_COUNT, axis=0),
            _SHADING_CELL_CENTRES[_SHADING_CELL_MASK],
        ]
    )


def compute_region_mask(region: FaceRegion) -> np.ndarray:
    """Return a mask of the features that are measured in `region`."""
    top, bottom = REGION_Y_RANGES[region]
    y = get_feature_coordinates()[:, 1]
    return (y > top) & (y < bottom)


def mirror_features(differences: np.ndarray) -> np.ndarray:
    """Return `differences` between feature vectors as they would be for the horizontally flipped face.

    The colour features are approximate, since the patches are not exactly symmetric.
    """
    permutation, signs = _compute_mirror_transform()
    return differences[..., permutation] * signs


def sum_by_patch(vector: np.ndarray) -> dict[str, np.ndarray]:
    """Sum the entries of `vector` by their nearest patch. Return 107 sums for each of VECTOR_FEATURES."""
    patch_indices = cdist(get_feature_coordinates(), compute_patch_centres()).argmin(1)
    blocks = {
        SHAPE_FEATURE: SHAPE_SLICE,
        COLOUR_FEATURE: COLOUR_SLICE,
        TEXTURE_FEATURE: slice(EDGE_SLICE.start, SHADING_SLICE.stop),
    }
    return {name: np.bincount(patch_indices[block], vector[block], PATCH_COUNT) for name, block in blocks.items()}


@cache
def _compute_mirror_transform() -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each feature's mirror feature, and the sign that it takes."""
    direction_count = texture.EDGE_DIRECTION_COUNT
    blocks = [
        3 * _match_mirror_points(get_mean_face()) + np.arange(3),
        COLOUR_SLICE.start + _CURVE_COUNT * _match_mirror_points(compute_patch_centres()) + np.arange(_CURVE_COUNT),
        EDGE_SLICE.start + direction_count * _match_mirror_cells(_EDGE_CELL_MASK) + texture.MIRRORED_EDGE_DIRECTIONS,
        SHADING_SLICE.start + _match_mirror_cells(_SHADING_CELL_MASK),
    ]
    signs = np.ones(FEATURE_COUNT, np.float32)
    signs[SHAPE_SLICE][::3] = -1
    return np.concatenate([block.ravel() for block in blocks]), signs


def _match_mirror_points(points: np.ndarray) -> np.ndarray:
    """Return the index of each point's counterpart across the midline, with shape (n, 1)."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and only training needs it.

    mirrored_points = points.copy()
    mirrored_points[:, 0] *= -1
    _, indices = linear_sum_assignment(cdist(points, mirrored_points, "sqeuclidean"))
    return indices[:, None]


def _match_mirror_cells(cell_mask: np.ndarray) -> np.ndarray:
    """Return the index, among the cells of the symmetric `cell_mask`, of each one's counterpart, with shape (n, 1)."""
    cell_indices = np.cumsum(cell_mask).reshape(cell_mask.shape) - 1
    return cell_indices[:, ::-1][cell_mask][:, None]
