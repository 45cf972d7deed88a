"""Statistics that the experiments report. F1 and the ICC are in `facs.metrics`."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from sklearn.metrics import roc_curve

# Two groups' F1 are equivalent if the whole confidence interval of their difference is within this margin.
F1_EQUIVALENCE_MARGIN = 0.05


def compute_accuracy_at_equal_error(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """Return 1 minus the error rate at the threshold where the false-positive and false-negative rates are equal."""
    false_positive_rate, sensitivity, _ = roc_curve(is_positive, scores)
    return float(1 - np.interp(0, false_positive_rate - (1 - sensitivity), false_positive_rate))


@dataclass(frozen=True)
class MeanDifference:
    """The difference between two groups' mean F1, with the 95% confidence interval and p-value of Welch's t-test."""

    estimate: float
    lower_bound: float
    upper_bound: float
    p_value: float

    @classmethod
    def from_samples(cls, samples_a: np.ndarray, samples_b: np.ndarray) -> "MeanDifference":
        """Estimate the mean of `samples_a` minus that of `samples_b`."""
        if not np.ptp(samples_a) and not np.ptp(samples_b):
            # The variance cannot be estimated, so the interval is the whole possible range.
            return cls(float(samples_a[0] - samples_b[0]), lower_bound=-1, upper_bound=1, p_value=1)
        test = stats.ttest_ind(samples_a, samples_b, equal_var=False)
        lower_bound, upper_bound = test.confidence_interval()
        estimate = samples_a.mean() - samples_b.mean()
        return cls(float(estimate), float(lower_bound), float(upper_bound), float(test.pvalue))

    @property
    def is_significant(self) -> bool:
        return self.lower_bound > 0 or self.upper_bound < 0

    @property
    def is_within_equivalence_margin(self) -> bool:
        return self.lower_bound > -F1_EQUIVALENCE_MARGIN and self.upper_bound < F1_EQUIVALENCE_MARGIN
