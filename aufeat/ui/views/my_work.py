"""The My work page: the current user's account and assignments."""

from html import escape

import streamlit as st

from aufeat.study.storage.tables.team import assignment_table
from aufeat.study.team import account_management, assignments, progress
from aufeat.study.team.progress import AssignmentProgress
from aufeat.study.team.sessions import CurrentUser
from aufeat.ui.context import get_current_user, get_session_token, get_workspace, show_message
from aufeat.ui.views.components import catch_and_show_errors, select_page_offset
from aufeat.ui.views.current_user import show_coder_picker
from aufeat.utils.text import format_count

PAGE_SIZE = 50


def show_page() -> None:
    user = get_current_user()
    if user.is_logged_in:
        _show_account(user)
    else:
        show_coder_picker()
    if user.id is None:
        return
    user_assignments = progress.list_assignment_progress(get_workspace(), user.id)
    if not user_assignments:
        st.info("No file has been assigned to you. A lead assigns them on the Team page.")
        return
    finished_count = sum(assignment.is_finished for assignment in user_assignments)
    files = format_count(len(user_assignments), "file")
    st.progress(finished_count / len(user_assignments), f"{finished_count:,} of {files} finished")
    _show_finish_button(user.id, user_assignments)
    _show_assignment_table(user_assignments)


def _show_finish_button(coder_id: int, user_assignments: list[AssignmentProgress]) -> None:
    # A file that was assigned before its analysis may turn out to have no face, and so nothing to review.
    faceless_ids = assignment_table.get_faceless_media_ids(get_workspace())
    media_ids = [
        assignment.media_id
        for assignment in user_assignments
        if assignment.is_ready_to_finish or (assignment.media_id in faceless_ids and not assignment.is_finished)
    ]
    if media_ids:
        st.button(
            f"Finish the {format_count(len(media_ids), 'fully reviewed file')}",
            type="primary",
            on_click=assignments.finish_assignments,
            args=[get_workspace(), coder_id, media_ids],
        )
        st.caption("Blind coding stays as it is once it is finished.")


def _show_assignment_table(user_assignments: list[AssignmentProgress]) -> None:
    unfinished_first = sorted(user_assignments, key=lambda assignment: assignment.is_finished)
    table_container = st.container()
    offset = select_page_offset(len(unfinished_first), PAGE_SIZE)
    header = "<tr><th>File<th>How<th>Reviewed<th>Minutes<th>"
    rows = "".join(_render_assignment_row(assignment) for assignment in unfinished_first[offset : offset + PAGE_SIZE])
    table_container.html(f'<table class="listing">{header}{rows}</table>')


def _render_assignment_row(assignment: AssignmentProgress) -> str:
    review_url = f"/review?media={assignment.media_id}"
    if assignment.is_finished:
        link = f'<a class="action" href="{review_url}">✓ Finished</a>'
    else:
        link = f'<a class="action primary" href="{review_url}">Code</a>'
    cells = [
        escape(assignment.media_name),
        "blind" if assignment.is_blind else "with suggestions",
        f"{assignment.reviewed_percent}%",
        f"{assignment.coding_seconds / 60:.0f}",
        link,
    ]
    return "<tr><td>" + "<td>".join(cells)


def _show_account(user: CurrentUser) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        role = "lead" if user.is_lead else "coder"
        logout_link = '<a class="action" href="/aufeat/logout">Log out</a>'
        st.html(f"Logged in as <b>{escape(user.name)}</b>, {role} {logout_link}", width="content")
        with st.popover("Change my password"), st.form("password", clear_on_submit=True, border=False):
            current_password = st.text_input("Current password", type="password")
            new_password = st.text_input("New password", type="password")
            if st.form_submit_button("Change it"):
                with catch_and_show_errors():
                    token = get_session_token(st.context.cookies)
                    account_management.change_password(get_workspace(), token, current_password, new_password)
                    show_message("Changed. Your other browsers are logged out.", "success")
