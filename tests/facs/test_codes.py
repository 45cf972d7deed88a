import pytest

from aufeat.facs.codes import MUTUALLY_EXCLUSIVE_CODES
from aufeat.facs.notation import ScoreTerm, parse_score


@pytest.mark.parametrize("score", ["41", "42", "44", "M59", "M60", "M68", "69", "M69", "M83"])
def test_lid_and_movement_codes_are_known(score):
    assert parse_score(score) == [ScoreTerm(f"AU{score[-2:]}", prefix=score[:-2])]


@pytest.mark.parametrize("number", [51, 53, 55, 57, 61, 63, 65])
def test_opposite_head_and_eye_positions_are_mutually_exclusive(number):
    assert (f"AU{number}", f"AU{number + 1}") in MUTUALLY_EXCLUSIVE_CODES
