"""Summaries of an ImportPlan that a test can compare with literals."""

from aufeat.facs.notation import ScoreTerm, format_score
from aufeat.study.importing import presentation


def _assert_no_blockers(plan):
    assert list_problem_messages(plan) == []
    assert plan.unknown_names == []


def list_planned_labels(plan):
    """Return the sorted (score, onset, offset) of each label that `plan` adds."""
    _assert_no_blockers(plan)
    return sorted(
        (format_score([ScoreTerm(label.code, label.prefix, label.intensity)]), *label.frame_range)
        for batch in plan.annotation_batches
        for label in batch.labels
    )


def list_planned_intervals(plan):
    """Return the sorted (codes joined by "+", first frame, last frame) of each coverage interval that `plan` adds."""
    _assert_no_blockers(plan)
    return sorted(
        ("+".join(interval.codes), *interval.frame_range)
        for batch in plan.annotation_batches
        for interval in batch.coverage_intervals
    )


def list_problem_messages(plan):
    return [presentation.describe_problem(problem) for problem in plan.problems]


def list_unknown_names(plan):
    return [name.text for name in plan.unknown_names]
