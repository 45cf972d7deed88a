import numpy as np
import pytest
from sklearn.svm import LinearSVC

from aufeat.learn.interval_ridge import IntervalRidge


def test_one_sided_intervals_give_a_linear_svm():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    y = X[:, 0] - X[:, 1] + rng.normal(size=300) > 0.3
    ridge = IntervalRidge(alpha=2).fit(X, np.where(y[:, None], [1, np.inf], [-np.inf, -1]))
    assert ridge.coef_ == pytest.approx(LinearSVC(C=0.25, tol=1e-8).fit(X, y).coef_[0], abs=0.02)
