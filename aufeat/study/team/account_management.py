"""Changes to accounts that a user makes from a browser session, as opposed to the command line."""

from aufeat.errors import AuthorizationError
from aufeat.study.storage.tables.team.account_table import Account
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import accounts, sessions
from aufeat.study.team.sessions import CurrentUser


def save_account_in_session(
    workspace: Workspace, token: str, name: str, password: str, is_lead: bool | None
) -> Account:
    """Create or replace an account on behalf of the lead whose session is `token`.

    If `is_lead` is None, an existing account keeps its role and a new one is a coder's. The study's first account is
    always a lead's. The session is logged in to the account if that is the first one or the user's own, since the
    user would otherwise be logged out.
    """
    user = _get_session_lead(workspace, token)
    is_first_account = not accounts.has_accounts(workspace)
    if is_lead is None:
        existing_account = accounts.find_account(workspace, name)
        is_lead = bool(existing_account and existing_account.is_lead)
    account = accounts.save_account(workspace, name, password, is_lead or is_first_account)
    if is_first_account or account.coder_id == user.id:
        sessions.log_in(workspace, account, token)
    return account


def remove_account_in_session(workspace: Workspace, token: str, name: str) -> None:
    """Remove an account on behalf of the lead whose session is `token`. Their own must be the last one."""
    user = _get_session_lead(workspace, token)
    account = accounts.find_account(workspace, name)
    if account and account.coder_id == user.id and len(accounts.list_accounts(workspace)) > 1:
        raise AuthorizationError("Another lead has to remove your account.")
    accounts.remove_account(workspace, name)


def change_password(workspace: Workspace, token: str, current_password: str, new_password: str) -> None:
    """Change the password of the user whose session is `token`, and end all their other sessions."""
    user = sessions.resolve_acting_user(workspace, token)
    account = accounts.verify_password(workspace, user.name, current_password)
    accounts.save_account(workspace, account.name, new_password, account.is_lead)
    sessions.log_in(workspace, account, token)


def _get_session_lead(workspace: Workspace, token: str) -> CurrentUser:
    user = sessions.resolve_acting_user(workspace, token)
    if not user.is_lead:
        raise AuthorizationError("Only a lead of the study can change accounts.")
    return user
