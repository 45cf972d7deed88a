import time

import pytest
from argon2 import PasswordHasher

from aufeat.errors import AuthenticationError, AuthorizationError, InvalidStateError
from aufeat.study.team import account_management, accounts, sessions

PASSWORD = "crème brûlée"
DECOMPOSED_PASSWORD = "cre\u0300me bru\u0302le\u0301e"


@pytest.fixture(autouse=True)
def cheap_password_hasher(monkeypatch):
    """The same algorithm at its lowest cost, since each test computes several hashes."""
    monkeypatch.setattr(accounts, "_password_hasher", PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))


@pytest.fixture
def lead(workspace):
    return accounts.save_account(workspace, "Åsa", PASSWORD, is_lead=True)


def advance_clock(monkeypatch, seconds):
    future_time = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: future_time)


def test_only_the_password_hash_is_stored_and_names_and_passwords_are_normalized(workspace):
    account = accounts.save_account(workspace, "ÅSA ", PASSWORD, is_lead=True)
    assert workspace.fetch_value("SELECT password_hash FROM accounts").startswith("$argon2id$")
    assert accounts.verify_password(workspace, " åsa", DECOMPOSED_PASSWORD) == account


def test_a_selected_name_is_not_a_login_once_the_study_has_accounts(workspace):
    sessions.select_coder_name(workspace, "token", "åsa")
    sessions.select_coder_name(workspace, "other token", "Bo")
    assert sessions.find_session_user(workspace, "token").name == "åsa"
    accounts.save_account(workspace, "ÅSA ", PASSWORD, is_lead=True)
    for token in "token", "other token", "":
        assert sessions.find_session_user(workspace, token) is None


def test_a_session_ends_when_the_password_changes_or_its_lifetime_expires(workspace, lead, monkeypatch):
    sessions.log_in(workspace, lead, "first")
    accounts.save_account(workspace, lead.name, PASSWORD + "!", is_lead=True)
    sessions.log_in(workspace, lead, "second")
    assert sessions.find_session_user(workspace, "first") is None
    assert sessions.find_session_user(workspace, "second").name == "Åsa"
    advance_clock(monkeypatch, sessions.SESSION_LIFETIME_SECONDS + 1)
    assert sessions.find_session_user(workspace, "second") is None


def test_failed_logins_for_one_name_are_rate_limited_across_addresses(workspace, lead, monkeypatch):
    for attempt in range(accounts.MAX_ATTEMPTS_PER_NAME):
        with pytest.raises(AuthenticationError, match="is wrong"):
            accounts.verify_password(workspace, "åsa" + attempt * " ", "wrong password", f"address {attempt}")
    with pytest.raises(accounts.RateLimitError):
        accounts.verify_password(workspace, "Åsa", PASSWORD, "a new address")
    advance_clock(monkeypatch, accounts.RATE_LIMIT_WINDOW_SECONDS + 1)
    assert accounts.verify_password(workspace, "Åsa", PASSWORD) == lead


def test_an_unknown_name_gets_the_same_error_as_a_wrong_password(workspace, lead):
    with pytest.raises(AuthenticationError, match="The name or the password is wrong"):
        accounts.verify_password(workspace, "Nobody", PASSWORD)


def test_the_last_lead_cannot_be_removed_while_other_accounts_exist(workspace, lead):
    accounts.save_account(workspace, "Bo", PASSWORD, is_lead=False)
    with pytest.raises(InvalidStateError, match="needs a lead"):
        accounts.remove_account(workspace, "Åsa")
    assert {account.name: account.is_lead for account in accounts.list_accounts(workspace)} == {
        "Bo": False,
        "Åsa": True,
    }


def test_login_requires_a_session_token(workspace, lead):
    with pytest.raises(AuthenticationError, match="cookie"):
        sessions.log_in(workspace, lead, "")
    assert sessions.find_session_user(workspace, "") is None


def test_the_first_account_is_a_lead_and_logs_its_creator_in(workspace):
    account = account_management.save_account_in_session(workspace, "token", "Åsa", PASSWORD, is_lead=False)
    assert account.is_lead
    account_management.save_account_in_session(workspace, "token", "Bo", PASSWORD, is_lead=False)
    assert sessions.find_session_user(workspace, "token") == sessions.CurrentUser(account.coder_id, "Åsa", True, True)


def test_a_lead_can_remove_their_own_account_only_if_it_is_the_last(workspace, lead):
    accounts.save_account(workspace, "Bo", PASSWORD, is_lead=True)
    sessions.log_in(workspace, lead, "token")
    with pytest.raises(AuthorizationError, match="Another lead"):
        account_management.remove_account_in_session(workspace, "token", "åsa")
    for name in "Bo", "Åsa":
        account_management.remove_account_in_session(workspace, "token", name)
    assert not accounts.has_accounts(workspace)


def test_a_coder_can_change_their_password_but_no_account(workspace, lead):
    coder = accounts.save_account(workspace, "Bo", PASSWORD, is_lead=False)
    for token in "this browser", "other browser":
        sessions.log_in(workspace, coder, token)
    with pytest.raises(AuthorizationError, match="Only a lead"):
        account_management.save_account_in_session(workspace, "this browser", "Bo", PASSWORD, is_lead=True)
    with pytest.raises(AuthenticationError, match="is wrong"):
        account_management.change_password(workspace, "this browser", "wrong password", "a new password")
    account_management.change_password(workspace, "this browser", PASSWORD, "a new password")
    assert accounts.verify_password(workspace, "Bo", "a new password") == coder
    assert sessions.find_session_user(workspace, "this browser").name == "Bo"
    assert sessions.find_session_user(workspace, "other browser") is None
