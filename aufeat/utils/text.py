"""Formatting of counts and lists in messages."""

from collections.abc import Sequence


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return `count` with its noun, as in "1 face" or "1,200 faces". `plural` defaults to `singular` plus "s"."""
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {plural or singular + 's'}"


def join_truncated(items: Sequence[str], separator: str = ", ", max_items: int = 8) -> str:
    """Join the first `max_items` of `items` with `separator`, followed by the number omitted."""
    parts = list(items[:max_items])
    if len(items) > max_items:
        parts.append(f"and {len(items) - max_items:,} more")
    return separator.join(parts)
