"""Read a workbook's worksheets as lines of text cells, with merged cells filled in."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import cast

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from aufeat.errors import FileFormatError
from aufeat.formats.core.spreadsheet import escape_formula

# calamine allocates 32 bytes for each cell of a worksheet's bounding box, whether or not the cell is empty.
MAX_EMPTY_CELL_COUNT = 10_000_000
XML_CHUNK_BYTES = 2**22
# The groups are the text before a cell's reference, its column letters and its row number.
CELL_REFERENCE_PATTERN = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Z]{1,3})(\d{1,7})""")


@dataclass(frozen=True)
class Worksheet:
    """The rows of a worksheet by their index from 0. All have the same length, and empty ones are omitted."""

    title: str
    is_hidden: bool
    cells_by_row: dict[int, list[object]]

    def iter_lines(self) -> Iterator[list[str]]:
        """Yield each row as text, and [] for an empty one."""
        for row_index in range(max(self.cells_by_row, default=-1) + 1):
            yield [_format_cell(cell) for cell in self.cells_by_row.get(row_index, ())]


@dataclass(frozen=True)
class _Compaction:
    """A copy of an xlsx file without its unused rows and columns, and the original indices of those that remain."""

    file: io.BytesIO
    row_indices: list[int]
    column_indices: list[int]


def load_worksheets(path: Path) -> list[Worksheet]:
    """Return the worksheets of the workbook at `path`. Raise FileFormatError if it cannot be read."""
    has_merged_ranges = path.suffix.lower() != ".ods"
    try:
        compaction = _compact_sparse_workbook(path) if zipfile.is_zipfile(path) else None
        with CalamineWorkbook.from_object(compaction.file if compaction else path) as workbook:
            worksheets = []
            for metadata in workbook.sheets_metadata:
                sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=has_merged_ranges)
                cells_by_row = _read_cells(sheet, compaction, has_merged_ranges)
                worksheets.append(Worksheet(metadata.name, metadata.visible != SheetVisibleEnum.Visible, cells_by_row))
            return worksheets
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise FileFormatError(f"{path.name}: The workbook is damaged or has a password. Save it again.") from error


def _read_cells(
    sheet: CalamineSheet, compaction: _Compaction | None, has_merged_ranges: bool
) -> dict[int, list[object]]:
    rows = cast(list[list[object]], sheet.to_python(skip_empty_area=False, preserve_errors=True))
    row_indices: Sequence[int] = compaction.row_indices if compaction else range(len(rows))
    column_indices: Sequence[int] = compaction.column_indices if compaction else range(len(rows[0]) if rows else 0)
    cells_by_row: dict[int, list[object]] = {
        row_index: row for row_index, row in zip(row_indices, rows, strict=False) if row.count("") < len(row)
    }
    for (first_row, first_column), (last_row, _) in sheet.merged_cell_ranges if has_merged_ranges else []:
        if first_row in cells_by_row and first_column in column_indices[: len(cells_by_row[first_row])]:
            column = column_indices.index(first_column)
            for row_index in range(first_row + 1, last_row + 1):
                if row_index in cells_by_row:
                    cells_by_row[row_index][column] = cells_by_row[first_row][column]
    return cells_by_row


def _compact_sparse_workbook(path: Path) -> _Compaction | None:
    """Return None unless a distant cell gives a worksheet more than MAX_EMPTY_CELL_COUNT empty cells."""
    with zipfile.ZipFile(path) as archive:
        sheet_names = [name for name in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)]
        used_rows: set[int] = set()
        used_columns: set[int] = set()
        max_cell_count = 0
        is_sparse = False
        for name in sheet_names:
            rows, columns, cell_count = _find_used_cells(archive, name)
            box_size = (max(rows, default=0) + 1) * (max(columns, default=0) + 1)
            is_sparse |= box_size - cell_count > MAX_EMPTY_CELL_COUNT
            used_rows |= rows
            used_columns |= columns
            max_cell_count = max(max_cell_count, cell_count)
        if not is_sparse:
            return None
        if len(used_rows) * len(used_columns) - max_cell_count > MAX_EMPTY_CELL_COUNT:
            raise FileFormatError(
                f"{path.name}: The workbook's cells are scattered over {len(used_rows):,} rows and "
                f"{len(used_columns):,} columns. Copy the table to a new workbook, or save it as CSV UTF-8."
            )
        compaction = _Compaction(io.BytesIO(), sorted(used_rows), sorted(used_columns))
        _write_compacted_copy(archive, sheet_names, compaction)
    compaction.file.seek(0)
    return compaction


def _find_used_cells(archive: zipfile.ZipFile, name: str) -> tuple[set[int], set[int], int]:
    """Return the row indices, the column indices and the number of the cells in the worksheet XML `name`."""
    row_numbers: set[bytes] = set()
    column_names: set[bytes] = set()
    cell_count = 0
    for chunk in _iter_xml_chunks(archive, name):
        references = CELL_REFERENCE_PATTERN.findall(chunk)
        column_names.update(reference[1] for reference in references)
        row_numbers.update(reference[2] for reference in references)
        cell_count += len(references)
    columns = {xl_cell_to_rowcol(f"{column_name.decode()}1")[1] for column_name in column_names}
    return {int(row_number) - 1 for row_number in row_numbers}, columns, cell_count


def _write_compacted_copy(archive: zipfile.ZipFile, sheet_names: Sequence[str], compaction: _Compaction) -> None:
    new_row_numbers = {old_index + 1: number for number, old_index in enumerate(compaction.row_indices, 1)}
    new_column_names: Mapping[bytes, bytes] = {
        xl_col_to_name(old_index).encode(): xl_col_to_name(new_index).encode()
        for new_index, old_index in enumerate(compaction.column_indices)
    }

    def renumber_cell(match: re.Match[bytes]) -> bytes:
        return b"%s%s%d" % (match[1], new_column_names[match[2]], new_row_numbers[int(match[3])])

    with zipfile.ZipFile(compaction.file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            with copy.open(name, "w") as member:
                for chunk in _iter_xml_chunks(archive, name):
                    member.write(CELL_REFERENCE_PATTERN.sub(renumber_cell, chunk) if name in sheet_names else chunk)


def _iter_xml_chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield the member `name` in chunks that do not split a tag."""
    with archive.open(name) as member:
        remainder = b""
        while data := member.read(XML_CHUNK_BYTES):
            chunk, separator, tail = (remainder + data).rpartition(b"<")
            yield chunk
            remainder = separator + tail
        yield remainder


def _format_cell(cell: object) -> str:
    """Return the text that `cell` would have in a CSV file."""
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{int(minutes)}:{seconds:06.3f}"
    if isinstance(cell, float):
        return f"{cell:.12g}"
    # A formula's error has a `value` such as #REF!.
    return escape_formula(str(getattr(cell, "value", cell)))
