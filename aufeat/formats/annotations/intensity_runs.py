"""The `levels` cell of event tables, which lists an event's intensity over time: `A=10-12 B=13-20`."""

import re

from aufeat.errors import FileFormatError
from aufeat.facs.codes import INTENSITY_LETTERS, format_intensity
from aufeat.facs.events import Label
from aufeat.formats.core.cell_parsing import parse_float
from aufeat.formats.core.records import RecordIntensityRun
from aufeat.formats.core.timebase import Timebase

RUN_PATTERN = re.compile(r"(?P<letter>[A-E])=(?P<start>[\d.]+)-(?P<end>[\d.]+)")


def parse_intensity_runs(text: str) -> tuple[RecordIntensityRun, ...]:
    """Parse a `levels` cell, whose times are in the table's unit. Raise FileFormatError if it is malformed."""
    runs = []
    for word in text.split():
        match = RUN_PATTERN.fullmatch(word)
        if not match:
            raise FileFormatError(f"“{text}” is not a list of levels, such as A=10-12 B=13-20.")
        intensity = INTENSITY_LETTERS.index(match["letter"]) + 1
        runs.append(RecordIntensityRun(parse_float(match["start"]), parse_float(match["end"]), intensity))
    return tuple(runs)


def format_intensity_runs(label: Label, timebase: Timebase | None = None) -> str:
    """Return the `levels` cell of `label`: in seconds if `timebase` is given, and otherwise in frames."""
    words = []
    for first_frame, last_frame, intensity in label.valid_intensity_runs:
        start, end = timebase.convert_to_seconds(first_frame, last_frame) if timebase else (first_frame, last_frame)
        words.append(f"{format_intensity(intensity)}={start}-{end}")
    return " ".join(words)
