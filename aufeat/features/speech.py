"""Separation of speech, which FACS does not score as lower-face actions, from expressions held while speaking."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aufeat.face.layout import INNER_LIP_POINTS
from aufeat.features.rows import FeatureRows

# Speech is at least this many lip openings, each at least this wide (in eye spans) and at most this long apart.
MIN_SYLLABLE_COUNT = 3
MIN_LIP_OPENING = 0.011
MAX_PAUSE_SECONDS = 0.6
# Speech extends this far beyond its first and last syllable.
SPEECH_MARGIN_SECONDS = 0.45
# No speech sound keeps the mouth in one shape for this long.
MIN_HOLD_SECONDS = 0.8
# Scores are smoothed, which raises the troughs between syllables by about this fraction of their depth.
TROUGH_FILL_FRACTION = 0.2


def compute_lip_gap(rows: FeatureRows) -> np.ndarray:
    """Return the gap between the lips in each of `rows`, in eye spans, relative to that of the mean face."""
    upper_y, lower_y = rows.shape_offsets[:, INNER_LIP_POINTS, 1].astype(np.float32).T
    return lower_y - upper_y


def find_prominent_peaks(curve: np.ndarray, min_prominence: float, window_radius: int) -> np.ndarray:
    """Return the indices of the peaks of `curve` that have `min_prominence` within `window_radius` samples.

    This equals `scipy.signal.find_peaks`, whose import takes as long as analysing four seconds of video.
    """
    peak_indices = np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1
    windows = sliding_window_view(np.pad(curve, window_radius, mode="edge"), 2 * window_radius + 1)[peak_indices]
    drops = curve[peak_indices, None] - np.stack([windows[:, window_radius::-1], windows[:, window_radius:]])
    before_higher_mask = np.logical_and.accumulate(drops >= 0, axis=-1)
    prominences = (drops * before_higher_mask).max(-1).min(0)
    return peak_indices[prominences >= min_prominence]


def detect_speech(lip_gap: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return a mask of the frames on which `lip_gap` opens and closes in the rhythm of syllables."""
    speech_mask = np.zeros(len(times), bool)
    if len(times) < 2:
        return speech_mask
    window_frames = max(3, round(MAX_PAUSE_SECONDS / np.median(np.diff(times))))
    syllable_times = times[find_prominent_peaks(lip_gap, MIN_LIP_OPENING, window_frames // 2)]
    for phrase in np.split(syllable_times, np.flatnonzero(np.diff(syllable_times) > MAX_PAUSE_SECONDS) + 1):
        if len(phrase) >= MIN_SYLLABLE_COUNT:
            start, stop = np.searchsorted(
                times, [phrase[0] - SPEECH_MARGIN_SECONDS, phrase[-1] + SPEECH_MARGIN_SECONDS]
            )
            speech_mask[start:stop] = True
    return speech_mask


def compute_speech_component(scores: np.ndarray, speech_mask: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the part of `scores`, of shape (frames, AUs), that varies with the syllables inside `speech_mask`."""
    if not speech_mask.any():
        return np.zeros_like(scores)
    from scipy.ndimage import grey_closing, grey_opening

    window_shape = (max(2, round(MIN_HOLD_SECONDS / np.median(np.diff(times)))), 1)
    lower_envelope = grey_opening(scores, window_shape)
    upper_envelope = grey_closing(scores, window_shape)
    sustained = grey_opening(lower_envelope - TROUGH_FILL_FRACTION * (upper_envelope - lower_envelope), window_shape)
    return speech_mask[:, None] * (scores - sustained)
