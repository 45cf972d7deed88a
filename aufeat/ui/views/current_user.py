"""The coder picker, and the notices about what blinding hides from the current user."""

import streamlit as st

from aufeat.errors import AufeatError
from aufeat.study.library import coders
from aufeat.study.team import blinding, sessions
from aufeat.ui.context import get_current_user, get_session_token, get_workspace, show_message
from aufeat.utils.text import format_count


def show_coder_picker() -> None:
    """Show the list from which a user selects or types their name, in a study without accounts."""
    member_names = list(coders.get_human_coder_names(get_workspace()).values())
    current_name = get_current_user().name
    widget_key = f"coder-picker-{current_name}"

    def save_selection() -> None:
        selected_name = st.session_state[widget_key] or ""
        try:
            sessions.select_coder_name(get_workspace(), get_session_token(st.context.cookies), selected_name)
        except AufeatError as error:
            show_message(error, "error")

    st.selectbox(
        "Who are you?",
        member_names,
        index=member_names.index(current_name) if current_name else None,
        key=widget_key,
        placeholder="Choose or type your name",
        accept_new_options=True,
        on_change=save_selection,
        width=320,
    )


def show_hidden_files_notice() -> set[int]:
    """Show how many files blinding hides from the current user, and return their ids for the page to leave out."""
    user = get_current_user()
    hidden_media_ids = blinding.get_hidden_media_ids(get_workspace(), user)
    if not hidden_media_ids:
        return hidden_media_ids
    files = format_count(len(hidden_media_ids), "file")
    if user.name:
        st.info(f"Left out until you have finished coding them blind: {files}.")
    else:
        st.info(f"Left out until you say who you are, since someone codes them blind: {files}.")
        show_coder_picker()
    return hidden_media_ids


def block_page_if_blinded() -> bool:
    """Show a notice and return True if blinding hides any file. For pages that cannot leave out individual files."""
    user = get_current_user()
    hidden_media_ids = blinding.get_hidden_media_ids(get_workspace(), user)
    if not hidden_media_ids:
        return False
    reason = "This page could show suggestions or other coders' labels"
    if user.name:
        files = format_count(len(hidden_media_ids), "file")
        st.info(f"{reason}, so it opens when you have finished the {files} that you code blind.")
    else:
        st.info(f"{reason}, and someone is coding blind. Say who you are.")
    if not user.is_logged_in:
        show_coder_picker()
    return True


def show_anonymous_notice() -> None:
    """Ask an anonymous user for their name, on a page from which they can download suggestions or labels."""
    user = get_current_user()
    # If any file is hidden, `show_hidden_files_notice` asks for the name.
    if user.name or blinding.get_hidden_media_ids(get_workspace(), user):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_coder_picker()
        st.caption(
            "Planning blind coding? Give your name first. Suggestions and labels that are downloaded with no name "
            "count as seen by every coder."
        )
