"""The UNBC-McMaster shoulder pain archive: `Images/042-ll042/ll042t1aaaff/ll042t1aaaff001.png`, every frame coded."""

from aufeat.facs.codes import format_au_code
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.directory_listing import DirectoryListing
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.datasets import facs_files

# Only the actions associated with pain were coded.
REVIEWED_CODES = tuple(map(format_au_code, (4, 6, 7, 9, 10, 12, 20, 25, 26, 27, 43)))
# This code is binary, so its 1 means closed and not intensity A.
EYES_CLOSED_CODE = "AU43"
MIN_INTENSITY = 1
FPS = 25


def read_dataset(listing: DirectoryListing) -> ImportDocument | None:
    """Read the archive's frame labels, or return None if `listing` has no `_facs.txt` file."""
    label_paths = [path for path in listing.paths if path.name.endswith(facs_files.LABEL_FILE_SUFFIX)]
    if not label_paths:
        return None
    values_by_label_path = {path: facs_files.read_frame_file(path) for path in label_paths}
    for values in values_by_label_path.values():
        if EYES_CLOSED_CODE in values:
            values[EYES_CLOSED_CODE] = CellValue.PRESENT
    return facs_files.build_document("UNBC", listing, values_by_label_path, REVIEWED_CODES, FPS, MIN_INTENSITY)
