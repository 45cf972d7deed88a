"""Tables, plots and self-contained HTML pages that present a study's statistics and an experiment's result."""
