"""Predictions from models that were not trained on the person in question."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias

from aufeat.inference.predictor import StudyPredictor
from aufeat.inference.results import FacePrediction
from aufeat.study.annotations.queries import get_annotating_coder_ids
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.activation import get_active_models, load_active_predictor
from aufeat.study.predictors.model_ids import is_starter_id
from aufeat.study.predictors.model_registry import get_stored_model, resolve_scoring_models
from aufeat.study.predictors.predictions import predict_face
from aufeat.study.predictors.source import (
    DEFAULT_SOURCE_KEY,
    DEFAULT_SOURCE_TITLE,
    ExclusionReason,
    HeldOutSource,
    SourceKind,
)
from aufeat.study.predictors.training_metadata import NO_FOLD, TrainingFace
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.tables.library.face_table import FaceProvenance
from aufeat.study.storage.tables.predictors import model_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.digests import compute_digest

_HeldOutFolds: TypeAlias = tuple[tuple[int, int | None], ...]
"""Pairs of a stored model's id and a person's fold in it. The fold is None if it was not trained on the person."""


class HeldOutModelSource:
    """Implements HeldOutSource: a person in a model's training set is predicted by the fold model that omits them.

    If there is no such fold model, only the codes of that model are withheld.
    """

    key = DEFAULT_SOURCE_KEY
    title = DEFAULT_SOURCE_TITLE
    kind = SourceKind.ACTIVE_MODEL

    def __init__(self, workspace: Workspace, model_ids: Mapping[str, int] | None = None) -> None:
        """Use the model of each code in `model_ids`, by default the active one."""
        self._workspace = workspace
        self.model_ids = model_ids or get_active_models(workspace)
        self.codes = tuple(self.model_ids)
        self._scoring_model_ids = resolve_scoring_models(workspace, self.model_ids)
        stored_ids = sorted({model_id for model_id in self._scoring_model_ids.values() if not is_starter_id(model_id)})
        study_faces = face_table.list_face_provenance(workspace) if stored_ids else []
        self._person_ids = {(face.media_id, face.face_index): face.person_id for face in study_faces}
        self._folds_by_model_id = {
            model_id: _find_folds_by_person(get_stored_model(workspace, model_id).training.faces, study_faces)
            for model_id in stored_ids
        }
        self._predictors: dict[_HeldOutFolds, StudyPredictor] = {}

    @cached_property
    def fingerprint(self) -> str:
        min_intensity = self._workspace.min_intensity
        # A custom threshold that equals the full model's own still changes its fold models' thresholds.
        custom_thresholds = model_table.list_thresholds(self._workspace, min_intensity=min_intensity)
        predictor = load_active_predictor(self._workspace, self.model_ids)
        withheld_codes = [
            (face, codes) for face in sorted(self._person_ids) if (codes := self.list_withheld_codes(*face))
        ]
        return compute_digest(
            "held out", dict(self.model_ids), predictor.fingerprint, custom_thresholds, min_intensity, withheld_codes
        )

    def get_exclusion_reason(self, media_id: int, face_index: int) -> ExclusionReason | None:
        return self._get_person_exclusion_reason(self._person_ids.get((media_id, face_index)))

    def list_withheld_codes(self, media_id: int, face_index: int) -> list[str]:
        """Return the codes whose model may have been trained on the face's person, and has no fold model for them."""
        return self._list_person_withheld_codes(self._person_ids.get((media_id, face_index)))

    def list_codes_withheld_for(self, reason: ExclusionReason) -> list[str]:
        """Return the codes that are withheld for `reason` on any of the study's faces."""
        withheld_codes = {
            code
            for person_id in set(self._person_ids.values())
            if self._get_person_exclusion_reason(person_id) is reason
            for code in self._list_person_withheld_codes(person_id)
        }
        return [code for code in self.codes if code in withheld_codes]

    def get_model_id(self, code: str) -> int:
        return self.model_ids[code]

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        return len(self.list_withheld_codes(media_file.id, face_index)) < len(self.codes)

    def get_prediction(self, media_file: MediaFile, face_index: int) -> FacePrediction | None:
        """Return the face's prediction, in which the withheld codes are unscored, or None if all are withheld."""
        predictor = self.get_predictor(media_file, face_index)
        if predictor is None:
            return None
        return predict_face(self._workspace, media_file, face_index, predictor).select_codes(self.codes)

    def get_predictor(self, media_file: MediaFile, face_index: int) -> StudyPredictor | None:
        """Return a predictor of the codes that are not withheld for the face, or None if there are no such codes."""
        if not self.has_prediction(media_file, face_index):
            return None
        person_id = self._person_ids.get((media_file.id, face_index))
        withheld_codes = self._list_person_withheld_codes(person_id)
        model_ids = {code: model_id for code, model_id in self.model_ids.items() if code not in withheld_codes}
        held_out_folds = tuple(
            (model_id, min(folds_by_person.get(person_id, ()), default=None))
            for model_id, folds_by_person in self._folds_by_model_id.items()
            if not self._is_model_withheld(model_id, person_id)
        )
        if held_out_folds not in self._predictors:
            self._predictors[held_out_folds] = load_active_predictor(self._workspace, model_ids, dict(held_out_folds))
        return self._predictors[held_out_folds]

    def create_held_out_source(self) -> "HeldOutModelSource":
        return self

    def _get_person_exclusion_reason(self, person_id: int | None) -> ExclusionReason | None:
        if not self._list_person_withheld_codes(person_id):
            return None
        return ExclusionReason.UNNAMED_FACE if person_id is None else ExclusionReason.TRAINED_ON_PERSON

    def _list_person_withheld_codes(self, person_id: int | None) -> list[str]:
        return [
            code for code, model_id in self._scoring_model_ids.items() if self._is_model_withheld(model_id, person_id)
        ]

    def _is_model_withheld(self, model_id: int, person_id: int | None) -> bool:
        if model_id not in self._folds_by_model_id:
            return False
        folds = self._folds_by_model_id[model_id].get(person_id, set())
        # Two training people from different folds who now share a name are in every fold model's training set.
        return person_id is None or len(folds) > 1 or NO_FOLD in folds


def _find_folds_by_person(
    training_faces: Sequence[TrainingFace], study_faces: Sequence[FaceProvenance]
) -> dict[int | None, set[int]]:
    """Return the folds that each person may have been in, under any earlier name, face index or file name."""
    folds_by_person = defaultdict(set)
    training_faces_by_hash = defaultdict(list)
    for training_face in training_faces:
        folds_by_person[training_face.person_id].add(training_face.fold)
        training_faces_by_hash[training_face.content_hash].append(training_face)
    for study_face in study_faces:
        same_file_faces = training_faces_by_hash[study_face.content_hash]
        identical_faces = [
            face
            for face in same_file_faces
            if face.face_index == study_face.face_index
            and face.encoded_face_reassignments == study_face.encoded_face_reassignments
        ]
        # After a split or merge, the face could be any of the file's training faces.
        folds_by_person[study_face.person_id].update(face.fold for face in identical_faces or same_file_faces)
    return dict(folds_by_person)


def count_excluded_faces(
    workspace: Workspace, source: HeldOutSource, faces: Iterable[tuple[int, int]]
) -> Counter[ExclusionReason]:
    """Count by reason those of `faces`, pairs of media id and face index, that are coded but that `source` excludes."""
    counts = Counter[ExclusionReason]()
    for media_id, face_index in faces:
        reason = source.get_exclusion_reason(media_id, face_index)
        if reason and get_annotating_coder_ids(workspace, media_id, face_index):
            counts[reason] += 1
    return counts
