"""The library's videos and images: looking them up, their tracks and previews, and removing them."""

import shutil
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from aufeat.errors import InvalidInputError, InvalidStateError, NotFoundError
from aufeat.media.clock import read_first_frame_seconds
from aufeat.media.discovery import is_image
from aufeat.study.storage import colour_model_files, paths
from aufeat.study.storage.cache import CacheNamespace, get_workspace_cache
from aufeat.study.storage.database import open_database
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import ACTIVE_JOB_STATES, JobState
from aufeat.study.storage.tables.library import face_table, media_table, person_table, track_layout_table
from aufeat.study.storage.tables.library.media_table import MediaRecord
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.track_index import reassign_segments
from aufeat.tracking.track_layout import TrackLayout, compute_track_layout
from aufeat.tracking.tracks import INDEX_FILENAME, TRACK_FORMAT_VERSION, FaceTrack, MediaTracks

# This many of a person's faces are enough to estimate their neutral face.
MAX_POOLED_FACES = 100

_TRACKS_CACHE = CacheNamespace[MediaTracks]("media_tracks", max_entries=8)
_get_record_values = attrgetter(*(field.name for field in fields(MediaRecord)))


@dataclass(frozen=True)
class MediaFile(MediaRecord):
    """A snapshot of a video's or image's database record, with access to its files and face tracks."""

    workspace_directory: Path
    is_preview: bool = False
    """It represents the first `frame_count` frames of a video under analysis. See `get_reviewable_media_file`."""

    @property
    def source_path(self) -> Path:
        """The path of the original file."""
        return self.workspace_directory / self.path

    @property
    def is_in_place(self) -> bool:
        """Whether the original is outside the workspace, as opposed to an upload."""
        return Path(self.path).is_absolute()

    @property
    def is_still(self) -> bool:
        return is_image(self.source_path)

    @property
    def is_analyzed(self) -> bool:
        return self.analysis_state == JobState.DONE

    @property
    def is_analysis_running(self) -> bool:
        return self.analysis_state == JobState.RUNNING

    @property
    def has_analysis_failed(self) -> bool:
        return self.analysis_state == JobState.FAILED

    @property
    def is_codable(self) -> bool:
        """Whether Review can open it: it is analyzed and has a face, or its analysis has published a preview."""
        return bool(self.face_indices if self.is_analyzed else self.preview_frame_count)

    @property
    def has_opened_preview(self) -> bool:
        """Whether a coder has been shown faces in a preview, which fixes those faces' indices."""
        return bool(self.preview_first_appearances)

    @property
    def face_revision(self) -> int:
        """The number of splits and merges so far. A face index is valid only for one revision."""
        return len(self.face_reassignments)

    @property
    def encoded_face_reassignments(self) -> str:
        """`face_reassignments` as they are stored, by which a model's training metadata identifies a face."""
        return media_table.encode_face_reassignments(self.face_reassignments)

    @property
    def arrays_directory(self) -> Path:
        """The directory of the tracks, playback copy and caches, all of which can be recomputed from the original."""
        if self.is_preview:
            return paths.get_preview_directory(self._chunks_directory, self.frame_count or 0)
        return self._chunks_directory

    @property
    def playback_path(self) -> Path:
        return paths.get_playback_path(self.arrays_directory, self.is_still)

    @property
    def has_derived_files(self) -> bool:
        """Whether the playback copy and the track index exist."""
        return self.playback_path.exists() and self.has_tracks

    @property
    def has_tracks(self) -> bool:
        """Whether `tracks` can be read. It cannot after a restore, until the file has been analyzed again."""
        return bool(self.frame_count) and (self.arrays_directory / INDEX_FILENAME).exists()

    @property
    def frame_times(self) -> np.ndarray:
        """Each frame's time in seconds, with or without the tracks. Raises InvalidStateError before the first analysis.

        If only `frame_count` and `duration_seconds` are stored, the times are evenly spaced.
        """
        if self.has_tracks or not self.frame_count:
            return self.tracks.times
        if self._stored_layout:
            return self._stored_layout.index.times
        return np.linspace(0, self.duration_seconds or 0, self.frame_count)

    @property
    def first_frame_seconds(self) -> float:
        """The time of frame 0 on the file's clock: 0.2 if the picture starts 0.2 s after the sound, 0 if unknown."""
        if self.stored_first_frame_seconds is not None:
            return self.stored_first_frame_seconds
        return 0.0 if self.is_still else read_first_frame_seconds(self.source_path) or 0.0

    def get_tracked_mask(self, face_index: int) -> np.ndarray:
        """Return for each frame whether the face was tracked on it: all True if that is not stored anywhere."""
        if self.has_tracks or not self.frame_count:
            return self.get_face_track(face_index).tracked_mask
        if not self._stored_layout:
            return np.ones(self.frame_count, bool)
        segments = self._stored_layout.index.segments
        for reassignment in self.face_reassignments:
            segments = reassign_segments(segments, *reassignment)
        mask = np.zeros(self.frame_count, bool)
        for segment in segments:
            if segment.face_index == face_index:
                mask[segment.first_frame : segment.last_frame + 1] = True
        return mask

    @property
    def tracks(self) -> MediaTracks:
        """The tracks of all faces, after splits and merges. Raises InvalidStateError before the first analysis."""
        if not self.frame_count:
            raise _create_not_analyzed_error(self)
        key = (self.arrays_directory, self.preview_first_appearances, self.face_reassignments)
        return get_workspace_cache(self.workspace_directory).get_or_compute(_TRACKS_CACHE, key, self._load_tracks)

    def get_face_track(self, face_index: int) -> FaceTrack:
        """Return the track of a face. Raise NotFoundError unless `face_index` is in `face_indices`."""
        tracks = self.tracks
        if face_index not in self.face_indices:
            raise NotFoundError(f"{self.name} has no face {face_index}: it may have been merged or ignored.")
        return FaceTrack(tracks, face_index)

    def to_preview(self, frame_count: int) -> "MediaFile":
        """Return the preview of the first `frame_count` frames. Its files exist only if the analysis published it."""
        return replace(self, frame_count=frame_count, is_preview=True)

    def check_frame_range(self, face_index: int, last_frame: int) -> None:
        """Raise an error unless `face_index` can be annotated up to and including `last_frame`.

        Before the analysis has finished, that is only a face and frames that a preview has shown.
        """
        if self.frame_count:
            self.get_face_track(face_index)
            if last_frame >= self.frame_count:
                raise InvalidInputError(
                    f"The last frame of {self.name} is {self.frame_count - 1}, so it has no frame {last_frame}."
                )
        elif last_frame >= self.preview_frame_count or face_index not in range(len(self.preview_first_appearances)):
            raise InvalidStateError(
                f"Face {face_index} on frame {last_frame} of {self.name} has not been analysed yet. "
                "The Library page shows the progress."
            )

    @property
    def _chunks_directory(self) -> Path:
        """The directory of the tracked chunks, which the whole file and its previews share."""
        return paths.get_arrays_directory(self.workspace_directory, self.content_hash, TRACK_FORMAT_VERSION)

    @cached_property
    def _stored_layout(self) -> TrackLayout | None:
        with open_database(paths.get_database_path(self.workspace_directory)) as database:
            return track_layout_table.find_track_layout(database, self.id)

    def _load_tracks(self) -> MediaTracks:
        tracks = MediaTracks(self._chunks_directory, self.arrays_directory)
        if self.preview_first_appearances:
            tracks.renumber_faces(self.preview_first_appearances)
        for face_index, first_frame, target_face_index in self.face_reassignments:
            tracks.reassign_face(face_index, first_frame, target_face_index)
        return tracks


@dataclass(frozen=True)
class LibraryAnalysisStatus:
    """The progress of the analysis of all media files."""

    total_count: int
    pending_count: int
    """The files whose analysis is queued or running."""
    failed_count: int
    running_files: list[MediaFile]

    @property
    def completed_fraction(self) -> float:
        running_progress = sum(media_file.analysis_progress for media_file in self.running_files)
        completed_count = self.total_count - self.pending_count + running_progress
        return min(completed_count / self.total_count, 1.0) if self.total_count else 1.0


def get_media_file(workspace: Workspace, media_id: int) -> MediaFile:
    """Return a media file, whatever the state of its analysis. Raise NotFoundError if it has been removed."""
    record = media_table.find_media(workspace, media_id)
    if record is None:
        raise NotFoundError("That file is no longer in the library.")
    return _create_media_file(workspace, record)


def get_analyzed_media_file(workspace: Workspace, media_id: int) -> MediaFile:
    """Return a media file. Raise InvalidStateError unless its analysis is done."""
    media_file = get_media_file(workspace, media_id)
    if not media_file.is_analyzed:
        raise _create_not_analyzed_error(media_file)
    return media_file


def get_reviewable_media_file(workspace: Workspace, media_id: int) -> MediaFile:
    """Return a media file for the review screen: the whole file if it has been analyzed, or else its latest preview.

    Returning a preview permanently fixes the indices of its faces, since a coder may now label them, so call this
    only on behalf of a coder who has opened the file. Raise InvalidStateError if neither is available.
    """
    media_file = get_media_file(workspace, media_id)
    if media_file.frame_count:
        return media_file if media_file.has_derived_files else get_analyzed_media_file(workspace, media_id)
    preview = media_file.to_preview(media_file.preview_frame_count)
    if not preview.has_derived_files:
        return get_analyzed_media_file(workspace, media_id)
    first_appearances = tuple(preview.tracks.first_appearances)
    face_indices = range(len(first_appearances))
    if first_appearances != media_file.preview_first_appearances:
        with workspace.transaction():
            is_latest_preview = media_table.set_preview_first_appearances(
                workspace, media_id, first_appearances, media_file.preview_frame_count
            )
            if is_latest_preview:
                face_table.insert_faces(workspace, media_id, face_indices)
        return get_reviewable_media_file(workspace, media_id)
    faces = face_table.list_media_faces(workspace, media_id)
    visible_indices = [face.face_index for face in faces if face.face_index in face_indices and not face.is_ignored]
    return replace(preview, face_indices=visible_indices)


def get_playback_path(workspace: Workspace, media_id: int, preview_frame_count: int = 0) -> Path:
    """Return the playback copy of the preview with `preview_frame_count` frames, or of the reviewable file if it is 0.

    The review screen requests its preview by length, so that the file does not change while it is playing.
    """
    if not preview_frame_count:
        return get_reviewable_media_file(workspace, media_id).playback_path
    preview = get_media_file(workspace, media_id).to_preview(preview_frame_count)
    if not preview.has_derived_files:
        raise InvalidStateError("More of the video has been analysed since this page was opened. Reload the page.")
    return preview.playback_path


def list_analyzed_media_files(workspace: Workspace) -> list[MediaFile]:
    """Return the media files whose analysis is done, in order of name."""
    return _create_media_files(workspace, media_table.list_analyzed_media(workspace))


def list_media_files_with_frames(workspace: Workspace) -> list[MediaFile]:
    """Return the media files that have ever been analyzed, in order of name. Their tracks may be missing."""
    return _create_media_files(workspace, media_table.list_media_with_frames(workspace))


def list_running_media_files(workspace: Workspace) -> list[MediaFile]:
    """Return the media files whose analysis is running."""
    return _create_media_files(workspace, media_table.list_running_media(workspace))


def list_media_files_with_preview(workspace: Workspace) -> list[MediaFile]:
    """Return the videos that have a preview and whose analysis is not done."""
    return _create_media_files(workspace, media_table.list_media_with_preview(workspace))


def list_codable_media_files(workspace: Workspace) -> list[MediaFile]:
    """Return the media files that Review can open: the analyzed ones with a face, then those with a preview."""
    candidates = list_analyzed_media_files(workspace) + list_media_files_with_preview(workspace)
    return [media_file for media_file in candidates if media_file.is_codable]


def list_demo_media_files(workspace: Workspace) -> list[MediaFile]:
    return [get_media_file(workspace, media_id) for media_id in sorted(media_table.get_demo_media_ids(workspace))]


def get_excludable_demo_media_ids(workspace: Workspace) -> set[int]:
    """Return the ids of the demo's files if the library also has other files, and otherwise an empty set."""
    return media_table.get_demo_media_ids(workspace) if media_table.count_non_demo_media(workspace) else set()


def search_media_files(
    workspace: Workspace, query: str = "", is_failed_only: bool = False, limit: int = -1, offset: int = 0
) -> list[MediaFile]:
    """Return the media files whose name or person contains `query`, newest first. A `limit` of -1 means all."""
    return _create_media_files(workspace, media_table.search_media(workspace, query, is_failed_only, limit, offset))


def count_matching_media_files(workspace: Workspace, query: str = "", is_failed_only: bool = False) -> int:
    """Return the number of results of `search_media_files` without a limit."""
    return media_table.count_matching_media(workspace, query, is_failed_only)


def get_media_files_by_unique_name(workspace: Workspace) -> dict[str, MediaFile]:
    """Return all media files by name, in order of name. A name that several files share gets the suffix " #ID"."""
    all_files = _create_media_files(workspace, media_table.list_media(workspace))
    name_counts = Counter(media_file.name for media_file in all_files)
    return {
        media_file.name if name_counts[media_file.name] == 1 else f"{media_file.name} #{media_file.id}": media_file
        for media_file in all_files
    }


def list_same_person_faces(workspace: Workspace, media_id: int, face_index: int) -> list[tuple[MediaFile, int]]:
    """Return (media file, face index) for up to MAX_POOLED_FACES other analyzed faces of a face's person."""
    faces = []
    for record, other_face_index in media_table.list_same_person_faces(
        workspace, media_id, face_index, MAX_POOLED_FACES
    ):
        media_file = _create_media_file(workspace, record)
        # A file whose arrays were deleted has no tracks until its second analysis has finished.
        if media_file.is_analyzed or media_file.has_derived_files:
            faces.append((media_file, other_face_index))
    return faces


def get_analysis_status(workspace: Workspace) -> LibraryAnalysisStatus:
    count_by_state = job_table.count_analysis_jobs_by_state(workspace)
    return LibraryAnalysisStatus(
        total_count=sum(count_by_state.values()),
        pending_count=sum(count_by_state.get(state, 0) for state in ACTIVE_JOB_STATES),
        failed_count=count_by_state.get(JobState.FAILED, 0),
        running_files=list_running_media_files(workspace),
    )


def get_library_revision(workspace: Workspace) -> object:
    """Return an opaque value that changes when a file is added or removed, or its analysis starts, previews or ends."""
    preview_flags = [bool(media_file.preview_frame_count) for media_file in list_running_media_files(workspace)]
    return job_table.get_analysis_revision(workspace), preview_flags


def retry_analysis(workspace: Workspace, media_id: int) -> None:
    """Queue a media file's analysis again, unless it is queued or running."""
    job_table.enqueue_analysis(workspace, media_id)


def requeue_missing_analyses(workspace: Workspace) -> None:
    """Queue the analysis of each analyzed file whose derived files are missing. Users may delete them to save space."""
    for media_file in list_analyzed_media_files(workspace):
        if not media_file.has_derived_files:
            job_table.enqueue_analysis(workspace, media_file.id)


def store_track_layout(workspace: Workspace, media_file: MediaFile) -> None:
    """Store what labels need if the arrays and the original are lost. `media_file` must have tracks."""
    layout = compute_track_layout(replace(media_file, face_reassignments=())._load_tracks())
    track_layout_table.insert_track_layout(workspace, media_file.id, layout)
    if media_file.stored_first_frame_seconds is None and media_file.source_path.exists():
        media_table.set_first_frame_seconds(workspace, media_file.id, media_file.first_frame_seconds)


def store_missing_track_layouts(workspace: Workspace) -> None:
    """Store the layout of each file that has tracks but no layout, because release 0.1.0 analyzed it."""
    stored_media_ids = track_layout_table.get_media_ids_with_layout(workspace)
    for media_file in list_media_files_with_frames(workspace):
        if media_file.id not in stored_media_ids and media_file.has_tracks:
            # The integrity check reports and repairs corrupt arrays.
            with suppress(OSError, EOFError, ValueError, KeyError, BadZipFile):
                store_track_layout(workspace, media_file)


def remove_previews(media_file: MediaFile) -> None:
    """Delete the directories of all of a video's previews."""
    if media_file.preview_frame_count:
        for directory in paths.list_preview_directories(media_file.arrays_directory):
            shutil.rmtree(directory, ignore_errors=True)


def remove_stale_previews(workspace: Workspace) -> None:
    """Delete the previews of analyzed videos. The analysis leaves those that were opened, as one may be playing."""
    for media_file in _create_media_files(workspace, media_table.list_media_with_stale_preview(workspace)):
        remove_previews(media_file)
        media_table.set_preview_frame_count(workspace, media_file.id, 0)


def remove_media_file(workspace: Workspace, media_file: MediaFile) -> None:
    """Delete a media file's annotations, history and derived files, and its original unless that is in place."""
    with workspace.transaction():
        person_table.record_removed_file(workspace, media_file.id)
        media_table.delete_media(workspace, [media_file.id])
        person_table.delete_unreferenced_people(workspace)
    shutil.rmtree(media_file.arrays_directory, ignore_errors=True)
    if not media_file.is_in_place:
        media_file.source_path.unlink(missing_ok=True)
    colour_model_files.delete_orphaned_colour_models(workspace.directory)


def _create_media_file(workspace: Workspace, record: MediaRecord) -> MediaFile:
    field_values: tuple[Any, ...] = (*_get_record_values(record), workspace.directory)
    return MediaFile(*field_values)


def _create_media_files(workspace: Workspace, records: Iterable[MediaRecord]) -> list[MediaFile]:
    return [_create_media_file(workspace, record) for record in records]


def _create_not_analyzed_error(media_file: MediaFile) -> InvalidStateError:
    return InvalidStateError(f"{media_file.name} has not been analysed yet. The Library page shows the progress.")
