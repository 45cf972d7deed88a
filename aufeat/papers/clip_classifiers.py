"""Classifiers of whole clips: the frequency paper's bag of words, and the default on pooled AUs and features."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from aufeat.features.vector import FEATURE_BLOCKS, FEATURE_COUNT, BlockProjection, mirror_features

# A clip is used only if a face is detected in at least this fraction of its frames.
MIN_FACE_FRACTION = 0.6
MAX_CODEBOOK_SAMPLE_COUNT = 4000
ACTIVE_FRAME_FRACTION = 0.4
# The weights of the standardized AU statistics and time-course features. The latter are the last values of a row.
AU_STATISTIC_WEIGHT = 0.5
TIME_COURSE_WEIGHT = 2.0
TIME_COURSE_FEATURE_COUNT = 9


BLOCK_PROJECTIONS = {
    "shape": BlockProjection(40, 1.0),
    "colour": BlockProjection(15, 0.4),
    "edges": BlockProjection(30, 1.0),
    "shading": BlockProjection(30, 0.7),
}


class BagOfWords(TransformerMixin, BaseEstimator):
    """Maps `X` of shape (clips, cells, values) to the fraction of each clip's cells nearest to each codebook word."""

    def __init__(self, word_count: int = 64, random_state: int = 0) -> None:
        self.word_count = word_count
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        descriptors = X.reshape(-1, X.shape[-1])
        order = np.random.default_rng(self.random_state).permutation(len(descriptors))
        sample = descriptors[order[:MAX_CODEBOOK_SAMPLE_COUNT]]
        word_count = min(self.word_count, len(np.unique(sample, axis=0)))
        self.codebook_ = KMeans(word_count, n_init=8, max_iter=30, random_state=self.random_state).fit(sample)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        word_indices = self.codebook_.predict(X.reshape(-1, X.shape[-1])).reshape(X.shape[:2])
        histograms = [np.bincount(clip_words, minlength=self.codebook_.n_clusters) for clip_words in word_indices]
        return np.array(histograms) / X.shape[1]


def pool_clip_features(
    displacement: np.ndarray, au_scores: np.ndarray, head_pose: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Return one row for a clip: its symmetrized `displacement`, statistics of each AU, and its time course.

    `displacement` is the mean feature vector of the most active frames minus that of the neutral face. `au_scores`
    has shape (frames, codes) and `head_pose` (frames, 2). Duration is omitted, since it reveals how clips were cut.
    """
    change_per_second = np.abs(np.diff(au_scores, axis=0)).sum(0) / max(times[-1] - times[0], 1e-3)
    active_contrast = au_scores[select_most_active_frames(au_scores)].mean(0) - au_scores.mean(0)
    parts = [
        (displacement + mirror_features(displacement)) / 2,
        au_scores.mean(0),
        *np.quantile(au_scores, [0.5, 0.9], axis=0),
        au_scores.std(0),
        np.log1p(change_per_second),
        active_contrast,
        _compute_change_from_start(au_scores),
        _compute_time_course(au_scores, head_pose),
    ]
    return np.concatenate(parts).astype(np.float32)


def _compute_change_from_start(curves: np.ndarray) -> np.ndarray:
    """Return the mean of the last two thirds of `curves` minus the mean of their first tenth."""
    return np.asarray(curves[len(curves) // 3 :].mean(0) - curves[: 1 + len(curves) // 10].mean(0))


def _compute_time_course(au_scores: np.ndarray, head_pose: np.ndarray) -> np.ndarray:
    """Return mirror-invariant features: head movement, and the expression's magnitude at its peak and by quarter."""
    magnitude = np.linalg.norm(np.maximum(au_scores, 0), axis=1)
    quarter_magnitudes = magnitude.repeat(4).reshape(4, -1).mean(1) / (magnitude.max() + 0.1)
    yaw_change, pitch_change = _compute_change_from_start(head_pose)
    return np.concatenate(
        [
            np.log(head_pose.std(0) + 0.2),
            [abs(yaw_change), pitch_change, np.log(magnitude.max() + 0.3)],
            quarter_magnitudes,
        ]
    )


def select_most_active_frames(au_scores: np.ndarray) -> np.ndarray:
    """Return a mask of the ACTIVE_FRAME_FRACTION of frames with the largest sum of positive `au_scores`."""
    activity = np.maximum(au_scores, 0).sum(1)
    return activity >= np.quantile(activity, 1 - ACTIVE_FRAME_FRACTION)


class PooledFeatureTransformer(TransformerMixin, BaseEstimator):
    """Maps rows of `pool_clip_features` to principal components of the displacement, and standardizes the rest."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.projections_ = {}
        for block_name, (component_count, weight) in BLOCK_PROJECTIONS.items():
            directions = _normalize_block(X, block_name)
            _, singular_values, components = randomized_svd(
                directions - directions.mean(0), min(component_count, len(X)), n_iter=2, random_state=0
            )
            # With few clips the rank is lower than `component_count`, and the other components are rounding error.
            significant_mask = singular_values > 1e-3 * singular_values[0]
            singular_values = singular_values[significant_mask]
            # Partial whitening gives small components some weight, but less than large ones.
            whitening = np.sqrt(len(X) / (singular_values * singular_values[0] + 1e-6))
            self.projections_[block_name] = weight * components[significant_mask].T * whitening * 2
        self.scaler_ = StandardScaler().fit(X[:, FEATURE_COUNT:])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        components = [_normalize_block(X, name) @ projection for name, projection in self.projections_.items()]
        standardized = self.scaler_.transform(X[:, FEATURE_COUNT:])
        au_statistics, time_course = np.hsplit(standardized, [-TIME_COURSE_FEATURE_COUNT])
        return np.hstack([*components, AU_STATISTIC_WEIGHT * au_statistics, TIME_COURSE_WEIGHT * time_course])


def _normalize_block(X: np.ndarray, block_name: str) -> np.ndarray:
    """Return one feature block with most of its norm removed, since a weak expression has a strong one's class."""
    block = X[:, FEATURE_BLOCKS[block_name]]
    return block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-6) ** 0.7


def build_clip_classifier(recipe: str) -> Pipeline:
    """Return an unfitted pipeline. "paper" takes frequency histograms, and "default" takes `pool_clip_features`."""
    if recipe == "paper":
        return make_pipeline(BagOfWords(), StandardScaler(), LinearSVC(C=0.01, class_weight="balanced"))
    return make_pipeline(PooledFeatureTransformer(), LogisticRegression(C=0.01, class_weight="balanced", max_iter=500))
