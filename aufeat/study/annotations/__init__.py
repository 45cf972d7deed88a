"""Coders' annotations, which are labels and coverage intervals: reading them, and every way of changing them."""
