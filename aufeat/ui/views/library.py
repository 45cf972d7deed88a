"""The Library page: add files, name the people in them, and follow their analysis."""

from contextlib import suppress
from functools import partial
from html import escape

import streamlit as st

from aufeat.errors import NotFoundError
from aufeat.study.annotations import queries
from aufeat.study.importing import demo
from aufeat.study.library import ingestion, media_files, people
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import colour_model
from aufeat.study.team import blinding
from aufeat.study.workers import job_control
from aufeat.ui.context import get_current_user, get_workspace, is_lead, show_message
from aufeat.ui.custom_elements import embed_custom_element
from aufeat.ui.views.components import (
    catch_and_show_errors,
    create_form_callback,
    select_page_offset,
    show_active_model_notice,
    show_form_message,
    sync_widget_state,
)
from aufeat.ui.views.current_user import show_anonymous_notice
from aufeat.utils.text import format_count

PAGE_SIZE = 20
POLL_INTERVAL_SECONDS = 1
MAX_FACES_PER_ROW = 6
REVISION_STATE_KEY = "displayed_library_revision"
LISTING_STATE_KEY = "library-listing"
DIALOG_STATE_KEY = "library-dialog-open"
SEARCH_KEY = "library-search"


def show_page() -> None:
    show_active_model_notice()
    upload_column, directory_column = st.columns(2)
    with upload_column.container(border=True, height="stretch"):
        embed_custom_element("upload")
    if is_lead():
        with directory_column:
            _show_directory_form()
    _show_library()


def _show_directory_form() -> None:
    with st.form("add-directory", height="stretch"):
        path_column, fps_column = st.columns([2, 1], vertical_alignment="bottom")
        fps = fps_column.number_input(
            "Frames per second",
            min_value=1.0,
            max_value=1000.0,
            value=None,
            placeholder="Optional",
            help="With a rate, each folder of numbered images (1.png, 2.png, …) is one video. Otherwise, stills.",
        )
        path_text = path_column.text_input(
            "Or add a folder in place, without copying it", placeholder="The folder's full path"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            is_submitted = st.form_submit_button("Add folder")
            should_name_people = st.checkbox("Each subfolder is one person, and has their name")
        if not is_submitted:
            return
        with catch_and_show_errors():
            result = ingestion.add_directory(get_workspace(), path_text, should_name_people, fps)
            _discard_listing()
            text = f"Added {format_count(result.added_count, 'file')}."
            if result.existing_count:
                text += f" {result.existing_count:,} were in the library already."
            st.success(text)
            for message in result.describe_changes():
                show_message(message, "warning")


def _show_library() -> None:
    workspace = get_workspace()
    st.session_state[REVISION_STATE_KEY] = media_files.get_library_revision(workspace)
    st.session_state[DIALOG_STATE_KEY] = False
    _poll_analysis_progress()
    analysis_status = media_files.get_analysis_status(workspace)
    if not analysis_status.total_count:
        st.info(
            "The library is empty. Upload videos or images above, or try the demo study: seven rendered people, "
            "six of them already labelled, which is enough to retrain."
        )
        st.button(
            "Load the demo study", type="primary", on_click=demo.add_demo, args=[workspace], disabled=not is_lead()
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if SEARCH_KEY not in st.session_state:  # The user has come from another page.
            _discard_listing()
        query = st.text_input(
            "Search", placeholder="Search by file or person", label_visibility="collapsed", width=300, key=SEARCH_KEY
        ).strip()
        is_failed_only = False
        if analysis_status.failed_count:
            failed_files = format_count(analysis_status.failed_count, "file")
            is_failed_only = st.toggle(f"Only the {failed_files} that failed", key="library-failed-only")
            if is_lead():
                st.button("Restart them all", on_click=job_control.retry_failed_analyses, args=[workspace])
        st.space("stretch")
        if is_lead():
            _show_demo_button()
    with st.container():
        show_anonymous_notice()
    _show_file_list(query, is_failed_only)


@st.fragment(run_every=POLL_INTERVAL_SECONDS)
def _poll_analysis_progress() -> None:
    """Redraw only the progress bar during analysis. Rerun the whole page when the library's revision changes."""
    workspace = get_workspace()
    is_outdated = media_files.get_library_revision(workspace) != st.session_state[REVISION_STATE_KEY]
    if is_outdated and not st.session_state[DIALOG_STATE_KEY]:  # A rerun would close the dialog.
        st.rerun()
    status = media_files.get_analysis_status(workspace)
    with st.container():
        if status.pending_count:
            pending_files = format_count(status.pending_count, "file")
            st.progress(status.completed_fraction, f"Analysing: {pending_files} to go. You may close this tab.")
            details = [f"{media_file.name} {media_file.analysis_progress:.0%}" for media_file in status.running_files]
            with st.container(horizontal=True, vertical_alignment="center"):
                show_message(", ".join(details), "muted")
                if is_lead():
                    st.button("Cancel all", on_click=job_control.cancel_analyses, args=[workspace])


def _show_demo_button() -> None:
    if not demo.has_demo(get_workspace()):
        st.button("Load the demo study", on_click=demo.add_demo, args=[get_workspace()])
    elif st.button("Remove the demo study"):
        _confirm_demo_removal()


def _show_file_list(query: str, is_failed_only: bool) -> None:
    workspace = get_workspace()
    user = get_current_user()
    match_count = media_files.count_matching_media_files(workspace, query, is_failed_only)
    refresh_placeholder = st.empty()
    list_container = st.container()
    with st.container():
        offset = select_page_offset(match_count, PAGE_SIZE, key=f"library-page-{is_failed_only}-{query}")
    matches = media_files.search_media_files(workspace, query, is_failed_only, PAGE_SIZE, offset)
    listed_files = _retain_listed_files(matches, (query, is_failed_only, offset))
    if {media_file.id for media_file in matches} - {media_file.id for media_file in listed_files}:
        refresh_placeholder.button("Show the newest files", on_click=_discard_listing)
    hidden_media_ids = blinding.get_hidden_media_ids(workspace, user)
    with list_container:
        for media_file in listed_files:
            _show_file_row(media_file, is_removable=user.is_lead, is_blinded=media_file.id in hidden_media_ids)
        if not listed_files:
            st.write("No file matches.")


def _retain_listed_files(matches: list[MediaFile], search: tuple[str, bool, int]) -> list[MediaFile]:
    """Return the files that are on screen for `search`, followed by as many new `matches` as fit on the page.

    A row that moves is created anew, which discards a name that is being typed in it.
    """
    previous_search, previous_ids = st.session_state.get(LISTING_STATE_KEY, (None, []))
    match_by_id = {media_file.id: media_file for media_file in matches}
    files = []
    for media_id in previous_ids if search == previous_search else []:
        with suppress(NotFoundError):
            is_match = media_id in match_by_id
            files.append(
                match_by_id.pop(media_id) if is_match else media_files.get_media_file(get_workspace(), media_id)
            )
    files = [*files, *match_by_id.values()][:PAGE_SIZE]
    st.session_state[LISTING_STATE_KEY] = search, [media_file.id for media_file in files]
    return files


def _discard_listing() -> None:
    st.session_state.pop(LISTING_STATE_KEY, None)


def _show_file_row(media_file: MediaFile, is_removable: bool, is_blinded: bool) -> None:
    with st.container(border=True, key=f"media-file-{media_file.id}"):
        status_column, people_column, actions_column = st.columns([4, 4, 3], vertical_alignment="center")
        with status_column:
            st.html(f'<b class="file-name">{escape(media_file.name)}</b>')
            _show_file_status(media_file, is_blinded)
        with people_column:
            _show_person_inputs(media_file)
        with actions_column.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
            _show_file_actions(media_file, is_removable, is_blinded)


def _show_file_status(media_file: MediaFile, is_blinded: bool) -> None:
    if media_file.has_analysis_failed:
        show_message(media_file.analysis_error, "error")
    elif media_file.is_analyzed:
        st.caption(_describe_analyzed_file(media_file, is_blinded))
        if media_file.analysis_error:
            show_message(media_file.analysis_error, "warning")
        if media_file.decode_error:
            show_message(media_file.decode_error, "warning")
    else:
        caption = "Analysing…" if media_file.is_analysis_running else "Waiting to be analysed."
        if media_file.preview_frame_count:
            caption += " Its start can be coded now."
        st.caption(caption)


def _describe_analyzed_file(media_file: MediaFile, is_blinded: bool) -> str:
    if media_file.is_still:
        parts = ["Image"]
    else:
        parts = [f"{media_file.duration_seconds:.1f} s, {format_count(media_file.frame_count or 0, 'frame')}"]
    face_count = len(media_file.face_indices)
    parts.append(format_count(face_count, "face") if face_count else "**no face was found**")
    if is_blinded:
        parts.append("being coded blind")
    else:
        parts.append(format_count(queries.count_labels(get_workspace(), media_file.id), "label"))
        parts.append(f"{queries.compute_reviewed_percent(get_workspace(), media_file)}% reviewed")
    return " · ".join(parts)


def _show_file_actions(media_file: MediaFile, is_removable: bool, is_blinded: bool) -> None:
    links = []
    if media_file.is_codable:
        links.append(f'<a class="action primary" href="/review?media={media_file.id}">Review</a>')
    if media_file.is_analyzed and not is_blinded:
        links.append(f'<a class="action" href="/aufeat/media/{media_file.id}/predictions.csv">CSV</a>')
    if links:
        st.html("".join(links), width="content")
    if media_file.has_analysis_failed:
        st.button(
            "Try again",
            key=f"retry-{media_file.id}",
            on_click=media_files.retry_analysis,
            args=[get_workspace(), media_file.id],
        )
    elif is_removable and not media_file.is_analyzed:
        st.button(
            "Cancel",
            key=f"cancel-{media_file.id}",
            on_click=job_control.cancel_analyses,
            args=[get_workspace(), media_file.id],
        )
    if is_removable and st.button("Remove", key=f"remove-{media_file.id}", type="tertiary"):
        _confirm_file_removal(media_file)


def _show_person_inputs(media_file: MediaFile) -> None:
    """Show a thumbnail and a name input for each face. Face 0 can be named before the analysis has found it."""
    name_by_face = people.get_person_names_by_face(get_workspace(), media_file.id)
    message_key = f"person-message-{media_file.id}"
    thumbnail_url = f"/aufeat/media/{media_file.id}/thumbnail"
    if media_file.is_analyzed and not media_file.face_indices:
        st.html(f'<img class="thumbnail" alt="" src="{thumbnail_url}">')
    face_indices = media_file.face_indices[:MAX_FACES_PER_ROW] if media_file.is_analyzed else [0]
    for face_index in face_indices:
        with st.container(horizontal=True, vertical_alignment="center"):
            src_attribute = f'src="{thumbnail_url}?face={face_index}"' if media_file.is_analyzed else ""
            st.html(f'<img class="thumbnail" alt="" {src_attribute}>', width="content")
            widget_key = f"person-{media_file.id}-{face_index}"
            sync_widget_state(widget_key, name_by_face.get(face_index, ""))
            save_name = partial(_save_person_name, media_file.id, face_index, widget_key)
            st.text_input(
                f"Who is face {face_index}?",
                key=widget_key,
                placeholder="Who is this? A name or a code",
                label_visibility="collapsed",
                on_change=create_form_callback(message_key, save_name),
            )
    show_form_message(message_key)
    if len(media_file.face_indices) > MAX_FACES_PER_ROW:
        st.caption("Name the other faces on the Review page.")


def _save_person_name(media_id: int, face_index: int, widget_key: str) -> str:
    people.set_person_name(get_workspace(), media_id, face_index, st.session_state[widget_key])
    return ""


def _warn_if_colour_model_is_deleted(removed_media_ids: list[int]) -> None:
    if colour_model.is_trained_on_media(get_workspace(), removed_media_ids):
        st.warning("The colour model was trained on this footage, so it is deleted too. Train it again afterwards.")


@st.dialog("Remove this file?", on_dismiss="rerun")
def _confirm_file_removal(media_file: MediaFile) -> None:
    st.session_state[DIALOG_STATE_KEY] = True
    workspace = get_workspace()
    is_blinded = media_file.id in blinding.get_hidden_media_ids(workspace, get_current_user())
    labels = "labels" if is_blinded else format_count(queries.count_labels(workspace, media_file.id), "label")
    effect = "The file itself stays in its folder." if media_file.is_in_place else "The uploaded copy is deleted."
    show_message(f"{media_file.name} and its {labels} leave the study for good. {effect}")
    _warn_if_colour_model_is_deleted([media_file.id])
    if st.button("Remove for good", type="primary"):
        media_files.remove_media_file(workspace, media_file)
        st.rerun()


@st.dialog("Remove the demo study?", on_dismiss="rerun")
def _confirm_demo_removal() -> None:
    st.session_state[DIALOG_STATE_KEY] = True
    workspace = get_workspace()
    st.write("Its clips and their labels are deleted. AUs whose model was trained on them go back to the starter.")
    _warn_if_colour_model_is_deleted([media_file.id for media_file in media_files.list_demo_media_files(workspace)])
    if st.button("Remove for good", type="primary"):
        demo.remove_demo(workspace)
        st.rerun()
