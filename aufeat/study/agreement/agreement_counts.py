"""A study's agreement counts: one record for each face and pair of raters."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

import numpy as np
import pandas as pd

from aufeat.facs.agreement import AGREEMENT_FIELD_COUNT, Tolerance, count_agreement
from aufeat.facs.bootstrap import sum_by_group
from aufeat.facs.rating import Rating
from aufeat.inference.predictor_registry import load_predictor
from aufeat.study.agreement import face_summaries
from aufeat.study.agreement.face_summaries import RecordTuples, SummarySpec
from aufeat.study.agreement.raters import MODEL_RATER_ID, FaceRaters, RaterPair, get_rated_codes
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.predictors import model_registry, source_registry
from aufeat.study.predictors.model_ids import ModelOrigin, decode_model_origin
from aufeat.study.predictors.source import ExclusionReason, SuggestionSource
from aufeat.study.storage.tables.annotations import annotation_statistics
from aufeat.study.storage.tables.team import assignment_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding
from aufeat.utils.progress import ProgressCallback, ignore_progress

PAIR_FIELDS = (("rater_a_id", "i4"), ("rater_b_id", "i4"), ("is_blind", "?"))
"""The dtype fields that `RaterComparison.match_pairs` reads."""


class ComparisonTarget(Enum):
    """What the coders and the consensus are compared with. The records of each target are cached separately."""

    CODERS = auto()
    MODEL = auto()
    """The selected suggestion source, on people whom it was not trained on."""
    ASSIGNED_MODEL = auto()
    """The models and thresholds that were active when a coder first opened a randomized assignment."""


class RecordKind(IntEnum):
    """What a record compares. The values are stored in summaries."""

    PAIR = 0
    """Any two raters, on all frames that are valid for both."""
    CODERS_ON_COMMON_FRAMES = 1
    """Two blind coders, on the frames that are also valid for the suggestion source."""
    MODEL_ON_COMMON_FRAMES = 2
    """Each of those coders and the suggestion source, on the same frames."""
    RANDOMIZED_ASSIGNMENT = 3
    """A coder who was randomized to be blind or assisted, and the suggestions that were hidden or shown."""


@dataclass(frozen=True)
class RaterComparison:
    """A selection of rater pairs, in either order. A rater id of None matches every coder."""

    rater_a_id: int | None = None
    rater_b_id: int | None = None
    tolerance: Tolerance = Tolerance.NONE
    is_blind_only: bool = True

    @property
    def rater_ids(self) -> tuple[int | None, int | None]:
        return self.rater_a_id, self.rater_b_id

    @property
    def target(self) -> ComparisonTarget:
        """The target whose records contain this comparison."""
        return ComparisonTarget.MODEL if MODEL_RATER_ID in self.rater_ids else ComparisonTarget.CODERS

    def match_pairs(self, records: np.ndarray) -> np.ndarray:
        """Return a mask of the selected `records`, which must have PAIR_FIELDS."""
        ids_a = records["rater_a_id"]
        ids_b = records["rater_b_id"]
        mask = _match_rater(ids_a, self.rater_a_id) & _match_rater(ids_b, self.rater_b_id)
        mask |= _match_rater(ids_a, self.rater_b_id) & _match_rater(ids_b, self.rater_a_id)
        if self.is_blind_only:
            mask &= records["is_blind"]
        return mask


def _match_rater(rater_ids: np.ndarray, selected_id: int | None) -> np.ndarray:
    if selected_id is None:
        return ~np.isin(rater_ids, [MODEL_RATER_ID, CONSENSUS_CODER_ID])
    return rater_ids == selected_id


@dataclass(frozen=True)
class StudyAgreementCounts:
    """The agreement records of a study's coded faces."""

    codes: list[str]
    records: np.ndarray
    """With the fields `kind`, PAIR_FIELDS, and `counts`, which is the result of `count_agreement`."""
    faces: pd.DataFrame
    """The face of each record, as in FaceSummaries."""
    source: SuggestionSource
    """The rater MODEL_RATER_ID, except in records of randomized assignments."""
    excluded_face_counts: Counter[ExclusionReason]
    """The coded faces that have no record with `source`, since it may have been trained on them."""
    unscored_media_names: dict[int, str]
    """As in FaceSummaries."""

    def select_kind(self, kind: RecordKind) -> np.ndarray:
        """Return a mask of the records of `kind`."""
        return self.records["kind"] == kind

    def select_comparison(self, comparison: RaterComparison) -> np.ndarray:
        """Return a mask of the records of `comparison`."""
        return self.select_kind(RecordKind.PAIR) & comparison.match_pairs(self.records)

    def has_demo_faces(self, record_mask: np.ndarray) -> bool:
        return bool(self.faces["is_demo"][record_mask].any())

    def sum_by_person(self, tolerance: Tolerance, *record_masks: np.ndarray) -> list[np.ndarray]:
        """Return the totals of each mask's records, of shape (people, codes, AGREEMENT_FIELD_COUNT).

        Every array has the same people: those with a record in any mask. Each unnamed face counts as a person.
        """
        person_keys = self.faces["person_key"].to_numpy(int)
        people = np.unique(person_keys[np.any(record_masks, axis=0)])
        counts = self.records["counts"][:, tolerance.index]
        return [
            sum_by_group(counts[mask], np.searchsorted(people, person_keys[mask]), len(people)) for mask in record_masks
        ]


def load_agreement_counts(
    workspace: Workspace,
    excluded_media_ids: Collection[int] = (),
    on_progress: ProgressCallback = ignore_progress,
    targets: Iterable[ComparisonTarget] = ComparisonTarget,
    source: SuggestionSource | None = None,
) -> StudyAgreementCounts:
    """Return the records of `targets`. `source` defaults to the study's active model."""
    source = source or source_registry.get_source(workspace)
    specs = []
    held_out_source = None
    excluded_face_counts: Counter[ExclusionReason] = Counter()
    faces = face_summaries.list_analyzed_faces(workspace, excluded_media_ids, is_coded_only=True)
    for target in targets:
        if target is ComparisonTarget.CODERS:
            specs.append(SummarySpec("agreement", _count_human_agreement))
        elif target is ComparisonTarget.MODEL:
            prepared = face_summaries.prepare_held_out_summaries(
                workspace, faces, source, "agreement", _count_model_agreement
            )
            specs.append(prepared.spec)
            held_out_source, excluded_face_counts = prepared.source, prepared.excluded_face_counts
        else:
            specs.append(_create_assigned_model_spec(workspace))
    codes = get_rated_codes(workspace)
    counts_shape = len(Tolerance), len(codes), AGREEMENT_FIELD_COUNT
    summaries = face_summaries.load_summaries(
        workspace,
        faces,
        specs,
        dtype=np.dtype([("kind", "i1"), *PAIR_FIELDS, ("counts", "f4", counts_shape)], align=True),
        parameters=blinding.list_blind_import_ids(workspace),
        held_out_source=held_out_source,
        on_progress=on_progress,
    )
    return StudyAgreementCounts(
        codes, summaries.records, summaries.faces, source, excluded_face_counts, summaries.unscored_media_names
    )


def _create_assigned_model_spec(workspace: Workspace) -> SummarySpec:
    # A face's assignment revision covers its model snapshots, and a stored model changes only by being deleted.
    # The default starter's fingerprint supplies the version of the scoring code, without the current thresholds.
    starter_fingerprint = load_predictor(None, workspace.min_intensity).fingerprint
    prediction_key = starter_fingerprint, model_registry.list_deleted_model_ids(workspace)
    return SummarySpec("agreement with what was shown", _count_assigned_model_agreement, lambda _: prediction_key)


def _count_pair(
    raters: FaceRaters, kind: RecordKind, pair: RaterPair, is_blind: bool, rating_a: Rating, rating_b: Rating
) -> RecordTuples:
    """Yield one record, or none if the ratings share no valid frame."""
    if (rating_a.valid_mask & rating_b.valid_mask).any():
        yield kind, *pair, is_blind, count_agreement(rating_a, rating_b, raters.times)


def _count_pairs(raters: FaceRaters, pairs: Iterable[RaterPair]) -> RecordTuples:
    for pair in pairs:
        rating_a, rating_b = map(raters.get_rating, pair)
        yield from _count_pair(raters, RecordKind.PAIR, pair, raters.is_pair_blind(pair), rating_a, rating_b)


def _count_human_agreement(raters: FaceRaters) -> RecordTuples:
    return _count_pairs(raters, raters.list_human_pairs())


def _count_model_agreement(raters: FaceRaters) -> RecordTuples:
    yield from _count_pairs(raters, raters.list_model_pairs())
    for pair in filter(raters.is_pair_blind, raters.list_human_pairs()):
        model_rating = raters.get_rating(MODEL_RATER_ID).restrict_to(raters.get_shared_mask(pair))
        rating_a, rating_b = (raters.get_rating(coder_id).restrict_to(model_rating.valid_mask) for coder_id in pair)
        yield from _count_pair(raters, RecordKind.CODERS_ON_COMMON_FRAMES, pair, True, rating_a, rating_b)
        for coder_id, rating in zip(pair, (rating_a, rating_b), strict=True):
            model_pair = coder_id, MODEL_RATER_ID
            yield from _count_pair(raters, RecordKind.MODEL_ON_COMMON_FRAMES, model_pair, True, rating, model_rating)


def _has_seen_other_source(raters: FaceRaters, coder_id: int) -> bool:
    """Return whether a coder edited after seeing a source other than the study's models, which confounds the bias."""
    model_ids_by_coder = annotation_statistics.get_seen_model_ids_by_coder(raters.workspace, raters.media_file.id)
    origins = set(map(decode_model_origin, model_ids_by_coder.get(coder_id, ())))
    return not origins <= {ModelOrigin.STARTER, ModelOrigin.STORED}


def _count_assigned_model_agreement(raters: FaceRaters) -> RecordTuples:
    for assignment in assignment_table.list_randomized_assignments(raters.workspace, raters.media_file.id):
        if _has_seen_other_source(raters, assignment.coder_id):
            continue
        source = source_registry.load_snapshot_source(raters.workspace, assignment.model_snapshot)
        if source is None:
            continue
        yield from _count_pair(
            raters,
            RecordKind.RANDOMIZED_ASSIGNMENT,
            (assignment.coder_id, MODEL_RATER_ID),
            assignment.is_blind,
            raters.get_rating(assignment.coder_id),
            raters.compute_source_rating(source),
        )
