import pytest

from aufeat.errors import FileFormatError
from aufeat.study.importing.options import NameCategory
from tests.support.import_helpers import (
    list_planned_intervals,
    list_planned_labels,
    list_problem_messages,
    list_unknown_names,
)

AGGREGATED_HEADER = (
    "Observation id\tMedia file\tTotal length\tSubject\tBehavior\tModifiers\tBehavior type\tStart (s)\tStop (s)\n"
)
TABULAR_WITHOUT_STOP = (
    "Observation id\to1\n\nPlayer #1\tC:/v/clip.mp4\nTime offset (s)\t10.0\n\n"
    "Time\tSubject\tBehavior\tModifier 1\tComment\tStatus\n10.4\t\tAU12\tC\t\tSTART\n10.6\t\tAU45\t\t\tPOINT\n"
)


@pytest.mark.parametrize(
    ("modifier", "expected_scores", "expected_interval_count"),
    [("0", [], 1), ("not visible", [], 0), ("1", ["12"], 0), ("None", ["12"], 0), ("C|no", ["12C"], 0)],
)
def test_modifier_is_read_as_a_cell_value(modifier, expected_scores, expected_interval_count, plan_file_import):
    plan = plan_file_import(AGGREGATED_HEADER + f"o\tclip.mp4\t\t\t12\t{modifier}\tSTATE\t0.4\t0.8", "a.tsv")
    assert [score for score, _, _ in list_planned_labels(plan)] == expected_scores
    assert len(list_planned_intervals(plan)) == expected_interval_count


def test_tabular_export_uses_the_media_file_and_time_offset_from_the_preamble(plan_file_import):
    plan = plan_file_import(TABULAR_WITHOUT_STOP + "10.8\t\tAU12\tC\t\tSTOP", "a.tsv")
    assert list_planned_labels(plan) == [("12C", 10, 19), ("45", 15, 15)]


def test_start_without_stop_is_rejected(plan_file_import):
    with pytest.raises(FileFormatError, match="row 7: This START has no STOP"):
        plan_file_import(TABULAR_WITHOUT_STOP, "a.tsv")


def test_times_count_through_all_media_files_of_an_observation(plan_file_import):
    table = AGGREGATED_HEADER + (
        "o\tclip.mp4\t3.67\tZoë\t12\tleft|B\tSTATE\t0.4\t0.8\n"
        "o\tntsc.mp4\t3.67\tNo focal subject\t45\t\tPOINT\t3.0\t3.0"
    )
    assert list_planned_labels(plan_file_import(table, "a.tsv")) == [("45", 29, 29), ("L12B", 10, 19)]
    mismatched_plan = plan_file_import(table.replace("3.67", "60"), "a.tsv")
    assert "lasts 60.0 s" in list_problem_messages(mismatched_plan)[0]


def test_subjects_that_match_no_face_must_be_mapped(plan_file_import):
    table = AGGREGATED_HEADER + "o\ttwo.mp4\t\tmother\t12\t\tSTATE\t0\t0.08\no\ttwo.mp4\t\tchild\t4\t\tSTATE\t0\t0.08"
    assert list_unknown_names(plan_file_import(table, "a.tsv")) == ["mother", "child"]
    name_mapping = {(NameCategory.FACE, "mother"): "1", (NameCategory.FACE, "child"): "0"}
    batches = plan_file_import(table, "a.tsv", name_mapping=name_mapping).annotation_batches
    assert [(batch.face_index, batch.labels[0].code) for batch in batches] == [(1, "AU12"), (0, "AU04")]
