"""Labels and coverage intervals with default values and random IDs."""

import uuid

from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.events import CoverageInterval, Label


def make_label(code="AU12", onset=10, offset=20, intensity=3, **overrides):
    """Return a drawn label whose apex is its middle frame. `overrides` sets any other field."""
    apex = (onset + offset) // 2
    fields = {"id": uuid.uuid4().hex, "origin": "drawn", "apex_start": apex, "apex_end": apex, **overrides}
    return Label(code=code, onset=onset, offset=offset, intensity=intensity, **fields)


def make_coverage_interval(first_frame, last_frame, codes=STARTER_CODES, kind="reviewed", is_actively_sampled=False):
    return CoverageInterval(
        id=uuid.uuid4().hex,
        kind=kind,
        codes=tuple(codes),
        first_frame=first_frame,
        last_frame=last_frame,
        is_actively_sampled=is_actively_sampled,
    )
