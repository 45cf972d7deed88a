"""Convert between seconds and frames. A frame belongs to a time range if the frame's midpoint does."""

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.formats.core.records import Timecode

STILL_DURATION_SECONDS = 1.0
# Annotation files round their times to this resolution.
TIME_RESOLUTION_SECONDS = 0.001
# A frame that lasts longer than this multiple of the median duration is followed by at least one missing frame.
GAP_DURATION_RATIO = 1.5
# The frame rate is constant if this fraction of the frame durations is within the tolerance of their median.
CONSTANT_RATE_MIN_FRACTION = 0.8
CONSTANT_RATE_TOLERANCE = 0.1


class Timebase:
    """The frame boundaries of a media file, built from `times`, the start of each frame in seconds."""

    def __init__(self, times: np.ndarray) -> None:
        last_duration = times[-1] - times[-2] if len(times) > 1 else STILL_DURATION_SECONDS
        self._boundaries = np.append(times, times[-1] + last_duration)
        self._midpoints = (self._boundaries[:-1] + self._boundaries[1:]) / 2
        self.frame_count = len(times)
        self.duration_seconds = float(self._boundaries[-1])

    @property
    def next_midpoint_seconds(self) -> float:
        """The midpoint that one more frame after the last would have."""
        return 2 * self.duration_seconds - float(self._midpoints[-1])

    @property
    def has_constant_rate(self) -> bool:
        is_regular = np.abs(self._compute_relative_durations() - 1) < CONSTANT_RATE_TOLERANCE
        return bool(np.mean(is_regular) >= CONSTANT_RATE_MIN_FRACTION)

    def find_first_gap(self) -> int | None:
        """Return the first frame that follows missing frames, or None if there is no gap."""
        frames_before_gaps = np.flatnonzero(self._compute_relative_durations() > GAP_DURATION_RATIO)
        return int(frames_before_gaps[0]) + 1 if frames_before_gaps.size else None

    def convert_to_seconds(self, first_frame: int, last_frame: int) -> tuple[float, float]:
        """Return the start of `first_frame` and the end of `last_frame`, rounded to milliseconds."""
        return round(float(self._boundaries[first_frame]), 3), round(float(self._boundaries[last_frame + 1]), 3)

    def convert_to_frames(self, start_seconds: float, end_seconds: float) -> tuple[int, int]:
        """Return the first and last frame of a time range.

        A range that contains no frame's midpoint maps to the frame that is displayed at `start_seconds`.
        """
        first_frame, stop_frame = self._midpoints.searchsorted([start_seconds, end_seconds]).tolist()
        if first_frame < stop_frame:
            return first_frame, stop_frame - 1
        displayed_frame = int(self._boundaries.searchsorted(start_seconds + TIME_RESOLUTION_SECONDS)) - 1
        displayed_frame = min(max(displayed_frame, 0), self.frame_count - 1)
        return displayed_frame, displayed_frame

    def convert_timecode(self, timecode: Timecode) -> float:
        """Return `timecode` in seconds. Raise FileFormatError if it does not fit the frame rate."""
        if not self.has_constant_rate:
            raise FileFormatError("The video's frame rate varies, so a timecode has no exact time. Write seconds.")
        is_regular = np.abs(self._compute_relative_durations() - 1) < CONSTANT_RATE_TOLERANCE
        frame_seconds = float(np.diff(self._boundaries)[is_regular].mean())
        nominal_fps = round(1 / frame_seconds)
        if timecode.frames >= nominal_fps:
            raise FileFormatError(
                f"A timecode ends in frame {timecode.frames}, but the video has {nominal_fps} frames per second. "
                "If it ends in hundredths of a second, write hh:mm:ss.ff."
            )
        frame_number = timecode.seconds * nominal_fps + timecode.frames
        if timecode.is_drop_frame:
            # Two numbers per 30 fps are skipped in each minute, except in every tenth.
            minutes = timecode.seconds // 60
            frame_number -= nominal_fps // 15 * (minutes - minutes // 10)
        return frame_number * frame_seconds

    def find_nearest_frames(self, times: np.ndarray) -> np.ndarray:
        """Return the frame whose start is nearest to each of `times`, in seconds."""
        return self._midpoints.searchsorted(times)

    def _compute_relative_durations(self) -> np.ndarray:
        """Return each frame's duration as a multiple of the median."""
        durations = np.diff(self._boundaries)
        return durations / np.median(durations)
