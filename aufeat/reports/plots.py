"""Plots of a study's results. Plotly interprets HTML in text, so every name that a user chose is escaped."""

from collections.abc import Sequence
from html import escape

import pandas as pd
import plotly.graph_objects as go

# From the Okabe-Ito palette. Streamlit's default begins with two blues.
SERIES_COLOURS = ("#0072B2", "#D55E00", "#009E73")


def plot_by_person(frame: pd.DataFrame, measure: str, measure_heading: str, title: str) -> go.Figure:
    """Return box plots of the column `measure` by condition and source, with a point for each person.

    `frame` also has the text columns `person_name`, `condition` and `source`.
    """
    figure = go.Figure()
    for index, (source, rows) in enumerate(frame.groupby("source", observed=True)):
        figure.add_box(
            x=[escape(condition) for condition in rows["condition"]],
            y=rows[measure],
            text=[escape(person_name) for person_name in rows["person_name"]],
            name=source,
            boxpoints="all",
            pointpos=0,
            marker_color=SERIES_COLOURS[index % len(SERIES_COLOURS)],
        )
    return figure.update_layout(
        title=escape(title),
        boxmode="group",
        showlegend=True,
        xaxis={"title": "Condition", "type": "category"},
        yaxis={"title": measure_heading, "rangemode": "tozero"},
    )


def plot_by_code(frame: pd.DataFrame, measure: str, measure_heading: str) -> go.Figure:
    """Return a bar chart of the column `measure`, a mean over people, by the columns `code`, `condition`, `source`."""
    figure = go.Figure()
    for (condition, source), rows in frame.groupby(["condition", "source"], observed=True):
        codes = [escape(code) for code in rows["code"]]
        figure.add_bar(x=codes, y=rows[measure], name=escape(f"{condition}: {source}"))
    return figure.update_layout(
        title=f"{measure_heading}, mean over people",
        xaxis_type="category",
        yaxis_title=measure_heading,
        showlegend=True,
    )


def render_plots_html(plots: Sequence[go.Figure], height_pixels: int) -> str:
    """Return an HTML fragment with `plots` and one inline copy of plotly.js."""
    fragments = []
    for index, plot in enumerate(plots):
        # Streamlit's default template has placeholder colours, all nearly black, that only its own page replaces.
        figure = go.Figure(plot).update_layout(template="plotly_white")
        fragments.append(
            figure.to_html(
                full_html=False,
                include_plotlyjs=index == 0,
                default_height=height_pixels,
                config={"displaylogo": False},
            )
        )
    return "".join(fragments)
