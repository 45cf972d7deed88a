"""Facial action units from videos and images."""

from typing import TYPE_CHECKING, Any

from aufeat.errors import AufeatError

if TYPE_CHECKING:
    from aufeat.api import analyze, analyze_person, classify_clips, evaluate, report, train_colour

__all__ = ["AufeatError", "analyze", "analyze_person", "classify_clips", "evaluate", "report", "train_colour"]


def __getattr__(name: str) -> Any:
    # The API takes seconds to import, and `aufeat --help` does not need it.
    if name not in __all__:
        raise AttributeError(f"module 'aufeat' has no attribute {name!r}")
    from aufeat.utils.dependencies import check_system_libraries

    check_system_libraries()
    from aufeat import api

    return getattr(api, name)
