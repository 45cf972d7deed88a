"""Data about one face that the review screen requests on demand: its neutral frame and its colour curves."""

from typing import NamedTuple

import numpy as np

from aufeat.errors import InvalidInputError
from aufeat.face.layout import PATCH_COUNT
from aufeat.study.library import faces
from aufeat.study.library.faces import FaceFrame
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import predictions
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import FaceTrack


class NeutralFrame(NamedTuple):
    """The frame that shows a person's neutral face, which may be in any of their files."""

    face_frame: FaceFrame
    is_marked: bool
    """A coder marked it. Otherwise the active model estimated it."""


def get_neutral_frame(workspace: Workspace, media_file: MediaFile, face_index: int) -> NeutralFrame:
    marked_frame = faces.find_marked_neutral_frame(workspace, media_file.id, face_index)
    if marked_frame:
        return NeutralFrame(marked_frame, is_marked=True)
    return NeutralFrame(predictions.find_most_neutral_frame(workspace, media_file, face_index), is_marked=False)


def get_colour_curves(track: FaceTrack, patch_index: int) -> np.ndarray:
    """Return one skin patch's colour features on every frame, shape (frames, 6), with NaN on untracked frames."""
    if not 0 <= patch_index < PATCH_COUNT:
        raise InvalidInputError(f"patch_index must be from 0 to {PATCH_COUNT - 1}, not {patch_index}.")
    return track.get_colour_curves(patch_index)
