"""The script that Streamlit runs for every page."""

import streamlit as st

from aufeat.ui import pages
from aufeat.ui.custom_elements import STATIC_DIRECTORY, embed_session_watcher

st.set_page_config("aufeat", STATIC_DIRECTORY / "icon.svg", layout="wide")
st.html(STATIC_DIRECTORY / "page.css")
embed_session_watcher()
pages.run_selected_page()
