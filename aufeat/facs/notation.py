"""Parse and format FACS scores as coders write them: `6B+R12C`, `au 12 c`, `12c, 6b`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import FACS_CODES, INTENSITY_LETTERS, PREFIXES, format_au_code, format_intensity

# The browser parses scores with these patterns too, so they use only syntax that Python and JavaScript share.
SEPARATOR_PATTERN = r"[+,;]"
NUMBERED_TERM_PATTERN = rf"^([{''.join(PREFIXES)}])?\s*(?:A[UD])?\s*0*([0-9]{{1,2}})\s*([{INTENSITY_LETTERS}])?$"
CUSTOM_TERM_PATTERN = rf"^(?:([{''.join(PREFIXES)}]) )?(.+?)(?: ([{INTENSITY_LETTERS}]))?$"
NEUTRAL_CODE_NUMBER = 0
MAX_CUSTOM_CODE_LENGTH = 40


@dataclass(frozen=True)
class ScoreTerm:
    """One code of a score, with its optional prefix and intensity."""

    code: str
    prefix: str = ""
    intensity: int | None = None


def parse_score(score: str, custom_codes: Iterable[str] = ()) -> list[ScoreTerm]:
    """Return the terms of `score`, ignoring case. `0`, a neutral face, has no terms.

    Raises InvalidInputError for a term that is neither a FACS code nor one of `custom_codes`.
    """
    custom_codes_by_lowercase = {code.lower(): code for code in custom_codes}
    texts = [" ".join(text.split()) for text in re.split(SEPARATOR_PATTERN, score)]
    terms = [_parse_term(text, custom_codes_by_lowercase) for text in texts if text]
    return [term for term in terms if term is not None]


def _parse_term(text: str, custom_codes_by_lowercase: dict[str, str]) -> ScoreTerm | None:
    """Return the term in `text`, or None for the neutral code."""
    if text.lower() in custom_codes_by_lowercase:
        return ScoreTerm(custom_codes_by_lowercase[text.lower()])

    numbered_match = re.match(NUMBERED_TERM_PATTERN, text, re.IGNORECASE)
    if numbered_match:
        prefix, digits, intensity_letter = numbered_match.groups()
        number = int(digits)
        if number == NEUTRAL_CODE_NUMBER:
            return None
        if format_au_code(number) not in FACS_CODES:
            raise InvalidInputError(f"FACS has no code {number}.")
        return _build_term(format_au_code(number), prefix, intensity_letter)

    custom_match = re.match(CUSTOM_TERM_PATTERN, text, re.IGNORECASE)
    if custom_match:
        prefix, name, intensity_letter = custom_match.groups()
        if name.lower() in custom_codes_by_lowercase:
            return _build_term(custom_codes_by_lowercase[name.lower()], prefix, intensity_letter)
    raise InvalidInputError(f"“{text}” is not a code. Write a score like 6B+R12C, or add the code on the Study page.")


def _build_term(code: str, prefix: str | None, intensity_letter: str | None) -> ScoreTerm:
    intensity = INTENSITY_LETTERS.index(intensity_letter.upper()) + 1 if intensity_letter else None
    return ScoreTerm(code, (prefix or "").upper(), intensity)


def format_score(terms: Iterable[ScoreTerm]) -> str:
    """Return the score that `parse_score` reads back as `terms`."""
    return "+".join(map(_format_term, terms)) or str(NEUTRAL_CODE_NUMBER)


def _format_term(term: ScoreTerm) -> str:
    intensity_letter = format_intensity(term.intensity) if term.intensity else ""
    if term.code in FACS_CODES:
        return f"{term.prefix}{int(term.code.removeprefix('AU'))}{intensity_letter}"
    return f"{term.prefix} {term.code} {intensity_letter}".strip()


def normalize_custom_code(name: str) -> str:
    """Return `name` with its whitespace collapsed.

    Raises InvalidInputError if a score that contains `name` could be parsed in another way.
    """
    name = " ".join(name.split())
    if not 1 < len(name) <= MAX_CUSTOM_CODE_LENGTH or not name[0].isalpha() or re.search(SEPARATOR_PATTERN, name):
        raise InvalidInputError(
            f"A code's name starts with a letter, has 2 to {MAX_CUSTOM_CODE_LENGTH} characters, and contains no plus "
            f"sign, comma or semicolon, so “{name}” is not allowed. Choose another name."
        )
    custom_match = re.match(CUSTOM_TERM_PATTERN, name, re.IGNORECASE)
    has_prefix_or_intensity = custom_match is not None and custom_match[2] != name
    if has_prefix_or_intensity or re.match(NUMBERED_TERM_PATTERN, name, re.IGNORECASE):
        raise InvalidInputError(
            f"“{name}” would be read as a FACS code, a prefix or an intensity. Choose another name."
        )
    return name
