"""Separation of a mesh's shape from the head's position, size and rotation."""

from functools import cache
from typing import NamedTuple

import numpy as np

from aufeat.face.layout import LANDMARK_POINTS, MESH_POINT_COUNT, get_mean_face

# Points that expressions barely move: eye corners, nose bridge, forehead and temples.
RIGID_POINTS = [33, 133, 362, 263, 168, 6, 197, 195, 10, 109, 338, 67, 297, 127, 356, 162, 389, 234, 454]


class RigidFaceModel(NamedTuple):
    """The mean face as a rigid body."""

    points: np.ndarray
    """In homogeneous coordinates, with shape (478, 4)."""
    pose_solver: np.ndarray
    """Multiplied by a mesh's RIGID_POINTS, it gives the least-squares affine map from `points` to that mesh."""


@cache
def get_rigid_face_model() -> RigidFaceModel:
    points = np.column_stack([get_mean_face(), np.ones(MESH_POINT_COUNT)])
    return RigidFaceModel(points.astype(np.float32), np.linalg.pinv(points[RIGID_POINTS]).astype(np.float32))


def remove_head_motion(displacement: np.ndarray) -> np.ndarray:
    """Return the part of `displacement`, the difference of two meshes, that head motion does not explain."""
    model = get_rigid_face_model()
    return displacement - model.points @ (model.pose_solver @ displacement[RIGID_POINTS])


def align_meshes(meshes: np.ndarray, template: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit the RIGID_POINTS of each of `meshes`, of shape (n, 478, 3), to `template` by a similarity transform.

    Return the aligned meshes, and each head's yaw and pitch relative to the camera, in degrees, with shape (n, 2).
    """
    template_centre = template[RIGID_POINTS].mean(0)
    centred = meshes - meshes[:, RIGID_POINTS].mean(1, keepdims=True)
    rigid = centred[:, RIGID_POINTS].astype(np.float64)
    u, singular_values, vt = np.linalg.svd(rigid.transpose(0, 2, 1) @ (template[RIGID_POINTS] - template_centre))
    scale = singular_values.sum(1) / np.square(rigid).sum((1, 2))
    rotation = u @ vt
    aligned = centred @ (rotation * scale[:, None, None]).astype(np.float32) + template_centre.astype(np.float32)
    return aligned, np.degrees(np.arcsin(np.clip(rotation[:, 2, :2], -1, 1)))


def reconstruct_meshes(aligned_meshes: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Invert `align_meshes`: return the meshes in image pixels whose x and y match `landmarks`, of shape (n, 66, 2).

    The absolute depth is not recoverable, so each mesh has a mean z of 0.
    """
    landmark_centres = landmarks.mean(1, keepdims=True)
    centred = aligned_meshes - aligned_meshes[:, LANDMARK_POINTS].mean(1, keepdims=True)
    projections = np.linalg.pinv(centred[:, LANDMARK_POINTS]) @ (landmarks - landmark_centres)
    # The projection is two columns of a scaled rotation, which determine the third.
    x_axes, y_axes = projections.transpose(2, 0, 1)
    z_axes = np.cross(x_axes, y_axes) / np.linalg.norm(x_axes, axis=1, keepdims=True)
    depths = centred @ z_axes[:, :, None]
    planar_points = centred @ projections + landmark_centres
    return np.concatenate([planar_points, depths - depths.mean(1, keepdims=True)], axis=2).astype(np.float32)
