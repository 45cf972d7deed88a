"""Detection of originals that were replaced, or finished copying, after they were added in place."""

from collections.abc import Iterable
from pathlib import Path

from aufeat.errors import MediaError
from aufeat.media.source import compute_content_hash, get_file_stats
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.digests import compute_digest

CHANGED_SOURCE_MESSAGE = (
    "The file has changed since work on it began. That work is kept, and belongs to the earlier version. "
    "To use the new version, give it another name. Put the original back if you have it, and add the folder again."
)


def compute_stats_digest(source_path: Path) -> str:
    """Return a digest of the sizes and timestamps of `source_path`, which changes when the file is written."""
    return compute_digest(get_file_stats(source_path))


def find_changed_files(workspace: Workspace, source_paths: Iterable[Path]) -> list[MediaFile]:
    """Return the library's files at `source_paths` whose content differs from what was analyzed.

    A file is hashed only if its stats have changed since it was last verified. One that is intact again is unmarked.
    """
    path_texts = set(map(str, source_paths))
    verified_digests = job_table.get_source_stats_digests(workspace)
    changed_files = []
    for media_file in media_files.search_media_files(workspace):
        if media_file.path not in path_texts or media_file.content_hash is None:
            continue
        stats_digest = compute_stats_digest(media_file.source_path)
        if stats_digest != verified_digests.get(media_file.id):
            try:
                content_hash = compute_content_hash(media_file.source_path)
            except (OSError, MediaError):  # The integrity check reports an unreadable file.
                continue
            if content_hash != media_file.content_hash:
                changed_files.append(media_file)
                continue
            job_table.set_source_stats_digest(workspace, media_file.id, stats_digest)
        if media_file.is_analyzed and media_file.analysis_error:
            job_table.set_analysis_warning(workspace, media_file.id, None)
    return changed_files
