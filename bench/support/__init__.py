"""Inputs, timers and reporting that the benchmarks share."""
