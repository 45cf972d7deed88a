"""The Data page: back up, check and restore the study, and erase a participant."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

import streamlit as st

from aufeat.errors import InvalidInputError
from aufeat.study.library import ingestion, names
from aufeat.study.maintenance import audit_log, backup_messages, backups, erasure, integrity, messages, restoration
from aufeat.study.maintenance.messages import MessageSection
from aufeat.study.storage import paths
from aufeat.ui.context import get_workspace, show_error, show_message
from aufeat.ui.views.components import show_progress_bar
from aufeat.utils.progress import ProgressCallback

# A longer list scrolls.
MAX_VISIBLE_LINES = 8
SCROLLING_LIST_HEIGHT_PIXELS = 240
DISPLAYED_PLAN_KEY = "displayed-erasure-plan"
ERASURE_RESULT_KEY = "erasure-result"


def show_page() -> None:
    left_column, right_column = st.columns(2, gap="large")
    with left_column:
        _show_backup_form()
        _show_check_form()
        _show_restore_form()
    with right_column, st.container(border=True):
        _show_erasure_panel()


@contextmanager
def _show_progress_and_errors(label: str) -> Iterator[ProgressCallback]:
    """Show a progress bar during the block, and any exception from it as a message."""
    with show_progress_bar(f"{label}. Stay on this page.") as on_progress:
        on_progress(0)
        try:
            yield on_progress
        except Exception as error:
            show_error(error)


def _parse_absolute_path(path_text: str) -> Path:
    """Parse `path_text`, which must be absolute, since the user cannot see the server's working directory."""
    if not Path(path_text.strip().strip("\"'")).expanduser().is_absolute():
        raise InvalidInputError(f"Type the full path on the computer that runs aufeat, not “{path_text}”.")
    return ingestion.parse_user_path(path_text)


def _show_list(lines: Sequence[str]) -> None:
    list_items = "".join(f'<li class="status-message">{escape(line)}</li>' for line in lines)
    is_scrolling = len(lines) > MAX_VISIBLE_LINES
    with st.container(height=SCROLLING_LIST_HEIGHT_PIXELS if is_scrolling else "content", border=False):
        st.html(f'<ul style="margin:0;padding-left:1.5rem">{list_items}</ul>')


def _show_sections(sections: Iterable[MessageSection]) -> None:
    for heading, lines in sections:
        if lines:
            with st.container(gap="xsmall"):
                show_message(f"{heading}:")
                _show_list(lines)


def _show_backup_form() -> None:
    workspace_directory = get_workspace().directory
    entries = [entry for entry in audit_log.list_backup_entries(workspace_directory) if not entry.is_pre_migration]
    used_directories = [Path(entry.path).parent for entry in entries]
    external_directories = [path for path in used_directories if not path.is_relative_to(workspace_directory)]
    with st.form("backup"):
        st.markdown("**Back up**")
        path_text = st.text_input(
            "Folder for the backup, best on another disk",
            str(external_directories[0]) if external_directories else "",
            key="backup-directory",
            placeholder=str(paths.get_backups_directory(workspace_directory)),
        )
        if st.form_submit_button("Back up now", type="primary"):
            _run_backup(path_text)
            return
        status = "There is no backup yet."
        if entries:
            status = f"The last backup was on {backup_messages.format_local_time(entries[0].timestamp)}."
        show_message(f"{status} Coders can keep working during a backup.", "muted")


def _run_backup(path_text: str) -> None:
    with _show_progress_and_errors("Backing up") as on_progress:
        destination = _parse_absolute_path(path_text) if path_text.strip() else None
        result = backups.create_backup(get_workspace().directory, destination, on_progress)
        show_message(f"Backed up and verified: {result.path}", "success")
        _show_list(backup_messages.describe_backup_contents(result))
        if result.missing_items:
            show_message("But the workspace had lost something, so check the study.", "warning")
            _show_list([backup_messages.describe_missing_item(item) for item in result.missing_items])


def _show_check_form() -> None:
    with st.form("check"):
        st.markdown("**Check**")
        path_text = st.text_input("Folder in which to look for files that have moved", placeholder="Optional")
        if st.form_submit_button("Check the study"):
            _run_check(path_text)


def _run_check(path_text: str) -> None:
    with _show_progress_and_errors("Reading every file") as on_progress:
        search_directories = [_parse_absolute_path(path_text)] if path_text.strip() else []
        report = integrity.check_integrity(get_workspace(), search_directories, on_progress)
        show_message(messages.summarize_integrity_report(report), "error" if report.errors else "success")
        _show_sections(
            [
                MessageSection("Problems", [messages.describe_finding(error) for error in report.errors]),
                MessageSection("Repaired", [messages.describe_finding(repair) for repair in report.repairs]),
            ]
        )
        if report.missing_media_count:
            show_message("If the files, or copies of them, are elsewhere, type that folder above and check again.")


def _show_restore_form() -> None:
    backup_entries = audit_log.list_backup_entries(get_workspace().directory)
    with st.form("restore"):
        st.markdown("**Restore**")
        path_text = st.selectbox(
            "Backup to restore, as a separate study beside this one",
            list(dict.fromkeys(entry.path for entry in backup_entries)),
            index=None,
            key="restore-from",
            placeholder="Choose one, or type its full path",
            accept_new_options=True,
        )
        if st.form_submit_button("Restore"):
            _run_restore(path_text)


def _run_restore(path_text: str | None) -> None:
    with _show_progress_and_errors("Restoring") as on_progress:
        if not path_text:
            raise InvalidInputError("Choose a backup first.")
        backup_path = _parse_absolute_path(path_text)
        result = restoration.restore_backup(backup_path, get_workspace().directory, on_progress=on_progress)
        summary, *details = messages.describe_restore(result)
        show_message(summary, "success")
        _show_list(details)
        for warning in messages.list_restore_warnings(result):
            show_message(warning, "warning")


def _show_erasure_panel() -> None:
    workspace = get_workspace()
    st.markdown("**Erase a participant**")
    person_name = st.selectbox(
        "Who", erasure.list_erasable_people(workspace), None, placeholder="Choose a person to see what would be deleted"
    )
    if person_name:
        st.session_state.pop(ERASURE_RESULT_KEY, None)
        _show_erasure_confirmation(erasure.plan_erasure(workspace, person_name))
    elif ERASURE_RESULT_KEY in st.session_state:
        result: erasure.ErasureResult = st.session_state[ERASURE_RESULT_KEY]
        show_message(f"{result.plan.person_name} has been erased.", "success")
        _show_retained_data("What is left", messages.describe_erasure_result(result))
    else:
        heading = "Models that were trained on someone who has been erased. Delete them on the Retrain page"
        models = erasure.list_models_trained_on_erased_people(workspace)
        _show_sections([MessageSection(heading, [messages.describe_affected_model(model) for model in models])])


def _show_retained_data(heading: str, sections: Iterable[MessageSection]) -> None:
    st.markdown(f"**{heading}**")
    _show_sections(sections)
    show_message(messages.UNKNOWN_COPIES_NOTICE, "muted")


def _show_erasure_confirmation(plan: erasure.ErasurePlan) -> None:
    # The lead confirms the plan that the previous script run displayed, from which `plan` may already differ.
    displayed_plan: erasure.ErasurePlan | None = st.session_state.get(DISPLAYED_PLAN_KEY)
    st.session_state[DISPLAYED_PLAN_KEY] = plan
    st.markdown("**What would be deleted**")
    _show_sections(messages.describe_deleted_data(plan))
    _show_retained_data("What would be left", messages.describe_retained_data(plan))
    with st.form(f"erase-{plan.person_id}", border=False):
        typed_name = st.text_input("This cannot be undone. Type their name to confirm")
        if not st.form_submit_button("Erase for good", type="primary"):
            return
    is_name_correct = names.fold_name(typed_name) == names.fold_name(plan.person_name)
    if not is_name_correct or displayed_plan is None or displayed_plan.person_id != plan.person_id:
        show_message(f"Nothing was erased. Type the name as it is written: {plan.person_name}", "error")
        return
    # No progress callback is passed: a click makes Streamlit abort the script run at the bar's next update.
    with _show_progress_and_errors("Erasing"):
        st.session_state[ERASURE_RESULT_KEY] = erasure.erase_person(get_workspace(), displayed_plan)
        del st.session_state[DISPLAYED_PLAN_KEY]
    if ERASURE_RESULT_KEY in st.session_state:
        st.rerun()
