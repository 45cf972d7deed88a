"""Labels, suggestions and coverage intervals. Times are frame indices from 0, and ranges include both ends."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar, cast

import numpy as np

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import INDEPENDENT_PREFIX_PAIRS, MAX_INTENSITY, PREFIXES

MAX_NOTE_LENGTH = 2000
FRAME_FIELDS = ("onset", "apex_start", "apex_end", "offset")
# A suggestion's apex spans the frames whose intensity is within this distance of the peak.
APEX_TOLERANCE = 0.25
# A muscle cannot relax and contract again within this time, so runs that are no further apart form one suggestion.
MAX_MERGE_GAP_SECONDS = 0.16
# A closure that lasts no longer than this is a blink (AU45), and not AU43.
MAX_BLINK_SECONDS = 0.5
EYE_CLOSURE_CODE = "AU43"

_ALLOWED_PREFIXES = ("", *PREFIXES)
_ALLOWED_INTENSITIES = (None, *range(1, MAX_INTENSITY + 1))


@dataclass(frozen=True, kw_only=True)
class Event:
    """One occurrence of a code on one face."""

    code: str
    onset: int
    apex_start: int
    apex_end: int
    offset: int
    intensity: int | None
    """The peak intensity, 1 to 5 for A to E, or None if the event is ungraded."""
    prefix: str = ""


@dataclass(frozen=True, kw_only=True)
class Suggestion(Event):
    """A predicted event. It is not ground truth until a coder accepts it as a label."""

    def to_label(self, origin: Literal["accepted", "imported"]) -> "Label":
        """Return a label with the same fields. Its id is empty, which marks it as not stored."""
        return Label(id="", origin=origin, **vars(self))


@dataclass(frozen=True, kw_only=True)
class Label(Event):
    """A coder's event. Invalid field values raise InvalidInputError."""

    id: str
    origin: Literal["drawn", "accepted", "edited", "imported"]
    model_id: int | None = None
    """The suggestion source from which the label was accepted, if any."""
    note: str = ""
    is_unsure: bool = False
    """An unsure label is excluded from both training and evaluation."""
    intensity_runs: tuple[tuple[int, int, int], ...] = ()
    """(first frame, last frame, intensity) from a data set that grades each frame. Read `valid_intensity_runs`."""

    def __post_init__(self) -> None:
        _validate_id_and_codes(self.id, (self.code,))
        _validate_frames((self.onset, self.apex_start, self.apex_end, self.offset))
        if self.prefix not in _ALLOWED_PREFIXES:
            raise InvalidInputError(f"A prefix is one of {', '.join(PREFIXES)}, or empty, not {self.prefix!r}.")
        if self.intensity not in _ALLOWED_INTENSITIES:
            raise InvalidInputError(f"An intensity is A to E (1 to 5), or empty, not {self.intensity!r}.")
        if not isinstance(self.note, str):
            raise InvalidInputError(f"A note is text, not {self.note!r}.")
        if len(self.note) > MAX_NOTE_LENGTH:
            raise InvalidInputError(
                f"A note is text of at most {MAX_NOTE_LENGTH:,} characters, not {len(self.note):,}. Shorten it."
            )
        if not isinstance(self.is_unsure, bool):
            raise InvalidInputError(f"unsure is true or false, not {self.is_unsure!r}.")
        for first_frame, last_frame, intensity in self.intensity_runs:
            if not (0 <= first_frame <= last_frame and 1 <= intensity <= MAX_INTENSITY):
                raise InvalidInputError(
                    f"An intensity is A to E (1 to 5), on frames from 0, not {intensity} on frames {first_frame} to "
                    f"{last_frame}."
                )

    @property
    def valid_intensity_runs(self) -> tuple[tuple[int, int, int], ...]:
        """`intensity_runs` clipped to the label, or none if a coder has since changed its peak intensity."""
        runs = tuple(
            (max(first_frame, self.onset), min(last_frame, self.offset), intensity)
            for first_frame, last_frame, intensity in self.intensity_runs
            if first_frame <= self.offset and last_frame >= self.onset
        )
        peak_intensity = max((intensity for _, _, intensity in runs), default=0)
        return runs if peak_intensity == self.intensity else ()

    @property
    def frame_range(self) -> tuple[int, int]:
        return self.onset, self.offset

    def get_frame_intensities(self) -> np.ndarray:
        """Return the intensity of each frame from onset to offset, with 0 where only presence is known."""
        intensities = np.zeros(self.offset - self.onset + 1, np.int8)
        runs = self.valid_intensity_runs or [(self.apex_start, self.apex_end, self.intensity or 0)]
        for first_frame, last_frame, intensity in runs:
            intensities[first_frame - self.onset : last_frame - self.onset + 1] = intensity
        return intensities

    def slice_frames(self, first_frame: int, last_frame: int) -> "Label":
        """Return the part of the label from `first_frame` to `last_frame`.

        A part that excludes the apex takes its intensity from `valid_intensity_runs`, or has none.
        """

        def clamp_frame(frame: int) -> int:
            return min(max(frame, first_frame), last_frame)

        intensity = self.intensity
        if first_frame > self.apex_end or last_frame < self.apex_start:
            run_intensities = [
                run_intensity
                for run_first_frame, run_last_frame, run_intensity in self.valid_intensity_runs
                if run_first_frame <= last_frame and run_last_frame >= first_frame
            ]
            intensity = max(run_intensities, default=None)
        return replace(
            self,
            onset=clamp_frame(self.onset),
            apex_start=clamp_frame(self.apex_start),
            apex_end=clamp_frame(self.apex_end),
            offset=clamp_frame(self.offset),
            intensity=intensity,
        )


@dataclass(frozen=True, kw_only=True)
class CoverageInterval:
    """A range of frames in which each of `codes` is absent wherever it has no label."""

    id: str
    kind: Literal["reviewed", "rejected"]
    """A rejected interval was selected by a model's false positive, so it is used for training but not evaluation."""
    codes: tuple[str, ...]
    first_frame: int
    last_frame: int
    min_intensity: int | None = field(default=None, compare=False)
    """Weaker actions were not coded. None is replaced by the study's minimum intensity on saving."""
    is_actively_sampled: bool = False
    """The review queue selected the frames, so they are used for training but not for rates or reliability."""

    def __post_init__(self) -> None:
        _validate_id_and_codes(self.id, self.codes)
        _validate_frames((self.first_frame, self.last_frame))

    @property
    def frame_range(self) -> tuple[int, int]:
        return self.first_frame, self.last_frame

    def is_valid_at(self, min_intensity: int) -> bool:
        """Return whether it was coded down to `min_intensity`. If not, it counts for nothing at that minimum."""
        return (self.min_intensity or min_intensity) <= min_intensity

    def slice_frames(self, first_frame: int, last_frame: int) -> "CoverageInterval":
        """Return the part of the interval from `first_frame` to `last_frame`, which must overlap it."""
        return replace(
            self, first_frame=max(self.first_frame, first_frame), last_frame=min(self.last_frame, last_frame)
        )


AnnotationType = TypeVar("AnnotationType", bound=Label | CoverageInterval)


def slice_by_mask(
    annotation: AnnotationType, frame_mask: np.ndarray, create_id: Callable[[], str]
) -> list[AnnotationType]:
    """Return a slice of `annotation`, with a new id, for each run of its frames on which `frame_mask` is true."""
    first_frame, last_frame = annotation.frame_range
    slices = [
        replace(annotation.slice_frames(first_frame + run_first, first_frame + run_last), id=create_id())
        for run_first, run_last in find_runs(frame_mask[first_frame : last_frame + 1])
    ]
    return cast(list[AnnotationType], slices)


def _validate_id_and_codes(item_id: str, codes: tuple[str, ...]) -> None:
    if not isinstance(codes, tuple) or not codes or not all(isinstance(text, str) for text in (item_id, *codes)):
        raise InvalidInputError(f"An event needs an id and a code, as text. Its id is {item_id!r}, with {codes!r}.")


def _validate_frames(frames: tuple[int, ...]) -> None:
    if any(type(frame) is not int for frame in frames) or [0, *frames] != sorted([0, *frames]):
        raise InvalidInputError(
            "Frames are whole numbers from 0, and the start cannot come after the apex or the end. "
            f"These are {', '.join(map(repr, frames))}."
        )


def find_first_overlap(labels: Iterable[Label]) -> tuple[Label, Label] | None:
    """Return two of one coder's `labels` that conflict, the earlier one first, or None.

    Labels conflict if they share a code and a frame, unless their prefixes are in INDEPENDENT_PREFIX_PAIRS.
    """
    open_labels: list[Label] = []
    for label in sorted(labels, key=lambda label: (label.code, label.onset)):
        open_labels = [other for other in open_labels if other.code == label.code and other.offset >= label.onset]
        for other in open_labels:
            if other.prefix + label.prefix not in INDEPENDENT_PREFIX_PAIRS:
                return other, label
        open_labels.append(label)
    return None


def find_runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and last index of each run of true values in the one-dimensional `mask`."""
    padded_mask = np.zeros(len(mask) + 2, bool)
    padded_mask[1:-1] = mask
    edges = (padded_mask[1:] != padded_mask[:-1]).nonzero()[0]
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def extract_suggestions(
    code: str, present_mask: np.ndarray, intensity: np.ndarray, times: np.ndarray
) -> list[Suggestion]:
    """Return a suggestion for each run of `present_mask`. All three arrays have shape (frames,).

    `intensity` is NaN on unscored frames. Runs at most MAX_MERGE_GAP_SECONDS apart are merged, unless an unscored
    frame lies between them. In a video, AU43 is suggested only if it lasts longer than MAX_BLINK_SECONDS.
    """
    onsets, offsets = np.array(find_runs(present_mask), int).reshape(-1, 2).T
    if not len(onsets):
        return []
    unscored_counts = np.cumsum(np.isnan(intensity))
    is_long_gap = times[onsets[1:]] - times[offsets[:-1]] > MAX_MERGE_GAP_SECONDS
    is_boundary = is_long_gap | (unscored_counts[onsets[1:]] > unscored_counts[offsets[:-1]])
    onsets = onsets[np.append(True, is_boundary)]
    offsets = offsets[np.append(is_boundary, True)]

    # An hour of video has thousands of events, so the frames of all events are reduced in one array.
    lengths = offsets - onsets + 1
    start_indices = np.cumsum(lengths) - lengths
    frames = np.arange(lengths.sum()) + np.repeat(onsets - start_indices, lengths)
    peaks = np.maximum.reduceat(intensity[frames], start_indices)
    apex_mask = intensity[frames] >= np.repeat(peaks, lengths) - APEX_TOLERANCE
    apex_starts = np.minimum.reduceat(np.where(apex_mask, frames, len(present_mask)), start_indices)
    apex_ends = np.maximum.reduceat(np.where(apex_mask, frames, 0), start_indices)
    rounded_peaks = np.clip(peaks + 0.5, 1, MAX_INTENSITY).astype(int)
    rows = np.column_stack([onsets, apex_starts, apex_ends, offsets, rounded_peaks]).tolist()
    return [
        Suggestion(code=code, onset=onset, apex_start=apex_start, apex_end=apex_end, offset=offset, intensity=peak)
        for onset, apex_start, apex_end, offset, peak in rows
        if code != EYE_CLOSURE_CODE or not _is_blink_length(onset, offset, times)
    ]


def _is_blink_length(onset: int, offset: int, times: np.ndarray) -> bool:
    """Return whether the frames last at most MAX_BLINK_SECONDS. A photo has no duration, so the result is False."""
    if len(times) == 1:
        return False
    end_seconds = times[offset + 1] if offset + 1 < len(times) else 2 * times[-1] - times[-2]
    return bool(round(end_seconds - times[onset], 3) <= MAX_BLINK_SECONDS)
