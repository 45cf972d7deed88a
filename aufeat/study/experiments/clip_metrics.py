"""The metrics of a clip experiment's held-out class scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from aufeat.learn.metrics import compute_accuracy_at_equal_error


@dataclass(frozen=True)
class ClassMetrics:
    """The metrics of one class against the rest."""

    class_name: str
    clip_count: int
    recall: float
    auc: float
    equal_error_accuracy: float
    false_positive_rates: np.ndarray
    sensitivities: np.ndarray


@dataclass(frozen=True)
class ClipMetrics:
    """The metrics of a clip classifier."""

    accuracy: float
    majority_class_accuracy: float
    """The accuracy of always predicting the most frequent class."""
    classes: list[ClassMetrics]
    confusion_matrix: np.ndarray
    """Rows are true classes and columns are predicted classes."""


def compute_clip_metrics(class_names: Sequence[str], y_true: np.ndarray, scores: np.ndarray) -> ClipMetrics:
    """Measure `scores` of shape (clips, classes) against `y_true`, which holds indices into `class_names`."""
    y_pred = scores.argmax(1)
    classes = []
    for class_index, class_name in enumerate(class_names):
        class_mask = y_true == class_index
        class_scores = scores[:, class_index]
        false_positive_rates, sensitivities, _ = roc_curve(class_mask, class_scores)
        classes.append(
            ClassMetrics(
                class_name=class_name,
                clip_count=int(class_mask.sum()),
                recall=float((y_pred[class_mask] == class_index).mean()),
                auc=float(roc_auc_score(class_mask, class_scores)),
                equal_error_accuracy=compute_accuracy_at_equal_error(class_mask, class_scores),
                false_positive_rates=false_positive_rates,
                sensitivities=sensitivities,
            )
        )
    return ClipMetrics(
        accuracy=float((y_pred == y_true).mean()),
        majority_class_accuracy=float(np.bincount(y_true).max() / len(y_true)),
        classes=classes,
        confusion_matrix=confusion_matrix(y_true, y_pred),
    )
