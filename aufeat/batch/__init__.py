"""Parallel analysis of files outside a workspace, for `aufeat analyze` and the Python API."""
