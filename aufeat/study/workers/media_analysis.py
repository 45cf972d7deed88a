"""The analysis job, which tracks a media file and prepares it for review."""

import shutil
from contextlib import closing

from aufeat.errors import InvalidStateError
from aufeat.face.versions import TRACKER_VERSION
from aufeat.media.source import compute_content_hash, validate_media_path
from aufeat.study.library import ingestion, media_files, thumbnails
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.people import move_name_to_main_face
from aufeat.study.library.source_changes import CHANGED_SOURCE_MESSAGE
from aufeat.study.predictors import predictions
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.storage.tables.job_table import JobCancelledError
from aufeat.study.storage.tables.library import face_table, media_table, track_layout_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers.previews import PreviewPublisher
from aufeat.study.workers.transcoding import BackgroundTranscoder
from aufeat.tracking.backfill import ensure_features
from aufeat.tracking.pipeline import track_file
from aufeat.tracking.tracks import MediaTracks
from aufeat.utils.progress import ProgressCallback

TRACKING_PROGRESS_FRACTION = 0.6
"""The part of the job's progress that tracking accounts for. The rest is transcoding."""


def analyze_media_file(workspace: Workspace, media_id: int, on_progress: ProgressCallback) -> None:
    """Track the media file `media_id`, write its playback copy, store its faces and fill its caches.

    The job resumes from whatever an interrupted run stored. Raise JobCancelledError if the file is removed meanwhile.
    """
    media_file = _verify_source(workspace, media_files.get_media_file(workspace, media_id))
    try:
        tracks = _track_and_transcode(workspace, media_file, on_progress)
        _store_analysis_result(workspace, media_id, tracks)
        _ignore_missing_faces(workspace, media_files.get_media_file(workspace, media_id))
        media_files.store_track_layout(workspace, media_files.get_media_file(workspace, media_id))
        # The model is loaded only now, so that a damaged one cannot prevent blind coding.
        required_features = load_active_predictor(workspace).required_features
        ensure_features(
            media_file.source_path,
            tracks,
            required_features,
            lambda _: on_progress(1),
            tracker_version=media_file.tracker_version,
        )
        _fill_caches(workspace, media_files.get_media_file(workspace, media_id))
    finally:
        # The file may have been removed or erased at any moment, after which this job wrote more arrays.
        if not media_table.has_content_hash(workspace, media_file.content_hash):
            shutil.rmtree(media_file.arrays_directory, ignore_errors=True)


def _verify_source(workspace: Workspace, media_file: MediaFile) -> MediaFile:
    """Check that the original exists, and return `media_file` with its current content hash.

    A file that was added in place is hashed here, so that no page waits for it.
    """
    validate_media_path(media_file.source_path)
    if not media_file.is_in_place:
        return media_file
    content_hash = compute_content_hash(media_file.source_path)
    has_changed = content_hash != media_file.content_hash
    if has_changed and (media_file.frame_count or media_file.has_opened_preview):
        raise InvalidStateError(CHANGED_SOURCE_MESSAGE)
    with workspace.transaction():
        ingestion.check_not_duplicate(workspace, content_hash, media_file.id)
        if has_changed:
            media_table.set_preview_frame_count(workspace, media_file.id, 0)
            media_table.set_content_hash(workspace, media_file.id, content_hash)
    return media_files.get_media_file(workspace, media_file.id)


def _track_and_transcode(workspace: Workspace, media_file: MediaFile, on_progress: ProgressCallback) -> MediaTracks:
    """Track the file, publishing previews, while a second thread writes the playback copy."""
    for temp_path in media_file.arrays_directory.glob(".*"):  # Left by a worker that was killed.
        temp_path.unlink(missing_ok=True)
    tracker_version = media_file.tracker_version or TRACKER_VERSION
    media_table.set_tracker_version(workspace, media_file.id, tracker_version)
    layout = track_layout_table.find_track_layout(workspace, media_file.id)
    preview_publisher = PreviewPublisher(workspace, media_file, tracker_version)
    with closing(BackgroundTranscoder(media_file)) as transcoder:

        def handle_tracking_progress(tracked_fraction: float) -> None:
            transcoded_fraction = min(1, transcoder.transcoded_frame_count / preview_publisher.expected_frame_count)
            on_progress(
                TRACKING_PROGRESS_FRACTION * tracked_fraction + (1 - TRACKING_PROGRESS_FRACTION) * transcoded_fraction
            )
            if preview_tracks := preview_publisher.update_preview():
                transcoder.start(preview_tracks)

        tracks = track_file(
            media_file.source_path,
            media_file.arrays_directory,
            handle_tracking_progress,
            layout=layout,
            tracker_version=tracker_version,
        )
        transcoder.start(tracks)
        transcoder.wait_until_finished(on_poll=lambda: handle_tracking_progress(1))
    return tracks


def _store_analysis_result(workspace: Workspace, media_id: int, tracks: MediaTracks) -> None:
    """Store the file's length. After its first analysis, also store its faces, and name the main one."""
    with workspace.transaction():
        record = media_table.find_media(workspace, media_id)
        if record is None:
            raise JobCancelledError
        duration_seconds = float(tracks.times[-1])
        media_table.set_analysis_result(workspace, media_id, len(tracks.times), duration_seconds, tracks.decode_error)
        if record.frame_count is not None:
            return
        face_table.delete_faces_from(workspace, media_id, len(tracks.face_tracks))
        face_table.insert_faces(workspace, media_id, [track.face_index for track in tracks.face_tracks])
        # Unlike `tracks`, these keep the face indices that a preview has shown.
        renumbered_tracks = media_files.get_media_file(workspace, media_id).tracks.face_tracks
        if renumbered_tracks:
            main_track = max(renumbered_tracks, key=lambda track: len(track.frame_indices))
            move_name_to_main_face(workspace, media_id, main_track.face_index)


def _ignore_missing_faces(workspace: Workspace, media_file: MediaFile) -> None:
    """Ignore each face that a repeated analysis has not found. Raise InvalidStateError if one has annotations."""
    found_indices = {track.face_index for track in media_file.tracks.face_tracks}
    for face_index in sorted(set(media_file.face_indices) - found_indices):
        if face_table.is_face_annotated(workspace, media_file.id, face_index):
            raise InvalidStateError(
                f"Face {face_index} was not found again. Its labels are kept, and can be exported. To go on coding "
                "this file, copy the folder arrays from the original workspace."
            )
        face_table.set_face_ignored(workspace, media_file.id, face_index, True)


def _fill_caches(workspace: Workspace, media_file: MediaFile) -> None:
    """Compute each face's scores and thumbnail, so that the review screen opens at once, and drop unused previews."""
    if not media_file.has_opened_preview:
        media_files.remove_previews(media_file)
    for face_index in media_file.face_indices:
        predictions.precompute_scores(workspace, media_file, face_index)
        thumbnails.get_or_create_thumbnail(media_file, face_index)
