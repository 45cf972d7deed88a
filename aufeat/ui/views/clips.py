"""The Clips page: assign a class to whole videos, train a classifier, and correct its predictions."""

import tempfile
from pathlib import Path

import pandas as pd
import streamlit as st

from aufeat.errors import AufeatError
from aufeat.reports.experiment_result import decode_experiment_result
from aufeat.study.experiments.request import encode_clip_request
from aufeat.study.library import clip_classes, ingestion
from aufeat.study.library.clip_classes import ClassifiedClip
from aufeat.study.library.names import fold_name
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.workers import job_control
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.background_jobs import show_experiment_result, show_job_button
from aufeat.ui.views.components import catch_and_show_errors, create_form_callback, show_form_message
from aufeat.utils.text import format_count

RECIPE_LABELS = {"default": "AUs and movement (default)", "paper": "Histograms of frequencies (paper)"}
# The table's key contains this counter, so incrementing it discards the edits that the table displays.
RESET_COUNT_KEY = "clip-table-reset-count"
SAVED_EDITS_KEY = "clip-table-saved-edits"
RETAINED_IDS_KEY = "clip-table-retained-ids"
MESSAGE_KEY = "clip-table-message"


def show_page() -> None:
    """Show the Clips page."""
    st.caption(
        "Learns a class for each whole video, such as pain or chewing. Name the people first, on the Library page."
    )
    with st.expander("Give many clips a class at once"):
        _show_bulk_assignment()
    clips = clip_classes.list_clips(get_workspace())
    if not clips:
        st.info("There is no analysed video yet.")
        return
    _show_class_editor(clips)
    _show_accept_button(clips)
    recipe = st.selectbox("Recipe", RECIPE_LABELS, format_func=RECIPE_LABELS.__getitem__, width=400)
    input_digest = clip_classes.compute_training_digest(clips)
    request = encode_clip_request(recipe) | job_control.encode_input_digest(input_digest)
    is_training = show_job_button(
        "Train and predict", JobKind.CLIP_TRAINING, "Training, leaving out one person at a time", request
    )
    job_ids = job_table.get_result_titles(get_workspace(), JobKind.CLIP_TRAINING).keys()
    if not job_ids or is_training:
        return
    st.divider()
    if job_control.is_result_outdated(get_workspace(), max(job_ids), input_digest):
        st.info("Classes, people or clips have changed since the last training. Train again to see its accuracy.")
    else:
        show_experiment_result(decode_experiment_result(job_table.get_job_result(get_workspace(), max(job_ids))))


def _show_bulk_assignment() -> None:
    directory_column, table_column, unbc_column = st.columns(3, gap="large")
    with directory_column, catch_and_show_errors():
        if st.button("Use the names of their folders"):
            _show_assigned_count(clip_classes.assign_classes_from_directories(get_workspace()))
    with table_column, catch_and_show_errors():
        upload = st.file_uploader("A table with the columns “file” and “class”")
        if upload and st.button("Use this table"):
            with tempfile.TemporaryDirectory() as temp_directory:
                table_path = Path(temp_directory, "table" + Path(upload.name).suffix)
                table_path.write_bytes(upload.getvalue())
                _show_assigned_count(clip_classes.assign_classes_from_file(get_workspace(), table_path))
    with unbc_column, catch_and_show_errors():
        path_text = st.text_input("The UNBC archive's folder", placeholder="Its full path")
        if path_text.strip() and st.button("Use its pain ratings"):
            unbc_directory = ingestion.parse_user_path(path_text)
            _show_assigned_count(clip_classes.assign_classes_from_file(get_workspace(), unbc_directory))


def _show_assigned_count(clip_count: int) -> None:
    show_message(f"Gave {format_count(clip_count, 'clip')} a class.", "success")


def _show_class_editor(clips: list[ClassifiedClip]) -> None:
    """Show the table. It keeps its key and rows after an edit, because a new table loses focus and scroll offset."""
    state = st.session_state
    if retained_ids := state.pop(RETAINED_IDS_KEY, None):
        clips = [clip for clip in clips if clip.media_file.id in retained_ids]
    saved_edits = state.setdefault(SAVED_EDITS_KEY, {})
    if any(_is_edit_superseded(clip, saved_edits) for clip in clips):
        _reset_class_editor()
    editor_key = f"classes-{state.setdefault(RESET_COUNT_KEY, 0)}"

    def save_edits() -> str:
        state[RETAINED_IDS_KEY] = {clip.media_file.id for clip in clips}
        # The table may report its earlier edits again.
        new_edits = {}
        for row_index, cells in state[editor_key]["edited_rows"].items():
            media_id, class_name = clips[row_index].media_file.id, cells["assigned_class"] or ""
            if saved_edits.get(media_id) != class_name:
                new_edits[media_id] = class_name
        try:
            clip_classes.assign_classes(get_workspace(), new_edits)
        except AufeatError:
            _reset_class_editor()
            raise
        saved_edits.update(new_edits)
        return ""

    rows = [[*clip.table_row, f"/review?media={clip.media_file.id}"] for clip in clips]
    st.data_editor(
        pd.DataFrame(rows, columns=["media_name", "assigned_class", "predicted_class", "remark", "review_url"]),
        hide_index=True,
        column_config={
            "media_name": st.column_config.Column("File", disabled=True),
            "assigned_class": st.column_config.Column("Your class"),
            "predicted_class": st.column_config.Column("Predicted", disabled=True),
            "remark": st.column_config.Column("Remark", disabled=True),
            "review_url": st.column_config.LinkColumn("Watch", disabled=True, display_text="Watch"),
        },
        key=editor_key,
        on_change=create_form_callback(MESSAGE_KEY, save_edits),
    )
    show_form_message(MESSAGE_KEY)
    st.caption("Double-click a cell under “Your class” to give or correct it. It is saved at once.")


def _is_edit_superseded(clip: ClassifiedClip, saved_edits: dict[int, str]) -> bool:
    """Return whether `clip` was edited in the table, and has been given another class elsewhere since."""
    edited_class = saved_edits.get(clip.media_file.id)
    return edited_class is not None and fold_name(edited_class) != fold_name(clip.assigned_class or "")


def _reset_class_editor() -> None:
    st.session_state[RESET_COUNT_KEY] += 1
    st.session_state[SAVED_EDITS_KEY].clear()


def _show_accept_button(clips: list[ClassifiedClip]) -> None:
    class_by_media_id = {
        clip.media_file.id: clip.predicted_class for clip in clips if clip.predicted_class and not clip.assigned_class
    }
    placeholder = st.empty()
    label = f"Accept {format_count(len(class_by_media_id), 'prediction')} as my classes"
    if class_by_media_id and placeholder.button(label):
        clip_classes.assign_classes(get_workspace(), class_by_media_id, is_accepted_prediction=True)
        st.rerun()
