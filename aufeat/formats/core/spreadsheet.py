"""Write rows as CSV, TSV or xlsx, so that no spreadsheet program evaluates text as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import xlsxwriter

from aufeat.errors import InvalidInputError

FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
MAX_WORKSHEET_ROW_COUNT = 2**20
Cell = str | int | float | None


def escape_formula(text: str) -> str:
    """Prepend an apostrophe if `text` could be evaluated as a formula. CSV has no other way to mark a cell as text."""
    return f"'{text}" if FORMULA_PATTERN.match(text) else text


def strip_formula_escape(text: str) -> str:
    """Reverse `escape_formula`."""
    return text[1:] if text.startswith("'") and FORMULA_PATTERN.match(text) else text


def write_rows(path: Path, rows: Iterable[Sequence[Cell]]) -> None:
    """Write `rows` as a workbook if `path` ends in .xlsx, with tabs if it ends in .tsv, and otherwise with commas."""
    if path.suffix == ".xlsx":
        _write_workbook(path, rows)
        return
    # Without the byte-order mark, Excel decodes the file with the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        writer.writerows([escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _write_workbook(path: Path, rows: Iterable[Sequence[Cell]]) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.freeze_panes(1, 0)
        for row_index, row in enumerate(rows):
            if row_index == MAX_WORKSHEET_ROW_COUNT:
                raise InvalidInputError(
                    f"An Excel sheet holds at most {MAX_WORKSHEET_ROW_COUNT:,} rows. Export this table as CSV."
                )
            for column_index, cell in enumerate(row):
                if isinstance(cell, str):
                    worksheet.write_string(row_index, column_index, cell)
                elif cell is not None:
                    worksheet.write_number(row_index, column_index, cell)
