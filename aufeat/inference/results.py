"""Predictions for a face and for a file, and the extraction of suggested events from them."""

from dataclasses import dataclass, replace

import numpy as np

from aufeat.facs.events import Suggestion, extract_suggestions
from aufeat.learn.predictions import SIDE_PREFIXES, Predictions

BLINK_CODE = "AU45"
"""FACS does not grade its intensity."""
EYE_CLOSURE_CODE = "AU43"
MIN_EYE_CLOSURE_SECONDS = 0.5
"""FACS scores a shorter closure as a blink."""


@dataclass(frozen=True)
class FacePrediction:
    face_index: int
    codes: tuple[str, ...]
    frames: np.ndarray
    """The ascending frame index of each row of `predictions`. For a Predictor, these are the tracked frames."""
    predictions: Predictions

    def expand_to_all_frames(self, frame_count: int) -> Predictions:
        """Return one row for each of the file's `frame_count` frames. Those that are not in `frames` are unscored."""
        if len(self.frames) == frame_count:
            return self.predictions
        expanded = Predictions.create_unscored(frame_count, len(self.codes))
        expanded[self.frames] = self.predictions
        return expanded

    def select_codes(self, codes: tuple[str, ...]) -> "FacePrediction":
        """Return the prediction with `codes` as its columns. A code that it lacks is unscored."""
        if codes == self.codes:
            return self
        shared_codes = [code for code in codes if code in self.codes]
        source_columns = [self.codes.index(code) for code in shared_codes]
        target_columns = [codes.index(code) for code in shared_codes]
        selected = Predictions.create_unscored(len(self.frames), len(codes))
        selected[:, target_columns] = self.predictions[:, source_columns]
        return replace(self, codes=codes, predictions=selected)

    def extract_suggestions(self, times: np.ndarray) -> list[Suggestion]:
        """Return an event for each run of presence, by code and then onset. `times` has every frame's time."""
        predictions = self.expand_to_all_frames(len(times))
        lacks_intensity = np.isnan(predictions.intensity)
        is_ungraded = lacks_intensity.all(0)
        # `extract_suggestions` treats NaN as unscored, so a frame that is scored for presence only gets zero.
        intensity = np.where(predictions.is_scored, np.where(lacks_intensity, 0, predictions.intensity), np.nan)
        has_side = predictions.side.any(0)
        suggestions = []
        for column, code in enumerate(self.codes):
            events = extract_suggestions(code, predictions.present[:, column], intensity[:, column], times)
            if code == EYE_CLOSURE_CODE:
                events = [event for event in events if not _is_blink(event, times)]
            if has_side[column]:
                events = [_assign_side(event, predictions.side[:, column]) for event in events]
            if code == BLINK_CODE or is_ungraded[column]:
                events = [replace(event, intensity=None) for event in events]
            suggestions += events
        return suggestions


def _is_blink(event: Suggestion, times: np.ndarray) -> bool:
    """Return whether an eye closure is too short for AU43. One that fills the whole file, as in a still, is not."""
    if event.offset - event.onset + 1 == len(times):
        return False
    return times[min(event.offset + 1, len(times) - 1)] - times[event.onset] < MIN_EYE_CLOSURE_SECONDS


def _assign_side(event: Suggestion, side: np.ndarray) -> Suggestion:
    """Give `event` the prefix of the mean of `side` over its apex."""
    apex_sides = side[event.apex_start : event.apex_end + 1].tolist()
    mean_side = round(sum(apex_sides) / len(apex_sides))
    return replace(event, prefix=SIDE_PREFIXES[mean_side]) if mean_side else event


@dataclass(frozen=True)
class FileAnalysis:
    times: np.ndarray
    """The time of each frame, in seconds."""
    codes: tuple[str, ...]
    """The columns of every member of `faces`."""
    faces: list[FacePrediction]
    decode_error: str | None
