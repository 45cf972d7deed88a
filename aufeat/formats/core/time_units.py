"""The units in which a table may give its times. `aufeat --help` imports this module, so keep it light."""

from enum import StrEnum

from aufeat.errors import FileFormatError


class TimeUnit(StrEnum):
    """The values are those of `aufeat import --time-unit`."""

    FRAMES_FROM_0 = "frames0"
    FRAMES_FROM_1 = "frames1"
    SECONDS = "seconds"
    MILLISECONDS = "ms"
    DAYS = "days"


FRAME_UNITS = (TimeUnit.FRAMES_FROM_0, TimeUnit.FRAMES_FROM_1)
TIME_UNIT_DESCRIPTIONS = {
    TimeUnit.FRAMES_FROM_0: "frames, counted from 0",
    TimeUnit.FRAMES_FROM_1: "frames, counted from 1",
    TimeUnit.SECONDS: "seconds",
    TimeUnit.MILLISECONDS: "milliseconds",
    TimeUnit.DAYS: "fractions of a day, as in Excel",
}


class UnknownTimeUnitError(FileFormatError):
    """A table does not state its time unit. It can be read once the user has chosen a TimeUnit."""
