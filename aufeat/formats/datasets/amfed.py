"""AM-FED: `<video>-label.csv`, with a row for each change in the percentage of coders who saw an action."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.numeric_tables import ValueRange, read_numeric_columns
from aufeat.formats.core.records import AnnotationRecord, ImportDocument
from aufeat.formats.core.run_length import RunLengthEncoder
from aufeat.formats.core.tables import InputTable, find_tables
from aufeat.formats.datasets.common import DatasetBuilder

LABEL_FILE_SUFFIX = "-label.csv"
MAJORITY_PERCENT = 50
AU_KEY_BY_ALIAS = {"smile": "au12", "forward": "au57", "backward": "au58"}
AU_KEY_PATTERN = re.compile(r"(?:unilateral(?P<side>[lr]))?(?:au)?(?P<number>\d\d)")
INTERPRETATION_NOTE = (
    "An action is present where at least half the coders saw it, absent where none did, and otherwise not coded. "
    "Smile is read as AU12."
)


def read_dataset(listing: DirectoryListing) -> ImportDocument | None:
    """Read AM-FED, or return None if `listing` has none of its label files. Each video is one person."""
    label_paths = [path for path in listing.paths if path.name.endswith(LABEL_FILE_SUFFIX)]
    label_tables = [(path, table) for path in label_paths for table in find_tables(path, lambda keys: "time" in keys)]
    if not label_tables:
        return None

    builder = DatasetBuilder("AM-FED", "seconds", listing)
    builder.document.notes.append(INTERPRETATION_NOTE)
    # The FLV files are the originals, so they come last and replace the AVI files that were converted from them.
    video_paths = sorted(listing.video_paths, key=lambda path: path.suffix.lower() == ".flv")
    video_path_by_stem = {path.stem: path for path in video_paths}
    for label_path, table in label_tables:
        stem = label_path.name.removesuffix(LABEL_FILE_SUFFIX)
        if stem in video_path_by_stem:
            template = builder.add_recording(video_path_by_stem[stem], stem, label_path)
            builder.document.records += _read_records(table, template)
        else:
            builder.missing_media_names.append(label_path.name)
    return builder.finish_document()


def _find_au_columns(table: InputTable) -> dict[str, dict[str, list[int]]]:
    """Return the column indices by code and prefix. `Smile` and `AU12` both belong to AU12."""
    columns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for column, key in enumerate(table.keys):
        if match := AU_KEY_PATTERN.fullmatch(AU_KEY_BY_ALIAS.get(key, key)):
            prefix = (match["side"] or "").upper()
            columns[f"AU{match['number']}"][prefix].append(column)
    return columns


def _read_records(table: InputTable, template: AnnotationRecord) -> Iterator[AnnotationRecord]:
    au_columns = _find_au_columns(table)
    time_column = table.keys.index("time")
    range_by_column: dict[int | None, ValueRange] = {time_column: (0, np.inf)}
    for columns_by_prefix in au_columns.values():
        range_by_column |= {column: (0, 100) for columns in columns_by_prefix.values() for column in columns}

    for values in read_numeric_columns(table, range_by_column).values():
        starts = values.get_column(time_column)
        if not (np.diff(starts) >= 0).all():
            raise FileFormatError(f"{table.name}: The times are out of order. Copy the file again from the data set.")
        encoder = RunLengthEncoder(template, starts, np.append(starts[1:], np.inf))
        coded_masks = {}
        for code, columns_by_prefix in sorted(au_columns.items()):
            percent_by_prefix = {
                prefix: values.stack_columns(columns).max(axis=1)
                for prefix, columns in sorted(columns_by_prefix.items())
            }
            yield from _encode_majority_events(encoder, code, percent_by_prefix)
            # Columns for single sides alone do not show that the code is absent.
            if "" in percent_by_prefix:
                max_percent = np.max(list(percent_by_prefix.values()), axis=0)
                coded_masks[code] = (max_percent == 0) | (max_percent >= MAJORITY_PERCENT)
        yield from encoder.encode_coverage(coded_masks)


def _encode_majority_events(
    encoder: RunLengthEncoder, code: str, percent_by_prefix: dict[str, np.ndarray]
) -> Iterator[AnnotationRecord]:
    """Yield the events that a majority of coders saw. A unilateral event replaces a bilateral one on the same rows."""
    majority_masks = {prefix: percent >= MAJORITY_PERCENT for prefix, percent in percent_by_prefix.items()}
    unilateral_mask = np.any([mask for prefix, mask in majority_masks.items() if prefix], axis=0)
    for prefix, majority_mask in majority_masks.items():
        present_mask = majority_mask if prefix else majority_mask & ~unilateral_mask
        yield from encoder.encode_events(code, np.where(present_mask, CellValue.PRESENT, CellValue.ABSENT), prefix)
