"""ROC curves and confusion counts of one code's frame-level predictions."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.facs.metrics import compute_f1, divide_or_nan
from aufeat.learn.predictions import PROBABILITY_DECIMALS

PROBABILITY_STEPS = 10**PROBABILITY_DECIMALS


@dataclass(frozen=True)
class OperatingPoint:
    """Confusion counts. A rate is NaN if its denominator is zero."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @property
    def positive_count(self) -> int:
        """The number of frames on which the code is truly present."""
        return self.true_positives + self.false_negatives

    @property
    def frame_count(self) -> int:
        return self.positive_count + self.false_positives + self.true_negatives

    @property
    def sensitivity(self) -> float:
        return float(divide_or_nan(self.true_positives, self.positive_count))

    @property
    def false_positive_rate(self) -> float:
        return float(divide_or_nan(self.false_positives, self.false_positives + self.true_negatives))

    @property
    def precision(self) -> float:
        return float(divide_or_nan(self.true_positives, self.true_positives + self.false_positives))

    @property
    def f1(self) -> float:
        return float(compute_f1(self.true_positives, self.false_positives, self.false_negatives))


def count_confusion(is_present: np.ndarray, is_predicted: np.ndarray) -> np.ndarray:
    """Return the four confusion counts of two masks, in the order of OperatingPoint's fields."""
    return np.bincount(2 * ~is_present + ~is_predicted, minlength=4)


def compute_weighted_auc(is_present: np.ndarray, scores: np.ndarray, sample_weight: np.ndarray) -> float:
    """Return scikit-learn's `roc_auc_score`, without its slow input validation: retraining calls this very often."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positive_weight = np.bincount(ranks, sample_weight * is_present)
    negative_weight = np.bincount(ranks, sample_weight * ~is_present)
    concordant_weight = positive_weight @ (negative_weight.cumsum() - negative_weight / 2)
    return float(concordant_weight / (positive_weight.sum() * negative_weight.sum()))


class RocHistogram:
    """The frame counts at each probability, whose size does not grow with the number of frames."""

    def __init__(self) -> None:
        self.counts = np.zeros((2, PROBABILITY_STEPS + 1), np.int64)
        """Row 0 counts the absent frames, and row 1 the present ones."""
        self.confusion_counts = np.zeros(4, np.int64)
        """As `count_confusion` returns them, at the thresholds of the models that gave the probabilities."""
        self.confusion_counts_by_person: dict[int | str, np.ndarray] = {}
        self.people: set[int | str] = set()
        self.event_count = 0

    def add_face(
        self,
        person: int | str,
        bounds: IntensityBounds,
        min_intensity: int,
        probability: np.ndarray,
        is_predicted: np.ndarray,
    ) -> None:
        """Add one code of one face. The arrays cover every frame of the file, with `probability` NaN if unscored."""
        is_measured = bounds.get_measurable_mask(min_intensity) & ~np.isnan(probability)
        if not is_measured.any():
            return
        is_present = bounds.get_present_mask(min_intensity)[is_measured]
        steps = np.rint(probability[is_measured] * PROBABILITY_STEPS).astype(int)
        np.add.at(self.counts, (is_present.astype(int), steps), 1)
        confusion_counts = count_confusion(is_present, is_predicted[is_measured])
        self.confusion_counts += confusion_counts
        self.confusion_counts_by_person[person] = self.confusion_counts_by_person.get(person, 0) + confusion_counts
        self.people.add(person)
        self.event_count += int(bounds.count_events(min_intensity, is_measured))

    @property
    def model_operating_point(self) -> OperatingPoint:
        """The operating point at the thresholds of the models that gave the probabilities."""
        return OperatingPoint(*self.confusion_counts.tolist())

    def get_operating_point(self, threshold: float) -> OperatingPoint:
        """Return the counts if a code is predicted wherever its probability exceeds `threshold`."""
        first_positive_step = round(threshold * PROBABILITY_STEPS) + 1
        false_positives, true_positives = self.counts[:, first_positive_step:].sum(1).tolist()
        true_negatives, false_negatives = self.counts[:, :first_positive_step].sum(1).tolist()
        return OperatingPoint(true_positives, false_negatives, false_positives, true_negatives)

    def compute_curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return false-positive rates, sensitivities and thresholds, from the highest threshold to the lowest."""
        steps = np.flatnonzero(self.counts.any(0))[::-1]
        predicted_counts = np.pad(self.counts[:, steps].cumsum(1), ((0, 0), (1, 0)))
        false_positive_rate, sensitivity = predicted_counts / np.maximum(predicted_counts[:, -1:], 1)
        return false_positive_rate, sensitivity, np.append(steps / PROBABILITY_STEPS, 0)

    @property
    def auc(self) -> float:
        """NaN unless there are both present and absent frames."""
        if not self.counts.any(1).all():
            return float("nan")
        false_positive_rate, sensitivity, _ = self.compute_curve()
        return float(np.trapz(sensitivity, false_positive_rate))


def save_rocs(rocs: dict[int, dict[str, RocHistogram]], path: Path) -> None:
    """Write `rocs`, which are keyed by minimum intensity and code. Counts by person are not stored."""
    entries = [(min_intensity, code, roc) for min_intensity in rocs for code, roc in rocs[min_intensity].items()]
    header = [(min_intensity, code, sorted(roc.people), roc.event_count) for min_intensity, code, roc in entries]
    np.savez_compressed(
        path,
        about=json.dumps(header),
        counts=[roc.counts for _, _, roc in entries],
        outcomes=[roc.confusion_counts for _, _, roc in entries],
    )


def load_rocs(path: Path) -> dict[int, dict[str, RocHistogram]]:
    """Read a file that `save_rocs` wrote."""
    rocs: dict[int, dict[str, RocHistogram]] = {}
    with np.load(path) as arrays:
        entries = zip(json.loads(arrays["about"].item()), arrays["counts"], arrays["outcomes"], strict=True)
        for (min_intensity, code, people, event_count), counts, confusion_counts in entries:
            roc = RocHistogram()
            roc.counts = counts
            roc.confusion_counts = confusion_counts
            roc.people = set(people)
            roc.event_count = event_count
            rocs.setdefault(min_intensity, {})[code] = roc
    return rocs
