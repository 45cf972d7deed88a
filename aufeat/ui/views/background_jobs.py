"""Widgets that start a background job, show its progress, and show an experiment's result."""

import streamlit as st

from aufeat.reports.experiment_result import ExperimentResult
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from aufeat.study.workers import job_control
from aufeat.ui.context import get_workspace, show_message

POLL_INTERVAL_SECONDS = 1
PLOTLY_CONFIG = {"displayModeBar": False}


def show_job_button(
    label: str,
    kind: JobKind,
    progress_text: str,
    request: dict[str, object] | None = None,
    is_enabled: bool = True,
) -> bool:
    """Show a button that enqueues a job of `kind` with `request`, and the latest such job's progress or error.

    Returns whether that job is queued or running.
    """
    job = job_table.get_latest_job(get_workspace(), kind)
    is_active = job is not None and job.is_active
    # An on_click callback would receive the previous run's `request`, which lacks any option changed just before.
    if st.button(label, type="primary", disabled=is_active or not is_enabled):
        job_control.start_job(get_workspace(), kind, request)
        st.rerun()
    if is_active:
        _show_job_progress(kind, progress_text)
    elif job and job.is_cancelled:
        show_message("The last run was cancelled.", "muted")
    elif job and job.error:
        show_message(f"The last attempt stopped. {job.error}", "error")
    return is_active


@st.fragment(run_every=POLL_INTERVAL_SECONDS)
def _show_job_progress(kind: JobKind, progress_text: str) -> None:
    """Poll the latest job of `kind` beside a button that cancels it, and rerun the whole page when it ends."""
    job = job_table.get_latest_job(get_workspace(), kind)
    if not job or not job.is_active:
        st.rerun()
    status = "Waiting for a free worker" if job.state is JobState.QUEUED else progress_text
    st.progress(job.progress, f"{status}. You may leave this page.")
    if st.button("Cancel", key=f"cancel-job-{job.id}"):
        job_control.cancel_job(get_workspace(), job.id)
        st.rerun()


def show_experiment_result(result: ExperimentResult) -> None:
    """Show the notes, plots and tables of `result`, and a button that downloads them."""
    for note in result.notes:
        show_message(note)
    left_column, right_column = st.columns(2)
    left_column.plotly_chart(result.roc_plot(), config=PLOTLY_CONFIG)
    with right_column:
        if result.confusion_matrix:
            st.plotly_chart(result.plot_confusion_matrix(), config=PLOTLY_CONFIG)
        else:
            code = st.selectbox("AU", result.presence_signs, label_visibility="collapsed")
            st.plotly_chart(result.plot_feature_space(code), config=PLOTLY_CONFIG, height=390)
    for title, rows in result.tables.items():
        if rows:
            st.dataframe(result.table(title).round(3), hide_index=True, height="content", placeholder="")
    st.download_button("Download as a web page", result.html, "aufeat-findings.html")
