import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score, roc_auc_score

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.learn.fitting import compute_best_f1
from aufeat.learn.roc import RocHistogram, compute_weighted_auc

RNG = np.random.default_rng(1)
IS_PRESENT = RNG.random(2000) < 0.2
PROBABILITY = np.clip(RNG.normal(0.3 + 0.25 * IS_PRESENT, 0.2), 0, 1).round(2)
SAMPLE_WEIGHT = RNG.random(2000)


def test_histogram_agrees_with_scikit_learn():
    is_predicted = PROBABILITY > 0.4
    roc = RocHistogram()
    roc.add_face("person", IntensityBounds.from_intensities(3 * IS_PRESENT), 2, PROBABILITY, is_predicted)
    assert roc.auc == pytest.approx(roc_auc_score(IS_PRESENT, PROBABILITY))
    point = roc.get_operating_point(0.4)
    assert point == roc.model_operating_point
    assert point.sensitivity == pytest.approx(recall_score(IS_PRESENT, is_predicted))
    assert point.precision == pytest.approx(precision_score(IS_PRESENT, is_predicted))
    assert point.f1 == pytest.approx(f1_score(IS_PRESENT, is_predicted))


def test_weighted_auc_agrees_with_scikit_learn():
    expected = roc_auc_score(IS_PRESENT, PROBABILITY, sample_weight=SAMPLE_WEIGHT)
    assert compute_weighted_auc(IS_PRESENT, PROBABILITY, SAMPLE_WEIGHT) == pytest.approx(expected)


def test_best_f1_is_the_maximum_over_thresholds():
    scores = PROBABILITY.round(1)
    expected = max(f1_score(IS_PRESENT, scores >= threshold, sample_weight=SAMPLE_WEIGHT) for threshold in set(scores))
    assert compute_best_f1(IS_PRESENT, scores, SAMPLE_WEIGHT) == pytest.approx(expected)
