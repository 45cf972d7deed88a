"""For `streamlit run app.py`. Streamlit looks for this literal assignment."""

import streamlit as st

from aufeat.ui.server import SCRIPT_PATH, build_app_options

app = st.App(SCRIPT_PATH, **build_app_options())
