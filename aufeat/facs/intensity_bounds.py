"""Convert annotations to a lower and an upper bound on each frame's intensity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aufeat.facs.codes import MAX_INTENSITY, MIN_INTENSITY_CHOICES, VISIBILITY_CODES, get_occluding_codes
from aufeat.facs.coverage import select_reviewed_intervals
from aufeat.facs.events import CoverageInterval, Label

AnnotationPair = tuple[Sequence[Label], Sequence[CoverageInterval]]
"""One coder's labels and coverage intervals on one face."""


@dataclass(frozen=True)
class IntensityBounds:
    """Arrays of shape (frames, codes). An uncoded frame has the bounds 0 and 5, so it is never read as absent."""

    lower: np.ndarray
    upper: np.ndarray
    reviewed_mask: np.ndarray
    """Scorable, and reviewed as `facs.coverage` defines it, at the minimum intensity of the bounds."""

    def __getitem__(self, index: Any) -> "IntensityBounds":
        return IntensityBounds(self.lower[index], self.upper[index], self.reviewed_mask[index])

    @property
    def coded_mask(self) -> np.ndarray:
        return (self.lower > 0) | (self.upper < MAX_INTENSITY)

    def get_present_mask(self, min_intensity: int) -> np.ndarray:
        """Return where the intensity is known to be at least `min_intensity`."""
        return self.lower >= min_intensity

    def get_absent_mask(self, min_intensity: int) -> np.ndarray:
        """Return where the intensity is known to be below `min_intensity`."""
        return self.upper < min_intensity

    def get_presence_signs(self, min_intensity: int) -> np.ndarray:
        """Return 1 where the code is present, -1 where it is absent, and 0 where that is unknown."""
        return self.get_present_mask(min_intensity).astype(int) - self.get_absent_mask(min_intensity)

    def get_measurable_mask(self, min_intensity: int) -> np.ndarray:
        """Return where a frame is reviewed and is known to be either present or absent."""
        return self.reviewed_mask & (self.get_present_mask(min_intensity) | self.get_absent_mask(min_intensity))

    def get_exact_intensities(self) -> np.ndarray:
        """Return the intensity where it is known, and NaN elsewhere. A covered frame without a label counts as 0."""
        unlabelled_mask = (self.lower == 0) & self.get_absent_mask(max(MIN_INTENSITY_CHOICES))
        return np.where((self.lower == self.upper) | unlabelled_mask, self.lower, np.nan)

    def count_events(self, min_intensity: int, frame_mask: np.ndarray) -> np.ndarray:
        """Count, for each code, the runs of present frames that overlap `frame_mask`."""
        present_mask = self.get_present_mask(min_intensity)
        run_numbers = np.cumsum(np.diff(present_mask.astype(np.int8), axis=0, prepend=0) == 1, axis=0)
        latest_overlapping_run = np.maximum.accumulate(np.where(present_mask & frame_mask, run_numbers, 0), axis=0)
        return np.count_nonzero(np.diff(latest_overlapping_run, axis=0, prepend=0), axis=0)

    @classmethod
    def from_intensities(cls, intensities: np.ndarray) -> "IntensityBounds":
        """Build fully reviewed bounds from exact `intensities` of 0 to 5."""
        exact_bounds = intensities.astype(np.int8)
        return cls(exact_bounds, exact_bounds, np.ones(exact_bounds.shape, bool))

    @classmethod
    def concatenate(cls, parts: Sequence["IntensityBounds"]) -> "IntensityBounds":
        """Join `parts` along the frame axis."""
        return cls(
            np.concatenate([part.lower for part in parts]),
            np.concatenate([part.upper for part in parts]),
            np.concatenate([part.reviewed_mask for part in parts]),
        )


def compute_coder_bounds(
    labels: Sequence[Label],
    coverage_intervals: Sequence[CoverageInterval],
    frame_count: int,
    codes: Sequence[str],
    min_intensity: int,
) -> IntensityBounds:
    """Return the bounds that one coder's annotations of one face imply, with a column for each of `codes`.

    `min_intensity` applies to intervals that record none, and is the lower bound of a label's ungraded frames.
    """
    code_indices = {code: index for index, code in enumerate(codes)}
    shape = (frame_count, len(codes))
    coverage_upper = np.full(shape, MAX_INTENSITY, np.int8)
    for interval in coverage_intervals:
        frames = slice(interval.first_frame, interval.last_frame + 1)
        columns = [code_indices[code] for code in interval.codes if code in code_indices]
        max_unlabelled_intensity = (interval.min_intensity or min_intensity) - 1
        coverage_upper[frames, columns] = np.minimum(coverage_upper[frames, columns], max_unlabelled_intensity)
    reviewed_intervals = select_reviewed_intervals(coverage_intervals, min_intensity)
    reviewed_mask = compute_coverage_mask(reviewed_intervals, frame_count, codes)

    lower = np.zeros(shape, np.int8)
    label_upper = np.zeros(shape, np.int8)
    for label in labels:
        if label.code not in code_indices or label.is_unsure:
            continue
        intensities = label.get_frame_intensities()
        peak_intensity = label.intensity or MAX_INTENSITY
        cells = slice(label.onset, label.offset + 1), code_indices[label.code]
        # Left and right events of one AU may overlap. The stronger one counts.
        lower[cells] = np.maximum(lower[cells], np.where(intensities, intensities, min(min_intensity, peak_intensity)))
        label_upper[cells] = np.maximum(label_upper[cells], np.where(intensities, intensities, peak_intensity))
    upper = np.where(label_upper > 0, label_upper, coverage_upper).astype(np.int8)

    unscorable_mask = compute_unscorable_mask(labels, frame_count, codes)
    lower[unscorable_mask] = 0
    upper[unscorable_mask] = MAX_INTENSITY
    reviewed_mask[unscorable_mask] = False
    return IntensityBounds(lower, upper, reviewed_mask)


def compute_unscorable_mask(labels: Iterable[Label], frame_count: int, codes: Sequence[str]) -> np.ndarray:
    """Return a mask of shape (frames, codes) of where `labels` are unsure or mark the code as not visible."""
    mask = np.zeros((frame_count, len(codes)), bool)
    for label in labels:
        if label.is_unsure or label.code in VISIBILITY_CODES:
            code_mask = [
                label.code in get_occluding_codes(code) or (label.is_unsure and label.code == code) for code in codes
            ]
            mask[label.onset : label.offset + 1, code_mask] = True
    return mask


def compute_coverage_mask(
    coverage_intervals: Iterable[CoverageInterval], frame_count: int, codes: Sequence[str]
) -> np.ndarray:
    """Return a mask of shape (frames, codes) of what `coverage_intervals` cover, whatever their kind."""
    mask = np.zeros((frame_count, len(codes)), bool)
    for interval in coverage_intervals:
        mask[interval.first_frame : interval.last_frame + 1, [code in interval.codes for code in codes]] = True
    return mask


def pool_bounds(coder_bounds: Sequence[IntensityBounds]) -> IntensityBounds:
    """Return the narrowest bounds that contain those of every coder who coded a frame.

    Where coders disagree on presence, the result is neither present nor absent.
    """
    coded_masks = np.array([bounds.coded_mask for bounds in coder_bounds])
    lower = np.where(coded_masks, [bounds.lower for bounds in coder_bounds], MAX_INTENSITY).min(0)
    upper = np.where(coded_masks, [bounds.upper for bounds in coder_bounds], 0).max(0)
    coded_mask = coded_masks.any(0)
    return IntensityBounds(
        np.where(coded_mask, lower, 0).astype(np.int8),
        np.where(coded_mask, upper, MAX_INTENSITY).astype(np.int8),
        np.any([bounds.reviewed_mask for bounds in coder_bounds], axis=0),
    )


def compute_training_bounds(
    coders: Sequence[AnnotationPair],
    consensus: AnnotationPair | None,
    frame_count: int,
    codes: Sequence[str],
    min_intensity: int,
) -> tuple[IntensityBounds, np.ndarray]:
    """Return the bounds that a model may train on, and a mask of reviewed frames that includes actively sampled ones.

    `consensus` overrides `coders`. A coder's label outside their own coverage intervals is unfinished work, and is
    ignored, as is an interval that was not coded down to `min_intensity`.
    """
    coders = [_drop_invalid_intervals(coder, min_intensity) for coder in coders or [((), ())]]
    coder_bounds = []
    covered_mask = np.zeros((frame_count, len(codes)), bool)
    for labels, intervals in coders:
        coverage_mask = compute_coverage_mask(intervals, frame_count, codes)
        coder_bounds.append(compute_coder_bounds(labels, intervals, frame_count, codes, min_intensity))
        _clear_bounds(coder_bounds[-1], ~coverage_mask)
        covered_mask |= coverage_mask
    bounds = pool_bounds(coder_bounds) if len(coder_bounds) > 1 else coder_bounds[0]
    any_review_mask = np.any([_compute_any_review_mask(coder, frame_count, codes) for coder in coders], axis=0)
    if consensus:
        consensus = _drop_invalid_intervals(consensus, min_intensity)
        consensus_labels, consensus_intervals = consensus
        consensus_bounds = compute_coder_bounds(
            consensus_labels, consensus_intervals, frame_count, codes, min_intensity
        )
        override_mask = consensus_bounds.coded_mask | compute_unscorable_mask(consensus_labels, frame_count, codes)
        bounds = IntensityBounds(
            np.where(override_mask, consensus_bounds.lower, bounds.lower),
            np.where(override_mask, consensus_bounds.upper, bounds.upper),
            # Adjudicating an actively sampled interval does not make it an unbiased sample.
            bounds.reviewed_mask | (consensus_bounds.reviewed_mask & ~any_review_mask),
        )
        any_review_mask |= _compute_any_review_mask(consensus, frame_count, codes)
        _clear_bounds(bounds, ~(covered_mask | compute_coverage_mask(consensus_intervals, frame_count, codes)))
    return bounds, any_review_mask


def _drop_invalid_intervals(annotations: AnnotationPair, min_intensity: int) -> AnnotationPair:
    labels, intervals = annotations
    return labels, [interval for interval in intervals if interval.is_valid_at(min_intensity)]


def _clear_bounds(bounds: IntensityBounds, mask: np.ndarray) -> None:
    """Make `bounds` uncoded where `mask` is true, in place."""
    bounds.lower[mask] = 0
    bounds.upper[mask] = MAX_INTENSITY


def _compute_any_review_mask(annotations: AnnotationPair, frame_count: int, codes: Sequence[str]) -> np.ndarray:
    """Return where `annotations` are reviewed and scorable, whether or not the frames were actively sampled."""
    labels, intervals = annotations
    reviewed_intervals = [interval for interval in intervals if interval.kind == "reviewed"]
    coverage_mask = compute_coverage_mask(reviewed_intervals, frame_count, codes)
    return coverage_mask & ~compute_unscorable_mask(labels, frame_count, codes)
