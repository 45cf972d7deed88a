"""One face on one frame: the output of the tracker, and the input of the feature extractors."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from aufeat.face.crop import CROP_SIZE, CropBox
from aufeat.face.layout import LEFT_EYE_CORNER, RIGHT_EYE_CORNER


@dataclass(frozen=True)
class FaceObservation:
    """A face's mesh and its upright crop."""

    track_id: int
    mesh: np.ndarray
    """Shape (478, 3), in image pixels."""
    crop: np.ndarray
    """RGB, with shape (CROP_SIZE, CROP_SIZE, 3)."""
    crop_box: CropBox
    """The box that `crop` was taken from. It is near `mesh_box`, but need not equal it."""
    fit_count: int = 0
    """The number of runs of the mesh network. It is 0 if the mesh was interpolated or loaded."""

    @cached_property
    def grey_crop(self) -> np.ndarray:
        return cv2.cvtColor(self.crop, cv2.COLOR_RGB2GRAY)

    @cached_property
    def half_size_grey_crop(self) -> np.ndarray:
        return cv2.resize(self.grey_crop, (CROP_SIZE // 2, CROP_SIZE // 2), interpolation=cv2.INTER_AREA)

    @cached_property
    def crop_mesh(self) -> np.ndarray:
        """`mesh` in crop pixels."""
        return self.crop_box.to_crop_coordinates(self.mesh)

    @cached_property
    def mesh_box(self) -> CropBox:
        """The box centred on `mesh`, where the search starts on the next frame."""
        return compute_mesh_box(self.mesh)


def compute_mesh_box(mesh: np.ndarray) -> CropBox:
    """Return the box around `mesh`, rotated so that the eyes are level in its crop."""
    return CropBox.from_points(mesh, mesh[LEFT_EYE_CORNER] - mesh[RIGHT_EYE_CORNER])
