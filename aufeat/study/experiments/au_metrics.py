"""The metrics of an AU experiment's held-out predictions, by code and by person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.facs.metrics import compute_icc
from aufeat.features.skin_tone import compute_typology_angle
from aufeat.learn.roc import RocHistogram
from aufeat.study.experiments.skin_tones import PersonOutcomes


@dataclass(frozen=True)
class HeldOutPredictions:
    """The labels and predictions of the tested frames. Every array has frames on its first axis."""

    codes: tuple[str, ...]
    """The columns of `bounds`, `probability`, `present_mask` and `intensity`."""
    min_intensity: int
    bounds: IntensityBounds
    person_ids: np.ndarray
    patch_colours: np.ndarray
    probability: np.ndarray
    """NaN where the code could not be scored."""
    present_mask: np.ndarray
    intensity: np.ndarray

    def build_roc(self, code: str, person_ids: Sequence[int]) -> RocHistogram:
        """Return the histogram of the probabilities of `code` on the frames of `person_ids`."""
        roc = RocHistogram()
        for person_id in person_ids:
            cells = self.person_ids == person_id, self.codes.index(code)
            roc.add_face(
                person_id, self.bounds[cells], self.min_intensity, self.probability[cells], self.present_mask[cells]
            )
        return roc


@dataclass(frozen=True)
class CodeMetrics:
    """The metrics of one code, by frame. An undefined metric is NaN."""

    code: str
    f1: float
    auc: float
    active_mae: float
    """The mean absolute error of intensity on frames whose labelled intensity is above 0."""
    icc: float
    positive_frame_count: int
    unscored_frame_count: int
    """Measurable frames for which the model gave no probability."""
    false_positive_rates: np.ndarray
    sensitivities: np.ndarray


def compute_code_metrics(predictions: HeldOutPredictions, code: str) -> CodeMetrics:
    """Measure the predictions of `code` on all tested people."""
    code_index = predictions.codes.index(code)
    bounds = predictions.bounds[:, code_index]
    roc = predictions.build_roc(code, np.unique(predictions.person_ids).tolist())
    operating_point = roc.model_operating_point
    positive_frame_count = operating_point.true_positives + operating_point.false_negatives
    scored_frame_count = int(roc.confusion_counts.sum())

    labelled_intensity = bounds.get_exact_intensities()
    predicted_intensity = predictions.intensity[:, code_index]
    graded_mask = ~np.isnan(labelled_intensity + predicted_intensity)
    active_errors = np.abs(labelled_intensity - predicted_intensity)[graded_mask & (labelled_intensity > 0)]

    false_positive_rates, sensitivities, _ = roc.compute_curve()
    return CodeMetrics(
        code=code,
        f1=operating_point.f1 if positive_frame_count else np.nan,
        auc=roc.auc,
        active_mae=float(active_errors.mean()) if len(active_errors) else np.nan,
        icc=compute_icc(labelled_intensity[graded_mask], predicted_intensity[graded_mask]),
        positive_frame_count=positive_frame_count,
        unscored_frame_count=int(bounds.get_measurable_mask(predictions.min_intensity).sum()) - scored_frame_count,
        false_positive_rates=false_positive_rates,
        sensitivities=sensitivities,
    )


def compute_person_outcomes(predictions: HeldOutPredictions, codes: Sequence[str]) -> list[PersonOutcomes]:
    """Return the skin tone and confusion counts of each tested person who has a scored frame for one of `codes`."""
    outcomes = []
    for person_id in np.unique(predictions.person_ids).tolist():
        confusion_counts = np.array([predictions.build_roc(code, [person_id]).confusion_counts for code in codes])
        if confusion_counts.any():
            patch_colours = predictions.patch_colours[predictions.person_ids == person_id]
            outcomes.append(PersonOutcomes(compute_typology_angle(patch_colours), len(patch_colours), confusion_counts))
    return outcomes
