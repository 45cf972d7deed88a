"""Ridge regression on interval-censored targets.

A coder's labels seldom give a frame's exact intensity. They say "absent", "at least B" or "D", and all three are
intervals. With only the first two kinds, this is the linear SVM with a squared hinge loss.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

MAX_ITERATIONS = 30
LINE_SEARCH_STEP_SIZES = 0.5 ** np.arange(8)
MIN_RELATIVE_IMPROVEMENT = 1e-3


class IntervalRidge(RegressorMixin, BaseEstimator):
    """Minimizes the weighted squared distance from each score to its target interval, plus `alpha` |w|^2.

    The intercept is penalized like the weight of a constant feature of value `intercept_scaling`, so that with few
    samples the whole score stays near zero.
    """

    def __init__(self, alpha: float = 1.0, intercept_scaling: float = 1.0) -> None:
        self.alpha = alpha
        self.intercept_scaling = intercept_scaling

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        """Fit by Newton's method. `y` has shape (samples, 2): lower and upper bounds, which may be infinite."""
        X = np.column_stack([X, np.full(len(X), self.intercept_scaling, X.dtype)])
        lower, upper = y.T
        weights = np.ones(len(X)) if sample_weight is None else sample_weight

        def compute_loss(coefficients: np.ndarray, scores: np.ndarray) -> float:
            residuals = scores - np.clip(scores, lower, upper)
            return float(weights @ np.square(residuals) + self.alpha * coefficients @ coefficients)

        coefficients = np.zeros(X.shape[1])
        scores = np.zeros(len(X))
        loss = compute_loss(coefficients, scores)
        for _ in range(MAX_ITERATIONS):
            # The Newton step is the ridge regression of the samples outside their intervals onto the nearest bound.
            is_outside = (scores <= lower) | (scores >= upper)
            solution = np.zeros_like(coefficients)
            if is_outside.any():
                nearest_bounds = np.clip(scores, lower, upper)[is_outside]
                solution = self._fit_weighted_ridge(X[is_outside], nearest_bounds, weights[is_outside])
            step = solution - coefficients
            score_step = X @ step.astype(X.dtype)
            new_loss, step_size = min(
                (compute_loss(coefficients + size * step, scores + size * score_step), size)
                for size in LINE_SEARCH_STEP_SIZES
            )
            if new_loss >= loss * (1 - MIN_RELATIVE_IMPROVEMENT):
                break
            loss = new_loss
            coefficients = coefficients + step_size * step
            scores = scores + step_size * score_step
        self.coef_ = coefficients[:-1]
        self.intercept_ = float(coefficients[-1] * self.intercept_scaling)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_

    def _fit_weighted_ridge(self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        root_weights = np.sqrt(weights).astype(X.dtype)
        design = X * root_weights[:, None]
        weighted_targets = (targets * root_weights).astype(X.dtype)
        return np.linalg.solve(design.T @ design + self.alpha * np.eye(X.shape[1]), weighted_targets @ design)
