"""A small analysed workspace to import into and export from. `tests/conftest.py` loads this module as a plugin."""

from fractions import Fraction

import numpy as np
import pytest

from aufeat.formats.loading import load_document
from aufeat.study.importing.options import NameCategory
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import coding_scheme
from aufeat.study.maintenance.startup import open_workspace
from tests.support import media_factories, workspace_helpers
from tests.support.video_encoding import encode_video

FRAME_COUNT = 50
FAST_ENCODING = {"preset": "ultrafast"}


@pytest.fixture(scope="session")
def shared_import_workspace(tmp_path_factory):
    """A workspace that tests must not modify. It has the custom code "hand on face", and these media ids:

    1 clip.mp4 (25 fps, of the person Zoë), 2 ntsc.mp4 (29.97 fps), 3 uneven.mp4 (variable rate), each of 50 frames;
    4 two.mp4 (two faces, 4 frames); 5 photo.png.
    """
    directory = tmp_path_factory.mktemp("imports")
    workspace = open_workspace(directory / "study")
    face = media_factories.read_smile_frame()
    frames = [face] * FRAME_COUNT
    two_face_frames = [media_factories.compose_frame((face, 0), (face, 500))] * 4
    uneven_timestamps = np.cumsum(np.random.default_rng(0).integers(3, 90, FRAME_COUNT)).tolist()
    paths = [
        encode_video(directory / "clip.mp4", frames, options=FAST_ENCODING),
        encode_video(directory / "ntsc.mp4", frames, fps=Fraction(30000, 1001), options=FAST_ENCODING),
        encode_video(directory / "uneven.mp4", frames, fps=997, timestamps=uneven_timestamps, options=FAST_ENCODING),
        encode_video(directory / "two.mp4", two_face_frames, options=FAST_ENCODING),
        media_factories.write_image(directory / "photo.png", face),
    ]
    for path in paths:
        workspace_helpers.upload_and_analyze(workspace, path, "Zoë" if path.name == "clip.mp4" else "")
    coding_scheme.add_custom_code(workspace, "hand on face")
    workspace.fetch_tuples("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace


@pytest.fixture
def import_workspace(shared_import_workspace, tmp_path):
    """A copy of `shared_import_workspace` that the test may modify."""
    return workspace_helpers.copy_workspace(shared_import_workspace.directory, tmp_path / "study")


@pytest.fixture
def plan_file_import(import_workspace, tmp_path):
    """A function that writes `content`, text or bytes, to a file and plans its import. The default coder is "A"."""

    def write_and_plan(content, filename="labels.csv", time_unit=None, name_mapping=None, reviewed_policy=None):
        path = tmp_path / filename
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        name_mapping = {(NameCategory.CODER, ""): "A", **(name_mapping or {})}
        return plan_import(import_workspace, load_document([path], time_unit), name_mapping, reviewed_policy)

    return write_and_plan
