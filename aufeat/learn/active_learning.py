"""Acquisition functions, which rate from 0 to 1 how informative a frame's label would be, and batch selection."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from aufeat.learn.interval_ridge import IntervalRidge

# For ranking only, an uncoded frame is treated as an absent one with this weight, since most are absent.
UNCODED_SAMPLE_WEIGHT = 0.1
SIMILARITY_RIDGE_ALPHA = 1.0
# A candidate's score is divided by this power of 1 plus its person's number of labelled events of its code.
LABELLED_EVENT_EXPONENT = 0.25

SegmentT = TypeVar("SegmentT")


def compute_uncertainty(probability: np.ndarray, threshold: float) -> np.ndarray:
    """Return 1 where `probability` equals `threshold`, falling to 0 at both extremes, and 0 for NaN."""
    positive_evidence = probability * (1 - threshold)
    negative_evidence = (1 - probability) * threshold
    return np.nan_to_num(4 * positive_evidence * negative_evidence / (positive_evidence + negative_evidence) ** 2)


def compute_similarity(features: np.ndarray, is_present: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    """Return each frame's similarity to the few frames on which a code is known to be present."""
    sample_weight = np.where(is_present | is_absent, 1, UNCODED_SAMPLE_WEIGHT)
    intervals = np.where(is_present[:, None], [1, np.inf], [-np.inf, 0])
    ridge = IntervalRidge(SIMILARITY_RIDGE_ALPHA).fit(features, intervals, sample_weight)
    return _normalize_scores(ridge.predict(features))


def compute_novelty(features: np.ndarray, au_intensities: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    """Return each frame's novelty, for a code with no example.

    This is the distance from the part of `features` that `au_intensities` do not explain to the nearest of zero and
    the frames on which the code is known to be absent.
    """
    regressors = np.column_stack([au_intensities, np.ones(len(au_intensities))])
    residuals = features - regressors @ np.linalg.lstsq(regressors, features, rcond=None)[0]
    references = np.vstack([np.zeros_like(residuals[:1]), residuals[is_absent]])
    _, distances = pairwise_distances_argmin_min(residuals, references)
    return _normalize_scores(distances)


def _normalize_scores(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0) / max(scores.max(), 1e-9)


@dataclass(frozen=True)
class AcquisitionCandidate(Generic[SegmentT]):
    """A frame range that could be labelled for one code."""

    acquisition_score: float
    person_id: int
    code: str
    segment: SegmentT
    """The footage that contains the range. Candidates can overlap only within one segment."""
    first_frame: int
    last_frame: int

    def overlaps_candidate(self, other: "AcquisitionCandidate[SegmentT]") -> bool:
        has_shared_frames = self.first_frame <= other.last_frame and other.first_frame <= self.last_frame
        return self.segment == other.segment and has_shared_frames


def select_diverse_candidates(
    candidates: Sequence[AcquisitionCandidate[SegmentT]],
    event_counts: Mapping[tuple[int, str], int],
    recent_selections: Iterable[tuple[int, str]],
) -> Iterator[AcquisitionCandidate[SegmentT]]:
    """Yield `candidates` greedily. Each selection penalizes its person and code, and removes those that it overlaps.

    `event_counts` has the number of labelled events by person id and code, since a new person is more informative than
    a known one. `recent_selections` has the person id and code of the latest selections, so that the work is diverse
    even if only the first result is ever used.
    """
    selection_counts: Counter[int | str] = Counter(key for selection in recent_selections for key in selection)

    def compute_priority(candidate: AcquisitionCandidate[SegmentT]) -> float:
        repetition_penalty = (1 + selection_counts[candidate.person_id]) * (1 + selection_counts[candidate.code])
        event_count = event_counts.get((candidate.person_id, candidate.code), 0)
        return candidate.acquisition_score / repetition_penalty / (1 + event_count) ** LABELLED_EVENT_EXPONENT

    while candidates:
        selected = max(candidates, key=compute_priority)
        yield selected
        selection_counts.update([selected.person_id, selected.code])
        candidates = [candidate for candidate in candidates if not candidate.overlaps_candidate(selected)]
