"""The classifiers of whole clips, on synthetic data."""

import numpy as np
import pytest

from aufeat.features.vector import FEATURE_COUNT
from aufeat.papers.clip_classifiers import BagOfWords, build_clip_classifier, pool_clip_features


def test_bag_of_words_counts_each_cells_nearest_word():
    histograms = BagOfWords(2).fit_transform(np.array([[0, 0.1, 0, 9], [9, 9.1, 0, 9]])[..., None])
    assert sorted(histograms.T.tolist()) == [[0.25, 0.75], [0.75, 0.25]]


@pytest.mark.slow
def test_classifier_trained_on_shuffled_classes_scores_at_chance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 20, 6))
    y = rng.integers(2, size=400)
    X[:, :8] += 2 * y[:, None, None]

    def compute_held_out_accuracy(classes):
        return build_clip_classifier("paper").fit(X[:200], classes[:200]).score(X[200:], classes[200:])

    assert compute_held_out_accuracy(y) > 0.9
    assert compute_held_out_accuracy(rng.permutation(y)) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("frame_count", [1, 2, 7, 40])
def test_pooled_features_distinguish_rising_from_falling_scores_at_any_length(frame_count):
    rising_scores = np.linspace(0, 3, frame_count)[:, None] * np.ones(19)
    times = np.arange(frame_count) / 25

    def pool_scores(au_scores):
        return pool_clip_features(np.zeros(FEATURE_COUNT), au_scores, au_scores[:, :2], times)

    assert np.isfinite(pool_scores(rising_scores)).all()
    rising_quarters = pool_scores(rising_scores)[-4:]
    falling_quarters = pool_scores(rising_scores[::-1])[-4:]
    assert rising_quarters == pytest.approx(falling_quarters[::-1])
    assert (rising_quarters[-1] > rising_quarters[0]) == (frame_count > 1)


def test_default_classifier_learns_from_14_imbalanced_clips():
    rng = np.random.default_rng(0)
    y = np.arange(214) % 7 < 2
    column_count = FEATURE_COUNT + 95
    X = (rng.normal(size=(214, column_count)) + 0.5 * y[:, None] * rng.normal(size=column_count)).astype(np.float32)

    assert build_clip_classifier("default").fit(X[:14], y[:14]).score(X[14:], y[14:]) > 0.95
