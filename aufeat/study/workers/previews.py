"""Previews, which let the start of a long video be coded while the rest is analyzed.

A preview is a directory with a track index and a playback copy of the first chunks. The first is published as soon as
a face is found, and longer ones only after a coder has opened one.
"""

from collections.abc import Sequence
from dataclasses import replace

from aufeat.errors import NotFoundError
from aufeat.media.source import open_frame_source
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import predictions
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.storage.tables.job_table import JobCancelledError
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers.transcoding import write_playback_copy
from aufeat.tracking.backfill import ensure_features
from aufeat.tracking.chunk_metadata import ChunkMetadata, load_chunk_metadata
from aufeat.tracking.pipeline import write_track_index
from aufeat.tracking.tracks import FRAMES_PER_CHUNK, INDEX_FILENAME, MediaTracks

# Each preview is GROWTH_FACTOR times as long as the last, and at most MAX_PREVIEW_FRACTION of the video. So all of
# them together cost less than the video's own playback copy.
GROWTH_FACTOR = 4
MAX_PREVIEW_FRACTION = 0.5
MIN_VIDEO_FRAME_COUNT = 4 * FRAMES_PER_CHUNK
"""A shorter video gets no preview."""
CALLS_PER_CHECK = 30
"""`update_preview` reads the disk and the database on one call in this many."""


class PreviewPublisher:
    """Publishes the previews of one media file during its first analysis."""

    def __init__(self, workspace: Workspace, media_file: MediaFile, tracker_version: int) -> None:
        self._workspace = workspace
        self._tracker_version = tracker_version
        self._media_file = media_file
        self._call_count = 0
        self._tracked_chunks: list[ChunkMetadata] = []
        self.expected_frame_count = 1
        if not media_file.is_still:
            with open_frame_source(media_file.source_path) as source:
                self.expected_frame_count = source.estimated_frame_count

    def update_preview(self) -> MediaTracks | None:
        """Publish the preview that is due, if any. Call this for every frame.

        Return the tracks of the latest preview, or None if there is none or this call did not check. Raise
        JobCancelledError if the media file has been removed.
        """
        self._call_count += 1
        if self._call_count % CALLS_PER_CHECK or self._media_file.frame_count:
            return None
        while metadata := load_chunk_metadata(
            self._media_file.arrays_directory, len(self._tracked_chunks), self._tracker_version
        ):
            self._tracked_chunks.append(metadata)
        try:
            media_file = media_files.get_media_file(self._workspace, self._media_file.id)
        except NotFoundError:
            raise JobCancelledError from None
        frame_count = _choose_next_frame_count(media_file, self._tracked_chunks)
        if 0 < frame_count <= len(self._tracked_chunks) * FRAMES_PER_CHUNK and self._is_worth_publishing(frame_count):
            _publish_preview(self._workspace, media_file, self._tracked_chunks[: frame_count // FRAMES_PER_CHUNK])
        latest_preview = media_file.to_preview(media_file.preview_frame_count)
        return latest_preview.tracks if latest_preview.has_derived_files else None

    def _is_worth_publishing(self, frame_count: int) -> bool:
        if self.expected_frame_count < FRAMES_PER_CHUNK:
            # A whole chunk has been tracked, so this is a streamed recording that does not state its length.
            return True
        return (
            self.expected_frame_count >= MIN_VIDEO_FRAME_COUNT
            and frame_count <= MAX_PREVIEW_FRACTION * self.expected_frame_count
        )


def _choose_next_frame_count(media_file: MediaFile, tracked_chunks: Sequence[ChunkMetadata]) -> int:
    """Return the length of the next preview in frames, or 0 if none is needed."""
    if not media_file.preview_frame_count:
        for chunk_count, metadata in enumerate(tracked_chunks, 1):
            if metadata.tracks:
                return chunk_count * FRAMES_PER_CHUNK
        return 0
    if not media_file.to_preview(media_file.preview_frame_count).has_derived_files:
        return media_file.preview_frame_count
    return GROWTH_FACTOR * media_file.preview_frame_count if media_file.has_opened_preview else 0


def _publish_preview(workspace: Workspace, media_file: MediaFile, chunks: list[ChunkMetadata]) -> None:
    """Write the preview of `chunks`, fill the caches of the faces that have been shown, and make it the latest."""
    frame_count = len(chunks) * FRAMES_PER_CHUNK
    if media_file.has_opened_preview and frame_count > media_file.preview_frame_count:
        # This fixes the indices of all faces in the current preview: the new one's cache files are named after them.
        preview = media_files.get_reviewable_media_file(workspace, media_file.id).to_preview(frame_count)
    else:
        preview = replace(media_file, face_indices=[]).to_preview(frame_count)
    write_track_index(preview.arrays_directory / INDEX_FILENAME, chunks)
    write_playback_copy(preview, preview.tracks)
    if preview.face_indices:  # A blind coder needs no model, so the first preview does not depend on loading one.
        required_features = load_active_predictor(workspace).required_features
        ensure_features(preview.source_path, preview.tracks, required_features, tracker_version=preview.tracker_version)
    for face_index in preview.face_indices:
        predictions.precompute_scores(workspace, preview, face_index)
    media_table.set_preview_frame_count(workspace, media_file.id, frame_count)
