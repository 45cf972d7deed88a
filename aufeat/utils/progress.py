"""Progress reporting for long operations."""

from collections.abc import Callable

ProgressCallback = Callable[[float], None]
"""Receives the completed fraction of an operation, from 0 to 1. It may raise to cancel the operation."""


def ignore_progress(fraction: float) -> None:
    """Discard `fraction`. This is the default `ProgressCallback`."""


def scale_progress(on_progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback for one step of an operation, which maps 0 to 1 onto `start` to `end` of `on_progress`."""
    return lambda fraction: on_progress(start + (end - start) * fraction)
