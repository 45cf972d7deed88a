"""Read the numeric columns of a large table into arrays."""

from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.formats.core import cell_parsing
from aufeat.formats.core.tables import InputTable, add_error_location

# Every row needs a value in these columns.
REQUIRED_KEYS = ("frame", "time")
ValueRange = tuple[float, float]
UNBOUNDED: ValueRange = (-np.inf, np.inf)


class NumericColumns:
    """Columns of a table, addressed by their index in the table. `values` has shape (rows, len(columns))."""

    def __init__(self, columns: list[int], values: np.ndarray) -> None:
        self._columns = columns
        self._values = values

    @property
    def row_count(self) -> int:
        return len(self._values)

    def get_column(self, column: int | None) -> np.ndarray:
        """Return shape (rows,). A `column` of None, which the table lacks, is all NaN."""
        if column is None:
            return np.full(self.row_count, np.nan)
        return self._values[:, self._columns.index(column)].copy()

    def stack_columns(self, columns: Sequence[int | None]) -> np.ndarray:
        """Return shape (rows, len(columns))."""
        return np.column_stack([self.get_column(column) for column in columns])


def read_numeric_columns(
    table: InputTable, range_by_column: Mapping[int | None, ValueRange], media_column: int | None = None
) -> dict[str, NumericColumns]:
    """Read the columns in `range_by_column`, grouped by the media name in `media_column`.

    A key of None is ignored, and a missing value is NaN. Raise FileFormatError for a value outside its column's range.
    """
    ranges = {column: value_range for column, value_range in range_by_column.items() if column is not None}
    last_column = max(ranges)
    values_by_media: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for row in table.iter_rows():
        with add_error_location(row.location):
            if len(row.cells) <= last_column:
                raise FileFormatError("The row is cut off. Remove it, or write the file again.")
            values = values_by_media[row[media_column] or table.default_media_name]
            for column, (minimum, maximum) in ranges.items():
                text = row[column]
                if cell_parsing.is_missing(text) and table.keys[column] not in REQUIRED_KEYS:
                    values.append(np.nan)
                    continue
                value = row.parse_cell(column, cell_parsing.parse_float)
                if not minimum <= value <= maximum:
                    heading = table.headings[column].strip()
                    raise FileFormatError(f"{heading} is {text}, outside {minimum:g} to {maximum:g}.")
                values.append(value)
    return {
        media_name: NumericColumns(list(ranges), np.array(values).reshape(-1, len(ranges)))
        for media_name, values in values_by_media.items()
    }
