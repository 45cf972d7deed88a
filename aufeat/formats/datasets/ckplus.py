"""CK+: `S005/001/S005_001_00000011.png`, where only the last frame of each sequence is coded."""

import re

from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.datasets import facs_files

LABEL_FILE_PATTERN = re.compile(r"S\d{3}_\d{3}_\d+_facs\.txt")
FPS = 30


def read_dataset(listing: DirectoryListing) -> ImportDocument | None:
    """Read CK+, or return None if `listing` has none of its label files.

    Each coded frame was scored in full, so it counts as reviewed for every code that occurs in the data set.
    """
    values_by_label_path = {
        path: facs_files.read_frame_file(path) for path in listing.paths if LABEL_FILE_PATTERN.fullmatch(path.name)
    }
    if not values_by_label_path:
        return None
    reviewed_codes = {code for values in values_by_label_path.values() for code in values}
    return facs_files.build_document("CK+", listing, values_by_label_path, reviewed_codes, FPS)
