"""The headings, notes and plots of a study's results, which the Results page and the report share."""

from collections.abc import Collection

import pandas as pd
import plotly.graph_objects as go

from aufeat.reports import plots
from aufeat.reports.report_table import ReportTable
from aufeat.study.agreement.presentation import describe_unscored_files
from aufeat.study.agreement.source_wording import get_source_wording
from aufeat.study.annotations import queries
from aufeat.study.library import media_files
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.study.reporting.results import RaterKind, StudyResults, summarize_by_condition
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.text import format_count

NO_CONDITION_LABEL = "(none)"
MEASURE_HEADINGS = {
    "minutes": "Minutes",
    "event_count": "Events",
    "events_per_minute": "Per minute",
    "time_fraction": "Share of time",
    "mean_event_seconds": "Mean seconds",
    "mean_intensity": "Mean intensity",
    "photo_count": "Photos",
    "photo_fraction": "Share of photos",
    "mean_pspi": "Mean PSPI",
    "max_pspi": "Highest PSPI",
    "mean_photo_pspi": "Mean PSPI of photos",
}
# The headings are also CSV columns, so they are the same for every suggestion source.
COLUMN_HEADINGS = {
    "person_name": "Person",
    "condition": "Condition",
    "source": "Source",
    "code": "Code",
    "person_count": "People",
    **MEASURE_HEADINGS,
    **{f"{measure}_sd": f"{heading} SD" for measure, heading in MEASURE_HEADINGS.items()},
    "events_per_minute_person_count": "People in videos",
    "mean_event_seconds_person_count": "People with events",
    "mean_intensity_person_count": "People with intensities",
    "photo_fraction_person_count": "People in photos",
    "mean_pspi_person_count": "People with a PSPI",
    "mean_photo_pspi_person_count": "People with a PSPI of photos",
}
PLOTTED_MEASURES = (
    "events_per_minute",
    "time_fraction",
    "mean_event_seconds",
    "mean_intensity",
    "photo_fraction",
    "mean_pspi",
    "max_pspi",
    "mean_photo_pspi",
)
PSPI_NOTE = (
    "PSPI is AU4 + the higher of AU6 and AU7 + the higher of AU9 and AU10 + 1 if AU43 is E or ungraded. It needs all "
    "six to be scored, and is empty where another event has no intensity. A peak stands for frames without their own "
    "intensity."
)


def describe_missing_results(source: SuggestionSource) -> str:
    """Explain why there are no results with `source`."""
    if source.kind is SourceKind.EXTERNAL_TOOL:
        return f"There is no analysed face to report on yet that was coded or has scores from {source.title}."
    return "There is no analysed face to report on yet."


def list_omissions(workspace: Workspace, results: StudyResults, excluded_media_ids: Collection[int]) -> list[str]:
    """Return sentences that name the faces, scores and reviewed frames that `results` leave out."""
    sentences = []
    if len(results.unnamed_faces):
        names = ", ".join(f"{face.media_name} (face {face.face_index})" for face in results.unnamed_faces.itertuples())
        scope = "" if results.faces["is_named"].any() else " of the means"
        sentences.append(
            f"Left out{scope}, having no name: {format_count(len(results.unnamed_faces), 'face')}, in {names}."
        )
    if results.unscored_media_names:
        sentences.append(describe_unscored_files(results.unscored_media_names))
    media_names = [
        media_files.get_media_file(workspace, media_id).name
        for media_id in queries.list_media_ids_losing_review(workspace, workspace.min_intensity)
        if media_id not in excluded_media_ids
    ]
    if media_names:
        sentences.append(
            "Frames that were reviewed only from intensity B are left out, in "
            f"{format_count(len(media_names), 'file')}: {', '.join(media_names)}."
        )
    return sentences


def build_action_table(actions: pd.DataFrame, source: SuggestionSource) -> ReportTable:
    """Present `StudyResults.actions`, or some of its rows."""
    frame = _apply_headings(actions, source)
    return ReportTable("Action units by person and condition", frame, [_describe_action_measures(source)])


def build_action_summary_table(actions: pd.DataFrame, source: SuggestionSource) -> ReportTable:
    """Present the means by condition of `StudyResults.actions`, or of some of its rows."""
    notes = ["Means over named people.", _describe_action_measures(source)]
    return ReportTable("Action units by condition", _build_summary_frame(actions, source), notes)


def build_pspi_table(pspi: pd.DataFrame, source: SuggestionSource) -> ReportTable:
    """Present `StudyResults.pspi`."""
    return ReportTable("Pain by person and condition", _apply_headings(pspi, source), [PSPI_NOTE])


def build_pspi_summary_table(pspi: pd.DataFrame, source: SuggestionSource) -> ReportTable:
    """Present the means by condition of `StudyResults.pspi`."""
    frame = _build_summary_frame(pspi, source)
    return ReportTable("Pain by condition", frame, ["Means over named people.", PSPI_NOTE])


def list_plotted_measures(frame: pd.DataFrame) -> list[str]:
    """Return those of PLOTTED_MEASURES that are columns of `frame`."""
    return [measure for measure in PLOTTED_MEASURES if measure in frame]


def plot_people(frame: pd.DataFrame, source: SuggestionSource, measure: str, title: str) -> go.Figure:
    """Plot each person's `measure`, from `StudyResults.pspi` or one code's rows of `StudyResults.actions`."""
    return plots.plot_by_person(_apply_labels(frame, source), measure, MEASURE_HEADINGS[measure], title)


def build_report_plots(actions: pd.DataFrame, pspi: pd.DataFrame, source: SuggestionSource) -> list[go.Figure]:
    """Plot every measure that has a value: actions as means by code, and PSPI by person."""
    action_means = _apply_labels(summarize_by_condition(actions), source)
    figures = [
        plots.plot_by_code(action_means, measure, MEASURE_HEADINGS[measure])
        for measure in list_plotted_measures(action_means)
        if action_means[measure].notna().any()
    ]
    figures += [
        plot_people(pspi, source, measure, MEASURE_HEADINGS[measure])
        for measure in list_plotted_measures(pspi)
        if pspi[measure].notna().any()
    ]
    return figures


def _describe_action_measures(source: SuggestionSource) -> str:
    source_note = get_source_wording(source).results_note
    return (
        "Minutes are those in which the face could be scored and, for coders, that were reviewed for the code. Coders' "
        f"values follow the consensus where there is one, and otherwise the file's first coder. {source_note}"
    )


def _build_summary_frame(person_measures: pd.DataFrame, source: SuggestionSource) -> pd.DataFrame:
    frame = _apply_labels(summarize_by_condition(person_measures), source)
    return frame.astype({"source": str}).rename(columns=COLUMN_HEADINGS)


def _apply_labels(frame: pd.DataFrame, source: SuggestionSource) -> pd.DataFrame:
    """Replace the column `rater_kind` by the text column `source`, and label the empty condition."""
    labels = {
        RaterKind.CODERS: "coders",
        RaterKind.ASSISTED_CODERS: "coders, some with suggestions in view",
        RaterKind.MODEL: get_source_wording(source).table_label,
    }
    source_labels = pd.Categorical.from_codes(frame["rater_kind"], pd.Index([labels[kind] for kind in RaterKind]))
    return (
        frame.drop(columns="is_named", errors="ignore")
        .assign(
            rater_kind=source_labels.remove_unused_categories(),
            condition=pd.Categorical([condition or NO_CONDITION_LABEL for condition in frame["condition"]]),
        )
        .rename(columns={"rater_kind": "source"})
    )


def _apply_headings(frame: pd.DataFrame, source: SuggestionSource) -> pd.DataFrame:
    return _apply_labels(frame, source).rename(columns=COLUMN_HEADINGS)
