"""The frequency paper's features: how strongly each cell of the aligned face changes, in each frequency band."""

import cv2
import numpy as np

from aufeat.face.layout import LEFT_EYE_POINTS, LIP_POINTS, MESH_POINT_COUNT, RIGHT_EYE_POINTS

ALIGNED_FACE_PIXELS = 100
CELLS_PER_SIDE = 20
# The targets of the right eye, the left eye and the mouth in the aligned face, as x + yj.
ANCHORS = (30 + 35j, 70 + 35j, 50 + 78j)
# Clips are resampled to this rate, so that a wavelet level is the same frequency band in every clip.
RESAMPLE_FPS = 25
# The weights of the mesh points in the centroids of those three parts, followed by those in the centroids' mean.
_PART_WEIGHTS = [
    np.bincount(points, minlength=MESH_POINT_COUNT) / len(points)
    for points in (RIGHT_EYE_POINTS, LEFT_EYE_POINTS, LIP_POINTS)
]
_CENTROID_WEIGHTS = np.array([*_PART_WEIGHTS, np.mean(_PART_WEIGHTS, axis=0)], np.float32)


def compute_cell_means(grey: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """Return the (20, 20) mean grey levels of the face, after the similarity transform that best fits ANCHORS.

    `mesh` is in pixels of `grey`.
    """
    *centroids, centre = (complex(x, y) for x, y in (_CENTROID_WEIGHTS @ mesh[:, :2]).tolist())
    centred = [centroid - centre for centroid in centroids]
    # As a complex factor, `rotation` also scales.
    rotation = sum(point.conjugate() * anchor for point, anchor in zip(centred, ANCHORS, strict=True))
    rotation /= sum(abs(point) ** 2 for point in centred)
    shift = sum(ANCHORS) / len(ANCHORS) - rotation * centre
    matrix = np.array([[rotation.real, -rotation.imag, shift.real], [rotation.imag, rotation.real, shift.imag]])
    aligned = cv2.warpAffine(grey, matrix, (ALIGNED_FACE_PIXELS, ALIGNED_FACE_PIXELS), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(aligned.astype(np.float32), (CELLS_PER_SIDE, CELLS_PER_SIDE), interpolation=cv2.INTER_AREA)


def compute_haar_details(signals: np.ndarray, level_count: int) -> list[np.ndarray]:
    """Return each level's Haar detail coefficients of `signals`, of shape (frames, signals).

    An odd length is padded by repeating the last frame.
    """
    details = []
    for _ in range(level_count):
        if len(signals) % 2:
            signals = np.concatenate([signals, signals[-1:]])
        details.append((signals[::2] - signals[1::2]) / np.sqrt(2))
        signals = (signals[::2] + signals[1::2]) / np.sqrt(2)
    return details


def compute_frequency_histograms(
    cell_means: np.ndarray, times: np.ndarray, level_count: int = 3, bin_count: int = 9
) -> np.ndarray:
    """Return histograms of each cell's detail coefficients, with shape (400, level_count * bin_count).

    `cell_means` has shape (frames, 20, 20). Each level's histogram sums to 1, whatever the clip's duration.
    """
    sample_times = np.arange(times[0], times[-1] + 1e-6, 1 / RESAMPLE_FPS)
    sample_indices = np.searchsorted(times, sample_times + 1e-6, side="right") - 1
    signals = cell_means.reshape(len(cell_means), -1)[sample_indices].astype(np.float32)
    signals *= 128 / max(float(signals.mean()), 1)
    # Bin widths triple outwards from the central bin, and grow by the transform's gain from level to level.
    positive_edges = 0.25 * 3.0 ** np.arange(bin_count // 2)
    bin_edges = np.concatenate([-positive_edges[::-1], positive_edges])
    histograms = []
    for level, detail in enumerate(compute_haar_details(signals, level_count)):
        bin_indices = np.digitize(detail / np.sqrt(2) ** level, bin_edges)
        histograms += [(bin_indices == bin_index).mean(0) for bin_index in range(len(bin_edges) + 1)]
    return np.column_stack(histograms).astype(np.float32)
