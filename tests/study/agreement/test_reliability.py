"""Reliability between coders, validation of the model, and automation bias, on the demo's six labelled people."""

import numpy as np
import pytest

from aufeat.study.agreement.agreement_counts import load_agreement_counts
from aufeat.study.agreement.model_validation import compute_automation_bias
from aufeat.study.agreement.presentation import build_automation_bias_table
from aufeat.study.agreement.raters import MODEL_RATER_ID, FaceRaters
from aufeat.study.exporting import exports
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.review import review_screen
from aufeat.study.team import assignments, sessions
from tests.support.agreement_helpers import (
    LABELLED_DEMO_MEDIA_IDS,
    compute_action_values,
    compute_reliability_table,
    compute_trust_table,
    copy_labels,
    copy_renderer_labels,
    get_code_row,
    make_full_coverage,
    save_user_edit,
)
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


def test_actively_sampled_intervals_are_excluded_from_rates_reliability_and_exports(demo_workspace, tmp_path):
    for coder_name in "Ann", "Bo":
        annotations = [make_label("AU12", 30, 59), make_coverage_interval(0, 99, is_actively_sampled=True)]
        add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, *annotations, coder_name=coder_name)

    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == []
    assert compute_reliability_table(demo_workspace, is_blind_only=False).frame.empty
    [export_path] = exports.export_files(demo_workspace, "events-csv", tmp_path / "export", ["avatar-7.mp4"])
    assert "reviewed" not in export_path.read_text()


def test_coder_stays_on_one_side_of_the_pair_whoever_codes_first(demo_workspace):
    """Ann grades one step above Bo throughout, and ICC(3,1) ignores a constant offset."""
    for media_id in LABELLED_DEMO_MEDIA_IDS:
        for coder_name, offset in sorted([("Ann", 1), ("Bo", 0)], reverse=media_id > 3):
            labels = [make_label("AU51", 100 * peak, 100 * peak + 9, peak + offset) for peak in (2, 3, 4)]
            coverage = make_full_coverage(codes=["AU51"])
            add_annotations(demo_workspace, media_id, *labels, coverage, coder_name=coder_name)
    coding_scheme.set_active_codes(demo_workspace, ["AU12", "AU51"])

    assert get_code_row(compute_reliability_table(demo_workspace), "AU51")["ICC of peaks"] == pytest.approx(1)
    unscored_code_row = get_code_row(compute_trust_table(demo_workspace), "AU51")
    assert unscored_code_row[["Verdict", "Events", "F1, coder with coder"]].tolist() == ["code by hand", 18, 1]


def make_labels_from_suggestions(suggestions):
    """Return AU45 exactly as suggested, AU12 late and fragmented, and AU04 unrelated to the suggestions."""
    labels = copy_labels(suggestion for suggestion in suggestions if suggestion.code == "AU45")
    for suggestion in suggestions:
        if suggestion.code == "AU12":
            late_onset = suggestion.onset + (suggestion.offset - suggestion.onset) // 3
            labels += [make_label("AU12", frame, frame + 2) for frame in range(late_onset, suggestion.offset - 2, 4)]
    return labels + [make_label("AU04", frame, frame + 5) for frame in range(0, 500, 100)]


def test_trust_levels_come_from_blind_coding_only(demo_workspace):
    for media_id in LABELLED_DEMO_MEDIA_IDS:
        demo_workspace.execute("DELETE FROM stretches WHERE media_id = ?", media_id)
        raters = FaceRaters(demo_workspace, media_files.get_media_file(demo_workspace, media_id), 0)
        for coder_name in "Ann", "Bo":
            labels = make_labels_from_suggestions(raters.get_annotations(MODEL_RATER_ID).labels)
            add_annotations(demo_workspace, media_id, *labels, make_full_coverage(), coder_name=coder_name)

    table = compute_trust_table(demo_workspace)

    assert {code: get_code_row(table, code)["Verdict"] for code in ("AU45", "AU12", "AU04", "AU09")} == {
        "AU45": "as good as a coder",
        "AU12": "review it",
        "AU04": "code by hand",
        "AU09": "too little data",
    }
    for coder_name in "Ann", "Bo":
        user = sessions.get_or_create_user(demo_workspace, coder_name)
        for media_id in LABELLED_DEMO_MEDIA_IDS:
            review_screen.open_review(demo_workspace, user, media_id)
            save_user_edit(demo_workspace, user, media_id, added=[make_label("AU51", 0, 5)])
    assert compute_trust_table(demo_workspace).frame.empty


def test_automation_bias_uses_randomized_assignments_only(demo_workspace):
    def simulate_coder(coder_name, assigned_media_ids, mode):
        """Accept all suggestions where they are shown, copy the renderer's labels elsewhere, and return the table."""
        user = sessions.get_or_create_user(demo_workspace, coder_name)
        assignments.assign_media_files(demo_workspace, assigned_media_ids, user.id, mode)
        for media_id in LABELLED_DEMO_MEDIA_IDS:
            suggestions = review_screen.open_review(demo_workspace, user, media_id).suggestion_set.suggestions
            labels = [make_label(suggestion.code, suggestion.onset, suggestion.offset) for suggestion in suggestions]
            labels = labels or copy_renderer_labels(demo_workspace, media_id)
            save_user_edit(demo_workspace, user, media_id, added=[*labels, make_full_coverage()])
        counts = load_agreement_counts(demo_workspace)
        return build_automation_bias_table(compute_automation_bias(counts), counts.source)

    assert simulate_coder("Ann", [1, 2, 3], "blind").frame.empty

    row = get_code_row(simulate_coder("Bo", LABELLED_DEMO_MEDIA_IDS, "random"), "All codes")

    assert row[["People blind", "People with suggestions", "F1 with suggestions in view"]].tolist() == [3, 3, 1]
    assert row["Bias"] == 1 - row["F1 blind"]
    assert row["Bias"] > 0.05
    assert np.isnan(row["Bias low"])
