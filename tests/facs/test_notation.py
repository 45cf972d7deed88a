"""Parsing and formatting FACS scores."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import FACS_CODES, PREFIXES
from aufeat.facs.notation import ScoreTerm, format_score, normalize_custom_code, parse_score

CUSTOM_CODES = ["hand on face", "Yawn"]
TERM_STRATEGY = st.builds(
    ScoreTerm,
    st.sampled_from([*FACS_CODES, *CUSTOM_CODES]),
    st.sampled_from(["", *PREFIXES]),
    st.none() | st.integers(1, 5),
)


@pytest.mark.parametrize(
    ("score", "expected_terms"),
    [
        ("6b+R12c", [ScoreTerm("AU06", "", 2), ScoreTerm("AU12", "R", 3)]),
        ("au12", [ScoreTerm("AU12")]),
        ("AU 12 c", [ScoreTerm("AU12", "", 3)]),
        ("12c, 6b", [ScoreTerm("AU12", "", 3), ScoreTerm("AU06", "", 2)]),
        ("AU06", [ScoreTerm("AU06")]),
        ("B28B", [ScoreTerm("AU28", "B", 2)]),
        ("A12", [ScoreTerm("AU12", "A")]),
        ("12E", [ScoreTerm("AU12", "", 5)]),
        ("0", []),
        ("L Hand  on face d + 73+", [ScoreTerm("hand on face", "L", 4), ScoreTerm("AU73")]),
    ],
)
def test_common_spellings_are_parsed(score, expected_terms):
    assert parse_score(score, CUSTOM_CODES) == expected_terms


@pytest.mark.parametrize(
    ("score", "message"), [("12F", "12F"), ("3", "no code 3"), ("6 12", "6 12"), ("smile", "smile")]
)
def test_error_names_the_invalid_term(score, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_score(score, CUSTOM_CODES)


@given(st.lists(TERM_STRATEGY, max_size=5))
def test_formatted_score_round_trips_in_either_case(terms):
    score = format_score(terms)
    assert parse_score(score, CUSTOM_CODES) == terms
    assert parse_score(score.swapcase(), CUSTOM_CODES) == terms


@pytest.mark.parametrize("name", ["AU12", "r12", "plan B", "L hand", "a+b", "=SUM(A1)", "x", "y" * 41])
def test_ambiguous_or_malformed_custom_code_is_rejected(name):
    with pytest.raises(InvalidInputError):
        normalize_custom_code(name)
