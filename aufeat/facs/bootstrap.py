"""Confidence intervals from a bootstrap over people. One person's frames are correlated, so frames are no sample."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

RESAMPLE_COUNT = 1000
MIN_PERSON_COUNT = 5
INTERVAL_PERCENTILES = (2.5, 97.5)

Totals = TypeVar("Totals")


@dataclass(frozen=True)
class IntervalEstimate:
    """A statistic and the limits of its 95% confidence interval. Whatever is undefined is NaN."""

    value: float = np.nan
    lower: float = np.nan
    """NaN, like `upper`, if fewer than MIN_PERSON_COUNT people contribute."""
    upper: float = np.nan

    @property
    def has_interval(self) -> bool:
        return not np.isnan(self.lower)


class PersonBootstrap(Generic[Totals]):
    """The totals of additive counts over the sample of people, and over RESAMPLE_COUNT resamples of it.

    `counts` has shape (people, codes, fields). `unpack` converts an array of totals to the type that statistics take.
    The resamples depend only on the number of people, so results are reproducible, and two bootstraps of the same
    people are paired.
    """

    def __init__(self, counts: np.ndarray, unpack: Callable[[np.ndarray], Totals]) -> None:
        person_count = len(counts)
        draws = np.random.default_rng(0).integers(person_count, size=(RESAMPLE_COUNT, person_count))
        row_offsets = np.arange(RESAMPLE_COUNT)[:, None] * person_count
        weights = np.bincount((draws + row_offsets).ravel(), minlength=draws.size).reshape(draws.shape)
        self.totals = unpack(counts.sum(0))
        self._resampled_totals = unpack(np.tensordot(weights.astype(float), counts, 1))

    def estimate_statistic(
        self, statistic: Callable[[Totals], np.ndarray], person_counts: np.ndarray
    ) -> list[IntervalEstimate]:
        """Estimate `statistic` for each code. `person_counts` is how many people contribute to each."""
        return _build_estimates(statistic(self.totals), statistic(self._resampled_totals), person_counts)

    def estimate_difference(
        self, baseline: "PersonBootstrap[Totals]", statistic: Callable[[Totals], np.ndarray], person_counts: np.ndarray
    ) -> list[IntervalEstimate]:
        """Estimate `statistic` minus that of `baseline`, which must hold the same people in the same order."""
        return _build_estimates(
            statistic(self.totals) - statistic(baseline.totals),
            statistic(self._resampled_totals) - statistic(baseline._resampled_totals),
            person_counts,
        )


def _build_estimates(
    values: np.ndarray, resampled_values: np.ndarray, person_counts: np.ndarray
) -> list[IntervalEstimate]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A code may be NaN in every resample.
        limits = np.nanpercentile(resampled_values, INTERVAL_PERCENTILES, axis=0)
    lower, upper = np.where(person_counts >= MIN_PERSON_COUNT, limits, np.nan)
    return [IntervalEstimate(*row) for row in np.column_stack([values, lower, upper]).tolist()]


def sum_by_group(values: np.ndarray, group_indices: np.ndarray, group_count: int) -> np.ndarray:
    """Sum the rows of `values` that share an entry of `group_indices`. The result has `group_count` rows."""
    totals = np.zeros((group_count, *values.shape[1:]))
    for group_index, row in zip(group_indices.tolist(), values, strict=True):
        totals[group_index] += row
    return totals
