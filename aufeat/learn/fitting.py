"""Training examples, feature reduction and score calibration, for both the starter's training and retraining."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.utils.extmath import randomized_svd

from aufeat.facs.codes import MIN_INTENSITY_CHOICES, FaceRegion
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.facs.metrics import compute_f1
from aufeat.features.vector import FEATURE_BLOCKS, FEATURE_COUNT, compute_region_mask, mirror_features
from aufeat.learn.hyperparameters import Hyperparameters
from aufeat.learn.linear_model import compute_calibration_terms, compute_sigmoid

MAX_COMPONENT_SAMPLES = 1500
# The prior calibration enters the fit as pseudo-observations at these scores, with the weight of this much video.
PRIOR_SCORES = np.linspace(-1, 4, 21)
PRIOR_WEIGHT_SECONDS = 10.0
MIN_FITTED_THRESHOLD = 0.2
MAX_FITTED_THRESHOLD = 0.5


@dataclass(frozen=True)
class TrainingExamples:
    """Labelled frames. Every array has one row per frame."""

    inputs: np.ndarray
    """Shape (frames, features): the face minus its neutral face or, without one, minus the average face."""
    neutral_confidence: np.ndarray
    duration_seconds: np.ndarray
    """The duration of video that each frame represents, so that its weight does not depend on the frame rate."""
    bounds: IntensityBounds

    def __getitem__(self, rows: np.ndarray) -> "TrainingExamples":
        return TrainingExamples(
            self.inputs[rows], self.neutral_confidence[rows], self.duration_seconds[rows], self.bounds[rows]
        )

    @classmethod
    def concatenate(cls, parts: Sequence["TrainingExamples"]) -> "TrainingExamples":
        return cls(
            np.concatenate([part.inputs for part in parts]),
            np.concatenate([part.neutral_confidence for part in parts]),
            np.concatenate([part.duration_seconds for part in parts]),
            IntensityBounds.concatenate([part.bounds for part in parts]),
        )


def compute_target_intervals(bounds: IntensityBounds) -> tuple[np.ndarray, np.ndarray]:
    """Return each score's target interval, with shape (frames, codes, 2), and the mask of those that are known.

    The target of a frame on which the code is absent is zero or less.
    """
    is_absent = (bounds.lower == 0) & bounds.get_absent_mask(max(MIN_INTENSITY_CHOICES))
    intervals = np.stack([np.where(is_absent, -np.inf, bounds.lower), np.where(is_absent, 0, bounds.upper)], axis=-1)
    return intervals, is_absent | (bounds.lower > 0)


def compute_components(
    inputs: np.ndarray, hyperparameters: Hyperparameters, region: FaceRegion = "face", parity: int = 1
) -> np.ndarray:
    """Return scaled principal components of `inputs`, with shape (features, components).

    Shape components span the whole mesh, and the others only `region`. With `parity` 1 they are symmetric under
    mirroring, and with -1 antisymmetric.
    """
    return create_component_lookup(inputs, hyperparameters, parity)(region)


def create_component_lookup(
    inputs: np.ndarray, hyperparameters: Hyperparameters, parity: int = 1
) -> Callable[[FaceRegion], np.ndarray]:
    """Return `compute_components` as a memoized function of the region, which shares work between regions."""
    sample = inputs[:: 1 + len(inputs) // MAX_COMPONENT_SAMPLES]
    sample = (sample + parity * mirror_features(sample)) / 2

    @cache
    def compute_block_components(block_name: str, region: FaceRegion) -> np.ndarray:
        component_count, scale = hyperparameters.blocks[block_name]
        block = FEATURE_BLOCKS[block_name]
        rms_norm = np.linalg.norm(sample[:, block]) / np.sqrt(len(sample)) + 1e-6
        feature_indices = block.start + np.flatnonzero(compute_region_mask(region)[block])
        _, _, directions = randomized_svd(
            sample.take(feature_indices, 1),
            min(component_count, len(sample)),
            n_iter=2,
            random_state=hyperparameters.seed,
        )
        components = np.zeros((FEATURE_COUNT, len(directions)), np.float32)
        components[feature_indices] = directions.T * scale / rms_norm
        return components

    @cache
    def compute_region_components(region: FaceRegion) -> np.ndarray:
        return np.hstack(
            [compute_block_components(name, "face" if name == "shape" else region) for name in hyperparameters.blocks]
        )

    return compute_region_components


def fit_calibration(
    scores: np.ndarray,
    neutral_confidence: np.ndarray,
    duration_seconds: np.ndarray,
    is_present: np.ndarray,
    prior: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return one code's calibration weights and threshold, shrunk towards the calibration `prior`.

    `scores` must be held out: from people on whom the score's weights were not fitted.
    """
    prior_terms = np.concatenate([compute_calibration_terms(PRIOR_SCORES, confidence) for confidence in (0.0, 1.0)])
    prior_count = len(prior_terms)
    prior_probability = compute_sigmoid(prior_terms @ prior)
    prior_weights = np.concatenate([prior_probability, 1 - prior_probability]) * PRIOR_WEIGHT_SECONDS / prior_count
    terms = np.concatenate([compute_calibration_terms(scores, neutral_confidence), prior_terms, prior_terms])
    targets = np.concatenate([is_present, np.ones(prior_count, bool), np.zeros(prior_count, bool)])
    weights = np.concatenate([duration_seconds, prior_weights])
    regression = LogisticRegression(C=1e4, fit_intercept=False, solver="newton-cholesky").fit(terms, targets, weights)
    best_f1 = compute_best_f1(targets, regression.decision_function(terms), weights)
    # Calibrated probabilities reach their best F1 at a threshold of half that F1, which is more stable than a search.
    threshold = float(np.clip(best_f1 / 2, MIN_FITTED_THRESHOLD, MAX_FITTED_THRESHOLD))
    return regression.coef_[0], round(threshold, 2)


def compute_best_f1(is_present: np.ndarray, scores: np.ndarray, sample_weight: np.ndarray) -> float:
    """Return the highest weighted F1 over all thresholds of `scores`."""
    precision, recall, _ = precision_recall_curve(is_present, scores, sample_weight=sample_weight)
    # These are proportional to the true positives, false positives and false negatives at each threshold.
    f1 = compute_f1(precision * recall, (1 - precision) * recall, precision * (1 - recall))
    return float(np.nan_to_num(f1).max())
