"""The interfaces between a model and the code that uses it.

To add a kind of model, implement `Predictor` and register its loader in `predictor_registry.PREDICTOR_LOADERS`. To ship
it as a starter, implement `StudyPredictor` and add its file to `starters.STARTERS`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from aufeat.inference.results import FacePrediction
from aufeat.learn.neutral_face import NeutralCandidate, NeutralFace
from aufeat.tracking.tracks import FaceTrack

NeutralCandidates: TypeAlias = Mapping[str, NeutralCandidate]
"""One face's candidate for each of a predictor's neutral estimators, by the estimator's fingerprint."""
NamedArrays: TypeAlias = Mapping[str, np.ndarray]


class NeutralEstimator(Protocol):
    """Estimates a neutral face in a predictor's own feature space."""

    @property
    def fingerprint(self) -> str:
        """A digest of the estimator's parameters and algorithm. Estimators with equal ones share their results."""

    def find_candidate(self, track: FaceTrack) -> NeutralCandidate:
        """Summarize the least active frames of `track`."""

    def estimate_neutral_face(
        self, candidate: NeutralCandidate, other_candidates: Sequence[NeutralCandidate]
    ) -> NeutralFace:
        """Combine a face's `candidate` with `other_candidates`, which are from the same person's other files."""

    def compute_marked_neutral_face(self, track: FaceTrack, frame: int) -> NeutralFace:
        """Return the neutral face that a coder has marked at `frame` of `track`."""


class ArrayCache(Protocol):
    """Where a predictor may keep the slow intermediate results for a face."""

    def get_or_compute_arrays(self, track: FaceTrack, key: str, compute: Callable[[], NamedArrays]) -> NamedArrays:
        """Return `compute()`, possibly from a cache. `key` must identify everything it depends on except `track`."""


class FaceContext(ArrayCache, Protocol):
    """What a predictor needs about one face beyond its track. Batch analysis and studies each implement it."""

    def get_neutral_face(self, estimator: NeutralEstimator) -> NeutralFace:
        """Return the face's neutral face, which may depend on the person's other files and on a coder's mark."""


class Predictor(Protocol):
    """An immutable model that predicts codes on each tracked frame of a face."""

    @property
    def codes(self) -> tuple[str, ...]:
        """The columns of every prediction."""

    @property
    def fingerprint(self) -> str:
        """A digest that changes whenever predictions may: with parameters, thresholds or the algorithm's version."""

    @property
    def required_features(self) -> frozenset[str]:
        """The names of the feature extractors whose output `predict` reads."""

    @property
    def min_intensities(self) -> tuple[int, ...]:
        """The values of `min_intensity` that `predict` accepts."""

    @property
    def neutral_estimators(self) -> tuple[NeutralEstimator, ...]:
        """The estimators that `predict` passes to its context. Empty if it needs no neutral face."""

    def predict(self, track: FaceTrack, context: FaceContext, min_intensity: int) -> FacePrediction:
        """Predict `codes` on every frame of `track`. A code is present where it reaches `min_intensity`."""


@runtime_checkable
class StudyPredictor(Predictor, Protocol):
    """A predictor that can be a study's active model: it has adjustable thresholds, and supports the Review tools."""

    def get_threshold(self, code: str, min_intensity: int) -> float:
        """Return the probability above which `code` is present."""

    def replace_threshold(self, code: str, min_intensity: int, threshold: float) -> "StudyPredictor":
        """Return a copy with a different threshold for `code`."""

    def compute_attributions(self, track: FaceTrack, context: FaceContext, code: str, frame: int) -> NamedArrays:
        """Return, for each kind of feature, each patch's contribution to the score of `code` on a tracked `frame`."""

    def compute_score_traces(self, track: FaceTrack, context: FaceContext, frames: np.ndarray) -> np.ndarray:
        """Return unthresholded scores in units of intensity, with shape (frames, codes), for event proposals.

        `frames` are ascending tracked frames. The scores may be computed from these frames alone, for speed.
        """
