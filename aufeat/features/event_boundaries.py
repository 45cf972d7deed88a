"""Estimation of an event's onset, apex and offset from a curve that rises with it and a frame at its peak."""

from dataclasses import dataclass

import numpy as np

# A ramp is the line through the points where the curve crosses these fractions of its height.
UPPER_LEVEL = 0.75
LOWER_LEVEL = 0.35
# The curve has left the peak once it has dropped by this fraction of the peak value.
MIN_DROP_FRACTION = (1 - UPPER_LEVEL) * 1.6
# The baseline is the minimum within this time after that drop, but no less than this fraction of the peak value.
BASELINE_WINDOW_SECONDS = 0.45
MIN_BASELINE_FRACTION = -0.3
# The peak value is the mean within this time of the peak frame.
PEAK_WINDOW_SECONDS = 0.06


@dataclass(frozen=True)
class EventBoundaries:
    """Inclusive frame indices."""

    onset: int
    apex_start: int
    apex_end: int
    offset: int


def find_event_boundaries(curve: np.ndarray, times: np.ndarray, peak_index: int) -> EventBoundaries:
    """Return the event around `peak_index`, as indices into `curve`, which is zero for a neutral face."""
    apex_before, event_before = _measure_ramp(curve[peak_index::-1], times[peak_index] - times[peak_index::-1])
    apex_after, event_after = _measure_ramp(curve[peak_index:], times[peak_index:] - times[peak_index])
    return EventBoundaries(
        onset=peak_index - event_before,
        apex_start=peak_index - apex_before,
        apex_end=peak_index + apex_after,
        offset=peak_index + event_after,
    )


def _measure_ramp(curve: np.ndarray, seconds: np.ndarray) -> tuple[int, int]:
    """Return the last index of the apex and of the event, for a `curve` that starts at the peak."""
    peak_value = curve[seconds <= PEAK_WINDOW_SECONDS].mean()
    last_index = len(curve) - 1
    if not peak_value > 0:
        return 0, 0
    drop_indices = np.flatnonzero(curve < peak_value - MIN_DROP_FRACTION * peak_value)
    if not len(drop_indices):
        return last_index, last_index
    drop_index = drop_indices[0]
    baseline_stop = np.searchsorted(seconds, seconds[drop_index] + BASELINE_WINDOW_SECONDS) + 1
    baseline = max(curve[drop_index:baseline_stop].min(), MIN_BASELINE_FRACTION * peak_value)
    levels = (curve - baseline) / (peak_value - baseline)

    lower_index = int(np.argmax(levels < LOWER_LEVEL))
    if lower_index == 0:
        return 0, 0
    upper_index = max(0, lower_index - int(np.argmax(levels[lower_index::-1] >= UPPER_LEVEL)))
    upper_index = min(upper_index, lower_index - 1)
    lower_pair = [lower_index, lower_index - 1]
    upper_pair = [upper_index + 1, upper_index]
    lower_seconds = np.interp(LOWER_LEVEL, levels[lower_pair], seconds[lower_pair])
    upper_seconds = np.interp(UPPER_LEVEL, levels[upper_pair], seconds[upper_pair])

    # Extrapolate the ramp towards level 0 for the end of the event, and towards level 1 for the end of the apex.
    ramp_seconds = max(float(lower_seconds - upper_seconds), 0) / (UPPER_LEVEL - LOWER_LEVEL)
    event_end_seconds = lower_seconds + 0.6 * LOWER_LEVEL * ramp_seconds
    apex_end_seconds = upper_seconds - 2 * (1 - UPPER_LEVEL) * ramp_seconds
    event_end = int(np.clip(np.searchsorted(seconds, event_end_seconds) - 1, 0, last_index))
    apex_end = int(np.abs(seconds - apex_end_seconds).argmin())
    return min(apex_end, event_end), event_end
