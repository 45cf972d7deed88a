"""The Observer XT's export of an event log. Its start and stop rows are those of BORIS's tabular export."""

from collections.abc import Sequence
from dataclasses import replace

from aufeat.formats.annotations import boris
from aufeat.formats.core.columns import has_any_key
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.tables import InputTable
from aufeat.formats.core.time_units import TimeUnit

PROGRAM_NAME = "The Observer XT"
# In order of precision.
TIME_KEYS = ("timerelativesf", "timerelativehmsf", "timerelativehms")
EVENT_TYPE_KEY = "eventtype"


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has a relative time, a behavior and an event type."""
    return has_any_key(keys, TIME_KEYS) and {"behavior", EVENT_TYPE_KEY} <= set(keys)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the events. An observation's name is taken as that of its media file. `time_unit` is ignored."""
    boris_heading_by_column = {table.find_column(*TIME_KEYS): "Time", table.find_column(EVENT_TYPE_KEY): "Status"}
    headings = [boris_heading_by_column.get(column, heading) for column, heading in enumerate(table.headings)]
    return boris.BorisTableReader(replace(table, headings=headings), PROGRAM_NAME).read_document()
