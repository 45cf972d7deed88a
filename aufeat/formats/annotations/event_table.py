"""A table with one row per event, or one row per image."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from aufeat.errors import FileFormatError
from aufeat.facs.codes import format_intensity
from aufeat.facs.events import CoverageInterval, Label
from aufeat.formats.annotations.intensity_runs import format_intensity_runs, parse_intensity_runs
from aufeat.formats.core import cell_parsing, cell_values
from aufeat.formats.core.cell_parsing import is_missing
from aufeat.formats.core.columns import MEDIA_KEYS, IdentityColumns, find_field_column, has_any_key, report_unread_cells
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind, ImportDocument, Timecode, TimeRange
from aufeat.formats.core.spreadsheet import Cell, write_rows
from aufeat.formats.core.tables import HeadingError, InputRow, InputTable, add_error_location, quote_headings
from aufeat.formats.core.time_units import FRAME_UNITS, TIME_UNIT_DESCRIPTIONS, TimeUnit, UnknownTimeUnitError
from aufeat.formats.core.timebase import Timebase
from aufeat.utils.text import join_truncated


class HeadingUnit(Enum):
    """What the suffix of a time column's heading states about its unit."""

    FRAMES = auto()
    SECONDS = auto()
    MILLISECONDS = auto()
    UNSPECIFIED = auto()


CODE_KEYS = ("code", "au", "aus", "actionunit", "actionunits", "aucode", "facs", "facscode", "behavior", "behaviour")
SCORE_KEYS = (*CODE_KEYS, "score", "label")
INTENSITY_KEYS = ("intensity", "peakintensity", "maxintensity", "int")
START_STEMS = ("onset", "start", "begin", "from", "first")
END_STEMS = ("offset", "end", "stop", "to", "last")
APEX_START_STEMS = ("apexstart", "apex", "peak")
APEX_END_STEMS = ("apexend", "apexstop")
# In order of preference, for a table that has start columns in several units.
UNIT_BY_SUFFIX = {
    **dict.fromkeys(["frame", "frames"], HeadingUnit.FRAMES),
    **dict.fromkeys(["seconds", "s", "sec", "secs", "times", "timesec", "timeseconds"], HeadingUnit.SECONDS),
    **dict.fromkeys(["mmss", "hhmmss"], HeadingUnit.SECONDS),
    **dict.fromkeys(["ms", "msec", "milliseconds", "timems", "timemsec"], HeadingUnit.MILLISECONDS),
    **dict.fromkeys(["time", ""], HeadingUnit.UNSPECIFIED),
}
ROW_KINDS = (AnnotationRecordKind.EVENT, AnnotationRecordKind.REVIEWED, AnnotationRecordKind.REJECTED)
FRACTIONAL_NUMBER_PATTERN = re.compile(r"\d*[.,]\d*[1-9]\d*")
# Read as seconds, events that all end within the first second and last less than this would be shorter than a frame.
MAX_DAY_FRACTION_DURATION = 0.005
EXPORT_COLUMNS = (
    *("file", "face", "person", "coder", "kind", "code", "side", "intensity"),
    *("onset_frame", "apex_start_frame", "apex_end_frame", "offset_frame", "onset_seconds", "offset_seconds"),
    *("levels", "unsure", "origin", "note", "floor"),
)


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has a score column, and a start or file column."""
    return has_any_key(keys, SCORE_KEYS) and has_any_key(keys, [*_combine_keys(START_STEMS), *MEDIA_KEYS])


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read a table of events, or a table of images if it has no start column."""
    document = _EventTableReader(table, time_unit).read_document()
    report_unread_cells(table, document)
    return document


def _combine_keys(stems: Sequence[str], suffixes: Iterable[str] = UNIT_BY_SUFFIX) -> list[str]:
    return [stem + suffix for suffix in suffixes for stem in stems]


class _TimeColumns:
    """The time columns of `table` that have the same unit as its start column, or state none."""

    def __init__(self, table: InputTable) -> None:
        self.heading_unit = HeadingUnit.UNSPECIFIED
        for suffix, unit in UNIT_BY_SUFFIX.items():
            if has_any_key(table.keys, _combine_keys(START_STEMS, [suffix])):
                self.heading_unit = unit
                break
        compatible_units = (self.heading_unit, HeadingUnit.UNSPECIFIED)
        suffixes = [suffix for suffix, unit in UNIT_BY_SUFFIX.items() if unit in compatible_units]
        self.start = table.find_column(*_combine_keys(START_STEMS, suffixes))
        self.end = table.find_column(*_combine_keys(END_STEMS, suffixes))
        self.apex_start = table.find_column(*_combine_keys(APEX_START_STEMS, suffixes))
        self.apex_end = table.find_column(*_combine_keys(APEX_END_STEMS, suffixes))
        self.duration = table.find_column(*_combine_keys(["duration"], suffixes))
        if self.start is not None and self.end is None and self.duration is None:
            raise HeadingError(
                f"{table.name}: The table has a start but no end in the same unit. Its headings are "
                f"{quote_headings(table.headings)}.",
                table.headings,
            )


class _EventTableReader:
    def __init__(self, table: InputTable, chosen_unit: TimeUnit | None) -> None:
        self._table = table
        # A row whose cells all lack a heading is reported with their columns.
        self._rows = [
            row
            for row in table.iter_rows()
            if any(row[column] for column, heading in enumerate(table.headings) if heading.strip())
        ]
        self._is_native = {"kind", "onsetseconds"} <= set(table.keys)
        self._identity_columns = IdentityColumns(table)
        self._time_columns = _TimeColumns(table)
        self._has_timecodes = any(
            cell_parsing.TIMECODE_PATTERN.fullmatch(row[self._time_columns.start]) for row in self._rows
        )
        self._time_unit = self._resolve_time_unit(chosen_unit)
        self._score_column = table.find_column(*SCORE_KEYS)
        self._kind_column = table.find_column("kind")
        self._levels_column = table.find_column("levels")
        self._side_column = find_field_column(table, "side", "prefix", "laterality")
        self._unsure_column = find_field_column(table, "unsure")
        # Next to a code column, a column called `score` holds the intensity.
        intensity_keys = (*INTENSITY_KEYS, "score") if has_any_key(table.keys, CODE_KEYS) else INTENSITY_KEYS
        self._intensity_column = find_field_column(table, *intensity_keys)
        self._note_column = find_field_column(table, "note", "notes", "comment", "comments")
        self._present_column = find_field_column(table, "present", "presence", "occurrence")
        self._min_intensity_column = table.find_column("floor")
        if self._is_native:
            table.used_columns.update(column for column, name in enumerate(table.headings) if name in EXPORT_COLUMNS)

    def read_document(self) -> ImportDocument:
        is_image_table = self._time_columns.start is None
        records = []
        unscored_locations = []
        for row in self._rows:
            if is_image_table and is_missing(row[self._score_column]):
                unscored_locations.append(row.location)
                continue
            with add_error_location(row.location):
                records.append(self._read_record(row))

        notes = self._identity_columns.describe_filled_rows()
        # In aufeat's own table, and next to scores such as 12C, a 1 can only mean intensity A.
        if not self._is_native and not self._has_graded_scores():
            intensity_texts = {"intensity": {row[self._intensity_column] for row in self._rows}}
            notes += cell_values.describe_ambiguous_columns(intensity_texts)
            if not cell_values.find_graded_columns(intensity_texts):
                records = [
                    record if record.intensity_runs else cell_values.convert_one_to_present(record)
                    for record in records
                ]
        notes += self._describe_ignored_apex_columns()
        if is_image_table:
            omissions = [f"{join_truncated(unscored_locations, '; ')} (No score.)"] if unscored_locations else []
            return ImportDocument(["table of images"], [], records, notes=notes, omissions=omissions)
        description = "SMPTE timecodes" if self._has_timecodes else TIME_UNIT_DESCRIPTIONS[self._time_unit]
        return ImportDocument(["table of events"], [description], records, notes=notes)

    def _resolve_time_unit(self, chosen_unit: TimeUnit | None) -> TimeUnit:
        """Return the table's time unit. `chosen_unit` applies only where the headings and values leave it open."""
        columns = self._time_columns
        if columns.start is None or not self._rows:
            return TimeUnit.FRAMES_FROM_0
        if self._has_day_fractions():
            if chosen_unit is TimeUnit.DAYS or chosen_unit is TimeUnit.SECONDS:
                return chosen_unit
            raise UnknownTimeUnitError(
                f"{self._table.name}: Times such as {self._rows[-1][columns.start]} look like fractions of a day, "
                "which Excel shows when a time loses its format. As seconds, the events would be shorter than a frame."
            )
        if self._has_timecodes or columns.heading_unit is HeadingUnit.SECONDS:
            return TimeUnit.SECONDS
        if columns.heading_unit is HeadingUnit.MILLISECONDS:
            return TimeUnit.MILLISECONDS

        cells = [row[column] for row in self._rows for column in (columns.start, columns.end)]
        texts = [text for text in cells if not is_missing(text)]
        if columns.heading_unit is HeadingUnit.FRAMES:
            if self._is_native or "0" in texts:
                return TimeUnit.FRAMES_FROM_0
            if chosen_unit is not None and chosen_unit in FRAME_UNITS:
                return chosen_unit
            raise UnknownTimeUnitError(
                f"{self._table.name}: The table does not say whether its frames count from 0 or from 1."
            )
        if texts and all(":" in text for text in texts):
            return TimeUnit.SECONDS
        if chosen_unit is not None:
            return chosen_unit
        if any(map(_is_unambiguous_fraction, texts)):
            return TimeUnit.SECONDS
        raise UnknownTimeUnitError(
            f"{self._table.name}: The table does not say whether its times are frames, seconds or milliseconds."
        )

    def _has_day_fractions(self) -> bool:
        columns = self._time_columns
        end_column = columns.duration if columns.end is None else columns.end
        durations = []
        for row in self._rows:
            texts = row[columns.start], row[end_column]
            if not all(map(cell_parsing.NUMBER_PATTERN.fullmatch, texts)):
                return False
            start, end = (float(text.replace(",", ".")) for text in texts)
            if start >= 1:
                return False
            durations.append(end if columns.end is None else end - start)
        return 0 < max(durations) < MAX_DAY_FRACTION_DURATION

    def _has_graded_scores(self) -> bool:
        return any(
            term.intensity for row in self._rows for term in cell_parsing.try_parse_score(row[self._score_column]) or []
        )

    def _describe_ignored_apex_columns(self) -> list[str]:
        ignored_keys = []
        if self._time_columns.apex_start is None:
            ignored_keys += _combine_keys(APEX_START_STEMS)
        if self._time_columns.apex_end is None:
            ignored_keys += _combine_keys(APEX_END_STEMS)
        table = self._table
        return [
            f"{table.name}: The column “{heading.strip()}” is left out, since its unit is not that of the start."
            for heading, key in zip(table.headings, table.keys, strict=True)
            if key in ignored_keys
        ]

    def _read_record(self, row: InputRow) -> AnnotationRecord:
        identity = self._identity_columns.read_identity(row)
        if is_missing(row[self._score_column]):
            heading = self._table.headings[self._score_column or 0].strip()
            raise FileFormatError(f"The row has no code in the column “{heading}”. Give it one, or remove the row.")
        record = AnnotationRecord(
            location=row.location,
            media_name=identity.media_name,
            subject=identity.subject,
            coder_name=identity.coder_name,
            kind=row.parse_cell(self._kind_column, _parse_row_kind),
            score=row[self._score_column],
            time_range=self._read_time_range(row),
            is_in_frames=self._time_unit in FRAME_UNITS,
            has_native_frame_numbers=self._is_native,
            apex_range=self._read_apex_range(row),
            timecodes=self._read_timecodes(row),
            prefix=row.parse_cell(self._side_column, cell_parsing.parse_side),
            intensity_runs=row.parse_cell(self._levels_column, parse_intensity_runs),
            note=row.get_unstripped_text(self._note_column),
            is_unsure=row.parse_cell(self._unsure_column, cell_parsing.parse_bool),
        )
        if record.kind is not AnnotationRecordKind.EVENT:
            return replace(
                record, min_intensity=row.parse_cell(self._min_intensity_column, cell_values.parse_min_intensity_cell)
            )
        # An event needs no intensity, so an empty intensity cell does not mean "not coded".
        if not is_missing(row[self._intensity_column]):
            record = cell_values.apply_value(record, row.parse_cell(self._intensity_column, cell_values.parse_value))
        if self._present_column is not None:
            presence = row.parse_cell(self._present_column, cell_values.parse_value)
            if presence != 1:  # In this column, 1 is never intensity A.
                record = cell_values.apply_value(record, presence)
        return record

    def _read_timestamp(self, row: InputRow, column: int | None) -> float:
        if self._has_timecodes:
            return row.parse_cell(column, cell_parsing.parse_timecode).seconds
        return row.parse_cell(column, partial(cell_parsing.parse_timestamp, time_unit=self._time_unit))

    def _read_timecodes(self, row: InputRow) -> tuple[Timecode, ...]:
        if not self._has_timecodes:
            return ()
        columns = self._time_columns
        if columns.end is None:
            raise FileFormatError("A timecode needs an end, not a duration. Add a column called end.")
        timecode_columns = [columns.start, columns.end]
        if not is_missing(row[columns.apex_start]):
            has_apex_end = not is_missing(row[columns.apex_end])
            timecode_columns += [columns.apex_start, columns.apex_end if has_apex_end else columns.apex_start]
        return tuple(row.parse_cell(column, cell_parsing.parse_timecode) for column in timecode_columns)

    def _read_time_range(self, row: InputRow) -> TimeRange | None:
        columns = self._time_columns
        if columns.start is None:
            return None
        start = self._read_timestamp(row, columns.start)
        if columns.end is not None:
            return start, self._read_timestamp(row, columns.end)
        end = start + self._read_timestamp(row, columns.duration)
        # Frame ranges include their end. With FRAMES_FROM_1, parsing the duration has already subtracted 1.
        if self._time_unit == TimeUnit.FRAMES_FROM_0:
            end -= 1
        return start, end

    def _read_apex_range(self, row: InputRow) -> TimeRange | None:
        columns = self._time_columns
        if is_missing(row[columns.apex_start]):
            return None
        apex_start = self._read_timestamp(row, columns.apex_start)
        if is_missing(row[columns.apex_end]):
            return apex_start, apex_start
        return apex_start, self._read_timestamp(row, columns.apex_end)


def _is_unambiguous_fraction(text: str) -> bool:
    if cell_parsing.AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(text):
        return False
    return bool(FRACTIONAL_NUMBER_PATTERN.fullmatch(text))


def _parse_row_kind(text: str) -> AnnotationRecordKind:
    if is_missing(text):
        return AnnotationRecordKind.EVENT
    if text.lower() not in ROW_KINDS:
        raise FileFormatError(f"“{text}” is not a kind of row. Write event, reviewed or rejected.")
    return AnnotationRecordKind(text.lower())


def write_file(path: Path, export: AnnotationExport) -> None:
    """Write one row per label and one per coverage interval."""
    write_rows(path, _generate_rows(export.annotation_sets))


def _generate_rows(annotation_sets: Iterable[ExportedAnnotations]) -> Iterator[Sequence[Cell]]:
    yield EXPORT_COLUMNS
    for annotations in annotation_sets:
        timebase = Timebase(annotations.media.times)
        identity_cells: dict[str, Cell] = {
            "file": annotations.media.name,
            "face": annotations.face_index,
            "person": annotations.person_name,
            "coder": annotations.coder_name,
        }
        rows = [_encode_label(label, timebase) for label in annotations.labels]
        rows += [_encode_interval(interval, timebase) for interval in annotations.coverage_intervals]
        for row in rows:
            cells = identity_cells | row
            yield [cells.get(column) for column in EXPORT_COLUMNS]


def _encode_frame_range(frame_range: tuple[int, int], timebase: Timebase) -> dict[str, Cell]:
    first_frame, last_frame = frame_range
    start_seconds, end_seconds = timebase.convert_to_seconds(first_frame, last_frame)
    return {
        "onset_frame": first_frame,
        "offset_frame": last_frame,
        "onset_seconds": start_seconds,
        "offset_seconds": end_seconds,
    }


def _encode_label(label: Label, timebase: Timebase) -> dict[str, Cell]:
    return {
        "kind": AnnotationRecordKind.EVENT.value,
        "code": label.code,
        "side": label.prefix,
        "intensity": label.intensity,
        **_encode_frame_range(label.frame_range, timebase),
        "apex_start_frame": label.apex_start,
        "apex_end_frame": label.apex_end,
        "levels": format_intensity_runs(label),
        "unsure": int(label.is_unsure),
        "origin": label.origin if label.id else "suggested",
        "note": label.note,
    }


def _encode_interval(interval: CoverageInterval, timebase: Timebase) -> dict[str, Cell]:
    return {
        "kind": interval.kind,
        "code": "+".join(interval.codes),
        **_encode_frame_range(interval.frame_range, timebase),
        "floor": format_intensity(interval.min_intensity) if interval.min_intensity else None,
    }
