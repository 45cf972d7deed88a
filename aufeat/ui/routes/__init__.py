"""The HTTP API that the browser code calls. It runs beside Streamlit, so no request waits for a script rerun."""
