"""What planning skipped, warns about or rejected, as data. `presentation` turns these into sentences."""

from dataclasses import dataclass

from aufeat.errors import AufeatError


@dataclass(frozen=True)
class UnusableMediaFile:
    """The analysis of a media file failed, or found no face if `analysis_error` is None."""

    media_name: str
    analysis_error: str | None


@dataclass(frozen=True)
class ImageCountMismatch:
    """An image sequence has another frame count than its labels assume, so they would be misaligned."""

    media_name: str
    decode_error: str | None


@dataclass(frozen=True)
class ShiftedFrameNumbers:
    """A video lost frames before `first_shifted_frame`, and the file refers to later frames by number."""

    media_name: str
    first_shifted_frame: int


@dataclass(frozen=True)
class TruncatedMediaFile:
    """Records extend past the end of a video that could only partly be decoded."""

    media_name: str
    decode_error: str


@dataclass(frozen=True)
class RecordAfterEnd:
    """A record starts just after the last frame."""

    location: str
    media_name: str


@dataclass(frozen=True)
class ClippedEvent:
    """An event ends just after the last frame, and was shortened."""

    location: str
    media_name: str


@dataclass(frozen=True)
class UnusedNeutralScores:
    """A coder scored frames as neutral, but uses no FACS code that could be marked absent there."""

    media_name: str
    face_index: int
    coder_name: str


@dataclass(frozen=True)
class OneSidedAbsence:
    """A code is absent on the side `prefix`, and nothing is known of the other side."""

    media_name: str
    face_index: int
    coder_name: str
    code: str
    prefix: str


@dataclass(frozen=True)
class ConflictingDuplicate:
    """A record repeats an earlier label, but with another apex, note or intensity runs."""

    location: str
    score: str


SkippedData = (
    UnusableMediaFile
    | ImageCountMismatch
    | ShiftedFrameNumbers
    | TruncatedMediaFile
    | RecordAfterEnd
    | ClippedEvent
    | UnusedNeutralScores
    | OneSidedAbsence
    | ConflictingDuplicate
)
"""Data that is omitted from an import, without blocking the rest."""


@dataclass(frozen=True)
class FrameGapNotice:
    """An intact video with a constant frame rate skips time before `frame`, and the file numbers later frames."""

    media_name: str
    frame: int


@dataclass(frozen=True)
class DamagedStartNotice:
    """Frames may be lost at the start of a video, which would shift times in seconds."""

    media_name: str


@dataclass(frozen=True)
class UnscoredFramesNotice:
    """A tool's file has no score for `unscored_count` of the `frame_count` frames on which a face is tracked."""

    tool_name: str
    media_name: str
    face_index: int
    unscored_count: int
    frame_count: int


ImportNotice = FrameGapNotice | DamagedStartNotice | UnscoredFramesNotice
"""A reason for the user to check data that is imported."""


@dataclass(frozen=True)
class InvalidRecord:
    """A record or score table could not be applied."""

    location: str
    error: AufeatError


@dataclass(frozen=True)
class OverlappingLabels:
    """An imported label overlaps another label of the same coder and code."""

    location: str
    code: str
    coder_name: str
    other_onset: int
    other_location: str | None
    """None if the other label is already in the study."""


BlockingProblem = InvalidRecord | OverlappingLabels
"""A problem that the user must correct before anything is imported."""
