"""Parse numbers, times, intensities, sides and scores in the spellings that people type.

The `parse_*` functions raise FileFormatError for invalid text. Callers add the location with `add_error_location`.
"""

import math
import re
from functools import lru_cache

from aufeat.errors import AufeatError, FileFormatError
from aufeat.facs import notation
from aufeat.facs.codes import FACS_CODES, INTENSITY_LETTERS, PREFIXES, format_au_code
from aufeat.facs.notation import ScoreTerm
from aufeat.formats.core.records import Timecode
from aufeat.formats.core.tables import normalize_heading
from aufeat.formats.core.time_units import TimeUnit

MISSING_VALUES = frozenset(["", "na", "n/a", "#n/a", "nan", "none", "null", "-", "–", "—", "."])
NUMBER_PATTERN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
# In a number such as 1.234 or 1,234, the separator may mark either decimals or thousands.
AMBIGUOUS_SEPARATOR_PATTERN = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
CLOCK_TIME_PATTERN = re.compile(r"(?:(?P<hours>\d+):(?=[0-5]?\d:))?(?P<minutes>\d+):(?P<seconds>[0-5]?\d(?:[.,]\d+)?)")
DATAVYU_TIME_PATTERN = re.compile(r"(?P<clock_time>\d+:[0-5]\d:[0-5]\d):(?P<milliseconds>\d{3})")
TIMECODE_PATTERN = re.compile(r"(\d+)[:;]([0-5]\d)[:;]([0-5]\d)([:;])(\d\d)")
SECONDS_PER_DAY = 86_400
NORMALIZED_AU_PATTERN = re.compile(r"(?:au|actionunit)?0*(?P<number>\d\d?)(?P<side>l|r|left|right)?")
PREFIX_BY_SIDE_WORD = {
    **{prefix.lower(): prefix for prefix in PREFIXES},
    **{"left": "L", "right": "R", "unilateral": "U", "asymmetric": "A", "top": "T", "bottom": "B"},
    **dict.fromkeys(["both", "bilateral", "symmetric"], ""),
}
TRUE_WORDS = ("1", "true", "yes", "y", "x")
FALSE_WORDS = ("0", "false", "no", "n")
BOOLEAN_WORDS = TRUE_WORDS + FALSE_WORDS
_CODE_BY_NORMALIZED_NAME = {
    normalize_heading(f"{code_spelling}{definition.name}"): code
    for code, definition in FACS_CODES.items()
    for code_spelling in ("", code, f"AU{int(code[2:])}")
}


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING_VALUES


def is_intensity_letter(text: str) -> bool:
    return len(text) == 1 and text.upper() in INTENSITY_LETTERS


def parse_float(text: str) -> float:
    """Parse a finite number with a decimal point or a decimal comma."""
    if not text:
        raise FileFormatError("A time, a frame or another number is missing. Fill in the cell.")
    value = float(text.replace(",", ".")) if NUMBER_PATTERN.fullmatch(text) else math.nan
    if not math.isfinite(value):
        raise FileFormatError(f"“{text}” is not a number.")
    return value


def parse_int(text: str) -> int:
    """Parse an integer. Text such as `1.000` is rejected, because it may mean 1 or 1000."""
    value = parse_float(text)
    if AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text) or not value.is_integer():
        raise FileFormatError(f"“{text}” is not a whole number. Write it with no decimals and no thousands separator.")
    return int(value)


def parse_seconds(text: str) -> float:
    """Parse `1.5`, `1.5 s`, `mm:ss.ff`, `hh:mm:ss.ff` or Datavyu's `hh:mm:ss:mmm`."""
    if match := DATAVYU_TIME_PATTERN.fullmatch(text):
        text = f"{match['clock_time']}.{match['milliseconds']}"
    if match := CLOCK_TIME_PATTERN.fullmatch(text):
        return 3600 * int(match["hours"] or 0) + 60 * int(match["minutes"]) + parse_float(match["seconds"])
    if ":" in text:
        raise FileFormatError(f"“{text}” is not a time. Write seconds, mm:ss.ff or hh:mm:ss.ff.")
    return parse_float(text.removesuffix("s").rstrip())


def parse_timecode(text: str) -> Timecode:
    """Parse an SMPTE timecode: `hh:mm:ss:ff`, or `hh:mm:ss;ff` for drop-frame."""
    match = TIMECODE_PATTERN.fullmatch(text)
    if not match:
        raise FileFormatError(f"“{text}” is not a timecode, unlike other times in the table. Write hh:mm:ss:ff.")
    hours, minutes, seconds, separator, frames = match.groups()
    return Timecode(3600 * int(hours) + 60 * int(minutes) + int(seconds), int(frames), is_drop_frame=separator == ";")


def parse_timestamp(text: str, time_unit: TimeUnit) -> float:
    """Return a frame index from 0 if `time_unit` counts frames, and otherwise seconds."""
    if time_unit == TimeUnit.SECONDS:
        timestamp = parse_seconds(text)
    elif time_unit == TimeUnit.MILLISECONDS:
        if AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text):
            raise FileFormatError(f"“{text}” could be two numbers of milliseconds. Write it with no separator.")
        timestamp = parse_float(text) / 1000
    elif time_unit == TimeUnit.DAYS:
        timestamp = round(parse_float(text) * SECONDS_PER_DAY, 3)
    elif time_unit == TimeUnit.FRAMES_FROM_1:
        timestamp = parse_int(text) - 1
    else:
        timestamp = parse_int(text)
    if timestamp < 0:
        raise FileFormatError(f"“{text}” lies before the first frame. Check the time unit.")
    return timestamp


def parse_intensity(text: str) -> int | None:
    """Parse A to E as 1 to 5, or a number from 0 (absent) to 5. Return None for a missing value."""
    if is_missing(text):
        return None
    if is_intensity_letter(text):
        return INTENSITY_LETTERS.index(text.upper()) + 1
    if NUMBER_PATTERN.fullmatch(text) and parse_float(text) in range(len(INTENSITY_LETTERS) + 1):
        return int(parse_float(text))
    raise FileFormatError(f"“{text}” is not an intensity. Write A to E, or 1 to 5.")


def parse_side(text: str) -> str:
    """Return the FACS prefix for a side, or "" for both sides or a missing value."""
    if not is_missing(text) and text.lower() not in PREFIX_BY_SIDE_WORD:
        raise FileFormatError(f"“{text}” is not a side. Write L or R, or leave it empty.")
    return PREFIX_BY_SIDE_WORD.get(text.lower(), "")


def parse_bool(text: str) -> bool:
    """Parse yes or no. A missing value is False."""
    if not is_missing(text) and text.lower() not in BOOLEAN_WORDS:
        raise FileFormatError(f"“{text}” is neither yes nor no. Write 1 or 0.")
    return text.lower() in TRUE_WORDS


def split_score(score: str) -> list[str]:
    """Split a score such as `6B + 12C` into the text of its terms, with whitespace normalized."""
    return [" ".join(text.split()) for text in re.split(notation.SEPARATOR_PATTERN, score) if text.strip()]


@lru_cache(maxsize=4096)
def try_parse_score(score: str, custom_codes: tuple[str, ...] = ()) -> list[ScoreTerm] | None:
    """Return the terms of `score`, [] for a neutral face, or None if it is not a score.

    In addition to FACS notation, `AU_12`, `AU12_L` and `AU12 Lip corner puller` are accepted. The result is cached,
    so do not modify it.
    """
    try:
        return notation.parse_score(score, custom_codes)
    except AufeatError:
        return _try_parse_single_code(score)


def _try_parse_single_code(text: str) -> list[ScoreTerm] | None:
    key = normalize_heading(text)
    if key in _CODE_BY_NORMALIZED_NAME:
        return [ScoreTerm(_CODE_BY_NORMALIZED_NAME[key])]
    match = NORMALIZED_AU_PATTERN.fullmatch(key)
    # Normalization removes punctuation, which would turn `1.2` or `-12` into AU12.
    if not match or re.search(r"\d\D+\d|^\W", text):
        return None
    code = format_au_code(int(match["number"]))
    if code not in FACS_CODES:
        return None
    return [ScoreTerm(code, PREFIX_BY_SIDE_WORD.get(match["side"] or "", ""))]
