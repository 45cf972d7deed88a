"""A study: its workspace, media, annotations, team, models and results."""
