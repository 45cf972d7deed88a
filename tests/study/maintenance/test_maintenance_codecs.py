"""The literals here were written by aufeat 0.1.0. They must stay readable, and be written in the same form."""

import json
from pathlib import Path

from aufeat.study.maintenance import audit_log, backup_archive
from aufeat.study.maintenance.audit_log import AuditEntry, AuditEntryKind
from aufeat.study.storage import paths

AUDIT_LOG = """\
{"kind": "backup", "at": "2027-01-01T10:00:00.000+00:00", "path": "backups/a.zip", "person": null, "models": [], \
"media": [], "before_upgrade": true}
{"kind": "unfinished", "at": "2027-01-02T10:00:00.000+00:00", "path": "/usb/.aufeat-unfinished-x", "person": null, \
"models": [], "media": [], "before_upgrade": false}
{"kind": "folder", "at": "2027-01-03T10:00:00.000+00:00", "path": "/data/copy", "person": null, "models": [], \
"media": [], "before_upgrade": false}
{"kind": "erasure", "at": "2027-01-04T10:00:00.000+00:00", "path": "", "person": 3, "models": [1], "media": [4, 5], \
"before_upgrade": false}
"""


def test_audit_log_round_trips_byte_for_byte(tmp_path):
    log_path = paths.get_audit_log_path(tmp_path)
    log_path.write_text(AUDIT_LOG)
    entries = audit_log.read_entries(tmp_path)
    assert [entry.kind for entry in entries] == list(AuditEntryKind)
    assert (entries[0].path, entries[0].is_pre_migration) == (str(tmp_path / "backups" / "a.zip"), True)
    assert entries[-1] == AuditEntry(
        AuditEntryKind.ERASURE, "2027-01-04T10:00:00.000+00:00", person_id=3, model_ids=(1,), media_ids=(4, 5)
    )
    audit_log.write_entries(tmp_path, entries)
    assert log_path.read_text() == AUDIT_LOG


def test_audit_log_skips_malformed_lines(tmp_path):
    malformed_lines = b'{"kind": "backup", "at\n[]\n{"kind": "unknown", "at": ""}\n\xff\xfe\xfd\n'
    paths.get_audit_log_path(tmp_path).write_bytes(malformed_lines + AUDIT_LOG.encode())
    assert len(audit_log.read_entries(tmp_path)) == 4


def test_manifest_round_trips():
    encoded = {
        "format": 1,
        "study": "0123",
        "root": "/data/study",
        "made_at": "2027-01-05T10:00:00.000+00:00",
        "files": {"aufeat.sqlite": "aa", "models/1/model.npz": "bb", "media/cc.mp4": "cc"},
        "media": ["cc", "dd"],
        "ledger": [json.loads(line) for line in AUDIT_LOG.splitlines()],
    }
    manifest = backup_archive.decode_manifest(encoded)
    assert (manifest.study_id, manifest.workspace_directory) == ("0123", Path("/data/study"))
    assert (manifest.content_hashes, manifest.audit_entries[-1].person_id) == (["cc", "dd"], 3)
    assert json.dumps(backup_archive.encode_manifest(manifest)) == json.dumps(encoded)
