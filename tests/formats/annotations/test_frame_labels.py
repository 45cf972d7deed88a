import pytest

from aufeat.formats.core.time_units import TimeUnit
from tests.support.import_helpers import list_planned_intervals, list_planned_labels, list_problem_messages


def test_empty_cell_or_missing_row_is_not_coded(plan_file_import):
    plan = plan_file_import("frame,AU4,AU12_L\n0,0,\n1,B,1\n2,C,0\n3,,0\n4,0,0\n9,0,0", "clip.csv")
    assert list_planned_labels(plan) == [("4C", 1, 2), ("L12A", 1, 1)]
    assert list_planned_intervals(plan) == [("AU04", 0, 2), ("AU04", 4, 4), ("AU04", 9, 9)]
    assert plan.annotation_batches[0].labels[0].get_frame_intensities().tolist() == [2, 3]


def test_binary_table_gives_presence_without_intensity(plan_file_import):
    plan = plan_file_import("frame,AU12\n1,0\n2,1\n3,1", "clip.csv", TimeUnit.FRAMES_FROM_1)
    assert list_planned_labels(plan) == [("12", 1, 2)]
    assert list_planned_intervals(plan) == [("AU12", 0, 2)]


@pytest.mark.parametrize("table", ["frame,AU12,AU6\n0,1,0\n1,0,?", "frame,AU12,AU6\n0,1,x", "frame,AU12\n0,1\n1,"])
def test_one_means_present_if_no_cell_has_a_grade(table, plan_file_import):
    plan = plan_file_import(table, "clip.csv")
    assert ("12", 0, 0) in list_planned_labels(plan)
    assert "read as present" in plan.document.notes[0]


@pytest.mark.parametrize("grade", ["3", "A"])
def test_graded_table_reads_one_as_intensity_a_and_has_min_intensity_a(grade, plan_file_import):
    plan = plan_file_import(f"frame,AU12,AU6\n0,1,{grade}", "clip.csv")
    assert ("12A", 0, 0) in list_planned_labels(plan)
    assert plan.annotation_batches[0].coverage_intervals[-1].min_intensity == 1
    assert "AU12 is 1. It is read as intensity A" in plan.document.notes[0]


def test_blank_and_one_sided_cells_are_not_reviewed(plan_file_import):
    assert list_planned_intervals(plan_file_import("image,AU06,AU12_L\nphoto,,1")) == []


def test_reviewed_column_does_not_imply_that_frames_count_from_zero(plan_file_import):
    plan = plan_file_import("file,frame,reviewed,AU12\nclip,1,1,0\nclip,2,1,3", time_unit=TimeUnit.FRAMES_FROM_1)
    assert list_planned_labels(plan) == [("12C", 1, 1)]


def test_table_of_images_needs_no_frame_column(plan_file_import):
    plan = plan_file_import("image,AU6,AU12\nphoto,yes,yes")
    assert list_planned_labels(plan) == [("12", 0, 0), ("6", 0, 0)]
    assert list_planned_intervals(plan) == [("AU06+AU12", 0, 0)]
    assert "its file is a video" in list_problem_messages(plan_file_import("image,AU6,AU12\nclip,yes,yes"))[0]
