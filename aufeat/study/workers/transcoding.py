"""The playback copy of a media file, which a browser can show and seek in frame by frame."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait

import numpy as np

from aufeat.media.playback import FrameFilter, write_playback_image, write_playback_video
from aufeat.study.library.media_files import MediaFile
from aufeat.tracking.frame_orientation import get_orientation_reader
from aufeat.tracking.tracks import MediaTracks
from aufeat.utils.files import write_atomically

# Within LONGEST_SIDE_RANGE_PIXELS, the copy is just large enough to keep the widest face MIN_FACE_WIDTH_PIXELS wide.
MIN_FACE_WIDTH_PIXELS = 240
LONGEST_SIDE_RANGE_PIXELS = (1280, 2560)
POLL_INTERVAL_SECONDS = 0.05


def write_playback_copy(
    media_file: MediaFile, tracks: MediaTracks, frame_filter: FrameFilter = lambda frame_index, rgb: rgb
) -> None:
    """Write `media_file.playback_path`, passing each video frame through `frame_filter`.

    `tracks` determine only the size, so those of the start of the video are enough.
    """
    max_side_pixels = _choose_max_side_pixels(tracks)
    with write_atomically(media_file.playback_path) as temp_path:
        if media_file.is_still:
            write_playback_image(media_file.source_path, temp_path, max_side_pixels)
        else:
            frame_size = (tracks.width, tracks.height)
            max_frame_count = media_file.frame_count if media_file.is_preview else None
            write_playback_video(
                media_file.source_path,
                temp_path,
                frame_size,
                max_side_pixels,
                frame_filter,
                max_frame_count,
                get_orientation_reader(media_file.tracker_version),
            )


def _choose_max_side_pixels(tracks: MediaTracks) -> int:
    face_widths = [
        np.ptp(track.read_rows(0, track.frame_indices[0]).landmarks[0, :, 0]) for track in tracks.face_tracks
    ]
    longest_side = max(tracks.width, tracks.height) * MIN_FACE_WIDTH_PIXELS / max(face_widths, default=np.inf)
    return int(np.clip(longest_side, *LONGEST_SIDE_RANGE_PIXELS))


class BackgroundTranscoder:
    """Writes a playback copy in a thread, so that a second core can do that while the first one tracks."""

    def __init__(self, media_file: MediaFile) -> None:
        self.transcoded_frame_count = 0
        self._media_file = media_file
        self._executor = ThreadPoolExecutor(1)
        self._future: Future[None] | None = None
        self._is_closed = False

    def start(self, tracks: MediaTracks) -> None:
        """Start transcoding, unless it has been started or the playback copy exists."""
        if self._future is None and not self._media_file.playback_path.exists():
            self._future = self._executor.submit(write_playback_copy, self._media_file, tracks, self._count_frame)

    def wait_until_finished(self, on_poll: Callable[[], None]) -> None:
        """Block until the copy is written, calling `on_poll` regularly. Raise any error from the transcoding."""
        if self._future is not None:
            while wait([self._future], POLL_INTERVAL_SECONDS).not_done:
                on_poll()
            self._future.result()

    def close(self) -> None:
        """Cancel any transcoding at its next frame, and wait for the thread."""
        self._is_closed = True
        self._executor.shutdown()

    def _count_frame(self, frame_index: int, rgb: np.ndarray) -> np.ndarray:
        if self._is_closed:
            raise CancelledError
        self.transcoded_frame_count = frame_index
        return rgb
