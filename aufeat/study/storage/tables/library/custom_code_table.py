"""The `own_codes` table: a study's custom codes, beside those of FACS."""

from aufeat.study.storage.database import StudyDatabase


def get_custom_codes(database: StudyDatabase) -> dict[str, str]:
    """Return each custom code's description, in the order in which the codes were added."""
    return dict(database.fetch_tuples("SELECT code, reminder FROM own_codes ORDER BY rowid"))


def upsert_custom_code(database: StudyDatabase, code: str, description: str) -> None:
    sql = """
    INSERT INTO own_codes (code, reminder) VALUES (?, ?) ON CONFLICT (code) DO UPDATE SET reminder = excluded.reminder
    """
    database.execute(sql, code, description)


def delete_custom_code(database: StudyDatabase, code: str) -> None:
    database.execute("DELETE FROM own_codes WHERE code = ?", code)
