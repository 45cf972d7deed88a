import pytest

from aufeat.errors import InvalidInputError
from aufeat.study.library import coders
from aufeat.study.library.names import MAX_NAME_LENGTH, fold_name


@pytest.mark.parametrize(("name", "variant"), [("Coder A", " coder \t a"), ("Zoë", "ZOE\u0308"), ("Åsa", "åSA ")])
def test_names_that_differ_in_case_spacing_or_unicode_form_are_one_coder(workspace, name, variant):
    assert fold_name(variant) == fold_name(name)
    coder_id = coders.get_or_create_member_id(workspace, name)
    assert coders.get_or_create_member_id(workspace, variant) == coder_id
    assert coders.get_human_coder_names(workspace) == {coder_id: name}


@pytest.mark.parametrize(
    ("name", "expected_message"), [(" ", "has 0"), ("x" * (MAX_NAME_LENGTH + 1), "has 101"), ("consensus", "reserved")]
)
def test_a_blank_overlong_or_reserved_coder_name_is_rejected(workspace, name, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        coders.get_or_create_member_id(workspace, name)
    assert coders.get_human_coder_names(workspace) == {}
