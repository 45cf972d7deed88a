import pytest

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import DEFAULT_MIN_INTENSITY, STARTER_CODES
from aufeat.study.library import coding_scheme


def test_updating_stores_the_minimum_intensity_and_the_codes_in_facs_order(workspace):
    coding_scheme.update_coding_scheme(workspace, ["AU12", "AU04"], min_intensity=1)
    assert coding_scheme.get_active_codes(workspace) == ["AU04", "AU12"]
    assert workspace.min_intensity == 1


@pytest.mark.parametrize(
    ("codes", "min_intensity", "expected_message"),
    [
        (["AU12"], 0, "minimum intensity"),
        (["AU12"], 3, "minimum intensity"),
        (["AU12"], "A", "minimum intensity"),
        ([], 1, "at least one code"),
        (["AU12", "yawn"], 1, "no code “yawn”"),
    ],
)
def test_an_invalid_update_changes_neither_setting(workspace, codes, min_intensity, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        coding_scheme.update_coding_scheme(workspace, codes, min_intensity)
    assert coding_scheme.get_active_codes(workspace) == list(STARTER_CODES)
    assert workspace.min_intensity == DEFAULT_MIN_INTENSITY


def test_adding_a_custom_code_again_keeps_its_spelling_and_replaces_its_description(workspace):
    assert coding_scheme.add_custom_code(workspace, "Yawn", "first") == "Yawn"
    assert coding_scheme.add_custom_code(workspace, "yawn", "second") == "Yawn"
    assert coding_scheme.get_active_codes(workspace) == [*STARTER_CODES, "Yawn"]
    assert coding_scheme.get_known_codes(workspace)["Yawn"].description == "second"
