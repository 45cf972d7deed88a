"""Detection of face regions that cannot be scored, because they are covered or the face is rotated or too small."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aufeat.face.layout import OUTER_EYE_CORNER_LANDMARKS
from aufeat.facs.codes import FaceRegion, get_face_region
from aufeat.features.rows import FeatureRows
from aufeat.features.vector import EDGE_SLICE, SHADING_SLICE
from aufeat.learn.fingerprints import compute_array_fingerprint

OCCLUSION_REGIONS: tuple[FaceRegion, ...] = ("brows", "eyes", "lower")
MAX_YAW_PITCH_DEGREES = (40, 40)
MIN_EYE_CORNER_DISTANCE_PIXELS = 20
# Above zero, because a missed occlusion only causes a false suggestion, while a false occlusion loses data.
OCCLUSION_LOG_ODDS_THRESHOLD = 2.0
TEXTURE_SLICE = slice(EDGE_SLICE.start, SHADING_SLICE.stop)


def normalize_texture(vectors: np.ndarray) -> np.ndarray:
    """Standardize each frame's edge and shading features, so that a dim or blurred face does not look occluded."""
    blocks = (vectors[:, EDGE_SLICE], vectors[:, SHADING_SLICE])
    return np.hstack(
        [(block - block.mean(1, keepdims=True)) / (block.std(1, keepdims=True) + 1e-3) for block in blocks]
    )


@dataclass(frozen=True)
class OcclusionDetector:
    """A linear map from `normalize_texture` to the log-odds that each of OCCLUSION_REGIONS is covered."""

    weights: np.ndarray
    """Shape (texture features, regions)."""
    bias: np.ndarray

    @cached_property
    def fingerprint(self) -> str:
        return compute_array_fingerprint(self.weights, self.bias)

    def detect_occlusion(self, rows: FeatureRows, vectors: np.ndarray) -> np.ndarray:
        """Return a mask of shape (frames, regions) for `rows`, whose feature vectors are `vectors`."""
        eye_corners = rows.landmarks[:, OUTER_EYE_CORNER_LANDMARKS]
        is_small = np.linalg.norm(eye_corners[:, 0] - eye_corners[:, 1], axis=1) < MIN_EYE_CORNER_DISTANCE_PIXELS
        is_rotated = (np.abs(rows.head_pose) > MAX_YAW_PITCH_DEGREES).any(1)
        is_covered = normalize_texture(vectors) @ self.weights + self.bias > OCCLUSION_LOG_ODDS_THRESHOLD
        return is_covered | (is_small | is_rotated)[:, None]


def compute_occluded_code_mask(occluded: np.ndarray, codes: tuple[str, ...]) -> np.ndarray:
    """Map `occluded`, of shape (frames, regions), to (frames, codes). A whole-face code needs any visible region."""
    mask_by_region = {region: occluded[:, index] for index, region in enumerate(OCCLUSION_REGIONS)}
    mask_by_region["face"] = occluded.all(1)
    return np.column_stack([mask_by_region[get_face_region(code)] for code in codes])
