"""Static checks that SQL stays in `aufeat.study.storage`, and that one module writes each table."""

import ast
import re
from collections import defaultdict

import pytest

from aufeat.study.storage import administration
from aufeat.utils.files import PACKAGE_DIRECTORY

STORAGE_DIRECTORY = PACKAGE_DIRECTORY / "study" / "storage"
TABLES_DIRECTORY = STORAGE_DIRECTORY / "tables"
WRITE_PATTERN = re.compile(r"\b(?:(?:INSERT|REPLACE)(?: OR \w+)?\s+INTO|(?<!DO )UPDATE|DELETE\s+FROM)\s+(\w*)")
SQL_PATTERN = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA|VACUUM|WHERE|JOIN|ORDER BY)\b\s")
QUERY_ATTRIBUTES = {
    "db",
    "execute",
    "execute_insert",
    "execute_many",
    "fetch_column",
    "fetch_rows",
    "fetch_tuples",
    "fetch_value",
    "transform_column",
}


def iter_strings(source):
    """Yield the string literals of Python `source`, including the literal parts of f-strings."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def find_written_tables(source):
    """Return the tables that `source` writes. A table whose name is interpolated appears as the empty string."""
    return {table_name for text in iter_strings(source) for table_name in WRITE_PATTERN.findall(text)}


def find_database_access(source):
    """Return the SQL strings in `source`, and its uses of the query primitives."""
    attributes = {node.attr for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)}
    return [text for text in iter_strings(source) if SQL_PATTERN.search(text)] + sorted(attributes & QUERY_ATTRIBUTES)


def test_each_table_is_written_by_exactly_one_table_module(workspace):
    writers_by_table = defaultdict(list)
    for path in STORAGE_DIRECTORY.rglob("*.py"):
        for table_name in find_written_tables(path.read_text(encoding="utf-8")):
            writers_by_table[table_name].append(path)
    assert writers_by_table.keys() == set(administration.list_table_names(workspace)) - {"_sqlite_migrations"}
    for table_name, writer_paths in writers_by_table.items():
        assert [path.is_relative_to(TABLES_DIRECTORY) for path in writer_paths] == [True], (
            f"{table_name}: {writer_paths}"
        )


@pytest.mark.slow
def test_no_module_outside_storage_queries_the_database():
    access_by_path = {
        path: find_database_access(path.read_text(encoding="utf-8"))
        for path in PACKAGE_DIRECTORY.rglob("*.py")
        if not path.is_relative_to(STORAGE_DIRECTORY)
    }
    assert len(access_by_path) > 100
    assert {path: access for path, access in access_by_path.items() if access} == {}


@pytest.mark.parametrize(
    ("source", "expected_tables"),
    [
        ('sql = "INSERT OR REPLACE INTO jobs (id) VALUES (?)"', {"jobs"}),
        ('sql = "INSERT INTO effort VALUES (?) ON CONFLICT DO UPDATE SET seconds = 0"', {"effort"}),
        ('sql = f"UPDATE media SET name = ? WHERE {condition}"', {"media"}),
        ('sql = f"DELETE FROM {table}"', {""}),
        ('sql = "SELECT id FROM media"', set()),
    ],
)
def test_detectors_recognize_sql(source, expected_tables):
    assert find_written_tables(source) == expected_tables
    assert find_database_access(source)
