import tarfile
from pathlib import Path

import pytest

ARCHIVE_PATH = Path(__file__).with_name("release-0.1.0.tar.xz")


@pytest.fixture
def release_directory(tmp_path):
    """A fresh copy of the files that release 0.1.0 saved. README.md lists them."""
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"
