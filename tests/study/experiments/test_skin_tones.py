"""The comparison of F1 across skin tones."""

import numpy as np
import pytest

from aufeat.learn.metrics import MeanDifference
from aufeat.study.experiments.presentation import build_skin_tone_rows, describe_f1_difference, describe_skin_tones
from aufeat.study.experiments.skin_tones import PersonOutcomes, compare_skin_tones


def make_person(typology_angle, *confusion_counts):
    """Return a person with two codes, of which only the lightest people show the second."""
    second_code_counts = [typology_angle > 55, 0, 0, 9]
    return PersonOutcomes(typology_angle, sum(confusion_counts), np.array([confusion_counts, second_code_counts]))


def test_a_nonsignificant_difference_is_not_reported_as_equivalence():
    difference = MeanDifference.from_samples(np.array([0.9, 0.5]), np.array([0.7, 0.3]))

    # The standard error is 0.2 * sqrt(2), and the critical t is 4.303 at two degrees of freedom.
    assert (difference.estimate, difference.upper_bound) == pytest.approx((0.2, 0.2 + 4.303 * 0.2 * 2**0.5), abs=1e-3)
    assert difference.p_value > 0.05
    assert "not ruled out" in describe_f1_difference(difference)
    assert "not ruled out" in describe_f1_difference(MeanDifference.from_samples(np.ones(2), np.ones(2)))
    narrow_samples = np.random.default_rng(0).normal(0.7, 0.01, (2, 20))
    assert "smaller than" in describe_f1_difference(MeanDifference.from_samples(*narrow_samples))


def test_groups_weight_people_by_frame_count_and_include_every_false_positive():
    typical_people = [make_person(angle, 80, 20, 20, 880) for angle in (60, 59, 40, 39, 38, 20, 19, 18, 0, -1)]
    people = [make_person(58, 0, 1, 0, 1), *typical_people, make_person(-2, 0, 0, 400, 600)]

    comparison = compare_skin_tones(people)

    lightest, *_, darkest = build_skin_tone_rows(comparison)
    assert (lightest["Frames"], lightest["Fewest of one person"]) == (2002, 2)
    assert (lightest["F1"], darkest["F1"]) == pytest.approx((320 / 401, 320 / 800))
    # The darkest group's leave-one-out F1 is 4/15, 4/15 and 4/5, so the jackknife error is 2/3 of their range.
    assert darkest["Standard error"] == pytest.approx(2 / 3 * (4 / 5 - 160 / 600))
    note = describe_skin_tones(comparison, len(people))
    assert "over 1 AU:" in note
    assert "not ruled out" in note


@pytest.mark.parametrize(
    ("person_count", "true_positives", "expected_note"),
    [(7, 80, "needs 8 tested people"), (8, 0, "needs an AU that 2 people of each tone show")],
)
def test_note_explains_why_there_is_no_comparison(person_count, true_positives, expected_note):
    people = [make_person(angle, true_positives, 0, 20, 880) for angle in range(person_count)]

    assert compare_skin_tones(people) is None
    assert expected_note in describe_skin_tones(None, person_count)
