"""An experiment's result as text, plots and a self-contained HTML page, and its codec for `results.content`."""

from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from aufeat.reports.plots import render_plots_html

PLOT_HEIGHT_PIXELS = 520

RocPoints = tuple[list[float], list[float]]
"""False-positive rates and sensitivities."""
TableRows = list[dict[str, Any]]
"""Each row's cells by display heading."""


@dataclass(frozen=True)
class ExperimentResult:
    """The result of `aufeat.evaluate` or `aufeat.classify_clips`. All values are JSON-serializable.

    `notes`, `tables`, `table`, `roc_plot` and `html` are public API.
    """

    notes: list[str]
    """The first note describes the experiment, and serves as its title."""
    tables: dict[str, TableRows]
    """By title."""
    roc_curves: dict[str, RocPoints]
    """By AU or clip class."""
    feature_projection: list[list[float]] = field(default_factory=list)
    """The first two principal components of each of the last fold's test frames."""
    presence_signs: dict[str, list[int]] = field(default_factory=dict)
    """By AU, for the same frames: 1 for present, -1 for absent and 0 for unknown."""
    confusion_matrix: list[list[int]] = field(default_factory=list)
    """Of clips. Rows are true classes and columns are predicted classes, in the order of `roc_curves`."""

    def table(self, name: str) -> pd.DataFrame:
        """Return the table whose title is `name`, one of the keys of `tables`."""
        return pd.DataFrame(self.tables[name])

    def roc_plot(self) -> go.Figure:
        """Return a plot of the ROC curves."""
        figure = go.Figure()
        for name, (false_positive_rates, sensitivities) in self.roc_curves.items():
            figure.add_scatter(x=false_positive_rates, y=sensitivities, name=escape(name), mode="lines")
        figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "color": "grey"})
        return figure.update_layout(
            title="ROC curves", showlegend=True, xaxis_title="False-positive rate", yaxis_title="Sensitivity"
        )

    def plot_feature_space(self, code: str) -> go.Figure:
        """Return a scatter plot of `feature_projection`, marked by the presence of `code`."""
        figure = go.Figure()
        for sign, name, symbol, colour in (-1, "absent", "triangle-up", "#e8710a"), (1, "present", "square", "#3a86e0"):
            frames = zip(self.feature_projection, self.presence_signs[code], strict=True)
            points = [point for point, frame_sign in frames if frame_sign == sign]
            figure.add_scatter(
                x=[x for x, _ in points],
                y=[y for _, y in points],
                name=name,
                mode="markers",
                marker={"symbol": symbol, "color": colour, "opacity": 0.6},
            )
        return figure.update_layout(
            title=f"{code} in the feature space of the last fold's people",
            xaxis_title="Component 1",
            yaxis_title="Component 2",
        )

    def plot_confusion_matrix(self) -> go.Figure:
        """Return a heat map of `confusion_matrix`."""
        names = [escape(name) for name in self.roc_curves]
        heat_map = go.Heatmap(
            z=self.confusion_matrix, x=names, y=names, texttemplate="%{z}", colorscale="Blues", showscale=False
        )
        return go.Figure(heat_map).update_layout(
            title="Confusion matrix",
            xaxis={"title": "Predicted", "type": "category"},
            yaxis={"title": "Your class", "type": "category", "autorange": "reversed"},
        )

    def format_text(self) -> str:
        """Return the notes and tables as plain text."""
        description, *other_notes = self.notes
        tables = [_format_rows(rows, decimals=2).to_string(index=False) for rows in self.tables.values() if rows]
        return "\n\n".join([description, *tables, *other_notes])

    def html(self) -> str:
        """Return the notes, tables and plots as one HTML page that loads nothing from the network."""
        parts = [
            '<!doctype html><meta charset="utf-8"><title>aufeat</title><body style="font-family: sans-serif">',
            "<h1>An experiment in aufeat</h1>",
            *(f"<p>{escape(note)}</p>" for note in self.notes),
        ]
        for title, rows in self.tables.items():
            if rows:
                parts.append(f"<h2>{title}</h2>{_format_rows(rows, decimals=3).to_html(index=False)}")
        plots = [self.roc_plot()]
        if self.confusion_matrix:
            plots.append(self.plot_confusion_matrix())
        plots += [self.plot_feature_space(code) for code in self.presence_signs]
        parts.append(render_plots_html(plots, PLOT_HEIGHT_PIXELS))
        return "".join(parts)


def encode_experiment_result(result: ExperimentResult) -> dict[str, Any]:
    """Return the JSON object that is stored in `results.content`."""
    return {
        "notes": result.notes,
        "tables": result.tables,
        "curves": result.roc_curves,
        "plane": result.feature_projection,
        "signs": result.presence_signs,
        "confusion": result.confusion_matrix,
    }


def decode_experiment_result(content: dict[str, Any]) -> ExperimentResult:
    """Build a result from the JSON object in `results.content`."""
    return ExperimentResult(
        notes=content["notes"],
        tables=content["tables"],
        roc_curves={name: (x, y) for name, (x, y) in content["curves"].items()},
        feature_projection=content["plane"],
        presence_signs=content["signs"],
        confusion_matrix=content["confusion"],
    )


def _format_rows(rows: TableRows, decimals: int) -> pd.DataFrame:
    """Format each cell separately, since pandas would convert an integer column with a missing value to floats."""

    def format_cell(value: Any) -> str:
        if pd.isna(value):
            return "-"
        return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)

    return pd.DataFrame(rows, dtype=object).map(format_cell)
