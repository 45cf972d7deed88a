"""What results and the report leave out, and that they name it."""

import shutil

import numpy as np
import pytest

from aufeat.study.agreement.source_wording import SOURCE_WORDINGS
from aufeat.study.annotations import queries
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors.source import SourceKind
from aufeat.study.reporting import results
from aufeat.study.reporting.report_builder import build_report
from aufeat.study.review import review_screen
from aufeat.study.team import sessions
from tests.support.agreement_helpers import (
    compute_action_values,
    compute_reliability_table,
    get_code_row,
    make_full_coverage,
    save_user_edit,
)
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


def add_double_coding(workspace):
    """Ann and Bo share 20 of their 40 frames of AU12, and give each of its two events another constant peak."""
    for coder_name, onset, intensities in ("Ann", 100, (3, 3)), ("Bo", 110, (3, 4)):
        labels = [
            make_label("AU12", onset + 100 * index, onset + 100 * index + 19, intensities[index]) for index in (0, 1)
        ]
        add_annotations(workspace, UNLABELLED_DEMO_MEDIA_ID, *labels, make_full_coverage(), coder_name=coder_name)


def get_people_counts(report):
    frame = report.tables["actions-by-condition"].frame
    return frame[frame["Code"] == "AU12"].set_index("Source")["People"].to_dict()


def test_every_source_kind_has_wording():
    assert set(SOURCE_WORDINGS) == set(SourceKind)


def test_frames_reviewed_from_b_stop_counting_at_floor_a(demo_workspace):
    add_double_coding(demo_workspace)
    row = get_code_row(compute_reliability_table(demo_workspace), "AU12")
    assert row["F1 by frame"] == 0.5
    assert np.isnan(row["ICC of peaks"])
    assert queries.count_media_losing_review(demo_workspace, 1) >= 1

    coding_scheme.update_coding_scheme(demo_workspace, ["AU12"], 1)

    assert compute_reliability_table(demo_workspace).frame.empty
    assert compute_action_values(demo_workspace, "AU12", "coders", "Share of time") == []
    assert "avatar-7.mp4" in build_report(demo_workspace).methods


def test_coders_figures_need_no_video_or_arrays(demo_workspace):
    add_double_coding(demo_workspace)
    shutil.rmtree(demo_workspace.directory / "arrays")
    media_files.get_media_file(demo_workspace, UNLABELLED_DEMO_MEDIA_ID).source_path.unlink()
    media_files.requeue_missing_analyses(demo_workspace)

    report = build_report(demo_workspace)

    assert get_code_row(report.tables["reliability"], "AU12")["F1 by frame"] == 0.5
    assert compute_action_values(demo_workspace, "AU12", "coders", "Per minute") == pytest.approx([4], rel=0.01)
    assert "Automatic scores are left out for 7 files" in report.methods
    assert "avatar-7.mp4" in report.methods


def test_unnamed_faces_are_named_and_in_no_mean(demo_workspace):
    set_person_name(demo_workspace, 1, 0, "")
    report = build_report(demo_workspace)
    assert get_people_counts(report) == {"coders": 5, "model": 6}
    assert "Left out, having no name: 1 face, in avatar-1.mp4 (face 0)." in report.methods

    for media_id in range(2, 8):
        set_person_name(demo_workspace, media_id, 0, "")
    report = build_report(demo_workspace)
    assert get_people_counts(report) == {}
    assert report.tables["actions"].frame["Person"].nunique() == 7
    assert "Left out of the means" in report.render_html()


def test_only_an_assisted_coders_own_values_are_marked(demo_workspace):
    ann = sessions.get_or_create_user(demo_workspace, "Ann")
    for media_id in 1, UNLABELLED_DEMO_MEDIA_ID:
        review_screen.open_review(demo_workspace, ann, media_id)
        save_user_edit(demo_workspace, ann, media_id, added=[make_full_coverage()])

    report = build_report(demo_workspace)

    assert get_people_counts(report) == {"coders": 6, "coders, some with suggestions in view": 1, "model": 7}
    assert "1 of them with automatic suggestions in view (from aufeat's starter model)" in report.methods


def test_combination_has_no_value_if_its_window_was_not_reviewed(demo_workspace):
    coding_scheme.add_custom_code(demo_workspace, "cartoon")
    results.set_combinations(demo_workspace, "4+cartoon")
    annotations = make_label("cartoon", 100, 199, None), make_full_coverage(codes=["cartoon"])
    add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, *annotations, make_coverage_interval(300, 399))
    assert compute_action_values(demo_workspace, "AU04+cartoon", "coders", "Per minute") == []

    add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, make_coverage_interval(100, 199))
    assert compute_action_values(demo_workspace, "AU04+cartoon", "coders", "Per minute") == [0]
