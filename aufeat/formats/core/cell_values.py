"""Interpret what a table cell, an ELAN annotation or a BORIS modifier states about one code.

A cell value is an int: an intensity from 1 to 5, or a member of CellValue. This lets columns be NumPy arrays.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import IntEnum

from aufeat.errors import FileFormatError
from aufeat.facs.codes import MAX_INTENSITY, MIN_INTENSITY_CHOICES, format_intensity
from aufeat.facs.events import CoverageInterval
from aufeat.formats.core import cell_parsing
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind


class CellValue(IntEnum):
    """The cell values that are not intensities."""

    NOT_CODED = -1
    ABSENT = 0
    PRESENT = MAX_INTENSITY + 1
    """Present with no known intensity."""
    UNSURE = MAX_INTENSITY + 2


VALUE_BY_WORD = {
    **dict.fromkeys(["not coded", "uncoded", "not scored", "unscored", "missing"], CellValue.NOT_CODED),
    **dict.fromkeys(["not visible", "invisible", "occluded"], CellValue.NOT_CODED),
    **dict.fromkeys(["not scorable", "unscorable", "uncodable"], CellValue.NOT_CODED),
    **dict.fromkeys(["absent", "not present", "not active", "inactive", "neutral"], CellValue.ABSENT),
    **dict.fromkeys(["no", "n", "false"], CellValue.ABSENT),
    **dict.fromkeys(["present", "active", "x", "yes", "y", "true"], CellValue.PRESENT),
    **dict.fromkeys(["?", "unsure", "uncertain"], CellValue.UNSURE),
}
# No code can be called `from B`, so these phrases can be written in the same field as an interval's codes.
MIN_INTENSITY_PHRASES = {intensity: f"from {format_intensity(intensity)}" for intensity in MIN_INTENSITY_CHOICES}

TextsByColumn = Mapping[str, Collection[str]]
"""The distinct cell texts of each column, tier or behavior."""


def is_intensity(value: int) -> bool:
    return 1 <= value <= MAX_INTENSITY


def try_parse_value(text: str, is_strict: bool = True) -> int | None:
    """Return the cell value of `text`, or None if it is other text.

    A number outside 0 to 5 often encodes a missing value, so it raises FileFormatError if `is_strict`.
    """
    if cell_parsing.is_missing(text):
        return CellValue.NOT_CODED
    if cell_parsing.NUMBER_PATTERN.fullmatch(text):
        if is_strict or float(text.replace(",", ".")) in range(MAX_INTENSITY + 1):
            return cell_parsing.parse_intensity(text)
        return None
    if cell_parsing.is_intensity_letter(text):
        return cell_parsing.parse_intensity(text)
    return VALUE_BY_WORD.get(re.sub(r"[\s_-]+", " ", text.casefold()))


def parse_value(text: str) -> int:
    """Return the cell value of `text`. Raise FileFormatError if it has none."""
    value = try_parse_value(text)
    if value is None:
        raise FileFormatError(f"“{text}” is not an intensity. Write A to E, or 1 to 5.")
    return value


def apply_value(record: AnnotationRecord, value: int) -> AnnotationRecord:
    """Return `record` with the kind, uncertainty or intensity that the cell value `value` states."""
    match value:
        case CellValue.NOT_CODED:
            return replace(record, kind=AnnotationRecordKind.UNCODED)
        case CellValue.ABSENT:
            return replace(record, kind=AnnotationRecordKind.ABSENT)
        case CellValue.UNSURE:
            return replace(record, is_unsure=True)
        case CellValue.PRESENT:
            return record
        case _:
            return replace(record, intensity=value)


def find_graded_columns(texts_by_column: TextsByColumn) -> set[str]:
    """Return the columns in which 1 means intensity A rather than presence.

    A column is graded if it holds a letter or an intensity from 2. One graded AU column makes all columns graded.
    Other columns do not, because their numbers may count trials.
    """
    graded_columns = {name for name, texts in texts_by_column.items() if _has_grade(texts)}
    if any(cell_parsing.try_parse_score(name) for name in graded_columns):
        return set(texts_by_column)
    return graded_columns


def _has_grade(texts: Collection[str]) -> bool:
    return any(
        cell_parsing.is_intensity_letter(text) or try_parse_value(text, is_strict=False) in range(2, MAX_INTENSITY + 1)
        for text in texts
    )


def describe_ambiguous_columns(texts_by_column: TextsByColumn) -> list[str]:
    """Return notes on how 1 is interpreted in the columns where it is the highest value."""
    ambiguous_columns = [
        name
        for name, texts in texts_by_column.items()
        if any(try_parse_value(text, is_strict=False) == 1 for text in texts) and not _has_grade(texts)
    ]
    graded_columns = find_graded_columns(texts_by_column)
    read_as_present = [name for name in ambiguous_columns if name not in graded_columns]
    read_as_intensity = [name for name in ambiguous_columns if name in graded_columns]
    notes = []
    if read_as_present:
        notes.append(
            f"The highest value of {', '.join(read_as_present)} is 1. It is read as present, with no intensity."
        )
    if read_as_intensity:
        notes.append(
            f"The highest value of {', '.join(read_as_intensity)} is 1. It is read as intensity A, since other codes "
            "are graded. If it means present, write x."
        )
    return notes


def convert_one_to_present(record: AnnotationRecord) -> AnnotationRecord:
    """Remove an intensity of 1 from `record`, which came from an ungraded column."""
    return replace(record, intensity=None, intensity_runs=()) if record.intensity == 1 else record


def parse_min_intensity_cell(text: str) -> int | None:
    """Parse a cell of the `floor` column. Return None for a missing value."""
    min_intensity = cell_parsing.parse_intensity(text)
    if min_intensity not in (None, *MIN_INTENSITY_CHOICES):
        raise FileFormatError(f"“{text}” is not a floor (the lowest intensity that was coded). Write A or B.")
    return min_intensity


def format_coverage_fields(interval: CoverageInterval) -> list[str]:
    """Return the codes of `interval` joined by `+`, followed by the phrase for its minimum intensity if it has one."""
    fields = ["+".join(interval.codes)]
    if interval.min_intensity:
        fields.append(MIN_INTENSITY_PHRASES[interval.min_intensity])
    return fields


def apply_coverage_fields(record: AnnotationRecord, text: str) -> AnnotationRecord:
    """Return `record` with the codes and minimum intensity in `text`, the joined result of `format_coverage_fields`."""
    fields = cell_parsing.split_score(text)
    min_intensity = next((intensity for intensity, phrase in MIN_INTENSITY_PHRASES.items() if phrase in fields), None)
    codes = [field for field in fields if field not in MIN_INTENSITY_PHRASES.values()]
    return replace(record, score="+".join(codes), min_intensity=min_intensity)
