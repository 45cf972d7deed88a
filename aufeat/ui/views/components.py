"""Widgets and notices that several pages share."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from aufeat.errors import AufeatError
from aufeat.reports.report_table import ReportTable
from aufeat.study.library import media_files
from aufeat.study.predictors import activation, source_registry
from aufeat.study.predictors.source import DEFAULT_SOURCE_KEY, SuggestionSource
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views import current_user
from aufeat.utils.progress import ProgressCallback
from aufeat.utils.text import format_count

MIN_PROGRESS_INCREMENT = 0.01
STARTER_DESCRIPTION = "a starter model, trained on rendered faces and altered photos"


@contextmanager
def show_progress_bar(label: str) -> Iterator[ProgressCallback]:
    """Yield a progress callback. The bar appears at its first call, and is removed when the block ends."""
    placeholder = st.empty()
    displayed_fraction = -1.0

    def update_progress(fraction: float) -> None:
        nonlocal displayed_fraction
        if fraction > displayed_fraction + MIN_PROGRESS_INCREMENT:
            displayed_fraction = min(fraction, 1)
            placeholder.progress(displayed_fraction, label)

    try:
        yield update_progress
    finally:
        placeholder.empty()


@contextmanager
def catch_and_show_errors() -> Iterator[None]:
    """Show an AufeatError raised in the block as a message, so that the rest of the page is still drawn."""
    try:
        yield
    except AufeatError as error:
        show_message(error, "error")


def sync_widget_state(key: str, stored_value: object) -> None:
    """Give the widget `key` the `stored_value` when it is created, and whenever that value has changed since.

    Passing the value as a default would replace the widget, and discard input that has not been sent yet. Call this
    before the widget, and save the widget's value in a callback, which runs earlier still.
    """
    state = st.session_state
    stored_key = f"{key}-stored"
    if key not in state or (stored_value != state.get(stored_key) and stored_value != state[key]):
        state[key] = stored_value
    state[stored_key] = stored_value


def create_form_callback(message_key: str, action: Callable[[], str]) -> Callable[[], None]:
    """Return a widget callback that runs `action`, and keeps its message or error for `show_form_message`."""

    def run_action() -> None:
        try:
            st.session_state[message_key] = action(), "success"
        except AufeatError as error:
            st.session_state[message_key] = str(error), "error"

    return run_action


def show_form_message(message_key: str) -> None:
    """Show the outcome of the `create_form_callback` callback that ran before this script run, if any."""
    placeholder = st.empty()
    text, level = st.session_state.pop(message_key, ("", "plain"))
    if text:
        with placeholder:
            show_message(text, level)


def select_page_offset(item_count: int, page_size: int, key: str | None = None) -> int:
    """Show page links if `item_count` exceeds `page_size`, and return the index of the selected page's first item."""
    page_count = math.ceil(item_count / page_size)
    if page_count <= 1:
        return 0
    return (st.pagination(page_count, key=key) - 1) * page_size


def show_table(table: ReportTable, file_stem: str) -> None:
    """Show `table` with its warning, its notes and a button that downloads it as `file_stem`.xlsx."""
    if table.warning:
        show_message(table.warning, "warning")
    if table.frame.empty:
        st.info(table.notes[0])
        return
    st.dataframe(table.format_frame(), hide_index=True, height="content")
    for note in table.notes:
        show_message(note, "muted")
    show_download_button(table, file_stem)


def show_download_button(table: ReportTable, file_stem: str, label: str = "Download this table") -> None:
    """Show a button that downloads `table` as `file_stem`.xlsx. The file is written only when it is clicked."""

    def encode_workbook() -> bytes:
        with tempfile.TemporaryDirectory() as temp_directory:
            path = Path(temp_directory, "table.xlsx")
            table.write(path)
            return path.read_bytes()

    st.download_button(label, encode_workbook, f"{file_stem}.xlsx", key=f"download-{file_stem}", on_click="ignore")


def show_active_model_notice() -> None:
    """Show which codes are predicted by the starter model, and which by retrained models."""
    workspace = get_workspace()
    retrained_codes = activation.list_retrained_codes(workspace)
    if not retrained_codes:
        text = f"Suggestions come from {STARTER_DESCRIPTION}. Check them, and retrain on your corrections."
    elif len(retrained_codes) < len(activation.get_active_models(workspace)):
        text = f"{', '.join(retrained_codes)}: retrained. The other AUs come from {STARTER_DESCRIPTION}."
    else:
        text = "Suggestions come from your retrained models."
    show_message(text, "muted")


def select_suggestion_source(label: str = "Scores from") -> SuggestionSource:
    """Return the source that the user selects. If the study has only one, return it without showing a widget."""
    source_by_key = {source.key: source for source in source_registry.list_sources(get_workspace())}
    if len(source_by_key) == 1:
        return source_by_key[DEFAULT_SOURCE_KEY]
    selected_key = st.selectbox(label, source_by_key, format_func=lambda key: source_by_key[key].title, width=220)
    return source_by_key[selected_key]


def select_excluded_media_ids() -> set[int]:
    """Return the ids of the files to leave out of the study's tables, and show the notices and toggle for them.

    These are the files that the current user codes blind and, unless the toggle is on, the demo's files.
    """
    workspace = get_workspace()
    analysis_status = media_files.get_analysis_status(workspace)
    unanalyzed_count = 0
    if analysis_status.pending_count or analysis_status.failed_count:
        unanalyzed_count = sum(not media_file.frame_count for media_file in media_files.search_media_files(workspace))
    if unanalyzed_count:
        files = format_count(unanalyzed_count, "file")
        st.warning(f"Left out, with any labels, since their analysis is unfinished or failed: {files}.")
    hidden_media_ids = current_user.show_hidden_files_notice()
    demo_media_ids = media_files.get_excludable_demo_media_ids(workspace)
    if demo_media_ids and not st.toggle("Include the demo study"):
        return hidden_media_ids | demo_media_ids
    return hidden_media_ids
