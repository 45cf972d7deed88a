"""The audit log: where copies of a study were written, and when people were erased.

It is a JSON Lines file and not a table, so that it outlives a corrupt database. Writers hold the maintenance lock.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from aufeat.study.storage import paths
from aufeat.utils.files import write_atomically


class AuditEntryKind(StrEnum):
    BACKUP = "backup"
    TEMP_DIRECTORY = "unfinished"
    """The directory of a backup or restore that is in progress, or that was interrupted."""
    WORKSPACE_COPY = "folder"
    """A workspace that a restore created or replaced."""
    ERASURE = "erasure"


@dataclass(frozen=True)
class AuditEntry:
    kind: AuditEntryKind
    timestamp: str
    path: str = ""
    """Empty for an erasure."""
    person_id: int | None = None
    """The erased person. Their name is never logged."""
    model_ids: tuple[int, ...] = ()
    """The models that had been trained on the erased person."""
    media_ids: tuple[int, ...] = ()
    """The erased person's media files, which a backup may hold under another person's name, or none."""
    is_pre_migration: bool = False
    """The backup was made before a migration, and has no uploads."""


class _StoredAuditEntry(BaseModel):
    """Validates a stored entry. The field names are the file format."""

    kind: AuditEntryKind
    at: str
    path: str = ""
    person: int | None = None
    models: tuple[int, ...] = ()
    media: tuple[int, ...] = ()
    before_upgrade: bool = False


def encode_entry(entry: AuditEntry) -> dict[str, Any]:
    """Return the JSON object that stores `entry` in the audit log and in a backup's manifest."""
    return {
        "kind": entry.kind.value,
        "at": entry.timestamp,
        "path": entry.path,
        "person": entry.person_id,
        "models": list(entry.model_ids),
        "media": list(entry.media_ids),
        "before_upgrade": entry.is_pre_migration,
    }


def decode_entry(encoded: object) -> AuditEntry:
    """Invert `encode_entry`. Raise ValueError if `encoded` is malformed."""
    stored = _StoredAuditEntry.model_validate(encoded)
    return AuditEntry(
        kind=stored.kind,
        timestamp=stored.at,
        path=stored.path,
        person_id=stored.person,
        model_ids=stored.models,
        media_ids=stored.media,
        is_pre_migration=stored.before_upgrade,
    )


def read_entries(workspace_directory: Path) -> list[AuditEntry]:
    """Return the entries, oldest first and with absolute paths. Lines that cannot be parsed are skipped."""
    try:
        lines = paths.get_audit_log_path(workspace_directory).read_bytes().splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []
    entries = []
    for line in lines:
        with suppress(ValueError):
            entry = decode_entry(json.loads(line))
            if entry.path:
                entry = replace(entry, path=str(workspace_directory / entry.path))
            entries.append(entry)
    return entries


def read_permanent_entries(workspace_directory: Path) -> list[AuditEntry]:
    """Return the entries that a copy of the study inherits: all but those of temporary directories."""
    return [entry for entry in read_entries(workspace_directory) if entry.kind != AuditEntryKind.TEMP_DIRECTORY]


def list_backup_entries(workspace_directory: Path) -> list[AuditEntry]:
    """Return the entries of backups, newest first."""
    return [entry for entry in reversed(read_entries(workspace_directory)) if entry.kind == AuditEntryKind.BACKUP]


def write_entries(workspace_directory: Path, entries: Iterable[AuditEntry]) -> None:
    """Replace the log by the distinct `entries`. Paths in the workspace are made relative, so that it can be moved."""
    lines = []
    for entry in sorted(set(entries), key=lambda entry: entry.timestamp):
        if entry.path and Path(entry.path).is_relative_to(workspace_directory):
            entry = replace(entry, path=Path(entry.path).relative_to(workspace_directory).as_posix())
        lines.append(json.dumps(encode_entry(entry)) + "\n")
    with write_atomically(paths.get_audit_log_path(workspace_directory)) as temp_path:
        temp_path.write_text("".join(lines), encoding="utf-8")


def append_entry(workspace_directory: Path, entry: AuditEntry) -> None:
    write_entries(workspace_directory, [*read_entries(workspace_directory), entry])
