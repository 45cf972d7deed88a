"""Feature extractors, and the array functions for colour, shape, texture and time that they and the models use."""
