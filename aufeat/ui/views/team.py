"""The Team page: conditions, assignments, double coding, progress and accounts."""

from collections import defaultdict

import streamlit as st

from aufeat.errors import InvalidInputError
from aufeat.study.library import coders, conditions
from aufeat.study.storage.tables.library.media_table import MediaFileRow
from aufeat.study.storage.tables.team import assignment_table
from aufeat.study.team import account_management, accounts, assignments, progress
from aufeat.study.team.assignments import AssignmentMode, AssignmentResult
from aufeat.study.team.progress import AssignmentProgress
from aufeat.ui.context import get_session_token, get_workspace, show_message
from aufeat.ui.views.components import catch_and_show_errors, create_form_callback, show_form_message
from aufeat.utils.text import format_count

LABEL_BY_MODE: dict[AssignmentMode, str] = {
    "assisted": "With suggestions",
    "blind": "Blind",
    "random": "Half blind, at random",
}
LABEL_BY_ROLE = {"unchanged": "Unchanged (a new account is a coder)", "coder": "Coder", "lead": "Lead"}
DEFAULT_DOUBLE_CODING_PERCENT = 20
LISTING_KEY = "team-listing"
FILE_BUTTON_KEYS = ("assign-files", "withdraw-files", "reopen-files", "set-condition")
WITHDRAWAL_CONFIRMED_KEY = "withdrawal-confirmed"
ACCOUNT_MESSAGE_KEY = "account-message"


def show_page() -> None:
    files_tab, double_coding_tab, progress_tab, accounts_tab = st.tabs(
        ["Assign files", "Double coding", "Progress", "Accounts"]
    )
    table_column, forms_column = files_tab.columns([3, 2], gap="large")
    query = table_column.text_input("Files whose name, person or condition contains", placeholder="Empty: all files")
    listed_files = _get_listed_files(query)
    # The forms run before the tables, so that the tables show the result of a submitted form.
    with forms_column:
        _show_file_forms(listed_files)
    with double_coding_tab:
        _show_double_coding_form()
    all_assignments = progress.list_assignment_progress(get_workspace())
    updated_files = {file.id: file for file in conditions.list_media_with_conditions(get_workspace())}
    rows = _build_file_rows([updated_files.get(file.id, file) for file in listed_files], all_assignments)
    table_column.dataframe(rows, hide_index=True, key=_get_table_key(listed_files), on_select="rerun", height=480)
    with accounts_tab:
        _show_accounts_tab()
    with progress_tab:
        _show_coder_progress(all_assignments)
        _show_assignment_progress(all_assignments)


def _get_listed_files(query: str) -> list[MediaFileRow]:
    """Return the files that match `query`. While rows are selected or a form is submitted, return those on screen."""
    previous_query, files = st.session_state.get(LISTING_KEY, (None, []))
    is_submitted = any(st.session_state.get(key) for key in FILE_BUTTON_KEYS)
    if query != previous_query or not (is_submitted or _get_selected_rows(files)):
        files = conditions.list_media_with_conditions(get_workspace(), query)
    st.session_state[LISTING_KEY] = query, files
    return files


def _get_table_key(files: list[MediaFileRow]) -> str:
    """Return a key that changes whenever the rows do, because a selection is a list of row indices."""
    return f"files-{hash(tuple(file.id for file in files))}"


def _get_selected_rows(files: list[MediaFileRow]) -> list[int]:
    return st.session_state.get(_get_table_key(files), {}).get("selection", {}).get("rows", [])


def _show_file_forms(listed_files: list[MediaFileRow]) -> None:
    selected_rows = set(_get_selected_rows(listed_files))
    media_ids = [file.id for row, file in enumerate(listed_files) if not selected_rows or row in selected_rows]
    st.write(f"For the **{format_count(len(media_ids), 'file')}** {'ticked' if selected_rows else 'listed'}:")
    _show_assignment_form(media_ids)
    _show_condition_form(media_ids)


def _build_file_rows(files: list[MediaFileRow], all_assignments: list[AssignmentProgress]) -> list[dict[str, str]]:
    coder_labels_by_media_id = defaultdict(list)
    for assignment in all_assignments:
        coder_label = assignment.coder_name
        if assignment.is_blind:
            coder_label += " (blind)"
        if assignment.is_finished:
            coder_label += " ✓"
        coder_labels_by_media_id[assignment.media_id].append(coder_label)
    return [
        {
            "File": file.name,
            "Person": file.person_names,
            "Condition": file.condition,
            "Coders": ", ".join(coder_labels_by_media_id[file.id]),
        }
        for file in files
    ]


def _show_assignment_form(media_ids: list[int]) -> None:
    workspace = get_workspace()
    with st.form("assign"):
        member_names = list(coders.get_human_coder_names(workspace).values())
        coder_name = st.selectbox(
            "Coder",
            member_names,
            index=None,
            accept_new_options=True,
            placeholder="Choose or type a name",
            key="assigned-coder",
        )
        mode = st.radio(
            "How",
            LABEL_BY_MODE,
            format_func=LABEL_BY_MODE.__getitem__,
            horizontal=True,
            help="Only blind coding gives reliability and trust figures. Half blind also measures automation bias.",
        )
        with st.container(horizontal=True):
            should_assign = st.form_submit_button("Assign", type="primary", key="assign-files")
            should_withdraw = st.form_submit_button("Take back", key="withdraw-files")
            should_reopen = st.form_submit_button("Reopen", key="reopen-files")
        message_container = st.container()
    with message_container, catch_and_show_errors():
        if st.session_state.pop(WITHDRAWAL_CONFIRMED_KEY, False):
            show_message("Taken back. The labels stay.", "success")
        if not (should_assign or should_withdraw or should_reopen):
            return
        if not coder_name:
            raise InvalidInputError("Choose a coder, or type a new name and press Enter.")
        # If the assignment is refused, the transaction also discards a new coder.
        with workspace.transaction():
            coder_id = coders.get_or_create_member_id(workspace, coder_name)
            result = assignments.assign_media_files(workspace, media_ids, coder_id, mode) if should_assign else None
        if result:
            _show_assignment_result("Assigned", result, coder_name)
        elif should_reopen:
            result = assignments.reopen_assignments(workspace, coder_id, media_ids)
            _show_assignment_result("Reopened", result, coder_name)
        elif begun_count := _count_begun_blind_files(coder_id, media_ids):
            _confirm_withdrawal(coder_id, coder_name, media_ids, begun_count)
        else:
            withdrawn_count = assignments.withdraw_assignments(workspace, coder_id, media_ids)
            text = f"Took back {format_count(withdrawn_count, 'unfinished file')}. The labels stay."
            show_message(text, "success" if withdrawn_count else "warning")


def _count_begun_blind_files(coder_id: int, media_ids: list[int]) -> int:
    selected_ids = set(media_ids)
    annotated_ids = assignment_table.get_annotated_media_ids(get_workspace(), coder_id)
    return sum(
        assignment.is_in_progress or assignment.media_id in annotated_ids
        for assignment in progress.list_assignment_progress(get_workspace(), coder_id)
        if assignment.media_id in selected_ids and assignment.is_blind and not assignment.is_finished
    )


@st.dialog("Take back blind work?")
def _confirm_withdrawal(coder_id: int, coder_name: str, media_ids: list[int], begun_count: int) -> None:
    show_message(
        f"{coder_name} has begun to code {format_count(begun_count, 'file')} of these blind. Their labels stay, and "
        "you can assign the files blind again, unless they open them in the meantime and so see the suggestions."
    )
    if st.button("Take them back", type="primary"):
        assignments.withdraw_assignments(get_workspace(), coder_id, media_ids)
        st.session_state[WITHDRAWAL_CONFIRMED_KEY] = True
        st.rerun()


def _show_assignment_result(verb: str, result: AssignmentResult, coder_name: str) -> None:
    if result.assigned_count:
        show_message(f"{verb} {format_count(result.assigned_count, 'file')}.", "success")
    else:
        show_message(f"No file was {verb.lower()}.", "warning")
    if result.already_assigned_count:
        show_message(
            f"Left as they were: {format_count(result.already_assigned_count, 'file')} that {coder_name} had already. "
            "To change how they are coded, take them back first.",
            "warning",
        )
    if result.faceless_count:
        show_message(f"Left out {format_count(result.faceless_count, 'file')} with no face to code.", "warning")
    if result.exposed_count:
        show_message(
            f"Left out {format_count(result.exposed_count, 'file')} that cannot be blind: {coder_name} has already "
            "coded them, or they or someone who gave no name has seen suggestions or other coders' labels.",
            "warning",
        )


def _show_condition_form(media_ids: list[int]) -> None:
    with st.form("condition"):
        condition = st.text_input("Condition", placeholder="Such as baseline. Empty: none")
        if st.form_submit_button("Set the condition", key="set-condition"):
            with catch_and_show_errors():
                conditions.set_condition(get_workspace(), media_ids, condition)
                show_message(f"Set for {format_count(len(media_ids), 'file')}.", "success")


def _show_double_coding_form() -> None:
    workspace = get_workspace()
    with st.form("double-coding", width=640):
        st.write(
            "Draws files at random from those that have a coder, and assigns them **blind** to a second one. "
            "The first coder codes them blind too, unless they have opened them already: so draw before coding starts."
        )
        percent = st.number_input(
            "Percent of the files", min_value=1, max_value=100, value=DEFAULT_DOUBLE_CODING_PERCENT
        )
        member_names = list(coders.get_human_coder_names(workspace).values())
        second_coder_names = st.multiselect("Second coders", member_names, accept_new_options=True, key="second-coders")
        if st.form_submit_button("Draw", type="primary"):
            with catch_and_show_errors():
                with workspace.transaction():
                    coder_ids = {coders.get_or_create_member_id(workspace, name) for name in second_coder_names}
                    result = assignments.sample_double_coding(workspace, percent / 100, coder_ids)
                _show_double_coding_result(result)


def _show_double_coding_result(result: AssignmentResult) -> None:
    text = f"Drew {format_count(result.assigned_count, 'file')}."
    if result.already_assigned_count:
        text += f" {result.already_assigned_count:,} had been drawn before."
    show_message(text, "success" if result.assigned_count else "warning")
    if result.exposed_count:
        files = format_count(result.exposed_count, "file")
        show_message(f"Skipped {files} that these coders have seen, or are assigned to already.", "warning")
    unblinded_count = assignments.count_unblinded_double_coding(get_workspace())
    if unblinded_count:
        show_message(
            f"In {format_count(unblinded_count, 'drawn file')} the first coder sees suggestions, "
            "so there will be no pair of blind coders. Assign them blind to a third coder.",
            "warning",
        )


def _show_coder_progress(all_assignments: list[AssignmentProgress]) -> None:
    rows = [
        {
            "Coder": coder.coder_name,
            "Assigned": coder.assigned_count,
            "Blind": coder.blind_count,
            "Begun": coder.in_progress_count,
            "Finished": coder.finished_count,
            "Minutes of coding": round(coder.coding_seconds / 60, 1),
        }
        for coder in progress.summarize_coder_progress(get_workspace(), all_assignments)
    ]
    st.dataframe(rows, hide_index=True, height="content")
    st.caption("Coding time leaves out pauses of more than a minute.")


def _show_assignment_progress(all_assignments: list[AssignmentProgress]) -> None:
    if not all_assignments:
        return
    rows = [
        {
            "File": assignment.media_name,
            "Coder": assignment.coder_name,
            "How": _describe_assignment_mode(assignment),
            "Reviewed": assignment.reviewed_percent,
            "Finished": assignment.is_finished,
            "Minutes": round(assignment.coding_seconds / 60, 1),
        }
        for assignment in all_assignments
    ]
    progress_column = st.column_config.ProgressColumn(format="%d%%", min_value=0, max_value=100)
    st.dataframe(rows, hide_index=True, column_config={"Reviewed": progress_column})


def _describe_assignment_mode(assignment: AssignmentProgress) -> str:
    if not assignment.is_blind:
        return "with suggestions"
    return "blind, second coder" if assignment.is_double_coding else "blind"


def _show_accounts_tab() -> None:
    table_column, form_column = st.columns(2, gap="large")
    with form_column:
        _show_account_form()
    with table_column:
        rows = [
            {"Name": account.name, "Role": "lead" if account.is_lead else "coder"}
            for account in accounts.list_accounts(get_workspace())
        ]
        if rows:
            st.dataframe(rows, hide_index=True, height="content")
        else:
            st.info(
                "There are no accounts, so anyone who uses this browser can pick any name. Make your own first: "
                "from then on everybody logs in, and `aufeat serve` can let coders work from other computers."
            )


def _show_account_form() -> None:
    with st.form("account"):
        st.text_input(
            "Name", key="account-name", help="A coder's labels belong to their name, so use the one they code under."
        )
        st.text_input("Password", type="password", autocomplete="new-password", key="account-password")
        role_placeholder = st.empty()
        if accounts.has_accounts(get_workspace()):
            role_placeholder.radio(
                "Role",
                LABEL_BY_ROLE,
                format_func=LABEL_BY_ROLE.__getitem__,
                key="account-role",
                horizontal=True,
                help="A lead may assign, import, retrain, adopt models and erase.",
            )
        else:
            role_placeholder.caption("The first account is a lead's.")
        with st.container(horizontal=True):
            save_callback = create_form_callback(ACCOUNT_MESSAGE_KEY, _save_account)
            st.form_submit_button("Save the account", type="primary", on_click=save_callback)
            st.form_submit_button("Remove it", on_click=create_form_callback(ACCOUNT_MESSAGE_KEY, _remove_account))
        show_form_message(ACCOUNT_MESSAGE_KEY)


def _save_account() -> str:
    state = st.session_state
    role = state.get("account-role", "unchanged")
    account = account_management.save_account_in_session(
        get_workspace(),
        get_session_token(st.context.cookies),
        state["account-name"],
        state["account-password"],
        is_lead=None if role == "unchanged" else role == "lead",
    )
    _clear_account_form()
    return f"Saved. {account.name} logs in with this password from now on."


def _remove_account() -> str:
    token = get_session_token(st.context.cookies)
    account_management.remove_account_in_session(get_workspace(), token, st.session_state["account-name"])
    _clear_account_form()
    return "Removed. Their labels stay."


def _clear_account_form() -> None:
    st.session_state.update({"account-name": "", "account-password": "", "account-role": "unchanged"})
