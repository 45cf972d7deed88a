"""The Thresholds page, which shows each AU's ROC curve and sets the threshold for its suggestions."""

import math
from collections.abc import Mapping
from html import escape

import plotly.graph_objects as go
import streamlit as st

from aufeat.facs.codes import format_code_title, format_intensity
from aufeat.learn.roc import OperatingPoint, RocHistogram
from aufeat.study.predictors.activation import get_active_models, load_active_predictor
from aufeat.study.predictors.thresholds import get_codes_with_study_threshold, set_threshold
from aufeat.study.training.evaluation import RocEvaluation, get_active_rocs, is_trained_on_evaluation_people
from aufeat.study.training.messages import ASSISTED_LABELS_WARNING, DATA_REQUIREMENT_MESSAGE, describe_dataset
from aufeat.ui.context import get_workspace
from aufeat.ui.views.background_jobs import PLOTLY_CONFIG
from aufeat.ui.views.components import show_active_model_notice
from aufeat.utils.text import format_count

DEFAULT_CODE = "AU12"
CURVE_COLOUR = "#3a86e0"
THRESHOLD_COLOUR = "#e8710a"
HOVER_TEMPLATE = "threshold %{customdata:.2f}<br>sensitivity %{y:.1%}<br>false positives %{x:.1%}<extra></extra>"


def show_page() -> None:
    """Show the selected code's threshold and ROC curve, and a table of all codes."""
    show_active_model_notice()
    controls_column, chart_column = st.columns([2, 3], gap="large")
    with controls_column:
        codes = list(get_active_models(get_workspace()))
        default_index = codes.index(DEFAULT_CODE) if DEFAULT_CODE in codes else 0
        code = st.selectbox("Action unit", codes, default_index, format_func=format_code_title)
        threshold = _show_threshold_slider(code)
        with st.spinner("Measuring the model on your labels…"):
            evaluation_by_code = get_active_rocs(get_workspace())
        evaluation = evaluation_by_code[code]
        if evaluation:
            _show_operating_point(evaluation.roc.get_operating_point(threshold))
            _show_data_origin(evaluation)
    with chart_column:
        if evaluation:
            st.plotly_chart(_plot_roc_curve(code, evaluation.roc, threshold), config=PLOTLY_CONFIG)
        else:
            st.info(_explain_missing_curve(code))
    _show_overview_table(evaluation_by_code)


def _explain_missing_curve(code: str) -> str:
    if is_trained_on_evaluation_people(get_workspace(), code):
        return (
            "There is no curve for this AU's model, because it was trained on the people whom you have coded. "
            "Code other people, or retrain and adopt the new model."
        )
    return f"There is no curve for this AU's model. {DATA_REQUIREMENT_MESSAGE} Queue items do not count."


def _show_threshold_slider(code: str) -> float:
    """Show the slider that stores the threshold of `code`, and return the stored value."""
    workspace = get_workspace()
    min_intensity = workspace.min_intensity
    threshold = load_active_predictor(workspace).get_threshold(code, min_intensity)
    widget_key = f"threshold-{get_active_models(workspace)[code]}-{code}-{min_intensity}"
    st.session_state[widget_key] = threshold
    st.slider(
        f"Suggest it when the probability of intensity {format_intensity(min_intensity)} or more is above",
        min_value=0.01,
        max_value=0.99,
        step=0.01,
        key=widget_key,
        on_change=lambda: set_threshold(get_workspace(), code, round(st.session_state[widget_key], 2)),
    )
    st.caption(
        "Move it left to miss fewer events, and right to get fewer false ones. It is saved, and applies at once to "
        f"every file. In terms of the AU's prior, it multiplies the odds by {(1 - threshold) / threshold:.2g}."
    )
    if code in get_codes_with_study_threshold(workspace) and st.button("Back to the model's own threshold"):
        set_threshold(workspace, code, None)
        st.rerun()
    return threshold


def _format_percentage(fraction: float) -> str:
    return "–" if math.isnan(fraction) else f"{fraction:.1%}"


def _show_operating_point(point: OperatingPoint) -> None:
    sensitivity_column, false_positive_column, precision_column = st.columns(3)
    sensitivity_column.metric(
        "Sensitivity",
        _format_percentage(point.sensitivity),
        help="Of the frames with the AU, the percentage on which it is suggested.",
    )
    false_positive_column.metric(
        "False-positive rate",
        _format_percentage(point.false_positive_rate),
        help="Of the frames without the AU, the percentage on which it is suggested.",
    )
    precision_column.metric(
        "Precision",
        _format_percentage(point.precision),
        help="Of the frames on which the AU is suggested, the percentage that have it.",
    )


def _show_data_origin(evaluation: RocEvaluation) -> None:
    person_count_text = format_count(len(evaluation.roc.people), "person", "people")
    event_count_text = format_count(evaluation.roc.event_count, "event")
    st.write(
        f"Measured by frame on {describe_dataset(evaluation.dataset)}: {person_count_text}, {event_count_text}. "
        "No person was scored by a model that was trained on them."
    )
    if evaluation.is_assisted:
        st.warning(ASSISTED_LABELS_WARNING)
    if not evaluation.is_from_study_labels:
        st.caption(
            "Expect lower accuracy on your own videos. The curve is measured on your labels once there are enough. "
            f"{DATA_REQUIREMENT_MESSAGE}"
        )


def _plot_roc_curve(code: str, roc: RocHistogram, threshold: float) -> go.Figure:
    false_positive_rates, sensitivities, thresholds = roc.compute_curve()
    point = roc.get_operating_point(threshold)
    figure = go.Figure()
    figure.add_scatter(
        x=[0, 1], y=[0, 1], mode="lines", name="Chance", line={"dash": "dot", "color": "grey"}, hoverinfo="skip"
    )
    figure.add_scatter(
        x=false_positive_rates,
        y=sensitivities,
        customdata=thresholds,
        name="ROC",
        mode="lines",
        line_color=CURVE_COLOUR,
        hovertemplate=HOVER_TEMPLATE,
    )
    figure.add_scatter(
        x=[point.false_positive_rate],
        y=[point.sensitivity],
        customdata=[threshold],
        name="Your threshold",
        mode="markers",
        marker={"size": 14, "color": THRESHOLD_COLOUR},
        hovertemplate=HOVER_TEMPLATE,
    )
    axis_options = {"range": [-0.02, 1.02], "tickformat": ".0%"}
    return figure.update_layout(
        title=f"{escape(format_code_title(code))}: AUC {roc.auc:.3f}",
        xaxis={"title": "False-positive rate", **axis_options},
        yaxis={"title": "Sensitivity", **axis_options},
        legend={"x": 0.75, "y": 0.05},
        margin={"t": 40, "b": 0},
        height=440,
    )


def _show_overview_table(evaluation_by_code: Mapping[str, RocEvaluation | None]) -> None:
    predictor = load_active_predictor(get_workspace())
    min_intensity = get_workspace().min_intensity
    rows = [
        _build_overview_row(code, predictor.get_threshold(code, min_intensity), evaluation)
        for code, evaluation in evaluation_by_code.items()
    ]
    st.dataframe(rows, hide_index=True, height="content")


def _build_overview_row(code: str, threshold: float, evaluation: RocEvaluation | None) -> dict[str, object]:
    row: dict[str, object] = {"AU": format_code_title(code), "Threshold": f"{threshold:.2f}"}
    if evaluation is None:
        return row
    point = evaluation.roc.get_operating_point(threshold)
    data_description = describe_dataset(evaluation.dataset)
    if evaluation.is_assisted:
        data_description += ", with suggestions in view"
    return row | {
        "AUC": f"{evaluation.roc.auc:.3f}",
        "Sensitivity": _format_percentage(point.sensitivity),
        "False positives": _format_percentage(point.false_positive_rate),
        "Precision": _format_percentage(point.precision),
        "People": len(evaluation.roc.people),
        "Events": evaluation.roc.event_count,
        "Measured on": data_description,
    }
