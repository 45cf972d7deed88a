"""The Streamlit pages. Each reads its widgets, calls the services in `aufeat.study`, and words the result."""
