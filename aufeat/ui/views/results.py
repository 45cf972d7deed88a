"""The Results page: rates, durations and PSPI by person and condition, and the report."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from aufeat.facs.agreement import Tolerance, format_tolerance
from aufeat.facs.codes import format_code_title
from aufeat.study.predictors.source import SuggestionSource
from aufeat.study.reporting import presentation, report_builder
from aufeat.study.reporting.results import StudyResults, compute_results, get_combinations, set_combinations
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.background_jobs import PLOTLY_CONFIG
from aufeat.ui.views.components import (
    catch_and_show_errors,
    select_excluded_media_ids,
    select_suggestion_source,
    show_download_button,
    show_progress_bar,
)

PSPI_OPTION = "Pain (PSPI)"
DEFAULT_CODE = "AU12"


def show_page() -> None:
    """Show the Results page."""
    excluded_media_ids = select_excluded_media_ids()
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        source = select_suggestion_source()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _show_combination_input()
        _show_report_controls(excluded_media_ids, source)
    with show_progress_bar("Counting. Only what has changed is read again next time.") as on_progress:
        results = compute_results(get_workspace(), excluded_media_ids, on_progress, source)
    for sentence in presentation.list_omissions(get_workspace(), results, excluded_media_ids):
        show_message(sentence, "warning")
    if results.actions.empty:
        st.info(presentation.describe_missing_results(source))
    else:
        _show_results(results, controls)


def _show_results(results: StudyResults, controls: DeltaGenerator) -> None:
    """Show the plot and tables of one code. Its selectors and the download buttons are added to `controls`."""
    source = results.source
    options = list(results.actions["code"].drop_duplicates().sort_values())
    if not results.pspi.empty:
        options.append(PSPI_OPTION)
    default_index = options.index(DEFAULT_CODE) if DEFAULT_CODE in options else 0
    code = controls.selectbox("Code", options, default_index, format_code_title, width=280)
    if code == PSPI_OPTION:
        person_measures = results.pspi
        person_table = presentation.build_pspi_table(person_measures, source)
        summary_table = presentation.build_pspi_summary_table(person_measures, source)
    else:
        person_measures = results.actions[results.actions["code"] == code]
        person_table = presentation.build_action_table(person_measures, source)
        summary_table = presentation.build_action_summary_table(person_measures, source)
    with controls:
        measures = presentation.list_plotted_measures(person_measures)
        measure = st.selectbox("Plot", measures, format_func=presentation.MEASURE_HEADINGS.__getitem__, width=220)
        all_codes_table = presentation.build_action_table(results.actions, source)
        show_download_button(all_codes_table, "action-units", "Download all codes")
        show_download_button(presentation.build_pspi_table(results.pspi, source), "pain", "Download PSPI")
    figure = presentation.plot_people(person_measures, source, measure, format_code_title(code))
    st.plotly_chart(figure, config=PLOTLY_CONFIG, height=360)
    st.dataframe(summary_table.format_frame(), hide_index=True, height="content")
    st.dataframe(person_table.frame.round(2), hide_index=True, placeholder="")
    for note in person_table.notes:
        show_message(note, "muted")


def _show_combination_input() -> None:
    saved_text = ", ".join("+".join(codes) for codes in get_combinations(get_workspace()))
    # The key contains the saved value, so the input is reset to the normalized text after saving.
    input_key = f"combinations-{saved_text}"

    def save_combinations() -> None:
        with catch_and_show_errors():
            set_combinations(get_workspace(), st.session_state[input_key])

    st.text_input(
        "Combinations", saved_text, key=input_key, on_change=save_combinations, placeholder="6+12, 1+2", width=516
    )


def _show_report_controls(excluded_media_ids: set[int], source: SuggestionSource) -> None:
    tolerances = [format_tolerance(tolerance) for tolerance in Tolerance]
    tolerance = st.selectbox(
        "Timing tolerance for reliability", tolerances, width=220, help="It applies only to the report."
    )
    if not st.button("Make the report", type="primary"):
        return
    with catch_and_show_errors():
        with show_progress_bar("Writing the report…") as on_progress:
            report = report_builder.build_report(
                get_workspace(), excluded_media_ids, tolerance, on_progress, source.key
            )
            html = report.render_html()
        st.download_button("Download the report", html, "aufeat-report.html", on_click="ignore")
