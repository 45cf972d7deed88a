"""The directory layout of a workspace.

    aufeat.sqlite         the database
    aufeat.log            tracebacks of the server and its workers
    aufeat.lock           held while the app runs
    care.lock             held during a backup, migration or erasure
    ledger.jsonl          the audit log
    erasing.json          the content hashes of an unfinished erasure
    launch-token          the secret that admits a browser while there are no accounts
    open-aufeat.html      opens the running app with that token
    moved-to.txt          the directory that the workspace has been moved to
    media/HASH.SUFFIX     uploads
    media/incoming/       unfinished uploads, and temporary files of imports and exports
    arrays/HASH-vN/       tracks, playback copies, thumbnails and cached arrays, which can all be recomputed
    models/ID/            a retrained or imported model, and its fold models
    models/colour-ID.npz  the colour model
    backups/              the default destination of backups

These names are a stored format. No function here creates a file or directory.
"""

import re
from pathlib import Path

from aufeat.utils.files import HEX_DIGIT_GLOB

DATABASE_FILENAME = "aufeat.sqlite"
PREVIEW_DIRECTORY_PREFIX = "first-"

_CONTENT_HASH_GLOB = HEX_DIGIT_GLOB * 64
_UPLOAD_PATH_PATTERN = re.compile(r"media/\w[\w.-]*")
_MODEL_PATH_PATTERN = re.compile(r"models(/\w[\w.-]*)+")


def get_database_path(workspace_directory: Path) -> Path:
    return workspace_directory / DATABASE_FILENAME


def get_log_path(workspace_directory: Path) -> Path:
    return workspace_directory / "aufeat.log"


def get_app_lock_path(workspace_directory: Path) -> Path:
    return workspace_directory / "aufeat.lock"


def get_maintenance_lock_path(workspace_directory: Path) -> Path:
    return workspace_directory / "care.lock"


def get_audit_log_path(workspace_directory: Path) -> Path:
    return workspace_directory / "ledger.jsonl"


def get_purge_journal_path(workspace_directory: Path) -> Path:
    return workspace_directory / "erasing.json"


def get_move_marker_path(workspace_directory: Path) -> Path:
    return workspace_directory / "moved-to.txt"


def get_backups_directory(workspace_directory: Path) -> Path:
    return workspace_directory / "backups"


def is_workspace_directory(directory: Path) -> bool:
    """Return whether `directory` holds or has held a study, even if its database is lost."""
    marker_paths = (
        get_database_path(directory),
        get_audit_log_path(directory),
        get_app_lock_path(directory),
        get_maintenance_lock_path(directory),
    )
    return any(path.exists() for path in marker_paths)


def get_uploads_directory(workspace_directory: Path) -> Path:
    return workspace_directory / "media"


def get_incoming_directory(workspace_directory: Path) -> Path:
    """Return the directory of unfinished uploads and temporary files, which is emptied when the app starts."""
    return get_uploads_directory(workspace_directory) / "incoming"


def get_relative_upload_path(content_hash: str, suffix: str) -> str:
    """Return an upload's path relative to the workspace, as the `media` table stores it. `suffix` has its dot."""
    return f"media/{content_hash}{suffix.lower()}"


def is_upload_path(stored_path: str) -> bool:
    """Return whether `stored_path`, from the `media` table, names an upload and not a file that was added in place."""
    return bool(_UPLOAD_PATH_PATTERN.fullmatch(stored_path))


def list_upload_paths(workspace_directory: Path) -> list[Path]:
    return list(get_uploads_directory(workspace_directory).glob(f"{_CONTENT_HASH_GLOB}.*"))


def get_arrays_directory(workspace_directory: Path, content_hash: str | None, track_format_version: int) -> Path:
    """Return the directory of a media file's derived files. It does not exist while `content_hash` is None."""
    return workspace_directory / "arrays" / f"{content_hash}-v{track_format_version}"


def get_preview_directory(arrays_directory: Path, frame_count: int) -> Path:
    """Return the directory of the index and playback copy of a video's first `frame_count` frames."""
    return arrays_directory / f"{PREVIEW_DIRECTORY_PREFIX}{frame_count}"


def list_preview_directories(arrays_directory: Path) -> list[Path]:
    return list(arrays_directory.glob(f"{PREVIEW_DIRECTORY_PREFIX}*"))


def get_playback_path(arrays_directory: Path, is_still: bool) -> Path:
    return arrays_directory / ("playback.jpg" if is_still else "playback.mp4")


def get_thumbnail_path(arrays_directory: Path, frame: int, x: float, y: float) -> Path:
    """Return the path of the thumbnail that is centred on the pixel (`x`, `y`) of `frame`."""
    return arrays_directory / f"portrait-{frame}-{x:.0f}-{y:.0f}.jpg"


def list_arrays_directories(workspace_directory: Path) -> dict[Path, str]:
    """Return the content hash of each existing arrays directory, whatever its track format version."""
    directories = workspace_directory.glob(f"arrays/{_CONTENT_HASH_GLOB}-*")
    return {directory: directory.name.partition("-")[0] for directory in directories}


def get_models_directory(workspace_directory: Path) -> Path:
    return workspace_directory / "models"


def get_model_directory(workspace_directory: Path, model_id: int) -> Path:
    return get_models_directory(workspace_directory) / str(model_id)


def get_model_filename(held_out_fold: int | None = None) -> str:
    """Return the file name, in a model's directory, of the model or of the fold model that omits `held_out_fold`."""
    return "model.npz" if held_out_fold is None else f"without-fold-{held_out_fold}.npz"


def get_colour_model_path(workspace_directory: Path, model_id: int) -> Path:
    return get_models_directory(workspace_directory) / f"colour-{model_id}.npz"


def list_colour_model_files(workspace_directory: Path) -> list[Path]:
    """Return the colour models' files that exist, whether or not the database refers to them."""
    return list(get_models_directory(workspace_directory).glob("colour-*.npz"))


def list_unfinished_model_paths(workspace_directory: Path) -> list[Path]:
    """Return the temporary files and directories of models that are being saved, or whose saving was interrupted."""
    return list(get_models_directory(workspace_directory).glob(".*"))


def is_backup_member(relative_path: str) -> bool:
    """Return whether a backup may hold `relative_path`, a POSIX path: the database, an upload or a model's file."""
    return (
        relative_path == DATABASE_FILENAME
        or is_upload_path(relative_path)
        or bool(_MODEL_PATH_PATTERN.fullmatch(relative_path))
    )
