"""Accounts of leads and coders. A study has none until a lead creates one, which `aufeat serve` requires."""

import hashlib
import threading
import time
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from aufeat.errors import AuthenticationError, InvalidInputError, InvalidStateError, NotFoundError
from aufeat.study.library import coders
from aufeat.study.library.names import fold_name
from aufeat.study.storage.tables.team import account_table
from aufeat.study.storage.tables.team.account_table import Account
from aufeat.study.storage.workspace import Workspace

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 200
RATE_LIMIT_WINDOW_SECONDS = 15 * 60
MAX_ATTEMPTS_PER_NAME = 5
MAX_ATTEMPTS_PER_ADDRESS = 30

_password_hasher = PasswordHasher()
# Each Argon2 computation allocates 64 MB, so few may run at once.
_hashing_semaphore = threading.Semaphore(2)


class RateLimitError(AuthenticationError):
    """There were too many failed logins for one name, or from one address."""


def has_accounts(workspace: Workspace) -> bool:
    """Return whether the study has any account, in which case every user must log in."""
    return account_table.has_accounts(workspace)


def list_accounts(workspace: Workspace) -> list[Account]:
    """Return all accounts, in order of name."""
    return account_table.list_accounts(workspace)


def find_account(workspace: Workspace, name: str) -> Account | None:
    """Return the account called `name`, ignoring case and spacing, or None."""
    return next((account for account in list_accounts(workspace) if fold_name(account.name) == fold_name(name)), None)


def save_account(workspace: Workspace, name: str, password: str, is_lead: bool) -> Account:
    """Create or replace the account of the coder `name`, end all its sessions, and reset its rate limit.

    Raise InvalidStateError if the study would have accounts but no lead.
    """
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InvalidInputError(
            f"A password needs from {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters, "
            f"but this one has {len(password):,}."
        )
    password_hash = _hash_password(password)
    with workspace.transaction():
        coder_id = coders.get_or_create_member_id(workspace, name)
        account_table.upsert_account(workspace, coder_id, is_lead, password_hash)
        account_table.delete_coder_sessions(workspace, coder_id)
        account_table.delete_failed_logins(workspace, _compute_name_digest(name))
        _check_lead_remains(workspace)
    return Account(coder_id, coders.get_coder_names(workspace)[coder_id], is_lead)


def remove_account(workspace: Workspace, name: str) -> None:
    """Delete an account and its sessions, but not its labels. Raise InvalidStateError if no lead would remain."""
    with workspace.transaction():
        account = find_account(workspace, name)
        if account is None:
            raise NotFoundError(f"There is no account called “{name}”.")
        account_table.delete_account(workspace, account.coder_id)
        account_table.delete_coder_sessions(workspace, account.coder_id)
        _check_lead_remains(workspace)


def verify_password(workspace: Workspace, name: str, password: str, client_address: str = "") -> Account:
    """Return the account `name` if `password` is its password. Otherwise raise AuthenticationError or RateLimitError.

    An unknown name gives the same error as a wrong password and takes as long, so that it reveals no account names.
    """
    name_digest = _compute_name_digest(name)
    max_attempts_by_digest = {name_digest: MAX_ATTEMPTS_PER_NAME}
    if client_address:
        max_attempts_by_digest[compute_sha256(f"address {client_address}")] = MAX_ATTEMPTS_PER_ADDRESS
    attempted_at = _record_login_attempt(workspace, max_attempts_by_digest)
    account = find_account(workspace, name)
    password_hash = account_table.find_password_hash(workspace, account.coder_id) if account else None
    is_correct = _is_password_correct(password, password_hash)
    if account is None or not is_correct:
        raise AuthenticationError("The name or the password is wrong. The study's lead can set a new password for you.")
    account_table.delete_failed_logins(workspace, name_digest, attempted_at)
    return account


def compute_sha256(text: str) -> str:
    """Return the hexadecimal digest under which a session token or a rate limit's key is stored."""
    return hashlib.sha256(text.encode()).hexdigest()


def _check_lead_remains(workspace: Workspace) -> None:
    if has_accounts(workspace) and not account_table.has_lead_account(workspace):
        raise InvalidStateError("A study with accounts needs a lead. Make a lead's account first.")


def _record_login_attempt(workspace: Workspace, max_attempts_by_digest: dict[str, int]) -> float:
    """Record an attempt under each digest, and return its time. Raise RateLimitError if any limit has been reached.

    An attempt counts as failed until it succeeds, so that concurrent requests cannot exceed the limits.
    """
    attempted_at = time.time()
    with workspace.transaction():
        account_table.delete_failed_logins_before(workspace, attempted_at - RATE_LIMIT_WINDOW_SECONDS)
        for digest, max_attempts in max_attempts_by_digest.items():
            if account_table.count_failed_logins(workspace, digest) >= max_attempts:
                raise RateLimitError(
                    f"There were too many failed logins. Wait {RATE_LIMIT_WINDOW_SECONDS // 60} minutes."
                )
            account_table.insert_failed_login(workspace, digest, attempted_at)
    return attempted_at


def _compute_name_digest(name: str) -> str:
    return compute_sha256(f"name {fold_name(name)}")


def _hash_password(password: str) -> str:
    with _hashing_semaphore:
        return _password_hasher.hash(_normalize_password(password))


def _is_password_correct(password: str, password_hash: str | None) -> bool:
    if password_hash is None:
        _hash_password(password)  # Takes as long as verifying a password.
        return False
    try:
        with _hashing_semaphore:
            return _password_hasher.verify(password_hash, _normalize_password(password))
    except VerifyMismatchError:
        return False


def _normalize_password(password: str) -> str:
    """Return `password` in Unicode form NFC, because keyboards differ in how they encode accents."""
    return unicodedata.normalize("NFC", password)
