"""The number of disagreements between two raters on each face, and how many of them await adjudication."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from aufeat.study.agreement import consensus, face_summaries
from aufeat.study.agreement.agreement_counts import PAIR_FIELDS, ComparisonTarget, RaterComparison
from aufeat.study.agreement.face_summaries import RecordTuples, SummarySpec
from aufeat.study.agreement.raters import FaceRaters, RaterPair
from aufeat.study.predictors import source_registry
from aufeat.study.predictors.source import ExclusionReason, SuggestionSource
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding
from aufeat.utils.progress import ProgressCallback, ignore_progress

RECORD_DTYPE = np.dtype([*PAIR_FIELDS, ("total_count", "i4"), ("open_count", "i4")])


@dataclass(frozen=True)
class FaceDisagreementCount:
    """The disagreements of one pair of raters on one face."""

    media_id: int
    face_index: int
    media_name: str
    person_name: str | None
    pair: RaterPair
    total_count: int
    open_count: int
    """Those that are not adjudicated."""


@dataclass(frozen=True)
class StudyDisagreementCounts:
    """The disagreements of a comparison, on every face on which its raters share a valid frame."""

    faces: list[FaceDisagreementCount]
    """In descending order of open disagreements."""
    excluded_face_counts: Counter[ExclusionReason]
    """The coded faces that are omitted because the compared source may have been trained on them."""

    @property
    def total_count(self) -> int:
        return sum(face.total_count for face in self.faces)

    @property
    def open_count(self) -> int:
        return sum(face.open_count for face in self.faces)


def count_disagreements_by_face(
    workspace: Workspace,
    comparison: RaterComparison,
    excluded_media_ids: Collection[int] = (),
    on_progress: ProgressCallback = ignore_progress,
    source: SuggestionSource | None = None,
) -> StudyDisagreementCounts:
    """Count the disagreements of `comparison`, ignoring its tolerance. `source` defaults to the active model."""
    faces = face_summaries.list_analyzed_faces(workspace, excluded_media_ids, is_coded_only=True)
    spec = SummarySpec("disputes", _count_human_disagreements)
    held_out_source = None
    excluded_face_counts: Counter[ExclusionReason] = Counter()
    if comparison.target is ComparisonTarget.MODEL:
        source = source or source_registry.get_source(workspace)
        prepared = face_summaries.prepare_held_out_summaries(
            workspace, faces, source, "disputes", _count_model_disagreements
        )
        spec, held_out_source, excluded_face_counts = prepared.spec, prepared.source, prepared.excluded_face_counts
    summaries = face_summaries.load_summaries(
        workspace,
        faces,
        [spec],
        dtype=RECORD_DTYPE,
        parameters=blinding.list_blind_import_ids(workspace),
        held_out_source=held_out_source,
        on_progress=on_progress,
    )
    record_mask = comparison.match_pairs(summaries.records)
    face_counts = [
        FaceDisagreementCount(
            media_id=face["media_id"],
            face_index=face["face_index"],
            media_name=face["media_name"],
            person_name=face["person_name"],
            pair=(int(record["rater_a_id"]), int(record["rater_b_id"])),
            total_count=int(record["total_count"]),
            open_count=int(record["open_count"]),
        )
        for record, face in zip(
            summaries.records[record_mask], summaries.faces[record_mask].to_dict("records"), strict=True
        )
    ]
    face_counts.sort(key=lambda face: (face.open_count, face.total_count), reverse=True)
    return StudyDisagreementCounts(face_counts, excluded_face_counts)


def _count_human_disagreements(raters: FaceRaters) -> RecordTuples:
    return _count_disagreements(raters, raters.list_human_pairs())


def _count_model_disagreements(raters: FaceRaters) -> RecordTuples:
    return _count_disagreements(raters, raters.list_model_pairs())


def _count_disagreements(raters: FaceRaters, pairs: Iterable[RaterPair]) -> RecordTuples:
    for pair in pairs:
        if raters.get_shared_mask(pair).any():
            disagreements = consensus.find_disagreements(raters, pair)
            open_count = sum(not disagreement.is_adjudicated for disagreement in disagreements)
            yield *pair, raters.is_pair_blind(pair), len(disagreements), open_count
