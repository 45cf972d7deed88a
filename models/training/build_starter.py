"""Rebuild the first starter, starter.npz, and its starter-roc.npz: python -m models.training.build_starter DATA [CACHE]

A released starter must not change, so save a model from other data or settings as a new version: see
`aufeat.inference.starters`.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from aufeat.facs.codes import MIN_INTENSITY_CHOICES, STARTER_CODES, get_face_region
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.inference.file_analysis import predict_faces
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.linear_scoring import compute_raw_scores, find_neutral_candidate
from aufeat.inference.starters import get_starter_files
from aufeat.learn.fitting import fit_calibration
from aufeat.learn.linear_model import FIRST_STARTER_VERSION, LinearModel, create_default_calibration
from aufeat.learn.linear_model_file import save_linear_model
from aufeat.learn.linear_scorer import LinearScorer
from aufeat.learn.neutral_face import NeutralFaceModel
from aufeat.learn.occlusion import OcclusionDetector
from aufeat.learn.roc import RocHistogram, save_rocs
from models.training.datasets import (
    PhotoDataset,
    RenderedClip,
    build_single_frame_examples,
    get_clip_path,
    get_photo_path,
)
from models.training.occlusion import OcclusionExamples, fit_occlusion_detector, generate_occlusion_examples
from models.training.split import DATA_SPLIT
from models.training.weight_fitting import fit_asymmetry_scorer, fit_au_directions, fit_scorer

FOLD_COUNT = 4
SECONDS_PER_FRAME = 0.04
# Most photos show few AUs, and the renders show many. In calibration, photos have these weights relative to renders.
CALIBRATION_SMILE_WEIGHT = 5
CALIBRATION_NEUTRAL_WEIGHT = 2
# An AU's resting intensity is this quantile of its estimates on neutral faces.
RESTING_QUANTILE = 0.9
LOWER_FACE_MASK = np.array([get_face_region(code) == "lower" for code in STARTER_CODES])
# Low brows and narrow eyes are more often a person's morphology than a curved mouth is.
NEUTRAL_FACE_MARGINS = np.where(LOWER_FACE_MASK, 0.5, 3.0)
# The unoccluded examples are every third rendered example, and each photo repeated five times.
UNOCCLUDED_EXAMPLE_STRIDE = 3
UNOCCLUDED_PHOTO_REPEATS = 5


class HeldOutScores(NamedTuple):
    """Scores from a model that was not fitted on these people. The first axis of each field is the example."""

    scores: np.ndarray
    neutral_confidence: np.ndarray
    duration_seconds: np.ndarray
    bounds: IntensityBounds


def load_rendered_clips(data_directory: Path, cache_directory: Path, subset: str) -> list[RenderedClip]:
    """Load the clips of `subset`, which is "development" or "test"."""
    people = tqdm(DATA_SPLIT["avatars"][subset], f"Tracking {subset} people")
    return [RenderedClip.load_clip(data_directory, cache_directory, person) for person in people]


def get_single_frame_parameters(scorer: LinearScorer) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, of shape (codes, features), and the bias that `scorer` uses without a neutral face."""
    return scorer.weights[:, -1], scorer.bias[:, 1]


def build_neutral_face_model(
    scorer: LinearScorer, au_directions: np.ndarray, resting_intensities: np.ndarray
) -> NeutralFaceModel:
    weights, bias = get_single_frame_parameters(scorer)
    bias = bias - weights @ scorer.average_face
    return NeutralFaceModel(weights.T, bias, au_directions, resting_intensities, NEUTRAL_FACE_MARGINS)


def fit_fold_scorers(clips: list[RenderedClip], photos: PhotoDataset) -> list[LinearScorer]:
    """Fit one scorer per fold, each without the people whose index modulo FOLD_COUNT is that fold."""
    scorers = []
    for fold in tqdm(range(FOLD_COUNT), "Cross-validating"):
        train_clips = [clip for index, clip in enumerate(clips) if index % FOLD_COUNT != fold]
        scorers.append(fit_scorer(train_clips, photos[np.arange(len(photos)) % FOLD_COUNT != fold]))
    return scorers


def estimate_resting_intensities(
    fold_scorers: list[LinearScorer], clips: list[RenderedClip], photos: PhotoDataset
) -> np.ndarray:
    """Return each AU's RESTING_QUANTILE on held-out neutral faces: the highest of photos, sessions and renders."""
    estimators = [build_neutral_face_model(scorer, np.empty(0), np.empty(0)) for scorer in fold_scorers]
    quantiles = []
    for neutral_vectors in (
        list(photos.neutral_vectors),
        list(photos.session_neutral_vectors),
        [clip.neutral_vector for clip in clips],
    ):
        intensities = [
            estimators[person_index % FOLD_COUNT].estimate_intensities(vectors)
            for person_index, vectors in enumerate(neutral_vectors)
        ]
        quantiles.append(np.quantile(np.vstack(intensities), RESTING_QUANTILE, axis=0))
    return np.max(quantiles, axis=0)


def score_fold(
    model: LinearModel, fold_scorer: LinearScorer, clips: list[RenderedClip], photos: PhotoDataset
) -> list[HeldOutScores]:
    """Score the videos and single frames of `clips` and `photos`, the people who were excluded from `fold_scorer`."""
    neutral_model = model.neutral_face_model
    fold_neutral_model = build_neutral_face_model(
        fold_scorer, neutral_model.au_directions, neutral_model.resting_intensities
    )
    fold_model = replace(model, scorer=fold_scorer, neutral_face_model=fold_neutral_model)
    results = []
    for clip in clips:
        neutral_face = fold_neutral_model.estimate_neutral_face(find_neutral_candidate(clip.face_track, fold_model))
        raw_scores = compute_raw_scores(clip.face_track, fold_model, neutral_face)
        scores = np.nan_to_num(fold_model.compute_adjusted_scores(raw_scores))
        confidence = np.full(len(scores), neutral_face.confidence)
        bounds = IntensityBounds.from_intensities(clip.tracked_intensities)
        results.append(HeldOutScores(scores, confidence, np.full(len(scores), SECONDS_PER_FRAME), bounds))
    examples = build_single_frame_examples(
        clips, photos, fold_scorer.average_face, CALIBRATION_SMILE_WEIGHT, CALIBRATION_NEUTRAL_WEIGHT
    )
    weights, bias = get_single_frame_parameters(fold_scorer)
    scores = examples.inputs @ weights.T + bias
    results.append(HeldOutScores(scores, examples.neutral_confidence, examples.duration_seconds, examples.bounds))
    return results


def calibrate_model(
    model: LinearModel, fold_scorers: list[LinearScorer], clips: list[RenderedClip], photos: PhotoDataset
) -> LinearModel:
    """Return `model` with a calibration and thresholds that are fitted on cross-validated scores."""
    results = []
    for fold, scorer in enumerate(fold_scorers):
        results += score_fold(model, scorer, clips[fold::FOLD_COUNT], photos[np.arange(fold, len(photos), FOLD_COUNT)])
    scores = np.concatenate([result.scores for result in results])
    confidence = np.concatenate([result.neutral_confidence for result in results])
    duration_seconds = np.concatenate([result.duration_seconds for result in results])
    bounds = IntensityBounds.concatenate([result.bounds for result in results])
    calibration = np.zeros_like(model.calibration)
    thresholds = np.zeros_like(model.thresholds)
    for intensity_index, min_intensity in enumerate(MIN_INTENSITY_CHOICES):
        present_mask = bounds.get_present_mask(min_intensity)
        for code_index, valid_mask in enumerate(bounds.get_measurable_mask(min_intensity).T):
            calibration[code_index, intensity_index], thresholds[code_index, intensity_index] = fit_calibration(
                scores[valid_mask, code_index],
                confidence[valid_mask],
                duration_seconds[valid_mask],
                present_mask[valid_mask, code_index],
                create_default_calibration(min_intensity),
            )
    return replace(model, calibration=calibration, thresholds=thresholds)


def build_occlusion_detector(
    data_directory: Path, cache_directory: Path, clips: list[RenderedClip], photos: PhotoDataset
) -> OcclusionDetector:
    cache_path = cache_directory / "occlusion-examples.npz"
    if not cache_path.exists():
        print("Generating occlusion examples")
        photo_paths = [
            get_photo_path(data_directory, expression, person)
            for expression in ("neutral", "smiling")
            for person in DATA_SPLIT["london"]["development"]
        ]
        clip_paths = [get_clip_path(data_directory, clip.person) for clip in clips]
        examples = generate_occlusion_examples(photo_paths, clip_paths)
        np.savez(cache_path, vectors=examples.vectors, coverage=examples.coverage)
    with np.load(cache_path) as arrays:
        examples = OcclusionExamples(arrays["vectors"], arrays["coverage"])
    unoccluded_vectors = [clip.examples.inputs[::UNOCCLUDED_EXAMPLE_STRIDE] + clip.neutral_vector for clip in clips]
    unoccluded_vectors += [photos.neutral_vectors, photos.smile_vectors] * UNOCCLUDED_PHOTO_REPEATS
    return fit_occlusion_detector(examples, np.concatenate(unoccluded_vectors))


def compute_roc_curves(model: LinearModel, clips: list[RenderedClip], min_intensity: int) -> dict[str, RocHistogram]:
    rocs = {code: RocHistogram() for code in STARTER_CODES}
    for clip in clips:
        face_prediction = predict_faces(clip.face_track.media_tracks, LinearPredictor(model), min_intensity)[0]
        predictions = face_prediction.expand_to_all_frames(len(clip.intensities))
        for index, code in enumerate(STARTER_CODES):
            bounds = IntensityBounds.from_intensities(clip.intensities[:, index])
            probability = predictions.probability[:, index]
            rocs[code].add_face(clip.person, bounds, min_intensity, probability, predictions.present[:, index])
    return rocs


def train_starter(data_directory: Path, cache_directory: Path) -> LinearModel:
    """Fit and calibrate the starter on the development people."""
    clips = load_rendered_clips(data_directory, cache_directory, "development")
    photos = PhotoDataset.load_photos(data_directory, cache_directory, DATA_SPLIT["london"]["development"])
    scorer = fit_scorer(clips, photos)
    fold_scorers = fit_fold_scorers(clips, photos)
    resting_intensities = estimate_resting_intensities(fold_scorers, clips, photos)
    uncalibrated_model = LinearModel(
        name="starter",
        codes=STARTER_CODES,
        neutral_face_model=build_neutral_face_model(scorer, fit_au_directions(clips), resting_intensities),
        occlusion_detector=build_occlusion_detector(data_directory, cache_directory, clips, photos),
        asymmetry_scorer=fit_asymmetry_scorer(clips, photos),
        scorer=scorer,
        ignores_speech=LOWER_FACE_MASK,
        calibration=np.zeros((len(STARTER_CODES), len(MIN_INTENSITY_CHOICES), 4)),
        thresholds=np.zeros((len(STARTER_CODES), len(MIN_INTENSITY_CHOICES))),
    )
    return calibrate_model(uncalibrated_model, fold_scorers, clips, photos)


# The matrices are small, so further BLAS threads would mostly wait for each other.
@threadpool_limits.wrap(1)
def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild starter.npz and starter-roc.npz.")
    parser.add_argument("data_directory", type=Path, help="the data sets, laid out as models/README.md describes")
    parser.add_argument("cache_directory", type=Path, nargs="?", help="stores tracks and examples between runs")
    arguments = parser.parse_args()
    output_files = get_starter_files(FIRST_STARTER_VERSION)
    with tempfile.TemporaryDirectory() as temp_directory:
        cache_directory = arguments.cache_directory or Path(temp_directory)
        model = train_starter(arguments.data_directory, cache_directory)
        save_linear_model(model, output_files.model_path)
        test_clips = load_rendered_clips(arguments.data_directory, cache_directory, "test")
        rocs = {intensity: compute_roc_curves(model, test_clips, intensity) for intensity in MIN_INTENSITY_CHOICES}
        save_rocs(rocs, output_files.roc_path)


if __name__ == "__main__":
    main()
