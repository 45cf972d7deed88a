"""The colour paper's method for stills: regress each patch's window coefficients on its colour in one frame."""

from itertools import product
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupShuffleSplit

GAMMA_CANDIDATES = (0.003, 0.03, 0.3)
ALPHA_CANDIDATES = (0.001, 0.1)
MAX_SAMPLE_COUNT = 500
# The hyperparameter search uses at most this many evenly spaced patches.
SEARCH_PATCH_COUNT = 8


class PatchKernelRidge(RegressorMixin, BaseEstimator):
    """One RBF kernel ridge regression for each patch.

    `X` has shape (samples, patches, channels), and `y` has shape (samples, bases, patches, channels).
    """

    def fit(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """Fit on at most MAX_SAMPLE_COUNT samples, selecting hyperparameters on held-out `groups` (person ids)."""
        subsample = slice(None, None, 1 + (len(X) - 1) // MAX_SAMPLE_COUNT)
        if groups is None or len(set(groups[subsample])) < 2:
            groups = np.arange(len(X))
        self.input_mean_ = X.mean(0)
        self.input_scale_ = X.std(0) + 1e-6
        self.target_mean_ = y.mean(0)
        inputs = self._standardize_inputs(X[subsample])
        sample_count, patch_count, channel_count = inputs.shape
        targets = (y[subsample] - self.target_mean_).swapaxes(1, 2).reshape(sample_count, patch_count, -1)

        self.gamma_, self.alpha_ = _select_hyperparameters(inputs, targets, groups[subsample])
        self.train_inputs_ = inputs.astype(np.float32)
        dual_coef = [
            _fit_patch(inputs[:, patch_index], targets[:, patch_index], self.gamma_, self.alpha_).dual_coef_
            for patch_index in range(patch_count)
        ]
        self.dual_coef_ = np.array(dual_coef, np.float32).reshape(patch_count, sample_count, -1, channel_count)
        return self

    def truncate_bases(self, basis_count: int) -> None:
        """Restrict the fitted model to its first `basis_count` bases."""
        self.dual_coef_ = self.dual_coef_[:, :, :basis_count].copy()
        self.target_mean_ = self.target_mean_[:basis_count]

    def predict(self, X: np.ndarray) -> np.ndarray:
        inputs = self._standardize_inputs(X)
        patch_predictions = []
        for patch_index, dual_coef in enumerate(self.dual_coef_):
            squared_distances = cdist(inputs[:, patch_index], self.train_inputs_[:, patch_index], "sqeuclidean")
            patch_predictions.append(np.tensordot(np.exp(-self.gamma_ * squared_distances), dual_coef, 1))
        return (np.stack(patch_predictions, axis=2) + self.target_mean_).astype(np.float32)

    def _standardize_inputs(self, X: np.ndarray) -> np.ndarray:
        return ((X - self.input_mean_) / self.input_scale_).astype(float)


def _fit_patch(inputs: np.ndarray, targets: np.ndarray, gamma: float, alpha: float) -> KernelRidge:
    return KernelRidge(alpha, kernel="rbf", gamma=gamma).fit(inputs, targets)


def _select_hyperparameters(inputs: np.ndarray, targets: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the gamma and alpha with the least squared error on a held-out 30% of `groups`."""
    [(train_indices, test_indices)] = GroupShuffleSplit(1, test_size=0.3, random_state=0).split(inputs, groups=groups)
    patch_count = inputs.shape[1]

    def compute_error(hyperparameters: tuple[float, float]) -> float:
        error = 0.0
        for patch_index in range(0, patch_count, 1 + patch_count // SEARCH_PATCH_COUNT):
            patch_inputs = inputs[:, patch_index]
            patch_targets = targets[:, patch_index]
            regressor = _fit_patch(patch_inputs[train_indices], patch_targets[train_indices], *hyperparameters)
            error += np.square(regressor.predict(patch_inputs[test_indices]) - patch_targets[test_indices]).sum()
        return error

    return min(product(GAMMA_CANDIDATES, ALPHA_CANDIDATES), key=compute_error)
