"""Which files and coders can be assigned, and what an anonymous user's actions mean for the coders."""

import pytest

from aufeat.errors import InvalidStateError
from aufeat.study.storage.tables import setting_table
from aufeat.study.team import account_management, accounts, assignments, blinding, sessions
from aufeat.study.team.assignments import AssignmentResult
from tests.support.agreement_helpers import make_full_coverage, save_user_edit

PASSWORD = "correct horse"


@pytest.fixture
def ann(demo_workspace):
    return sessions.get_or_create_user(demo_workspace, "Ann")


def test_withdrawn_blind_work_can_be_assigned_blind_again(demo_workspace, ann):
    assignments.assign_media_files(demo_workspace, [1], ann.id, "blind")
    save_user_edit(demo_workspace, ann, 1, added=[make_full_coverage()])
    assignments.withdraw_assignments(demo_workspace, ann.id, [1])

    assert assignments.assign_media_files(demo_workspace, [1], ann.id, "blind") == AssignmentResult(1)
    assert blinding.get_hidden_media_ids(demo_workspace, ann) == {1}


def test_blind_replaces_an_assisted_assignment_unless_suggestions_were_seen(demo_workspace, ann):
    assignments.assign_media_files(demo_workspace, [1, 2], ann.id, "assisted")
    blinding.authorize_and_record_exposure(demo_workspace, ann, [2], {0}, includes_other_coders=False)

    result = assignments.assign_media_files(demo_workspace, [1, 2], ann.id, "blind")

    assert result == AssignmentResult(1, exposed_count=1)
    assert blinding.get_blind_media_ids(demo_workspace, ann.id) == {1}


def test_a_file_with_no_face_is_not_assigned(demo_workspace, ann):
    demo_workspace.execute("DELETE FROM faces WHERE media_id = 7")
    result = assignments.assign_media_files(demo_workspace, [6, 7], ann.id, "assisted")
    assert result == AssignmentResult(1, faceless_count=1)


def test_a_coder_who_cannot_log_in_is_not_assigned(demo_workspace, ann):
    accounts.save_account(demo_workspace, "Lead", PASSWORD, is_lead=True)
    with pytest.raises(InvalidStateError, match="Ann has no account"):
        assignments.assign_media_files(demo_workspace, [1], ann.id, "assisted")
    with pytest.raises(InvalidStateError, match="Ann has no account"):
        assignments.sample_double_coding(demo_workspace, 1, [ann.id])


@pytest.mark.parametrize("name", ["Ann", "A later coder"])
def test_suggestions_seen_anonymously_count_for_every_coder(demo_workspace, ann, name):
    anonymous_user = sessions.CurrentUser()
    blinding.authorize_and_record_exposure(demo_workspace, anonymous_user, [7], {0}, includes_other_coders=False)
    user = sessions.get_or_create_user(demo_workspace, name)

    result = assignments.assign_media_files(demo_workspace, [6, 7], user.id, "blind")
    save_user_edit(demo_workspace, user, 7, added=[make_full_coverage()])

    assert result == AssignmentResult(1, exposed_count=1)
    assert user.id in blinding.get_unblinded_coder_ids(demo_workspace, 7)


def test_the_queue_codes_are_retained_when_a_name_is_selected(workspace):
    setting_table.set_queue_codes(workspace, None, ["AU12"])
    user = sessions.select_coder_name(workspace, "token", "Ann")
    assert setting_table.get_queue_codes(workspace, user.id) == ["AU12"]


@pytest.mark.slow
def test_a_new_password_leaves_the_role_unchanged(workspace):
    account_management.save_account_in_session(workspace, "token", "First", PASSWORD, is_lead=None)
    account_management.save_account_in_session(workspace, "token", "Second", PASSWORD, is_lead=True)
    assert account_management.save_account_in_session(workspace, "token", "second", PASSWORD, is_lead=None).is_lead
