"""The `accounts`, `sessions` and `failed_logins` tables. Times are in seconds since 1970."""

from dataclasses import dataclass

from aufeat.study.storage.database import StudyDatabase


@dataclass(frozen=True)
class Account:
    coder_id: int
    name: str
    is_lead: bool


def has_accounts(database: StudyDatabase) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM accounts LIMIT 1"))


def has_lead_account(database: StudyDatabase) -> bool:
    return bool(database.fetch_value("SELECT 1 FROM accounts WHERE is_lead LIMIT 1"))


def list_accounts(database: StudyDatabase) -> list[Account]:
    """Return all accounts, in order of name."""
    sql = "SELECT coder_id, name, is_lead FROM accounts JOIN coders ON coders.id = coder_id ORDER BY name"
    return [Account(coder_id, name, bool(is_lead)) for coder_id, name, is_lead in database.fetch_tuples(sql)]


def find_password_hash(database: StudyDatabase, coder_id: int) -> str | None:
    return database.fetch_value("SELECT password_hash FROM accounts WHERE coder_id = ?", coder_id)


def upsert_account(database: StudyDatabase, coder_id: int, is_lead: bool, password_hash: str) -> None:
    sql = "INSERT OR REPLACE INTO accounts (coder_id, is_lead, password_hash) VALUES (?, ?, ?)"
    database.execute(sql, coder_id, is_lead, password_hash)


def delete_account(database: StudyDatabase, coder_id: int) -> None:
    database.execute("DELETE FROM accounts WHERE coder_id = ?", coder_id)


def find_session_account(database: StudyDatabase, token_digest: str, current_time: float) -> Account | None:
    """Return the account that is logged in with `token_digest`, unless its session has expired by `current_time`."""
    sql = """
    SELECT id, name, is_lead FROM sessions JOIN accounts USING (coder_id) JOIN coders ON id = coder_id
    WHERE digest = ? AND expires_at > ?
    """
    for coder_id, name, is_lead in database.fetch_tuples(sql, token_digest, current_time):
        return Account(coder_id, name, bool(is_lead))
    return None


def find_session_coder(database: StudyDatabase, token_digest: str) -> tuple[int, str] | None:
    """Return the id and name of the session's coder, whatever its expiry time. For a study without accounts."""
    sql = "SELECT id, name FROM sessions JOIN coders ON id = coder_id WHERE digest = ?"
    return next(iter(database.fetch_tuples(sql, token_digest)), None)


def upsert_session(database: StudyDatabase, token_digest: str, coder_id: int, expires_at: float | None) -> None:
    """Store a session. `expires_at` is None for a name that was selected without logging in."""
    sql = "INSERT OR REPLACE INTO sessions (digest, coder_id, expires_at) VALUES (?, ?, ?)"
    database.execute(sql, token_digest, coder_id, expires_at)


def delete_session(database: StudyDatabase, token_digest: str) -> None:
    database.execute("DELETE FROM sessions WHERE digest = ?", token_digest)


def delete_coder_sessions(database: StudyDatabase, coder_id: int) -> None:
    database.execute("DELETE FROM sessions WHERE coder_id = ?", coder_id)


def delete_expired_sessions(database: StudyDatabase, current_time: float) -> None:
    """Delete the sessions that expired before `current_time`, and those that have no expiry time."""
    database.execute("DELETE FROM sessions WHERE ifnull(expires_at, 0) < ?", current_time)


def delete_all_sessions(database: StudyDatabase) -> None:
    database.execute("DELETE FROM sessions")


def count_failed_logins(database: StudyDatabase, key_digest: str) -> int:
    """Count the attempts under `key_digest`, the digest of a name or of a client's address."""
    return database.fetch_value("SELECT count(*) FROM failed_logins WHERE digest = ?", key_digest)


def insert_failed_login(database: StudyDatabase, key_digest: str, attempted_at: float) -> None:
    database.execute("INSERT INTO failed_logins (digest, at) VALUES (?, ?)", key_digest, attempted_at)


def delete_failed_logins(database: StudyDatabase, key_digest: str, attempted_at: float | None = None) -> None:
    """Delete the attempts under `key_digest`, and the one at `attempted_at` under every other key."""
    database.execute("DELETE FROM failed_logins WHERE digest = ? OR at = ?", key_digest, attempted_at)


def delete_failed_logins_before(database: StudyDatabase, cutoff_time: float) -> None:
    database.execute("DELETE FROM failed_logins WHERE at < ?", cutoff_time)
