"""Browser sessions. Each browser holds a random token in a cookie, and the database stores only the token's digest."""

import secrets
import time
from dataclasses import dataclass

from aufeat.errors import AuthenticationError, InvalidStateError
from aufeat.study.library import coders
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.team import account_table
from aufeat.study.storage.tables.team.account_table import Account
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team.accounts import compute_sha256

SESSION_LIFETIME_SECONDS = 12 * 3600
LOGGED_OUT_MESSAGE = "You are logged out. Reload the page to log in."


class NotLoggedInError(AuthenticationError):
    """The session has ended or belongs to another user. The request may succeed after the right user logs in."""


@dataclass(frozen=True)
class CurrentUser:
    """The user who makes a request.

    The defaults describe an anonymous user of a study without accounts, where everyone has a lead's permissions.
    """

    id: int | None = None
    name: str = ""
    is_lead: bool = True
    is_logged_in: bool = False

    @property
    def coder_id(self) -> int:
        """`id`, for an operation that needs a coder. Raises InvalidStateError if the user is anonymous."""
        if self.id is None:
            raise InvalidStateError("No coder name is selected. Reload the page, and enter your name.")
        return self.id


def generate_session_token() -> str:
    return secrets.token_urlsafe(32)


def find_session_user(workspace: Workspace, token: str) -> CurrentUser | None:
    """Return the user of the session `token`, who may be anonymous, or None if they have to log in."""
    token_digest = compute_sha256(token) if token else ""
    if account_table.has_accounts(workspace):
        account = account_table.find_session_account(workspace, token_digest, time.time())
        if account is None:
            return None
        return CurrentUser(account.coder_id, account.name, account.is_lead, is_logged_in=True)
    coder = account_table.find_session_coder(workspace, token_digest)
    if coder is None:
        return CurrentUser()
    coder_id, name = coder
    return CurrentUser(coder_id, name)


def resolve_acting_user(workspace: Workspace, token: str, coder_name: str = "") -> CurrentUser:
    """Return the user on whose behalf a request acts. Raise NotLoggedInError if the session may not act for them.

    A request may state `coder_name`, because an unsent edit can remain in a browser until another coder uses it.
    Without accounts, that name overrides the session's. With accounts, the two must be equal.
    """
    user = find_session_user(workspace, token)
    if user is None:
        raise NotLoggedInError(LOGGED_OUT_MESSAGE)
    if not coder_name or coder_name == user.name:
        return user
    if user.is_logged_in:
        raise NotLoggedInError(f"This browser is now logged in as {user.name}. Reload the page.")
    return get_or_create_user(workspace, coder_name)


def get_or_create_user(workspace: Workspace, name: str) -> CurrentUser:
    """Return the coder called `name` as a user who is not logged in. Add the coder if there is none."""
    coder_id = coders.get_or_create_member_id(workspace, name)
    return CurrentUser(coder_id, coders.get_coder_names(workspace)[coder_id])


def select_coder_name(workspace: Workspace, token: str, name: str) -> CurrentUser:
    """Bind the session `token` to the coder `name`, in a study without accounts, and return that user.

    The codes that were selected anonymously in the review queue become this coder's selection.
    """
    if resolve_acting_user(workspace, token).is_logged_in:
        raise InvalidStateError("This study has accounts. Log out, and log in as someone else.")
    user = get_or_create_user(workspace, name)
    if token:
        account_table.upsert_session(workspace, compute_sha256(token), user.coder_id, expires_at=None)
    # A queue item opens on the Review page, which asks an anonymous user for their name.
    if queue_codes := setting_table.get_queue_codes(workspace, None):
        with workspace.transaction():
            setting_table.set_queue_codes(workspace, user.coder_id, queue_codes)
            setting_table.set_queue_codes(workspace, None, [])
    return user


def log_in(workspace: Workspace, account: Account, token: str) -> None:
    """Bind the session `token` to `account` for SESSION_LIFETIME_SECONDS. The caller has verified the password."""
    if not token:
        raise AuthenticationError(
            "This browser has no cookie from aufeat. Allow cookies, and reload the page to log in."
        )
    current_time = time.time()
    expires_at = current_time + SESSION_LIFETIME_SECONDS
    with workspace.transaction():
        account_table.delete_expired_sessions(workspace, current_time)
        account_table.upsert_session(workspace, compute_sha256(token), account.coder_id, expires_at)


def log_out(workspace: Workspace, token: str) -> None:
    account_table.delete_session(workspace, compute_sha256(token))
