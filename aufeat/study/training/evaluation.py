"""Evaluation of models on the study's reviewed frames, always on people whom they were not trained on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from aufeat.inference.starters import load_starter_rocs
from aufeat.learn import model_selection
from aufeat.learn.roc import RocHistogram
from aufeat.study.predictors.activation import get_active_models
from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.predictors.model_ids import decode_starter_version, is_starter_id
from aufeat.study.predictors.model_registry import StoredModel, resolve_scoring_models
from aufeat.study.predictors.source import ExclusionReason
from aufeat.study.predictors.thresholds import list_custom_thresholds
from aufeat.study.predictors.training_metadata import ModelComparison
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.tables.annotations import history_table
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training.labelled_dataset import LabelledDataset, build_labelled_dataset, list_dataset_codes
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

_DATASET_CACHE = CacheNamespace[LabelledDataset]("labelled_dataset", max_entries=1)
_ROCS_CACHE = CacheNamespace[dict[str, RocHistogram]]("active_rocs", max_entries=2)
_COMPARISONS_CACHE = CacheNamespace[list[ModelComparison]]("model_comparisons", max_entries=8)


@dataclass(frozen=True)
class RocEvaluation:
    """One code's ROC curve, and the data that it was measured on."""

    roc: RocHistogram
    dataset: LabelledDataset | None
    """None for the starter's test set."""

    @property
    def is_from_study_labels(self) -> bool:
        return self.dataset is not None

    @property
    def is_assisted(self) -> bool:
        return self.dataset is not None and self.dataset.is_assisted


def get_labelled_dataset(workspace: Workspace) -> LabelledDataset:
    """Return the study's current labelled dataset, from the cache if nothing that it depends on has changed."""
    revision = _get_dataset_revision(workspace)
    return workspace.cache.get_or_compute(_DATASET_CACHE, revision, lambda: build_labelled_dataset(workspace))


def _get_dataset_revision(workspace: Workspace) -> Hashable:
    return (
        workspace.min_intensity,
        list_dataset_codes(workspace),
        history_table.get_history_revision(workspace),
        face_table.get_faces_revision(workspace),
    )


def get_active_rocs(workspace: Workspace) -> dict[str, RocEvaluation | None]:
    """Return the ROC curve of each code that an active model scores.

    It comes from the study's labels once they are sufficient. Until then, a code has the starter's curve if it uses
    the starter, and otherwise None.
    """
    active_model_by_code = get_active_models(workspace)
    # A curve does not depend on the thresholds, so they are not in the key.
    cache_key = (_get_dataset_revision(workspace), tuple(active_model_by_code.items()))
    dataset = get_labelled_dataset(workspace)
    study_rocs = {}
    if dataset.measurable_codes:
        study_rocs = workspace.cache.get_or_compute(
            _ROCS_CACHE,
            cache_key,
            lambda: compute_held_out_rocs(workspace, dataset, HeldOutModelSource(workspace, active_model_by_code)),
        )
    evaluations: dict[str, RocEvaluation | None] = {}
    for code, model_id in resolve_scoring_models(workspace, active_model_by_code).items():
        roc = study_rocs.get(code)
        if dataset.evaluation_counts[code].is_sufficient and roc is not None and roc.event_count:
            evaluations[code] = RocEvaluation(roc, dataset)
        elif is_starter_id(model_id):
            starter_roc = load_starter_rocs(decode_starter_version(model_id))[workspace.min_intensity][code]
            evaluations[code] = RocEvaluation(starter_roc, dataset=None)
        else:
            evaluations[code] = None
    return evaluations


def is_trained_on_evaluation_people(workspace: Workspace, code: str) -> bool:
    """Return whether `code` has enough labels for a curve, but its active model is withheld for some people."""
    withheld_codes = HeldOutModelSource(workspace).list_codes_withheld_for(ExclusionReason.TRAINED_ON_PERSON)
    return code in withheld_codes and code in get_labelled_dataset(workspace).measurable_codes


def compute_held_out_rocs(
    workspace: Workspace,
    dataset: LabelledDataset,
    source: HeldOutModelSource,
    compared_with: HeldOutModelSource | None = None,
    on_progress: ProgressCallback = ignore_progress,
) -> dict[str, RocHistogram]:
    """Return the ROC histogram of `source` on `dataset` for each code that both have.

    A face's codes that `compared_with` withholds are skipped too, so that two sources are measured on the same
    people. Actively sampled intervals count only for a code that has too few other labels.
    """
    rocs: dict[str, RocHistogram] = {}
    measurable_codes = set(dataset.measurable_codes)
    min_intensity = workspace.min_intensity
    for finished_count, face in enumerate(dataset.faces):
        on_progress(finished_count / len(dataset.faces))
        if not face.training_bounds.reviewed_mask.any():
            continue
        withheld_codes = set(source.list_withheld_codes(face.media_file.id, face.face_index))
        if compared_with is not None:
            withheld_codes.update(compared_with.list_withheld_codes(face.media_file.id, face.face_index))
        face_prediction = source.get_prediction(face.media_file, face.face_index)
        if face_prediction is None:
            continue
        predictions = face_prediction.expand_to_all_frames(len(face.evaluation_bounds.lower))
        for column, code in enumerate(face_prediction.codes):
            if code not in dataset.codes or code in withheld_codes:
                continue
            bounds = face.evaluation_bounds if code in measurable_codes else face.training_bounds
            if code not in rocs:
                rocs[code] = RocHistogram()
            rocs[code].add_face(
                face.person_id,
                bounds[:, dataset.codes.index(code)],
                min_intensity,
                predictions.probability[:, column],
                predictions.present[:, column],
            )
    return rocs


def compare_with_active_models(workspace: Workspace, stored_model: StoredModel) -> list[ModelComparison]:
    """Compare each code of `stored_model` with its active model, on the current labels. The result is cached."""
    candidate_model_by_code = dict.fromkeys(stored_model.training.codes, stored_model.id)
    cache_key = (
        tuple(candidate_model_by_code.items()),
        _get_dataset_revision(workspace),
        tuple(get_active_models(workspace).items()),
        tuple(list_custom_thresholds(workspace)),
    )
    return workspace.cache.get_or_compute(
        _COMPARISONS_CACHE,
        cache_key,
        lambda: compute_model_comparisons(workspace, get_labelled_dataset(workspace), candidate_model_by_code),
    )


def compute_model_comparisons(
    workspace: Workspace,
    dataset: LabelledDataset,
    candidate_model_by_code: Mapping[str, int],
    on_progress: ProgressCallback = ignore_progress,
) -> list[ModelComparison]:
    """Compare each code's candidate model with its active model, on people whom neither was trained on.

    A code is omitted if those people have no event of it.
    """
    active_model_by_code = get_active_models(workspace)
    active_source = HeldOutModelSource(workspace, active_model_by_code)
    candidate_source = HeldOutModelSource(workspace, candidate_model_by_code)
    active_rocs = compute_held_out_rocs(
        workspace, dataset, active_source, candidate_source, scale_progress(on_progress, 0, 0.3)
    )
    candidate_rocs = compute_held_out_rocs(
        workspace, dataset, candidate_source, active_source, scale_progress(on_progress, 0.3, 1)
    )
    return [
        _compare_rocs(code, active_model_by_code.get(code), active_rocs.get(code), candidate_rocs[code], dataset)
        for code in candidate_model_by_code
        if code in candidate_rocs and candidate_rocs[code].event_count
    ]


def _compare_rocs(
    code: str,
    active_model_id: int | None,
    active_roc: RocHistogram | None,
    candidate_roc: RocHistogram,
    dataset: LabelledDataset,
) -> ModelComparison:
    person_ids = [
        person_id
        for person_id in candidate_roc.confusion_counts_by_person
        if active_roc is None or person_id in active_roc.confusion_counts_by_person
    ]

    def stack_confusion_counts(roc: RocHistogram) -> np.ndarray:
        return np.array([roc.confusion_counts_by_person[person_id] for person_id in person_ids])

    training_counts = dataset.training_counts[code]
    evaluation_counts = dataset.evaluation_counts[code]
    is_actively_sampled = not evaluation_counts.is_sufficient and training_counts != evaluation_counts
    active_f1 = active_roc.model_operating_point.f1 if active_roc else None
    if training_counts.is_sufficient:
        active_counts = stack_confusion_counts(active_roc) if active_roc else None
        candidate_counts = stack_confusion_counts(candidate_roc)
        is_improvement = model_selection.is_improvement(active_counts, candidate_counts, is_actively_sampled)
        f1_after_selection = model_selection.compute_f1_after_selection(
            active_counts, candidate_counts, is_actively_sampled
        )
    else:
        is_improvement = False
        f1_after_selection = active_f1 or 0
    return ModelComparison(
        code=code,
        active_model_id=active_model_id,
        active_f1=active_f1,
        f1=candidate_roc.model_operating_point.f1,
        active_auc=_get_defined_auc(active_roc),
        auc=_get_defined_auc(candidate_roc),
        person_count=len(candidate_roc.people),
        event_count=candidate_roc.event_count,
        is_improvement=is_improvement,
        f1_after_selection=f1_after_selection,
        is_actively_sampled=is_actively_sampled,
        is_assisted=dataset.is_assisted,
    )


def _get_defined_auc(roc: RocHistogram | None) -> float | None:
    return None if roc is None or np.isnan(roc.auc) else roc.auc
