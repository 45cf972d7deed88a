import pytest

from aufeat.tracking.pipeline import track_file
from aufeat.utils.progress import ignore_progress


@pytest.fixture(scope="session")
def smile_track(smile_video, tmp_path_factory):
    """The only face of `smile_video`."""
    [track] = track_file(smile_video, tmp_path_factory.mktemp("tracks"), ignore_progress, durable=False).face_tracks
    return track
