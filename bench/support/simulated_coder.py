"""A simulated coder, who knows the renderer's events but makes small errors of timing and intensity."""

import random
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from aufeat.facs.codes import DEFAULT_MIN_INTENSITY, MAX_INTENSITY, format_au_code
from aufeat.facs.events import Label, find_first_overlap
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.workspace import Workspace
from models.training.datasets import read_csv_rows
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label

MAX_TIMING_ERROR_FRAMES = 2
# The fraction of events that are graded one step too high or too low.
INTENSITY_ERROR_RATE = 0.3
FRAME_COLUMNS = ("onset", "apex_start", "apex_end", "offset")


@dataclass(frozen=True)
class ReviewTask:
    """Frames of one video that the coder reviews for `codes`."""

    media_file: MediaFile
    first_frame: int
    last_frame: int
    codes: Sequence[str]
    is_actively_sampled: bool = False


def get_noisy_labels(media_file: MediaFile) -> list[Label]:
    """Return the coder's labels of intensity B or more for a whole video. They are the same on every call."""
    assert media_file.frame_count
    return _generate_noisy_labels(media_file.source_path, media_file.frame_count)


@cache
def _generate_noisy_labels(clip_path: Path, frame_count: int) -> list[Label]:
    rng = random.Random(clip_path.stem)
    labels: list[Label] = []
    for row in read_csv_rows(clip_path.with_suffix(".events.csv")):
        noisy_frames = sorted(
            int(row[column]) + rng.randint(-MAX_TIMING_ERROR_FRAMES, MAX_TIMING_ERROR_FRAMES)
            for column in FRAME_COLUMNS
        )
        onset, apex_start, apex_end, offset = (min(max(frame, 0), frame_count - 1) for frame in noisy_frames)
        is_misgraded = rng.random() < INTENSITY_ERROR_RATE
        intensity_error = rng.choice([-1, 1])
        intensity = int(row["intensity"])
        if is_misgraded:
            intensity = min(intensity + intensity_error, MAX_INTENSITY)
        if intensity < DEFAULT_MIN_INTENSITY:
            continue
        code = format_au_code(int(row["au"]))
        label = make_label(code, onset, offset, intensity, apex_start=apex_start, apex_end=apex_end)
        if not find_first_overlap([*labels, label]):
            labels.append(label)
    return labels


def complete_task(workspace: Workspace, task: ReviewTask) -> None:
    """Save the coder's labels within the task's frames, and mark those frames as reviewed."""
    labels = [
        replace(label.slice_frames(task.first_frame, task.last_frame), id=uuid.uuid4().hex)
        for label in get_noisy_labels(task.media_file)
        if label.code in task.codes and label.onset <= task.last_frame and label.offset >= task.first_frame
    ]
    interval = make_coverage_interval(
        task.first_frame, task.last_frame, task.codes, is_actively_sampled=task.is_actively_sampled
    )
    workspace_helpers.add_annotations(workspace, task.media_file.id, *labels, interval)
