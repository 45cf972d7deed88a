"""Export a study's labels and predictions in the formats of `formats.registry`."""
