"""py-feat's CSV. Frames count from 0, values are probabilities, and each face has its own row."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aufeat.formats.core.columns import has_any_key
from aufeat.formats.core.export_data import PredictionExport
from aufeat.formats.core.numeric_tables import UNBOUNDED, ValueRange, read_numeric_columns
from aufeat.formats.core.records import ExternalScoreTable, ImportDocument
from aufeat.formats.core.spreadsheet import escape_formula
from aufeat.formats.core.tables import InputTable
from aufeat.formats.core.time_units import TIME_UNIT_DESCRIPTIONS, TimeUnit
from aufeat.formats.predictions import frame_table

TOOL_NAME = "py-feat"
AU_KEY_PATTERN = re.compile(r"au\d\d")
BOX_ORIGIN_KEYS = ("facerectx", "facerecty")
BOX_SIZE_KEYS = ("facerectwidth", "facerectheight")
PRESENCE_THRESHOLD = 0.5


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has AU columns, and an input or face box column."""
    return has_any_key(keys, ["input", "facerectx"]) and any(map(AU_KEY_PATTERN.fullmatch, keys))


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the scores of each media file in the `input` column. `time_unit` is ignored."""
    au_keys = [key for key in sorted(table.keys) if AU_KEY_PATTERN.fullmatch(key)]
    au_columns = [table.find_column(key) for key in au_keys]
    frame_column = table.find_column("frame")
    origin_columns = [table.find_column(key) for key in BOX_ORIGIN_KEYS]
    size_columns = [table.find_column(key) for key in BOX_SIZE_KEYS]
    box_columns = origin_columns + size_columns
    range_by_column: dict[int | None, ValueRange] = {
        **dict.fromkeys(au_columns, (0, 1)),
        **dict.fromkeys(box_columns, UNBOUNDED),
        frame_column: (0, np.inf),
    }
    document = ImportDocument(
        [TOOL_NAME],
        [TIME_UNIT_DESCRIPTIONS[TimeUnit.FRAMES_FROM_0]],
        notes=[f"An AU is suggested from probability {PRESENCE_THRESHOLD}."],
    )
    for media_name, values in read_numeric_columns(table, range_by_column, table.find_column("input")).items():
        probability = values.stack_columns(au_columns)
        face_centres = None
        if None not in box_columns:
            face_centres = values.stack_columns(origin_columns) + values.stack_columns(size_columns) / 2
        score_table = ExternalScoreTable(
            tool_name=TOOL_NAME,
            media_name=media_name,
            codes=tuple(key.upper() for key in au_keys),
            timestamps=np.zeros(values.row_count) if frame_column is None else values.get_column(frame_column),
            present=np.where(np.isnan(probability), np.nan, probability >= PRESENCE_THRESHOLD),
            intensity=np.full(probability.shape, np.nan),
            face_centres=face_centres,
        )
        document.score_tables.append(score_table)
    return document


def write_file(path: Path, export: PredictionExport) -> None:
    """Write the predicted probabilities in py-feat's columns."""
    frame_table.write_text_chunks(path, _generate_lines(export))


def _generate_lines(export: PredictionExport) -> Iterator[str]:
    codes = export.analysis.codes
    media_cell = _quote_csv_cell(escape_formula(export.media_name))
    yield ",".join([*codes, "input", "frame", "approx_time", "Identity"]) + "\n"
    column_names = ["frame", "time", "face", "tracked", *(f"{code}_probability" for code in codes)]
    rows = frame_table.iter_selected_columns(export.analysis, column_names)
    for frame, seconds, face_index, tracked, *probabilities in rows:
        cells = [frame_table.format_decimal(probability, 4) for probability in probabilities]
        approximate_time = f"{seconds // 60:02.0f}:{int(seconds % 60):02}"
        identity = f"Person_{face_index:.0f}" if tracked else ""
        yield ",".join([*cells, media_cell, f"{frame:.0f}", approximate_time, identity]) + "\n"


def _quote_csv_cell(text: str) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow([text])
    return buffer.getvalue().removesuffix("\r\n")
