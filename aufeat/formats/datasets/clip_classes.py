"""Read the classes of whole clips from a table, or from the UNBC archive's pain ratings."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from aufeat.errors import FileFormatError, NotFoundError
from aufeat.formats.core.columns import MEDIA_KEYS, has_any_key
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.tables import find_tables
from aufeat.formats.datasets.common import read_number_rows

CLASS_KEYS = ("class", "label", "category", "emotion", "condition", "action")
MIN_PAIN_RATING = 3
PAIN_CLASS = "pain"
NO_PAIN_CLASS = "no pain"


class ImportedClipClass(NamedTuple):
    """A clip's class as a file states it."""

    location: str
    """The file and row, for error messages."""
    media_name: str
    class_name: str


def read_clip_classes(path: Path) -> list[ImportedClipClass]:
    """Read a table with file and class columns, or the UNBC archive if `path` is a directory."""
    if not path.exists():
        raise NotFoundError(f"There is nothing at {path}. Check its name.")
    return _read_pain_ratings(path) if path.is_dir() else _read_class_tables(path)


def _is_header(keys: Sequence[str]) -> bool:
    return has_any_key(keys, MEDIA_KEYS) and has_any_key(keys, CLASS_KEYS)


def _read_class_tables(path: Path) -> list[ImportedClipClass]:
    tables = find_tables(path, _is_header)
    if not tables:
        raise FileFormatError(f"{path.name}: The table needs a column called “file” and one called “class”.")
    records = []
    for table in tables:
        media_column = table.find_column(*MEDIA_KEYS)
        class_column = table.find_column(*CLASS_KEYS)
        records += [
            ImportedClipClass(row.location, row[media_column], row[class_column])
            for row in table.iter_rows()
            if row[class_column]
        ]
    return records


def _read_pain_ratings(directory: Path) -> list[ImportedClipClass]:
    """Apply the frequency paper's rule: an observer's rating (OPI) of 3 or more against 0, in people who have both."""
    records_by_person = defaultdict(list)
    for path in DirectoryListing.scan_directory(directory).paths:
        if path.suffix != ".txt" or path.parent.parent.name.upper() != "OPI":
            continue
        rows = read_number_rows(path, 1)
        if not rows:
            raise FileFormatError(f"{path.name}: The file holds no rating. Copy it again from the data set.")
        rating = rows[0][0]
        if rating == 0:
            records_by_person[path.parent].append(ImportedClipClass(path.name, path.stem, NO_PAIN_CLASS))
        elif rating >= MIN_PAIN_RATING:
            records_by_person[path.parent].append(ImportedClipClass(path.name, path.stem, PAIN_CLASS))
    if not records_by_person:
        raise NotFoundError(
            f"{directory} has no UNBC pain ratings, which lie in Sequence_Labels/OPI/PERSON/SEQUENCE.txt."
        )
    return [
        record
        for records in records_by_person.values()
        if {record.class_name for record in records} == {PAIN_CLASS, NO_PAIN_CLASS}
        for record in records
    ]
