"""The `people` table, and `removed_files`, which records each person's files that have left the library."""

from aufeat.study.storage.database import StudyDatabase
from aufeat.study.storage.tables.library.media_table import MediaProvenance

_IS_REFERENCED = """
id IN (SELECT person_id FROM faces WHERE person_id NOT NULL UNION SELECT person_id FROM removed_files)
"""


def find_person_id(database: StudyDatabase, name: str) -> int | None:
    """Return the id of the person whose name equals `name`, ignoring case."""
    if name.isascii():
        return database.fetch_value("SELECT id FROM people WHERE name = ?", name)
    # SQLite ignores case in ASCII letters only.
    rows = database.fetch_tuples("SELECT id, name FROM people")
    return next((person_id for person_id, stored_name in rows if stored_name.casefold() == name.casefold()), None)


def get_referenced_person_names(database: StudyDatabase) -> dict[int, str]:
    """Return the names, by id and in order of name, of the people who have a face or a removed file."""
    return dict(database.fetch_tuples(f"SELECT id, name FROM people WHERE {_IS_REFERENCED} ORDER BY name"))


def insert_person(database: StudyDatabase, name: str) -> int:
    """Add a person, and return their id."""
    return database.execute_insert("INSERT INTO people (name) VALUES (?)", name)


def delete_person(database: StudyDatabase, person_id: int) -> None:
    """Delete a person whom no face refers to, and the records of their removed files."""
    database.execute("DELETE FROM people WHERE id = ?", person_id)


def delete_unreferenced_people(database: StudyDatabase) -> None:
    database.execute(f"DELETE FROM people WHERE NOT {_IS_REFERENCED}")


def record_removed_file(database: StudyDatabase, media_id: int) -> None:
    """Record a media file under each of its named people, before its row is deleted. Demo files are skipped."""
    sql = """
    INSERT INTO removed_files (person_id, media_id, content_hash, added_at)
    SELECT DISTINCT person_id, id, content_hash, added_at FROM media JOIN faces ON media_id = id
    WHERE id = ? AND person_id NOT NULL AND NOT is_demo
    """
    database.execute(sql, media_id)


def list_removed_files(database: StudyDatabase, person_id: int) -> list[MediaProvenance]:
    """Return a person's removed files. Their names and paths are not stored, and are empty."""
    sql = "SELECT media_id, '', '', content_hash, added_at FROM removed_files WHERE person_id = ?"
    return [MediaProvenance(*row) for row in database.fetch_tuples(sql, person_id)]
