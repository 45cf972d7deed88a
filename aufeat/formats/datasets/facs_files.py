"""The layout of UNBC and CK+: directories of frames, and a `_facs.txt` file of AU and intensity per coded frame."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.codes import FACS_CODES, MAX_INTENSITY, format_au_code
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.run_length import RunLengthEncoder
from aufeat.formats.datasets.common import DatasetBuilder, read_number_rows
from aufeat.media.image_sequence import find_numbered_images, make_sequence_path

LABEL_FILE_SUFFIX = "_facs.txt"
FrameValues = dict[str, int]
"""The cell value of each code that is present on a frame."""


def read_frame_file(path: Path) -> FrameValues:
    """Read a `_facs.txt` file. An empty file means no AU, and intensity 0 means present but not graded."""
    values = {}
    for row_number, (au_number, intensity, *_) in enumerate(read_number_rows(path, 2), 1):
        if intensity not in range(MAX_INTENSITY + 1):
            raise FileFormatError(
                f"{path.name}, row {row_number}: {intensity:g} is not an intensity from 0 to {MAX_INTENSITY}. "
                "Copy the file again from the data set."
            )
        values[format_au_code(int(au_number))] = int(intensity) or CellValue.PRESENT
    return values


def build_document(
    dataset_name: str,
    listing: DirectoryListing,
    values_by_label_path: dict[Path, FrameValues],
    reviewed_codes: Collection[str],
    fps: int,
    min_intensity: int | None = None,
) -> ImportDocument:
    """Match each label file with its image, and build the records of each image sequence.

    On a coded frame, each of `reviewed_codes` is absent unless listed. A sequence's parent directory names its person.
    """
    builder = DatasetBuilder(dataset_name, "one file for each coded frame", listing)
    unknown_codes = {code for values in values_by_label_path.values() for code in values} - FACS_CODES.keys()
    builder.document.omissions += [
        f"{code} of {dataset_name} (It is not a FACS code.)" for code in sorted(unknown_codes)
    ]
    image_path_by_stem = {path.stem: path for path in listing.image_paths}
    sequences: dict[Path, dict[Path, FrameValues]] = defaultdict(dict)
    for label_path, values in values_by_label_path.items():
        image_path = image_path_by_stem.get(label_path.name.removesuffix(LABEL_FILE_SUFFIX))
        if image_path is None:
            builder.missing_media_names.append(label_path.name)
        else:
            sequences[image_path.parent][image_path] = values

    for directory, values_by_image_path in sequences.items():
        values_by_frame = {
            frame: values_by_image_path[image_path]
            for frame, image_path in enumerate(find_numbered_images(directory).values())
            if image_path in values_by_image_path
        }
        if not values_by_frame:
            raise FileFormatError(
                f"{directory}: The images are not the numbered frames of one sequence. Remove the others."
            )
        template = builder.add_recording(make_sequence_path(directory, fps), directory.parent.name, directory)
        encoder = RunLengthEncoder.create_for_frames(template, np.array(list(values_by_frame)))
        values_by_code = _convert_to_columns(list(values_by_frame.values()), reviewed_codes)
        builder.document.records += encoder.encode_columns(values_by_code, min_intensity)
    return builder.finish_document()


def _convert_to_columns(rows: Sequence[FrameValues], reviewed_codes: Collection[str]) -> dict[str, np.ndarray]:
    values_by_code = {}
    for code in sorted(set(reviewed_codes).union(*rows) & FACS_CODES.keys()):
        default = CellValue.ABSENT if code in reviewed_codes else CellValue.NOT_CODED
        values_by_code[code] = np.array([row.get(code, default) for row in rows])
    return values_by_code
