"""A study's report, as one self-contained HTML page and a CSV file for each table."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

import plotly.graph_objects as go

from aufeat.reports.plots import render_plots_html
from aufeat.reports.report_table import ReportTable
from aufeat.utils.files import write_atomically

PLOT_HEIGHT_PIXELS = 420
STYLESHEET = """
body { font: 15px/1.5 sans-serif; max-width: 1200px; margin: 2em auto; padding: 0 1em; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 8px; border: 0; border-bottom: 1px solid #ddd; text-align: left; }
.note { color: #555; font-size: 13px; }
.warning { padding: 6px 10px; border-left: 4px solid #e8a10a; background: #fdf4e0; }
summary { cursor: pointer; }
"""


@dataclass(frozen=True)
class StudyReport:
    """The result of `aufeat.report`. `methods`, `tables` and `write` are public API."""

    methods: str
    """A methods paragraph with the study's own figures."""
    tables: dict[str, ReportTable]
    """By the name of the CSV file, without its suffix."""
    plots: list[go.Figure]

    def write(self, output_directory: str | Path) -> None:
        """Write report.html and each table's CSV file. Empty tables are written too, to replace an earlier report's."""
        with write_atomically(Path(output_directory, "report.html")) as temp_path:
            temp_path.write_text(self.render_html(), encoding="utf-8")
        for name, table in self.tables.items():
            with write_atomically(Path(output_directory, f"{name}.csv")) as temp_path:
                table.write(temp_path)

    def render_html(self) -> str:
        """Return the report as one HTML page that loads nothing from the network."""
        parts = [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>aufeat</title><style>{STYLESHEET}</style>',
            f"<h1>Facial action coding</h1><h2>Methods</h2><p>{escape(self.methods)}</p>",
            *(table.render_html() for table in self.tables.values()),
        ]
        if self.plots:
            parts += ["<h2>Plots</h2>", render_plots_html(self.plots, PLOT_HEIGHT_PIXELS)]
        return "".join(parts)
