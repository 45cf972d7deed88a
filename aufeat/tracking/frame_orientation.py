"""The orientation in which each tracker version sees a video. Its tracks are valid only in that orientation."""

from aufeat.face.versions import FIRST_TRACKER_VERSION
from aufeat.media.orientation import OrientationReader, read_orientation, read_quarter_turns


def get_orientation_reader(tracker_version: int | None) -> OrientationReader:
    """Return the reader for a file that `tracker_version` tracked. None is a file that has not been tracked yet.

    The first version ignored mirroring, which decides the order of faces and the side of a left or right label.
    """
    return read_quarter_turns if tracker_version == FIRST_TRACKER_VERSION else read_orientation
