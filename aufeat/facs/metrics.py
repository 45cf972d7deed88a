"""The only implementations of F1 and ICC(3,1). Both take additive counts, so totals can be resampled."""

import numpy as np
from numpy.typing import ArrayLike

ICC_MOMENT_COUNT = 6


def divide_or_nan(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """Divide elementwise, with NaN where `denominator` is not positive."""
    denominator = np.asarray(denominator)
    return np.asarray(numerator) / np.where(denominator > 0, denominator, np.nan)


def compute_f1(true_positives: ArrayLike, false_positives: ArrayLike, false_negatives: ArrayLike) -> np.ndarray:
    """Return `2 TP / (2 TP + FP + FN)`, or NaN where all three counts are 0.

    The arguments broadcast and may be weighted. F1 is symmetric in `false_positives` and `false_negatives`.
    """
    numerator = 2 * np.asarray(true_positives)
    return divide_or_nan(numerator, numerator + false_positives + false_negatives)


def compute_icc_moments(ratings_a: np.ndarray, ratings_b: np.ndarray) -> np.ndarray:
    """Return the sufficient statistics of ICC(3,1) for paired ratings: n, Σa, Σb, Σa², Σb² and Σab.

    The moments of separate samples add up to those of the pooled sample.
    """
    a = ratings_a.astype(float)
    b = ratings_b.astype(float)
    return np.array([len(a), a.sum(), b.sum(), a @ a, b @ b, a @ b])


def compute_icc_from_moments(moments: np.ndarray) -> np.ndarray:
    """Return ICC(3,1) from `moments` of shape (..., ICC_MOMENT_COUNT), or NaN where neither rater varies.

    For two raters, ICC(3,1) is twice their covariance divided by the sum of their variances.
    """
    count, sum_a, sum_b, square_sum_a, square_sum_b, product_sum = np.moveaxis(moments, -1, 0)
    scaled_covariance = count * product_sum - sum_a * sum_b
    scaled_variance_sum = count * (square_sum_a + square_sum_b) - sum_a**2 - sum_b**2
    return divide_or_nan(2 * scaled_covariance, scaled_variance_sum)


def compute_icc(ratings_a: np.ndarray, ratings_b: np.ndarray) -> float:
    """Return ICC(3,1) of `ratings_b` against the reference `ratings_a`.

    The result is NaN if there are fewer than two pairs or `ratings_a` is constant, since there is then no variation
    for `ratings_b` to reproduce.
    """
    if len(ratings_a) < 2 or not np.ptp(ratings_a):
        return float("nan")
    return float(compute_icc_from_moments(compute_icc_moments(ratings_a, ratings_b)))
