"""Action rates and PSPI, against cases worked by hand."""

import numpy as np
import pytest

from aufeat.facs import measures
from aufeat.facs.measures import PSPI_CODES, ActionTotals, PspiTotals
from aufeat.facs.rating import Rating
from tests.support.annotation_factories import make_coverage_interval, make_label

FPS = 30


def compute_pspi(labels, frame_count):
    intervals = [make_coverage_interval(0, frame_count - 1, PSPI_CODES)]
    rating = Rating.from_annotations(labels, intervals, frame_count, PSPI_CODES, min_intensity=2)
    totals = measures.sum_pspi(rating, np.arange(frame_count) / FPS)
    return measures.compute_pspi_measures(PspiTotals.from_array(totals))


def test_rates_divide_by_the_scorable_time_reviewed_for_the_code():
    labels = [
        make_label("AU12", 30, 89, 2),
        make_label("AU12", 150, 179, 4),
        make_label("AU06", 60, 119, 4),
        make_label("AU12", 700, 750),
        make_label("AU73", 450, 599, None),
    ]
    intervals = [make_coverage_interval(0, 599, ["AU12"]), make_coverage_interval(0, 299, ["AU06"])]
    rating = Rating.from_annotations(labels, intervals, 900, ("AU06", "AU12"), min_intensity=2)

    totals = measures.sum_actions(rating, [[1], [0, 1]], np.arange(900) / FPS)
    values = measures.compute_action_measures(ActionTotals.from_array(totals))

    # Each list holds the values of AU12 and of AU06+AU12.
    assert values["minutes"] == pytest.approx([0.25, 1 / 6])
    assert values["events_per_minute"] == pytest.approx([8, 6])
    assert values["time_fraction"] == pytest.approx([0.2, 0.1])
    assert values["mean_event_seconds"] == pytest.approx([1.5, 1])
    assert values["mean_intensity"] == pytest.approx([3, 3])


def test_pspi_matches_a_hand_calculation_and_is_nan_with_an_ungraded_event():
    labels = [
        make_label("AU04", 0, 29, 3),
        make_label("AU06", 0, 29, 2),
        make_label("AU07", 0, 59, 4),
        make_label("AU43", 0, 29, None),
    ]

    values = compute_pspi(labels, 120)

    assert values["max_pspi"] == 3 + 4 + 1
    assert values["mean_pspi"] == pytest.approx((8 + 4 + 0 + 0) / 4)
    assert np.isnan(compute_pspi([*labels, make_label("AU09", 100, 110, None)], 120)["mean_pspi"])


def test_photo_has_a_mean_pspi_but_no_maximum():
    values = compute_pspi([make_label("AU04", 0, 0)], 1)

    assert values["mean_photo_pspi"] == 3
    assert np.isnan(values["max_pspi"])


@pytest.mark.parametrize(("intensity", "expected"), [(2, 0), (4, 0), (5, 1), (None, 1)])
def test_au43_counts_only_if_the_eyes_are_closed(intensity, expected):
    assert compute_pspi([make_label("AU43", 0, 29, intensity)], 30)["max_pspi"] == expected
