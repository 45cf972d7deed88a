"""Locate a table in a text file or workbook, and stream its rows."""

import codecs
import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from aufeat.errors import AufeatError, FileFormatError, InvalidInputError
from aufeat.formats.core.records import UnrecognizedFormatError
from aufeat.formats.core.spreadsheet import strip_formula_escape
from aufeat.formats.core.workbooks import load_worksheets
from aufeat.utils.text import join_truncated

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
DELIMITERS = "\t;,|"
HEADER_SEARCH_ROW_COUNT = 100
MAX_LISTED_HEADINGS = 40
# UTF-32 precedes UTF-16, whose little-endian mark is a prefix of its own.
ENCODING_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    **dict.fromkeys([codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE], "utf-32"),
    **dict.fromkeys([codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE], "utf-16"),
}
# Appended to every text file as its last line. If it is parsed as part of a cell, a quote was never closed.
END_SENTINEL = "\uffff"
MAX_TEXT_BYTES = 4 * 10**9
MAX_WORKBOOK_BYTES = 200 * 10**6

LineSource = Callable[[], Iterator[list[str]]]
"""Returns a new iterator over all lines of a file or worksheet, each split into cells."""
HeaderPredicate = Callable[[Sequence[str]], bool]
ValueT = TypeVar("ValueT")


class TextEncodingError(FileFormatError):
    """A text file is not in the expected encoding. It can be read once the user has named the right one."""


class HeadingError(FileFormatError):
    """A table lacks a required column. It can be read once the user has mapped some of `headings` to fields."""

    def __init__(self, message: str, headings: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.headings = [heading.strip() for heading in headings if heading.strip()]


class UnrecognizedHeaderError(HeadingError, UnrecognizedFormatError):
    """No row of a file is a known header."""


@dataclass(frozen=True)
class TableOptions:
    """The user's choices for reading tables."""

    encoding: str | None = None
    """Of text files with no byte-order mark. None means UTF-8."""
    field_by_heading: Mapping[str, str] = field(default_factory=dict)
    """The heading that replaces each mapped heading. An empty one leaves the column out."""

    def map_headings(self, headings: Sequence[str]) -> list[str]:
        """Return `headings` with the mapped ones replaced, ignoring case and spacing."""
        field_by_key = {" ".join(heading.casefold().split()): name for heading, name in self.field_by_heading.items()}
        return [field_by_key.get(" ".join(heading.casefold().split()), heading) for heading in headings]


DEFAULT_TABLE_OPTIONS = TableOptions()


def quote_headings(headings: Sequence[str]) -> str:
    """Return the non-empty `headings` as a list for a message."""
    quoted_headings = [f"“{heading.strip()[:80]}”" for heading in headings if heading.strip()]
    return join_truncated(quoted_headings, max_items=MAX_LISTED_HEADINGS)


def normalize_heading(heading: str) -> str:
    """Return the key of `heading`: case-folded letters and digits only, so that `Start (s)` equals `start_s`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


@contextmanager
def add_error_location(location: str) -> Iterator[None]:
    """Prepend `location`, such as a file and row, to the message of any AufeatError."""
    try:
        yield
    except AufeatError as error:
        raise type(error)(f"{location}: {error}") from None


def check_file_size(path: Path, max_bytes: int, advice: str = "Split it into parts.") -> None:
    """Raise FileFormatError, ending in `advice`, if the file at `path` is larger than `max_bytes`."""
    if path.stat().st_size > max_bytes:
        raise FileFormatError(f"{path.name}: The file is larger than {max_bytes // 10**6:,} MB. {advice}")


@dataclass(frozen=True, slots=True)
class InputRow:
    """A data row. `row[column]` is the stripped cell, or "" if `column` is None or beyond the row's end."""

    location: str
    cells: list[str]
    headings: Sequence[str] = ()

    def parse_cell(self, column: int | None, parser: Callable[[str], ValueT]) -> ValueT:
        """Return `parser(self[column])`, appending the column's heading to the message of any FileFormatError."""
        try:
            return parser(self[column])
        except FileFormatError as error:
            if column is None:
                raise
            raise type(error)(f"{error} See the column “{self.headings[column].strip()}”.") from None

    def __getitem__(self, column: int | None) -> str:
        return self.get_unstripped_text(column).strip()

    def get_unstripped_text(self, column: int | None) -> str:
        """Return the cell with its surrounding whitespace."""
        if column is None or column >= len(self.cells):
            return ""
        return strip_formula_escape(self.cells[column])


@dataclass(frozen=True)
class InputTable:
    """A table whose header has been located. Its rows are read on demand."""

    name: str
    """The file, and the worksheet if there are several, for error messages."""
    default_media_name: str
    """The file's stem or the worksheet's title, for a table that names no media file."""
    preamble: list[list[str]]
    """The lines above the header."""
    headings: list[str]
    line_source: LineSource
    options: TableOptions = DEFAULT_TABLE_OPTIONS
    used_columns: set[int] = field(default_factory=set)
    """Those that `find_column` has returned, and any that a reader adds."""

    @cached_property
    def mapped_headings(self) -> list[str]:
        return self.options.map_headings(self.headings)

    @cached_property
    def keys(self) -> list[str]:
        """The normalized headings."""
        return [normalize_heading(heading) for heading in self.mapped_headings]

    def find_column(self, *candidate_keys: str) -> int | None:
        """Return the index of the first of `candidate_keys` in the header. Raise FileFormatError if it is repeated."""
        for key in candidate_keys:
            if self.keys.count(key) > 1:
                raise HeadingError(f"{self.name}: Two columns are called “{key}”. Rename or remove one.", self.headings)
            if key in self.keys:
                self.used_columns.add(self.keys.index(key))
                return self.keys.index(key)
        return None

    def get_preamble_value(self, key: str) -> str:
        """Return the second cell of the preamble line whose first cell normalizes to `key`, or ""."""
        for cells in self.preamble:
            if len(cells) > 1 and normalize_heading(cells[0]) == key:
                return cells[1].strip()
        return ""

    def iter_rows(self) -> Iterator[InputRow]:
        """Yield the data rows, skipping blank rows and repetitions of the header."""
        skipped_count = len(self.preamble) + 1
        for row_number, cells in enumerate(islice(self.line_source(), skipped_count, None), skipped_count + 1):
            if not cells:
                continue
            location = f"{self.name}, row {row_number}"
            if cells == [END_SENTINEL]:
                return
            if cells and cells[-1].endswith(END_SENTINEL):
                raise FileFormatError(f"{location}: The row has a quote that is never closed. Remove the quote.")
            if any(cell.strip() for cell in cells[len(self.headings) :]):
                raise FileFormatError(
                    f"{location}: The row has more cells than the header ({len(cells)}, not {len(self.headings)}). "
                    "Put quotes around a cell with a comma."
                )
            if any(cell.strip() for cell in cells) and cells != self.headings:
                yield InputRow(location, cells, self.headings)


@dataclass
class TableSearchResult:
    """The tables of one file, and what else it contains."""

    tables: list[InputTable] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    """The worksheets that are not among `tables`, each with the reason."""
    unrecognized_headings: list[str] = field(default_factory=list)
    """The likely header of a text file or worksheet that has no known one."""


def find_tables(path: Path, is_header: HeaderPredicate) -> list[InputTable]:
    """Return the tables that `search_tables` finds with the default options."""
    return search_tables(path, is_header, DEFAULT_TABLE_OPTIONS).tables


def search_tables(path: Path, is_header: HeaderPredicate, options: TableOptions) -> TableSearchResult:
    """Find the tables in the file at `path` that have a row whose normalized cells satisfy `is_header`.

    A workbook has at most one table per visible worksheet. A text file has at most one, and its delimiter is the first
    of DELIMITERS that produces a header.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _search_workbook(path, is_header, options)
    check_file_size(path, MAX_TEXT_BYTES)
    line_sources = [partial(_iter_text_lines, path, delimiter, options.encoding) for delimiter in DELIMITERS]
    for line_source in line_sources:
        if table := _find_table(path.name, path.stem, line_source, is_header, options):
            return TableSearchResult([table])
    return TableSearchResult(unrecognized_headings=max(map(_guess_headings, line_sources), key=len))


def _search_workbook(path: Path, is_header: HeaderPredicate, options: TableOptions) -> TableSearchResult:
    check_file_size(path, MAX_WORKBOOK_BYTES)
    result = TableSearchResult()
    for worksheet in load_worksheets(path):
        name = f"{path.name}, sheet {worksheet.title}"
        if not worksheet.cells_by_row:
            continue
        if worksheet.is_hidden:
            result.omissions.append(f"{name} (It is hidden. To import it, unhide it.)")
        elif table := _find_table(name, worksheet.title, worksheet.iter_lines, is_header, options):
            result.tables.append(table)
        else:
            headings = _guess_headings(worksheet.iter_lines)
            result.omissions.append(f"{name} (Its headings are not recognized: {quote_headings(headings)}.)")
            result.unrecognized_headings += headings
    if len(result.tables) == 1:
        result.tables = [replace(result.tables[0], name=path.name, default_media_name=path.stem)]
    return result


def _find_table(
    name: str, default_media_name: str, line_source: LineSource, is_header: HeaderPredicate, options: TableOptions
) -> InputTable | None:
    preamble: list[list[str]] = []
    for cells in islice(line_source(), HEADER_SEARCH_ROW_COUNT):
        if is_header([normalize_heading(heading) for heading in options.map_headings(cells)]):
            return InputTable(name, default_media_name, preamble, cells, line_source, options)
        preamble.append(cells)
    return None


def _guess_headings(line_source: LineSource) -> list[str]:
    """Return the non-empty cells of the first of the widest lines."""
    lines = islice(line_source(), HEADER_SEARCH_ROW_COUNT)
    texts = ([cell.strip() for cell in cells if cell.strip() not in ("", END_SENTINEL)] for cells in lines)
    return max(texts, key=len, default=[])


def _iter_text_lines(path: Path, delimiter: str, chosen_encoding: str | None) -> Iterator[list[str]]:
    with path.open("rb") as binary_file:
        first_bytes = binary_file.read(len(codecs.BOM_UTF32_LE))
    marked_encodings = (encoding for bom, encoding in ENCODING_BY_BOM.items() if first_bytes.startswith(bom))
    encoding = next(marked_encodings, chosen_encoding or "utf-8")
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = (_check_text_line(line).removeprefix("\ufeff") for line in file)
            yield from csv.reader(chain(lines, [END_SENTINEL]), delimiter=delimiter, skipinitialspace=True)
    except LookupError:
        raise InvalidInputError(f"“{encoding}” is not a text encoding. Give one such as windows-1252.") from None
    except UnicodeError as error:
        raise TextEncodingError(
            f"{path.name}: The file's text encoding is not {encoding.upper()}. Save it as CSV UTF-8 or xlsx, or name "
            "its encoding."
        ) from error
    except csv.Error as error:
        raise FileFormatError(
            f"{path.name}: The file cannot be read as a table. Save it as CSV UTF-8 or xlsx."
        ) from error


def _check_text_line(line: str) -> str:
    """Return `line`. Raise UnicodeError if it has a NUL, as UTF-16 does when it is decoded as UTF-8."""
    if "\0" in line:
        raise UnicodeError("The line contains a NUL character.")
    return line
