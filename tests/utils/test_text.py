import pytest

from aufeat.utils.text import format_count, join_truncated


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [((1, "face"), "1 face"), ((0, "face"), "0 faces"), ((1200, "person", "people"), "1,200 people")],
)
def test_count_agrees_with_its_noun(arguments, expected):
    assert format_count(*arguments) == expected


@pytest.mark.parametrize(("items", "expected"), [("", ""), ("ab", "a, b"), ("abcd", "a, b, and 2 more")])
def test_items_beyond_the_limit_are_counted(items, expected):
    assert join_truncated(list(items), max_items=2) == expected
