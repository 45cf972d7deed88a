"""Background jobs: the supervisor, its worker processes, and the analysis of a media file."""
