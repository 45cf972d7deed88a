"""One linear score per AU, in units of intensity.

A frame's inputs are a stack of feature vectors: first the cosine-window coefficients of the face minus its neutral face
(the dynamic part), then the frame minus the average face (the static part). The dynamic part is weighted by the neutral
face's confidence, and the static part by its complement.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from aufeat.features.cosine_window import CosineWindow
from aufeat.learn.fingerprints import compute_array_fingerprint
from aufeat.learn.neutral_face import NeutralFace

WINDOW_BATCH_FRAMES = 1000
# A singular value below this fraction of an AU's largest is rounding error.
SINGULAR_VALUE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class LinearScorer:
    window: CosineWindow
    average_face: np.ndarray
    weights: np.ndarray
    """Shape (AUs, basis_count + 1, features)."""
    bias: np.ndarray
    """Shape (AUs, 2): at a neutral confidence of 1, and of 0."""

    @cached_property
    def fingerprint(self) -> str:
        return compute_array_fingerprint(self.window.duration_seconds, self.average_face, self.weights, self.bias)

    @property
    def single_frame_weights(self) -> np.ndarray:
        """The combination of a frame's stacked inputs that approximates the frame's own feature vector."""
        return np.append(self.window.centre_weights, np.float32(1))

    def compute_inputs(
        self, vectors: np.ndarray, times: np.ndarray, row_indices: np.ndarray, neutral_face: NeutralFace
    ) -> np.ndarray:
        """Return the stacked inputs of `vectors[row_indices]`, with shape (rows, basis_count + 1, features)."""
        dynamic = self.window.transform(vectors - neutral_face.vector, times, row_indices)
        static = (vectors[row_indices] - self.average_face)[:, None]
        return np.concatenate([neutral_face.confidence * dynamic, (1 - neutral_face.confidence) * static], axis=1)

    def concatenate_outputs(self, other: "LinearScorer") -> "LinearScorer":
        """Return a scorer with the outputs of this one followed by those of `other`, which has the same window."""
        return _concatenate_scorers(self, other)

    @cached_property
    def _low_rank_factors(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights as (directions, loadings). Most of an AU's rows are proportional, so a third as many suffice."""
        left_vectors, singular_values, directions = np.linalg.svd(self.weights, full_matrices=False)
        is_significant = (singular_values > SINGULAR_VALUE_TOLERANCE * singular_values[:, :1]).ravel()
        identity = np.eye(len(singular_values), dtype=np.float32)
        loadings = np.einsum("ab,ari->aibr", identity, left_vectors * singular_values[:, None])
        row_count = len(is_significant)
        return directions.reshape(row_count, -1)[is_significant], loadings.reshape(row_count, -1)[is_significant]

    def score_frames(self, chunks: Iterable[np.ndarray], times: np.ndarray, neutral_face: NeutralFace) -> np.ndarray:
        """Return scores of shape (frames, AUs) for the feature vectors in `chunks`, which are consumed as a stream.

        The result equals the weights applied to `compute_inputs`, plus the bias. The weights are applied before the
        window, which is far cheaper.
        """
        au_count = len(self.weights)
        basis_count = self.window.basis_count
        window_seconds = self.window.duration_seconds
        confidence = neutral_face.confidence
        directions, loadings = self._low_rank_factors
        static_offset = self.weights[:, basis_count] @ (neutral_face.vector - self.average_face)
        scores = np.empty((len(times), au_count), np.float32)
        # The buffer holds rows `buffer_start` to `read_count`: those within reach of a window that is not yet scored.
        buffer = np.empty((0, au_count * basis_count), np.float32)
        buffer_start = 0
        scored_count = 0
        read_count = 0
        for vectors in chunks:
            chunk_start = read_count
            read_count += len(vectors)
            weighted = (vectors - neutral_face.vector) @ directions.T @ loadings
            weighted = weighted.reshape(-1, au_count, basis_count + 1)
            dynamic = weighted[..., :basis_count].reshape(-1, au_count * basis_count)
            buffer = np.concatenate([buffer, dynamic], dtype=np.float32)
            scores[chunk_start:read_count] = (1 - confidence) * (weighted[..., basis_count] + static_offset)
            if read_count == len(times):
                ready_count = read_count
            else:
                ready_count = int(np.searchsorted(times, times[read_count - 1] - window_seconds))
            for batch_start in range(scored_count, ready_count, WINDOW_BATCH_FRAMES):
                scored_count = min(batch_start + WINDOW_BATCH_FRAMES, ready_count)
                batch = np.arange(batch_start, scored_count)
                windowed = self.window.transform(buffer, times[buffer_start:read_count], batch - buffer_start)
                windowed = windowed.reshape(len(batch), basis_count, au_count, basis_count)
                scores[batch] += confidence * np.einsum("nbab->na", windowed)
            if scored_count < len(times):
                first_needed = max(0, int(np.searchsorted(times, times[scored_count] - window_seconds)) - 1)
                buffer = buffer[first_needed - buffer_start :]
                buffer_start = first_needed
        scores += self.bias @ np.array([confidence, 1 - confidence], np.float32)
        return scores


# Memoized because copying and factorizing the weights takes longer than scoring a photo. It holds no face data.
@lru_cache(maxsize=16)
def _concatenate_scorers(first: LinearScorer, second: LinearScorer) -> LinearScorer:
    return replace(first, weights=np.vstack([first.weights, second.weights]), bias=np.vstack([first.bias, second.bias]))
