"""OpenFace's CSV. Frames count from 1, and a row whose `success` is 0 has no scores."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from aufeat.facs.codes import MAX_INTENSITY, format_au_code
from aufeat.formats.core.export_data import PredictionExport
from aufeat.formats.core.numeric_tables import UNBOUNDED, ValueRange, read_numeric_columns
from aufeat.formats.core.records import ExternalScoreTable, ImportDocument
from aufeat.formats.core.tables import InputTable
from aufeat.formats.core.time_units import TIME_UNIT_DESCRIPTIONS, TimeUnit
from aufeat.formats.predictions import frame_table
from aufeat.inference.results import FileAnalysis

TOOL_NAME = "OpenFace"
# `AU12_r` is an intensity, and `AU12_c` is presence.
AU_KEY_PATTERN = re.compile(r"au(\d\d)[rc]")
PRESENCE_KEY_PATTERN = re.compile(r"au\d\dc")
OTHER_SIDE_KEY_PATTERN = re.compile(r"au\d\d?(l|left)?")
# The AUs that OpenFace 2 writes, and that scripts expect. It gives AU28 no intensity.
INTENSITY_CODES = tuple(map(format_au_code, (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)))
PRESENCE_CODES = (*INTENSITY_CODES, "AU28")
# The nose tip in pixels. These are matched case-sensitively, because X_30 and Y_30 are in millimetres.
NOSE_HEADINGS = ("x_30", "y_30")


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has presence columns, or intensity columns that cannot be a coder's right sides."""
    if any(map(PRESENCE_KEY_PATTERN.fullmatch, keys)):
        return True
    has_other_sides = any(map(OTHER_SIDE_KEY_PATTERN.fullmatch, keys))
    is_machine_output = "confidence" in keys or ("frame" in keys and not has_other_sides)
    return is_machine_output and any(map(AU_KEY_PATTERN.fullmatch, keys))


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the scores. An AU with no presence value is present from intensity 1. `time_unit` is ignored."""
    codes = tuple(sorted({f"AU{match[1]}" for match in map(AU_KEY_PATTERN.fullmatch, table.keys) if match}))
    intensity_columns = [table.find_column(f"{code.lower()}r") for code in codes]
    presence_columns = [table.find_column(f"{code.lower()}c") for code in codes]
    frame_column = table.find_column("frame")
    success_column = table.find_column("success")
    nose_columns = [table.headings.index(name) if name in table.headings else None for name in NOSE_HEADINGS]
    range_by_column: dict[int | None, ValueRange] = {
        **dict.fromkeys(intensity_columns, (0, MAX_INTENSITY)),
        **dict.fromkeys([success_column, *presence_columns], (0, 1)),
        **dict.fromkeys(nose_columns, UNBOUNDED),
        frame_column: (1, np.inf),
    }
    document = ImportDocument([TOOL_NAME], [TIME_UNIT_DESCRIPTIONS[TimeUnit.FRAMES_FROM_1]])
    for media_name, values in read_numeric_columns(table, range_by_column).items():
        failed_mask = values.stack_columns([success_column]) == 0
        intensity = values.stack_columns(intensity_columns)
        present = values.stack_columns(presence_columns)
        present = np.where(np.isnan(present) & ~np.isnan(intensity), intensity >= 1, present)
        # aufeat's export has an empty column for each of OpenFace's AUs that it does not score.
        is_scored = ~np.isnan(present).all(axis=0) | np.isnan(present).all()
        intensity = intensity[:, is_scored]
        present = present[:, is_scored]
        score_table = ExternalScoreTable(
            tool_name=TOOL_NAME,
            media_name=media_name,
            codes=tuple(compress(codes, is_scored)),
            timestamps=np.zeros(values.row_count) if frame_column is None else values.get_column(frame_column) - 1,
            present=np.where(failed_mask, np.nan, present),
            intensity=np.where(failed_mask, np.nan, intensity),
            face_centres=None if None in nose_columns else values.stack_columns(nose_columns),
        )
        document.score_tables.append(score_table)
    return document


def write_file(path: Path, export: PredictionExport) -> None:
    """Write predictions in OpenFace's columns.

    Where OpenFace writes 0 for a lost face, the cells are empty, so that no script counts the AUs as absent.
    """
    frame_table.write_text_chunks(path, _generate_lines(export.analysis))


def _generate_lines(analysis: FileAnalysis) -> Iterator[str]:
    codes = analysis.codes
    headings = ["frame", "face_id", "timestamp", "confidence", "success"]
    headings += [f"{code}_{suffix}" for suffix in ("r", "c") for code in codes]
    unscored_headings = [f"{code}_r" for code in INTENSITY_CODES if code not in codes]
    unscored_headings += [f"{code}_c" for code in PRESENCE_CODES if code not in codes]
    yield ",".join(headings + unscored_headings) + "\n"
    column_names = ["frame", "face", "time", "tracked"]
    column_names += [f"{code}_{measure}" for measure in ("intensity", "present") for code in codes]
    for frame, face_index, seconds, tracked, *values in frame_table.iter_selected_columns(analysis, column_names):
        cells = [f"{frame + 1:.0f}", f"{face_index:.0f}", f"{seconds:.3f}", f"{tracked:.2f}", f"{tracked:.0f}"]
        cells += [frame_table.format_decimal(intensity, 2) for intensity in values[: len(codes)]]
        cells += [frame_table.format_decimal(present, 0) for present in values[len(codes) :]]
        yield ",".join(cells) + "," * len(unscored_headings) + "\n"
