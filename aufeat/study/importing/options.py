"""The user's choices for an import. `aufeat --help` imports this module, so keep it light."""

from collections.abc import Mapping
from enum import StrEnum


class ReviewedPolicy(StrEnum):
    """What counts as reviewed where a file does not state its coverage. The values are those of `--reviewed`."""

    STATED = "stated"
    """Nothing."""
    USED = "used"
    """Each whole media file, for the codes that its coder uses in this import."""
    SCHEME = "scheme"
    """Each whole media file, for all active codes of the study."""


class NameCategory(StrEnum):
    """What a name in an imported file refers to. The values are the KINDs of `--map`."""

    MEDIA = "media"
    FACE = "face"
    CODE = "code"
    CODER = "coder"


NameMapping = Mapping[tuple[NameCategory, str], str]
"""Maps a name in a file to its target: a library name, a face index, a score or new code, or a coder's name."""
# As a name in a NameMapping, this matches every name of its category that is not recognized.
WILDCARD_NAME = "*"
# As a target in a NameMapping, this excludes the rows that have the name.
SKIP_TARGET = ""

# The KIND of `--map` whose NAME is a table's heading, and whose MEANING is one of COLUMN_FIELDS or an AU.
COLUMN_MAPPING_KIND = "column"
COLUMN_FIELDS = (
    *("file", "code", "start", "end", "duration", "apex", "apex end", "frame", "intensity", "side", "present"),
    *("coder", "face", "person", "kind", "note", "unsure", "levels", "floor", "reviewed"),
)
