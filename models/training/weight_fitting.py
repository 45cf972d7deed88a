"""Fitting of the starter's linear weights.

Each scorer has relative weights, for a face's difference from its own neutral face over a time window, and single-frame
weights, for its difference from the average face.
"""

from functools import cache

import numpy as np
from sklearn.linear_model import Ridge

from aufeat.facs.codes import LATERALIZED_CODES, STARTER_CODES, get_face_region
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.features.vector import FEATURE_BLOCKS, FEATURE_COUNT, BlockProjection, get_feature_coordinates
from aufeat.learn.fitting import TrainingExamples, compute_target_intervals, create_component_lookup
from aufeat.learn.hyperparameters import Hyperparameters
from aufeat.learn.interval_ridge import IntervalRidge
from aufeat.learn.linear_scorer import LinearScorer
from models.training.datasets import (
    SCORING_WINDOW,
    PhotoDataset,
    RenderedClip,
    build_relative_examples,
    build_single_frame_examples,
)

# Rendered or synthetic skin generalizes to real skin less well than shape does, so the skin blocks have small scales.
RELATIVE_HYPERPARAMETERS = Hyperparameters(
    0.08,
    {
        "shape": BlockProjection(100, 1),
        "colour": BlockProjection(30, 0.05),
        "edges": BlockProjection(100, 0.3),
        "shading": BlockProjection(100, 0.2),
    },
)
SINGLE_FRAME_HYPERPARAMETERS = Hyperparameters(
    2.5,
    {
        "shape": BlockProjection(100, 1),
        "colour": BlockProjection(30, 0.05),
        "edges": BlockProjection(100, 0.25),
        "shading": BlockProjection(100, 0.17),
    },
)
ASYMMETRY_HYPERPARAMETERS = Hyperparameters(
    0.05, {"shape": BlockProjection(40, 1), "edges": BlockProjection(30, 0.3), "shading": BlockProjection(30, 0.3)}
)
# Above these mean-face heights, a fringe or a cap changes each block's features more than an AU does.
HAIRLINE_Y_BY_BLOCK = {"colour": -0.34, "edges": -0.43, "shading": -0.34}
INTERCEPT_SCALING = 3
# The side matters most where the AU is present, so other examples have this weight in the asymmetry fit.
ABSENT_AU_WEIGHT = 0.1
# One frame shows only that the eyes are closed. The time course distinguishes a blink from a closure.
BLINK_INDEX = STARTER_CODES.index("AU45")
EYE_CLOSURE_INDICES = [STARTER_CODES.index("AU43"), BLINK_INDEX]


def fit_scorer(clips: list[RenderedClip], photos: PhotoDataset) -> LinearScorer:
    """Fit the scorer of STARTER_CODES."""
    average_face = photos.neutral_vectors.mean(0)
    relative_weights, relative_bias = _fit_au_weights(build_relative_examples(clips, photos), RELATIVE_HYPERPARAMETERS)
    single_frame_weights, single_frame_bias = _fit_au_weights(
        build_single_frame_examples(clips, photos, average_face), SINGLE_FRAME_HYPERPARAMETERS
    )
    temporal_weights = np.tile(SCORING_WINDOW.centre_weights, (len(STARTER_CODES), 1))
    for index in EYE_CLOSURE_INDICES:
        temporal_weights[index], relative_bias[index] = _fit_temporal_weights(clips, relative_weights[index], index)
    # A single frame cannot show a blink.
    single_frame_weights[BLINK_INDEX] = 0
    single_frame_bias[BLINK_INDEX] = 0
    window_weights = temporal_weights[:, :, None] * relative_weights[:, None]
    weights = np.concatenate([window_weights, single_frame_weights[:, None]], axis=1)
    return LinearScorer(SCORING_WINDOW, average_face, weights, np.column_stack([relative_bias, single_frame_bias]))


def fit_asymmetry_scorer(clips: list[RenderedClip], photos: PhotoDataset) -> LinearScorer:
    """Fit the scorer of how much stronger each of LATERALIZED_CODES is on the subject's left. Mirroring negates it."""
    average_face = photos.neutral_vectors.mean(0)
    asymmetries = np.concatenate([clip.compute_asymmetries() for clip in clips])
    relative_weights = _fit_asymmetry_weights(build_relative_examples(clips, photos), asymmetries)
    # These are fitted separately, since a neutral face is asymmetric too.
    single_frame_weights = _fit_asymmetry_weights(build_single_frame_examples(clips, photos, average_face), asymmetries)
    window_weights = SCORING_WINDOW.centre_weights[:, None] * relative_weights[:, None]
    weights = np.concatenate([window_weights, single_frame_weights[:, None]], axis=1)
    return LinearScorer(SCORING_WINDOW, average_face, weights, np.zeros((len(LATERALIZED_CODES), 2), np.float32))


def fit_au_directions(clips: list[RenderedClip]) -> np.ndarray:
    """Return the change in the feature vector per unit of each AU's intensity, with shape (codes, features)."""
    examples = TrainingExamples.concatenate([clip.examples for clip in clips])
    return Ridge(1.0).fit(examples.bounds.lower.astype(np.float32), examples.inputs).coef_.T.astype(np.float32)


def _compute_below_hairline_mask() -> np.ndarray:
    mask = np.ones(FEATURE_COUNT, bool)
    for name, hairline_y in HAIRLINE_Y_BY_BLOCK.items():
        block = FEATURE_BLOCKS[name]
        mask[block] = get_feature_coordinates()[block, 1] > hairline_y
    return mask


def _merge_eye_closure_bounds(bounds: IntensityBounds) -> IntensityBounds:
    """Give both AU43 and AU45 the higher of their bounds."""
    lower = bounds.lower.copy()
    upper = bounds.upper.copy()
    for bound in (lower, upper):
        bound[:, EYE_CLOSURE_INDICES] = bound[:, EYE_CLOSURE_INDICES].max(1, keepdims=True)
    return IntensityBounds(lower, upper, bounds.reviewed_mask)


def _fit_au_weights(examples: TrainingExamples, hyperparameters: Hyperparameters) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights, with shape (codes, features), and the intercepts."""
    intervals, valid_mask = compute_target_intervals(_merge_eye_closure_bounds(examples.bounds))
    get_components = create_component_lookup(examples.inputs * _compute_below_hairline_mask(), hyperparameters)
    project_inputs = cache(lambda region: examples.inputs @ get_components(region))
    weights = np.zeros((len(STARTER_CODES), FEATURE_COUNT), np.float32)
    intercepts = np.zeros(len(STARTER_CODES), np.float32)
    for index, code in enumerate(STARTER_CODES):
        region = get_face_region(code)
        train_mask = valid_mask[:, index]
        inputs = project_inputs(region)[train_mask]
        targets = intervals[train_mask, index]
        sample_weights = examples.duration_seconds[train_mask]
        direction_model = IntervalRidge(hyperparameters.alpha, intercept_scaling=INTERCEPT_SCALING)
        direction = direction_model.fit(inputs, targets, sample_weights).coef_
        # The penalty that stabilizes the direction also shrinks every intensity, so the scale is refitted without it.
        scale_model = IntervalRidge(1e-3, intercept_scaling=INTERCEPT_SCALING)
        scale_model.fit((inputs @ direction)[:, None], targets, sample_weights)
        weights[index] = get_components(region) @ direction * scale_model.coef_
        intercepts[index] = scale_model.intercept_
    return weights, intercepts


def _fit_temporal_weights(
    clips: list[RenderedClip], feature_weights: np.ndarray, code_index: int
) -> tuple[np.ndarray, float]:
    """Return the weights of the window's coefficients, and the intercept, for the curve given by `feature_weights`."""
    coefficients = []
    for clip in clips:
        curve = clip.compute_neutral_differences() @ feature_weights
        coefficients.append(SCORING_WINDOW.transform(curve[:, None], clip.times, np.arange(len(curve)))[:, :, 0])
    intensities = np.concatenate([clip.tracked_intensities[:, code_index] for clip in clips])
    intervals, _ = compute_target_intervals(IntensityBounds.from_intensities(intensities))
    ridge = IntervalRidge(alpha=1, intercept_scaling=INTERCEPT_SCALING).fit(np.concatenate(coefficients), intervals)
    return ridge.coef_, ridge.intercept_


def _fit_asymmetry_weights(examples: TrainingExamples, rendered_asymmetries: np.ndarray) -> np.ndarray:
    """Return weights of shape (LATERALIZED_CODES, features). All `examples` after the rendered ones are symmetric."""
    asymmetries = np.pad(rendered_asymmetries, ((0, len(examples.inputs) - len(rendered_asymmetries)), (0, 0)))
    get_components = create_component_lookup(examples.inputs, ASYMMETRY_HYPERPARAMETERS, parity=-1)
    weights = []
    for code, targets in zip(LATERALIZED_CODES, asymmetries.T, strict=True):
        components = get_components(get_face_region(code))
        present_mask = examples.bounds.lower[:, STARTER_CODES.index(code)] > 0
        sample_weights = examples.duration_seconds * np.where(present_mask, 1, ABSENT_AU_WEIGHT)
        ridge = Ridge(ASYMMETRY_HYPERPARAMETERS.alpha, fit_intercept=False)
        ridge.fit(examples.inputs @ components, targets, sample_weights)
        weights.append(components @ ridge.coef_)
    return np.array(weights, np.float32)
