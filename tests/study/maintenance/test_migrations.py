import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import numpy as np
import pytest

from aufeat.errors import InvalidStateError, NotFoundError, StorageError
from aufeat.study.annotations import queries
from aufeat.study.library import coders, media_files, people
from aufeat.study.maintenance import backups, integrity
from aufeat.study.maintenance.startup import open_existing_workspace, open_workspace
from aufeat.study.predictors import activation, predictions, thresholds
from aufeat.study.storage import administration, paths, schema
from aufeat.study.storage.database import open_read_only
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers.supervisor import JobSupervisor
from tests.support import schema_fixtures
from tests.support.maintenance_helpers import dump_tables, read_all_files, run_command, simulate_full_disk
from tests.support.workspace_helpers import run_queued_jobs

FIXTURE_PATHS = sorted(schema_fixtures.FIXTURE_DIRECTORY.glob("*.zip"))
# SQLite changes a column by rebuilding its table. Labels refer to this table's rows, and deletions cascade.
REBUILD_MEDIA_TABLE_SQL = """
{create_new_media};
INSERT INTO new_media SELECT * FROM media;
DROP TABLE media;
ALTER TABLE new_media RENAME TO media;
CREATE TABLE added_table (a);
"""
ADD_FUTURE_MIGRATION_SCRIPT = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('aufeat', '9999_future')")
if sys.argv[2] == "close":
    connection.close()
else:
    os._exit(0)
"""


@pytest.fixture
def migrations_directory(study, tmp_path, monkeypatch):
    """A copy of `db/` that aufeat uses in place of its own, once `study` has been created."""
    directory = shutil.copytree(schema.get_resource_directory("db"), tmp_path / "db")
    monkeypatch.setattr(schema, "get_resource_directory", lambda name: directory)
    return directory


@pytest.fixture(params=FIXTURE_PATHS, ids=lambda path: path.stem)
def old_workspace_directory(request, tmp_path):
    """The unopened workspace of each released schema."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path / "old")
    return tmp_path / "old"


def count_rows_by_table(database):
    table_names = administration.list_table_names(database)
    return {name: database.fetch_value(f"SELECT count(*) FROM {name}") for name in table_names}


def test_every_migration_has_a_fixture():
    script_names = [script.stem for script in schema.list_migration_scripts()]
    assert [path.stem for path in FIXTURE_PATHS] == script_names, "run: python -m tests.support.schema_fixtures"


@pytest.mark.slow
def test_workspace_of_each_schema_opens_with_all_its_data(old_workspace_directory, workspace):
    with open_read_only(paths.get_database_path(old_workspace_directory)) as database:
        original_row_counts = count_rows_by_table(database)
    migrated = open_workspace(old_workspace_directory)

    schema_sql = "SELECT sql FROM sqlite_master ORDER BY name"
    assert migrated.fetch_column(schema_sql) == workspace.fetch_column(schema_sql), "a released migration was edited"
    row_counts = count_rows_by_table(migrated)
    assert [name for name, row_count in original_row_counts.items() if row_counts[name] < row_count] == []
    [media_file] = media_files.search_media_files(migrated)
    annotations_by_coder = queries.load_annotations_by_coder(migrated, media_file.id, 0)
    drawn = annotations_by_coder[coders.get_or_create_coder_id(migrated, "Coder A")]
    imported = annotations_by_coder[coders.get_or_create_coder_id(migrated, "Coder B")]
    for field_name, expected_value in schema_fixtures.LABEL_FIELDS.items():
        assert getattr(drawn.labels[0], field_name) == expected_value
    assert (drawn.coverage_intervals[0].frame_range, imported.labels[0].frame_range) == ((0, 5), (2, 3))
    assert people.get_person_names_by_face(migrated, media_file.id) == {0: schema_fixtures.PERSON_NAME}
    assert integrity.check_integrity(migrated).errors == []


@pytest.mark.slow
def test_adopted_model_of_each_schema_scores_its_code_and_no_other(old_workspace_directory):
    schema_fixtures.fill_zeroed_arrays(paths.get_model_directory(old_workspace_directory, 1) / "model.npz")
    migrated = open_workspace(old_workspace_directory)
    media_files.requeue_missing_analyses(migrated)
    run_queued_jobs(migrated)
    [media_file] = media_files.list_analyzed_media_files(migrated)

    def predict_probabilities():
        prediction = predictions.predict_face(migrated, media_file, 0, activation.load_active_predictor(migrated))
        return dict(zip(prediction.codes, prediction.predictions.probability.T, strict=True))

    assert activation.get_active_models(migrated)["AU12"] == 1
    assert activation.get_model_snapshot(migrated)["AU12"] == (1, pytest.approx(schema_fixtures.CUSTOM_THRESHOLD))
    assert thresholds.get_codes_with_custom_threshold(migrated) == {"AU12"}
    adopted = predict_probabilities()
    activation.delete_model(migrated, 1)
    starter = predict_probabilities()
    assert len(adopted["AU12"]) == schema_fixtures.FRAME_COUNT and np.isfinite(adopted["AU12"]).all()
    assert [code for code in starter if not np.allclose(adopted[code], starter[code], equal_nan=True)] == ["AU12"]


@pytest.mark.slow
def test_migration_keeps_every_row_and_its_backup_restores_the_old_schema(study, migrations_directory):
    original_tables = dump_tables(study)
    create_new_media = study.db["media"].schema.replace("media", "new_media", 1)
    script_path = migrations_directory / "9000_rebuild.sql"
    script_path.write_text(REBUILD_MEDIA_TABLE_SQL.format(create_new_media=create_new_media))
    study.close()

    open_workspace(study.directory).close()
    migrated_tables = dump_tables(open_workspace(study.directory))
    assert migrated_tables.pop("added_table") == []
    assert [name for name, rows in migrated_tables.items() if rows != original_tables[name]] == ["_sqlite_migrations"]
    [pre_migration_backup_path] = study.directory.glob("backups/before-9000_rebuild-*.zip")
    newer_backup_path = backups.create_backup(study.directory).path

    script_path.unlink()
    assert "newer aufeat" in run_command(study.directory, "restore", newer_backup_path, "--replace")[1]
    assert run_command(study.directory, "restore", pre_migration_backup_path, "--replace")[0] == 0
    restored = open_workspace(study.directory)
    assert dump_tables(restored) == original_tables
    assert integrity.check_integrity(restored).errors == []


@pytest.mark.parametrize("failing_sql", ["CREATE TABLE partial (a); NOT SQL;", "DELETE FROM media;"])
def test_failed_migration_is_rolled_back_with_the_earlier_pending_ones(study, migrations_directory, failing_sql):
    expected_tables = dump_tables(study)
    (migrations_directory / "9000_valid.sql").write_text("CREATE TABLE added_table (a);")
    (migrations_directory / "9001_failing.sql").write_text(failing_sql)
    with pytest.raises(StorageError, match="could not be upgraded, and is unchanged"):
        open_workspace(study.directory)
    assert dump_tables(study) == expected_tables


def test_migration_requires_a_stopped_app_and_a_backup(study, migrations_directory):
    supervisor = JobSupervisor(study)
    (migrations_directory / "9000_valid.sql").write_text("CREATE TABLE added_table (a);")
    with pytest.raises(InvalidStateError, match="older aufeat is running"):
        open_workspace(study.directory)
    supervisor.stop()
    with simulate_full_disk(1_000_000), pytest.raises(StorageError, match="could not be backed up"):
        open_workspace(study.directory)
    assert "added_table" not in administration.list_table_names(study)


def test_only_open_workspace_creates_or_migrates(study, migrations_directory, tmp_path):
    (migrations_directory / "9000_valid.sql").write_text("CREATE TABLE added_table (a);")
    assert "added_table" not in administration.list_table_names(Workspace(study.directory))
    assert "added_table" in administration.list_table_names(open_existing_workspace(study.directory))
    Workspace(tmp_path / "absent")
    with pytest.raises(NotFoundError, match="There is no study"):
        open_existing_workspace(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(
    ("writer_exit", "has_wal_index"), [("close", False), ("crash", True), ("crash", False)], ids=str
)
def test_newer_database_is_rejected_without_changing_a_byte(study, writer_exit, has_wal_index):
    study.close()
    subprocess.run([sys.executable, "-c", ADD_FUTURE_MIGRATION_SCRIPT, study.database_path, writer_exit], check=True)
    for lock_path in study.directory.glob("*.lock"):
        lock_path.unlink()
    if not has_wal_index:
        (study.directory / "aufeat.sqlite-shm").unlink(missing_ok=True)
    expected_files = read_all_files(study.directory)
    for arguments in ["check"], ["backup"], ["erase", "Ben", "--yes"], ["imports"]:
        assert "newer aufeat" in run_command(study.directory, *arguments)[1]
    with pytest.raises(StorageError, match="newer aufeat"):
        open_workspace(study.directory)
    assert read_all_files(study.directory) == expected_files


def test_empty_or_foreign_database_is_not_initialized_as_a_new_study(study):
    study.close()
    study.database_path.write_bytes(b"")
    assert "missing or empty" in run_command(study.directory, "check")[1]
    with closing(sqlite3.connect(study.database_path)) as connection:
        connection.execute("CREATE TABLE recipes (a)")
    assert "not a database of aufeat's" in run_command(study.directory, "check")[1]
