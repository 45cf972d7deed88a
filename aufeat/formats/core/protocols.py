"""The functions that a format module defines. Its entry in `formats.registry` determines which protocols apply."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.export_data import AnnotationExport, PredictionExport
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.tables import InputTable
from aufeat.formats.core.time_units import TimeUnit


@runtime_checkable
class TableReader(Protocol):
    """A module that reads one layout of text table or worksheet."""

    def is_header(self, keys: Sequence[str]) -> bool:
        """Return whether a row whose normalized cells are `keys` is this layout's header."""

    def read_table(self, table: InputTable, time_unit: TimeUnit | None) -> ImportDocument:
        """Read `table`. `time_unit` is the user's choice, for a table that does not state its own."""


@runtime_checkable
class FileReader(Protocol):
    """A module that reads files with a suffix of their own."""

    def read_file(self, path: Path) -> ImportDocument:
        """Read the file at `path`. Raise FileFormatError if it is malformed."""


@runtime_checkable
class DatasetReader(Protocol):
    """A module that reads a directory of labels and media."""

    def read_dataset(self, listing: DirectoryListing) -> ImportDocument | None:
        """Read the data set in `listing`, or return None if the directory has another layout."""


@runtime_checkable
class AnnotationWriter(Protocol):
    """A module that writes labels and coverage intervals."""

    def write_file(self, path: Path, export: AnnotationExport) -> None:
        """Write `export` to `path`, which has the suffix of the chosen export format."""


@runtime_checkable
class PredictionWriter(Protocol):
    """A module that writes per-frame predictions."""

    def write_file(self, path: Path, export: PredictionExport) -> None:
        """Write `export` to `path`, which has the suffix of the chosen export format."""
