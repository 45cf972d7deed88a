"""Benchmarks of speed, memory and durability. docs/speed.md has their results."""
