from aufeat.facs.intensity_bounds import compute_training_bounds
from tests.support.annotation_factories import make_coverage_interval, make_label

CODES = ["AU12"]
MIN_INTENSITY = 2


def format_presence(bounds):
    """Return one character per frame: "+" for present, "-" for absent and "?" for unknown."""
    symbols = {1: "+", -1: "-", 0: "?"}
    return "".join(symbols[sign] for sign in bounds.get_presence_signs(MIN_INTENSITY)[:, 0])


def test_only_frames_in_coverage_intervals_are_known():
    labels = [make_label("AU12", 1, 2), make_label("AU12", 4, 6)]
    intervals = [make_coverage_interval(0, 4, CODES), make_coverage_interval(8, 8, CODES, "rejected")]
    bounds, reviewed_or_sampled = compute_training_bounds([(labels, intervals)], None, 10, CODES, MIN_INTENSITY)
    assert format_presence(bounds) == "-++-+???-?"
    assert reviewed_or_sampled[:, 0].tolist() == bounds.reviewed_mask[:, 0].tolist() == [True] * 5 + [False] * 5


def test_consensus_overrides_the_coders_where_it_has_annotations():
    coders = [([make_label("AU12", 1, offset)], [make_coverage_interval(0, 7, CODES)]) for offset in (2, 5)]
    consensus_labels = [make_label("AU12", 3, 3), make_label("AU12", 7, 7, is_unsure=True)]
    consensus = (consensus_labels, [make_coverage_interval(2, 4, CODES)])
    assert format_presence(compute_training_bounds(coders, None, 8, CODES, MIN_INTENSITY)[0]) == "-++???--"
    assert format_presence(compute_training_bounds(coders, consensus, 8, CODES, MIN_INTENSITY)[0]) == "-+-+-?-?"


def test_actively_sampled_frames_are_known_but_not_reviewed_even_after_adjudication():
    coder = ([make_label("AU12", 1, 1)], [make_coverage_interval(0, 2, CODES, is_actively_sampled=True)])
    consensus = ([], [make_coverage_interval(2, 3, CODES)])
    bounds, reviewed_or_sampled = compute_training_bounds([coder], consensus, 4, CODES, MIN_INTENSITY)
    assert format_presence(bounds) == "-+--"
    assert reviewed_or_sampled.all()
    assert bounds.reviewed_mask[:, 0].tolist() == [False, False, False, True]
