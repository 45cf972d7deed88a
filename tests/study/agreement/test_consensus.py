"""Disagreements, adjudication, and the automatic copy of agreed annotations into the consensus."""

import pytest

from aufeat.facs.episodes import DifferenceKind
from aufeat.study.agreement import consensus
from aufeat.study.agreement.agreement_counts import RaterComparison
from aufeat.study.agreement.disagreement_counts import count_disagreements_by_face
from aufeat.study.annotations import queries
from aufeat.study.library import media_files
from aufeat.study.library.coders import CONSENSUS_CODER_ID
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
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID as MEDIA_ID
from tests.support.workspace_helpers import add_annotations


@pytest.fixture
def ann(demo_workspace):
    return sessions.get_or_create_user(demo_workspace, "Ann")


@pytest.fixture
def pair(demo_workspace, ann):
    return ann.id, sessions.get_or_create_user(demo_workspace, "Bo").id


@pytest.fixture
def media_file(demo_workspace):
    return media_files.get_media_file(demo_workspace, MEDIA_ID)


def test_consensus_copies_agreed_labels_and_leaves_the_originals_unchanged(demo_workspace, ann, pair, media_file):
    ann_labels = [make_label("AU12", 30, 59), make_label("AU12", 200, 259), make_label("AU04", 300, 329)]
    bo_labels = [make_label("AU12", 33, 60), make_label("AU04", 300, 329, 5)]
    add_annotations(demo_workspace, MEDIA_ID, *ann_labels, make_full_coverage(), coder_name="Ann")
    add_annotations(demo_workspace, MEDIA_ID, *bo_labels, make_coverage_interval(0, 399), coder_name="Bo")
    original_annotations = queries.load_annotations_by_coder(demo_workspace, MEDIA_ID, 0)

    for _ in range(2):  # The second call must copy nothing more.
        state = review_screen.open_adjudication(demo_workspace, ann, MEDIA_ID, 0, pair[::-1])
        assert [(label.code, label.frame_range) for label in state.own_annotations.labels] == [("AU12", (30, 59))]
    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == [2]

    absence = make_coverage_interval(200, 259, ["AU12"])
    save_user_edit(demo_workspace, ann, MEDIA_ID, added=[absence], owner_id=CONSENSUS_CODER_ID)

    assert consensus.list_disagreements(demo_workspace, media_file, 0, pair) == [
        consensus.Disagreement("AU12", 200, 259, DifferenceKind.PRESENCE, is_adjudicated=True),
        consensus.Disagreement("AU04", 300, 329, DifferenceKind.INTENSITY, is_adjudicated=False),
    ]
    counts = count_disagreements_by_face(demo_workspace, RaterComparison())
    assert (counts.total_count, counts.open_count) == (2, 1)
    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == [1]
    assert compute_action_values(demo_workspace, "AU12", "coders", "Minutes") == pytest.approx([0.5])
    annotations = queries.load_annotations_by_coder(demo_workspace, MEDIA_ID, 0)
    assert {coder_id: annotations[coder_id] for coder_id in pair} == original_annotations
    table = compute_reliability_table(demo_workspace, ann.id, CONSENSUS_CODER_ID, is_blind_only=False)
    assert get_code_row(table, "AU12")["F1 by frame"] == 0.5


def test_later_edit_reopens_what_was_copied(demo_workspace, ann, pair, media_file):
    smiles = {coder_name: make_label("AU12", 30, 59) for coder_name in ("Ann", "Bo")}
    for coder_name, smile in smiles.items():
        annotations = [smile, make_label("AU04", 30, 59), make_full_coverage()]
        add_annotations(demo_workspace, MEDIA_ID, *annotations, coder_name=coder_name)
    consensus.copy_agreed_annotations(demo_workspace, media_file, 0, pair)

    new_smiles = [make_label("AU12", 200, 219), make_label("AU12", 300, 319)]
    save_user_edit(demo_workspace, ann, MEDIA_ID, deleted=[smiles["Ann"]], added=new_smiles)

    disagreements = consensus.list_disagreements(demo_workspace, media_file, 0, pair)
    assert [disagreement.is_adjudicated for disagreement in disagreements] == [False, False, False]
    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == [2]
    assert compute_action_values(demo_workspace, "AU04", "coders", "Events") == [1]

    unsure_label = make_label("AU12", 200, 219, is_unsure=True)
    save_user_edit(demo_workspace, ann, MEDIA_ID, added=[unsure_label], owner_id=CONSENSUS_CODER_ID)
    assert compute_action_values(demo_workspace, "AU12", "coders", "Events") == [1]
