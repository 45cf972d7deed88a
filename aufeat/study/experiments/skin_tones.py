"""Compare F1 across skin tones. The unit of sampling is the person, since one person's frames are correlated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aufeat.facs.metrics import compute_f1
from aufeat.learn.metrics import MeanDifference

GROUP_COUNT = 4
# A group's F1 for an AU must remain defined when the jackknife omits any one person.
MIN_GROUP_PERSON_COUNT = 2
MIN_TESTED_PERSON_COUNT = MIN_GROUP_PERSON_COUNT * GROUP_COUNT


@dataclass(frozen=True)
class PersonOutcomes:
    """One person's skin tone and test results."""

    typology_angle: float
    """The individual typology angle of the cheeks, in degrees. Lighter skin has a larger angle."""
    frame_count: int
    confusion_counts: np.ndarray
    """Shape (codes, 4): true positives, false negatives, false positives and true negatives."""


@dataclass(frozen=True)
class SkinToneGroup:
    """The metrics of one quartile of people by typology angle."""

    person_count: int
    frame_count: int
    min_person_frame_count: int
    mean_typology_angle: float
    f1: float
    f1_standard_error: float


@dataclass(frozen=True)
class SkinToneComparison:
    """F1 by skin tone, as a mean over the `code_count` codes that every group shows."""

    groups: list[SkinToneGroup]
    """From lightest to darkest."""
    code_count: int
    f1_difference: MeanDifference
    """The lightest group's F1 minus the darkest group's."""


def compare_skin_tones(people: Sequence[PersonOutcomes]) -> SkinToneComparison | None:
    """Split `people` into quartiles by skin tone, and compare the F1 of each quartile's pooled frames.

    Returns None with fewer than MIN_TESTED_PERSON_COUNT people, or if no code is present in MIN_GROUP_PERSON_COUNT
    people of every group.
    """
    if len(people) < MIN_TESTED_PERSON_COUNT:
        return None
    order = np.argsort([-person.typology_angle for person in people], kind="stable")
    groups = [[people[index] for index in indices] for indices in np.array_split(order, GROUP_COUNT)]
    group_counts = [np.array([person.confusion_counts for person in group]) for group in groups]
    # F1 varies far more between AUs than between skin tones, so all groups are measured on the same codes.
    code_mask = np.all([_count_people_with_code(counts) >= MIN_GROUP_PERSON_COUNT for counts in group_counts], axis=0)
    if not code_mask.any():
        return None
    pseudo_values = [_compute_jackknife_pseudo_values(counts[:, code_mask]) for counts in group_counts]
    return SkinToneComparison(
        groups=[_summarize_group(group, values) for group, values in zip(groups, pseudo_values, strict=True)],
        code_count=int(code_mask.sum()),
        f1_difference=MeanDifference.from_samples(pseudo_values[0], pseudo_values[-1]),
    )


def _summarize_group(people: Sequence[PersonOutcomes], pseudo_values: np.ndarray) -> SkinToneGroup:
    return SkinToneGroup(
        person_count=len(people),
        frame_count=sum(person.frame_count for person in people),
        min_person_frame_count=min(person.frame_count for person in people),
        mean_typology_angle=float(np.mean([person.typology_angle for person in people])),
        f1=float(pseudo_values.mean()),
        f1_standard_error=float(pseudo_values.std(ddof=1) / np.sqrt(len(pseudo_values))),
    )


def _count_people_with_code(confusion_counts: np.ndarray) -> np.ndarray:
    """Count, for each code of `confusion_counts` (people, codes, 4), the people with a frame on which it is present."""
    true_positives, false_negatives, _, _ = np.moveaxis(confusion_counts, -1, 0)
    return np.count_nonzero(true_positives + false_negatives, axis=0)


def _compute_mean_f1(confusion_counts: np.ndarray) -> np.ndarray:
    """Return the mean F1 over the codes of `confusion_counts`, of shape (..., codes, 4)."""
    true_positives, false_negatives, false_positives, _ = np.moveaxis(confusion_counts, -1, 0)
    return compute_f1(true_positives, false_positives, false_negatives).mean(-1)


def _compute_jackknife_pseudo_values(confusion_counts: np.ndarray) -> np.ndarray:
    """Return one value for each person. Their mean is the pooled F1, and their standard error is that of the F1."""
    totals = confusion_counts.sum(0)
    leave_one_out_f1 = _compute_mean_f1(totals - confusion_counts)
    return _compute_mean_f1(totals) + (len(confusion_counts) - 1) * (leave_one_out_f1.mean() - leave_one_out_f1)
