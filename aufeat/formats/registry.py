"""The list of file formats, from which format detection, the Export page and `aufeat export` are all built.

To add a format, write one module in `annotations`, `predictions` or `datasets`, and add one `FileFormat` to
`FILE_FORMATS`. The entry determines which functions the module must define (see `formats.core.protocols`):

    input_kind=InputKind.TABLE      is_header(keys) and read_table(table, time_unit)
    input_kind=InputKind.FILE       read_file(path)
    input_kind=InputKind.DATASET    read_dataset(listing)
    exports=(...)                   write_file(path, export)

`aufeat --help` imports this module, so it imports only the standard library and loads format modules on demand.
"""

from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module
from typing import Any

from aufeat.errors import InvalidInputError


class InputKind(Enum):
    """How a format is detected on import."""

    TABLE = auto()
    """By the header row of a text table or a worksheet."""
    FILE = auto()
    """By the file's suffix."""
    DATASET = auto()
    """By the file names in a directory."""


class ExportContent(Enum):
    """What an exported file holds, which determines the `export` argument of its writer."""

    LABELS = "Labels"
    """The writer receives an `AnnotationExport`."""
    PREDICTIONS = "Predictions"
    """The writer receives a `PredictionExport`."""


@dataclass(frozen=True)
class ExportFormat:
    """One choice on the Export page, and one FORMAT of `aufeat export`."""

    name: str
    content: ExportContent
    description: str
    suffix: str
    combined_stem: str | None = None
    """The stem of the single file that holds the labels of all media files. None writes one file per media file."""
    still_suffix: str | None = None
    """Replaces `suffix` when the media file is a still image."""
    requires_pictures: bool = False
    """The writer draws on the playback copy, so it needs a finished analysis."""

    @property
    def title(self) -> str:
        return f"{self.content.value}: {self.description}"

    @property
    def has_labels(self) -> bool:
        return self.content is ExportContent.LABELS

    def get_suffix(self, is_still: bool) -> str:
        """Return the suffix of the file that is written for a still image or for a video."""
        return self.still_suffix if is_still and self.still_suffix else self.suffix


@dataclass(frozen=True)
class FileFormat:
    """A format module, and what it reads and writes."""

    module_name: str
    """Relative to `aufeat.formats`."""
    input_kind: InputKind | None = None
    """None if the module only writes."""
    input_suffixes: tuple[str, ...] = ()
    """In lower case. Only for `InputKind.FILE`."""
    priority: int = 0
    """If several formats match an input, the highest priority is used, and then the first in `FILE_FORMATS`."""
    exports: tuple[ExportFormat, ...] = ()

    def load_module(self) -> Any:
        """Import the module. It satisfies the protocols that `input_kind` and `exports` require."""
        return import_module(f"{__package__}.{self.module_name}")


_LABELS = ExportContent.LABELS
_PREDICTIONS = ExportContent.PREDICTIONS

# The order of the exports is their order on the Export page. Specific table layouts outrank the generic ones.
FILE_FORMATS = (
    FileFormat(
        "annotations.event_table",
        InputKind.TABLE,
        priority=-2,
        exports=(
            ExportFormat("events-xlsx", _LABELS, "a row for each event (Excel)", ".xlsx", combined_stem="events"),
            ExportFormat("events-csv", _LABELS, "a row for each event (CSV)", ".csv", combined_stem="events"),
        ),
    ),
    FileFormat(
        "annotations.frame_labels",
        InputKind.TABLE,
        priority=-1,
        exports=(
            ExportFormat("frames-xlsx", _LABELS, "a row for each frame (Excel)", ".xlsx", combined_stem="frames"),
            ExportFormat("frames-csv", _LABELS, "a row for each frame (CSV)", ".csv", combined_stem="frames"),
        ),
    ),
    FileFormat("annotations.elan", InputKind.FILE, input_suffixes=(".eaf",)),
    FileFormat("annotations.elan_writer", exports=(ExportFormat("elan", _LABELS, "ELAN", ".eaf"),)),
    FileFormat(
        "annotations.boris_project",
        InputKind.FILE,
        input_suffixes=(".boris", ".boris.gz"),
        exports=(ExportFormat("boris-project", _LABELS, "BORIS project", ".boris"),),
    ),
    FileFormat(
        "annotations.boris",
        InputKind.TABLE,
        exports=(ExportFormat("boris", _LABELS, "BORIS aggregated events", ".tsv", combined_stem="boris"),),
    ),
    FileFormat("annotations.observer", InputKind.TABLE),
    FileFormat("annotations.elan_text", InputKind.TABLE),
    FileFormat(
        "annotations.overlay",
        exports=(
            ExportFormat(
                "clip", _LABELS, "drawn on the video or image", ".mp4", still_suffix=".jpg", requires_pictures=True
            ),
        ),
    ),
    FileFormat(
        "predictions.aufeat_table",
        InputKind.TABLE,
        priority=3,
        exports=(
            ExportFormat("predictions-xlsx", _PREDICTIONS, "a row for each frame (Excel)", ".xlsx"),
            ExportFormat("predictions-csv", _PREDICTIONS, "a row for each frame (CSV)", ".csv"),
        ),
    ),
    FileFormat("predictions.openface3", InputKind.TABLE, priority=2),
    FileFormat("predictions.facereader", InputKind.TABLE, priority=2),
    FileFormat(
        "predictions.openface",
        InputKind.TABLE,
        priority=1,
        exports=(ExportFormat("openface", _PREDICTIONS, "OpenFace-style CSV", ".csv"),),
    ),
    FileFormat(
        "predictions.pyfeat",
        InputKind.TABLE,
        priority=1,
        exports=(ExportFormat("py-feat", _PREDICTIONS, "py-feat-style CSV", ".csv"),),
    ),
    FileFormat("datasets.disfa", InputKind.DATASET),
    FileFormat("datasets.bp4d", InputKind.DATASET),
    FileFormat("datasets.ckplus", InputKind.DATASET),
    # After CK+, because this reader accepts any `*_facs.txt` file.
    FileFormat("datasets.unbc", InputKind.DATASET),
    FileFormat("datasets.amfed", InputKind.DATASET),
)


def list_input_formats(input_kind: InputKind) -> list[FileFormat]:
    """Return the formats of `input_kind` in the order in which they are tried."""
    matches = [file_format for file_format in FILE_FORMATS if file_format.input_kind is input_kind]
    return sorted(matches, key=lambda file_format: -file_format.priority)


def list_export_formats() -> list[ExportFormat]:
    """Return all export formats in display order."""
    return [export_format for file_format in FILE_FORMATS for export_format in file_format.exports]


def get_export_format(format_name: str) -> ExportFormat:
    """Return the export format called `format_name`. Raise InvalidInputError if there is none."""
    export_formats = {export_format.name: export_format for export_format in list_export_formats()}
    if format_name not in export_formats:
        raise InvalidInputError(f"The export format must be one of {', '.join(export_formats)}, not “{format_name}”.")
    return export_formats[format_name]


def load_writer(export_format: ExportFormat) -> Any:
    """Import the module that writes `export_format`: an AnnotationWriter or a PredictionWriter."""
    return next(file_format for file_format in FILE_FORMATS if export_format in file_format.exports).load_module()
