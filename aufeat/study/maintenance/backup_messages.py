"""The text about a backup. It is apart from `messages`, so that `aufeat backup` loads no media library."""

from datetime import datetime

from aufeat.study.maintenance.backups import BackupResult, MissingItem, MissingItemKind

_MISSING_ITEM_TEMPLATES = {
    MissingItemKind.MODEL: "the files of model {name} are missing",
    MissingItemKind.COLOUR_MODEL: "the colour model's file is missing",
    MissingItemKind.UPLOAD: "the upload {name} is missing",
    MissingItemKind.REMOVED_DURING_BACKUP: "{name} was removed during the backup",
    MissingItemKind.MODIFIED_UPLOAD: "{name} has changed since its upload",
}


def format_local_time(timestamp: str) -> str:
    """Return a stored UTC `timestamp` in this computer's time zone."""
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d at %H:%M}"


def describe_backup_contents(result: BackupResult) -> list[str]:
    """Return what a backup holds, and what it omits."""
    sentences = [
        f"It holds the whole database. Labels: {result.label_count:,}. Models: {result.model_count:,}. "
        f"Uploads: {result.upload_count:,}.",
        "Tracked faces, playback copies and thumbnails are left out: they are made again after a restore.",
    ]
    if result.in_place_file_count:
        sentences.append(
            f"Files that were added in place ({result.in_place_file_count:,}) are not in it. "
            "Back up their folders yourself."
        )
    if not result.is_in_audit_log:
        sentences.append("The workspace is read-only or full, so erasing a person will not list this backup.")
    return sentences


def describe_missing_item(item: MissingItem) -> str:
    return _MISSING_ITEM_TEMPLATES[item.kind].format(name=item.name)
