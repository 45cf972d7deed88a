"""Choose the suggestion source for a coder and a face, and get its suggestions. Review and Stills both use this."""

from dataclasses import dataclass, field, replace

import numpy as np

from aufeat.errors import AufeatError
from aufeat.facs.events import Suggestion
from aufeat.inference.results import BLINK_CODE
from aufeat.study.library import coding_scheme
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import source_registry
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.study.storage.tables.team.assignment_table import Assignment
from aufeat.study.storage.workspace import Workspace


@dataclass(frozen=True)
class SuggestionSet:
    """One source's output for one face. The defaults are the empty set that a blind coder gets."""

    source_name: str = ""
    """The source's title, or an empty string for the study's active model."""
    model_id_by_code: dict[str, int] = field(default_factory=dict)
    """For each code that the source scored, the model id to store on a label that is accepted from it."""
    intensity_by_code: dict[str, np.ndarray] = field(default_factory=dict)
    """The predicted intensity on every frame of the file, with NaN where there is none."""
    ungraded_codes: list[str] = field(default_factory=list)
    """The codes scored for presence only. Without an intensity, a present frame has the study's minimum."""
    suggestions: list[Suggestion] = field(default_factory=list)
    first_withheld_frame: int | None = None
    """In a preview, the earliest onset among the active codes' events that continue past its end."""
    fallback_reason: str = ""
    """If the preferred source failed and the active model was used in its place, the error's message."""

    @property
    def model_ids(self) -> set[int]:
        """The ids to record in the exposure of a coder who is shown this set."""
        return set(self.model_id_by_code.values())


def is_source_selectable(assignment: Assignment | None) -> bool:
    """Return whether a coder may choose the source for a file that they have `assignment` for, if any.

    The assisted half of a randomized assignment must differ from its blind half only by the active model's suggestions.
    """
    return assignment is None or not (assignment.is_blind or assignment.is_randomized)


class SuggestionProvider:
    """The study's suggestion sources, and one coder's preference among them. Create one per request.

    It records no exposure: the caller must call `blinding.authorize_and_record_exposure` before returning its results.
    """

    def __init__(self, workspace: Workspace, coder_id: int) -> None:
        self._workspace = workspace
        self._default_source, *self.alternative_sources = source_registry.list_sources(workspace)
        preferred_key = source_registry.get_preferred_source_key(workspace, coder_id)
        self.preferred_alternative = next(
            (source for source in self.alternative_sources if source.key == preferred_key), None
        )

    def list_alternative_names(self, media_file: MediaFile, face_index: int) -> list[str]:
        """Return the sorted titles of the sources, other than the active model, that have a prediction for a face."""
        return sorted(
            source.title for source in self.alternative_sources if source.has_prediction(media_file, face_index)
        )

    def get_suggestion_set(
        self, media_file: MediaFile, face_index: int, assignment: Assignment | None
    ) -> SuggestionSet:
        """Return the suggestions to show for a face, given the coder's `assignment` of its file, if any.

        A blind assignment gets none, even after it is finished. Otherwise they come from the preferred source if it is
        selectable and has scored the face, and from the active model if not.
        """
        if assignment and assignment.is_blind:
            return SuggestionSet()
        fallback_reason = ""
        if self.preferred_alternative and is_source_selectable(assignment):
            try:
                suggestion_set = self._predict_face(self.preferred_alternative, media_file, face_index)
            except AufeatError as error:
                # The screen must still open, because only there can the coder choose another source.
                fallback_reason = str(error)
            else:
                if suggestion_set is not None:
                    return suggestion_set
        suggestion_set = self._predict_face(self._default_source, media_file, face_index) or SuggestionSet()
        return replace(suggestion_set, fallback_reason=fallback_reason)

    def _predict_face(self, source: SuggestionSource, media_file: MediaFile, face_index: int) -> SuggestionSet | None:
        prediction = source.get_prediction(media_file, face_index)
        if prediction is None:
            return None
        times = media_file.tracks.times
        predictions = prediction.expand_to_all_frames(len(times))
        lacks_intensity = np.isnan(predictions.intensity)
        presence_intensity = predictions.present * self._workspace.min_intensity
        intensity = np.where(lacks_intensity & predictions.is_scored, presence_intensity, predictions.intensity)
        is_ungraded = lacks_intensity.all(0)
        suggestion_set = SuggestionSet(
            source_name="" if source.kind is SourceKind.ACTIVE_MODEL else source.title,
            model_id_by_code={code: source.get_model_id(code) for code in prediction.codes},
            intensity_by_code=dict(zip(prediction.codes, intensity.T, strict=True)),
            ungraded_codes=[
                code for column, code in enumerate(prediction.codes) if is_ungraded[column] or code == BLINK_CODE
            ],
            suggestions=prediction.extract_suggestions(times),
        )
        if media_file.is_preview:
            return self._withhold_truncated_events(suggestion_set, last_frame=len(times) - 1)
        return suggestion_set

    def _withhold_truncated_events(self, suggestion_set: SuggestionSet, last_frame: int) -> SuggestionSet:
        """Remove the events that reach `last_frame`, the end of a preview, because their true offset is unknown."""
        active_codes = coding_scheme.get_active_codes(self._workspace)
        events = suggestion_set.suggestions
        withheld_onsets = [event.onset for event in events if event.offset >= last_frame and event.code in active_codes]
        return replace(
            suggestion_set,
            suggestions=[event for event in events if event.offset < last_frame],
            first_withheld_frame=min(withheld_onsets, default=None),
        )
