"""Estimation of a person's neutral face, the baseline against which AUs are measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aufeat.learn.fingerprints import compute_array_fingerprint

NEUTRAL_FRAME_FRACTION = 0.15
# With this duration of footage, the person's neutral face and the average face have equal weight.
HALF_CONFIDENCE_SECONDS = 3.0
# Each additional file of a person adds this much to that duration, so that photos count too.
SECONDS_PER_ADDITIONAL_FILE = 3.0
POOLED_CANDIDATE_FRACTION = 0.25
# A recording of at least this duration, whose activity is within this margin of the person's lowest, is not pooled
# with other files, because its own neutral face has the same lighting and camera angle.
MIN_UNPOOLED_SECONDS = 10.0
UNPOOLED_ACTIVITY_MARGIN = 0.4
MARKED_NEUTRAL_CONFIDENCE = 0.98


@dataclass(frozen=True)
class NeutralCandidate:
    """A summary of the least active frames of one face in one file."""

    vector: np.ndarray
    """The mean feature vector of those frames."""
    activity: float
    """Their mean activity."""
    duration_seconds: float
    """The time for which the face is tracked in the file."""
    frame: int
    """The least active frame."""


@dataclass(frozen=True)
class NeutralFace:
    vector: np.ndarray
    confidence: float
    """0 for a single photo, approaching 1 for long footage."""

    @cached_property
    def fingerprint(self) -> str:
        return compute_array_fingerprint(self.vector, self.confidence)


@dataclass(frozen=True)
class NeutralFaceModel:
    """Estimates AU intensities from single frames in order to find the neutral face. Retraining does not change it."""

    weights: np.ndarray
    """Shape (features, AUs)."""
    bias: np.ndarray
    au_directions: np.ndarray
    """Shape (AUs, features): the change in the feature vector per unit of each AU's intensity."""
    resting_intensities: np.ndarray
    """For each AU, the highest estimate that is attributed to the morphology of a resting face."""
    margins: np.ndarray
    """An AU that exceeds its resting intensity by this much on the least active frames counts as held throughout."""

    @cached_property
    def fingerprint(self) -> str:
        return compute_array_fingerprint(
            self.weights, self.bias, self.au_directions, self.resting_intensities, self.margins
        )

    def estimate_intensities(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weights + self.bias

    def compute_activity(self, vectors: np.ndarray) -> np.ndarray:
        """Return the norm of each frame's rectified intensities, which is lowest for a neutral face."""
        return np.linalg.norm(np.logaddexp(0, self.estimate_intensities(vectors)), axis=-1)

    def estimate_neutral_face(
        self, candidate: NeutralCandidate, other_candidates: Sequence[NeutralCandidate] = ()
    ) -> NeutralFace:
        """Pool `candidate` with `other_candidates`, from the person's other files, and subtract any held AUs."""
        pooled_candidates = select_pooled_candidates(candidate, other_candidates)
        vector = np.mean([pooled.vector for pooled in pooled_candidates], axis=0)
        intensities = self.estimate_intensities(vector)
        held_intensities = intensities * np.clip((intensities - self.resting_intensities) / self.margins, 0, 1)
        tracked_seconds = sum(member.duration_seconds for member in (candidate, *other_candidates))
        effective_seconds = tracked_seconds + SECONDS_PER_ADDITIONAL_FILE * len(other_candidates)
        confidence = effective_seconds**2 / (effective_seconds**2 + HALF_CONFIDENCE_SECONDS**2)
        return NeutralFace((vector - held_intensities @ self.au_directions).astype(np.float32), confidence)


def select_pooled_candidates(
    candidate: NeutralCandidate, other_candidates: Sequence[NeutralCandidate]
) -> list[NeutralCandidate]:
    """Return the candidates that are averaged into the neutral face of `candidate`'s file, least active first."""
    ranked = sorted([candidate, *other_candidates], key=lambda member: member.activity)
    is_nearly_least_active = candidate.activity <= ranked[0].activity + UNPOOLED_ACTIVITY_MARGIN
    if candidate.duration_seconds >= MIN_UNPOOLED_SECONDS and is_nearly_least_active:
        return [candidate]
    return ranked[: max(1, round(POOLED_CANDIDATE_FRACTION * len(ranked)))]


def select_neutral_frames(activity: np.ndarray) -> np.ndarray:
    """Return the indices of the lowest NEUTRAL_FRAME_FRACTION of `activity`, lowest first."""
    return np.argsort(activity, kind="stable")[: max(1, round(NEUTRAL_FRAME_FRACTION * len(activity)))]
