"""Detect the format of files and directories, and read them into one ImportDocument."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from aufeat.errors import FileFormatError, NotFoundError
from aufeat.formats import registry
from aufeat.formats.core import tables
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.protocols import DatasetReader, FileReader, TableReader
from aufeat.formats.core.records import ImportDocument, UnrecognizedFormatError
from aufeat.formats.core.tables import DEFAULT_TABLE_OPTIONS, TableOptions, UnrecognizedHeaderError
from aufeat.formats.core.time_units import TimeUnit
from aufeat.formats.datasets import still_images
from aufeat.formats.registry import InputKind
from aufeat.utils.progress import ProgressCallback, ignore_progress
from aufeat.utils.text import join_truncated

OFFICE_LOCK_FILE_PREFIX = "~$"
MAX_LISTED_FILES = 40


def load_document(
    paths: Sequence[Path],
    time_unit: TimeUnit | None = None,
    on_progress: ProgressCallback = ignore_progress,
    options: TableOptions = DEFAULT_TABLE_OPTIONS,
) -> ImportDocument:
    """Read the labels and external scores in `paths`, each a file or a directory.

    `time_unit` applies only to tables that do not state theirs. Raise UnknownTimeUnitError if it is needed but None,
    NotFoundError if a path does not exist, and FileFormatError if a file is malformed or nothing was read.
    """
    document = ImportDocument()
    for index, path in enumerate(paths):
        on_progress(index / len(paths))
        if not path.exists():
            raise NotFoundError(f"There is no file or folder at {path}. Check its name.")
        if path.is_dir():
            document.merge_document(
                _read_directory(DirectoryListing.scan_directory(path.resolve()), time_unit, options)
            )
        elif path.suffix.lower() == ".zip":
            document.merge_document(_read_archive(path, time_unit, options))
        else:
            document.merge_document(_read_file(path, time_unit, options))
    if not document.records and not document.score_tables:
        lines = [f"There are no labels or scores in {', '.join(path.name for path in paths)}."]
        lines += [f"Left out: {omission}" for omission in document.omissions]
        raise (
            tables.HeadingError("\n".join(lines), document.unread_headings)
            if document.unread_headings
            else FileFormatError("\n".join(lines))
        )
    return document


def _list_readable_suffixes() -> list[str]:
    file_formats = registry.list_input_formats(InputKind.FILE)
    return [*(suffix for file_format in file_formats for suffix in file_format.input_suffixes), *tables.TABLE_SUFFIXES]


def _read_directory(listing: DirectoryListing, time_unit: TimeUnit | None, options: TableOptions) -> ImportDocument:
    """Read `listing` as a known data set, or else as a collection of independent files."""
    for file_format in registry.list_input_formats(InputKind.DATASET):
        reader: DatasetReader = file_format.load_module()
        dataset_document = reader.read_dataset(listing)
        if dataset_document is not None:
            return dataset_document

    document = _read_files(listing.paths, time_unit, options)
    still_images.add_referenced_images(document, listing)
    return document


def _is_readable_name(filename: str) -> bool:
    is_metadata = filename.startswith((".", OFFICE_LOCK_FILE_PREFIX))
    return filename.lower().endswith(tuple(_list_readable_suffixes())) and not is_metadata


def _read_files(paths: Sequence[Path], time_unit: TimeUnit | None, options: TableOptions) -> ImportDocument:
    """Read those of `paths` that have a readable suffix, and name any in an unrecognized format as omitted."""
    document = ImportDocument()
    skipped_names = []
    for path in paths:
        if not _is_readable_name(path.name):
            continue
        try:
            document.merge_document(_read_file(path, time_unit, options))
        except UnrecognizedFormatError as error:
            skipped_names.append(path.name)
            if isinstance(error, UnrecognizedHeaderError):
                document.merge_document(ImportDocument(unread_headings=error.headings))
    if skipped_names:
        names = join_truncated(skipped_names, max_items=MAX_LISTED_FILES)
        document.omissions.append(f"{names} (No table of labels was recognized.)")
    return document


def _read_archive(path: Path, time_unit: TimeUnit | None, options: TableOptions) -> ImportDocument:
    """Read the members of a zip file, such as an export, as independent files."""
    with tempfile.TemporaryDirectory(prefix="aufeat-") as temp_directory:
        member_paths = []
        try:
            with zipfile.ZipFile(path) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                names = [PureWindowsPath(member.filename).name for member in members]
                if sum(member.file_size for member in members) > tables.MAX_TEXT_BYTES:
                    raise FileFormatError(f"{path.name}: The zip file is too large. Unzip it, and import the folder.")
                for index, (member, name) in enumerate(zip(members, names, strict=True)):
                    if _is_readable_name(name):
                        # Members may have the same name, so each gets its own directory.
                        member_paths.append(Path(temp_directory, str(index), name))
                        member_paths[-1].parent.mkdir()
                        with archive.open(member) as source, member_paths[-1].open("wb") as target:
                            shutil.copyfileobj(source, target)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise FileFormatError(f"{path.name}: The zip file is damaged or has a password. Unzip it first.") from error
        document = _read_files(member_paths, time_unit, options)
    if other_names := [name for name in names if not _is_readable_name(name) and not name.startswith(".")]:
        document.omissions.append(f"{join_truncated(other_names)} (Only labels and scores are read from a zip file.)")
    return document


def _read_file(path: Path, time_unit: TimeUnit | None, options: TableOptions) -> ImportDocument:
    suffix = path.suffix.lower()
    for file_format in registry.list_input_formats(InputKind.FILE):
        if path.name.lower().endswith(file_format.input_suffixes):
            reader: FileReader = file_format.load_module()
            return reader.read_file(path)
    if suffix not in tables.TABLE_SUFFIXES:
        raise UnrecognizedFormatError(
            f"{path.name}: aufeat reads labels from {', '.join(_list_readable_suffixes())} files. Export one of those."
        )
    return _read_tables(path, time_unit, options)


def _read_tables(path: Path, time_unit: TimeUnit | None, options: TableOptions) -> ImportDocument:
    """Read the text table at `path`, or each worksheet that has a known header."""
    readers: list[TableReader] = [
        file_format.load_module() for file_format in registry.list_input_formats(InputKind.TABLE)
    ]
    result = tables.search_tables(path, lambda keys: any(reader.is_header(keys) for reader in readers), options)
    if not result.tables:
        headings = result.unrecognized_headings
        cause = f"These headings are not recognized: {tables.quote_headings(headings)}." if headings else "It is empty."
        if result.omissions:
            cause = f"No sheet can be read. {' '.join(result.omissions)}"
        raise UnrecognizedHeaderError(
            f"{path.name}: {cause} A table needs columns such as file, code, start and end, "
            "or a frame column and one column for each AU.",
            headings,
        )
    document = ImportDocument(omissions=result.omissions, unread_headings=result.unrecognized_headings)
    for table in result.tables:
        matching_reader = next(reader for reader in readers if reader.is_header(table.keys))
        document.merge_document(matching_reader.read_table(table, time_unit))
    return document
