"""The Export page."""

import shutil
from html import escape

import streamlit as st

from aufeat.errors import AufeatError
from aufeat.formats import registry
from aufeat.study.exporting import exports
from aufeat.ui.context import get_current_user, get_workspace, is_lead, show_message
from aufeat.ui.views import current_user
from aufeat.ui.views.components import select_suggestion_source, show_progress_bar

DOWNLOAD_PATH_KEY = "export_download_path"


def show_page() -> None:
    """Show the export options, and a download link once the export is written."""
    form_column, _ = st.columns([3, 2], gap="large")
    with form_column:
        _show_form()


def _show_form() -> None:
    user = get_current_user()
    exportable_names = exports.list_exportable_names(get_workspace(), user)
    current_user.show_hidden_files_notice()
    current_user.show_anonymous_notice()
    if not exportable_names:
        st.info("There is nothing to export yet. Add videos or images on the Library page.")
        return
    titles = {export_format.name: export_format.title for export_format in registry.list_export_formats()}
    format_name = st.radio("What to export", titles, format_func=titles.__getitem__)
    has_labels = registry.get_export_format(format_name).has_labels
    media_names = st.multiselect("Files", exportable_names, placeholder="All of them")
    should_include_suggestions = has_labels and st.checkbox("Include aufeat's suggestions, marked as such")
    source_name = None
    if should_include_suggestions or not has_labels:
        source_name = select_suggestion_source().key
    should_exclude_other_coders = (
        has_labels and bool(user.id) and st.checkbox("Only my own labels", value=not is_lead())
    )
    st.caption("Faces that are ignored are left out.")
    if user.id and (should_include_suggestions or not should_exclude_other_coders):
        st.caption("Once you have exported a file's suggestions or others' labels, you cannot code it blind.")
    if st.button("Export", type="primary"):
        _export_and_show_link(
            format_name, media_names, should_include_suggestions, should_exclude_other_coders, source_name
        )


def _export_and_show_link(
    format_name: str,
    media_names: list[str],
    should_include_suggestions: bool,
    should_exclude_other_coders: bool,
    source_name: str | None,
) -> None:
    if previous_path := st.session_state.pop(DOWNLOAD_PATH_KEY, None):
        shutil.rmtree(previous_path.parent, ignore_errors=True)
    try:
        with show_progress_bar("Writing…") as on_progress:
            path = exports.export_for_download(
                get_workspace(),
                get_current_user(),
                format_name,
                media_names,
                should_include_suggestions,
                on_progress,
                should_exclude_other_coders=should_exclude_other_coders,
                source_name=source_name,
                on_omissions=lambda message: show_message(message, "warning"),
            )
            st.session_state[DOWNLOAD_PATH_KEY] = path
    except AufeatError as error:
        show_message(error, "error")
        return
    url = f"/aufeat/exports/{path.parent.name}"
    st.html(f'<a class="action primary" style="margin:0" href="{url}" download>Download {escape(path.name)}</a>')
