import pytest
from pympi.Elan import Eaf, to_string

from aufeat.errors import FileFormatError
from aufeat.study.importing.options import SKIP_TARGET, NameCategory, ReviewedPolicy
from tests.support.import_helpers import list_planned_intervals, list_planned_labels, list_unknown_names

SKIP_TRIAL_TIER = {(NameCategory.CODE, "Trial"): SKIP_TARGET}


@pytest.fixture
def eaf():
    """An ELAN document with no annotations, linked to clip.mp4."""
    document = Eaf()
    document.add_linked_file("file:///D:/my%20study/clip.mp4", mimetype="video/mp4")
    document.add_linguistic_type("same time", "Symbolic_Association", timealignable=False)
    return document


@pytest.fixture
def plan_eaf_import(eaf, plan_file_import):
    return lambda **options: plan_file_import(to_string(eaf), "a.eaf", **options)


def add_tier(eaf, tier_name, *annotations):
    """Add a top-level tier. Each of `annotations` is (start ms, end ms, text)."""
    eaf.add_tier(tier_name, "default-lt")
    for annotation in annotations:
        eaf.add_annotation(tier_name, *annotation)


def test_tier_named_after_an_au_holds_intensity_and_side(eaf, plan_eaf_import):
    add_tier(eaf, "AU12", (0, 200, ""), (400, 800, "L C"), (1000, 1200, "3"), (1400, 1600, "0"))
    add_tier(eaf, "AU4", (0, 200, "4"))
    add_tier(eaf, "AU06 Cheek raiser", (400, 800, "faint"))
    eaf.add_tier("AU6 intensity", "same time", "AU06 Cheek raiser")
    eaf.add_ref_annotation("AU6 intensity", "AU06 Cheek raiser", 500, "B")
    plan = plan_eaf_import()
    assert list_planned_labels(plan) == [("12", 0, 4), ("12C", 25, 29), ("4", 0, 4), ("6B", 10, 19), ("L12C", 10, 19)]
    assert list_planned_intervals(plan) == [("AU12", 35, 39)]


def test_scores_on_a_dependent_tier_use_the_parent_times_and_the_time_origin(eaf, plan_eaf_import):
    add_tier(eaf, "Trial", (400, 800, "1"), (1000, 1200, "2"))
    eaf.add_tier("Face", "same time", "Trial")
    eaf.add_ref_annotation("Face", "Trial", 500, "6B+12C")
    eaf.media_descriptors[0]["TIME_ORIGIN"] = 200
    assert list_unknown_names(plan_eaf_import()) == ["Trial"]
    assert list_planned_labels(plan_eaf_import(name_mapping=SKIP_TRIAL_TIER)) == [("12C", 15, 24), ("6B", 15, 24)]


def test_binary_tier_gives_presence_without_intensity(eaf, plan_eaf_import):
    add_tier(eaf, "AU12", (0, 200, "1"), (400, 600, "0"), (800, 1000, "12"))
    add_tier(eaf, "Trial", (0, 200, "2"), (400, 600, "17"))
    plan = plan_eaf_import(name_mapping=SKIP_TRIAL_TIER)
    assert list_planned_labels(plan) == [("12", 0, 4), ("12", 20, 24)]
    assert list_planned_intervals(plan) == [("AU12", 10, 14)]


def test_words_for_absent_or_not_coded_create_no_label(eaf, plan_eaf_import):
    words = ["not visible", "not coded", "NA", "not present", "?"]
    add_tier(eaf, "AU12", *((200 * index, 200 * index + 200, word) for index, word in enumerate(words)))
    plan = plan_eaf_import()
    assert list_planned_labels(plan) == [("12", 20, 24)]
    assert list_planned_intervals(plan) == [("AU12", 15, 19)]
    assert plan.annotation_batches[0].labels[0].is_unsure
    reviewed_plan = plan_eaf_import(reviewed_policy=ReviewedPolicy.USED)
    assert list_planned_intervals(reviewed_plan) == [("AU12", 15, 19), ("AU12", 15, 49)]


def test_invalid_intensity_is_reported_with_tier_and_time(eaf, plan_eaf_import):
    add_tier(eaf, "AU12", (0, 200, "?"), (1400, 1600, "9"))
    with pytest.raises(FileFormatError, match=r"tier AU12 at 1\.400 s: “9” is not an intensity"):
        plan_eaf_import()


def test_dependent_intensity_of_zero_splits_the_event(eaf, plan_eaf_import):
    add_tier(eaf, "AU12", (0, 400, ""), (800, 1400, ""))
    eaf.add_linguistic_type("part", "Included_In")
    eaf.add_tier("intensity", "part", "AU12")
    for annotation in (0, 400, "0"), (800, 1000, "B"), (1000, 1200, "0"), (1200, 1400, "D"):
        eaf.add_annotation("intensity", *annotation)
    plan = plan_eaf_import()
    assert list_planned_labels(plan) == [("12B", 20, 24), ("12D", 30, 34)]
    assert list_planned_intervals(plan) == [("AU12", 0, 9), ("AU12", 25, 29)]
