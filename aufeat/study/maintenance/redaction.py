"""Find and redact an erased person's name, and their files' names, in the free text of the rest of a study."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from enum import Enum, auto
from pathlib import PurePosixPath

from aufeat.reports.experiment_result import decode_experiment_result, encode_experiment_result
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.storage import administration
from aufeat.study.storage.database import TextTransform
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.annotations import annotation_table, history_table, import_table
from aufeat.study.storage.tables.library import clip_class_table, media_table, person_table
from aufeat.study.storage.tables.team import coder_table
from aufeat.study.storage.workspace import Workspace

REDACTED_TEXT = "[erased]"
_WORD_PATTERN = re.compile(r"[^\W_]+")


def _is_distinctive(name: str) -> bool:
    """Return False for a number, or one or two letters, which have too many other meanings in text."""
    return any(map(str.isalpha, name)) and not re.fullmatch("[A-Za-z]{1,2}", name)


class TextKind(Enum):
    """Where a name of one word, which may also be a word such as "Test" or "F1", stands for the person."""

    IDENTIFIER = auto()
    """Everywhere."""
    PROSE = auto()
    """Text that a user wrote: except in lower case, since "will" is a word, and "Will" the person."""
    MESSAGE = auto()
    """Text that aufeat wrote: only between quotation marks, where it repeats what a user wrote."""


def _tokenize(name: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD_PATTERN.findall(name))


class NameRedactor:
    """Matches names as whole words, in any case and with any punctuation between the words.

    So "P1" does not match in "P10", and "Jo Ng" matches in "jo_ng.csv".
    """

    def __init__(
        self, names: Iterable[str], text_kind: TextKind = TextKind.IDENTIFIER, retained_names: Iterable[str] = ()
    ) -> None:
        """A name does not match inside a longer one of `retained_names`, such as "Test" in "Test 2"."""
        names = list(names)
        self._text_kind = text_kind
        self._ordinary_words = {name.lower() for name in names if name.isalpha()} - set(names)
        self._redacted_names = {_tokenize(name) for name in names if _is_distinctive(name)}
        known_names = (self._redacted_names | set(map(_tokenize, retained_names))) - {()}
        self._names_by_first_word: dict[str, list[tuple[str, ...]]] = {}
        for name_words in sorted(known_names, key=len, reverse=True):
            self._names_by_first_word.setdefault(name_words[0], []).append(name_words)

    def redact_text(self, text: str) -> str:
        """Return `text` with `REDACTED_TEXT` in place of each name. The longest name at a position decides."""
        matches = list(_WORD_PATTERN.finditer(text))
        words = tuple(match[0].casefold() for match in matches)
        parts = []
        position = 0
        retained_stop_index = 0
        for index, match in enumerate(matches):
            candidates = self._names_by_first_word.get(words[index], [])
            name_words = next((name for name in candidates if words[index : index + len(name)] == name), None)
            if name_words is None or match.start() < position:
                continue
            stop_index = index + len(name_words)
            if name_words not in self._redacted_names:
                retained_stop_index = max(retained_stop_index, stop_index)
            elif stop_index > retained_stop_index and (len(name_words) > 1 or self._is_name(match)):
                parts += [text[position : match.start()], REDACTED_TEXT]
                position = matches[stop_index - 1].end()
        parts.append(text[position:])
        return "".join(parts)

    def has_match(self, text: str | None) -> bool:
        return text is not None and self.redact_text(text) != text

    def _is_name(self, word_match: re.Match[str]) -> bool:
        """Return whether a word that equals a one-word name stands for it, according to the kind of text."""
        if self._text_kind is TextKind.MESSAGE:
            preceding_text = word_match.string[: word_match.start()]
            return preceding_text.rfind("“") > preceding_text.rfind("”")
        return self._text_kind is TextKind.IDENTIFIER or word_match[0] not in self._ordinary_words


def redact_names(workspace: Workspace, names: Collection[str]) -> None:
    """Redact `names`, whose rows have been deleted, in every column of free text.

    A new column that can hold a participant's name belongs here. Keys, headings and options are never changed, nor
    are the names of the remaining people, files, coders, codes and clip classes.
    """
    retained_names = _list_retained_names(workspace)
    redact_identifier = NameRedactor(names, TextKind.IDENTIFIER, retained_names).redact_text
    redact_prose = NameRedactor(names, TextKind.PROSE, retained_names).redact_text
    redact_message = NameRedactor(names, TextKind.MESSAGE, retained_names).redact_text
    assigned_classes = set(clip_class_table.list_assigned_classes(workspace))

    def redact_class(class_name: str) -> str:
        return class_name if class_name in assigned_classes else redact_identifier(class_name)

    def redact_test_query(query: str) -> str:
        return query if media_files.search_media_files(workspace, query) else redact_identifier(query)

    annotation_table.redact_label_notes(workspace, redact_prose)
    history_table.redact_history_notes(workspace, redact_prose)
    import_table.redact_import_text(workspace, redact_prose)
    clip_class_table.redact_predicted_classes(workspace, redact_class)
    job_table.redact_job_messages(workspace, redact_message)
    job_table.redact_test_queries(workspace, redact_test_query)
    job_table.transform_result_contents(
        workspace, lambda content: _redact_result(content, redact_message, redact_class)
    )


def _list_retained_names(workspace: Workspace) -> list[str]:
    return [
        *person_table.get_referenced_person_names(workspace).values(),
        *get_name_forms(record.name for record in media_table.list_media(workspace)),
        *coder_table.get_coder_names(workspace).values(),
        *coding_scheme.get_known_codes(workspace),
        *clip_class_table.list_assigned_classes(workspace),
    ]


def get_name_forms(media_names: Iterable[str]) -> set[str]:
    """Return each of `media_names` in full, without its directories, and without its suffix too."""
    return {form for name in media_names for form in (name, PurePosixPath(name).name, PurePosixPath(name).stem)}


def _redact_result(content: str, redact_message: TextTransform, redact_class: TextTransform) -> str:
    """Redact an experiment result's notes, and the class names of a clip experiment. The rest holds no free text."""
    result = decode_experiment_result(json.loads(content))
    result = replace(result, notes=list(map(redact_message, result.notes)))
    if result.confusion_matrix:
        # The number keeps redacted classes distinct, since the curves are listed by class.
        new_names = {
            name: f"{redact_class(name)} {number}"
            for number, name in enumerate(result.roc_curves, 1)
            if redact_class(name) != name
        }
        result = replace(
            result,
            roc_curves={new_names.get(name, name): curve for name, curve in result.roc_curves.items()},
            tables={
                title: [{heading: new_names.get(cell, cell) for heading, cell in row.items()} for row in rows]
                for title, rows in result.tables.items()
            },
        )
    return json.dumps(encode_experiment_result(result))


def find_tables_containing_name(workspace: Workspace, name: str) -> set[str]:
    """Return the tables in which `name` still occurs: it may be a coder's name too, or part of a condition."""
    redactor = NameRedactor([name])
    longest_word = max(_WORD_PATTERN.findall(name), key=len, default=name)
    candidates = administration.search_text_columns(workspace, longest_word)
    return {table_name for table_name, text in candidates if redactor.has_match(text)}
