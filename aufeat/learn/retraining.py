"""Adaptation of a linear model to a study's labels, with a held-out fold model for each fold of people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from aufeat.facs.codes import MIN_INTENSITY_CHOICES, FaceRegion, get_face_region
from aufeat.features.vector import FEATURE_COUNT, BlockProjection
from aufeat.learn.fitting import (
    TrainingExamples,
    compute_best_f1,
    compute_target_intervals,
    create_component_lookup,
    fit_calibration,
)
from aufeat.learn.hyperparameters import Hyperparameters
from aufeat.learn.interval_ridge import IntervalRidge
from aufeat.learn.linear_model import LinearModel, RawScores
from aufeat.learn.roc import compute_weighted_auc
from aufeat.utils.progress import ProgressCallback, ignore_progress

FOLD_COUNT = 4
DEFAULT_HYPERPARAMETERS = Hyperparameters(
    alpha=0.1,
    blocks={
        "shape": BlockProjection(30, 1),
        "colour": BlockProjection(20, 0.35),
        "edges": BlockProjection(25, 0.5),
        "shading": BlockProjection(25, 0.5),
    },
)
# The scale of the base model's scores as regressors, beside the features. Recombining them needs few labels.
BASE_SCORE_SCALE = 0.1
# The fractions of a correction that may be applied. Selection among them on a few people is noisy, and on the
# development set the default did better. So another strength must gain this much AUC per unit of difference from it.
CORRECTION_STRENGTHS = np.array([0, 0.25, 0.5, 0.75, 1])
DEFAULT_CORRECTION_STRENGTH = 0.5
STRENGTH_AUC_PENALTY = 0.04


@dataclass(frozen=True)
class TrainingSet:
    """Labelled frames, with the base model's scores and the fold of each frame."""

    examples: TrainingExamples
    scores: RawScores
    fold: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "TrainingSet":
        return TrainingSet(self.examples[rows], self.scores[rows], self.fold[rows])


@dataclass(frozen=True)
class ScoreCorrection:
    """A linear term that is added to each code's score."""

    score_weights: np.ndarray
    """Shape (codes, codes): the weights of the base model's scores."""
    feature_weights: np.ndarray
    """Shape (codes, features)."""
    intercepts: np.ndarray

    def predict(self, training_set: TrainingSet) -> np.ndarray:
        """Return the correction of every frame and code of `training_set`."""
        score_term = training_set.scores.au_scores @ self.score_weights.T
        return score_term + training_set.examples.inputs @ self.feature_weights.T + self.intercepts


class RetrainedModels(NamedTuple):
    model: LinearModel
    fold_models: list[LinearModel]
    """For each fold, the model that was trained and calibrated without its people."""
    learning_curves: dict[str, list[float]]
    """For each code, the best held-out F1 after training on no fold, one fold, and so on."""


class _CorrectionFit(NamedTuple):
    model: LinearModel
    """The base model, with `ignores_speech` refitted."""
    correction: ScoreCorrection
    corrections: np.ndarray
    """`correction.predict` on the whole training set, including the folds that it was not fitted on."""


def assign_folds(people: Iterable[int], seed: int = 0) -> dict[int, int]:
    """Return a random, balanced fold for each person id in `people`."""
    shuffled_people = np.random.default_rng(seed).permutation(sorted(people)).tolist()
    return {person_id: index % FOLD_COUNT for index, person_id in enumerate(shuffled_people)}


def retrain_model(
    base: LinearModel,
    training_set: TrainingSet,
    codes: Sequence[str],
    min_intensity: int,
    hyperparameters: Hyperparameters = DEFAULT_HYPERPARAMETERS,
    on_progress: ProgressCallback = ignore_progress,
) -> RetrainedModels:
    """Retrain `codes` of `base`. The bounds in `training_set` must have been computed at `min_intensity`."""
    trainer = _NestedTrainer(base, training_set, codes, min_intensity, hyperparameters)
    folds = trainer.folds
    exclusions = [frozenset(subset) for size in range(len(folds)) for subset in combinations(folds, size)]
    for index, excluded_folds in enumerate(exclusions):
        on_progress(index / len(exclusions))
        trainer.get_fit(excluded_folds)
    model, strengths = trainer.build_model(frozenset())
    fold_models = [trainer.build_model(frozenset([fold]))[0] for fold in folds]
    return RetrainedModels(model, fold_models, trainer.compute_learning_curves(strengths, min_intensity))


def retrain_and_score(
    base: LinearModel, training_set: TrainingSet, codes: Sequence[str], min_intensity: int, test_set: TrainingSet
) -> tuple[LinearModel, RawScores]:
    """Retrain `codes` of `base` with the default hyperparameters. Return the model and its scores on `test_set`."""
    trainer = _NestedTrainer(base, training_set, codes, min_intensity, DEFAULT_HYPERPARAMETERS)
    model, strengths = trainer.build_model(frozenset())
    corrections = trainer.get_fit(frozenset()).correction.predict(test_set)
    return model, replace(test_set.scores, au_scores=test_set.scores.au_scores + strengths * corrections)


class _NestedTrainer:
    """Fits the residual of the base model, with nested cross-validation.

    A correction's strength and the calibration are selected on held-out scores. For a fold model, these come from
    corrections that exclude both its own fold and the fold that is being scored.
    """

    def __init__(
        self,
        base: LinearModel,
        training_set: TrainingSet,
        codes: Sequence[str],
        min_intensity: int,
        hyperparameters: Hyperparameters,
    ) -> None:
        self._base = base
        self._training_set = training_set
        self._min_intensity = min_intensity
        self._hyperparameters = hyperparameters
        self._columns = [base.codes.index(code) for code in codes]
        self._fits: dict[frozenset[int], _CorrectionFit] = {}
        self.folds: list[int] = np.unique(training_set.fold).tolist()

    def get_fit(self, excluded_folds: frozenset[int]) -> _CorrectionFit:
        """Return the correction that is fitted without `excluded_folds`. Each is fitted once."""
        if excluded_folds not in self._fits:
            training_set = self._training_set
            train_mask = ~np.isin(training_set.fold, list(excluded_folds))
            ignores_speech = _select_speech_handling(self._base, training_set, train_mask, self._columns)
            model = replace(self._base, ignores_speech=ignores_speech)
            correction = _fit_correction(model, training_set, train_mask, self._columns, self._hyperparameters)
            self._fits[excluded_folds] = _CorrectionFit(model, correction, correction.predict(training_set))
        return self._fits[excluded_folds]

    def build_model(self, excluded_folds: frozenset[int]) -> tuple[LinearModel, np.ndarray]:
        """Return the calibrated model that excludes `excluded_folds`, and the strength of each code's correction."""
        fit = self.get_fit(excluded_folds)
        examples = self._training_set.examples
        train_mask = ~np.isin(self._training_set.fold, list(excluded_folds))
        base_scores = fit.model.compute_adjusted_scores(self._training_set.scores)
        corrections = self._gather_held_out_corrections([excluded_folds | {fold} for fold in self.folds])
        strengths = np.zeros(len(fit.model.codes))
        for column in self._columns:
            if self._base.scorer.weights[column].any():
                strengths[column] = _select_strength(base_scores, corrections, examples, train_mask, column)
            else:  # The base model lacks the code, so the correction is its whole score.
                strengths[column] = 1
        model = _apply_correction(fit.model, fit.correction, strengths)
        held_out_scores = base_scores + strengths * corrections
        model = _calibrate_model(
            model, self._base, held_out_scores, examples, train_mask, self._columns, self._min_intensity
        )
        return model, strengths

    def compute_learning_curves(self, strengths: np.ndarray, min_intensity: int) -> dict[str, list[float]]:
        examples = self._training_set.examples
        base_scores = self._base.compute_adjusted_scores(self._training_set.scores)
        scores_by_size = []
        for excluded_count in range(len(self.folds), 0, -1):
            exclusions = [np.roll(self.folds, -fold)[:excluded_count] for fold in self.folds]
            scores_by_size.append(base_scores + strengths * self._gather_held_out_corrections(exclusions))
        is_present = examples.bounds.get_present_mask(min_intensity)
        is_measured = examples.bounds.get_measurable_mask(min_intensity) & ~np.isnan(base_scores)
        curves = {}
        for column in self._columns:
            rows = is_measured[:, column]
            if is_present[rows, column].any():
                curves[self._base.codes[column]] = [
                    compute_best_f1(is_present[rows, column], scores[rows, column], examples.duration_seconds[rows])
                    for scores in scores_by_size
                ]
        return curves

    def _gather_held_out_corrections(self, exclusions_by_fold: Sequence[Iterable[int]]) -> np.ndarray:
        """Return, on the frames of each fold, the correction that is fitted without `exclusions_by_fold[fold]`."""
        corrections = [self.get_fit(frozenset(excluded_folds)).corrections for excluded_folds in exclusions_by_fold]
        return np.choose(self._training_set.fold[:, None], corrections)


def _select_strength(
    base_scores: np.ndarray, corrections: np.ndarray, examples: TrainingExamples, train_mask: np.ndarray, column: int
) -> float:
    """Return the best of CORRECTION_STRENGTHS for one code. It is judged by AUC, since calibration sets the scale."""
    scores = base_scores[:, column]
    is_present = examples.bounds.lower[:, column] > 0
    is_absent = examples.bounds.get_absent_mask(max(MIN_INTENSITY_CHOICES))[:, column]
    rows = train_mask & ~np.isnan(scores) & (is_present | is_absent)
    if len(set(is_present[rows])) < 2:
        return 0
    aucs = [
        compute_weighted_auc(
            is_present[rows], (scores + strength * corrections[:, column])[rows], examples.duration_seconds[rows]
        )
        for strength in CORRECTION_STRENGTHS
    ]
    penalties = STRENGTH_AUC_PENALTY * np.abs(CORRECTION_STRENGTHS - DEFAULT_CORRECTION_STRENGTH)
    return float(CORRECTION_STRENGTHS[np.argmax(aucs - penalties)])


def _compute_interval_loss(model: LinearModel, training_set: TrainingSet, train_mask: np.ndarray) -> np.ndarray:
    """Return, for each code, the weighted squared distance from the scores of `model` to their target intervals."""
    examples = training_set.examples
    scores = model.compute_adjusted_scores(training_set.scores)
    intervals, is_known = compute_target_intervals(examples.bounds)
    errors = np.square(scores - np.clip(scores, intervals[..., 0], intervals[..., 1]))
    return (examples.duration_seconds * train_mask) @ np.where(is_known & ~np.isnan(errors), errors, 0)


def _select_speech_handling(
    base: LinearModel, training_set: TrainingSet, train_mask: np.ndarray, columns: Sequence[int]
) -> np.ndarray:
    """Return `base.ignores_speech`, cleared for each of `columns` that the study's coders also label during speech."""
    model_with_speech = replace(base, ignores_speech=np.zeros_like(base.ignores_speech))
    loss_with_speech = _compute_interval_loss(model_with_speech, training_set, train_mask)
    base_loss = _compute_interval_loss(base, training_set, train_mask)
    is_retrained = np.isin(np.arange(len(base.codes)), columns)
    return base.ignores_speech & ~(is_retrained & (loss_with_speech < base_loss))


def _fit_correction(
    base: LinearModel,
    training_set: TrainingSet,
    train_mask: np.ndarray,
    columns: Sequence[int],
    hyperparameters: Hyperparameters,
) -> ScoreCorrection:
    """Fit the residuals of `columns` of `base` on the frames in `train_mask`. Other codes get a zero correction."""
    code_count = len(base.codes)
    correction = ScoreCorrection(
        score_weights=np.zeros((code_count, code_count), np.float32),
        feature_weights=np.zeros((code_count, FEATURE_COUNT), np.float32),
        intercepts=np.zeros(code_count, np.float32),
    )
    if not train_mask.any():
        return correction
    examples = training_set.examples[train_mask]
    base_scores = base.compute_adjusted_scores(training_set.scores)[train_mask]
    score_regressors = BASE_SCORE_SCALE * training_set.scores.au_scores[train_mask]
    intervals, is_known = compute_target_intervals(examples.bounds)
    get_components = create_component_lookup(examples.inputs, hyperparameters)
    code_regions = np.array([get_face_region(code) for code in base.codes])

    @cache
    def get_regressors(region: FaceRegion) -> np.ndarray:
        # Only the scores of the same region are used, or AU6 could learn to copy AU12. A whole-face code uses all.
        is_allowed = (code_regions == region) | (region == "face")
        return np.hstack([score_regressors * is_allowed, examples.inputs @ get_components(region)])

    for column in columns:
        rows = is_known[:, column] & ~np.isnan(base_scores[:, column])
        if not rows.any():
            continue
        region = get_face_region(base.codes[column])
        residual_intervals = intervals[rows, column] - base_scores[rows, column, None]
        ridge = IntervalRidge(hyperparameters.alpha)
        ridge.fit(get_regressors(region)[rows], residual_intervals, examples.duration_seconds[rows])
        correction.score_weights[column] = BASE_SCORE_SCALE * ridge.coef_[:code_count]
        correction.feature_weights[column] = get_components(region) @ ridge.coef_[code_count:]
        correction.intercepts[column] = ridge.intercept_
    return correction


def _apply_correction(model: LinearModel, correction: ScoreCorrection, strengths: np.ndarray) -> LinearModel:
    """Return `model` with `strengths` times `correction` folded into its weights and bias."""
    scorer = model.scorer
    scale = strengths.astype(np.float32)[:, None]
    feature_weight_change = scorer.single_frame_weights[:, None] * correction.feature_weights[:, None]
    weight_change = np.tensordot(correction.score_weights, scorer.weights, 1) + feature_weight_change
    bias_change = correction.score_weights @ scorer.bias + correction.intercepts[:, None]
    weights = scorer.weights + scale[:, None] * weight_change
    return replace(model, scorer=replace(scorer, weights=weights, bias=scorer.bias + scale * bias_change))


def _calibrate_model(
    model: LinearModel,
    base: LinearModel,
    held_out_scores: np.ndarray,
    examples: TrainingExamples,
    train_mask: np.ndarray,
    columns: Sequence[int],
    min_intensity: int,
) -> LinearModel:
    """Refit the calibration and thresholds of `columns`, whose bounds were computed at `min_intensity`.

    Those bounds show no absence below `min_intensity`, and ungraded labels show no presence above it. At such a
    minimum intensity, the calibration is derived from that at `min_intensity`.
    """
    is_scored = train_mask[:, None] & ~np.isnan(held_out_scores)
    for intensity in MIN_INTENSITY_CHOICES[MIN_INTENSITY_CHOICES.index(min_intensity) :]:
        intensity_index = MIN_INTENSITY_CHOICES.index(intensity)
        is_usable = examples.bounds.get_measurable_mask(intensity) & is_scored
        is_present = examples.bounds.get_present_mask(intensity)
        for column in columns:
            rows = is_usable[:, column]
            if intensity > min_intensity and not is_present[rows, column].any():
                continue
            calibration = model.calibration.copy()
            thresholds = model.thresholds.copy()
            calibration[column, intensity_index], thresholds[column, intensity_index] = fit_calibration(
                held_out_scores[rows, column],
                examples.neutral_confidence[rows],
                examples.duration_seconds[rows],
                is_present[rows, column],
                prior=base.calibration[column, intensity_index],
            )
            model = replace(model, calibration=calibration, thresholds=thresholds)
            if intensity == min_intensity:
                model = model.transfer_calibration(model.codes[column], min_intensity, base)
    return model
