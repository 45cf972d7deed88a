"""Labels, runs and the extraction of suggestions."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aufeat.errors import InvalidInputError
from aufeat.facs.events import extract_suggestions, find_runs
from tests.support.annotation_factories import make_label


@given(st.lists(st.booleans(), max_size=40))
def test_runs_cover_exactly_the_true_values_and_are_not_adjacent(values):
    runs = find_runs(np.array(values, bool))

    assert [index for first, last in runs for index in range(first, last + 1)] == np.flatnonzero(values).tolist()
    assert all(last + 1 < next_first for (_, last), (next_first, _) in pairwise(runs))


@pytest.mark.parametrize(
    ("intensities", "expected"),
    [
        pytest.param([0, 2, 1, 2, 4, 2, 0], [(1, 4, 5, 4)], id="short gap"),
        pytest.param([3, 0, 0, 0, 0, 0, 2], [(0, 0, 0, 3), (6, 6, 6, 2)], id="long gap"),
        pytest.param([3, np.nan, 2], [(0, 0, 0, 3), (2, 2, 2, 2)], id="unscored gap"),
    ],
)
def test_only_runs_with_a_short_scored_gap_are_merged(intensities, expected):
    intensity = np.array(intensities, float)

    suggestions = extract_suggestions("AU12", intensity >= 2, intensity, np.arange(len(intensity)) / 25)

    assert [(event.onset, event.apex_start, event.offset, event.intensity) for event in suggestions] == expected


@pytest.mark.parametrize(
    ("field_values", "message"),
    [
        ({"onset": -1}, "These are -1, "),
        ({"apex_start": 30}, "These are 10, 30, 15, 20"),
        ({"onset": 1.5}, "These are 1.5, "),
        ({"intensity": 6}, "not 6"),
        ({"prefix": "X"}, "not 'X'"),
    ],
)
def test_invalid_label_is_rejected_with_the_value(field_values, message):
    with pytest.raises(InvalidInputError, match=message):
        make_label(**field_values)


def test_slice_that_excludes_the_apex_has_no_intensity():
    label = make_label(onset=0, offset=100, intensity=5)

    assert label.slice_frames(0, 94).intensity == 5
    assert label.slice_frames(95, 100).intensity is None


@pytest.mark.parametrize(("frame_count", "closed_count", "expected"), [(50, 2, 0), (50, 12, 0), (50, 13, 1), (1, 1, 1)])
def test_au43_is_not_suggested_for_a_closure_as_short_as_a_blink(frame_count, closed_count, expected):
    present_mask = np.arange(frame_count) < closed_count
    assert len(extract_suggestions("AU43", present_mask, 5.0 * present_mask, np.arange(frame_count) / 25)) == expected
