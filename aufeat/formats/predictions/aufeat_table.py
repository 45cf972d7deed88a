"""aufeat's own prediction table as a file format: exported as CSV or xlsx, and refused on import."""

from collections.abc import Sequence
from pathlib import Path

from aufeat.formats.core.export_data import PredictionExport
from aufeat.formats.core.records import ImportDocument, UnrecognizedFormatError
from aufeat.formats.core.spreadsheet import Cell, write_rows
from aufeat.formats.core.tables import InputTable
from aufeat.formats.core.time_units import TimeUnit
from aufeat.formats.predictions import frame_table


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has a `tracked` column and a probability column."""
    return "tracked" in keys and any(key.endswith("probability") for key in keys)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Raise UnrecognizedFormatError, so that predictions are never mistaken for a coder's table of frames."""
    raise UnrecognizedFormatError(
        f"{table.name}: These are aufeat's own predictions, and not labels. Add the video instead."
    )


def write_file(path: Path, export: PredictionExport) -> None:
    """Write the table of `aufeat analyze`. A workbook is built from the CSV text, so both have the same rounding."""
    chunks = frame_table.generate_csv(export.analysis)
    if path.suffix == ".xlsx":
        lines = (line for chunk in chunks for line in chunk.splitlines())
        write_rows(path, ([_convert_to_cell(text) for text in line.split(",")] for line in lines))
    else:
        frame_table.write_text_chunks(path, chunks)


def _convert_to_cell(text: str) -> Cell:
    if not text:
        return None
    return float(text) if text[0].isdigit() else text
