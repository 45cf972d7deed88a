"""The format-independent data that writers receive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aufeat.facs.events import CoverageInterval, Label
from aufeat.inference.results import FileAnalysis
from aufeat.tracking.tracks import FaceTrack
from aufeat.utils.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True, kw_only=True)
class ExportedMedia:
    """The media file that exported annotations refer to."""

    name: str
    times: np.ndarray
    """Shape (frames,): the start of each frame in seconds."""
    is_still: bool
    linked_path: Path
    """The video that another program should open with the annotations."""
    first_frame_seconds: float = 0.0
    """The time of frame 0 on the clock of `linked_path`. It is above 0 if the sound starts before the picture."""
    playback_path: Path
    get_face_track: Callable[[int], FaceTrack]
    """Fails if the tracks are missing, so only a writer that draws on the playback copy may call it."""

    @property
    def player_times(self) -> np.ndarray:
        """`times` on the clock of a program that plays `linked_path`."""
        return self.times + self.first_frame_seconds


@dataclass(frozen=True, kw_only=True)
class ExportedAnnotations:
    """One coder's annotations of one face."""

    media: ExportedMedia
    face_index: int
    person_name: str
    coder_name: str
    labels: Sequence[Label]
    """Suggestions are labels with an empty `id`."""
    coverage_intervals: Sequence[CoverageInterval]

    @property
    def items(self) -> list[Label | CoverageInterval]:
        return [*self.labels, *self.coverage_intervals]

    @property
    def subject(self) -> str:
        if self.person_name:
            return f"face {self.face_index} ({self.person_name})"
        return f"face {self.face_index}"


@dataclass(frozen=True)
class AnnotationExport:
    """The contents of one file of labels."""

    annotation_sets: Sequence[ExportedAnnotations]
    """Never empty. All refer to one media file, unless the export format has a `combined_stem`."""
    on_progress: ProgressCallback = ignore_progress

    @property
    def media(self) -> ExportedMedia:
        """The media file, for formats that write one file for each."""
        return self.annotation_sets[0].media


@dataclass(frozen=True)
class PredictionExport:
    """The contents of one file of predictions."""

    media_name: str
    analysis: FileAnalysis
