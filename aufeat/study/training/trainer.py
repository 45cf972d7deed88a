"""The training job, which fits a model to the study's labels."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aufeat.errors import InsufficientDataError
from aufeat.inference.linear_scoring import compute_training_inputs
from aufeat.learn import retraining
from aufeat.learn.fitting import TrainingExamples
from aufeat.learn.linear_model import RawScores
from aufeat.study.predictors import model_registry, predictions
from aufeat.study.predictors.training_metadata import TrainingFace, TrainingMetadata
from aufeat.study.storage.tables.annotations import history_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training import evaluation, messages
from aufeat.study.training.labelled_dataset import LabelledFace, build_labelled_dataset
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

MAX_EXAMPLE_COUNT = 8000
MIN_SAMPLE_SPACING_SECONDS = 0.1
"""Frames that are closer together than this are nearly redundant."""
STILL_DURATION_SECONDS = 0.5
"""The weight of a photo, as a duration of video."""


class WeightedTrainingFrames(NamedTuple):
    """The frames of one face that are used as training examples."""

    face: LabelledFace
    frame_indices: np.ndarray
    duration_seconds: np.ndarray
    """For each frame, the duration of video that it represents, which is its weight."""


def train_model(workspace: Workspace, on_progress: ProgressCallback = ignore_progress, seed: int = 0) -> int:
    """Train and store a model, compare it with the active models, and return its id. It is not adopted.

    Training always starts from the starter and uses all labels, so the result does not depend on earlier adoptions.
    `seed` assigns people to folds. Raise InsufficientDataError if no code has enough labels.
    """
    history_id = history_table.get_last_history_id(workspace)
    dataset = build_labelled_dataset(workspace)
    min_intensity = workspace.min_intensity
    codes = dataset.trainable_codes
    if not codes:
        raise InsufficientDataError(
            f"There is too little to retrain on. {messages.DATA_REQUIREMENT_MESSAGE} "
            f"{messages.format_next_step_advice(dataset)}"
        )
    sample = _sample_frames(dataset.faces, [dataset.codes.index(code) for code in codes])
    fold_by_person_id = retraining.assign_folds({sampled.face.person_id for sampled in sample}, seed)
    example_folds = np.concatenate(
        [np.full(len(sampled.frame_indices), fold_by_person_id[sampled.face.person_id]) for sampled in sample]
    )
    training_set = build_training_set(workspace, sample, scale_progress(on_progress, 0, 0.2))
    hyperparameters = replace(retraining.DEFAULT_HYPERPARAMETERS, seed=seed)
    retrained = retraining.retrain_model(
        model_registry.load_retraining_base(workspace).add_codes(dataset.codes),
        replace(training_set, fold=example_folds),
        codes,
        min_intensity,
        hyperparameters,
        scale_progress(on_progress, 0.2, 0.75),
    )
    people_per_fold = len(fold_by_person_id) / len(retrained.fold_models)
    metadata = TrainingMetadata(
        codes=codes,
        min_intensity=min_intensity,
        data_description=messages.describe_dataset(dataset),
        hyperparameters=hyperparameters,
        faces=[_create_training_face(sampled.face, fold_by_person_id) for sampled in sample],
        seed=seed,
        labels_digest=_compute_labels_digest(sample),
        learning_curves={
            code: [(fold_count * people_per_fold, f1) for fold_count, f1 in enumerate(f1_values)]
            for code, f1_values in retrained.learning_curves.items()
        },
    )
    model_id = model_registry.add_model(workspace, retrained.model, retrained.fold_models, history_id, metadata)
    comparisons = evaluation.compute_model_comparisons(
        workspace, dataset, dict.fromkeys(codes, model_id), scale_progress(on_progress, 0.75, 1)
    )
    model_registry.save_comparisons(workspace, model_id, comparisons)
    return model_id


def build_training_set(
    workspace: Workspace, sample: Sequence[WeightedTrainingFrames], on_progress: ProgressCallback = ignore_progress
) -> retraining.TrainingSet:
    """Return the inputs, targets and starter's scores for the frames in `sample`. Every example is in fold 0."""
    base_model = model_registry.load_retraining_base(workspace)
    examples_by_face = []
    scores_by_face = []
    for finished_count, (face, frame_indices, duration_seconds) in enumerate(sample):
        on_progress(finished_count / len(sample))
        track = face.media_file.get_face_track(face.face_index)
        neutral_face = predictions.get_neutral_face(workspace, face.media_file, face.face_index, base_model)
        examples_by_face.append(
            TrainingExamples(
                inputs=compute_training_inputs(track, base_model.scorer, neutral_face, frame_indices),
                neutral_confidence=np.full(len(frame_indices), neutral_face.confidence),
                duration_seconds=duration_seconds,
                bounds=face.training_bounds[frame_indices],
            )
        )
        track_scores = predictions.get_raw_scores(face.media_file, face.face_index, base_model, neutral_face)
        scores_by_face.append(track_scores[np.searchsorted(track.frame_indices, frame_indices)])
    examples = TrainingExamples.concatenate(examples_by_face)
    base_scores = RawScores.concatenate(scores_by_face).pad_columns(examples.bounds.lower.shape[1])
    return retraining.TrainingSet(examples, base_scores, np.zeros(len(examples.inputs), int))


def has_edits_since_training(workspace: Workspace, stored_model: model_registry.StoredModel) -> bool:
    """Return whether `stored_model` was trained in this study, and labels have been edited since."""
    return not stored_model.is_imported and stored_model.history_id < history_table.get_last_history_id(workspace)


def _create_training_face(face: LabelledFace, fold_by_person_id: Mapping[int, int]) -> TrainingFace:
    return TrainingFace(
        face.media_file.content_hash,
        face.media_file.encoded_face_reassignments,
        face.face_index,
        face.person_id,
        fold_by_person_id[face.person_id],
    )


def _compute_labels_digest(sample: Sequence[WeightedTrainingFrames]) -> str:
    """Return a digest of what the labels say about every frame of the sampled faces."""
    digest = hashlib.sha256()
    for face, _, _ in sample:
        for array in face.evaluation_bounds.lower, face.evaluation_bounds.upper, face.training_bounds.reviewed_mask:
            digest.update(array.tobytes())
    return digest.hexdigest()


def _sample_frames(faces: Sequence[LabelledFace], code_columns: list[int]) -> list[WeightedTrainingFrames]:
    """Select about MAX_EXAMPLE_COUNT at most of the frames that are coded for `code_columns`.

    Each selected frame is weighted by its duration divided by its inclusion probability.
    """
    coded_faces = [_select_coded_frames(face, code_columns) for face in faces]
    duration_seconds = np.concatenate([coded.duration_seconds for coded in coded_faces])
    labelled_mask = np.concatenate(
        [coded.face.evaluation_bounds.lower[coded.frame_indices][:, code_columns] > 0 for coded in coded_faces]
    )
    probabilities = _compute_inclusion_probabilities(duration_seconds, labelled_mask)
    # Systematic sampling, which is evenly spread and deterministic.
    selected_mask = np.diff(np.floor(np.cumsum(probabilities) + 0.5), prepend=0) > 0
    split_indices = np.cumsum([len(coded.frame_indices) for coded in coded_faces])[:-1]
    masks_by_face = np.split(selected_mask, split_indices)
    weights_by_face = np.split(duration_seconds / probabilities, split_indices)
    sample = []
    for coded, face_mask, weights in zip(coded_faces, masks_by_face, weights_by_face, strict=True):
        if not len(coded.frame_indices):
            continue
        if not face_mask.any():
            face_mask[0] = True  # Otherwise a fold could be empty.
        sample.append(WeightedTrainingFrames(coded.face, coded.frame_indices[face_mask], weights[face_mask]))
    return sample


def _select_coded_frames(face: LabelledFace, code_columns: list[int]) -> WeightedTrainingFrames:
    """Return all tracked frames of `face` that a coder has labelled or reviewed for any of `code_columns`."""
    track = face.media_file.get_face_track(face.face_index)
    coded_mask = face.evaluation_bounds.coded_mask[track.frame_indices][:, code_columns].any(axis=1)
    frame_indices = track.frame_indices[coded_mask]
    times = track.media_tracks.times
    frame_durations = np.gradient(times) if len(times) > 1 else np.array([STILL_DURATION_SECONDS])
    return WeightedTrainingFrames(face, frame_indices, frame_durations[frame_indices])


def _compute_inclusion_probabilities(duration_seconds: np.ndarray, labelled_mask: np.ndarray) -> np.ndarray:
    """Return each frame's probability of being sampled. `labelled_mask` has the shape (frames, codes).

    Beyond MAX_EXAMPLE_COUNT, half of the examples are divided equally among the codes, so that rare ones are kept.
    """
    uniform_probabilities = np.minimum(1, duration_seconds / MIN_SAMPLE_SPACING_SECONDS)
    if uniform_probabilities.sum() <= MAX_EXAMPLE_COUNT:
        return uniform_probabilities
    rarity = labelled_mask @ (1 / np.maximum(labelled_mask.sum(axis=0), 1))
    mixture = uniform_probabilities / uniform_probabilities.sum() + rarity / rarity.sum()
    return np.minimum(uniform_probabilities, MAX_EXAMPLE_COUNT / 2 * mixture)
