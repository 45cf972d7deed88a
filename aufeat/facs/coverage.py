"""The definition of "reviewed", which training, agreement, results and progress share.

A frame is reviewed for a code if it lies in a coverage interval of kind "reviewed" that lists the code, was not
actively sampled, and was coded down to the study's minimum intensity or lower. Labels make no frame reviewed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from aufeat.facs.events import CoverageInterval, find_runs


def select_reviewed_intervals(intervals: Iterable[CoverageInterval], min_intensity: int) -> list[CoverageInterval]:
    """Return those of `intervals` whose frames are reviewed for their codes in a study with `min_intensity`."""
    return [
        interval
        for interval in intervals
        if interval.kind == "reviewed" and not interval.is_actively_sampled and interval.is_valid_at(min_intensity)
    ]


def count_reviewed_cells(intervals: Iterable[CoverageInterval], codes: Collection[str], min_intensity: int) -> int:
    """Count the (frame, code) pairs of one face that `intervals` make reviewed, over `codes`."""
    cell_count = 0
    next_uncounted_frames = dict.fromkeys(codes, 0)
    for interval in sorted(select_reviewed_intervals(intervals, min_intensity), key=lambda item: item.first_frame):
        end_frame = interval.last_frame + 1
        for code in interval.codes:
            if next_uncounted_frames.get(code, end_frame) < end_frame:
                cell_count += end_frame - max(interval.first_frame, next_uncounted_frames[code])
                next_uncounted_frames[code] = end_frame
    return cell_count


def compute_reviewed_percent(
    intervals_by_face: Sequence[Iterable[CoverageInterval]],
    frame_count: int,
    codes: Collection[str],
    min_intensity: int,
) -> int:
    """Return the percentage of a file's (face, frame, code) triples that are reviewed, rounded down."""
    total_count = len(intervals_by_face) * frame_count * len(codes)
    reviewed_count = sum(count_reviewed_cells(intervals, codes, min_intensity) for intervals in intervals_by_face)
    return 100 * reviewed_count // total_count if total_count else 0


def build_reviewed_intervals(
    masks_by_code: Mapping[str, np.ndarray], create_id: Callable[[], str]
) -> list[CoverageInterval]:
    """Return intervals that cover exactly each mask of shape (frames,). Codes with an identical run share one."""
    codes_by_run = defaultdict(list)
    for code, mask in masks_by_code.items():
        for run in find_runs(mask):
            codes_by_run[run].append(code)
    return [
        CoverageInterval(
            id=create_id(), kind="reviewed", codes=tuple(codes), first_frame=first_frame, last_frame=last_frame
        )
        for (first_frame, last_frame), codes in codes_by_run.items()
    ]
