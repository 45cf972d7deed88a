"""Evaluate a recipe on a study's reviewed frames with held-out people, and train the colour paper's model for use."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from aufeat.errors import AlreadyExistsError, InsufficientDataError, InvalidInputError
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.inference.starters import get_starter_files
from aufeat.learn import retraining
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.linear_model_file import load_linear_model
from aufeat.papers.colour import COLOUR_WINDOW, ColourFrames, ColourModel, fit_colour_model
from aufeat.papers.colour_model_file import save_colour_model
from aufeat.reports.experiment_result import ExperimentResult
from aufeat.study.experiments import au_metrics, presentation, sampling
from aufeat.study.experiments.request import ExperimentRequest
from aufeat.study.experiments.sampling import SampledFrames
from aufeat.study.experiments.skin_tones import compare_skin_tones
from aufeat.study.library import media_files
from aufeat.study.predictors import colour_model, model_registry
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training import labelled_dataset, trainer
from aufeat.study.training.labelled_dataset import LabelledDataset
from aufeat.study.training.messages import DATA_REQUIREMENT_MESSAGE
from aufeat.utils.files import write_atomically
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

MAX_FOLD_COUNT = 10
# Sampling down to these limits bounds the kernel methods' memory and time for any study.
MAX_FRAMES = 6000
MAX_PAPER_TRAINING_FRAMES = 2000


@dataclass(frozen=True)
class _FoldPredictions:
    """The predictions for one fold's test frames, with a column for every code of the data set."""

    probability: np.ndarray
    present_mask: np.ndarray
    intensity: np.ndarray
    features: np.ndarray
    """Shape (frames, features): the classifier's inputs."""
    basis_count: int | None = None
    """The number of window bases that the paper recipe selected."""


_FoldRunner = Callable[[np.ndarray, np.ndarray], _FoldPredictions]
"""Takes a training mask and a test mask over the sampled frames."""


def run_experiment(
    workspace: Workspace, request: ExperimentRequest, on_progress: ProgressCallback = ignore_progress
) -> ExperimentResult:
    """Train and test the recipe of `request`. No model of the study changes.

    Raises InsufficientDataError if a code has too few labels, or `request.test_query` leaves no usable split.
    """
    dataset = labelled_dataset.build_labelled_dataset(workspace)
    codes = _select_codes(workspace, dataset, request)
    code_indices = [dataset.codes.index(code) for code in codes]
    test_media_ids = _find_test_media_ids(workspace, request)
    sample = sampling.sample_reviewed_frames(dataset.faces, code_indices, test_media_ids, MAX_FRAMES)
    bounds = sampling.concatenate_bounds(sample)
    frames = sampling.read_colour_frames(sample, COLOUR_WINDOW.basis_count if request.recipe == "paper" else 0)
    splits = _build_splits(request, sample, frames.person_ids, test_media_ids)
    min_intensity = workspace.min_intensity
    if request.recipe == "paper":
        run_fold = _create_colour_runner(request, frames, bounds[:, code_indices], codes, dataset.codes, min_intensity)
    else:
        run_fold = _create_linear_runner(workspace, request, sample, frames.person_ids, codes, dataset.codes)

    probability = np.full(bounds.lower.shape, np.nan)
    intensity = np.full(bounds.lower.shape, np.nan)
    present_mask = np.zeros(bounds.lower.shape, bool)
    tested_mask = np.zeros(len(frames.person_ids), bool)
    fold_basis_counts = []
    for fold_index, (train_mask, test_mask) in enumerate(splits):
        scale_progress(on_progress, 0.05, 1)(fold_index / len(splits))
        fold = run_fold(train_mask, test_mask)
        probability[test_mask] = fold.probability
        intensity[test_mask] = fold.intensity
        present_mask[test_mask] = fold.present_mask
        tested_mask |= test_mask
        if fold.basis_count is not None:
            fold_basis_counts.append(fold.basis_count)

    predictions = au_metrics.HeldOutPredictions(
        codes=dataset.codes,
        min_intensity=min_intensity,
        bounds=bounds[tested_mask],
        person_ids=frames.person_ids[tested_mask],
        patch_colours=frames.colours[tested_mask],
        probability=probability[tested_mask],
        present_mask=present_mask[tested_mask],
        intensity=intensity[tested_mask],
    )
    people = au_metrics.compute_person_outcomes(predictions, codes)
    return presentation.build_au_result(
        description=presentation.describe_au_experiment(request, dataset, len(splits), predictions.person_ids),
        code_metrics=[au_metrics.compute_code_metrics(predictions, code) for code in codes],
        people=people,
        skin_tones=compare_skin_tones(people),
        fold_basis_counts=fold_basis_counts,
        # Each fold has its own feature space, so only the last fold is plotted.
        feature_projection=_project_features(fold.features),
        presence_signs=bounds[test_mask].get_presence_signs(min_intensity)[:, code_indices],
    )


def train_colour_model(
    workspace: Workspace,
    request: ExperimentRequest,
    output_path: Path | None,
    should_keep_model: bool,
    on_progress: ProgressCallback = ignore_progress,
) -> str:
    """Train the paper recipe on all people, and return a description of the model.

    The model is written to `output_path`, if given, which must not exist. With `should_keep_model` it also replaces
    the study's colour model, and scores the library.
    """
    if output_path and output_path.exists():
        raise AlreadyExistsError(f"{output_path} is there already. Choose another name.")
    training_fraction = 0.7 if should_keep_model else 1
    with write_atomically(output_path) if output_path else nullcontext() as temp_path:
        if temp_path:
            temp_path.touch()  # An unwritable directory must fail before the training, not after it.
        model, description, media_ids = _fit_on_all_people(
            workspace, request, scale_progress(on_progress, 0, training_fraction)
        )
        if temp_path:
            save_colour_model(model, temp_path)
        if should_keep_model:
            colour_model.store_colour_model(workspace, model, description, media_ids)
    if should_keep_model:
        colour_model.precompute_library_scores(workspace, scale_progress(on_progress, training_fraction, 1))
    return description


def _fit_on_all_people(
    workspace: Workspace, request: ExperimentRequest, on_progress: ProgressCallback
) -> tuple[ColourModel, str, set[int]]:
    """Return a colour model, its description, and the ids of the media files that it was trained on."""
    dataset = labelled_dataset.build_labelled_dataset(workspace)
    codes = _select_codes(workspace, dataset, request)
    code_indices = [dataset.codes.index(code) for code in codes]
    sample = sampling.sample_reviewed_frames(dataset.faces, code_indices, (), MAX_PAPER_TRAINING_FRAMES)
    frames = sampling.read_colour_frames(sample, COLOUR_WINDOW.basis_count)
    model = fit_colour_model(
        frames,
        sampling.concatenate_bounds(sample)[:, code_indices],
        codes,
        workspace.min_intensity,
        request.classifier,
        on_progress=scale_progress(on_progress, 0.1, 1),
    )
    if not model.presence_heads:
        raise InsufficientDataError(
            f"{', '.join(codes)}: too rare among the reviewed frames to train on. Code more of it."
        )
    description = presentation.describe_colour_model(model, codes, dataset, frames.person_ids)
    return model, description, {face.media_file.id for face, _ in sample}


def _load_starter(workspace: Workspace) -> LinearModel:
    """Return the starter that the study's retraining corrects, without the study's custom thresholds."""
    starter_version = model_registry.load_retraining_base(workspace).starter_version
    return load_linear_model(get_starter_files(starter_version).model_path)


def _select_codes(workspace: Workspace, dataset: LabelledDataset, request: ExperimentRequest) -> list[str]:
    """Return the requested codes, or by default all that have enough labels and that the recipe can score."""
    scorable_codes = dataset.measurable_codes
    if request.recipe == "starter":
        starter_codes = _load_starter(workspace).codes
        scorable_codes = [code for code in scorable_codes if code in starter_codes]
    requirement = f"{DATA_REQUIREMENT_MESSAGE} Frames that the review queue selected do not count."
    for code in request.codes:
        if code not in dataset.measurable_codes:
            raise InsufficientDataError(f"{code} needs more labels. {requirement}")
        if code not in scorable_codes:
            raise InvalidInputError(f"The starter does not score {code}. Choose another recipe.")
    if not scorable_codes:
        raise InsufficientDataError(f"Every AU needs more labels. {requirement}")
    return request.codes or scorable_codes


def _find_test_media_ids(workspace: Workspace, request: ExperimentRequest) -> set[int]:
    if not request.test_query:
        return set()
    return {media_file.id for media_file in media_files.search_media_files(workspace, request.test_query)}


def _build_splits(
    request: ExperimentRequest, sample: Sequence[SampledFrames], person_ids: np.ndarray, test_media_ids: Collection[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each fold's training mask and test mask over the sampled frames. No person is in both."""
    if not request.test_query:
        _, person_indices = np.unique(person_ids, return_inverse=True)
        fold_indices = person_indices % MAX_FOLD_COUNT
        return [(fold_indices != index, fold_indices == index) for index in np.unique(fold_indices)]
    test_mask = np.concatenate(
        [np.full(len(frame_indices), face.media_file.id in test_media_ids) for face, frame_indices in sample]
    )
    train_mask = ~np.isin(person_ids, person_ids[test_mask])
    lacks_training_people = request.recipe != "starter" and len(set(person_ids[train_mask])) < 2
    if not test_mask.any() or lacks_training_people:
        raise InsufficientDataError(
            f"The test name “{request.test_query}” must match some coded files or people, and leave two other people "
            "to train on."
        )
    return [(train_mask, test_mask)]


def _create_colour_runner(
    request: ExperimentRequest,
    frames: ColourFrames,
    bounds: IntensityBounds,
    codes: list[str],
    output_codes: tuple[str, ...],
    min_intensity: int,
) -> _FoldRunner:
    """Return the runner of the paper recipe, which trains on `codes`, the columns of `bounds`."""

    def run_fold(train_mask: np.ndarray, test_mask: np.ndarray) -> _FoldPredictions:
        train_indices = np.flatnonzero(train_mask)
        train_indices = train_indices[sampling.select_random_indices(len(train_indices), MAX_PAPER_TRAINING_FRAMES)]
        model = fit_colour_model(
            frames[train_indices],
            bounds[train_indices],
            codes,
            min_intensity,
            request.classifier,
            request.ablation,
            should_support_stills=bool(frames.is_still[test_mask].any()),
        )
        predictions = model.predict(frames[test_mask], output_codes)
        return _FoldPredictions(
            predictions.probability,
            predictions.present_mask,
            predictions.intensity,
            predictions.features,
            model.transformer.basis_count_,
        )

    return run_fold


def _create_linear_runner(
    workspace: Workspace,
    request: ExperimentRequest,
    sample: Sequence[SampledFrames],
    person_ids: np.ndarray,
    codes: list[str],
    output_codes: tuple[str, ...],
) -> _FoldRunner:
    """Return the runner of the starter recipe, or of the default recipe, which retrains the starter on `codes`."""
    starter = _load_starter(workspace).add_codes(output_codes)
    weighted_sample = []
    for face, frame_indices in sample:
        seconds = trainer.STILL_DURATION_SECONDS if face.media_file.is_still else trainer.MIN_SAMPLE_SPACING_SECONDS
        # Training uses the same unbiased labels as testing.
        reviewed_face = replace(face, training_bounds=face.evaluation_bounds)
        weighted_sample.append(
            trainer.WeightedTrainingFrames(reviewed_face, frame_indices, np.full(len(frame_indices), seconds))
        )
    sampled_set = trainer.build_training_set(workspace, weighted_sample)

    def run_fold(train_mask: np.ndarray, test_mask: np.ndarray) -> _FoldPredictions:
        test_set = sampled_set[test_mask]
        model = starter
        scores = test_set.scores
        if request.recipe == "default":
            inner_folds = retraining.assign_folds(set(person_ids[train_mask]))
            fold_indices = np.array([inner_folds[person_id] for person_id in person_ids[train_mask]])
            train_set = replace(sampled_set[train_mask], fold=fold_indices)
            model, scores = retraining.retrain_and_score(starter, train_set, codes, workspace.min_intensity, test_set)
        predictions = model.predict(scores, test_set.examples.neutral_confidence, workspace.min_intensity)
        return _FoldPredictions(
            predictions.probability, predictions.present, predictions.intensity, test_set.examples.inputs
        )

    return run_fold


def _project_features(features: np.ndarray) -> np.ndarray:
    """Return the first two principal components of `features`, or zeros if there are too few frames or features."""
    if min(features.shape) <= 2:
        return np.zeros((len(features), 2))
    return PCA(2, random_state=0).fit_transform(features)
