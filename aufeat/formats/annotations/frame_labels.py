"""Coders' labels as a table with one row per frame or image, and one column per code."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.codes import MIN_INTENSITY_CHOICES, PREFIXES, VISIBILITY_CODES, format_intensity, get_occluding_codes
from aufeat.formats.core import cell_parsing, cell_values
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.columns import MEDIA_KEYS, IdentityColumns, RowIdentity, has_any_key, report_unread_cells
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind, ImportDocument
from aufeat.formats.core.run_length import RunLengthEncoder
from aufeat.formats.core.spreadsheet import Cell, write_rows
from aufeat.formats.core.tables import HeadingError, InputTable, add_error_location
from aufeat.formats.core.time_units import FRAME_UNITS, TIME_UNIT_DESCRIPTIONS, TimeUnit, UnknownTimeUnitError

FRAME_KEYS = ("frame", "framenumber", "frameno", "frameindex", "frameid")
TIME_KEYS = ("time", "times", "timestamp", "seconds")
# The first columns of a table that aufeat wrote.
NATIVE_COLUMNS = ["file", "face", "person", "coder", "frame", "time", "reviewed", "floor"]
AU_KEY_PATTERN = re.compile(r"[lr]?(au|actionunit)\d\d?(l|r|left|right)?")
CUSTOM_CODE_HEADING_PREFIX = "code: "
PREFIXED_VALUE_PATTERN = re.compile(rf"(?P<prefix>[{''.join(PREFIXES)}])(?P<value>[1-5x?])")
ABSENT_TEXT = "0"
REJECTED_TEXT = "rejected"
# Stands for None in an array of minimum intensities.
NO_MIN_INTENSITY = 0


class _CodeColumn(NamedTuple):
    code: str
    prefix: str


class _FrameRow(NamedTuple):
    is_reviewed: bool
    min_intensity: int
    cells: list[str]
    """One for each code column."""


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has a frame or file column, and AU columns or aufeat's own first columns."""
    if not has_any_key(keys, [*FRAME_KEYS, *MEDIA_KEYS]):
        return False
    return any(map(AU_KEY_PATTERN.fullmatch, keys)) or _is_native_header(keys)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read a table of frames, or a table of images if it has no frame column."""
    document = _FrameTableReader(table).read_document(time_unit)
    report_unread_cells(table, document)
    return document


def _is_native_header(keys: Sequence[str]) -> bool:
    return keys[: len(NATIVE_COLUMNS)] == NATIVE_COLUMNS


@lru_cache(maxsize=1024)
def _split_cell(cell: str) -> dict[str, str]:
    """Return the value text for each prefix in a cell such as `L3+R2`, or {} if the cell is not coded or rejected."""
    if cell.lower() == REJECTED_TEXT or cell_values.try_parse_value(cell) == CellValue.NOT_CODED:
        return {}
    text_by_prefix = {}
    for text in cell.split("+"):
        if match := PREFIXED_VALUE_PATTERN.fullmatch(text):
            text_by_prefix[match["prefix"]] = match["value"]
        else:
            text_by_prefix[""] = text
    return text_by_prefix


@lru_cache(maxsize=1024)
def _parse_cell(cell: str) -> dict[str, int]:
    """Return the cell value for each prefix in `cell`."""
    return {prefix: cell_values.parse_value(text) for prefix, text in _split_cell(cell).items()}


def _find_code_columns(table: InputTable) -> dict[int, _CodeColumn]:
    code_columns = {}
    for column, (heading, key) in enumerate(zip(table.mapped_headings, table.keys, strict=True)):
        if heading.startswith(CUSTOM_CODE_HEADING_PREFIX):
            code_columns[column] = _CodeColumn(heading.removeprefix(CUSTOM_CODE_HEADING_PREFIX), "")
        elif key.startswith(("au", "lau", "rau", "actionunit")) and re.search(r"\d", key):
            if terms := cell_parsing.try_parse_score(heading.strip()):
                code_columns[column] = _CodeColumn(terms[0].code, terms[0].prefix)
            else:
                code_columns[column] = _CodeColumn(heading.strip(), "")
    unique_columns = set()
    for code_column in code_columns.values():
        if code_column in unique_columns:
            raise FileFormatError(f"{table.name}: Two columns are for the same code, {code_column.code}. Remove one.")
        unique_columns.add(code_column)
    return code_columns


class _FrameTableReader:
    def __init__(self, table: InputTable) -> None:
        self._table = table
        self._is_native = _is_native_header(table.keys)
        self._identity_columns = IdentityColumns(table)
        self._code_columns = _find_code_columns(table)
        table.used_columns.update(self._code_columns, range(len(NATIVE_COLUMNS)) if self._is_native else ())
        self._frame_column = table.find_column(*FRAME_KEYS)
        self._reviewed_column = table.find_column("reviewed")
        self._min_intensity_column = table.find_column("floor") if self._is_native else None
        if self._frame_column is None and has_any_key(table.keys, TIME_KEYS):
            raise HeadingError(
                f"{table.name}: The table has times but no frames. Add a column called frame.", table.headings
            )
        self._rows_by_identity: dict[RowIdentity, dict[int, _FrameRow]] = defaultdict(dict)
        self._texts_by_code: dict[str, set[str]] = defaultdict(set)

    def read_document(self, chosen_unit: TimeUnit | None) -> ImportDocument:
        self._read_rows()
        time_unit = self._resolve_time_unit(chosen_unit)
        if self._frame_column is None:
            document = ImportDocument(["table of images"])
        else:
            document = ImportDocument(["table of frames"], [TIME_UNIT_DESCRIPTIONS[time_unit]])
        document.notes += self._identity_columns.describe_filled_rows()
        if self._is_native:
            graded_codes = set(self._texts_by_code)
        else:
            graded_codes = cell_values.find_graded_columns(self._texts_by_code)
            document.notes += cell_values.describe_ambiguous_columns(self._texts_by_code)
        for identity in self._rows_by_identity:
            document.records += self._encode_rows(identity, time_unit, graded_codes)
        if self._frame_column is None:
            document.records = [replace(record, time_range=None, apex_range=None) for record in document.records]
        return document

    def _read_rows(self) -> None:
        parse_frame = partial(cell_parsing.parse_timestamp, time_unit=TimeUnit.FRAMES_FROM_0)
        for row in self._table.iter_rows():
            with add_error_location(row.location):
                row_by_frame = self._rows_by_identity[self._identity_columns.read_identity(row)]
                frame_number = 0
                if self._frame_column is not None:
                    frame_number = int(row.parse_cell(self._frame_column, parse_frame))
                if frame_number in row_by_frame:
                    raise FileFormatError("An earlier row has the same file, face, coder and frame. Remove one.")
                cells = [row[column] for column in self._code_columns]
                for (column, code_column), cell in zip(self._code_columns.items(), cells, strict=True):
                    if row.parse_cell(column, _parse_cell):
                        self._texts_by_code[code_column.code].update(_split_cell(cell).values())
                is_reviewed = self._reviewed_column is None or row.parse_cell(
                    self._reviewed_column, cell_parsing.parse_bool
                )
                min_intensity = row.parse_cell(self._min_intensity_column, cell_values.parse_min_intensity_cell)
                row_by_frame[frame_number] = _FrameRow(is_reviewed, min_intensity or NO_MIN_INTENSITY, cells)

    def _resolve_time_unit(self, chosen_unit: TimeUnit | None) -> TimeUnit:
        has_frame_zero = any(0 in row_by_frame for row_by_frame in self._rows_by_identity.values())
        if has_frame_zero or self._is_native or not self._rows_by_identity:
            return TimeUnit.FRAMES_FROM_0
        if chosen_unit is None or chosen_unit not in FRAME_UNITS:
            raise UnknownTimeUnitError(
                f"{self._table.name}: The table does not say whether its frames count from 0 or from 1."
            )
        return chosen_unit

    def _encode_rows(
        self, identity: RowIdentity, time_unit: TimeUnit, graded_codes: set[str]
    ) -> Iterator[AnnotationRecord]:
        """Yield the events and coverage intervals of one coder and face."""
        template = AnnotationRecord(
            location=self._table.name,
            media_name=identity.media_name,
            subject=identity.subject,
            coder_name=identity.coder_name,
            score="",
            time_range=None,
            has_native_frame_numbers=self._is_native,
        )
        row_by_frame = self._rows_by_identity[identity]
        frame_numbers = sorted(row_by_frame)
        first_frame_number = 1 if time_unit == TimeUnit.FRAMES_FROM_1 else 0
        encoder = RunLengthEncoder.create_for_frames(template, np.array(frame_numbers) - first_frame_number)
        rows = [row_by_frame[frame_number] for frame_number in frame_numbers]
        cells_by_column = {
            code_column: [row.cells[index] for row in rows]
            for index, code_column in enumerate(self._code_columns.values())
        }
        if graded_codes and not self._is_native:
            # In a graded table, a trace would have been written as 1, so the minimum intensity is A.
            min_intensities = np.ones(len(rows), int)
        else:
            min_intensities = np.array([row.min_intensity for row in rows])
        yield from _encode_events(encoder, cells_by_column, graded_codes)
        yield from _encode_coverage(
            encoder, cells_by_column, np.array([row.is_reviewed for row in rows]), min_intensities
        )


def _encode_events(
    encoder: RunLengthEncoder, cells_by_column: Mapping[_CodeColumn, Sequence[str]], graded_codes: set[str]
) -> Iterator[AnnotationRecord]:
    for column, cells in cells_by_column.items():
        for prefix in sorted({prefix for cell in set(cells) for prefix in _parse_cell(cell)}):
            values = np.array([_parse_cell(cell).get(prefix, CellValue.NOT_CODED) for cell in cells])
            if column.code not in graded_codes:
                values[values == 1] = CellValue.PRESENT
            yield from encoder.encode_events(column.code, values, prefix or column.prefix)


def _encode_coverage(
    encoder: RunLengthEncoder,
    cells_by_column: Mapping[_CodeColumn, Sequence[str]],
    reviewed_mask: np.ndarray,
    min_intensities: np.ndarray,
) -> Iterator[AnnotationRecord]:
    filled_masks = {
        column: np.array([bool(_parse_cell(cell)) for cell in cells]) for column, cells in cells_by_column.items()
    }
    empty_mask = np.zeros_like(reviewed_mask)
    coded_masks = {}
    for code in sorted({column.code for column in cells_by_column}):
        # A column for one side alone does not show that the code is absent.
        left_mask = filled_masks.get(_CodeColumn(code, "L"), empty_mask)
        right_mask = filled_masks.get(_CodeColumn(code, "R"), empty_mask)
        coded_masks[code] = filled_masks.get(_CodeColumn(code, ""), left_mask & right_mask) & reviewed_mask
    rejected_masks = {
        column.code: np.char.lower(cells) == REJECTED_TEXT
        for column, cells in cells_by_column.items()
        if not column.prefix
    }
    masks_by_kind = {AnnotationRecordKind.REVIEWED: coded_masks, AnnotationRecordKind.REJECTED: rejected_masks}
    for min_intensity in np.unique(min_intensities).tolist():
        row_mask = min_intensities == min_intensity
        for kind, masks in masks_by_kind.items():
            masks_by_code = {code: mask & row_mask for code, mask in masks.items()}
            yield from encoder.encode_coverage(masks_by_code, kind, min_intensity or None)


def write_file(path: Path, export: AnnotationExport) -> None:
    """Write one row per frame, face and coder, with a column for each code that the export uses."""
    write_rows(path, _generate_rows(export.annotation_sets))


def _generate_rows(annotation_sets: Sequence[ExportedAnnotations]) -> Iterator[Sequence[Cell]]:
    used_codes: set[str] = set()
    for annotations in annotation_sets:
        used_codes.update(label.code for label in annotations.labels)
        used_codes.update(code for interval in annotations.coverage_intervals for code in interval.codes)
    codes = sorted(used_codes)
    yield [*NATIVE_COLUMNS, *map(_format_code_heading, codes)]
    for annotations in annotation_sets:
        reviewed_mask = _compute_reviewed_mask(annotations)
        min_intensities = _compute_min_intensities(annotations, codes)
        cell_texts = _compute_cell_texts(annotations, codes)
        for frame, time_seconds in enumerate(annotations.media.times.tolist()):
            yield [
                annotations.media.name,
                annotations.face_index,
                annotations.person_name,
                annotations.coder_name,
                frame,
                round(time_seconds, 6),
                int(reviewed_mask[frame]),
                format_intensity(min_intensities[frame]) if min_intensities[frame] else None,
                *(int(text) if text.isdigit() else text or None for text in cell_texts[frame]),
            ]


def _format_code_heading(code: str) -> str:
    return code if re.fullmatch(r"AU\d\d", code) else CUSTOM_CODE_HEADING_PREFIX + code


def _compute_reviewed_mask(annotations: ExportedAnnotations) -> np.ndarray:
    """Return shape (frames,): whether each frame is reviewed for any code."""
    reviewed_mask = np.zeros(len(annotations.media.times), bool)
    for interval in annotations.coverage_intervals:
        if interval.kind == "reviewed":
            reviewed_mask[interval.first_frame : interval.last_frame + 1] = True
    return reviewed_mask


def _compute_min_intensities(annotations: ExportedAnnotations, codes: list[str]) -> list[int]:
    """Return one minimum intensity per frame.

    Where a frame's codes differ, the highest is used, so that the row claims no absence that was not checked.
    """
    min_intensities = np.full((len(annotations.media.times), len(codes)), NO_MIN_INTENSITY, np.int8)
    # Where intervals overlap for one code, the lowest minimum intensity holds.
    for min_intensity in sorted(MIN_INTENSITY_CHOICES, reverse=True):
        for interval in annotations.coverage_intervals:
            if interval.min_intensity == min_intensity:
                columns = [codes.index(code) for code in interval.codes]
                min_intensities[interval.first_frame : interval.last_frame + 1, columns] = min_intensity
    return min_intensities.max(axis=1, initial=NO_MIN_INTENSITY).tolist()


def _compute_cell_texts(annotations: ExportedAnnotations, codes: list[str]) -> np.ndarray:
    """Return an object array of shape (frames, codes) that holds the text of each cell."""
    cell_texts = np.full((len(annotations.media.times), len(codes)), "", object)
    # Reviewed intervals come last, so that they overwrite rejected ones.
    for interval in sorted(annotations.coverage_intervals, key=lambda interval: interval.kind == "reviewed"):
        columns = [codes.index(code) for code in interval.codes]
        interval_text = ABSENT_TEXT if interval.kind == "reviewed" else REJECTED_TEXT
        cell_texts[interval.first_frame : interval.last_frame + 1, columns] = interval_text
    for label in annotations.labels:
        if label.code in VISIBILITY_CODES:
            occluded_mask = [label.code in get_occluding_codes(code) for code in codes]
            cell_texts[label.onset : label.offset + 1, occluded_mask] = ""
    for label in annotations.labels:
        column_texts = cell_texts[:, codes.index(label.code)]
        for frame, intensity in enumerate(label.get_frame_intensities().tolist(), label.onset):
            label_text = label.prefix + ("?" if label.is_unsure else str(intensity or "x"))
            if column_texts[frame] in ("", ABSENT_TEXT, REJECTED_TEXT):
                column_texts[frame] = label_text
            else:
                column_texts[frame] += f"+{label_text}"
    return cell_texts
