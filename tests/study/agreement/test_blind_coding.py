"""Blind assignments, and which coding counts as blind in reliability."""

import sqlite3
from contextlib import closing

import pytest

from aufeat.errors import AufeatError
from aufeat.study.agreement.raters import MODEL_RATER_ID
from aufeat.study.exporting import exports
from aufeat.study.library.coders import CONSENSUS_CODER_ID, get_or_create_member_id
from aufeat.study.review import review_screen
from aufeat.study.storage import paths
from aufeat.study.team import assignments, blinding, progress, sessions
from aufeat.utils.progress import ignore_progress
from tests.support.agreement_helpers import (
    RENDERER_CODER_ID,
    compute_reliability_table,
    get_code_row,
    make_full_coverage,
    save_user_edit,
)
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import add_annotations


@pytest.fixture
def ann(demo_workspace):
    return sessions.get_or_create_user(demo_workspace, "Ann")


def test_blind_coder_cannot_see_suggestions_or_other_labels(demo_workspace, ann):
    assignments.assign_media_files(demo_workspace, [1], ann.id, "blind")

    state = review_screen.open_review(demo_workspace, ann)

    assert state.media_file.id == 1
    assert state.suggestion_set == review_screen.SuggestionSet()
    assert state.annotations_by_other_rater == {}
    for user in ann, sessions.CurrentUser():
        assert "avatar-1.mp4" not in exports.list_exportable_names(demo_workspace, user)
        with pytest.raises(blinding.BlindingError):
            exports.export_for_download(demo_workspace, user, "events-csv", ["avatar-1.mp4"], False, ignore_progress)
        with pytest.raises(blinding.BlindingError):
            review_screen.open_adjudication(demo_workspace, user, 1, 0, (RENDERER_CODER_ID, MODEL_RATER_ID))
    export_path = exports.export_for_download(demo_workspace, ann, "events-csv", [], True, ignore_progress)
    assert "avatar-1" not in export_path.read_text()
    with pytest.raises(AufeatError, match="Finish your blind coding"):
        save_user_edit(demo_workspace, ann, 1, added=[make_coverage_interval(0, 9)], owner_id=CONSENSUS_CODER_ID)


def test_finished_blind_coding_is_locked_after_exposure_and_stays_blind(demo_workspace, ann):
    assignments.assign_media_files(demo_workspace, [1], ann.id, "blind")
    assignments.finish_assignments(demo_workspace, ann.id, [1])
    save_user_edit(demo_workspace, ann, 1, added=[make_full_coverage()])  # An edit that was still being sent.
    assert ann.id not in blinding.get_unblinded_coder_ids(demo_workspace, 1)

    review_screen.open_adjudication(demo_workspace, ann, 1, 0, (RENDERER_CODER_ID, ann.id))

    with pytest.raises(AufeatError, match="stays as it is"):
        save_user_edit(demo_workspace, ann, 1, added=[make_label("AU12", 1, 5)])
    result = assignments.reopen_assignments(demo_workspace, ann.id, [1])
    assert result == assignments.AssignmentResult(0, exposed_count=1)
    assert ann.id not in blinding.get_unblinded_coder_ids(demo_workspace, 1)


def test_deleting_a_label_after_seeing_suggestions_ends_blindness(demo_workspace, ann):
    label = make_label("AU12", 1, 5)
    add_annotations(demo_workspace, 1, label, make_full_coverage(), coder_name="Ann")
    review_screen.open_review(demo_workspace, ann, 1)
    assert get_code_row(compute_reliability_table(demo_workspace), "All codes")["Coding"] == "blind"

    save_user_edit(demo_workspace, ann, 1, deleted=[label])

    assert compute_reliability_table(demo_workspace).frame.empty
    table = compute_reliability_table(demo_workspace, is_blind_only=False)
    assert get_code_row(table, "All codes")["Coding"] == "not blind"
    assert "do not publish it as reliability" in table.warning
    result = assignments.assign_media_files(demo_workspace, [1, 2], ann.id, "blind")
    assert result == assignments.AssignmentResult(1, exposed_count=1)


def test_double_coding_sample_is_random_incremental_and_never_goes_to_the_first_coder(demo_workspace):
    ann_id = get_or_create_member_id(demo_workspace, "Ann")
    bo_id = get_or_create_member_id(demo_workspace, "Bo")
    samples = set()
    for _ in range(12):
        demo_workspace.execute("DELETE FROM assignments")
        assignments.assign_media_files(demo_workspace, [1, 2, 3], ann_id, "assisted")
        assignments.assign_media_files(demo_workspace, [4, 5, 6], bo_id, "assisted")

        assigned_counts = [
            assignments.sample_double_coding(demo_workspace, fraction, [ann_id, bo_id]).assigned_count
            for fraction in (0.3, 0.3, 0.5)
        ]

        assert assigned_counts == [2, 0, 1]
        rows = progress.list_assignment_progress(demo_workspace)
        second_coder_ids = {row.media_id: row.coder_id for row in rows if row.is_double_coding}
        assert second_coder_ids == {media_id: bo_id if media_id <= 3 else ann_id for media_id in second_coder_ids}
        assert {row.media_id for row in rows if row.is_blind and not row.is_double_coding} == set(second_coder_ids)
        samples.add(frozenset(second_coder_ids))
    assert len(samples) > 1


def test_repeated_exposure_does_not_need_the_write_lock(demo_workspace, ann):
    review_screen.authorize_model_output(demo_workspace, ann, 1)
    demo_workspace.execute("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(paths.get_database_path(demo_workspace.directory))) as writer:
        writer.execute("BEGIN IMMEDIATE")

        review_screen.authorize_model_output(demo_workspace, ann, 1)

        with pytest.raises(sqlite3.OperationalError, match="locked"):
            review_screen.authorize_rater_pair(demo_workspace, ann, 1, (RENDERER_CODER_ID, MODEL_RATER_ID))
