import pytest

from aufeat.study.importing import imports
from aufeat.study.importing.diagnostics import ClippedEvent, ConflictingDuplicate, TruncatedMediaFile
from aufeat.study.importing.options import SKIP_TARGET, WILDCARD_NAME, NameCategory, ReviewedPolicy
from aufeat.study.library import coding_scheme
from tests.support.import_helpers import list_planned_intervals, list_planned_labels, list_unknown_names

TABLE = "file,code,start (s),end (s)\nclip.mp4,12,0.4,0.8\nntsc.mp4,smirk,0,1\n"
MAP_SMIRK = {(NameCategory.CODE, "smirk"): "R14"}
SKIP_SMIRK = {(NameCategory.CODE, "smirk"): SKIP_TARGET}


def test_unknown_code_can_be_mapped_to_a_score(plan_file_import):
    assert list_planned_labels(plan_file_import(TABLE, name_mapping=MAP_SMIRK)) == [("12", 10, 19), ("R14", 0, 29)]


def test_wildcard_skips_only_unknown_codes(plan_file_import):
    plan = plan_file_import(TABLE, name_mapping={(NameCategory.CODE, WILDCARD_NAME): SKIP_TARGET})
    assert list_planned_labels(plan) == [("12", 10, 19)]


def test_same_filename_in_two_directories_does_not_match_one_media_file(plan_file_import):
    plan = plan_file_import("file,code,start (s),end (s)\nP1/clip.mp4,12,0,1\nP2/clip.mp4,4,0,1")
    assert list_unknown_names(plan) == ["P1/clip.mp4", "P2/clip.mp4"]


def test_frames_are_reviewed_only_as_the_reviewed_policy_says(plan_file_import, import_workspace):
    def plan_intervals(name_mapping, policy):
        return list_planned_intervals(plan_file_import(TABLE, name_mapping=name_mapping, reviewed_policy=policy))

    assert plan_intervals(MAP_SMIRK, None) == []
    assert plan_intervals(MAP_SMIRK, ReviewedPolicy.USED) == [("AU12+AU14", 0, 49)] * 2
    assert plan_intervals(SKIP_SMIRK, ReviewedPolicy.USED) == [("AU12", 0, 49)]
    active_codes = "+".join(coding_scheme.get_active_codes(import_workspace))
    assert plan_intervals(MAP_SMIRK, ReviewedPolicy.SCHEME) == [(active_codes, 0, 49)] * 2


def test_labels_past_the_end_of_a_truncated_video_are_skipped_and_reported_once(plan_file_import, import_workspace):
    import_workspace.execute("UPDATE media SET damage = 'Cut off.' WHERE id = 1")
    plan = plan_file_import("file,code,start (s),end (s)\nclip,12,1,3\nclip,4,5,6")
    assert list_planned_labels(plan) == [("12", 25, 49)]
    assert plan.skipped == [TruncatedMediaFile("clip.mp4", "Cut off.")]


@pytest.mark.parametrize(
    ("unit", "end", "is_clipped"), [("(s)", 2.3, True), ("(s)", 2.01, False), ("frame", 50, True), ("frame", 49, False)]
)
def test_event_that_is_clipped_to_the_video_is_reported(unit, end, is_clipped, plan_file_import):
    plan = plan_file_import(f"file,code,start {unit},end {unit}\nclip,12,0,{end}")
    assert list_planned_labels(plan) == [("12", 0, 49)]
    assert plan.skipped == ([ClippedEvent("labels.csv, row 2", "clip.mp4")] if is_clipped else [])


@pytest.mark.parametrize(("apex_and_note", "is_conflict"), [("3,a", False), (",", False), ("8,a", True), ("3,b", True)])
def test_duplicate_with_another_apex_or_note_is_reported(
    apex_and_note, is_conflict, plan_file_import, import_workspace
):
    table = "file,code,start frame,end frame,apex frame,note\nclip,12,0,10,"
    imports.apply_import(import_workspace, plan_file_import(table + "3,a"), "a")
    plan = plan_file_import(table + apex_and_note)
    assert plan.annotation_batches == []
    assert plan.skipped == ([ConflictingDuplicate("labels.csv, row 2", "12")] if is_conflict else [])
    assert plan.duplicate_count == (0 if is_conflict else 1)
