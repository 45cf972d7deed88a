"""The Study page: the codes that the study scores, and the minimum intensity at which an AU counts as present."""

import streamlit as st

from aufeat.facs.codes import MIN_INTENSITY_CHOICES, format_code_title, format_intensity
from aufeat.study.annotations import queries
from aufeat.study.library import coding_scheme
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.components import catch_and_show_errors, create_form_callback, show_form_message, sync_widget_state
from aufeat.utils.text import format_count

CODES_KEY = "scheme-codes"
MIN_INTENSITY_KEY = "scheme-min-intensity"
MESSAGE_KEY = "scheme-message"


def show_page() -> None:
    scheme_column, custom_code_column = st.columns([3, 2], gap="large")
    # This form runs first, so that the list of codes includes one that it has just added.
    with custom_code_column:
        _show_custom_code_form()
    with scheme_column.container(border=True):
        _show_scheme_editor()
    show_message(f"Everything is kept in {get_workspace().directory}", "muted")


def _show_scheme_editor() -> None:
    """Show the scheme's widgets. They are not in a form, so that selecting a floor shows its effect before saving."""
    workspace = get_workspace()
    sync_widget_state(CODES_KEY, coding_scheme.get_active_codes(workspace))
    sync_widget_state(MIN_INTENSITY_KEY, workspace.min_intensity)
    st.multiselect(
        "Codes that this study scores",
        coding_scheme.get_known_codes(workspace),
        format_func=format_code_title,
        key=CODES_KEY,
        help="Each code gets a lane on the Review page. Marking frames as reviewed applies to the codes "
        "that are listed here at that time.",
    )
    min_intensity = st.radio(
        "An AU counts as present from intensity",
        MIN_INTENSITY_CHOICES,
        format_func=format_intensity,
        key=MIN_INTENSITY_KEY,
        horizontal=True,
    )
    warning_placeholder = st.empty()
    if min_intensity < workspace.min_intensity and (
        file_count := queries.count_media_losing_review(workspace, min_intensity)
    ):
        warning_placeholder.warning(
            f"If you save this, the frames that were reviewed from intensity B in {format_count(file_count, 'file')} "
            "stop counting in reliability, results, progress and retraining, until they are reviewed again for A. "
            "No label is deleted, and going back to B makes them count again."
        )
    st.button("Save", type="primary", on_click=create_form_callback(MESSAGE_KEY, _save_scheme))
    show_form_message(MESSAGE_KEY)


def _save_scheme() -> str:
    state = st.session_state
    coding_scheme.update_coding_scheme(get_workspace(), state[CODES_KEY], state[MIN_INTENSITY_KEY])
    return "Saved. No label has changed."


def _show_custom_code_form() -> None:
    with st.form("custom-code", clear_on_submit=True):
        name = st.text_input("Add a code of your own", placeholder="hand on face")
        description = st.text_input("What it looks like", max_chars=coding_scheme.MAX_DESCRIPTION_LENGTH)
        if st.form_submit_button("Add code"):
            with catch_and_show_errors():
                code = coding_scheme.add_custom_code(get_workspace(), name, description)
                show_message(f"Added. To score it, press / on the Review page and type: {code}", "success")
