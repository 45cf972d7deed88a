"""A study's sources of suggestions: its starter, retrained and imported models, colour model and external tools."""
