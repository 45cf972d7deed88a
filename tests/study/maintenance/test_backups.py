import json
import shutil
import signal
import stat
import subprocess
import sys
import zipfile

import pytest

from aufeat.study.library import ingestion, media_files
from aufeat.study.maintenance import audit_log, backup_archive, backups, erasure, integrity, restoration
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage import locks
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.tables.team import account_table
from aufeat.study.workers.supervisor import JobSupervisor
from aufeat.utils import files
from tests.support.annotation_factories import make_label
from tests.support.maintenance_helpers import dump_tables, run_command, simulate_full_disk, write_dummy_file
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations, upload_media_file

MODEL_MEMBER = "models/1/model.npz"
KILLED_BACKUP_SCRIPT = """
import os, pathlib, signal, sys
from aufeat.study.maintenance import backups

def kill_midway(fraction):
    if fraction > 0.3:
        os.kill(os.getpid(), signal.SIGKILL)

backups.create_backup(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), kill_midway)
"""


def get_permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


def rewrite_archive(path, modify):
    """Rewrite the backup at `path` after `modify(members, manifest)` has changed those dictionaries."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members[backup_archive.MANIFEST_FILENAME])
    modify(members, manifest)
    members[backup_archive.MANIFEST_FILENAME] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def flip_middle_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.slow
def test_restoring_a_deleted_study_recovers_its_rows_and_its_id(study, tmp_path):
    write_dummy_file(tmp_path / "share" / "in-place.mp4")
    ingestion.add_directory(study, str(tmp_path / "share"))
    expected_tables = dump_tables(study)
    expected_id = study.id
    exit_code, output = run_command(study.directory, "backup", tmp_path / "usb")
    [backup_path] = (tmp_path / "usb").iterdir()
    assert (exit_code, get_permissions(backup_path)) == (0, 0o600)
    assert "Uploads: 2" in output and "made again" in output and "added in place (1) are not in it" in output
    study.close()
    shutil.rmtree(study.directory)

    assert run_command(tmp_path / "new", "restore", backup_path)[0] == 0
    restored = open_workspace(tmp_path / "new")
    assert (dump_tables(restored), restored.id) == (expected_tables, expected_id)
    assert get_permissions(restored.directory) == 0o700 and restored.db.journal_mode == "wal"
    assert integrity.check_integrity(restored) == integrity.IntegrityReport(media_count=3, model_count=1)
    # A browser may hold unsent edits of a media file 4 that was added after the backup.
    assert upload_media_file(restored, write_dummy_file(tmp_path / "next.mp4")) > restoration.SKIPPED_MEDIA_ID_COUNT


@pytest.mark.slow
def test_backup_is_a_snapshot_although_coders_save_during_it(study, tmp_path):
    expected_tables = dump_tables(study)
    saved_labels = []

    def save_label(fraction):
        onset = 10 * len(saved_labels)
        saved_labels.append(make_label("AU04", onset, onset + 5))
        add_annotations(study, 1, saved_labels[-1])

    backup_path = backups.create_backup(study.directory, tmp_path / "a.zip", save_label).path
    run_command(tmp_path / "new", "restore", backup_path)
    assert saved_labels
    assert dump_tables(open_workspace(tmp_path / "new")) == expected_tables


@pytest.mark.slow
def test_restore_beside_a_running_study_creates_a_separate_study(study, tmp_path):
    backup_path = backups.create_backup(study.directory).path
    add_annotations(study, 1, make_label("AU04"))
    current_tables = dump_tables(study)
    supervisor = JobSupervisor(study)
    exit_code, output = run_command(study.directory, "restore", backup_path, "--replace")
    assert exit_code == 1 and "Stop it first" in output
    exit_code, output = run_command(study.directory, "restore", backup_path)
    supervisor.stop()
    [copy] = map(open_workspace, tmp_path.glob("workspace-*"))
    assert exit_code == 0 and str(copy.directory) in output
    assert dump_tables(study) == current_tables and len(dump_tables(copy)["labels"]) == 2
    assert copy.id != study.id, "the copy would receive the edits that browsers hold for the original"
    assert copy.directory in [study_copy.path for study_copy in erasure.plan_erasure(study, "Ben").study_copies]


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_replace_keeps_the_old_workspace_and_reuses_its_arrays(demo_workspace, tmp_path, is_corrupt):
    directory = demo_workspace.directory
    expected_id = demo_workspace.id
    backed_up_tables = dump_tables(demo_workspace)
    backup_path = backups.create_backup(directory).path
    add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, make_label())
    later_tables = dump_tables(demo_workspace)
    demo_workspace.close()
    if is_corrupt:
        demo_workspace.database_path.write_bytes(b"noise" * 1000)
        assert "aufeat restore" in run_command(directory, "check")[1]

    assert run_command(directory, "restore", backup_path, "--replace")[0] == 0
    restored = open_workspace(directory)
    [replaced_directory] = tmp_path.glob("demo-before-restore-*")
    assert (dump_tables(restored), restored.id) == (backed_up_tables, expected_id)
    assert media_files.get_analyzed_media_file(restored, UNLABELLED_DEMO_MEDIA_ID).playback_path.exists()
    assert backup_path.exists()
    if not is_corrupt:
        assert dump_tables(open_workspace(replaced_directory)) == later_tables


@pytest.mark.slow
def test_replace_clears_the_cache_of_the_replaced_workspace(study):
    backup_path = backups.create_backup(study.directory).path
    study.cache.get_or_compute(CacheNamespace("test", 1), "key", lambda: "from the replaced study")
    study.close()
    restoration.restore_backup(backup_path, study.directory, should_replace=True)
    assert study.cache.count_entries() == 0


@pytest.mark.slow
def test_backup_and_restore_sync_the_directory_after_the_final_rename(study, tmp_path, monkeypatch):
    synced_listings = []
    monkeypatch.setattr(files, "_sync_directory", lambda directory: synced_listings.extend(directory.iterdir()))
    backup_path = backups.create_backup(study.directory, tmp_path / "usb").path
    assert backup_path in synced_listings
    restored_directory = restoration.restore_backup(backup_path, tmp_path / "disk" / "new").directory
    assert restored_directory in synced_listings


INVALID_BACKUPS = {
    "flipped bit": (flip_middle_bit, "is damaged"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-500]), "is damaged"),
    "empty archive": (lambda path: zipfile.ZipFile(path, "w").close(), "is not a backup"),
    "missing file": (lambda path: path.unlink(), "There is no backup"),
    "missing member": (lambda path: rewrite_archive(path, lambda members, _: members.pop(MODEL_MEMBER)), "is damaged"),
    "modified member": (
        lambda path: rewrite_archive(path, lambda members, _: members.update({MODEL_MEMBER: ""})),
        "is damaged",
    ),
    "path outside the workspace": (
        lambda path: rewrite_archive(path, lambda _, manifest: manifest["files"].update({"../x": ""})),
        "is damaged",
    ),
    "malformed manifest": (
        lambda path: rewrite_archive(path, lambda _, manifest: manifest.update(media=None)),
        "is damaged",
    ),
    "newer format": (lambda path: rewrite_archive(path, lambda _, manifest: manifest.update(format=2)), "newer aufeat"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("corrupt", "expected_message"), INVALID_BACKUPS.values(), ids=INVALID_BACKUPS)
def test_invalid_backup_is_rejected_and_changes_nothing(study, tmp_path, corrupt, expected_message):
    backup_path = backups.create_backup(study.directory, tmp_path / "usb" / "a.zip").path
    corrupt(backup_path)
    expected_tables = dump_tables(study)
    expected_paths = set(tmp_path.iterdir())
    exit_code, output = run_command(study.directory, "restore", backup_path, "--replace")
    assert exit_code == 1 and expected_message in output
    assert dump_tables(open_workspace(study.directory)) == expected_tables
    assert set(tmp_path.iterdir()) == expected_paths


def test_backup_and_restore_never_overwrite_files(study, tmp_path):
    backup_path = backups.create_backup(study.directory, tmp_path / "a.zip").path
    assert "never replaces" in run_command(study.directory, "backup", backup_path)[1]
    assert "holds other files" in run_command(tmp_path / "camera", "restore", backup_path, "--replace")[1]


def test_backup_reports_missing_and_modified_uploads(study):
    media_files.get_media_file(study, 1).source_path.unlink()
    media_files.get_media_file(study, 2).source_path.write_bytes(b"other")
    exit_code, output = run_command(study.directory, "backup")
    assert exit_code == 1 and "visit-0417.mp4 is missing" in output and "has changed" in output
    assert len(list(study.directory.glob("backups/*.zip"))) == 1


def test_backup_omits_sessions(study):
    account_table.upsert_session(study, "a-token-digest", coder_id=1, expires_at=None)
    with zipfile.ZipFile(backups.create_backup(study.directory).path) as archive:
        assert b"a-token-digest" not in archive.read("aufeat.sqlite")
    assert account_table.find_session_coder(study, "a-token-digest")


def test_backup_to_a_full_disk_leaves_no_file(study, tmp_path):
    with simulate_full_disk(1_000_000), pytest.raises(OSError):
        backups.create_backup(study.directory, tmp_path / "usb")
    assert not list((tmp_path / "usb").iterdir())


@pytest.mark.slow
def test_killed_backup_leaves_a_private_directory_that_the_next_backup_deletes(study, tmp_path):
    process = subprocess.run([sys.executable, "-c", KILLED_BACKUP_SCRIPT, study.directory, tmp_path / "usb"])
    assert process.returncode == -signal.SIGKILL
    [temp_directory] = (tmp_path / "usb").iterdir()
    assert temp_directory.name.startswith(".") and get_permissions(temp_directory) == 0o700
    assert not audit_log.list_backup_entries(study.directory)
    backups.create_backup(study.directory)
    assert not temp_directory.exists()


def test_erasure_is_refused_during_a_backup(study, monkeypatch):
    def erase_ben(fraction):
        erasure.erase_person(study, erasure.plan_erasure(study, "Ben"))

    monkeypatch.setattr(locks, "LOCK_TIMEOUT_SECONDS", 0)
    with pytest.raises(locks.LockTimeoutError, match="being backed up"):
        backups.create_backup(study.directory, on_progress=erase_ben)
    assert erasure.list_erasable_people(study) == ["Ada Lorimer", "Ben"]
