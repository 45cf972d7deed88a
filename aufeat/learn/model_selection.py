"""Selection between the active model and a candidate for one code, and an unbiased estimate of the result.

Counts have shape (people, 4), with the columns of `roc.count_confusion`: true positives, false negatives, false
positives and true negatives.
"""

import numpy as np

from aufeat.facs.metrics import compute_f1

# A smaller difference in F1 is treated as noise.
MIN_F1_GAIN = 0.01
# Below this F1, suggestions for a code that had none cost more time than they save.
MIN_USEFUL_F1 = 0.3
# Frames that were sampled for the active model's uncertainty favour any other model, so the gain must exceed this
# many standard errors, instead of one.
ACTIVE_SAMPLING_STANDARD_ERRORS = 2


def compute_total_f1(counts: np.ndarray) -> np.ndarray:
    """Return the F1 of the confusion counts on the last axis of `counts`, or 0 where it is undefined."""
    true_positives, false_negatives, false_positives, _ = np.moveaxis(counts, -1, 0)
    return np.nan_to_num(compute_f1(true_positives, false_positives, false_negatives))


def is_improvement(
    active_counts: np.ndarray | None, candidate_counts: np.ndarray, is_actively_sampled: bool = False
) -> bool:
    """Return whether the candidate's F1 gain exceeds its jackknife standard error over people, plus MIN_F1_GAIN.

    One person's gain is therefore not enough. If `active_counts` is None, no model scores the code, and the candidate
    must beat both MIN_USEFUL_F1 and a constant prediction of presence.
    """
    candidate_total = candidate_counts.sum(0)
    candidate_f1 = compute_total_f1(candidate_total)
    if active_counts is None:
        constant_f1 = compute_total_f1(_count_constant_prediction(candidate_total, is_predicted=True))
        return bool(candidate_f1 > max(MIN_USEFUL_F1, constant_f1 + MIN_F1_GAIN))
    person_count = len(candidate_counts)
    if person_count < 2:
        return False
    active_total = active_counts.sum(0)
    leave_one_out_gains = compute_total_f1(candidate_total - candidate_counts) - compute_total_f1(
        active_total - active_counts
    )
    standard_error = np.sqrt((person_count - 1) * leave_one_out_gains.var())
    error_multiplier = ACTIVE_SAMPLING_STANDARD_ERRORS if is_actively_sampled else 1
    return bool(candidate_f1 - compute_total_f1(active_total) > MIN_F1_GAIN + error_multiplier * standard_error)


def compute_f1_after_selection(
    active_counts: np.ndarray | None, candidate_counts: np.ndarray, is_actively_sampled: bool = False
) -> float:
    """Return the pooled F1 if each person is scored by the model that `is_improvement` selects on the others alone."""
    is_candidate_selected = []
    for is_other_person in ~np.eye(len(candidate_counts), dtype=bool):
        others_active_counts = None if active_counts is None else active_counts[is_other_person]
        is_candidate_selected.append(
            is_improvement(others_active_counts, candidate_counts[is_other_person], is_actively_sampled)
        )
    if active_counts is None:
        active_counts = _count_constant_prediction(candidate_counts, is_predicted=False)
    selected_counts = np.where(np.array(is_candidate_selected)[:, None], candidate_counts, active_counts)
    return float(compute_total_f1(selected_counts.sum(0)))


def _count_constant_prediction(counts: np.ndarray, is_predicted: bool) -> np.ndarray:
    """Return the confusion counts, on the frames of `counts`, of a model that always predicts `is_predicted`."""
    true_positives, false_negatives, false_positives, true_negatives = np.moveaxis(counts, -1, 0)
    positives = true_positives + false_negatives
    negatives = false_positives + true_negatives
    zeros = np.zeros_like(positives)
    if is_predicted:
        return np.stack([positives, zeros, negatives, zeros], axis=-1)
    return np.stack([zeros, positives, zeros, negatives], axis=-1)
