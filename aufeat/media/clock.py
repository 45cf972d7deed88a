"""The position of a video's first frame on the clock that players show, which starts with the earliest stream."""

from pathlib import Path

import av

from aufeat.errors import MediaError
from aufeat.media.video import open_container


def read_first_frame_seconds(path: Path) -> float | None:
    """Return the seconds from the start of the file at `path` to its first video frame, or None if it is unreadable."""
    if not path.is_file():
        return None
    try:
        with open_container(path) as container:
            stream = container.streams.best("video")
            if stream is None:
                return None
            if stream.start_time is None or stream.time_base is None:
                return 0.0
            container_start_seconds = (container.start_time or 0) / av.time_base
            return max(0.0, round(float(stream.start_time * stream.time_base) - container_start_seconds, 6))
    except (MediaError, av.FFmpegError, OSError):
        return None
