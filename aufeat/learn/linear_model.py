"""The linear model, and its conversion of raw scores to probabilities, intensities and presence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aufeat.facs.codes import LATERALIZED_CODES, MAX_INTENSITY, MIN_INTENSITY_CHOICES
from aufeat.learn.fingerprints import compute_array_fingerprint
from aufeat.learn.linear_scorer import LinearScorer
from aufeat.learn.neutral_face import NeutralFaceModel
from aufeat.learn.occlusion import OcclusionDetector, compute_occluded_code_mask
from aufeat.learn.predictions import INTENSITY_DECIMALS, PROBABILITY_DECIMALS, Predictions
from aufeat.utils.digests import compute_digest

FIRST_STARTER_VERSION = 1
DEFAULT_THRESHOLD = 0.5
# Intensity is a softplus of the score with this scale, so that faint movements keep their order.
SOFTPLUS_SCALE = 0.2
# An AU is unilateral when its asymmetry exceeds both this intensity and this fraction of the AU's own intensity.
MIN_UNILATERAL_ASYMMETRY = 0.9
MIN_UNILATERAL_FRACTION = 0.4
# A score is the mean of both sides, but FACS grades the stronger side. So the score gains this fraction of any
# asymmetry beyond the tolerance.
STRONGER_SIDE_GAIN = 0.6
ASYMMETRY_TOLERANCE = 0.8


@dataclass(frozen=True)
class RawScores:
    """A linear model's output for each frame of a face, before calibration and thresholds."""

    au_scores: np.ndarray
    """Shape (frames, codes)."""
    speech_component: np.ndarray
    """The part of `au_scores` that varies with speech."""
    asymmetry: np.ndarray
    """Shape (frames, LATERALIZED_CODES): the intensity on the subject's left minus that on the right."""
    occluded: np.ndarray
    """Shape (frames, OCCLUSION_REGIONS)."""

    @classmethod
    def concatenate(cls, parts: Sequence["RawScores"]) -> "RawScores":
        return cls(
            np.concatenate([part.au_scores for part in parts]),
            np.concatenate([part.speech_component for part in parts]),
            np.concatenate([part.asymmetry for part in parts]),
            np.concatenate([part.occluded for part in parts]),
        )

    def __getitem__(self, rows: np.ndarray) -> "RawScores":
        return RawScores(self.au_scores[rows], self.speech_component[rows], self.asymmetry[rows], self.occluded[rows])

    def pad_columns(self, code_count: int) -> "RawScores":
        """Append zero scores up to `code_count` columns, as the model would give after `LinearModel.add_codes`."""
        padding = ((0, 0), (0, code_count - self.au_scores.shape[1]))
        return replace(
            self, au_scores=np.pad(self.au_scores, padding), speech_component=np.pad(self.speech_component, padding)
        )


class _CodeParameters(NamedTuple):
    """The arrays of a LinearModel that have one row per code."""

    weights: np.ndarray
    bias: np.ndarray
    ignores_speech: np.ndarray
    calibration: np.ndarray
    thresholds: np.ndarray


@dataclass(frozen=True)
class LinearModel:
    """The parameters of a linear starter, or of a model retrained from one. Methods return modified copies."""

    name: str
    codes: tuple[str, ...]
    neutral_face_model: NeutralFaceModel
    occlusion_detector: OcclusionDetector
    asymmetry_scorer: LinearScorer
    scorer: LinearScorer
    ignores_speech: np.ndarray
    """For each code, whether the speech component is subtracted from its score."""
    calibration: np.ndarray
    """Shape (codes, MIN_INTENSITY_CHOICES, 4): the weights of `compute_calibration_terms` in the log-odds."""
    thresholds: np.ndarray
    """Shape (codes, MIN_INTENSITY_CHOICES)."""
    training_content_hashes: tuple[str, ...] = ()
    """The content hashes of the media files that it was retrained on, so that it is never evaluated on them."""
    starter_version: int = FIRST_STARTER_VERSION
    """The starter that it is, or that it was retrained from."""

    @cached_property
    def raw_scores_fingerprint(self) -> str:
        """A digest of the parameters that RawScores depend on. Calibration and thresholds are not among them."""
        return compute_digest(
            self.scorer.fingerprint, self.asymmetry_scorer.fingerprint, self.occlusion_detector.fingerprint
        )

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all the parameters that predictions depend on."""
        decision_fingerprint = compute_array_fingerprint(self.ignores_speech, self.calibration, self.thresholds)
        return compute_digest(
            self.codes, self.raw_scores_fingerprint, self.neutral_face_model.fingerprint, decision_fingerprint
        )

    def compute_adjusted_scores(self, scores: RawScores) -> np.ndarray:
        """Return the scores that are calibrated: adjusted for speech and asymmetry, and NaN where occluded."""
        adjusted = scores.au_scores - self.ignores_speech * scores.speech_component
        columns, asymmetry = self._select_asymmetry(scores)
        adjusted[:, columns] += STRONGER_SIDE_GAIN * np.maximum(np.abs(asymmetry) - ASYMMETRY_TOLERANCE, 0)
        return np.where(compute_occluded_code_mask(scores.occluded, self.codes), np.float32(np.nan), adjusted)

    def predict(self, scores: RawScores, neutral_confidence: float | np.ndarray, min_intensity: int) -> Predictions:
        """Calibrate and threshold `scores`. A code is present exactly where its intensity reaches `min_intensity`."""
        column = MIN_INTENSITY_CHOICES.index(min_intensity)
        adjusted = self.compute_adjusted_scores(scores).astype(np.float32)

        def compute_log_odds(score: float) -> np.ndarray:
            terms = compute_calibration_terms(np.array(score), neutral_confidence)
            return (terms @ self.calibration[:, column].T).astype(np.float32)

        # The log-odds are linear in the score, so two points determine them on every frame.
        intercept = compute_log_odds(0.0)
        slope = compute_log_odds(1.0) - intercept
        probability = compute_sigmoid(intercept + slope * adjusted).astype(float).round(PROBABILITY_DECIMALS)
        present = probability > self.thresholds[:, column]
        rectified = SOFTPLUS_SCALE * np.log1p(np.exp(np.minimum(adjusted, MAX_INTENSITY) / SOFTPLUS_SCALE))
        intensity = np.clip(
            rectified.astype(float).round(INTENSITY_DECIMALS),
            np.where(present, min_intensity, 0),
            np.where(present, MAX_INTENSITY, min_intensity - 10**-INTENSITY_DECIMALS),
        )
        return Predictions(probability, intensity, present, self._predict_sides(scores, intensity, present))

    def _predict_sides(self, scores: RawScores, intensity: np.ndarray, present: np.ndarray) -> np.ndarray:
        columns, asymmetry = self._select_asymmetry(scores)
        min_asymmetry = np.maximum(MIN_UNILATERAL_ASYMMETRY, MIN_UNILATERAL_FRACTION * intensity[:, columns])
        side = np.zeros(present.shape, np.int8)
        side[:, columns] = np.sign(asymmetry) * ((np.abs(asymmetry) > min_asymmetry) & present[:, columns])
        return side

    def _select_asymmetry(self, scores: RawScores) -> tuple[list[int], np.ndarray]:
        """Return the column indices of the model's lateralized codes, and their asymmetry."""
        is_modelled = [code in self.codes for code in LATERALIZED_CODES]
        columns = [self.codes.index(code) for code in LATERALIZED_CODES if code in self.codes]
        return columns, scores.asymmetry[:, is_modelled]

    def get_threshold(self, code: str, min_intensity: int) -> float:
        return float(self.thresholds[self.codes.index(code), MIN_INTENSITY_CHOICES.index(min_intensity)])

    def replace_threshold(self, code: str, min_intensity: int, threshold: float) -> "LinearModel":
        thresholds = self.thresholds.copy()
        thresholds[self.codes.index(code), MIN_INTENSITY_CHOICES.index(min_intensity)] = threshold
        return replace(self, thresholds=thresholds)

    def add_codes(self, codes: Iterable[str]) -> "LinearModel":
        """Append those of `codes` that the model lacks, with a constant score of zero."""
        new_codes = tuple(code for code in codes if code not in self.codes)
        if not new_codes:
            return self
        default_calibration = [create_default_calibration(min_intensity) for min_intensity in MIN_INTENSITY_CHOICES]
        defaults = _CodeParameters(
            weights=np.array(0),
            bias=np.array(0),
            ignores_speech=np.array(False),
            calibration=np.array(default_calibration),
            thresholds=np.array(DEFAULT_THRESHOLD),
        )
        arrays = [
            np.concatenate([array, np.full((len(new_codes), *array.shape[1:]), default, array.dtype)])
            for array, default in zip(self._code_parameters, defaults, strict=True)
        ]
        return self._replace_code_parameters(self.codes + new_codes, _CodeParameters(*arrays))

    def remove_codes(self, codes: Iterable[str]) -> "LinearModel":
        """Remove the scores of `codes`. The neutral face model is unchanged."""
        is_retained = ~np.isin(self.codes, list(codes))
        retained_codes = tuple(np.array(self.codes)[is_retained].tolist())
        arrays = [array[is_retained] for array in self._code_parameters]
        return self._replace_code_parameters(retained_codes, _CodeParameters(*arrays))

    def copy_codes_from(self, codes: Sequence[str], other: "LinearModel") -> "LinearModel":
        """Replace or add the parameters of `codes` with those of `other`. Raise ValueError if its starter differs."""
        if not other.is_derived_from(self):
            raise ValueError(f"Cannot copy {list(codes)} from model {other.name!r}, which has a different starter.")
        model = self.add_codes(codes)
        target_rows = [model.codes.index(code) for code in codes]
        source_rows = [other.codes.index(code) for code in codes]
        arrays = [array.copy() for array in model._code_parameters]
        for target, source in zip(arrays, other._code_parameters, strict=True):
            target[target_rows] = source[source_rows]
        content_hashes = tuple(sorted({*self.training_content_hashes, *other.training_content_hashes}))
        model = model._replace_code_parameters(model.codes, _CodeParameters(*arrays))
        return replace(model, training_content_hashes=content_hashes)

    def is_derived_from(self, other: "LinearModel") -> bool:
        """Return whether both have the same starter: its version, window, average face and neutral weights."""
        return (
            self.starter_version == other.starter_version
            and self.scorer.window == other.scorer.window
            and np.array_equal(self.scorer.average_face, other.scorer.average_face)
            and np.array_equal(self.neutral_face_model.weights, other.neutral_face_model.weights)
        )

    def transfer_calibration(self, code: str, source_intensity: int, base: "LinearModel") -> "LinearModel":
        """Derive the calibration of `code` at every other minimum intensity from that at `source_intensity`.

        The calibrations differ as they do in `base`, the model that was retrained. If it lacks `code`, they are equal.
        """
        row = self.codes.index(code)
        source_column = MIN_INTENSITY_CHOICES.index(source_intensity)
        calibration = self.calibration.copy()
        thresholds = self.thresholds.copy()
        calibration[row] = self.calibration[row, source_column]
        thresholds[row] = self.thresholds[row, source_column]
        if code in base.codes and base.scorer.weights[base.codes.index(code)].any():
            base_row = base.codes.index(code)
            calibration[row] += base.calibration[base_row] - base.calibration[base_row, source_column]
        return replace(self, calibration=calibration, thresholds=thresholds)

    def find_changed_codes(self, other: "LinearModel", should_compare_thresholds: bool = True) -> list[str]:
        """Return the codes that `other` lacks, or for which it has different parameters."""

        def has_equal_parameters(code: str) -> bool:
            row = self.codes.index(code)
            other_row = other.codes.index(code)
            array_pairs = zip(self._code_parameters, other._code_parameters, strict=True)
            return all(
                np.array_equal(array[row], other_array[other_row])
                for array, other_array in array_pairs
                if should_compare_thresholds or array is not self.thresholds
            )

        return [code for code in self.codes if code not in other.codes or not has_equal_parameters(code)]

    @property
    def _code_parameters(self) -> _CodeParameters:
        return _CodeParameters(
            self.scorer.weights, self.scorer.bias, self.ignores_speech, self.calibration, self.thresholds
        )

    def _replace_code_parameters(self, codes: tuple[str, ...], parameters: _CodeParameters) -> "LinearModel":
        return replace(
            self,
            codes=codes,
            scorer=replace(self.scorer, weights=parameters.weights, bias=parameters.bias),
            ignores_speech=parameters.ignores_speech,
            calibration=parameters.calibration,
            thresholds=parameters.thresholds,
        )


def create_default_calibration(min_intensity: int) -> np.ndarray:
    """Return a calibration that treats the score as the intensity: probability 0.5 at `min_intensity` - 0.5."""
    return 3 * np.tile([1, 0.5 - min_intensity], 2)


def compute_calibration_terms(scores: np.ndarray, neutral_confidence: np.ndarray | float) -> np.ndarray:
    """Return the four regressors of the calibration, on a new last axis.

    A score is less reliable without a neutral face, so confidences 1 and 0 each have their own slope and intercept.
    """
    complement = 1 - neutral_confidence
    terms = np.broadcast_arrays(neutral_confidence * scores, neutral_confidence, complement * scores, complement)
    return np.stack(terms, axis=-1)


def compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
