"""Greyscale skin texture on a fixed grid. It captures what the mesh does not, such as wrinkles and thinning lips."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree
from threadpoolctl import threadpool_limits

from aufeat.face.layout import MESH_POINT_COUNT, SKIN_POINT_COUNT, get_mean_face
from aufeat.features.shape import RIGID_POINTS, get_rigid_face_model

GRID_HEIGHT = 112
GRID_WIDTH = 96
# The grid's scale, and its top edge in mean-face coordinates.
PIXELS_PER_EYE_SPAN = 62
GRID_TOP = -0.56
SHADING_CELL_PIXELS = 2
EDGE_CELL_PIXELS = 8
# Edge strength is the absolute gradient along x, along y, and along the two diagonals. Mirroring swaps the diagonals.
EDGE_DIRECTION_COUNT = 4
MIRRORED_EDGE_DIRECTIONS = [0, 1, 3, 2]
SHADING_SHAPE = (GRID_HEIGHT // SHADING_CELL_PIXELS, GRID_WIDTH // SHADING_CELL_PIXELS)
EDGE_SHAPE = (GRID_HEIGHT // EDGE_CELL_PIXELS, GRID_WIDTH // EDGE_CELL_PIXELS, EDGE_DIRECTION_COUNT)
# Shading is log contrast, multiplied by this and rounded to int8.
SHADING_SCALE = 100
# These are added before taking logarithms, so that noise in dark or smooth skin is not amplified into contrast.
GREY_LEVEL_OFFSET = 8
EDGE_STRENGTH_OFFSET = 0.006
# The standard deviation of the Gaussian that gives the local mean, in shading cells.
LOCAL_MEAN_SIGMA = 4


class TextureFeatures(NamedTuple):
    """The texture of one face on one frame."""

    shading: np.ndarray
    """Scaled log contrast on a grid that deforms with the mesh, with SHADING_SHAPE."""
    edges: np.ndarray
    """Log edge strength on the same grid, with EDGE_SHAPE."""
    stabilized_face: np.ndarray
    """Grey levels on a grid that follows the head but not the expression, with SHADING_SHAPE."""


def compute_cell_centres(cell_pixels: int) -> np.ndarray:
    """Return the centres of the grid's cells in mean-face coordinates, with shape (rows, columns, 2)."""
    rows, columns = (np.mgrid[: GRID_HEIGHT // cell_pixels, : GRID_WIDTH // cell_pixels] + 0.5) * cell_pixels
    return np.stack([(columns - GRID_WIDTH / 2) / PIXELS_PER_EYE_SPAN, GRID_TOP + rows / PIXELS_PER_EYE_SPAN], axis=-1)


def is_inside_face(points: np.ndarray, margin: float = 0) -> np.ndarray:
    """Return a mask of the `points` that, like their mirror images, are at least `margin` inside the face's outline.

    `points` has shape (..., 2). Both it and `margin` are in mean-face coordinates.
    """
    outer_x = np.abs(points[..., :1]) + margin
    corners = [
        np.concatenate([x_sign * outer_x, points[..., 1:] + y_offset], -1)
        for x_sign in (-1, 1)
        for y_offset in (0, margin)
    ]
    return np.all([_triangulate_mean_face().find_simplex(corner) >= 0 for corner in corners], axis=0)


def stabilize_face(grey: np.ndarray, mesh: np.ndarray, cell_pixels: int = 1) -> np.ndarray:
    """Sample `grey` on a grid that follows the head's pose in `mesh` and ignores its expression."""
    pose = get_rigid_face_model().pose_solver @ (mesh[RIGID_POINTS, :2] - 0.5)
    x, y = (pose.T @ _compute_rigid_cell_positions(cell_pixels)).reshape(2, GRID_HEIGHT // cell_pixels, -1)
    return _sample_image(grey, x, y)


def compute_texture_features(grey: np.ndarray, mesh: np.ndarray) -> TextureFeatures:
    """Measure the texture of the face in `grey`, whose `mesh` is in pixels of `grey`."""
    x = (_compute_mesh_weights() @ (mesh[:, 0] - 0.5)).reshape(GRID_HEIGHT, GRID_WIDTH)
    y = (_compute_mesh_weights() @ (mesh[:, 1] - 0.5)).reshape(GRID_HEIGHT, GRID_WIDTH)
    skin = _sample_image(grey, x, y).astype(np.float32) + GREY_LEVEL_OFFSET
    cell_means = _downsample_image(skin, SHADING_SHAPE)
    local_mean = cv2.GaussianBlur(cell_means, (0, 0), LOCAL_MEAN_SIGMA)
    shading = np.clip(np.rint(SHADING_SCALE * np.log(cell_means / local_mean)), -127, 127).astype(np.int8)

    skin /= cv2.resize(local_mean, (GRID_WIDTH, GRID_HEIGHT))
    gradient_x = cv2.Sobel(skin, -1, 1, 0, scale=1 / 8)
    gradient_y = cv2.Sobel(skin, -1, 0, 1, scale=1 / 8)
    gradients = [gradient_x, gradient_y, (gradient_x + gradient_y) * 0.707, (gradient_x - gradient_y) * 0.707]
    edges = np.log(_downsample_image(np.abs(cv2.merge(gradients)), EDGE_SHAPE) + EDGE_STRENGTH_OFFSET)
    return TextureFeatures(shading, edges, _downsample_image(stabilize_face(grey, mesh), SHADING_SHAPE))


def compute_log_contrast(stabilized_faces: np.ndarray) -> np.ndarray:
    """Return the log ratio of each pixel of `stabilized_faces` to its local mean, which removes the light level."""
    faces = stabilized_faces.astype(np.float32) + GREY_LEVEL_OFFSET
    return np.array([np.log(face / cv2.GaussianBlur(face, (0, 0), 1.5 * LOCAL_MEAN_SIGMA)) for face in faces])


@cache
def _triangulate_mean_face() -> Delaunay:
    triangulation = Delaunay(get_mean_face()[:SKIN_POINT_COUNT, :2])
    # `transform` makes one LAPACK call per triangle. On a busy machine, BLAS threads would contend for seconds.
    with threadpool_limits(1):
        _ = triangulation.transform
    return triangulation


@cache
def _compute_mesh_weights() -> sparse.csr_matrix:
    """Return each grid pixel's barycentric weights on the mesh points, with shape (pixels, 478).

    A pixel outside the face's outline has the weights of the nearest pixel inside it.
    """
    triangulation = _triangulate_mean_face()
    points = compute_cell_centres(1).reshape(-1, 2)
    inside_points = points[triangulation.find_simplex(points) >= 0]
    points = inside_points[KDTree(inside_points).query(points)[1]]
    triangle_indices = triangulation.find_simplex(points)
    transform = triangulation.transform
    weights = np.einsum("nij,nj->ni", transform[triangle_indices, :2], points - transform[triangle_indices, 2])
    weights = np.column_stack([weights, 1 - weights.sum(1)]).astype(np.float32)
    indices = (np.repeat(np.arange(len(points)), 3), triangulation.simplices[triangle_indices].ravel())
    return sparse.csr_matrix((weights.ravel(), indices), shape=(len(points), MESH_POINT_COUNT))


@cache
def _compute_rigid_cell_positions(cell_pixels: int) -> np.ndarray:
    """Return each cell's homogeneous coordinates on the rigid face model, with shape (4, cells)."""
    pixel_positions = _compute_mesh_weights() @ get_rigid_face_model().points
    block_shape = (GRID_HEIGHT // cell_pixels, cell_pixels, GRID_WIDTH // cell_pixels, cell_pixels, 4)
    cell_positions = pixel_positions.reshape(block_shape).mean((1, 3))
    return np.ascontiguousarray(cell_positions.reshape(-1, 4).T)


def _sample_image(grey: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _downsample_image(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(image, shape[1::-1], interpolation=cv2.INTER_AREA)
