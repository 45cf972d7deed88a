"""DISFA: `SN001/SN001_au1.txt` with rows of frame and intensity, and `LeftVideoSN001_comp.avi`."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from aufeat.facs.codes import MAX_INTENSITY, format_au_code
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import AnnotationRecord, ImportDocument
from aufeat.formats.core.run_length import RunLengthEncoder
from aufeat.formats.core.time_units import TIME_UNIT_DESCRIPTIONS, TimeUnit
from aufeat.formats.datasets.common import DatasetBuilder, read_frame_values

LABEL_FILE_PATTERN = re.compile(r"(?P<person>SN\d{3})_au(?P<au>\d+)\.txt", re.IGNORECASE)
MIN_INTENSITY = 1


def read_dataset(listing: DirectoryListing) -> ImportDocument | None:
    """Read DISFA, or return None if `listing` has none of its label files."""
    label_files_by_person = defaultdict(list)
    for path in listing.paths:
        if match := LABEL_FILE_PATTERN.fullmatch(path.name):
            label_files_by_person[match["person"].upper()].append((format_au_code(int(match["au"])), path))
    if not label_files_by_person:
        return None

    builder = DatasetBuilder("DISFA", TIME_UNIT_DESCRIPTIONS[TimeUnit.FRAMES_FROM_1], listing)
    # Both cameras recorded the same events, so only one is used, preferably the left.
    video_paths = sorted(listing.video_paths, key=lambda path: "left" not in path.name.lower())
    for person_name, label_files in label_files_by_person.items():
        video_path = next((path for path in video_paths if person_name in path.name.upper()), None)
        if video_path is None:
            builder.missing_media_names.append(person_name)
            continue
        _, first_label_path = label_files[0]
        template = builder.add_recording(video_path, person_name, first_label_path.parent)
        builder.document.records += _read_records(template, label_files)
    return builder.finish_document()


def _read_records(template: AnnotationRecord, label_files: list[tuple[str, Path]]) -> list[AnnotationRecord]:
    """Read one person's (code, path) pairs. Codes whose files list the same frames share their coverage intervals."""
    columns_by_frames: dict[bytes, dict[str, np.ndarray]] = defaultdict(dict)
    for code, path in label_files:
        frame_numbers, intensities = read_frame_values(path, range(MAX_INTENSITY + 1))
        frames = frame_numbers.astype(int) - 1
        columns_by_frames[frames.tobytes()][code] = intensities
    records = []
    for frame_bytes, values_by_code in columns_by_frames.items():
        encoder = RunLengthEncoder.create_for_frames(template, np.frombuffer(frame_bytes, int))
        records += encoder.encode_columns(values_by_code, MIN_INTENSITY)
    return records
