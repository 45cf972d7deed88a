"""Agreement between two raters. Each face gives additive counts, and every metric is a function of their totals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from enum import Enum
from fractions import Fraction

import numpy as np

from aufeat.errors import InvalidInputError
from aufeat.facs.metrics import (
    ICC_MOMENT_COUNT,
    compute_f1,
    compute_icc_from_moments,
    compute_icc_moments,
    divide_or_nan,
)
from aufeat.facs.rating import RatedEvent, Rating

# Added to a nonzero tolerance, since containers round timestamps and 29.97 frames a second must count as 30.
TIMESTAMP_MARGIN_SECONDS = 0.002
# In squared steps of intensity. Below this, about nine in ten of a rater's peaks are equal.
MIN_PEAK_VARIANCE = 0.1


class Tolerance(Enum):
    """The largest distance, in seconds, at which two raters' frames or events still agree."""

    NONE = Fraction(0)
    THIRTIETH_SECOND = Fraction(1, 30)
    SIXTH_SECOND = Fraction(1, 6)
    THIRD_SECOND = Fraction(1, 3)
    HALF_SECOND = Fraction(1, 2)

    @property
    def index(self) -> int:
        """The position on the first axis of the array that `count_agreement` returns."""
        return list(Tolerance).index(self)

    @property
    def max_gap_seconds(self) -> float:
        if self is Tolerance.NONE:
            return 0
        return float(self.value) + TIMESTAMP_MARGIN_SECONDS


def format_tolerance(tolerance: Tolerance) -> str:
    """Return "none", or the duration in the form "1/6 s"."""
    return "none" if tolerance is Tolerance.NONE else f"{tolerance.value} s"


def parse_tolerance(text: str) -> Tolerance:
    """Parse the output of `format_tolerance`, with or without its unit."""
    for tolerance in Tolerance:
        if format_tolerance(tolerance) in (text, f"{text} s"):
            return tolerance
    raise InvalidInputError(f"tolerance must be none, 1/30, 1/6, 1/3 or 1/2 (seconds), not {text!r}.")


@dataclass(frozen=True)
class AgreementCounts:
    """Named views of an array of shape (..., AGREEMENT_FIELD_COUNT), which compares rater A with rater B.

    The array is what is stored, summed and resampled. Only frames that are valid for both raters are counted.
    """

    both_frame_count: np.ndarray
    only_a_frame_count: np.ndarray
    only_b_frame_count: np.ndarray
    neither_frame_count: np.ndarray
    matched_event_count: np.ndarray
    agreement_index_sum: np.ndarray
    """The sum over frames of the agreement index. It spans all codes, so only the first code's entry holds it."""
    agreement_index_frame_count: np.ndarray
    """The frames on which either rater marks any code. Only the first code's entry holds it."""
    event_count_a: np.ndarray
    event_count_b: np.ndarray
    duration_seconds: np.ndarray
    frame_intensity_moments: np.ndarray
    peak_intensity_moments: np.ndarray

    @classmethod
    def from_array(cls, values: np.ndarray) -> "AgreementCounts":
        """Name the entries on the last axis of `values`. Writing to a field writes to `values`."""
        views = [values[..., index] for index in range(_SCALAR_FIELD_COUNT)]
        views += np.split(values[..., _SCALAR_FIELD_COUNT:], _MOMENT_FIELD_COUNT, axis=-1)
        return cls(*views)


_MOMENT_FIELD_COUNT = sum(field.name.endswith("_moments") for field in fields(AgreementCounts))
_SCALAR_FIELD_COUNT = len(fields(AgreementCounts)) - _MOMENT_FIELD_COUNT
AGREEMENT_FIELD_COUNT = _SCALAR_FIELD_COUNT + _MOMENT_FIELD_COUNT * ICC_MOMENT_COUNT


def count_agreement(rating_a: Rating, rating_b: Rating, times: np.ndarray) -> np.ndarray:
    """Compare two ratings of one face, whose frames start at `times` in seconds.

    Returns an array of shape (tolerances, codes, AGREEMENT_FIELD_COUNT) for `AgreementCounts.from_array`.
    """
    shared_mask = rating_a.valid_mask & rating_b.valid_mask
    rating_a = rating_a.restrict_to(shared_mask)
    rating_b = rating_b.restrict_to(shared_mask)
    values = np.zeros((len(Tolerance), shared_mask.shape[1], AGREEMENT_FIELD_COUNT))
    counts = AgreementCounts.from_array(values)
    counts.duration_seconds[:] = compute_frame_durations(times) @ shared_mask
    _count_frames(rating_a, rating_b, times, counts)
    for code_index in np.flatnonzero(shared_mask.any(0)):
        code_counts = AgreementCounts.from_array(values[:, code_index])
        _count_events_and_intensities(rating_a[:, code_index], rating_b[:, code_index], times, code_counts)
    return values


def _count_frames(rating_a: Rating, rating_b: Rating, times: np.ndarray, output: AgreementCounts) -> None:
    """Write the presence counts to `output`, of shape (tolerances, codes). The ratings have the same valid mask."""
    shared_mask = rating_a.valid_mask
    either_mask = shared_mask & (rating_a.present_mask | rating_b.present_mask)
    seconds_to_a = _compute_seconds_to_nearest(rating_a.present_mask & shared_mask, times)
    seconds_to_b = _compute_seconds_to_nearest(rating_b.present_mask & shared_mask, times)
    output.neither_frame_count[:] = (shared_mask & ~either_mask).sum(0)
    for index, tolerance in enumerate(Tolerance):
        # A frame that only one rater marks counts for both if the other marks a frame within the tolerance.
        mask_a = either_mask & (seconds_to_a <= tolerance.max_gap_seconds)
        mask_b = either_mask & (seconds_to_b <= tolerance.max_gap_seconds)
        both_mask = mask_a & mask_b
        only_a_mask = mask_a & ~mask_b
        only_b_mask = mask_b & ~mask_a
        output.both_frame_count[index] = both_mask.sum(0)
        output.only_a_frame_count[index] = only_a_mask.sum(0)
        output.only_b_frame_count[index] = only_b_mask.sum(0)
        # A frame's agreement index is the F1 between the two raters' sets of codes.
        agreement_indices = compute_f1(both_mask.sum(1), only_a_mask.sum(1), only_b_mask.sum(1))
        output.agreement_index_sum[index, 0] = np.nansum(agreement_indices)
        output.agreement_index_frame_count[index, 0] = np.count_nonzero(~np.isnan(agreement_indices))


def _count_events_and_intensities(
    rating_a: Rating, rating_b: Rating, times: np.ndarray, output: AgreementCounts
) -> None:
    """Write one code's event counts and intensity moments to `output`, of shape (tolerances,)."""
    graded_mask = rating_a.valid_mask & ~np.isnan(rating_a.intensity + rating_b.intensity)
    output.frame_intensity_moments[:] = compute_icc_moments(
        rating_a.intensity[graded_mask], rating_b.intensity[graded_mask]
    )
    events_a = rating_a.find_events()
    events_b = rating_b.find_events()
    output.event_count_a[:] = len(events_a)
    output.event_count_b[:] = len(events_b)
    if not events_a or not events_b:
        return
    for index, tolerance in enumerate(Tolerance):
        matches = _match_events(events_a, events_b, times, tolerance.max_gap_seconds)
        peaks = np.array([(a.peak_intensity, b.peak_intensity) for a, b in matches]).reshape(-1, 2)
        output.matched_event_count[index] = len(peaks)
        output.peak_intensity_moments[index] = compute_icc_moments(*peaks[peaks.all(1)].T)


def compute_frame_durations(times: np.ndarray) -> np.ndarray:
    """Return each frame's duration in seconds. The last frame repeats the previous duration, and a photo has 0."""
    durations = np.diff(times)
    return np.append(durations, durations[-1] if len(durations) else 0)


def _compute_seconds_to_nearest(mask: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the seconds from each entry of `mask` (frames, codes) to the nearest true entry of its column."""
    time_column = times[:, None]
    previous_times = np.maximum.accumulate(np.where(mask, time_column, -np.inf))
    next_times = np.minimum.accumulate(np.where(mask, time_column, np.inf)[::-1])[::-1]
    return np.minimum(time_column - previous_times, next_times - time_column)


def _match_events(
    events_a: Sequence[RatedEvent], events_b: Sequence[RatedEvent], times: np.ndarray, max_gap_seconds: float
) -> Iterator[tuple[RatedEvent, RatedEvent]]:
    """Yield a maximum one-to-one matching of events that overlap or are at most `max_gap_seconds` apart."""
    index_a = 0
    index_b = 0
    while index_a < len(events_a) and index_b < len(events_b):
        event_a = events_a[index_a]
        event_b = events_b[index_b]
        later_onset = max(event_a.first_frame, event_b.first_frame)
        earlier_offset = min(event_a.last_frame, event_b.last_frame)
        if times[later_onset] - times[earlier_offset] <= max_gap_seconds:
            yield event_a, event_b
            index_a += 1
            index_b += 1
        elif event_a.last_frame < event_b.last_frame:
            index_a += 1
        else:
            index_b += 1


def compute_frame_f1(counts: AgreementCounts) -> np.ndarray:
    """Return the F1 of presence by frame."""
    return compute_f1(counts.both_frame_count, counts.only_a_frame_count, counts.only_b_frame_count)


def compute_event_f1(counts: AgreementCounts) -> np.ndarray:
    """Return the F1 by event, in which each matched pair is a true positive."""
    matched_count = counts.matched_event_count
    return compute_f1(matched_count, counts.event_count_a - matched_count, counts.event_count_b - matched_count)


def compute_kappa(counts: AgreementCounts) -> np.ndarray:
    """Return Cohen's kappa of presence by frame."""
    both = counts.both_frame_count
    only_a = counts.only_a_frame_count
    only_b = counts.only_b_frame_count
    neither = counts.neither_frame_count
    return divide_or_nan(
        2 * (both * neither - only_a * only_b),
        (both + only_a) * (only_a + neither) + (both + only_b) * (only_b + neither),
    )


def compute_agreement_index(counts: AgreementCounts) -> np.ndarray:
    """Return the mean agreement index over frames on which either rater marks a code.

    `counts` must be summed over codes.
    """
    return divide_or_nan(counts.agreement_index_sum, counts.agreement_index_frame_count)


def compute_frame_icc(counts: AgreementCounts) -> np.ndarray:
    """Return ICC(3,1) of intensity by frame, with absence as 0."""
    return compute_icc_from_moments(counts.frame_intensity_moments)


def has_peak_variation(counts: AgreementCounts) -> np.ndarray:
    """Return where both raters' peaks vary enough for an ICC. Otherwise it is near 0 however well they agree."""
    count, sum_a, sum_b, square_sum_a, square_sum_b, _ = np.moveaxis(counts.peak_intensity_moments, -1, 0)
    scaled_variance = np.minimum(count * square_sum_a - sum_a**2, count * square_sum_b - sum_b**2)
    return divide_or_nan(scaled_variance, count**2) >= MIN_PEAK_VARIANCE


def compute_peak_icc(counts: AgreementCounts) -> np.ndarray:
    """Return ICC(3,1) of the peak intensities of matched events."""
    return compute_icc_from_moments(counts.peak_intensity_moments)
