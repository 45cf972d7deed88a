"""Queuing of the analyses that compute features which the active models require and a media file lacks."""

from collections.abc import Collection

from aufeat.features.extractors import get_extractor
from aufeat.features.rows import is_embedded
from aufeat.study.library import media_files
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.backfill import has_features


def requeue_files_missing_features(workspace: Workspace, required_features: Collection[str]) -> None:
    """Queue the analysis of each analyzed media file that lacks one of `required_features`."""
    if all(is_embedded(get_extractor(name)) for name in required_features):
        return
    for media_file in media_files.list_analyzed_media_files(workspace):
        if not media_file.has_derived_files or not has_features(media_file.tracks, required_features):
            job_table.enqueue_analysis(workspace, media_file.id)
