"""Train a classifier of whole clips, cross-validate it by person, and predict the classes of the other clips."""

from collections.abc import Sequence

import numpy as np

from aufeat.errors import InsufficientDataError
from aufeat.features.frequency import compute_frequency_histograms
from aufeat.inference.linear_scoring import compute_mean_vector
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.papers import clip_classifiers
from aufeat.reports.experiment_result import ExperimentResult
from aufeat.study.experiments import presentation
from aufeat.study.experiments.clip_metrics import compute_clip_metrics
from aufeat.study.experiments.presentation import ClipRemark
from aufeat.study.experiments.request import validate_choice
from aufeat.study.library import clip_classes
from aufeat.study.library.clip_classes import ClassifiedClip
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import predictions
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress

RECIPES = ("default", "paper")
# With at most this many people, each fold holds out one person.
MAX_FOLD_COUNT = 50
# The score of a class that a fold's training set lacks, and the lower limit of all scores.
MIN_CLASS_SCORE = -1e3


def run_clip_experiment(
    workspace: Workspace, recipe: str = "default", on_progress: ProgressCallback = ignore_progress
) -> ExperimentResult:
    """Cross-validate `recipe` on the clips that have a class and a named person, and store every clip's prediction.

    Raises InsufficientDataError unless there are two or more classes, each with clips of two named people.
    """
    validate_choice("recipe", recipe, RECIPES)
    clips = clip_classes.list_clips(workspace)
    features = _extract_all_features(workspace, clips, recipe, scale_progress(on_progress, 0, 0.4))
    usable_clips = [clip for clip in clips if clip.media_file.id in features]
    training_clips = [clip for clip in usable_clips if clip.assigned_class and clip.person_id]
    other_clips = [clip for clip in usable_clips if not (clip.assigned_class and clip.person_id)]
    class_names = sorted({clip.assigned_class for clip in training_clips if clip.assigned_class})
    _validate_classes(class_names, training_clips)

    X = np.array([features[clip.media_file.id] for clip in training_clips])
    y = np.array([class_names.index(str(clip.assigned_class)) for clip in training_clips])
    person_ids, person_indices = np.unique(np.array([clip.person_id for clip in training_clips]), return_inverse=True)
    fold_count = min(len(person_ids), MAX_FOLD_COUNT)
    scores = _cross_validate(recipe, X, y, person_indices % fold_count, scale_progress(on_progress, 0.4, 1))

    predicted_classes: dict[int, tuple[str | None, str]] = {
        clip.media_file.id: (None, ClipRemark.TOO_FEW_FACE_FRAMES) for clip in clips
    }
    for clip, class_index in zip(training_clips, scores.argmax(1), strict=True):
        predicted_classes[clip.media_file.id] = class_names[class_index], ClipRemark.HELD_OUT
    if other_clips:
        X_other = np.array([features[clip.media_file.id] for clip in other_clips])
        other_scores = _fit_and_score(recipe, X, y, X_other, len(class_names))
        for clip, class_index in zip(other_clips, other_scores.argmax(1), strict=True):
            remark = ClipRemark.UNNAMED_PERSON if clip.assigned_class else ClipRemark.NONE
            predicted_classes[clip.media_file.id] = class_names[class_index], remark
    clip_classes.save_predicted_classes(workspace, predicted_classes)

    description = presentation.describe_clip_experiment(
        recipe=recipe,
        clip_count=len(training_clips),
        person_count=len(person_ids),
        fold_count=fold_count,
        accepted_count=sum(bool(clip.is_accepted_prediction) for clip in training_clips),
        excluded_count=sum(bool(clip.assigned_class) for clip in clips) - len(training_clips),
    )
    return presentation.build_clip_result(description, compute_clip_metrics(class_names, y, scores))


def _validate_classes(class_names: Sequence[str], training_clips: Sequence[ClassifiedClip]) -> None:
    requirement = "Training needs two classes, each with clips of two named people."
    if len(class_names) < 2:
        raise InsufficientDataError(requirement)
    for class_name in class_names:
        if len({clip.person_id for clip in training_clips if clip.assigned_class == class_name}) < 2:
            raise InsufficientDataError(f"{requirement} “{class_name}” has one.")


def _extract_all_features(
    workspace: Workspace, clips: Sequence[ClassifiedClip], recipe: str, on_progress: ProgressCallback
) -> dict[int, np.ndarray]:
    """Return the features of each clip's first face by media id, omitting clips in which it is too rarely visible."""
    features = {}
    for index, clip in enumerate(clips):
        on_progress(index / len(clips))
        media_file = clip.media_file
        if not media_file.face_indices:
            continue
        min_frame_count = clip_classifiers.MIN_FACE_FRACTION * (media_file.frame_count or 1)
        if recipe == "paper":
            clip_features = _extract_frequency_features(media_file, min_frame_count)
        else:
            clip_features = _extract_pooled_features(workspace, media_file, min_frame_count)
        if clip_features is not None:
            features[media_file.id] = clip_features
    return features


def _extract_frequency_features(media_file: MediaFile, min_frame_count: float) -> np.ndarray | None:
    track = media_file.get_face_track(media_file.face_indices[0])
    if len(track.frame_indices) < min_frame_count:
        return None
    times = track.media_tracks.times[track.frame_indices]
    return compute_frequency_histograms(track.read_values(lambda rows: rows.cell_means), times)


def _extract_pooled_features(workspace: Workspace, media_file: MediaFile, min_frame_count: float) -> np.ndarray | None:
    face_index = media_file.face_indices[0]
    # A retrained model may have been trained on the held-out people, so the starter supplies the AU scores.
    model = load_linear_starter()
    neutral_face = predictions.get_neutral_face(workspace, media_file, face_index, model)
    scores = predictions.get_raw_scores(media_file, face_index, model, neutral_face)
    # A hand at the mouth may be the behaviour of interest, so only wholly occluded frames are excluded.
    visible_mask = ~scores.occluded.all(1)
    if visible_mask.sum() < min_frame_count:
        return None
    track = media_file.get_face_track(face_index)
    frame_indices = track.frame_indices[visible_mask]
    au_scores = scores.au_scores[visible_mask]
    active_frames = frame_indices[clip_classifiers.select_most_active_frames(au_scores)]
    displacement = compute_mean_vector(track, active_frames) - neutral_face.vector
    head_pose = track.read_values(lambda rows: rows.head_pose)[visible_mask].astype(np.float32)
    return clip_classifiers.pool_clip_features(
        displacement, au_scores, head_pose, track.media_tracks.times[frame_indices]
    )


def _cross_validate(
    recipe: str, X: np.ndarray, y: np.ndarray, fold_indices: np.ndarray, on_progress: ProgressCallback
) -> np.ndarray:
    """Return each clip's class scores from a classifier that was trained on the other folds."""
    class_count = y.max() + 1
    fold_count = fold_indices.max() + 1
    scores = np.empty((len(y), class_count))
    for fold_index in range(fold_count):
        on_progress(fold_index / fold_count)
        test_mask = fold_indices == fold_index
        scores[test_mask] = _fit_and_score(recipe, X[~test_mask], y[~test_mask], X[test_mask], class_count)
    return scores


def _fit_and_score(
    recipe: str, X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray, class_count: int
) -> np.ndarray:
    """Return scores of shape (test clips, `class_count`): log probabilities, or else one-vs-rest margins."""
    classifier = clip_classifiers.build_clip_classifier(recipe).fit(X_train, y_train)
    if hasattr(classifier, "predict_log_proba"):
        outputs = classifier.predict_log_proba(X_test)
    else:
        outputs = classifier.decision_function(X_test)
    if outputs.ndim == 1:
        outputs = np.column_stack([-outputs, outputs])
    scores = np.full((len(X_test), class_count), MIN_CLASS_SCORE)
    scores[:, classifier.classes_] = np.maximum(outputs, MIN_CLASS_SCORE)
    return scores
