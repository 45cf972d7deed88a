"""Formats that hold coders' labels and coverage intervals."""
