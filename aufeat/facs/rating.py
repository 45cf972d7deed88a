"""One rater's presence and intensity on each frame of a face. A rater is a coder, the consensus or a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aufeat.facs.codes import VISIBILITY_CODES
from aufeat.facs.events import CoverageInterval, Label, find_runs
from aufeat.facs.intensity_bounds import compute_coder_bounds


class RatedEvent(NamedTuple):
    """A maximal run of frames on which a code is present. Adjacent or overlapping labels form one run."""

    first_frame: int
    last_frame: int
    peak_intensity: float
    """0 if the event has no intensity."""


@dataclass(frozen=True)
class Rating:
    """Arrays of shape (frames, codes). An action below the minimum intensity is absent, with intensity 0."""

    valid_mask: np.ndarray
    """Reviewed and scorable. Elsewhere the other arrays serve only to show how far an event extends."""
    present_mask: np.ndarray
    intensity: np.ndarray
    """The frame's own intensity if it has one, otherwise its event's peak, otherwise NaN."""
    peak_intensity: np.ndarray
    """The peak intensity of the event that contains the frame, or 0."""

    def __getitem__(self, index: Any) -> "Rating":
        return Rating(
            self.valid_mask[index], self.present_mask[index], self.intensity[index], self.peak_intensity[index]
        )

    @classmethod
    def from_annotations(
        cls,
        labels: Sequence[Label],
        coverage_intervals: Sequence[CoverageInterval],
        frame_count: int,
        codes: Sequence[str],
        min_intensity: int,
    ) -> "Rating":
        """Build the rating of one rater's annotations of one face, with a column for each of `codes`."""
        bounds = compute_coder_bounds(labels, coverage_intervals, frame_count, codes, min_intensity)
        valid_mask = bounds.get_measurable_mask(min_intensity)
        action_labels = [label for label in labels if label.code not in VISIBILITY_CODES]
        if len(action_labels) < len(labels):  # An occlusion invalidates frames, but does not split an event.
            bounds = compute_coder_bounds(action_labels, [], frame_count, codes, min_intensity)
        present_mask = bounds.get_present_mask(min_intensity)
        peak_intensity = np.zeros_like(bounds.lower)
        graded_mask = np.zeros_like(present_mask)
        code_indices = {code: index for index, code in enumerate(codes)}
        for label in labels:
            if label.intensity and label.code in code_indices and not label.is_unsure:
                cells = slice(label.onset, label.offset + 1), code_indices[label.code]
                peak_intensity[cells] = np.maximum(peak_intensity[cells], label.intensity)
                graded_mask[cells] |= label.get_frame_intensities() > 0
        peak_or_nan = np.where(peak_intensity > 0, peak_intensity, np.float32(np.nan))
        intensity = np.where(graded_mask, bounds.lower, peak_or_nan)
        return cls(
            valid_mask, present_mask, np.where(present_mask, intensity, np.float32(0)), peak_intensity * present_mask
        )

    def restrict_to(self, mask: np.ndarray) -> "Rating":
        """Return a rating that is valid only where `mask` is also true."""
        return Rating(self.valid_mask & mask, self.present_mask, self.intensity, self.peak_intensity)

    def fill_from(self, fallback: "Rating") -> "Rating":
        """Return this rating where it is valid, and `fallback` elsewhere."""
        return Rating(
            self.valid_mask | fallback.valid_mask,
            np.where(self.valid_mask, self.present_mask, fallback.present_mask),
            np.where(self.valid_mask, self.intensity, fallback.intensity),
            np.where(self.valid_mask, self.peak_intensity, fallback.peak_intensity),
        )

    def find_events(self) -> list[RatedEvent]:
        """Return the events that contain a valid frame. The rating must be of a single code, with shape (frames,)."""
        return [
            RatedEvent(first_frame, last_frame, float(self.peak_intensity[first_frame : last_frame + 1].max()))
            for first_frame, last_frame in find_runs(self.present_mask)
            if self.valid_mask[first_frame : last_frame + 1].any()
        ]
