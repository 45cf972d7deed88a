"""Functions shared by the data set readers."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from aufeat.errors import FileFormatError, NotFoundError
from aufeat.formats.core.cell_parsing import parse_float
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import AnnotationRecord, DatasetRecording, ImportDocument
from aufeat.formats.core.tables import add_error_location
from aufeat.media.image_sequence import find_numbered_images, is_sequence_path


class DatasetBuilder:
    """Accumulates the ImportDocument of a data set. `dataset_name` is also the name of its coder."""

    def __init__(self, dataset_name: str, time_unit_description: str, listing: DirectoryListing) -> None:
        self._dataset_name = dataset_name
        self._directory = listing.directory
        self.document = ImportDocument([dataset_name], [time_unit_description])
        self.missing_media_names: list[str] = []
        """The recordings or frames that have labels but no media."""

    def add_recording(self, media_path: Path, person_name: str, label_path: Path) -> AnnotationRecord:
        """Add the video or image sequence at `media_path`, and return the template for its records."""
        if is_sequence_path(media_path):
            media_name = media_path.parent.relative_to(self._directory).as_posix()
            image_count = len(find_numbered_images(media_path.parent))
        else:
            media_name = media_path.relative_to(self._directory).as_posix()
            image_count = None
        # Two data sets may both have a person called S005.
        qualified_person_name = f"{self._dataset_name} {person_name}"
        self.document.recordings[media_name] = DatasetRecording(media_path, qualified_person_name, image_count)
        return AnnotationRecord(
            location=label_path.name, media_name=media_name, coder_name=self._dataset_name, score="", time_range=None
        )

    def finish_document(self) -> ImportDocument:
        """Return the document, with a note on missing media. Raise NotFoundError if all media are missing."""
        missing_names = self.missing_media_names
        if missing_names and not self.document.recordings:
            raise NotFoundError(
                f"These are labels of {self._dataset_name}, but their videos or frames are not in the folder. "
                "Choose the folder that holds both, unzipped."
            )
        if missing_names:
            self.document.notes.append(
                f"Left out, since their media are missing: {len(missing_names):,}, such as {missing_names[0]}."
            )
        return self.document


def read_number_rows(path: Path, min_column_count: int) -> list[list[float]]:
    """Read the non-blank lines of a file of numbers that are separated by commas or whitespace.

    Raise FileFormatError if a line has other text, or fewer than `min_column_count` numbers.
    """
    rows = []
    for row_number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        with add_error_location(f"{path.name}, row {row_number}"):
            row = [parse_float(text) for text in line.replace(",", " ").split()]
            if not row:
                continue
            if len(row) < min_column_count:
                raise FileFormatError(
                    f"The row should hold {min_column_count} numbers, not {len(row)}. "
                    "Copy the file again from the data set."
                )
            rows.append(row)
    return rows


def read_frame_values(path: Path, allowed_values: Iterable[int]) -> tuple[np.ndarray, np.ndarray]:
    """Read a file whose rows start with a frame number and one of `allowed_values`. Return those two columns."""
    frame_numbers, values = np.array([row[:2] for row in read_number_rows(path, 2)]).reshape(-1, 2).T
    return frame_numbers, validate_values(values, allowed_values, path)


def validate_values(
    values: np.ndarray, allowed_values: Iterable[int], path: Path, first_row_number: int = 1
) -> np.ndarray:
    """Return `values`, a column of the file at `path`, as int8. Raise FileFormatError for one that is not allowed."""
    allowed_values = list(allowed_values)
    invalid_rows = np.flatnonzero(~np.isin(values, allowed_values))
    if invalid_rows.size:
        row = invalid_rows[0]
        raise FileFormatError(
            f"{path.name}, row {row + first_row_number}: The value must be one of "
            f"{', '.join(map(str, allowed_values))}, not {values[row]:g}. Copy the file again from the data set."
        )
    return values.astype(np.int8)
