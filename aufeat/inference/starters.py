"""The starter models that ship with aufeat, by version.

A released starter is never changed or removed, since studies' thresholds, labels and retrained models refer to it. A
better one is added under the next version, and becomes the default for new studies and for batch analysis.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aufeat.errors import NotFoundError
from aufeat.learn.linear_model import FIRST_STARTER_VERSION
from aufeat.learn.linear_model_file import FIRST_STARTER_PATH
from aufeat.learn.roc import RocHistogram, load_rocs


@dataclass(frozen=True)
class StarterFiles:
    model_path: Path
    """A model file of any kind whose predictor implements StudyPredictor."""
    roc_path: Path
    """The ROC curves on people who were excluded from its training, as written by `learn.roc.save_rocs`."""


STARTERS = {
    FIRST_STARTER_VERSION: StarterFiles(FIRST_STARTER_PATH, FIRST_STARTER_PATH.with_name("starter-roc.npz")),
}


def get_default_starter_version() -> int:
    return max(STARTERS)


def get_starter_files(version: int) -> StarterFiles:
    """Return the files of starter `version`. Raise NotFoundError if this release does not have it."""
    if version not in STARTERS:
        raise NotFoundError(
            f"Starter version {version} is needed, but the latest that this aufeat has is version "
            f"{get_default_starter_version()}. Upgrade aufeat."
        )
    return STARTERS[version]


def load_starter_rocs(version: int = FIRST_STARTER_VERSION) -> dict[int, dict[str, RocHistogram]]:
    """Return the test-set ROC curves of starter `version`, by minimum intensity and code."""
    return _load_packaged_rocs(get_starter_files(version).roc_path)


@cache
def _load_packaged_rocs(path: Path) -> dict[int, dict[str, RocHistogram]]:
    return load_rocs(path)
