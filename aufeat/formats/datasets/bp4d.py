"""BP4D: occurrence in `F001_T1.csv`, intensity in `AU06/F001_T1_AU06.csv`, and frames in `F001/T1/` or a video."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aufeat.facs.codes import FACS_CODES, MAX_INTENSITY, format_au_code
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.run_length import RunLengthEncoder
from aufeat.formats.datasets.common import DatasetBuilder, read_frame_values, read_number_rows, validate_values
from aufeat.media.image_sequence import find_numbered_images, make_sequence_path

LABEL_FILE_PATTERN = re.compile(r"(?P<person>[FM]\d{3})_(?P<task>T\d+)(?:_AU(?P<au>\d+))?\.csv", re.IGNORECASE)
MISSING_VALUE = 9
FPS = 25
BP4D_PLUS_NOTE = "BP4D+ counts labels from 1 and images from 0, so label 1 is put on image 0."


@dataclass
class _TaskFiles:
    """The label files of one person in one task."""

    occurrence_path: Path | None = None
    intensity_path_by_code: dict[str, Path] = field(default_factory=dict)


def read_dataset(listing: DirectoryListing) -> ImportDocument | None:
    """Read BP4D, or return None if `listing` has none of its occurrence files."""
    files_by_task = _find_label_files(listing)
    occurrence_path_by_task = {
        task: files.occurrence_path
        for task, files in files_by_task.items()
        if files.occurrence_path and _is_occurrence_file(files.occurrence_path)
    }
    if not occurrence_path_by_task:
        return None

    builder = DatasetBuilder("BP4D", "the images' numbers, or a video's frames from 1", listing)
    image_directory_by_task = {(path.parent.parent.name, path.parent.name): path.parent for path in listing.image_paths}
    video_path_by_stem = {path.stem: path for path in listing.video_paths}
    for task, occurrence_path in occurrence_path_by_task.items():
        person_name, task_name = task
        recording_name = f"{person_name}_{task_name}"
        frame_numbers, values_by_code = _read_occurrence(occurrence_path)
        _apply_intensities(frame_numbers, values_by_code, files_by_task[task].intensity_path_by_code)
        if task in image_directory_by_task:
            image_numbers = np.array(list(find_numbered_images(image_directory_by_task[task])), int)
            media_path = make_sequence_path(image_directory_by_task[task], FPS)
            if _is_bp4d_plus(occurrence_path, listing) and 0 in image_numbers:
                image_numbers += 1
                builder.document.notes = [BP4D_PLUS_NOTE]
            available_mask = np.isin(frame_numbers, image_numbers)
            frames = image_numbers.searchsorted(frame_numbers)
        elif recording_name in video_path_by_stem:
            media_path = video_path_by_stem[recording_name]
            available_mask = frame_numbers >= 1
            frames = frame_numbers - 1
        else:
            builder.missing_media_names.append(recording_name)
            continue
        builder.missing_media_names += [
            f"frame {frame_number} of {recording_name}" for frame_number in frame_numbers[~available_mask]
        ]
        template = builder.add_recording(media_path, person_name, occurrence_path)
        encoder = RunLengthEncoder.create_for_frames(template, frames[available_mask])
        builder.document.records += encoder.encode_columns(
            {code: values[available_mask] for code, values in values_by_code.items()}
        )
    return builder.finish_document()


def _find_label_files(listing: DirectoryListing) -> dict[tuple[str, str], _TaskFiles]:
    """Group the label files by person and task."""
    files_by_task: dict[tuple[str, str], _TaskFiles] = defaultdict(_TaskFiles)
    for path in listing.paths:
        match = LABEL_FILE_PATTERN.fullmatch(path.name)
        if not match:
            continue
        files = files_by_task[match["person"], match["task"]]
        if match["au"]:
            files.intensity_path_by_code[format_au_code(int(match["au"]))] = path
        else:
            files.occurrence_path = path
    return files_by_task


def _is_bp4d_plus(occurrence_path: Path, listing: DirectoryListing) -> bool:
    """Recognize BP4D+ by the name of its directory, or of the directory of its occurrence files."""
    return occurrence_path.parent.name.upper() == "AU_OCC" or bool(
        re.search(r"(?i)bp4d.?(\+|plus)", listing.directory.name)
    )


def _is_occurrence_file(path: Path) -> bool:
    """Check for a numeric header, since other tools' results for BP4D's videos have the same file names."""
    with path.open("rb") as file:
        return file.read(1).isdigit()


def _read_occurrence(path: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the frame numbers and each code's cell values. The header holds the AU number of each later column."""
    header = read_number_rows(path, 2)[0]
    table = np.array([row[: len(header)] for row in read_number_rows(path, len(header))])
    frame_numbers, *columns = table[1:].T
    values_by_code = {}
    for au_number, column in zip(header[1:], columns, strict=True):
        code = format_au_code(int(au_number))
        if code in FACS_CODES:
            occurrence = validate_values(column, (0, 1, MISSING_VALUE), path, first_row_number=2)
            values_by_code[code] = np.select(
                [occurrence == 0, occurrence == 1], [CellValue.ABSENT, CellValue.PRESENT], CellValue.NOT_CODED
            )
    return frame_numbers.astype(int), values_by_code


def _apply_intensities(
    frame_numbers: np.ndarray, values_by_code: dict[str, np.ndarray], intensity_path_by_code: dict[str, Path]
) -> None:
    """Replace PRESENT in `values_by_code` with the intensity, where one was coded.

    Different coders coded intensity, so it never overrides the occurrence.
    """
    for code in intensity_path_by_code.keys() & values_by_code.keys():
        allowed_values = [*range(MAX_INTENSITY + 1), MISSING_VALUE]
        graded_frame_numbers, intensities = read_frame_values(intensity_path_by_code[code], allowed_values)
        _, rows, intensity_rows = np.intersect1d(frame_numbers, graded_frame_numbers, return_indices=True)
        values = values_by_code[code]
        intensities = intensities[intensity_rows]
        graded_mask = (values[rows] == CellValue.PRESENT) & (intensities > 0) & (intensities != MISSING_VALUE)
        values[rows[graded_mask]] = intensities[graded_mask]
