"""The format-independent data that every reader returns."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aufeat.errors import FileFormatError

# Exported suggestions have this coder name, so that they cannot be imported as a coder's labels by accident.
# Unless they come from the study's active model, their source follows in parentheses.
SUGGESTIONS_CODER_NAME = "aufeat suggestions"

TimeRange = tuple[float, float]
"""Start and end, either in frames from 0 with the end included, or in seconds with the end excluded."""


def is_suggestions_coder_name(coder_name: str) -> bool:
    return coder_name == SUGGESTIONS_CODER_NAME or coder_name.startswith(f"{SUGGESTIONS_CODER_NAME} (")


class UnrecognizedFormatError(FileFormatError):
    """The file is in no format that aufeat imports. In a directory, such a file is skipped."""


class AnnotationRecordKind(StrEnum):
    """What an AnnotationRecord states about its time range."""

    EVENT = "event"
    REVIEWED = "reviewed"
    """A coverage interval, which shows how far the coding went."""
    REJECTED = "rejected"
    """A coverage interval that came from a rejected suggestion."""
    ABSENT = "absent"
    """The code is absent in this range. Unlike REVIEWED, it implies nothing about the extent of the coding."""
    UNCODED = "uncoded"
    """The code was not coded in this range."""


class RecordIntensityRun(NamedTuple):
    """A time range of constant intensity within an event, in the time unit of its record."""

    start: float
    end: float
    intensity: int


class Timecode(NamedTuple):
    """An SMPTE timecode, whose time depends on the media file's frame rate."""

    seconds: int
    frames: int
    is_drop_frame: bool


@dataclass(frozen=True)
class Playlist:
    """Media files that were played consecutively, so that times count through all of them."""

    media_names: tuple[str, ...]
    duration_seconds: float


@dataclass(frozen=True, kw_only=True, slots=True)
class AnnotationRecord:
    """An event or interval as a file states it, before its names and times are resolved against a study."""

    location: str
    """The file and row, for error messages."""
    media_name: str
    subject: str = ""
    """A person's name or `face N`."""
    coder_name: str = ""
    kind: AnnotationRecordKind = AnnotationRecordKind.EVENT
    score: str
    """One or more codes in FACS notation, or any text that the user must map to a code."""
    time_range: TimeRange | None
    """None for a still image."""
    is_in_frames: bool = False
    has_native_frame_numbers: bool = False
    """aufeat wrote the file, so its frame numbers already omit undecodable frames."""
    uses_file_clock: bool = False
    """Times count from the start of the file, as in a player, where the first frame may be later than 0."""
    apex_range: TimeRange | None = None
    timecodes: tuple[Timecode, ...] = ()
    """Start and end, then optionally the apex's. They replace `time_range` and `apex_range` on alignment."""
    prefix: str = ""
    intensity: int | None = None
    intensity_runs: tuple[RecordIntensityRun, ...] = ()
    note: str = ""
    is_unsure: bool = False
    playlist: Playlist | None = None
    min_intensity: int | None = None
    is_frame_based: bool = False
    """The format has a value for each coded frame, so it states its coverage but merges adjacent events."""

    @property
    def has_explicit_coverage(self) -> bool:
        return self.is_frame_based or self.kind in (AnnotationRecordKind.REVIEWED, AnnotationRecordKind.REJECTED)


@dataclass(frozen=True, kw_only=True)
class ExternalScoreTable:
    """Another tool's rows for one media file."""

    tool_name: str
    media_name: str
    subject: str = ""
    """The person whom the rows describe, if the tool names one."""
    codes: tuple[str, ...]
    timestamps: np.ndarray
    """Shape (rows,): frames from 0 if `is_in_frames`, and otherwise seconds."""
    is_in_frames: bool = True
    present: np.ndarray
    """Shape (rows, codes): 1, 0, or NaN where the tool gave no score."""
    intensity: np.ndarray
    """Shape (rows, codes), with NaN where the tool gave no intensity."""
    face_centres: np.ndarray | None = None
    """Shape (rows, 2), in pixels."""


@dataclass(frozen=True)
class DatasetRecording:
    """A media file that is supplied with its labels."""

    path: Path
    person_name: str
    image_count: int | None = None
    """The number of images in a sequence, if frame numbers were derived by counting them."""


@dataclass
class ImportDocument:
    """Everything that was read from one or more files."""

    format_names: list[str] = field(default_factory=list)
    time_unit_descriptions: list[str] = field(default_factory=list)
    records: list[AnnotationRecord] = field(default_factory=list)
    score_tables: list[ExternalScoreTable] = field(default_factory=list)
    recordings: dict[str, DatasetRecording] = field(default_factory=dict)
    """Keyed by the `media_name` of their records."""
    notes: list[str] = field(default_factory=list)
    """Format-specific remarks on how the files were interpreted."""
    omissions: list[str] = field(default_factory=list)
    """The files, sheets, columns and rows that were not read, each followed by the reason in parentheses."""
    unread_headings: list[str] = field(default_factory=list)
    """The headings of the omitted columns and sheets, which the user may map to fields."""

    def merge_document(self, other: "ImportDocument") -> None:
        """Add the contents of `other`, without repeating format names, time units or notes."""
        self.records += other.records
        self.score_tables += other.score_tables
        self.recordings |= other.recordings
        _append_missing(self.format_names, other.format_names)
        _append_missing(self.time_unit_descriptions, other.time_unit_descriptions)
        _append_missing(self.notes, other.notes)
        _append_missing(self.omissions, other.omissions)
        _append_missing(self.unread_headings, other.unread_headings)


def _append_missing(texts: list[str], additions: list[str]) -> None:
    texts.extend([text for text in additions if text not in texts])
