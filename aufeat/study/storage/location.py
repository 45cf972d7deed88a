"""Whether a directory can hold a workspace safely, and where a workspace has been moved to.

SQLite's write-ahead log needs memory that all its users share, which a network file system cannot give. A sync client
copies the database and its log at different times, and may replace either. Both can corrupt a study.
"""

import os
import re
from pathlib import Path, PurePath

import psutil

from aufeat.errors import StorageError
from aufeat.study.storage import paths

NETWORK_SHARE_DESCRIPTION = "on a network share"
_NETWORK_FILE_SYSTEM_PATTERN = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|afs|webdav|davfs|lustre|gpfs|beegfs|ceph(fs)?|glusterfs|sshfs|s3fs|rclone|gvfsd-fuse"
)
_UNC_DRIVE_PATTERN = re.compile(r"\\\\(?![?.]\\)|\\\\[?.]\\UNC\\", re.IGNORECASE)
# Each matches consecutive components of a POSIX path.
_SYNCED_PATH_PATTERNS = {
    "OneDrive": r"OneDrive( ?- ?[^/]+)?",
    "Dropbox": r"([^/]+ )?Dropbox( \([^/]+\)|-[^/]+)?",
    "iCloud": r"iCloud ?Drive|Library/Mobile Documents",
    "Google Drive": r"Google ?Drive(-[^/]+)?|My Drive|Shared drives",
    "Box": r"Box Sync|Users/[^/]+/Box",
    "Nextcloud": r"Nextcloud|ownCloud",
    "a cloud service": r"Library/CloudStorage",
}
# These are in the top directory of a synced tree, whatever its name or language.
_SYNC_MARKER_NAMES = {".dropbox.cache": "Dropbox", ".shortcut-targets-by-id": "Google Drive", ".stfolder": "Syncthing"}
_ONEDRIVE_ENVIRONMENT_VARIABLES = ("OneDrive", "OneDriveCommercial", "OneDriveConsumer")
_ICLOUD_DRIVE_PATH = "Library/Mobile Documents/com~apple~CloudDocs"


def describe_unsafe_location(directory: Path) -> str | None:
    """Return a phrase such as "on a network share" if `directory`, which need not exist, is unsafe for a database."""
    directory = directory.resolve()
    if is_unc_path(directory) or _is_on_network_mount(directory):
        return NETWORK_SHARE_DESCRIPTION
    service_name = find_sync_service_by_name(directory) or _find_sync_service_by_ancestors(directory)
    return f"in a folder that {service_name} syncs" if service_name else None


def is_unc_path(path: PurePath) -> bool:
    """Return whether `path` names a Windows share. A resolved path on a mapped drive does."""
    return bool(_UNC_DRIVE_PATTERN.match(path.drive))


def find_sync_service_by_name(path: PurePath) -> str | None:
    for service_name, pattern in _SYNCED_PATH_PATTERNS.items():
        if re.search(f"/({pattern})/", f"{path.as_posix()}/", re.IGNORECASE):
            return service_name
    return None


def _is_on_network_mount(directory: Path) -> bool:
    try:
        mounts = [mount for mount in psutil.disk_partitions(all=True) if directory.is_relative_to(mount.mountpoint)]
    except OSError:
        return False
    if not mounts:
        return False
    # Of several mounts at one point, the last hides the others.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint))
    is_network_type = _NETWORK_FILE_SYSTEM_PATTERN.fullmatch(mount.fstype.lower().removeprefix("fuse."))
    return bool(is_network_type) or "remote" in mount.opts.split(",")


def _find_sync_service_by_ancestors(directory: Path) -> str | None:
    onedrive_roots = filter(None, map(os.environ.get, _ONEDRIVE_ENVIRONMENT_VARIABLES))
    if any(directory.is_relative_to(Path(root).resolve()) for root in onedrive_roots):
        return "OneDrive"
    for ancestor in (directory, *directory.parents):
        for marker_name, service_name in _SYNC_MARKER_NAMES.items():
            if os.path.lexists(ancestor / marker_name):
                return service_name
        # macOS links these two into iCloud Drive when it syncs them.
        icloud_link = ancestor.parent / _ICLOUD_DRIVE_PATH / ancestor.name
        if ancestor.name in ("Desktop", "Documents") and icloud_link.is_symlink():
            return "iCloud"
    return None


def require_safe_location(workspace_directory: Path) -> None:
    """Raise StorageError, which says what to do, if `workspace_directory` is unsafe for a database."""
    description = describe_unsafe_location(workspace_directory)
    if description is None:
        return
    problem = f"{workspace_directory} is {description}, where a study's database can be corrupted."
    if paths.get_database_path(workspace_directory).exists():
        raise StorageError(
            f"{problem} Nothing was changed. To move the study to this computer's own disk, run: "
            f'aufeat move --workspace "{workspace_directory}"'
        )
    raise StorageError(
        f"{problem} Choose a folder on this computer's own disk. Videos and backups can be kept anywhere."
    )


def find_move_destination(workspace_directory: Path) -> Path | None:
    """Return the directory that the workspace was moved to, or None if it has not been moved."""
    marker_path = paths.get_move_marker_path(workspace_directory)
    try:
        return Path(os.fsdecode(marker_path.read_bytes().strip()))
    except OSError:
        return None


def require_not_moved(workspace_directory: Path) -> None:
    """Raise StorageError if `workspace_directory` is the outdated copy that a move left behind."""
    if destination := find_move_destination(workspace_directory):
        raise StorageError(
            f'The study in {workspace_directory} has been moved. Open it with --workspace "{destination}". If that no '
            f"longer exists, delete {paths.get_move_marker_path(workspace_directory)} to return to this older copy."
        )
