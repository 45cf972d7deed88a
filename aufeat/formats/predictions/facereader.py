"""FaceReader's detailed log."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.codes import format_au_code
from aufeat.formats.core import cell_parsing
from aufeat.formats.core.records import ExternalScoreTable, ImportDocument
from aufeat.formats.core.tables import InputRow, InputTable, add_error_location, normalize_heading
from aufeat.formats.core.time_units import TimeUnit

TOOL_NAME = "FaceReader"
TIME_KEY = "videotime"
AU_KEY_PATTERN = re.compile(r"actionunit(\d\d?)")
UNSCORED_VALUES = ("findfailed", "fitfailed", "missing", "notanalyzed", "unknown")
# A log that was saved by a spreadsheet program has its times rounded to tenths of a second.
MAX_ROUNDING_ERROR_SECONDS = 0.051


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has FaceReader's `Video Time` column."""
    return TIME_KEY in keys


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the AU intensities. If an AU has a column for each side, the higher is used. `time_unit` is ignored."""
    code_by_column = {
        column: format_au_code(int(match[1]))
        for column, match in enumerate(map(AU_KEY_PATTERN.match, table.keys))
        if match
    }
    if not code_by_column:
        raise FileFormatError(
            f"{table.name}: The log has no action units. Export it again with the Action Unit module on."
        )
    participant_column = table.find_column("participantname")
    analysis_column = table.find_column("analysisindex")
    media_column = table.find_column("filename", "videofilename")
    rows_by_analysis = defaultdict(list)
    for row in table.iter_rows():
        rows_by_analysis[row[media_column], row[participant_column], row[analysis_column]].append(row)
    has_several_participants = len({participant for _, participant, _ in rows_by_analysis}) > 1
    document = ImportDocument([TOOL_NAME], ["seconds"])
    for (media_name, participant, analysis_index), rows in rows_by_analysis.items():
        media_name = media_name or table.get_preamble_value("filename")
        subject = participant if has_several_participants else ""
        if not media_name and len(rows_by_analysis) > 1:
            media_name = " ".join(filter(None, [participant, analysis_index]))
        scores = _read_scores(table, rows, code_by_column)
        document.score_tables.append(replace(scores, media_name=media_name or scores.media_name, subject=subject))
    return document


def _read_scores(table: InputTable, rows: Sequence[InputRow], code_by_column: dict[int, str]) -> ExternalScoreTable:
    """Read the `rows` of one analysis."""
    time_column = table.find_column(TIME_KEY)
    times = []
    intensity_rows = []
    for row in rows:
        with add_error_location(row.location):
            times.append(cell_parsing.parse_seconds(row[time_column]))
            intensity_rows.append([_parse_intensity(row[column]) for column in code_by_column])

    codes = tuple(dict.fromkeys(code_by_column.values()))
    column_codes = np.array(list(code_by_column.values()))
    column_intensities = np.array(intensity_rows).T
    intensity = np.column_stack([np.fmax.reduce(column_intensities[column_codes == code]) for code in codes])
    with add_error_location(table.name):
        timestamps = _restore_rounded_times(np.array(times), table.get_preamble_value("framerate"))
    return ExternalScoreTable(
        tool_name=TOOL_NAME,
        media_name=table.default_media_name,
        codes=codes,
        timestamps=timestamps,
        is_in_frames=False,
        present=np.sign(intensity),
        intensity=intensity,
    )


@lru_cache(maxsize=64)
def _parse_intensity(text: str) -> float:
    """Return 1 to 5 for A to E, 0 for NotActive, and NaN for a frame that was not scored."""
    if normalize_heading(text) in UNSCORED_VALUES or cell_parsing.is_missing(text):
        return np.nan
    if normalize_heading(text) == "notactive":
        return 0
    if cell_parsing.NUMBER_PATTERN.fullmatch(text):
        raise FileFormatError(f"The action units are numbers, such as {text}. Export the log with intensities A to E.")
    return cell_parsing.parse_intensity(text) or 0


def _restore_rounded_times(times: np.ndarray, fps_text: str) -> np.ndarray:
    """Return `times` if they increase strictly. Otherwise reconstruct them from the frame rate `fps_text`."""
    if (np.diff(times) > 0).all():
        return times
    fps = cell_parsing.parse_float(fps_text) if fps_text else 0
    if fps > 0:
        row_indices = np.arange(len(times))
        # Rounding errors cancel in the mean over many rows.
        first_frame = round(np.mean(times * fps - row_indices))
        restored_times = (row_indices + first_frame) / fps
        if np.abs(restored_times - times).max() <= MAX_ROUNDING_ERROR_SECONDS:
            return restored_times
    raise FileFormatError(
        "The log's times repeat, and its rows do not follow its frame rate. Use the log as FaceReader wrote it."
    )
