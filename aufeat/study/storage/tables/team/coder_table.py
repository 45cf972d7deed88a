"""The `coders` table. The consensus is the coder with id -1."""

from aufeat.study.storage.database import StudyDatabase


def get_coder_names(database: StudyDatabase) -> dict[int, str]:
    """Return every coder's name by id, in order of name."""
    return dict(database.fetch_tuples("SELECT id, name FROM coders ORDER BY name"))


def find_coder_id(database: StudyDatabase, name: str) -> int | None:
    """Return the id of the coder whose name equals `name`, ignoring case."""
    if name.isascii():
        return database.fetch_value("SELECT id FROM coders WHERE name = ?", name)
    # SQLite ignores case in ASCII letters only.
    rows = database.fetch_tuples("SELECT id, name FROM coders")
    return next((coder_id for coder_id, stored_name in rows if stored_name.casefold() == name.casefold()), None)


def insert_coder(database: StudyDatabase, name: str) -> int:
    """Add a coder, and return their id."""
    return database.execute_insert("INSERT INTO coders (name) VALUES (?)", name)
