"""The colour paper's model as published. Its only features are patch colours in a window that ends on the frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupShuffleSplit

from aufeat.facs.codes import MAX_INTENSITY
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.features.cosine_window import CosineWindow
from aufeat.learn.linear_model import compute_sigmoid
from aufeat.learn.occlusion import compute_occluded_code_mask
from aufeat.learn.predictions import PROBABILITY_DECIMALS
from aufeat.papers.heads import ClassifierHead, apply_layers
from aufeat.papers.network import BatchNormNetwork
from aufeat.papers.still_regression import PatchKernelRidge
from aufeat.papers.svm import TunedSvm, compute_kernel_matrix
from aufeat.utils.progress import ProgressCallback, ignore_progress

# Classifier names appear on the command line and in model files.
SVM_KERNELS = {"svm-linear": "linear", "svm-rbf": "rbf", "svm-poly": "poly", "svm-tanh": "tanh"}
NETWORK_LAYER_COUNTS = {"net-5": 5, "net-10": 10}
CLASSIFIERS = (*SVM_KERNELS, *NETWORK_LAYER_COUNTS)

Ablation = Literal["none", "grey", "still", "no-regressor"]
"""`grey` replaces colour by luma, `still` tests on frames as stills, and `no-regressor` does so without regression."""

BASIS_COUNTS = range(5, 21)
COLOUR_WINDOW = CosineWindow(duration_seconds=0.25, basis_count=max(BASIS_COUNTS), is_published_variant=True)
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
# The sample limit and ridge penalty of the search over BASIS_COUNTS.
MAX_SEARCH_SAMPLE_COUNT = 1200
SEARCH_RIDGE_PENALTY = 0.01
# Each basis makes a model larger and slower, so among AUCs within this margin the fewest bases are selected.
AUC_TIE_MARGIN = 0.002


@dataclass(frozen=True)
class ColourFrames:
    """The colour model's inputs. Every array has frames on its first axis."""

    colours: np.ndarray
    """Shape (frames, patches, 6): two RGB triples for each patch."""
    windows: np.ndarray
    """Shape (frames, bases, patches, 6): the coefficients of COLOUR_WINDOW."""
    occluded: np.ndarray
    """Shape (frames, occlusion regions)."""
    is_still: np.ndarray
    person_ids: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "ColourFrames":
        return ColourFrames(
            self.colours[index], self.windows[index], self.occluded[index], self.is_still[index], self.person_ids[index]
        )

    @classmethod
    def concatenate(cls, parts: Sequence["ColourFrames"]) -> "ColourFrames":
        """Join `parts` along the frame axis."""
        return cls(
            np.concatenate([part.colours for part in parts]),
            np.concatenate([part.windows for part in parts]),
            np.concatenate([part.occluded for part in parts]),
            np.concatenate([part.is_still for part in parts]),
            np.concatenate([part.person_ids for part in parts]),
        )


class ColourFeatureTransformer(TransformerMixin, BaseEstimator):
    """Standardized window coefficients, with the basis count that best separates the AUs on held-out people."""

    def __init__(self, ablation: Ablation = "none") -> None:
        self.ablation = ablation

    def fit(self, X: ColourFrames, y: np.ndarray, should_support_stills: bool = False) -> Self:
        """Fit on `y` of shape (frames, codes), with 1 for present, -1 for absent and 0 for unknown.

        With `should_support_stills`, the regressor for stills is fitted even if `X` contains none.
        """
        X = self._convert_channels(X)
        video_mask = ~X.is_still
        self.regressor_: PatchKernelRidge | None = None
        needs_regressor = should_support_stills or self.ablation == "still" or X.is_still.any()
        if needs_regressor and video_mask.any() and self.ablation != "no-regressor":
            self.regressor_ = PatchKernelRidge().fit(
                X.colours[video_mask], X.windows[video_mask], X.person_ids[video_mask]
            )

        coefficients = self._compute_coefficients(X, X.is_still, max(BASIS_COUNTS))
        mean = coefficients.mean(0)
        # All bases of a colour curve share one scale, which preserves the paper's inner product between functions.
        self.scale_ = (coefficients[:, 0].std(0) + 1e-3) * np.sqrt(coefficients.shape[2])
        subsample = slice(None, None, 1 + len(y) // MAX_SEARCH_SAMPLE_COUNT)
        self.basis_count_ = _select_basis_count(
            (coefficients[subsample] - mean) / self.scale_, y[subsample], X.person_ids[subsample]
        )
        self.mean_ = mean[: self.basis_count_]
        if self.regressor_:
            self.regressor_.truncate_bases(self.basis_count_)
        return self

    def transform(self, X: ColourFrames, is_test_set: bool = False) -> np.ndarray:
        """Return features of shape (frames, features). Two ablations treat every frame of a test set as a still."""
        still_mask = X.is_still | (is_test_set and self.ablation in ("still", "no-regressor"))
        coefficients = self._compute_coefficients(self._convert_channels(X), still_mask, self.basis_count_)
        return ((coefficients - self.mean_) / self.scale_).reshape(len(coefficients), -1).astype(np.float32)

    def _convert_channels(self, X: ColourFrames) -> ColourFrames:
        """Apply the grey ablation. It precedes the regressor, so that the regressor receives no colour either."""
        if self.ablation != "grey":
            return X
        return replace(X, colours=_convert_to_luma(X.colours), windows=_convert_to_luma(X.windows))

    def _compute_coefficients(self, X: ColourFrames, still_mask: np.ndarray, basis_count: int) -> np.ndarray:
        """Return shape (frames, bases, curves). Frames in `still_mask` get coefficients from their colours alone."""
        windows = X.windows[:, :basis_count].copy()
        if self.regressor_ and still_mask.any():
            windows[still_mask] = self.regressor_.predict(X.colours[still_mask])
        else:  # The coefficients of a constant colour.
            windows[still_mask] = 0
            windows[still_mask, 0] = X.colours[still_mask]
        return windows.reshape(*windows.shape[:2], -1)


def _convert_to_luma(colours: np.ndarray) -> np.ndarray:
    return colours.reshape(*colours.shape[:-1], 2, 3) @ LUMA_WEIGHTS


def _select_basis_count(coefficients: np.ndarray, y: np.ndarray, person_ids: np.ndarray) -> int:
    """Return the best of BASIS_COUNTS by mean AUC on held-out people, or the least if that cannot be measured.

    The classifier is kernel ridge regression, which fits all codes at once and is fast enough to try every count.
    """
    if len(set(person_ids)) < 2:
        return min(BASIS_COUNTS)
    splitter = GroupShuffleSplit(1, test_size=0.35, random_state=0)
    [(train_indices, test_indices)] = splitter.split(coefficients, groups=person_ids)
    y_train = y[train_indices]
    y_test = y[test_indices]
    code_indices = [index for index, column in enumerate(y_test.T) if _has_both_classes(column)]
    if not code_indices:
        return min(BASIS_COUNTS)

    kernel_matrix = np.zeros((len(coefficients), len(train_indices)))
    auc_by_basis_count = {}
    for basis_index in range(max(BASIS_COUNTS)):
        kernel_matrix += coefficients[:, basis_index] @ coefficients[train_indices, basis_index].T
        if basis_index + 1 not in BASIS_COUNTS:
            continue
        regularized_kernel = kernel_matrix[train_indices] + SEARCH_RIDGE_PENALTY * np.eye(len(train_indices))
        scores = kernel_matrix[test_indices] @ np.linalg.solve(regularized_kernel, y_train - y_train.mean(0))
        aucs = [
            roc_auc_score(y_test[:, index] > 0, scores[:, index], sample_weight=y_test[:, index] != 0)
            for index in code_indices
        ]
        auc_by_basis_count[basis_index + 1] = np.mean(aucs)
    min_auc = max(auc_by_basis_count.values()) - AUC_TIE_MARGIN
    return min(basis_count for basis_count, auc in auc_by_basis_count.items() if auc > min_auc)


def _has_both_classes(presence_signs: np.ndarray) -> bool:
    return {1, -1} <= set(presence_signs)


def needs_support_features(classifier: str) -> bool:
    """Return whether `classifier` has a nonlinear kernel, and so needs its training features to predict."""
    return classifier in SVM_KERNELS and SVM_KERNELS[classifier] != "linear"


@dataclass(frozen=True)
class ColourPredictions:
    """A colour model's output for some frames. It is NaN for a code that is untrained or occluded."""

    probability: np.ndarray
    """Shape (frames, codes): the classifier's margin, mapped to between 0 and 1. It is not calibrated."""
    intensity: np.ndarray
    """Shape (frames, codes)."""
    features: np.ndarray
    """Shape (frames, features): the transformer's output."""

    @property
    def present_mask(self) -> np.ndarray:
        return self.probability > 0.5

    def get_consistent_intensity(self, min_intensity: int) -> np.ndarray:
        """Return `intensity`, clipped to the side of `min_intensity` that the presence classifier predicts."""
        return np.where(
            self.present_mask,
            self.intensity.clip(min_intensity, MAX_INTENSITY),
            self.intensity.clip(0, min_intensity - 1),
        )


@dataclass(frozen=True)
class ColourModel:
    """For each code, a presence classifier and, if its labels are graded, a classifier of intensities 0 to 5."""

    classifier: str
    min_intensity: int
    transformer: ColourFeatureTransformer
    support_features: np.ndarray
    """The training frames' features if `needs_support_features(classifier)`, and otherwise an array with no rows."""
    presence_heads: dict[str, ClassifierHead]
    intensity_heads: dict[str, ClassifierHead]

    def predict(self, frames: ColourFrames, codes: Sequence[str]) -> ColourPredictions:
        """Score `frames`, with a column for each of `codes`."""
        features = self.transformer.transform(frames, is_test_set=True)
        head_inputs = features
        if needs_support_features(self.classifier):
            head_inputs = compute_kernel_matrix(features, self.support_features, SVM_KERNELS[self.classifier])
        margin = np.full((len(features), len(codes)), np.nan)
        intensity = np.full_like(margin, np.nan)
        for code_index, code in enumerate(codes):
            if code in self.presence_heads:
                margin[:, code_index] = apply_layers(self.presence_heads[code].layers, head_inputs)[:, 0]
            if code in self.intensity_heads:
                intensity[:, code_index] = self.intensity_heads[code].predict(head_inputs)
        unscorable_mask = compute_occluded_code_mask(frames.occluded, tuple(codes))
        margin[unscorable_mask] = np.nan
        intensity[unscorable_mask] = np.nan
        # Without arcsinh, large margins would all round to 0 or 1.
        probability = compute_sigmoid(np.arcsinh(margin)).round(PROBABILITY_DECIMALS)
        return ColourPredictions(probability, intensity, features)


def fit_colour_model(
    frames: ColourFrames,
    bounds: IntensityBounds,
    codes: Sequence[str],
    min_intensity: int,
    classifier: str,
    ablation: Ablation = "none",
    should_support_stills: bool = True,
    on_progress: ProgressCallback = ignore_progress,
) -> ColourModel:
    """Train `classifier`, one of CLASSIFIERS, on `frames`. `bounds` has a column for each of `codes`.

    The model omits any code that lacks either present or absent frames.
    """
    presence_signs = bounds.get_presence_signs(min_intensity)
    transformer = ColourFeatureTransformer(ablation).fit(frames, presence_signs, should_support_stills)
    features = transformer.transform(frames)
    kernel_matrix = None
    if classifier in SVM_KERNELS:
        kernel_matrix = compute_kernel_matrix(features, features, SVM_KERNELS[classifier])

    def fit_head(frame_mask: np.ndarray, targets: np.ndarray) -> ClassifierHead:
        y = targets[frame_mask].astype(int)
        if kernel_matrix is None:
            return BatchNormNetwork(NETWORK_LAYER_COUNTS[classifier]).fit(features[frame_mask], y).build_head()
        svm = TunedSvm().fit(kernel_matrix[np.ix_(frame_mask, frame_mask)], y, frames.person_ids[frame_mask])
        if needs_support_features(classifier):
            return svm.build_head(np.eye(len(frame_mask))[frame_mask])
        return svm.build_head(features[frame_mask])

    presence_heads = {}
    intensity_heads = {}
    exact_intensities = bounds.get_exact_intensities()
    for code_index, code in enumerate(codes):
        on_progress(code_index / len(codes))
        signs = presence_signs[:, code_index]
        if not _has_both_classes(signs):
            continue
        presence_heads[code] = fit_head(signs != 0, signs > 0)
        intensities = exact_intensities[:, code_index]
        graded_mask = ~np.isnan(intensities)
        if len(set(intensities[graded_mask])) > 1:
            intensity_heads[code] = fit_head(graded_mask, intensities)
    support_features = features if needs_support_features(classifier) else features[:0].copy()
    return ColourModel(classifier, min_intensity, transformer, support_features, presence_heads, intensity_heads)
