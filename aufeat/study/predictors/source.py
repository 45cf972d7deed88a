"""The interface through which Review, Stills, exports, Reliability and Results get predictions.

To add a source, implement `SuggestionSource`, give it a range in `model_ids`, and list it in `source_registry`.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Protocol

from aufeat.inference.results import FacePrediction
from aufeat.study.library.media_files import MediaFile

DEFAULT_SOURCE_KEY = "model"
DEFAULT_SOURCE_TITLE = "the model in use"


class SourceKind(Enum):
    ACTIVE_MODEL = auto()
    COLOUR_MODEL = auto()
    EXTERNAL_TOOL = auto()


class ExclusionReason(Enum):
    """Why a source must not be evaluated on a face."""

    UNNAMED_FACE = auto()
    """The face has no person, so it could be anyone whom the source was trained on."""
    TRAINED_ON_PERSON = auto()


class SuggestionSource(Protocol):
    """Predictions for a study's faces. It reads the study's state once, so create one per request, page or report."""

    @property
    def key(self) -> str:
        """The lower-case identifier for `--source`, URLs and widgets."""

    @property
    def title(self) -> str:
        """The name that is shown to the user, as it stands inside a sentence."""

    @property
    def kind(self) -> SourceKind: ...

    @property
    def codes(self) -> tuple[str, ...]:
        """Every code that it scores. One face's prediction may have fewer."""

    @property
    def fingerprint(self) -> str:
        """A digest that changes with its models, thresholds or imports. It does not cover a face's neutral face."""

    @property
    def model_ids(self) -> Mapping[str, int]:
        """For each of `codes`, the model id that an accepted suggestion and an exposure record."""

    def get_model_id(self, code: str) -> int:
        """Return `model_ids[code]` without computing `codes`, which may read the scores of the whole study."""

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        """Return whether `get_prediction` would return a prediction, without computing it."""

    def get_prediction(self, media_file: MediaFile, face_index: int) -> FacePrediction | None:
        """Return the face's prediction, or None if it has none. Raise AufeatError if a model file is unreadable."""

    def create_held_out_source(self) -> "HeldOutSource":
        """Return the variant that must be used for every comparison with coders' labels."""


class HeldOutSource(SuggestionSource, Protocol):
    """A source whose prediction for a face never comes from a model that was trained on that face's person."""

    def get_exclusion_reason(self, media_id: int, face_index: int) -> ExclusionReason | None:
        """Return why some or all codes of the face's prediction are withheld, or None if none is."""
