"""The versions of the rules by which faces are detected, tracked and numbered."""

TRACKER_VERSION = 2
"""Increment it when the tracker's output changes. A study keeps the tracks that it has, and their `TrackLayout`."""
FIRST_TRACKER_VERSION = 1
"""Release 0.1.0 stored no layout, so only its own rules can find the faces that its labels refer to."""
