import numpy as np
import pytest

from aufeat.learn.model_selection import compute_f1_after_selection, compute_total_f1, is_improvement


def make_counts(*true_positive_counts):
    """Return confusion counts for one person per argument, each with 100 positive frames and 10 false positives."""
    return np.array([(count, 100 - count, 10, 900) for count in true_positive_counts])


def test_gain_must_be_consistent_across_people():
    active_counts = make_counts(50, 50, 50, 50)
    assert is_improvement(active_counts, make_counts(60, 58, 61, 57))
    assert not is_improvement(active_counts, make_counts(95, 49, 50, 48))
    assert not is_improvement(make_counts(50), make_counts(90))


def test_actively_sampled_frames_require_a_larger_gain():
    active_counts = make_counts(50, 50, 50, 50)
    candidate_counts = make_counts(70, 52, 61, 50)
    assert is_improvement(active_counts, candidate_counts)
    assert not is_improvement(active_counts, candidate_counts, is_actively_sampled=True)


def test_model_of_a_new_code_must_beat_a_constant_prediction():
    assert is_improvement(None, make_counts(60, 60, 60))
    assert not is_improvement(None, make_counts(10, 10, 10))
    assert not is_improvement(None, np.array([(60, 0, 40, 0)] * 3))


@pytest.mark.slow
def test_f1_after_selection_has_no_selection_bias():
    rng = np.random.default_rng(0)
    naive_gains = []
    nested_gains = []
    for _ in range(300):
        active_counts = make_counts(*rng.integers(30, 70, 6))
        candidate_counts = make_counts(*rng.integers(30, 70, 6))
        active_f1 = compute_total_f1(active_counts.sum(0))
        gain = compute_total_f1(candidate_counts.sum(0)) - active_f1
        naive_gains.append(gain if is_improvement(active_counts, candidate_counts) else 0)
        nested_gains.append(compute_f1_after_selection(active_counts, candidate_counts) - active_f1)
    assert np.mean(naive_gains) > 0.008
    assert np.mean(nested_gains) < 0.002
