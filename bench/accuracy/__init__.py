"""Benchmarks of accuracy. docs/accuracy.md has their results."""
