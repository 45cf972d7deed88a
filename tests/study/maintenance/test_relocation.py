import os
import sqlite3
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from aufeat.errors import AlreadyExistsError, InvalidInputError, StorageError
from aufeat.study.library import ingestion
from aufeat.study.maintenance import audit_log, backups, relocation, restoration
from aufeat.study.maintenance.startup import open_existing_workspace, open_workspace
from aufeat.study.storage import location, paths
from aufeat.study.storage.database import format_database_uri, open_read_only
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.workspace import WORKSPACE_ENVIRONMENT_VARIABLE, get_default_workspace_directory
from tests.support.maintenance_helpers import run_command, write_dummy_file


def mock_mount(monkeypatch, directory, file_system, options="rw"):
    mounts = [
        SimpleNamespace(mountpoint=directory.anchor, fstype="ext4", opts="rw"),
        SimpleNamespace(mountpoint=str(directory), fstype=file_system, opts=options),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: mounts)


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("path", "expected_service"),
    [
        (PureWindowsPath(r"C:\Users\jo\OneDrive - Leiden University\study"), "OneDrive"),
        (PureWindowsPath(r"G:\My Drive\study"), "Google Drive"),
        (PurePosixPath("/Users/jo/Library/CloudStorage/GoogleDrive-jo@example.org/study"), "Google Drive"),
        (PurePosixPath("/Users/jo/Library/Mobile Documents/com~apple~CloudDocs/study"), "iCloud"),
        (PurePosixPath("/home/jo/Dropbox (Lab)/study"), "Dropbox"),
        (PurePosixPath("/home/jo/onedriver/box/study"), None),
    ],
)
def test_synced_directory_is_recognized_by_name(path, expected_service):
    assert location.find_sync_service_by_name(path) == expected_service


def test_renamed_synced_directory_is_recognized_by_its_marker(tmp_path):
    (tmp_path / "lab" / ".dropbox.cache").mkdir(parents=True)
    assert "Dropbox" in location.describe_unsafe_location(tmp_path / "lab" / "studies" / "one")
    assert location.describe_unsafe_location(tmp_path / "other") is None


@pytest.mark.parametrize(
    ("path", "is_unc"),
    [(r"\\server\lab\x", True), (r"\\?\UNC\server\lab\x", True), (r"\\?\C:\x", False), (r"C:\x", False)],
)
def test_unc_path_is_recognized(path, is_unc):
    assert location.is_unc_path(PureWindowsPath(path)) == is_unc


def test_database_uri_has_no_authority(tmp_path):
    assert format_database_uri(PureWindowsPath(r"\\server\lab\a b.sqlite")) == "file:////server/lab/a%20b.sqlite"
    assert format_database_uri(PureWindowsPath(r"C:\lab\a.sqlite")) == "file:///C:/lab/a.sqlite"
    workspace = open_workspace(tmp_path / "é #1 50%")
    with open_read_only(workspace.database_path) as database:
        assert setting_table.find_study_id(database) == workspace.id


@pytest.mark.parametrize(("file_system", "options"), [("nfs4", ""), ("cifs", ""), ("smbfs", ""), ("NTFS", "rw,remote")])
def test_workspace_is_not_created_on_a_network_share(tmp_path, monkeypatch, file_system, options):
    mock_mount(monkeypatch, tmp_path / "share", file_system, options)
    with pytest.raises(StorageError, match="network share"):
        open_workspace(tmp_path / "share" / "study")
    assert not (tmp_path / "share").exists()


def test_workspace_on_a_share_is_refused_and_moved_with_every_file(workspace, tmp_path_factory, monkeypatch):
    source_directory = workspace.directory
    home_directory = tmp_path_factory.mktemp("home")
    backup_path = backups.create_backup(source_directory).path
    write_dummy_file(source_directory / "arrays" / "chunk.npy")
    setting_table.set_port(workspace, 8555)  # This connection stays open, so the edit is only in the write-ahead log.
    mock_mount(monkeypatch, source_directory, "nfs")
    monkeypatch.setattr(Path, "home", lambda: home_directory)
    with pytest.raises(StorageError, match="aufeat move --workspace"):
        open_existing_workspace(source_directory)
    with pytest.raises(StorageError, match="network share"):
        restoration.restore_backup(backup_path, source_directory / "restored")
    assert backups.create_backup(source_directory, home_directory / "backups").path.exists()

    exit_code, output = run_command(source_directory, "move")
    assert exit_code == 0, output
    moved = open_existing_workspace(home_directory / source_directory.name)
    assert (moved.id, setting_table.find_port(moved)) == (workspace.id, 8555)
    for name in "arrays", "backups":
        assert read_files(moved.directory / name) == read_files(source_directory / name)
    logged_paths = {Path(entry.path) for entry in audit_log.read_entries(moved.directory)}
    assert {source_directory, paths.get_backups_directory(moved.directory) / backup_path.name} <= logged_paths
    for use_original in open_workspace, backups.create_backup:
        with pytest.raises(StorageError, match="has been moved"):
            use_original(source_directory)
    monkeypatch.setenv(WORKSPACE_ENVIRONMENT_VARIABLE, str(source_directory))
    assert get_default_workspace_directory() == moved.directory


def test_file_added_in_place_from_within_the_workspace_refers_to_its_copy(workspace, tmp_path_factory):
    inner_path, outer_path = workspace.directory / "inner.mp4", tmp_path_factory.mktemp("videos") / "outer.mp4"
    for path in inner_path, outer_path:
        path.write_bytes(path.name.encode())
        ingestion.add_files_in_place(workspace, [(path, path.name, "")])
    target_directory = relocation.move_workspace(workspace.directory, tmp_path_factory.mktemp("local")).target_directory
    moved_paths = media_table.get_media_paths(open_existing_workspace(target_directory))
    assert moved_paths == {str(target_directory / "inner.mp4"), str(outer_path)}


def test_failed_move_leaves_the_original_in_use(workspace, tmp_path_factory):
    parent_directory = tmp_path_factory.mktemp("target")
    with pytest.raises(InvalidInputError, match="OneDrive"):
        relocation.move_workspace(workspace.directory, parent_directory / "OneDrive" / "study")
    with pytest.raises(StorageError, match="Nothing was moved"):
        relocation.move_workspace(
            workspace.directory, parent_directory / "study", lambda _: setting_table.regenerate_study_id(workspace)
        )
    assert list(parent_directory.iterdir()) == []
    write_dummy_file(parent_directory / "notes.txt")
    with pytest.raises(AlreadyExistsError):
        relocation.move_workspace(workspace.directory, parent_directory)
    open_existing_workspace(workspace.directory)


def test_read_only_workspace_is_backed_up_to_another_directory(workspace, tmp_path_factory, monkeypatch):
    output_directory = tmp_path_factory.mktemp("backups")
    setting_table.set_port(workspace, 8555)
    workspace.close()
    paths.get_maintenance_lock_path(workspace.directory).unlink(missing_ok=True)
    expected_files = read_files(workspace.directory)

    def refuse_entry(*_):
        raise PermissionError

    # The root user ignores permissions, so they are mocked.
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda path, mode: not Path(path).is_relative_to(workspace.directory))
        patch.setattr(audit_log, "append_entry", refuse_entry)
        with pytest.raises(StorageError, match="read-only"):
            backups.create_backup(workspace.directory)
        result = backups.create_backup(workspace.directory, output_directory)
    assert read_files(workspace.directory) == expected_files
    restored_directory = restoration.restore_backup(result.path, output_directory / "restored").directory
    with closing(sqlite3.connect(paths.get_database_path(restored_directory))) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
