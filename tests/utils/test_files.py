import os

import pytest

from aufeat.utils.files import find_unique_path, write_atomically


@pytest.fixture
def sync_log(tmp_path, monkeypatch):
    """For each fsync, the inode that was synced, and whether `tmp_path / "new" / "file"` existed at that time."""
    entries = []
    path = tmp_path / "new" / "file"
    monkeypatch.setattr(os, "fsync", lambda descriptor: entries.append((os.fstat(descriptor).st_ino, path.exists())))
    return entries


def test_durable_write_syncs_the_file_before_the_rename_and_the_directory_after(tmp_path, sync_log):
    path = tmp_path / "new" / "file"
    with write_atomically(path) as temp_path:
        temp_path.write_text("content")
    assert sync_log == [(tmp_path.stat().st_ino, False), (path.stat().st_ino, False), (path.parent.stat().st_ino, True)]


def test_non_durable_write_syncs_nothing(tmp_path, sync_log):
    path = tmp_path / "new" / "file"
    with write_atomically(path, durable=False) as temp_path:
        temp_path.write_text("content")
    assert path.read_text() == "content"
    assert sync_log == []


def test_failed_write_keeps_the_old_content_and_leaves_no_temporary_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="disk is full"), write_atomically(path) as temp_path:
        temp_path.write_text("partial")
        raise OSError("the disk is full")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_unique_path_gets_the_first_free_number(tmp_path):
    for expected_name in "backup.zip", "backup-2.zip", "backup-3.zip":
        path = find_unique_path(tmp_path / "backup.zip")
        assert path.name == expected_name
        path.touch()
