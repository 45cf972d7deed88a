"""The colour paper's support vector machines, with the penalty C selected by cross-validation."""

from copy import copy
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GroupKFold
from sklearn.svm import SVC

from aufeat.papers.heads import ClassifierHead

C_CANDIDATES = (0.3, 3.0, 30.0)
INNER_FOLD_COUNT = 2
# Arguments of `pairwise_kernels`, for inputs whose mean squared norm is 1.
KERNELS: dict[str, dict[str, object]] = {
    "linear": {"metric": "linear"},
    "rbf": {"metric": "rbf", "gamma": 0.5},
    "poly": {"metric": "poly", "gamma": 1.0, "degree": 2, "coef0": 1.0},
    "tanh": {"metric": "sigmoid", "gamma": 0.3, "coef0": 0.0},
}


def compute_kernel_matrix(row_samples: np.ndarray, column_samples: np.ndarray, kernel: str) -> np.ndarray:
    """Return the value of `kernel`, a key of KERNELS, for each pair of samples."""
    return pairwise_kernels(row_samples, column_samples, **KERNELS[kernel]).astype(float)


class TunedSvm(ClassifierMixin, BaseEstimator):
    """An SVM whose `X` is a kernel matrix, as with `SVC(kernel="precomputed")`, so that all AUs can share one."""

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Select C by balanced accuracy on held-out `groups`, the samples' person ids, then fit on all samples."""
        if groups is None:
            groups = np.arange(len(y))
        self.C_ = _select_penalty(X, y, groups)
        self.svm_ = _create_svm(self.C_).fit(X, y)
        self.classes_ = self.svm_.classes_
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.decision_function(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.svm_.predict(X)

    def build_head(self, input_projection: np.ndarray) -> ClassifierHead:
        """Return an equivalent one-layer head for inputs x.

        `input_projection @ x` must be the kernel values of x with the training samples.
        """
        one_vs_one_svm = copy(self.svm_).set_params(decision_function_shape="ovo")
        sample_count = len(input_projection)
        # The decision function is affine in the kernel values, so the origin and the unit vectors determine it.
        probes = np.eye(sample_count + 1, sample_count, -1)
        decisions = one_vs_one_svm.decision_function(probes).reshape(sample_count + 1, -1)
        bias = decisions[0]
        weights = input_projection.T @ (decisions[1:] - bias)
        return ClassifierHead([(weights.astype(np.float32), bias.astype(np.float32))], self.classes_, True)


def _select_penalty(kernel_matrix: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """Return the best of C_CANDIDATES, or the first if the samples cannot be cross-validated."""
    if len(set(groups)) < INNER_FOLD_COUNT:
        return C_CANDIDATES[0]
    scores = np.zeros(len(C_CANDIDATES))
    for train_indices, test_indices in GroupKFold(INNER_FOLD_COUNT).split(kernel_matrix, y, groups):
        scorable_indices = test_indices[np.isin(y[test_indices], y[train_indices])]
        if len(set(y[train_indices])) < 2 or not len(scorable_indices):
            continue
        train_kernel = kernel_matrix[np.ix_(train_indices, train_indices)]
        test_kernel = kernel_matrix[np.ix_(scorable_indices, train_indices)]
        for index, C in enumerate(C_CANDIDATES):
            y_pred = _create_svm(C).fit(train_kernel, y[train_indices]).predict(test_kernel)
            scores[index] += _compute_balanced_accuracy(y[scorable_indices], y_pred)
    return C_CANDIDATES[int(scores.argmax())]


def _create_svm(C: float) -> SVC:
    # The paper assumes equal class priors.
    return SVC(C=C, kernel="precomputed", class_weight="balanced")


def _compute_balanced_accuracy(y_true: np.ndarray, y_pred: np.ndarray) -> float:
    return float(np.mean([np.mean(y_pred[y_true == label] == label) for label in np.unique(y_true)]))
