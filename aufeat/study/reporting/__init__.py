"""A study's results by person and condition, and its report."""
