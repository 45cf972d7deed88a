"""The backup format: a ZIP archive of a workspace's files, with a manifest that gives the SHA-256 of each."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from pydantic import BaseModel

from aufeat.errors import FileFormatError, NotFoundError
from aufeat.study.maintenance.audit_log import AuditEntry, decode_entry, encode_entry
from aufeat.study.storage import paths
from aufeat.utils.files import create_directory, sync_to_disk
from aufeat.utils.progress import ProgressCallback, ignore_progress

FORMAT_VERSION = 1
MANIFEST_FILENAME = "aufeat-backup.json"
MAX_MANIFEST_BYTES = 10**9
COPY_BLOCK_BYTES = 2**20
OWNER_ONLY_FILE_MODE = 0o600
# What zipfile and the manifest's decoder raise for a corrupt archive.
_CORRUPTION_ERRORS = zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValueError

ByteCountCallback = Callable[[int], None]


@dataclass(frozen=True)
class BackupManifest:
    study_id: str | None
    workspace_directory: Path
    """Where the workspace was when it was backed up."""
    created_at: str
    digest_by_member: dict[str, str]
    """The SHA-256 of each archived file, by its POSIX path relative to the workspace."""
    content_hashes: list[str]
    """Of all the library's media files, archived or not."""
    audit_entries: list[AuditEntry]


class _StoredManifest(BaseModel):
    """Validates a stored manifest. The field names are the file format."""

    format: Literal[1]
    study: str | None
    root: str
    made_at: str
    files: dict[str, str]
    media: list[str]
    ledger: list[Any]


def encode_manifest(manifest: BackupManifest) -> dict[str, Any]:
    return {
        "format": FORMAT_VERSION,
        "study": manifest.study_id,
        "root": str(manifest.workspace_directory),
        "made_at": manifest.created_at,
        "files": manifest.digest_by_member,
        "media": manifest.content_hashes,
        "ledger": [encode_entry(entry) for entry in manifest.audit_entries],
    }


def decode_manifest(encoded: object) -> BackupManifest:
    """Invert `encode_manifest`. Raise ValueError if `encoded` is malformed, or lists a file that no backup holds."""
    stored = _StoredManifest.model_validate(encoded)
    if paths.DATABASE_FILENAME not in stored.files or not all(map(paths.is_backup_member, stored.files)):
        raise ValueError("the manifest lacks the database, or lists a file that is not part of a workspace")
    return BackupManifest(
        study_id=stored.study,
        workspace_directory=Path(stored.root),
        created_at=stored.made_at,
        digest_by_member=stored.files,
        content_hashes=stored.media,
        audit_entries=[decode_entry(entry) for entry in stored.ledger],
    )


def write_members(
    archive_path: Path, source_by_member: Mapping[str, Path], total_bytes: int, on_progress: ProgressCallback
) -> dict[str, str]:
    """Create an archive of the files in `source_by_member`, and return the SHA-256 of each that still existed."""
    on_bytes = _create_byte_counter(total_bytes, on_progress)
    digest_by_member = {}
    archive_path.touch(OWNER_ONLY_FILE_MODE)
    with zipfile.ZipFile(archive_path, "w") as archive:
        for member_name, source_path in source_by_member.items():
            member = zipfile.ZipInfo(member_name)
            member.external_attr = OWNER_ONLY_FILE_MODE << 16
            is_compressible = member_name == paths.DATABASE_FILENAME
            member.compress_type = zipfile.ZIP_DEFLATED if is_compressible else zipfile.ZIP_STORED
            with (
                suppress(FileNotFoundError),
                source_path.open("rb") as source,
                archive.open(member, "w", force_zip64=True) as destination,
            ):
                digest_by_member[member_name] = _copy_and_hash(source, destination, on_bytes)
    return digest_by_member


def append_manifest(archive_path: Path, manifest: BackupManifest) -> None:
    with zipfile.ZipFile(archive_path, "a") as archive:
        archive.writestr(MANIFEST_FILENAME, json.dumps(encode_manifest(manifest), indent=1), zipfile.ZIP_DEFLATED)


def read_manifest(archive_path: Path) -> BackupManifest:
    """Return a backup's manifest. Raise NotFoundError or FileFormatError if it is missing, corrupt or too new."""
    with _open_archive(archive_path) as archive:
        with archive.open(MANIFEST_FILENAME) as file:
            encoded = json.loads(file.read(MAX_MANIFEST_BYTES))
        format_version = encoded.get("format") if isinstance(encoded, dict) else None
        if isinstance(format_version, int) and format_version > FORMAT_VERSION:
            raise FileFormatError(f"{archive_path.name} was made by a newer aufeat. Upgrade aufeat to restore it.")
        return decode_manifest(encoded)


def get_uncompressed_bytes(archive_path: Path) -> int:
    with _open_archive(archive_path) as archive:
        return sum(member.file_size for member in archive.infolist())


def verify_archive(
    archive_path: Path, output_directory: Path | None = None, on_progress: ProgressCallback = ignore_progress
) -> None:
    """Check every member against the manifest, and extract it if `output_directory` is given.

    Raise FileFormatError if a member is missing or has changed.
    """
    manifest = read_manifest(archive_path)
    on_bytes = _create_byte_counter(get_uncompressed_bytes(archive_path), on_progress)
    with _open_archive(archive_path) as archive:
        for member_name, expected_digest in manifest.digest_by_member.items():
            with archive.open(member_name) as source:
                if output_directory:
                    digest = _extract_member(source, output_directory / member_name, on_bytes)
                else:
                    digest = _copy_and_hash(source, None, on_bytes)
            if digest != expected_digest:
                raise ValueError(f"the SHA-256 of {member_name} differs from the manifest's")
    if output_directory:
        for directory in {(output_directory / member_name).parent for member_name in manifest.digest_by_member}:
            sync_to_disk(directory)


@contextmanager
def _open_archive(archive_path: Path) -> Iterator[zipfile.ZipFile]:
    """Yield the archive, and convert any of `_CORRUPTION_ERRORS` in the block to FileFormatError."""
    if not archive_path.is_file():
        raise NotFoundError(
            f"There is no backup at {archive_path}. Name its .zip file, and check that its drive is connected."
        )
    try:
        with zipfile.ZipFile(archive_path) as archive:
            yield archive
    except _CORRUPTION_ERRORS as error:
        raise FileFormatError(
            f"{archive_path.name} is damaged, or is not a backup of aufeat's. Choose another backup."
        ) from error


def _create_byte_counter(total_bytes: int, on_progress: ProgressCallback) -> ByteCountCallback:
    """Return a callback that adds up block sizes, and reports their sum as a fraction of `total_bytes`."""
    copied_bytes = 0

    def add_bytes(byte_count: int) -> None:
        nonlocal copied_bytes
        copied_bytes += byte_count
        on_progress(copied_bytes / max(total_bytes, copied_bytes, 1))

    return add_bytes


def _copy_and_hash(source: IO[bytes], destination: IO[bytes] | None, on_bytes: ByteCountCallback) -> str:
    """Read `source` to its end, copy it to `destination` if there is one, and return its SHA-256."""
    digest = hashlib.sha256()
    while block := source.read(COPY_BLOCK_BYTES):
        digest.update(block)
        if destination:
            destination.write(block)
        on_bytes(len(block))
    return digest.hexdigest()


def _extract_member(source: IO[bytes], output_path: Path, on_bytes: ByteCountCallback) -> str:
    create_directory(output_path.parent)
    with output_path.open("xb") as destination:
        digest = _copy_and_hash(source, destination, on_bytes)
    sync_to_disk(output_path)
    return digest
