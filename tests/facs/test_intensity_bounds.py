"""The conversion of annotations to bounds on each frame's intensity."""

from dataclasses import replace

import numpy as np

from aufeat.facs.intensity_bounds import compute_coder_bounds, pool_bounds
from tests.support.annotation_factories import make_coverage_interval, make_label

CODES = ("AU04", "AU12")
MIN_INTENSITY = 2


def format_presence(bounds, code):
    """Return a character for each frame: "P" for present, "a" for absent and "." for unknown."""
    code_bounds = bounds[:, CODES.index(code)]
    masks = [code_bounds.get_present_mask(MIN_INTENSITY), code_bounds.get_absent_mask(MIN_INTENSITY)]
    return "".join(np.select(masks, ["P", "a"], "."))


def test_uncoded_frames_are_unknown_and_a_rejection_applies_to_one_code():
    intervals = [make_coverage_interval(0, 4, CODES), make_coverage_interval(7, 8, ["AU04"], "rejected")]

    bounds = compute_coder_bounds([make_label("AU12", 2, 3)], intervals, 10, CODES, MIN_INTENSITY)

    assert format_presence(bounds, "AU04") == "aaaaa..aa."
    assert format_presence(bounds, "AU12") == "aaPPa....."
    assert not bounds.get_measurable_mask(MIN_INTENSITY)[5:].any()


def test_unsure_and_occluded_frames_are_unknown():
    labels = [
        make_label("AU12", 0, 1, is_unsure=True),
        make_label("AU70", 3, 4),
        make_label("AU74", 6, 6),
        make_label("AU12", 4, 7),
    ]

    bounds = compute_coder_bounds(labels, [make_coverage_interval(0, 8, CODES)], 9, CODES, MIN_INTENSITY)

    assert format_presence(bounds, "AU04") == "aaa..a.aa"
    assert format_presence(bounds, "AU12") == "..aaPP.Pa"


def test_pooled_bounds_are_unknown_where_coders_disagree():
    intervals = [make_coverage_interval(0, 4, CODES)]
    coder_bounds = [
        compute_coder_bounds([make_label("AU12", 1, offset)], intervals, 6, CODES, MIN_INTENSITY) for offset in (2, 3)
    ]

    assert format_presence(pool_bounds(coder_bounds), "AU12") == "aPP.a."


def test_interval_reviewed_from_intensity_b_does_not_rule_out_intensity_a():
    intervals = [
        replace(make_coverage_interval(0, 1, CODES), min_intensity=2),
        replace(make_coverage_interval(1, 2, CODES), min_intensity=1),
    ]

    bounds = compute_coder_bounds([], intervals, 4, CODES, min_intensity=1)

    assert bounds.get_absent_mask(1)[:, 0].tolist() == [False, True, True, False]
