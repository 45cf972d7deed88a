"""FACS codes, notation, events, per-frame intensity bounds and agreement statistics. No module here performs I/O."""
