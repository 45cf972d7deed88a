"""The FeatureExtractor interface, its implementations and their registry.

To add an extractor, implement the protocol and add an instance to `_EXTRACTORS`. Tracking then runs it on new
files, and `tracking.backfill.ensure_features` computes it for files that were tracked without it.

An extractor that a released model requires is immutable, because a model file stores feature names without versions.
To change its output, register the changed extractor under a new name.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from aufeat.errors import NotFoundError
from aufeat.face.layout import LANDMARK_POINTS, MESH_POINT_COUNT, PATCH_COUNT, get_mean_face
from aufeat.face.observation import FaceObservation
from aufeat.features.colour import COLOUR_CURVE_NAMES, compute_patch_colours
from aufeat.features.frequency import CELLS_PER_SIDE, compute_cell_means
from aufeat.features.shape import align_meshes
from aufeat.features.texture import EDGE_SHAPE, SHADING_SHAPE, compute_texture_features

SHAPE_FEATURE = "shape"
COLOUR_FEATURE = "colour"
TEXTURE_FEATURE = "texture"
FREQUENCY_FEATURE = "frequency"
# Extractors receive at most this many observations per call, which limits the number of crops in memory.
EXTRACTION_BATCH_SIZE = 32


class FeatureExtractor(Protocol):
    """Computes a fixed-size array from each face on each frame."""

    name: str
    """A lowercase identifier. It is part of the names of the extractor's files."""
    version: int
    """Until a released model requires the extractor, increment it to have stored values of one `dtype` recomputed."""
    dtype: np.dtype
    """The type of one observation's features: a subarray dtype, or a structured one with several components."""

    def extract_features(self, observations: Sequence[FaceObservation]) -> np.ndarray:
        """Return an array like `np.empty(len(observations), self.dtype)`. `observations` is not empty.

        Each element depends on its own observation only. A face's position in its crop varies slightly, and differs
        between tracking and back-filling, so locate it with `crop_mesh`.
        """


class ShapeExtractor:
    """The mesh aligned to the mean face, and the head pose that the alignment removed."""

    name = SHAPE_FEATURE
    version = 1
    # The offsets from the mean face, unlike the mesh itself, are small enough for half precision.
    dtype: np.dtype = np.dtype([("offsets", "<f2", (MESH_POINT_COUNT, 3)), ("head_pose", "<f2", (2,))])

    def extract_features(self, observations: Sequence[FaceObservation]) -> np.ndarray:
        meshes = np.array([observation.mesh for observation in observations])
        aligned_meshes, head_poses = align_meshes(meshes, get_mean_face())
        features = np.empty(len(observations), self.dtype)
        features["offsets"] = aligned_meshes - get_mean_face()
        features["head_pose"] = head_poses
        return features


class ColourExtractor:
    """The mean and standard deviation of each colour channel in each patch."""

    name = COLOUR_FEATURE
    version = 1
    dtype: np.dtype = np.dtype(("<f2", (PATCH_COUNT, len(COLOUR_CURVE_NAMES))))

    def extract_features(self, observations: Sequence[FaceObservation]) -> np.ndarray:
        features = np.empty(len(observations), self.dtype)
        for index, observation in enumerate(observations):
            features[index] = compute_patch_colours(observation.crop, observation.crop_mesh[LANDMARK_POINTS, :2])
        return features


class TextureExtractor:
    """The skin's shading and edges, and the stabilized greyscale face."""

    name = TEXTURE_FEATURE
    version = 1
    dtype: np.dtype = np.dtype(
        [("shading", "i1", SHADING_SHAPE), ("edges", "<f2", EDGE_SHAPE), ("stabilized_face", "u1", SHADING_SHAPE)]
    )

    def extract_features(self, observations: Sequence[FaceObservation]) -> np.ndarray:
        features = np.empty(len(observations), self.dtype)
        for index, observation in enumerate(observations):
            texture = compute_texture_features(observation.grey_crop, observation.crop_mesh)
            features["shading"][index] = texture.shading
            features["edges"][index] = texture.edges
            features["stabilized_face"][index] = texture.stabilized_face
        return features


class FrequencyCellExtractor:
    """The mean grey level of each cell of the aligned face, from which frequency histograms are computed."""

    name = FREQUENCY_FEATURE
    version = 1
    dtype: np.dtype = np.dtype(("<f2", (CELLS_PER_SIDE, CELLS_PER_SIDE)))

    def extract_features(self, observations: Sequence[FaceObservation]) -> np.ndarray:
        features = np.empty(len(observations), self.dtype)
        for index, observation in enumerate(observations):
            features[index] = compute_cell_means(observation.grey_crop, observation.crop_mesh)
        return features


_EXTRACTORS: list[FeatureExtractor] = [
    ShapeExtractor(),
    ColourExtractor(),
    TextureExtractor(),
    FrequencyCellExtractor(),
]
FEATURE_EXTRACTORS = {extractor.name: extractor for extractor in _EXTRACTORS}


def get_extractor(name: str) -> FeatureExtractor:
    """Return the registered extractor called `name`, or raise NotFoundError."""
    if name not in FEATURE_EXTRACTORS:
        raise NotFoundError(
            f"The feature {name!r} is unknown: this version of aufeat computes {', '.join(FEATURE_EXTRACTORS)}. "
            "If a model requires it, upgrade aufeat."
        )
    return FEATURE_EXTRACTORS[name]
