"""Proposal of an event's onset, apex and offset from a frame at its peak, for any code.

The boundaries come from the motion of the stabilized face's pixels, to which a model's score is added where it is high.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from aufeat.facs.codes import VISIBILITY_CODES, format_au_code, get_face_region
from aufeat.facs.events import Event, find_runs
from aufeat.features import texture
from aufeat.features.event_boundaries import PEAK_WINDOW_SECONDS, EventBoundaries, find_event_boundaries
from aufeat.features.pixel_motion import compute_pixel_curves
from aufeat.inference.predictor import FaceContext, StudyPredictor
from aufeat.inference.results import BLINK_CODE
from aufeat.tracking.tracks import FaceTrack

# The time that is searched on each side of the peak. The next radius is tried only if the event reaches the edge.
SEARCH_RADII_SECONDS = (2.5, 10, 40)
MAX_SAMPLED_FRAMES = 240
# The duration before the onset, and after the offset, that gives the baseline.
BASELINE_SECONDS = 0.2
# The weight of a model's score trace relative to the pixel curve, once the score at the peak reaches 2.
TRACE_WEIGHT = 1.0
MIN_BLINK_SCORE = 1.5
LIP_CODES = tuple(map(format_au_code, (8, 14, 16, 18, 19, 20, 22, 23, 24, 28, 32, 37)))
EYELID_CODES = ("AU43", "AU45", "AU46")


def propose_events(
    track: FaceTrack, predictor: StudyPredictor, context: FaceContext, codes: Sequence[str], frame: int
) -> list[Event]:
    """Return, for each of `codes`, an ungraded event that peaks at `frame`.

    If the face is not tracked at `frame`, the event is the whole run of untracked frames.
    """
    tracked_mask = track.tracked_mask
    peak_frame = min(max(frame, 0), len(tracked_mask) - 1)
    runs = find_runs(tracked_mask == tracked_mask[peak_frame])
    run_first, run_last = next((first, last) for first, last in runs if first <= peak_frame <= last)
    if not tracked_mask[peak_frame]:
        return [_create_event(code, EventBoundaries(run_first, peak_frame, peak_frame, run_last)) for code in codes]

    @cache
    def get_search_window(radius_seconds: float) -> _SearchWindow:
        times = track.media_tracks.times
        start, stop = np.searchsorted(times, [times[peak_frame] - radius_seconds, times[peak_frame] + radius_seconds])
        return _SearchWindow(track, predictor, context, peak_frame, max(run_first, start), min(run_last, stop - 1))

    def search_boundaries(code: str) -> EventBoundaries:
        for radius_seconds in SEARCH_RADII_SECONDS:
            window = get_search_window(radius_seconds)
            boundaries = window.find_boundaries(code)
            is_onset_final = boundaries.onset > window.frames[0] or window.first_frame == run_first
            is_offset_final = boundaries.offset < window.frames[-1] or window.last_frame == run_last
            if is_onset_final and is_offset_final:
                break
        return boundaries

    return [_create_event(code, search_boundaries(code)) for code in codes]


def _create_event(code: str, boundaries: EventBoundaries) -> Event:
    return Event(
        code=code,
        intensity=None,
        onset=boundaries.onset,
        apex_start=boundaries.apex_start,
        apex_end=boundaries.apex_end,
        offset=boundaries.offset,
    )


class _SearchWindow:
    """An evenly spaced sample of the frames from `first_frame` to `last_frame`, all of which are tracked."""

    def __init__(
        self,
        track: FaceTrack,
        predictor: StudyPredictor,
        context: FaceContext,
        peak_frame: int,
        first_frame: int,
        last_frame: int,
    ) -> None:
        self.first_frame = first_frame
        self.last_frame = last_frame
        stride = 1 + (last_frame - first_frame) // MAX_SAMPLED_FRAMES
        all_frames = np.arange(first_frame, last_frame + 1)
        is_sampled = (all_frames - peak_frame) % stride == 0
        self.frames = all_frames[is_sampled]
        self._times = track.media_tracks.times[self.frames]
        self._peak_index = int(np.searchsorted(self.frames, peak_frame))
        scores = np.maximum(predictor.compute_score_traces(track, context, self.frames), 0)
        self._trace_by_code = dict(zip(predictor.codes, scores.T, strict=True))
        stabilized_faces = track.read_values(lambda rows: rows.stabilized_faces, first_frame, last_frame)
        self._log_contrast = texture.compute_log_contrast(stabilized_faces[is_sampled])
        self._pixel_curves_by_region: dict[str, np.ndarray] = {}

    def find_boundaries(self, code: str) -> EventBoundaries:
        """Return the boundaries of the event of `code` around the peak, as frame indices of the file."""
        pixels = self._get_pixel_curves(code)
        times = self._times
        is_near_peak = np.abs(times - times[self._peak_index]) <= PEAK_WINDOW_SECONDS
        trace = self._get_trace(code)
        peak_score = trace[self._peak_index]
        trace_weight = TRACE_WEIGHT * np.clip(peak_score - 1, 0, 1)

        def find_along_direction(direction: np.ndarray, is_baseline: np.ndarray | None = None) -> EventBoundaries:
            # Squaring favours the few pixels that the action changes over the many that drift.
            curve = pixels @ (direction * np.abs(direction))
            if is_baseline is not None:
                curve -= curve[is_baseline].mean()
            curve = curve / max(curve[is_near_peak].mean(), 1e-9) + trace_weight * trace / max(peak_score, 1e-3)
            return find_event_boundaries(curve, times, self._peak_index)

        indices = find_along_direction(pixels[is_near_peak].mean(0))
        is_before = (times < times[indices.onset]) & (times > times[indices.onset] - BASELINE_SECONDS)
        is_after = (times > times[indices.offset]) & (times < times[indices.offset] + BASELINE_SECONDS)
        if is_before.any() and is_after.any():
            # Keep only the change that is reversed after the event, which excludes a lasting head rotation.
            apex_pixels = pixels[indices.apex_start : indices.apex_end + 1].mean(0)
            rise = apex_pixels - pixels[is_before].mean(0)
            fall = apex_pixels - pixels[is_after].mean(0)
            reversed_change = np.clip(rise, np.minimum(fall, 0), np.maximum(fall, 0))
            indices = find_along_direction(reversed_change, is_before | is_after)
        sample_indices = [indices.onset, indices.apex_start, indices.apex_end, indices.offset]
        return EventBoundaries(*self.frames[sample_indices].tolist())

    def _get_trace(self, code: str) -> np.ndarray:
        return self._trace_by_code.get(code, np.zeros(len(self.frames)))

    def _get_pixel_curves(self, code: str) -> np.ndarray:
        """Return the curves of the pixels in the region of `code`, with shape (frames, pixels)."""
        region = "lips" if code in LIP_CODES else VISIBILITY_CODES.get(code, get_face_region(code))
        if region not in self._pixel_curves_by_region:
            self._pixel_curves_by_region[region] = compute_pixel_curves(
                self._log_contrast, self._times, self._peak_index, region
            )
        curves = self._pixel_curves_by_region[region]
        open_eye_indices = np.flatnonzero(self._get_trace(BLINK_CODE) < MIN_BLINK_SCORE)
        if region in ("lips", "lower") or code in EYELID_CODES or not len(open_eye_indices):
            return curves
        # Each frame of a blink is replaced with the nearest frame on which the eyes are open.
        nearest = np.abs(self._times[open_eye_indices] - self._times[:, None]).argmin(1)
        return curves[open_eye_indices[nearest]]
