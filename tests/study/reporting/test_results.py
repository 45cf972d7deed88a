"""Results by person and condition, and the report, with the default suggestion source."""

import pytest

import aufeat
from aufeat.errors import InvalidInputError
from aufeat.study.library.conditions import set_condition
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors.thresholds import set_threshold
from aufeat.study.reporting import results
from aufeat.study.reporting.report_builder import build_report
from aufeat.study.review import review_screen
from aufeat.study.team import sessions
from tests.support.agreement_helpers import (
    compute_action_values,
    copy_renderer_labels,
    get_code_row,
    make_full_coverage,
    save_user_edit,
)
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


def test_results_follow_conditions_thresholds_and_combinations(demo_workspace):
    set_condition(demo_workspace, [1, 2], "Cold  water")
    set_condition(demo_workspace, [UNLABELLED_DEMO_MEDIA_ID], "cold water")
    assert compute_action_values(demo_workspace, "AU12", "model", "Condition") == ["Cold water"]

    assert compute_action_values(demo_workspace, "AU12", "model", "Share of time")[0] < 0.5
    set_threshold(demo_workspace, "AU12", 0.0001)
    assert compute_action_values(demo_workspace, "AU12", "model", "Share of time")[0] > 0.5

    results.set_combinations(demo_workspace, "au12 + 25; 25+12")
    assert results.get_combinations(demo_workspace) == [["AU12", "AU25"]]
    assert len(compute_action_values(demo_workspace, "AU12+AU25", "model", "Events")) == 1


@pytest.mark.parametrize(
    ("text", "message"), [("12", "not a combination"), ("6+12C", "no side or intensity"), ("6+51", "study's codes")]
)
def test_invalid_combination_is_rejected(workspace, text, message):
    with pytest.raises(InvalidInputError, match=message):
        results.set_combinations(workspace, text)


def test_source_column_says_whether_a_contributing_coder_saw_suggestions(demo_workspace):
    def edit_with_suggestions(coder_name, annotation):
        user = sessions.get_or_create_user(demo_workspace, coder_name)
        review_screen.open_review(demo_workspace, user, UNLABELLED_DEMO_MEDIA_ID)
        save_user_edit(demo_workspace, user, UNLABELLED_DEMO_MEDIA_ID, added=[annotation])

    add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, make_full_coverage(), coder_name="Ann")

    edit_with_suggestions("Bo", make_coverage_interval(0, 9, is_actively_sampled=True))
    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == [0]

    edit_with_suggestions("Ann", make_label("AU12", 0, 9))
    assert compute_action_values(demo_workspace, "AU12", "coders, some with suggestions in view", "Events") == [1]
    assert "2 coders reviewed 7 files" in build_report(demo_workspace).methods


def test_report_states_the_studys_figures_and_escapes_user_text(demo_workspace, tmp_path):
    set_person_name(demo_workspace, 1, 0, "=<script>alert(1)</script>")
    set_condition(demo_workspace, [1], "<img src=x>")
    for media_id in 1, 2, 3:
        labels = [label for label in copy_renderer_labels(demo_workspace, media_id) if label.code != "AU12"]
        add_annotations(demo_workspace, media_id, *labels, make_full_coverage(), coder_name="Ann")

    report = aufeat.report(demo_workspace.directory, tolerance="1/6")
    report.write(tmp_path / "report")

    kappa = get_code_row(report.tables["reliability"], "All codes")["Kappa"]
    assert "7 videos" in report.methods
    assert "2 coders reviewed 6 files" in report.methods
    assert "3 files (50%; 0 drawn" in report.methods
    assert f"Cohen's kappa by frame was {kappa:.2f}" in report.methods
    assert "Kappa per code ranged from 0.00 to 1.00" in report.methods
    html = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "<script>alert" not in html
    assert "<img src=x>" not in html
    assert "&lt;img src=x&gt;" in html
    assert "\n'=<script>" in (tmp_path / "report" / "actions.csv").read_text(encoding="utf-8")


def test_invalid_tolerance_is_rejected(workspace):
    with pytest.raises(InvalidInputError, match=r"tolerance must be none, 1/30, 1/6, 1/3 or 1/2 .*, not '2'"):
        build_report(workspace, tolerance="2")
