"""The app's pages, its navigation menus, and who may open each page."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from aufeat.ui.context import get_current_user
from aufeat.ui.views import (
    clips,
    coding,
    current_user,
    experiments,
    exporting,
    importing,
    library,
    maintenance,
    my_work,
    queue,
    reliability,
    results,
    retrain,
    study,
    team,
    thresholds,
)


@dataclass(frozen=True)
class PageDefinition:
    """A page and its access rules. By default it is for leads only, and closed during unfinished blind coding."""

    title: str
    url_path: str
    show_page: Callable[[], None]
    is_open_to_coders: bool = False
    is_blind_safe: bool = False
    """The page shows no suggestions and no other coder's labels for a file that the current user codes blind."""


DEFAULT_PAGE_PATH = "library"
PAGES_BY_MENU = {
    "": [
        PageDefinition("Library", "library", library.show_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("My work", "work", my_work.show_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Review", "review", coding.show_review_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Stills", "stills", coding.show_stills_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Queue", "queue", queue.show_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Reliability", "reliability", reliability.show_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Results", "results", results.show_page, is_blind_safe=True),
    ],
    "Model": [
        PageDefinition("Thresholds", "thresholds", thresholds.show_page),
        PageDefinition("Retrain", "retrain", retrain.show_page),
        PageDefinition("Clips", "clips", clips.show_page),
        PageDefinition("Experiments", "experiments", experiments.show_page),
    ],
    "Manage": [
        PageDefinition("Study", "study", study.show_page, is_blind_safe=True),
        PageDefinition("Team", "team", team.show_page, is_blind_safe=True),
        PageDefinition("Import", "import", importing.show_page),
        PageDefinition("Export", "export", exporting.show_page, is_open_to_coders=True, is_blind_safe=True),
        PageDefinition("Data", "data", maintenance.show_page, is_blind_safe=True),
    ],
}


def run_selected_page() -> None:
    """Show the navigation bar, and run the page that the URL selects."""
    is_lead = get_current_user().is_lead
    menus = {
        menu_title: [_create_streamlit_page(page, is_lead) for page in pages]
        for menu_title, pages in PAGES_BY_MENU.items()
    }
    st.navigation(menus, position="top").run()


def _create_streamlit_page(page: PageDefinition, is_lead: bool) -> StreamlitPage:
    is_allowed = is_lead or page.is_open_to_coders

    def show_page_if_allowed() -> None:
        if not is_allowed:
            st.info("Only a lead of the study can open this page.")
        elif page.is_blind_safe or not current_user.block_page_if_blinded():
            page.show_page()

    return st.Page(
        show_page_if_allowed,
        title=page.title,
        url_path=page.url_path,
        default=page.url_path == DEFAULT_PAGE_PATH,
        visibility="visible" if is_allowed else "hidden",
    )
