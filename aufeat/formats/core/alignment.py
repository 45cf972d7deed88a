"""Align imported records and external scores with the frames of a media file."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.events import CoverageInterval, Label
from aufeat.facs.notation import ScoreTerm
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind, ExternalScoreTable, TimeRange
from aufeat.formats.core.timebase import Timebase

# Programs disagree by this much on where a video ends.
END_TOLERANCE_SECONDS = 0.5
END_TOLERANCE_FRAMES = 2
# If a tool skips frames, each row also applies to the skipped frames, provided that its step is at most this long.
MAX_HOLD_SECONDS = 1.0
AttributeT = TypeVar("AttributeT", str, int | None)


@dataclass(frozen=True)
class RecordAligner:
    """Converts records into labels and coverage intervals on the frames of one media file."""

    timebase: Timebase
    offset_seconds: float = 0
    """The time at which the media file starts, on the records' time axis."""
    is_truncated: bool = False
    """The video is cut off, so records may extend any distance past its end."""
    lead_in_seconds: float = 0
    """The part of `offset_seconds` in which the file plays before its first frame. Records may start within it."""

    def resolve_timecodes(self, record: AnnotationRecord) -> AnnotationRecord:
        """Return `record` with its timecodes converted to seconds."""
        if not record.timecodes:
            return record
        start, end, *apex = map(self.timebase.convert_timecode, record.timecodes)
        return replace(record, time_range=(start, end), apex_range=(apex[0], apex[1]) if apex else None, timecodes=())

    def align_record(self, record: AnnotationRecord, terms: Sequence[ScoreTerm]) -> list[Label | CoverageInterval]:
        """Return a label for each of `terms` if `record` is an event, and otherwise one interval for all of them.

        Return [] if the record starts after the last frame but within tolerance. Raise FileFormatError if it is out of
        range or inconsistent.
        """
        if record.time_range is None and self.timebase.frame_count > 1:
            raise FileFormatError(
                "The row has no start and end, but its file is a video. Add columns called start and end."
            )
        time_range = record.time_range or (self.offset_seconds, self.offset_seconds)
        frame_range = self._find_frame_range(record, time_range)
        if frame_range is None:
            return []
        if record.kind is AnnotationRecordKind.EVENT:
            return [*self._create_labels(record, terms, time_range, frame_range)]
        return [_create_interval(record, terms, frame_range)]

    def is_past_end(self, record: AnnotationRecord) -> bool:
        """Return whether `record` ends after the last frame. An open-ended record does not."""
        if record.time_range is None:
            return False
        _, end = record.time_range
        if end == np.inf:
            return False
        if record.is_in_frames:
            return end >= self.timebase.frame_count
        return end - self.offset_seconds > self.timebase.next_midpoint_seconds

    def _find_frame_range(self, record: AnnotationRecord, time_range: TimeRange) -> tuple[int, int] | None:
        """Validate `time_range` and return its frames, or None if it starts after the last frame."""
        start, end = time_range
        timebase = self.timebase
        if record.is_in_frames:
            min_start = self.offset_seconds
            max_end: float = timebase.frame_count - 1 + END_TOLERANCE_FRAMES
        else:
            min_start = self.offset_seconds - self.lead_in_seconds - END_TOLERANCE_SECONDS
            max_end = self.offset_seconds + timebase.duration_seconds + END_TOLERANCE_SECONDS
        if self.is_truncated and start > max_end:
            return None
        is_end_too_late = max_end < end < np.inf and not self.is_truncated
        if is_end_too_late or not min_start <= start <= max_end:
            raise FileFormatError(
                f"The event lies outside its file, which has {timebase.frame_count:,} frames and lasts "
                f"{timebase.duration_seconds:.2f} s. Check the file and the time unit."
            )
        first_frame, last_frame = self._convert_to_frames(record, start, end)
        is_start_too_late = not record.is_in_frames and start - self.offset_seconds >= timebase.duration_seconds
        if first_frame > last_frame or is_start_too_late:
            return None
        return first_frame, last_frame

    def _convert_to_frames(self, record: AnnotationRecord, start: float, end: float) -> tuple[int, int]:
        if end < start:
            raise FileFormatError("The event ends before it starts. Correct its start or end.")
        if record.is_in_frames:
            return int(start), min(int(end), self.timebase.frame_count - 1)
        return self.timebase.convert_to_frames(start - self.offset_seconds, end - self.offset_seconds)

    def _find_apex_frames(
        self, record: AnnotationRecord, time_range: TimeRange, frame_range: tuple[int, int]
    ) -> list[int]:
        """Return the first and last apex frame. An event with no apex gets its middle frame."""
        first_frame, last_frame = frame_range
        if record.apex_range is None:
            middle_frame = (first_frame + last_frame) // 2
            return [middle_frame, middle_frame]
        start, end = time_range
        apex_start, apex_end = record.apex_range
        if not start <= apex_start <= apex_end <= end:
            raise FileFormatError("The apex does not lie between the event's start and end. Correct its times.")
        apex_frames = self._convert_to_frames(record, apex_start, apex_end)
        return [min(max(frame, first_frame), last_frame) for frame in apex_frames]

    def _create_labels(
        self, record: AnnotationRecord, terms: Sequence[ScoreTerm], time_range: TimeRange, frame_range: tuple[int, int]
    ) -> list[Label]:
        onset, offset = frame_range
        apex_start, apex_end = self._find_apex_frames(record, time_range, frame_range)
        intensity_runs = []
        for run in record.intensity_runs:
            first_frame, last_frame = self._convert_to_frames(record, run.start, run.end)
            if first_frame <= last_frame:
                intensity_runs.append((first_frame, last_frame, run.intensity))
        return [
            Label(
                id=uuid.uuid4().hex,
                origin="imported",
                code=term.code,
                prefix=_merge_attribute(term.prefix, record.prefix, "sides") or "",
                intensity=_merge_attribute(term.intensity, record.intensity, "intensities"),
                onset=onset,
                apex_start=apex_start,
                apex_end=apex_end,
                offset=offset,
                note=record.note,
                is_unsure=record.is_unsure,
                intensity_runs=tuple(intensity_runs),
            )
            for term in terms
        ]


def _create_interval(
    record: AnnotationRecord, terms: Sequence[ScoreTerm], frame_range: tuple[int, int]
) -> CoverageInterval:
    if record.kind is AnnotationRecordKind.ABSENT and (record.intensity or any(term.intensity for term in terms)):
        raise FileFormatError("The event is marked absent, but has an intensity. Remove one.")
    first_frame, last_frame = frame_range
    return CoverageInterval(
        id=uuid.uuid4().hex,
        kind="rejected" if record.kind is AnnotationRecordKind.REJECTED else "reviewed",
        codes=tuple(dict.fromkeys(term.code for term in terms)),
        first_frame=first_frame,
        last_frame=last_frame,
        min_intensity=record.min_intensity,
    )


def _merge_attribute(term_value: AttributeT, record_value: AttributeT, plural_name: str) -> AttributeT:
    """Return the side or intensity that is given in the score, in its own column, or identically in both."""
    if term_value and record_value and term_value != record_value:
        raise FileFormatError(
            f"The event has two different {plural_name}: {term_value} and {record_value}. Remove one."
        )
    return term_value or record_value


def get_row_frames(scores: ExternalScoreTable, timebase: Timebase) -> np.ndarray:
    """Return the frame of each row of `scores`. Raise FileFormatError if the rows extend past the media file's end."""
    # Tools number the images of a batch as if they were frames, so a still image may have any one frame number.
    if timebase.frame_count == 1 and np.ptp(scores.timestamps) == 0:
        return np.zeros(len(scores.timestamps), int)
    if scores.is_in_frames:
        max_timestamp: float = timebase.frame_count - 1 + END_TOLERANCE_FRAMES
    else:
        max_timestamp = timebase.duration_seconds + END_TOLERANCE_SECONDS
    if scores.timestamps.max() > max_timestamp:
        raise FileFormatError(
            f"The scores go on past the file's {timebase.frame_count:,} frames. Check that it is the same video."
        )
    return scores.timestamps.astype(int) if scores.is_in_frames else timebase.find_nearest_frames(scores.timestamps)


def expand_to_frames(
    values: np.ndarray, row_frames: np.ndarray, all_row_frames: np.ndarray, timebase: Timebase
) -> np.ndarray:
    """Expand one face's `values`, of shape (rows, codes), to float16 of shape (frames, codes), with NaN for no score.

    `row_frames` holds the frame of each row. `all_row_frames` holds those of all faces, and gives the tool's step.
    """
    frame_step = int(np.median(np.diff(np.unique(all_row_frames)))) if np.ptp(all_row_frames) else 1
    step_seconds = frame_step * timebase.duration_seconds / timebase.frame_count
    hold_frame_count = frame_step if step_seconds <= MAX_HOLD_SECONDS else 1
    expanded = np.full((timebase.frame_count, values.shape[1]), np.nan, np.float16)
    # Longest delay first, so that a frame's own row overwrites a held one.
    for delay in reversed(range(hold_frame_count)):
        in_range_mask = row_frames + delay < timebase.frame_count
        expanded[row_frames[in_range_mask] + delay] = values[in_range_mask]
    return expanded
