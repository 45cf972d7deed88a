"""The `aufeat` command: one module for each topic, which declares its commands in `COMMANDS`.

These modules import NumPy, OpenCV, Streamlit and the rest of aufeat only inside functions, so that `--help` is instant.
"""
