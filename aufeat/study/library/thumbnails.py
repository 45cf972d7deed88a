"""JPEG images of a frame or a face, decoded from the playback copy."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from aufeat.face.crop import CropBox
from aufeat.media.playback import read_playback_frame
from aufeat.study.library.faces import FaceFrame
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage import paths
from aufeat.tracking.tracks import FaceTrack
from aufeat.utils.files import write_atomically

THUMBNAIL_PIXELS = 256
THUMBNAIL_JPEG_QUALITY = 88
FRAME_JPEG_QUALITY = 92
# A thumbnail's side, as a fraction of the side of the crop box that the mesh is fitted on.
CROP_FRACTION = 0.95


def encode_frame_as_jpeg(face_frame: FaceFrame) -> bytes:
    """Return the uncropped frame of `face_frame`."""
    buffer = io.BytesIO()
    _read_frame_image(face_frame.media_file, face_frame.frame).save(buffer, "JPEG", quality=FRAME_JPEG_QUALITY)
    return buffer.getvalue()


def get_or_create_thumbnail(media_file: MediaFile, face_index: int | None) -> Path:
    """Return the path of a square image of a face on its first frame, or of the centre of frame 0 if it is None."""
    tracks = media_file.tracks
    if face_index is None:
        frame = 0
        box = CropBox(tracks.width / 2, tracks.height / 2, min(tracks.width, tracks.height) / CROP_FRACTION, 0)
    else:
        track = _get_track_even_if_ignored(media_file, face_index)
        frame = int(track.frame_indices[0])
        box = CropBox.from_points(track.get_landmarks(frame, frame)[0], eye_line=np.array([1, 0]))
    path = paths.get_thumbnail_path(media_file.arrays_directory, frame, box.x, box.y)
    if not path.exists():
        image = _read_frame_image(media_file, frame)
        corners = np.array([box.x, box.y]) + CROP_FRACTION * box.side / 2 * np.array([[-1], [1]])
        # The playback copy may be smaller than the original, in whose pixels the box is given.
        left, top, right, bottom = (corners * image.width / tracks.width).ravel().tolist()
        thumbnail = image.crop((left, top, right, bottom)).resize((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        with write_atomically(path) as temp_path:
            thumbnail.save(temp_path, quality=THUMBNAIL_JPEG_QUALITY)
    return path


def _get_track_even_if_ignored(media_file: MediaFile, face_index: int) -> FaceTrack:
    for track in media_file.tracks.face_tracks:
        if track.face_index == face_index:
            return track
    return media_file.get_face_track(face_index)


def _read_frame_image(media_file: MediaFile, frame: int) -> Image.Image:
    return Image.fromarray(read_playback_frame(media_file.playback_path, float(media_file.tracks.times[frame])))
