"""The rate, duration and intensity of actions, and the PSPI pain score.

Each face gives additive totals, and every measure is a function of their sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from aufeat.facs.agreement import compute_frame_durations
from aufeat.facs.codes import MAX_INTENSITY
from aufeat.facs.metrics import divide_or_nan
from aufeat.facs.rating import Rating

PSPI_CODES = ("AU04", "AU06", "AU07", "AU09", "AU10", "AU43")
PSPI_SCORES = np.arange(17)
# The histogram bin after those of PSPI_SCORES, for frames on which an event has no intensity.
_UNGRADED_BIN = len(PSPI_SCORES)
_PSPI_BIN_COUNT = _UNGRADED_BIN + 1


@dataclass(frozen=True)
class ActionTotals:
    """Named views of an array of shape (..., ACTION_FIELD_COUNT). Videos and photos are counted separately."""

    duration_seconds: np.ndarray
    present_seconds: np.ndarray
    event_count: np.ndarray
    photo_count: np.ndarray
    present_photo_count: np.ndarray
    peak_intensity_sum: np.ndarray
    graded_event_count: np.ndarray

    @classmethod
    def from_array(cls, values: np.ndarray) -> "ActionTotals":
        """Name the entries on the last axis of `values`. Writing to a field writes to `values`."""
        return cls(*(values[..., index] for index in range(ACTION_FIELD_COUNT)))


@dataclass(frozen=True)
class PspiTotals:
    """Named views of an array of shape (..., PSPI_FIELD_COUNT): two histograms over PSPI_SCORES and an ungraded bin."""

    seconds_by_score: np.ndarray
    photos_by_score: np.ndarray

    @classmethod
    def from_array(cls, values: np.ndarray) -> "PspiTotals":
        """Name the entries on the last axis of `values`. Writing to a field writes to `values`."""
        return cls(*np.split(values, 2, axis=-1))


ACTION_FIELD_COUNT = len(fields(ActionTotals))
PSPI_FIELD_COUNT = 2 * _PSPI_BIN_COUNT


def sum_actions(rating: Rating, code_index_groups: Sequence[Sequence[int]], times: np.ndarray) -> np.ndarray:
    """Return one face's totals, of shape (groups, ACTION_FIELD_COUNT).

    Each of `code_index_groups` lists columns of `rating`. A group is valid, or present, where all of its codes are.
    """
    values = np.zeros((len(code_index_groups), ACTION_FIELD_COUNT))
    totals = ActionTotals.from_array(values)
    durations = compute_frame_durations(times)
    for index, code_indices in enumerate(code_index_groups):
        combination = _combine_codes(rating[:, code_indices])
        events = combination.find_events()
        present_mask = combination.valid_mask & combination.present_mask
        peaks = [event.peak_intensity for event in events if event.peak_intensity]
        totals.peak_intensity_sum[index] = sum(peaks)
        totals.graded_event_count[index] = len(peaks)
        if len(times) == 1:
            totals.photo_count[index] = combination.valid_mask[0]
            totals.present_photo_count[index] = present_mask[0]
        else:
            totals.duration_seconds[index] = durations @ combination.valid_mask
            totals.present_seconds[index] = durations @ present_mask
            totals.event_count[index] = len(events)
    return values


def _combine_codes(rating: Rating) -> Rating:
    """Reduce the columns of `rating` to one. Its intensity is the mean of their peaks, or 0 if one is ungraded."""
    peak_intensity = np.where(rating.peak_intensity.all(1), rating.peak_intensity.mean(1), 0)
    return Rating(rating.valid_mask.all(1), rating.present_mask.all(1), peak_intensity, peak_intensity)


def compute_action_measures(totals: ActionTotals) -> dict[str, np.ndarray]:
    """Return each measure by its key. A ratio with no denominator is NaN."""
    return {
        "minutes": totals.duration_seconds / 60,
        "event_count": totals.event_count.astype(int),
        "events_per_minute": divide_or_nan(60 * totals.event_count, totals.duration_seconds),
        "time_fraction": divide_or_nan(totals.present_seconds, totals.duration_seconds),
        "mean_event_seconds": divide_or_nan(totals.present_seconds, totals.event_count),
        "mean_intensity": divide_or_nan(totals.peak_intensity_sum, totals.graded_event_count),
        "photo_count": totals.photo_count.astype(int),
        "photo_fraction": divide_or_nan(totals.present_photo_count, totals.photo_count),
    }


def sum_pspi(rating: Rating, times: np.ndarray) -> np.ndarray:
    """Return one face's totals, of shape (PSPI_FIELD_COUNT,). The columns of `rating` must be PSPI_CODES."""
    valid_mask = rating.valid_mask.all(1)
    au04, au06, au07, au09, au10, au43 = rating.intensity[valid_mask].T
    # FACS grades AU43, and only E is closed. An ungraded AU43, which is NaN, records closure.
    are_eyes_closed = np.isnan(au43) | (au43 == MAX_INTENSITY)
    scores = au04 + np.maximum(au06, au07) + np.maximum(au09, au10) + are_eyes_closed
    bins = np.nan_to_num(scores, nan=_UNGRADED_BIN).astype(int)
    values = np.zeros(PSPI_FIELD_COUNT)
    totals = PspiTotals.from_array(values)
    if len(times) == 1:
        totals.photos_by_score[:] = np.bincount(bins, minlength=_PSPI_BIN_COUNT)
    else:
        totals.seconds_by_score[:] = np.bincount(bins, compute_frame_durations(times)[valid_mask], _PSPI_BIN_COUNT)
    return values


def compute_pspi_measures(totals: PspiTotals) -> dict[str, np.ndarray]:
    """Return each measure by its key.

    The scores are NaN if any event has no intensity, since omitting such events would understate pain.
    """
    seconds = totals.seconds_by_score[..., :_UNGRADED_BIN]
    photos = totals.photos_by_score[..., :_UNGRADED_BIN]
    is_graded = totals.seconds_by_score[..., _UNGRADED_BIN] + totals.photos_by_score[..., _UNGRADED_BIN] == 0
    max_scores = np.where(seconds > 0, PSPI_SCORES, 0).max(-1)
    return {
        "minutes": totals.seconds_by_score.sum(-1) / 60,
        "mean_pspi": np.where(is_graded, divide_or_nan(seconds @ PSPI_SCORES, seconds.sum(-1)), np.nan),
        "max_pspi": np.where(is_graded & seconds.any(-1), max_scores, np.nan),
        "photo_count": totals.photos_by_score.sum(-1).astype(int),
        "mean_photo_pspi": np.where(is_graded, divide_or_nan(photos @ PSPI_SCORES, photos.sum(-1)), np.nan),
    }
