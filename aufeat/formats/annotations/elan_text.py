"""ELAN's tab-delimited text: one column per tier under a header, or one row per annotation with no header."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PureWindowsPath

from aufeat.errors import FileFormatError
from aufeat.formats.annotations import elan
from aufeat.formats.core.cell_parsing import parse_float, parse_seconds
from aufeat.formats.core.records import AnnotationRecord, ImportDocument
from aufeat.formats.core.tables import InputRow, InputTable, add_error_location
from aufeat.formats.core.time_units import TimeUnit

# The normalized suffixes of time headings, such as that of `Begin Time - ss.msec`, in order of preference.
MILLISECONDS_SUFFIX = "msec"
TIME_SUFFIXES = ("ssmsec", "hhmmssms", MILLISECONDS_SUFFIX)
TIME_KEY_PATTERN = re.compile(r"(begintime|endtime|duration)(ssmsec|hhmmssms|msec|pal|pal50|ntsc|hhmmssff.*)")
# A time in a row's normalized cells, which have no punctuation.
DIGITS_PATTERN = re.compile(r"\d+")
TIME_PATTERN = re.compile(r"\d[\d:.,]*")
NORMALIZED_CLOCK_TIME_LENGTH = len("hhmmssmmm")
# A row has a begin and an end, and perhaps a duration.
MIN_TIME_COUNT = 2

_AnnotationsByTemplate = dict[AnnotationRecord, list[tuple[float, float, str]]]


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` is a header with ELAN's time columns, or the first annotation of a file with none."""
    return _find_time_suffix(keys) is not None or _is_annotation_row(keys)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the annotations of all tiers. ELAN states its unit, so `time_unit` is ignored."""
    suffix = _find_time_suffix(table.keys)
    return elan.read_flat_tiers(_read_tier_columns(table, suffix) if suffix else _read_annotation_rows(table))


def _find_time_suffix(keys: Sequence[str]) -> str | None:
    return next((suffix for suffix in TIME_SUFFIXES if {f"begintime{suffix}", f"endtime{suffix}"} <= set(keys)), None)


def _is_annotation_row(keys: Sequence[str]) -> bool:
    """Return whether `keys` is a tier, a participant, times and a text.

    Unless the times are hh:mm:ss.ms, the participant must be empty, since other tables also have rows of numbers.
    """
    if len(keys) < MIN_TIME_COUNT + 3 or not keys[0] or keys[1].isdigit():
        return False
    time_keys = list(takewhile(DIGITS_PATTERN.fullmatch, keys[2:-1]))
    if len(time_keys) < MIN_TIME_COUNT:
        return False
    is_clock_time = len(time_keys[0]) == NORMALIZED_CLOCK_TIME_LENGTH and time_keys[0].startswith("0")
    return is_clock_time or (not keys[1] and len(time_keys) == len(keys) - 3 and not keys[0].endswith(("mp4", "mov")))


def _create_template(table: InputTable, tier_name: str, media_name: str = "", subject: str = "") -> AnnotationRecord:
    return AnnotationRecord(
        location=f"{table.name}, tier {tier_name}",
        media_name=media_name or table.default_media_name,
        subject=subject,
        score=tier_name,
        time_range=None,
        uses_file_clock=True,
    )


def _read_tier_columns(table: InputTable, suffix: str) -> _AnnotationsByTemplate:
    begin_column = table.find_column(f"begintime{suffix}")
    end_column = table.find_column(f"endtime{suffix}")
    file_columns = table.find_column("file", "filename"), table.find_column("filepath")
    time_columns = [table.find_column(key) for key in table.keys if TIME_KEY_PATTERN.fullmatch(key)]
    tier_columns = [
        column for column, key in enumerate(table.keys) if key and column not in (*time_columns, *file_columns)
    ]
    annotations: _AnnotationsByTemplate = defaultdict(list)
    for row in table.iter_rows():
        with add_error_location(row.location):
            start, end = (_parse_time(row[column], suffix) for column in (begin_column, end_column))
        media_name = PureWindowsPath(row[file_columns[0]] or row[file_columns[1]]).stem
        texts = {table.headings[column].strip(): row[column] for column in tier_columns if row[column]}
        if not texts and len(tier_columns) != 1:
            raise FileFormatError(
                f"{row.location}: The annotation has no text, so its tier is unknown. Import the .eaf file instead."
            )
        for tier_name, text in (texts or {table.headings[tier_columns[0]].strip(): ""}).items():
            annotations[_create_template(table, tier_name, media_name)].append((start, end, text))
    return annotations


def _read_annotation_rows(table: InputTable) -> _AnnotationsByTemplate:
    """Read a table whose `headings` are its first annotation."""
    time_texts = list(takewhile(TIME_PATTERN.fullmatch, (text.strip() for text in table.headings[2:-1])))
    notations = [(text.count(":"), text.isdigit()) for text in time_texts]
    # Begin, end and duration are each written in the same sequence of notations.
    notation_count = notations.index(notations[0], 1) if notations and notations[0] in notations[1:] else 0
    if not notation_count:
        raise FileFormatError(f"{table.name}: The rows have no begin and end time. Export both from ELAN.")
    text_column = 2 + min(len(time_texts), 3 * notation_count)
    suffix = MILLISECONDS_SUFFIX if time_texts[0].isdigit() else TIME_SUFFIXES[0]
    annotations: _AnnotationsByTemplate = defaultdict(list)
    first_row = InputRow(f"{table.name}, row {len(table.preamble) + 1}", table.headings)
    for row in [first_row, *table.iter_rows()]:
        cells = [row[column] for column in range(len(table.headings))]
        with add_error_location(row.location):
            start, end = (_parse_time(cells[column], suffix) for column in (2, 2 + notation_count))
        file_name = next((cell for cell in cells[text_column + 1 :] if cell.endswith(".eaf")), "")
        template = _create_template(table, cells[0], PureWindowsPath(file_name).stem)
        annotations[replace(template, subject=cells[1])].append((start, end, cells[text_column]))
    return annotations


def _parse_time(text: str, suffix: str) -> float:
    return parse_float(text) / 1000 if suffix == MILLISECONDS_SUFFIX else parse_seconds(text)
