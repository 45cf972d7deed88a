"""A cache of each face's additive counts, so that a large study's tables recompute only the faces that changed.

A summary is an array of records, stored under a digest of everything that it depends on. A stored summary with any
other digest, including one that another release wrote, is never decoded, and is replaced when it is next needed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from aufeat.study.agreement.raters import FaceRaters, get_rated_codes
from aufeat.study.library import media_files
from aufeat.study.predictors import held_out
from aufeat.study.predictors.source import ExclusionReason, HeldOutSource, SuggestionSource
from aufeat.study.storage.tables import summary_table
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.tables.library.face_table import AnalyzedFace
from aufeat.study.storage.tables.summary_table import SummaryRecord
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import get_tracking_version
from aufeat.utils.digests import compute_digest
from aufeat.utils.progress import ProgressCallback
from aufeat.utils.versions import get_analysis_fingerprint

SUMMARY_VERSION = 3
"""Increment this when a code change alters any summary of the same annotations and predictions."""
FACES_PER_TRANSACTION = 50

RecordTuples = Iterable[tuple[Any, ...]]
"""Records as tuples, with their values in the order of the fields of the summary's dtype."""
_SummaryId = tuple[str, int, int]
"""Kind, media id and face index."""


@dataclass(frozen=True)
class SummarySpec:
    """One kind of summary. Each kind is cached separately, so a new model does not invalidate the coders' counts."""

    kind: str
    """The value of `summaries.kind`. A face has one stored summary of each kind."""
    compute_records: Callable[[FaceRaters], RecordTuples]
    get_prediction_key: Callable[[AnalyzedFace], object] | None = None
    """Returns a value that changes with the source of a face's predictions. None if the summary uses no source."""


@dataclass(frozen=True)
class FaceSummaries:
    """The records of several faces."""

    records: np.ndarray
    faces: pd.DataFrame
    """The face of each record, with the fields of AnalyzedFace as columns."""
    unscored_media_names: dict[int, str]
    """By id, the files that lack the records of a suggestion source, because their tracks are missing."""


def list_analyzed_faces(
    workspace: Workspace, excluded_media_ids: Collection[int], is_coded_only: bool = False
) -> list[AnalyzedFace]:
    """Return the non-ignored faces of analyzed files. With `is_coded_only`, only those of files that have an edit."""
    return [
        face
        for face in face_table.list_analyzed_faces(workspace)
        if face.media_id not in excluded_media_ids and (face.last_history_id is not None or not is_coded_only)
    ]


@dataclass(frozen=True)
class HeldOutSummaries:
    """What `load_summaries` needs to compare coders with a suggestion source."""

    spec: SummarySpec
    source: HeldOutSource
    excluded_face_counts: Counter[ExclusionReason]


def prepare_held_out_summaries(
    workspace: Workspace,
    faces: Sequence[AnalyzedFace],
    source: SuggestionSource,
    kind: str,
    compute_records: Callable[[FaceRaters], RecordTuples],
) -> HeldOutSummaries:
    """Return the spec of `kind` for the held-out variant of `source`, and count the `faces` that it excludes."""
    held_out_source = source.create_held_out_source()
    fingerprint = held_out_source.fingerprint

    def get_prediction_key(face: AnalyzedFace) -> object:
        # Naming another file's face can exclude this one without changing the source's fingerprint.
        return fingerprint, held_out_source.get_exclusion_reason(face.media_id, face.face_index) is None

    face_ids = [(face.media_id, face.face_index) for face in faces]
    return HeldOutSummaries(
        SummarySpec(f"{kind} with the {source.key}", compute_records, get_prediction_key),
        held_out_source,
        held_out.count_excluded_faces(workspace, held_out_source, face_ids),
    )


def load_summaries(
    workspace: Workspace,
    faces: Sequence[AnalyzedFace],
    specs: Sequence[SummarySpec],
    *,
    dtype: np.dtype,
    parameters: object,
    held_out_source: HeldOutSource | None = None,
    on_progress: ProgressCallback,
) -> FaceSummaries:
    """Return the records of `specs` for each of `faces`, computing and storing those that are missing or stale.

    `parameters` is anything else that the records depend on, with a stable repr. `held_out_source` is the suggestion
    source of the FaceRaters that `specs` receive.
    """
    cache_keys = _compute_cache_keys(workspace, faces, specs, (dtype, parameters))
    encoded_summaries = {
        (summary.kind, summary.media_id, summary.face_index): summary.encoded_counts
        for spec in specs
        for summary in summary_table.list_summaries(workspace, spec.kind)
        if cache_keys.get((summary.kind, summary.media_id, summary.face_index)) == summary.cache_key
    }
    stale_faces = [
        face for face in faces if any(_get_summary_id(spec, face) not in encoded_summaries for spec in specs)
    ]

    unscored_media_names = {}
    for start in range(0, len(stale_faces), FACES_PER_TRANSACTION):
        new_summaries = []
        for index, face in enumerate(stale_faces[start : start + FACES_PER_TRANSACTION], start):
            on_progress(index / len(stale_faces))
            media_file = media_files.get_media_file(workspace, face.media_id)
            has_tracks = media_file.has_tracks
            raters = FaceRaters(workspace, media_file, face.face_index, held_out_source)
            for spec in specs:
                summary_id = _get_summary_id(spec, face)
                if summary_id in encoded_summaries:
                    continue
                if spec.get_prediction_key and not has_tracks:
                    encoded_summaries[summary_id] = b""
                    unscored_media_names[face.media_id] = face.media_name
                    continue
                encoded_counts = np.array(list(spec.compute_records(raters)), dtype).tobytes()
                encoded_summaries[summary_id] = encoded_counts
                # Without tracks, the frame times may be estimates, which the next analysis replaces.
                if has_tracks:
                    new_summaries.append(SummaryRecord(*summary_id, cache_keys[summary_id], encoded_counts))
        summary_table.upsert_summaries(workspace, new_summaries)

    encoded_by_face = [b"".join(encoded_summaries[_get_summary_id(spec, face)] for spec in specs) for face in faces]
    record_counts = [len(encoded) // dtype.itemsize for encoded in encoded_by_face]
    face_rows = pd.DataFrame(faces, columns=AnalyzedFace._fields, dtype=object)
    face_rows = face_rows.iloc[np.repeat(np.arange(len(faces)), record_counts)]
    records = np.frombuffer(b"".join(encoded_by_face), dtype)
    return FaceSummaries(records, face_rows.reset_index(drop=True), unscored_media_names)


def _get_summary_id(spec: SummarySpec, face: AnalyzedFace) -> _SummaryId:
    return spec.kind, face.media_id, face.face_index


def _compute_cache_keys(
    workspace: Workspace, faces: Sequence[AnalyzedFace], specs: Sequence[SummarySpec], parameters: object
) -> dict[_SummaryId, str]:
    study_key = compute_digest(
        SUMMARY_VERSION,
        get_analysis_fingerprint(),
        get_tracking_version(),
        workspace.min_intensity,
        get_rated_codes(workspace),
        parameters,
    )
    neutral_face_keys = {}
    if any(spec.get_prediction_key for spec in specs):
        neutral_face_keys = _compute_neutral_face_keys(workspace)
    cache_keys = {}
    for face in faces:
        annotation_key = face.last_history_id, face.assignment_revision, face.encoded_face_reassignments
        for spec in specs:
            prediction_key = None
            if spec.get_prediction_key:
                prediction_key = spec.get_prediction_key(face), neutral_face_keys.get(face.person_key)
            cache_keys[_get_summary_id(spec, face)] = compute_digest(study_key, annotation_key, prediction_key)
    return cache_keys


def _compute_neutral_face_keys(workspace: Workspace) -> dict[int, str]:
    """Return a digest by person key. A person's files share a neutral face, so predictions depend on all of them."""
    track_revisions = defaultdict(list)
    for face in face_table.list_analyzed_faces(workspace):
        track_revisions[face.person_key].append(face.track_revision)
    return {person_key: compute_digest(person_key, revisions) for person_key, revisions in track_revisions.items()}
