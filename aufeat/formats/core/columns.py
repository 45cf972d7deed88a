"""The normalized headings by which user-made tables identify a row's media file, face and coder."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from aufeat.formats.core import cell_parsing
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.tables import InputRow, InputTable, normalize_heading, quote_headings
from aufeat.utils.text import format_count

MEDIA_KEYS = (
    *("file", "filename", "video", "videofile", "videoname", "media", "mediafile", "clip"),
    *("image", "imagename", "imagefile", "photo", "picture", "path", "stimulus"),
)
FACE_KEYS = ("face", "faceid")
PERSON_KEYS = ("person", "participant", "participantid", "subject", "subjectid")
CODER_KEYS = ("coder", "rater", "annotator", "observer", "scorer")
# What a heading may have besides a field's name, as in `Intensity (A-E)`, `Side L/R`, `AU intensity` or `Rater ID`.
BRACKETED_SUFFIX_PATTERN = re.compile(r"[(\[].*")
KEY_QUALIFIER_PATTERN = re.compile(r"^(au|facs)(?=intensity|side)|(id|name|initials|number|no|nr|ae|atoe|15|lr)$")


def find_field_column(table: InputTable, *candidate_keys: str) -> int | None:
    """Return `table.find_column(*candidate_keys)`, or else the only column that has one of them with a qualifier."""
    column = table.find_column(*candidate_keys)
    if column is not None:
        return column
    columns = []
    for column, heading in enumerate(table.mapped_headings):
        key = normalize_heading(BRACKETED_SUFFIX_PATTERN.sub("", heading))
        if column not in table.used_columns and has_any_key([key, KEY_QUALIFIER_PATTERN.sub("", key)], candidate_keys):
            columns.append(column)
    if len(columns) != 1:
        return None
    table.used_columns.add(columns[0])
    return columns[0]


def report_unread_cells(table: InputTable, document: ImportDocument) -> None:
    """Add to `document.omissions` the text above the header, and the unused columns that hold a value."""
    title_cells = [cell for cells in table.preamble for cell in cells if cell.strip()]
    if title_cells:
        document.omissions.append(f"{table.name}: {quote_headings(title_cells)} (It is above the header.)")
    unused_columns = set(range(len(table.headings))) - table.used_columns
    first_rows: dict[int, InputRow] = {}
    for row in table.iter_rows() if unused_columns else ():
        first_rows |= {column: row for column in unused_columns - first_rows.keys() if row[column]}
    headings = []
    for column, row in sorted(first_rows.items()):
        if heading := table.headings[column].strip():
            headings.append(heading)
        else:
            document.omissions.append(f"{row.location}: The column of “{row[column]}” (It has no heading.)")
    if headings:
        noun = "columns" if len(headings) > 1 else "column"
        document.omissions.append(
            f"{table.name}: The {noun} {quote_headings(headings)} (Not recognized, or another column is used instead.)"
        )
        document.unread_headings += headings


def has_any_key(keys: Sequence[str], candidate_keys: Sequence[str]) -> bool:
    return not set(keys).isdisjoint(candidate_keys)


class RowIdentity(NamedTuple):
    """Whose face a row describes and who coded it. An empty name must be supplied by the user."""

    media_name: str
    subject: str
    coder_name: str


class IdentityColumns:
    """The columns of `table` that make up a RowIdentity. Rows must be read in order."""

    def __init__(self, table: InputTable) -> None:
        self._table = table
        self._media_column = find_field_column(table, *MEDIA_KEYS)
        self._coder_column = find_field_column(table, *CODER_KEYS)
        self._face_column = find_field_column(table, *FACE_KEYS)
        self._person_column = find_field_column(table, *PERSON_KEYS)
        self._previous_identity = RowIdentity(table.default_media_name if self._media_column is None else "", "", "")
        self._filled_row_count = 0

    def read_identity(self, row: InputRow) -> RowIdentity:
        """Return the identity of `row`. A face index takes precedence over a person's name.

        An empty file or coder repeats that of the previous row, as does an empty subject within one media file.
        """
        if cell_parsing.is_missing(row[self._face_column]):
            subject = row[self._person_column]
        else:
            subject = f"face {row.parse_cell(self._face_column, cell_parsing.parse_int)}"
        previous = self._previous_identity
        media_name = row[self._media_column] or (previous.media_name if self._media_column is None else "")
        stated = RowIdentity(media_name, " ".join(subject.split()), " ".join(row[self._coder_column].split()))
        media_name = stated.media_name or previous.media_name
        subject = stated.subject or (previous.subject if media_name == previous.media_name else "")
        self._previous_identity = RowIdentity(media_name, subject, stated.coder_name or previous.coder_name)
        self._filled_row_count += self._previous_identity != stated
        return self._previous_identity

    def describe_filled_rows(self) -> list[str]:
        """Return a note if any row that was read took a name from the previous row."""
        if not self._filled_row_count:
            return []
        row_count = format_count(self._filled_row_count, "row")
        return [f"{self._table.name}: In {row_count}, an empty file, person or coder is taken from the row above."]
