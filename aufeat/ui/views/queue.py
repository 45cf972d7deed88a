"""The Queue page, which lists the intervals that are most useful to code next."""

from html import escape
from urllib.parse import urlencode

import streamlit as st

from aufeat.facs.codes import format_code_title
from aufeat.study.library import coding_scheme
from aufeat.study.training import candidate_pool, review_queue
from aufeat.study.training.review_queue import AcquisitionStrategy, QueueItem
from aufeat.ui.context import get_current_user, get_workspace, show_message
from aufeat.ui.views.components import sync_widget_state
from aufeat.utils.text import format_count

STRATEGY_DESCRIPTIONS = {
    AcquisitionStrategy.UNCERTAINTY: "The model is uncertain",
    AcquisitionStrategy.SIMILARITY: "Resembles your labels of this code",
    AcquisitionStrategy.NOVELTY: "A movement that no known AU explains",
}
CODES_WIDGET_KEY = "codes"


def show_page() -> None:
    """Show the coder's selection of codes, and the queue's items for them."""
    workspace = get_workspace()
    st.caption(
        "These short stretches would improve the model most. Code one and mark it as reviewed, and it leaves the list. "
        "They train the model, but count in no rate or reliability figure. Retrain and adopt regularly."
    )
    codes = _select_codes()
    with st.spinner("Searching the library…"):
        excluded_media_ids = review_queue.get_excluded_media_ids(workspace, get_current_user())
        items = review_queue.select_queue_items(workspace, codes, excluded_media_ids)
    if unnamed_count := candidate_pool.count_unnamed_faces(workspace):
        show_message(
            f"Left out until you name them on the Library page: {format_count(unnamed_count, 'face')}.", "warning"
        )
    if not items:
        st.info(
            "There is nothing left to pick. The queue leaves out what is reviewed, what you code blind, and the demo "
            "once you have files of your own. Add and name more files on the Library page."
        )
    if any(item.strategy is AcquisitionStrategy.NOVELTY for item in items):
        st.caption("For a code with no labels, the queue can only guess. One label of it, in any file, guides it.")
    for index, item in enumerate(items):
        _show_item(index, item)


def _select_codes() -> list[str]:
    """Show the multiselect of codes, which is stored for each coder, and return its value."""

    def save_selection() -> None:
        review_queue.set_selected_codes(get_workspace(), get_current_user().id, st.session_state[CODES_WIDGET_KEY])

    sync_widget_state(CODES_WIDGET_KEY, review_queue.get_selected_codes(get_workspace(), get_current_user().id))
    return st.multiselect(
        "Codes",
        coding_scheme.get_active_codes(get_workspace()),
        format_func=format_code_title,
        placeholder="All of the study's codes",
        key=CODES_WIDGET_KEY,
        on_change=save_selection,
        width=600,
    )


def _show_item(index: int, item: QueueItem) -> None:
    review_parameters = {
        "media": item.media_file.id,
        "face": item.face_index,
        "first": item.first_frame,
        "last": item.last_frame,
        "code": item.code,
    }
    # page.css styles the containers whose key starts with "media-file-".
    with st.container(border=True, key=f"media-file-queued-{index}"):
        code_column, location_column, strategy_column, link_column = st.columns(
            [3, 5, 3, 1], vertical_alignment="center"
        )
        code_column.html(f"<b>{escape(format_code_title(item.code))}</b>")
        with location_column:
            show_message(_format_location(item))
        with strategy_column:
            show_message(STRATEGY_DESCRIPTIONS[item.strategy], "muted")
        link_column.html(f'<a class="action primary" href="/review?{escape(urlencode(review_parameters))}">Code</a>')


def _format_location(item: QueueItem) -> str:
    location = f"{item.person_name}: {item.media_file.name}"
    if item.duration_seconds:
        minutes, seconds = divmod(item.start_seconds, 60)
        location += f", from {minutes:.0f}:{seconds:04.1f} for {item.duration_seconds:.1f} s"
    return location
