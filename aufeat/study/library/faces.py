"""Coders' settings for the faces in a media file: which are ignored, and which frame shows the neutral face."""

from dataclasses import dataclass

from aufeat.errors import InvalidInputError
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.workspace import Workspace


@dataclass(frozen=True)
class FaceFrame:
    """One face on one frame of a media file."""

    media_file: MediaFile
    face_index: int
    frame: int


def set_face_ignored(workspace: Workspace, media_id: int, face_index: int, is_ignored: bool) -> None:
    """Ignore a face, or stop ignoring it. It retains its labels, but is excluded from exports, metrics and training."""
    face_table.set_face_ignored(workspace, media_id, face_index, is_ignored)


def set_neutral_frame(workspace: Workspace, media_file: MediaFile, face_index: int, frame: int | None) -> None:
    """Mark `frame` as the person's neutral face, replacing their mark in any file. None restores the estimate."""
    if frame is not None and frame not in media_file.get_face_track(face_index).frame_indices:
        raise InvalidInputError(f"The face is not tracked on frame {frame}. Choose a frame on which the mesh is drawn.")
    with workspace.transaction():
        face_table.clear_person_neutral_frames(workspace, media_file.id, face_index)
        face_table.set_neutral_frame(workspace, media_file.id, face_index, frame)


def find_marked_neutral_frame(workspace: Workspace, media_id: int, face_index: int) -> FaceFrame | None:
    """Return the frame that is marked as neutral for a face's person, in any file, or None.

    A person has several marks if their faces were marked before they were named. A mark in `media_id` is preferred.
    """
    face = face_table.find_marked_neutral_face(workspace, media_id, face_index)
    if face is None or face.neutral_frame is None:
        return None
    return FaceFrame(media_files.get_media_file(workspace, face.media_id), face.face_index, face.neutral_frame)
