"""The invalidation of cached per-face summaries."""

import pytest

from aufeat.study.agreement import face_summaries
from aufeat.study.agreement.agreement_counts import RaterComparison
from aufeat.study.agreement.disagreement_counts import count_disagreements_by_face
from aufeat.study.agreement.raters import MODEL_RATER_ID
from aufeat.study.library import faces, media_files
from aufeat.study.predictors.thresholds import set_threshold
from aufeat.study.reporting.report_builder import build_report
from tests.support.agreement_helpers import compute_reliability_table, make_full_coverage
from tests.support.annotation_factories import make_label
from tests.support.workspace_helpers import add_annotations

CODER_KINDS = {"agreement", "disputes", "results"}
MODEL_KINDS = {"agreement with the model", "disputes with the model", "results of the model"}
ASSIGNED_MODEL_KIND = "agreement with what was shown"
ALL_KINDS = {*CODER_KINDS, *MODEL_KINDS, ASSIGNED_MODEL_KIND}
# Only the first file is summarized, which keeps the tests fast.
EXCLUDED_MEDIA_IDS = range(2, 8)


@pytest.fixture
def coded_workspace(demo_workspace):
    add_annotations(demo_workspace, 1, make_label("AU12", 30, 59), make_full_coverage(), coder_name="Ann")
    return demo_workspace


def refresh_summaries(workspace):
    """Load every kind of summary, and return the kinds that were recomputed for the first file."""
    sql = "SELECT kind, key FROM summaries WHERE media_id = 1"
    previous_rows = set(workspace.fetch_tuples(sql))
    build_report(workspace, EXCLUDED_MEDIA_IDS)
    count_disagreements_by_face(workspace, RaterComparison(None, MODEL_RATER_ID), EXCLUDED_MEDIA_IDS)
    return {kind for kind, _ in set(workspace.fetch_tuples(sql)) - previous_rows}


def test_each_change_invalidates_only_the_summaries_that_depend_on_it(coded_workspace, monkeypatch):
    assert not compute_reliability_table(coded_workspace).frame.empty
    assert refresh_summaries(coded_workspace) == ALL_KINDS - {"agreement"}
    assert refresh_summaries(coded_workspace) == set()

    set_threshold(coded_workspace, "AU12", 0.0001)
    assert refresh_summaries(coded_workspace) == MODEL_KINDS

    faces.set_neutral_frame(coded_workspace, media_files.get_media_file(coded_workspace, 1), 0, 5)
    assert refresh_summaries(coded_workspace) == {*MODEL_KINDS, ASSIGNED_MODEL_KIND}

    add_annotations(coded_workspace, 1, make_label("AU12", 90, 99), coder_name="Ann")
    assert refresh_summaries(coded_workspace) == ALL_KINDS

    monkeypatch.setattr(face_summaries, "SUMMARY_VERSION", face_summaries.SUMMARY_VERSION + 1)
    assert refresh_summaries(coded_workspace) == ALL_KINDS


def test_summaries_with_another_releases_key_are_replaced_and_never_decoded(coded_workspace):
    for kind in ALL_KINDS:
        sql = "INSERT INTO summaries (media_id, face, kind, key, records) VALUES (1, 0, ?, 'old key', ?)"
        coded_workspace.execute(sql, kind, b"undecodable")

    assert refresh_summaries(coded_workspace) == ALL_KINDS
    assert coded_workspace.fetch_value("SELECT count(*) FROM summaries WHERE key = 'old key'") == 0
