import pytest

from aufeat.study.predictors import thresholds
from aufeat.study.storage.tables.predictors import model_table


def test_only_thresholds_set_on_the_demo_alone_are_deleted_with_it(demo_workspace):
    thresholds.set_threshold(demo_workspace, "AU12", 0.9)
    thresholds.set_threshold(demo_workspace, "AU06", 0.9)
    demo_workspace.execute("UPDATE media SET is_demo = 0 WHERE id = 1")
    thresholds.set_threshold(demo_workspace, "AU06", 0.8)
    thresholds.set_threshold(demo_workspace, "AU04", 0.7)

    thresholds.delete_demo_thresholds(demo_workspace)
    assert thresholds.get_codes_with_custom_threshold(demo_workspace) == {"AU04", "AU06"}


@pytest.mark.parametrize(("has_other_media", "expected_codes"), [(False, set()), (True, {"AU12"})])
def test_threshold_without_a_demo_flag_is_kept_if_there_is_other_media(demo_workspace, has_other_media, expected_codes):
    model_table.upsert_threshold(demo_workspace, 0, "AU12", 2, 0.9)
    demo_workspace.execute("UPDATE media SET is_demo = ? WHERE id = 1", not has_other_media)

    thresholds.delete_demo_thresholds(demo_workspace)
    assert thresholds.get_codes_with_custom_threshold(demo_workspace) == expected_codes
