"""Formats that hold per-frame AU scores from aufeat or from another tool."""
