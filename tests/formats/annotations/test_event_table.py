import pytest

from aufeat.errors import FileFormatError
from aufeat.formats.core.time_units import TimeUnit, UnknownTimeUnitError
from aufeat.study.importing.diagnostics import OneSidedAbsence, RecordAfterEnd, UnusedNeutralScores
from aufeat.study.importing.options import ReviewedPolicy
from tests.support.import_helpers import list_planned_intervals, list_planned_labels, list_problem_messages

HEADER = "file,code,side,start frame,end frame,intensity\n"
# A row that is appended to this table is row 4.
VALID_TABLE = "file,code,start frame,end frame,intensity\nclip,4,0,5,\n\n"


@pytest.mark.parametrize(
    ("time_unit", "expected_range"),
    [(TimeUnit.FRAMES_FROM_0, (1, 2)), (TimeUnit.FRAMES_FROM_1, (0, 1)), (TimeUnit.SECONDS, (25, 49))],
)
def test_integer_times_require_a_time_unit(time_unit, expected_range, plan_file_import):
    table = "file,code,start,end\nclip.mp4,12,1,2"
    with pytest.raises(UnknownTimeUnitError):
        plan_file_import(table)
    assert list_planned_labels(plan_file_import(table, time_unit=time_unit)) == [("12", *expected_range)]


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("clip,12,soon,9,", "“soon” is not a number"),
        ("clip,12,1.000,9,", "not a whole number"),
        ("clip,12,1,,", "number is missing"),
        ('clip,12,1,9,"B\nclip,6,1,9,', "quote that is never closed"),
        ("clip,,1,9,", "no code"),
        ("clip,12,1,9,F", "“F” is not an intensity"),
        ("clip,12,1,9,9", "“9” is not an intensity"),
        ("clip,6,12,1,9,B", "more cells than the header"),
    ],
)
def test_malformed_row_is_rejected_with_location_and_cause(row, expected_message, plan_file_import):
    with pytest.raises(FileFormatError, match=rf"labels\.csv, row 4: .*{expected_message}"):
        plan_file_import(VALID_TABLE + row)


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("clip,12B,1,9,0", "marked absent"),
        ("clip,12,9,1,", "ends before it starts"),
        ("clip,12,40,900,", "outside its file, which has 50 frames"),
        ("clip,12B,1,9,C", "two different intensities"),
        ("clip,4,3,9,", "overlaps labels.csv, row 2"),
    ],
)
def test_inconsistent_row_blocks_the_plan_with_location_and_cause(row, expected_message, plan_file_import):
    [message] = list_problem_messages(plan_file_import(VALID_TABLE + row))
    assert message.startswith("labels.csv, row 4: ")
    assert expected_message in message


def test_unknown_row_kind_is_rejected(plan_file_import):
    with pytest.raises(FileFormatError, match="row 2: “review” is not a kind"):
        plan_file_import("file,code,kind,start frame,end frame\nclip,12,review,0,40")


def test_one_means_present_if_no_row_has_a_grade(plan_file_import):
    plan = plan_file_import(HEADER + "clip,12,,0,0,1")
    assert list_planned_labels(plan) == [("12", 0, 0)]
    assert "read as present" in plan.document.notes[0]


def test_code_is_absent_only_where_both_sides_are_absent(plan_file_import):
    one_sided_plan = plan_file_import(HEADER + "clip,12,L,0,20,0")
    assert list_planned_intervals(one_sided_plan) == []
    assert one_sided_plan.skipped == [OneSidedAbsence("clip.mp4", 0, "A", "AU12", "L")]
    two_sided_plan = plan_file_import(HEADER + "clip,12,L,0,20,0\nclip,R12,,10,30,0")
    assert list_planned_intervals(two_sided_plan) == [("AU12", 10, 20)]


def test_absent_row_does_not_override_the_reviewed_policy(plan_file_import):
    plan = plan_file_import(HEADER + "clip,12,,0,5,0\nclip,6,,10,20,C", reviewed_policy=ReviewedPolicy.USED)
    assert list_planned_intervals(plan) == [("AU06", 0, 49), ("AU12", 0, 5)]


def test_neutral_score_marks_the_codes_that_the_coder_uses_as_absent(plan_file_import):
    assert list_planned_intervals(plan_file_import(HEADER + "clip,0,,0,10,\nclip,12,,20,30,")) == [("AU12", 0, 10)]
    assert plan_file_import(HEADER + "clip,0,,0,10,").skipped == [UnusedNeutralScores("clip.mp4", 0, "A")]


def test_row_that_starts_after_the_last_frame_is_skipped(plan_file_import):
    plan = plan_file_import(HEADER + "clip,12,,0,3,\nclip,6,,50,51,")
    assert plan.skipped == [RecordAfterEnd("labels.csv, row 3", "clip.mp4")]


def test_apex_column_in_another_unit_is_ignored_with_a_note(plan_file_import):
    plan = plan_file_import("file,code,start (s),apex frame,end (s)\nclip,12,0.2,7,1.5")
    assert "“apex frame” is left out" in plan.document.notes[0]


def test_image_score_marks_the_image_as_reviewed_for_the_codes_in_the_table(plan_file_import):
    plan = plan_file_import("image,score\nphoto.png,6+12")
    assert list_planned_labels(plan) == [("12", 0, 0), ("6", 0, 0)]
    assert list_planned_intervals(plan) == [("AU06+AU12", 0, 0)]
    assert "its file is a video" in list_problem_messages(plan_file_import("image,score\nclip,6+12"))[0]
