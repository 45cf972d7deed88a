"""A table with display headings and notes, which can be shown on screen, written as a spreadsheet or put in HTML."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from aufeat.facs.bootstrap import IntervalEstimate
from aufeat.formats.core import spreadsheet

LOWER_LIMIT_SUFFIX = " low"
UPPER_LIMIT_SUFFIX = " high"
FILE_DECIMALS = 6
# In HTML, a table with more rows than this starts collapsed.
MAX_EXPANDED_ROW_COUNT = 60


def build_interval_cells(heading: str, estimate: IntervalEstimate) -> dict[str, float]:
    """Return three cells of a row by heading: the estimate, and the two limits of its confidence interval."""
    return {
        heading: estimate.value,
        heading + LOWER_LIMIT_SUFFIX: estimate.lower,
        heading + UPPER_LIMIT_SUFFIX: estimate.upper,
    }


@dataclass(frozen=True)
class ReportTable:
    """A titled table. The columns of `frame` are display headings, and are also the columns of its CSV file."""

    title: str
    frame: pd.DataFrame
    notes: list[str]
    """If `frame` is empty, the first note gives the reason."""
    warning: str = ""
    metadata_columns: dict[str, str] = field(default_factory=dict)
    """Constant columns that are appended in a spreadsheet, which has no title or notes."""

    def format_frame(self) -> pd.DataFrame:
        """Return `frame` with floats as text with two decimals, and each interval in its estimate's column."""
        frame = self.frame.copy()
        for heading in self.frame.select_dtypes(float):
            frame[heading] = ["" if np.isnan(value) else f"{value:z.2f}" for value in frame[heading].tolist()]
        for heading in self.frame:
            if heading + LOWER_LIMIT_SUFFIX in frame:
                lower = frame.pop(heading + LOWER_LIMIT_SUFFIX)
                upper = frame.pop(heading + UPPER_LIMIT_SUFFIX)
                frame[heading] += (" (" + lower + " to " + upper + ")").where(lower != "", "")
        return frame

    def write(self, path: Path) -> None:
        """Write the table to `path`, as CSV or Excel according to its suffix."""
        frame = self.frame.round(FILE_DECIMALS).assign(**self.metadata_columns).astype(object)
        rows = frame.where(frame.notna(), None).to_numpy().tolist()
        spreadsheet.write_rows(path, [list(frame), *rows])

    def render_html(self) -> str:
        """Return an HTML fragment with the title, warning, table and notes."""
        parts = [f"<h2>{escape(self.title)}</h2>"]
        if self.warning:
            parts.append(f'<p class="warning">{escape(self.warning)}</p>')
        if len(self.frame):
            parts.append(self._render_rows())
        parts += [f'<p class="note">{escape(note)}</p>' for note in self.notes]
        return "".join(parts)

    def _render_rows(self) -> str:
        frame = self.format_frame().astype(str)
        header = "".join(f"<th>{escape(heading)}" for heading in frame)
        body = "".join("<tr><td>" + "<td>".join(map(escape, row)) for row in frame.to_numpy().tolist())
        details_tag = "<details open>" if len(frame) <= MAX_EXPANDED_ROW_COUNT else "<details>"
        return f"{details_tag}<summary>{len(frame):,} rows</summary><table><tr>{header}{body}</table></details>"
