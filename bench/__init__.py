"""Measurements of speed and accuracy: `./run bench`."""
