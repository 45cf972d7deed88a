"""OpenFace 3.0's table: a row per face and frame, with the unnamed AU probabilities as a list in one cell."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.formats.core import cell_parsing
from aufeat.formats.core.records import ExternalScoreTable, ImportDocument
from aufeat.formats.core.tables import InputTable, add_error_location
from aufeat.formats.core.time_units import TimeUnit
from aufeat.formats.predictions.openface import TOOL_NAME

# The order of the model's outputs.
CODES = ("AU01", "AU02", "AU04", "AU06", "AU09", "AU12", "AU25", "AU26")
PRESENCE_THRESHOLD = 0.5
BOX_VALUE_COUNT = 4


def is_header(keys: Sequence[str]) -> bool:
    """Return whether `keys` has OpenFace 3.0's columns of AUs and face boxes."""
    return {"actionunits", "facedetection"} <= set(keys)


def read_table(table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
    """Read the scores of each media file in the `image_path` column. `time_unit` is ignored."""
    time_column = table.find_column("timestamp")
    media_column = table.find_column("imagepath")
    box_column = table.find_column("facedetection")
    score_column = table.find_column("actionunits")
    rows_by_media = defaultdict(list)
    for row in table.iter_rows():
        with add_error_location(row.location):
            probabilities = _parse_numbers(row[score_column]) or [np.nan] * len(CODES)
            if len(probabilities) != len(CODES):
                raise FileFormatError(f"action_units must hold {len(CODES)} numbers, not {len(probabilities)}.")
            left, top, right, bottom = (_parse_numbers(row[box_column]) + [np.nan] * BOX_VALUE_COUNT)[:BOX_VALUE_COUNT]
            seconds = cell_parsing.parse_seconds(row[time_column])
        media_name = row[media_column] or table.default_media_name
        rows_by_media[media_name].append([seconds, (left + right) / 2, (top + bottom) / 2, *probabilities])

    note = (
        f"OpenFace 3.0 does not name its AUs. They are read as {', '.join(CODES)}, present from {PRESENCE_THRESHOLD}."
    )
    document = ImportDocument([TOOL_NAME], ["seconds"], notes=[note])
    for media_name, rows in rows_by_media.items():
        times, face_centres, probability = np.hsplit(np.array(rows), [1, 3])
        score_table = ExternalScoreTable(
            tool_name=TOOL_NAME,
            media_name=media_name,
            codes=CODES,
            timestamps=times[:, 0],
            is_in_frames=False,
            present=np.where(np.isnan(probability), np.nan, probability >= PRESENCE_THRESHOLD),
            intensity=np.full(probability.shape, np.nan),
            face_centres=face_centres,
        )
        document.score_tables.append(score_table)
    return document


def _parse_numbers(text: str) -> list[float]:
    """Parse a list as Python or NumPy prints it, such as `[0.1, 0.2]` or `[[0.1 0.2]]`."""
    if cell_parsing.is_missing(text):
        return []
    return [cell_parsing.parse_float(word) for word in text.strip("[] ").replace(",", " ").split()]
