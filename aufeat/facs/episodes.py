"""Split two raters' events into episodes, and classify the differences that need adjudication."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from aufeat.facs.events import Label, find_runs
from aufeat.facs.rating import RatedEvent, Rating

MAX_TIMING_DIFFERENCE_SECONDS = 0.5
# FACS coders are expected to agree to within one step of intensity.
MAX_INTENSITY_DIFFERENCE = 1


class DifferenceKind(StrEnum):
    """How two raters differ in an episode. The values are sent to the browser."""

    PRESENCE = "presence"
    EVENT_COUNT = "number of events"
    TIMING = "timing"
    INTENSITY = "intensity"
    SIDE = "side"


@dataclass(frozen=True)
class Episode:
    """A maximal run of frames on which at least one of two raters marks `code`."""

    code: str
    first_frame: int
    last_frame: int
    difference: DifferenceKind | None
    """The first kind that applies, in the order of declaration, or None if the raters agree."""


def find_episodes(
    ratings: tuple[Rating, Rating],
    labels: tuple[Sequence[Label], Sequence[Label]],
    codes: Sequence[str],
    times: np.ndarray,
) -> Iterator[Episode]:
    """Yield the episodes that contain a frame that is valid in both `ratings`.

    `codes` names the ratings' columns. `labels` holds each rater's labels, which supply the prefixes.
    """
    prefixed_labels_a, prefixed_labels_b = ([label for label in group if label.prefix] for group in labels)
    for code_index, code in enumerate(codes):
        rating_a, rating_b = (rating[:, code_index] for rating in ratings)
        shared_mask = rating_a.valid_mask & rating_b.valid_mask
        if not shared_mask.any():
            continue
        labels_a = [label for label in prefixed_labels_a if label.code == code]
        labels_b = [label for label in prefixed_labels_b if label.code == code]
        for first_frame, last_frame in find_runs(rating_a.present_mask | rating_b.present_mask):
            frames = slice(first_frame, last_frame + 1)
            if not shared_mask[frames].any():
                continue
            difference = _classify_difference(
                rating_a[frames].restrict_to(shared_mask[frames]),
                rating_b[frames].restrict_to(shared_mask[frames]),
                times[frames],
            )
            if difference is None and _collect_prefixes(labels_a, frames) != _collect_prefixes(labels_b, frames):
                difference = DifferenceKind.SIDE
            yield Episode(code, first_frame, last_frame, difference)


def _collect_prefixes(labels: Sequence[Label], frames: slice) -> set[str]:
    return {label.prefix for label in labels if label.onset < frames.stop and label.offset >= frames.start}


def _classify_difference(rating_a: Rating, rating_b: Rating, times: np.ndarray) -> DifferenceKind | None:
    """Compare one code's ratings within an episode, ignoring prefixes. The ratings have the same valid mask."""
    events_a = rating_a.find_events()
    events_b = rating_b.find_events()
    if not events_a or not events_b:
        return DifferenceKind.PRESENCE
    if len(events_a) != len(events_b):
        return DifferenceKind.EVENT_COUNT
    valid_frames = np.flatnonzero(rating_a.valid_mask)
    boundaries = np.array([_list_boundaries(events_a), _list_boundaries(events_b)])
    times_a, times_b = times[boundaries.clip(valid_frames[0], valid_frames[-1])]
    if np.abs(times_a - times_b).max() > MAX_TIMING_DIFFERENCE_SECONDS:
        return DifferenceKind.TIMING
    for event_a, event_b in zip(events_a, events_b, strict=True):
        are_both_graded = event_a.peak_intensity and event_b.peak_intensity
        if are_both_graded and abs(event_a.peak_intensity - event_b.peak_intensity) > MAX_INTENSITY_DIFFERENCE:
            return DifferenceKind.INTENSITY
    return None


def _list_boundaries(events: Sequence[RatedEvent]) -> list[tuple[int, int]]:
    return [(event.first_frame, event.last_frame) for event in events]
