"""The rows of aufeat's prediction table, one per frame and face.

`aufeat analyze` imports this module in every worker, so it must not import the table readers or the xlsx writer.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from aufeat.facs.codes import LATERALIZED_CODES
from aufeat.inference.results import FacePrediction, FileAnalysis
from aufeat.learn.predictions import SIDE_PREFIXES

KEY_COLUMN_FORMATS = {"frame": "%d", "time": "%.6f", "face": "%d", "tracked": "%d"}
MEASURE_FORMATS = {"probability": "%.4f", "intensity": "%.3f", "present": "%.0f"}
SIDE_COLUMNS = [f"{code}_side" for code in LATERALIZED_CODES]
FRAME_COLUMN_INDEX = list(KEY_COLUMN_FORMATS).index("frame")
BLOCK_FRAME_COUNT = 2000


def get_column_names(analysis: FileAnalysis) -> list[str]:
    """Return the key columns, then three measures for each code, then the side columns."""
    measure_columns = [f"{code}_{measure}" for code in analysis.codes for measure in MEASURE_FORMATS]
    return [*KEY_COLUMN_FORMATS, *measure_columns, *SIDE_COLUMNS]


def iter_row_blocks(analysis: FileAnalysis) -> Iterator[np.ndarray]:
    """Yield the table in order, as arrays of shape (rows, columns) that each cover BLOCK_FRAME_COUNT frames.

    An unscored value is NaN, and a side is a key of SIDE_PREFIXES. A frame with no face has one row, with tracked 0.
    """
    frame_count = len(analysis.times)
    untracked_values = np.concatenate(
        [np.full(len(MEASURE_FORMATS) * len(analysis.codes), np.nan), np.zeros(len(SIDE_COLUMNS))]
    )
    for start_frame in range(0, frame_count, BLOCK_FRAME_COUNT):
        stop_frame = min(start_frame + BLOCK_FRAME_COUNT, frame_count)
        untracked_mask = np.ones(stop_frame - start_frame, bool)
        row_groups = []
        for face in analysis.faces:
            rows = slice(*np.searchsorted(face.frames, [start_frame, stop_frame]))
            untracked_mask[face.frames[rows] - start_frame] = False
            values = _stack_face_values(face, rows, analysis.codes)
            row_groups.append(_prepend_keys(analysis, face.frames[rows], values, face.face_index, is_tracked=True))
        untracked_frames = start_frame + np.flatnonzero(untracked_mask)
        values = np.tile(untracked_values, (len(untracked_frames), 1))
        row_groups.append(_prepend_keys(analysis, untracked_frames, values, face_index=0, is_tracked=False))
        block = np.concatenate(row_groups)
        yield block[np.argsort(block[:, FRAME_COLUMN_INDEX], kind="stable")]


def _stack_face_values(face: FacePrediction, rows: slice, codes: tuple[str, ...]) -> np.ndarray:
    """Return the measure columns of `codes` and the side columns, for `rows` of `face`, which may lack some codes."""
    predictions = face.predictions
    probability = predictions.probability[rows]
    face_measures = np.stack([probability, predictions.intensity[rows], predictions.present[rows]], axis=-1)
    face_measures[np.isnan(probability)] = np.nan
    row_count = len(probability)
    measures = np.full((row_count, len(codes), len(MEASURE_FORMATS)), np.nan)
    measures[:, [codes.index(code) for code in face.codes]] = face_measures
    sides = np.zeros((row_count, len(LATERALIZED_CODES)))
    for column, code in enumerate(LATERALIZED_CODES):
        if code in face.codes:
            sides[:, column] = predictions.side[rows, face.codes.index(code)]
    return np.hstack([measures.reshape(row_count, len(codes) * len(MEASURE_FORMATS)), sides])


def _prepend_keys(
    analysis: FileAnalysis, frames: np.ndarray, values: np.ndarray, face_index: int, is_tracked: bool
) -> np.ndarray:
    return np.column_stack([*np.broadcast_arrays(frames, analysis.times[frames], face_index, int(is_tracked)), values])


def generate_csv(analysis: FileAnalysis) -> Iterator[str]:
    """Yield the CSV text in chunks of whole lines, with an empty cell for each unscored value."""
    number_formats = list(KEY_COLUMN_FORMATS.values())
    for _ in analysis.codes:
        number_formats += MEASURE_FORMATS.values()
    number_count = len(number_formats)
    line_format = ",".join([*number_formats, *("%s" for _ in SIDE_COLUMNS)]) + "\n"
    yield ",".join(get_column_names(analysis)) + "\n"
    for block in iter_row_blocks(analysis):
        lines = (
            line_format % (*row[:number_count], *map(SIDE_PREFIXES.get, row[number_count:])) for row in block.tolist()
        )
        yield "".join(lines).replace("nan", "")


def iter_selected_columns(analysis: FileAnalysis, column_names: Sequence[str]) -> Iterator[list[float]]:
    """Yield each row's values for `column_names`, for writers of other tools' layouts."""
    all_column_names = get_column_names(analysis)
    columns = [all_column_names.index(name) for name in column_names]
    for block in iter_row_blocks(analysis):
        yield from block[:, columns].tolist()


def format_decimal(value: float, decimal_count: int) -> str:
    """Format `value` with `decimal_count` decimals, or return "" for NaN."""
    return "" if math.isnan(value) else f"{value:.{decimal_count}f}"


def write_text_chunks(path: Path, chunks: Iterable[str]) -> None:
    """Write `chunks` as UTF-8, with no byte-order mark and no newline translation."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chunks)
