"""General helpers that know nothing of FACS or studies."""
