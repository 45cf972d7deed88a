"""The programs that `aufeat analyze` is compared with: python -m bench.support.runners RUNNER FILE...

RUNNER is the name of a member of `cpu_time.Runner`. Every import is local, so that a runner loads only what it uses.
"""

import sys

MIN_TRACKED_FRACTION = 0.98


def run_bare_loop(paths: list[str]) -> None:
    """Decode the files and fit MediaPipe's mesh on every frame or photo. Nothing is measured or written."""
    import mediapipe as mp

    are_photos = paths[0].endswith(".jpg")
    with mp.solutions.face_mesh.FaceMesh(static_image_mode=are_photos, refine_landmarks=True) as mesh:
        if are_photos:
            import numpy as np
            from PIL import Image

            for path in paths:
                mesh.process(np.asarray(Image.open(path)))
        else:
            import av

            for path in paths:
                with av.open(path) as video:
                    for frame in video.decode(video=0):
                        mesh.process(frame.to_ndarray(format="rgb24"))


def run_api(paths: list[str]) -> None:
    import aufeat

    tracked_fractions = [table["tracked"].mean() for table in aufeat.analyze(paths)]
    assert sum(tracked_fractions) > MIN_TRACKED_FRACTION * len(paths), "The timing is invalid: faces were not found."


def run_app_worker(paths: list[str]) -> None:
    """Analyze the files as the app does, which also stores their tracks and transcodes a playback copy."""
    import tempfile
    from pathlib import Path

    from aufeat.study.maintenance.startup import open_workspace
    from tests.support import workspace_helpers

    with tempfile.TemporaryDirectory(prefix="aufeat-bench-") as workspace_directory:
        workspace = open_workspace(Path(workspace_directory))
        for path in paths:
            assert workspace_helpers.upload_and_analyze(workspace, Path(path)).analysis_state == "done"


if __name__ == "__main__":
    {"BARE_LOOP": run_bare_loop, "API": run_api, "APP_WORKER": run_app_worker}[sys.argv[1]](sys.argv[2:])
