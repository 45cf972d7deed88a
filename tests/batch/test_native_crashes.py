"""A file that crashes native code fails alone."""

import os
import shutil
import subprocess
import sys

import pytest

from aufeat.batch.worker_pool import FILE_CRASH_MESSAGE

# Every interpreter imports this module at start-up, so workers that are not forked crash too.
SITE_CUSTOMIZATION = """
import os, signal, av
original_open = av.open
def open_or_crash(name, *args, **kwargs):
    if name.endswith("crash.mp4"):
        os.kill(os.getpid(), signal.SIGKILL)
    return original_open(name, *args, **kwargs)
av.open = open_or_crash
"""


@pytest.mark.slow
@pytest.mark.parametrize("job_count", ["1", "2"])
def test_batch_continues_after_a_native_crash(job_count, smile_photo, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITE_CUSTOMIZATION)
    (tmp_path / "crash.mp4").write_text("video")
    shutil.copy(smile_photo, tmp_path / "photo.png")
    arguments = "analyze", "crash.mp4", "photo.png", "--out", "out", "--jobs", job_count
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    process = subprocess.run(
        [sys.executable, "-m", "aufeat", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 1
    assert f"crash.mp4: {FILE_CRASH_MESSAGE}" in process.stderr and "Traceback" not in process.stderr
    assert sorted(path.name for path in (tmp_path / "out").glob("*.csv")) == ["photo.csv"]
    assert not (tmp_path / "out" / ".aufeat-work").exists()
