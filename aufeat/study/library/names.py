"""Normalization of names typed by users: people, coders, conditions and clip classes."""

import unicodedata

from aufeat.errors import InvalidInputError

MAX_NAME_LENGTH = 100


def normalize_name(name: str) -> str:
    """Return `name` in Unicode form NFC, stripped, with each run of whitespace replaced by one space."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def fold_name(name: str) -> str:
    """Return the key by which names are compared: those that differ only in case or spacing have the same key."""
    return normalize_name(name).casefold()


def validate_name(name: str) -> str:
    """Return `name` normalized. Raise InvalidInputError if it is empty or longer than MAX_NAME_LENGTH."""
    name = normalize_name(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InvalidInputError(
            f"A name needs between 1 and {MAX_NAME_LENGTH} characters, but this one has {len(name):,}."
        )
    return name
