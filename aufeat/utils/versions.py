"""The versions that cached results and finished CSV files depend on."""

from functools import cache
from importlib.metadata import version

from aufeat.utils.digests import compute_digest

ANALYSIS_VERSION = 2
"""Increment this when a code change alters the predictions or the CSV for the same file and the same model.

Cached predictions are then computed again, and `aufeat analyze` rewrites its CSV files. The track format, each
feature extractor and each predictor have their own version or fingerprint.
"""
ANALYSIS_LIBRARIES = ("av", "mediapipe", "numpy", "opencv-contrib-python", "pillow", "scipy")
"""The distributions that decode media or compute features, and whose version can therefore change a result."""


@cache
def get_analysis_fingerprint() -> str:
    """Return a digest of `ANALYSIS_VERSION` and the installed versions of `ANALYSIS_LIBRARIES`."""
    return compute_digest(ANALYSIS_VERSION, *map(version, ANALYSIS_LIBRARIES))
