"""The SuggestionSource of a study's active models."""

from collections.abc import Mapping
from functools import cached_property

from aufeat.inference.predictor import StudyPredictor
from aufeat.inference.results import FacePrediction
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.activation import get_active_models, load_active_predictor
from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.predictors.predictions import predict_face
from aufeat.study.predictors.source import DEFAULT_SOURCE_KEY, DEFAULT_SOURCE_TITLE, SourceKind
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.digests import compute_digest


class ActiveModelSource:
    """Implements SuggestionSource. It has a prediction for every face."""

    key = DEFAULT_SOURCE_KEY
    title = DEFAULT_SOURCE_TITLE
    kind = SourceKind.ACTIVE_MODEL

    def __init__(
        self,
        workspace: Workspace,
        model_ids: Mapping[str, int] | None = None,
        predictor: StudyPredictor | None = None,
    ) -> None:
        """Use the active models, or else `model_ids`. `predictor` is those models with different thresholds."""
        self._workspace = workspace
        self._predictor_override = predictor
        self.model_ids = model_ids or get_active_models(workspace)
        self.codes = tuple(self.model_ids)

    @cached_property
    def predictor(self) -> StudyPredictor:
        return self._predictor_override or load_active_predictor(self._workspace, self.model_ids)

    @cached_property
    def fingerprint(self) -> str:
        return compute_digest(dict(self.model_ids), self.predictor.fingerprint, self._workspace.min_intensity)

    def get_model_id(self, code: str) -> int:
        return self.model_ids[code]

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        return True

    def get_prediction(self, media_file: MediaFile, face_index: int) -> FacePrediction:
        return predict_face(self._workspace, media_file, face_index, self.predictor)

    def create_held_out_source(self) -> HeldOutModelSource:
        """Return the fold models, which have their own thresholds unless the study has set custom ones."""
        return HeldOutModelSource(self._workspace, self.model_ids)
