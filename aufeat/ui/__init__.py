"""The web app: Streamlit pages, their browser code, and the HTTP routes that the browser code calls."""
