"""The sentences and display headings of experiments, which the pages, the commands and the API share."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from aufeat.facs.codes import format_intensity
from aufeat.learn.metrics import F1_EQUIVALENCE_MARGIN, MeanDifference
from aufeat.papers.clip_classifiers import MIN_FACE_FRACTION
from aufeat.papers.colour import ColourModel
from aufeat.reports.experiment_result import ExperimentResult, RocPoints, TableRows
from aufeat.study.experiments.au_metrics import CodeMetrics
from aufeat.study.experiments.clip_metrics import ClipMetrics
from aufeat.study.experiments.request import ExperimentRequest
from aufeat.study.experiments.skin_tones import (
    MIN_GROUP_PERSON_COUNT,
    MIN_TESTED_PERSON_COUNT,
    PersonOutcomes,
    SkinToneComparison,
)
from aufeat.study.training.labelled_dataset import LabelledDataset
from aufeat.study.training.messages import describe_dataset
from aufeat.utils.text import format_count

MAX_CURVE_POINT_COUNT = 200
PLOT_DECIMALS = 4
SKIN_TONE_GROUP_NAMES = ("1 (lightest)", "2", "3", "4 (darkest)")


class ClipRemark(StrEnum):
    """The remark that is stored beside a clip's predicted class."""

    NONE = ""
    HELD_OUT = "By a model that had not seen this person"
    UNNAMED_PERSON = "Not trained on, since its person has no name"
    TOO_FEW_FACE_FRAMES = f"A face is in under {MIN_FACE_FRACTION:.0%} of its frames"


def format_request_title(request: ExperimentRequest) -> str:
    """Return a title such as "The paper recipe, svm-rbf, grey"."""
    parts = [f"The {request.recipe} recipe"]
    if request.recipe == "paper":
        parts.append(request.classifier)
    if request.ablation != "none":
        parts.append(request.ablation)
    return ", ".join(parts)


def describe_au_experiment(
    request: ExperimentRequest, dataset: LabelledDataset, fold_count: int, tested_person_ids: np.ndarray
) -> str:
    """Describe the method and data of an AU experiment. `tested_person_ids` has an entry for each tested frame."""
    method = f"tested on “{request.test_query}”" if request.test_query else f"{fold_count}-fold by person"
    description = f"{format_request_title(request)}; {method}; {_describe_frames(tested_person_ids, dataset)}."
    if dataset.is_assisted:
        description += " Some labels were made with suggestions in view, which inflates the model's figures."
    return description


def describe_colour_model(
    model: ColourModel, requested_codes: Sequence[str], dataset: LabelledDataset, training_person_ids: np.ndarray
) -> str:
    """Describe a trained colour model. `training_person_ids` has an entry for each training frame."""
    description = (
        f"{model.classifier} on {model.transformer.basis_count_} bases, for {', '.join(model.presence_heads)}, "
        f"present from {format_intensity(model.min_intensity)}. "
        f"It was trained on {_describe_frames(training_person_ids, dataset)}."
    )
    omitted_codes = [code for code in requested_codes if code not in model.presence_heads]
    if omitted_codes:
        description += f" Too rare among those frames, and left out: {', '.join(omitted_codes)}."
    return description


def _describe_frames(person_ids: np.ndarray, dataset: LabelledDataset) -> str:
    return f"{len(person_ids):,} frames of {len(set(person_ids))} people, from {describe_dataset(dataset)}"


def build_au_result(
    *,
    description: str,
    code_metrics: Sequence[CodeMetrics],
    people: Sequence[PersonOutcomes],
    skin_tones: SkinToneComparison | None,
    fold_basis_counts: Sequence[int],
    feature_projection: np.ndarray,
    presence_signs: np.ndarray,
) -> ExperimentResult:
    """Return the tables, notes and plot data of an AU experiment.

    `feature_projection` has shape (frames, 2), and `presence_signs` has a column for each of `code_metrics`.
    """
    notes = [description]
    if fold_basis_counts:
        notes.append(f"Chosen in each fold, bases: {', '.join(map(str, fold_basis_counts))}.")
    notes.append(describe_skin_tones(skin_tones, len(people)))
    return ExperimentResult(
        notes=notes,
        tables={
            "By AU": _build_code_rows(code_metrics),
            "By skin tone": build_skin_tone_rows(skin_tones) if skin_tones else [],
        },
        roc_curves={
            metrics.code: _downsample_curve(metrics.false_positive_rates, metrics.sensitivities)
            for metrics in code_metrics
        },
        feature_projection=feature_projection.round(PLOT_DECIMALS).tolist(),
        presence_signs={
            metrics.code: signs.tolist() for metrics, signs in zip(code_metrics, presence_signs.T, strict=True)
        },
    )


def _build_code_rows(code_metrics: Sequence[CodeMetrics]) -> TableRows:
    rows: TableRows = [
        {
            "AU": metrics.code,
            "F1": metrics.f1,
            "AUC": metrics.auc,
            "MAE when active": metrics.active_mae,
            "ICC": metrics.icc,
            "Frames with it": metrics.positive_frame_count,
            "Not scored": metrics.unscored_frame_count,
        }
        for metrics in code_metrics
    ]
    mean_row = {
        "AU": "Mean",
        "F1": _average_defined_values([metrics.f1 for metrics in code_metrics]),
        "AUC": _average_defined_values([metrics.auc for metrics in code_metrics]),
        "MAE when active": _average_defined_values([metrics.active_mae for metrics in code_metrics]),
        "ICC": _average_defined_values([metrics.icc for metrics in code_metrics]),
    }
    return [*rows, mean_row]


def _average_defined_values(values: Sequence[float]) -> float:
    defined_values = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined_values)) if defined_values else np.nan


def build_skin_tone_rows(comparison: SkinToneComparison) -> TableRows:
    """Return a row for each group, from lightest to darkest."""
    return [
        {
            "Group": name,
            "People": group.person_count,
            "Frames": group.frame_count,
            "Fewest of one person": group.min_person_frame_count,
            "Cheeks' typology angle": group.mean_typology_angle,
            "F1": group.f1,
            "Standard error": group.f1_standard_error,
        }
        for name, group in zip(SKIN_TONE_GROUP_NAMES, comparison.groups, strict=True)
    ]


def describe_skin_tones(comparison: SkinToneComparison | None, tested_person_count: int) -> str:
    """Describe the difference between the lightest and darkest groups, or explain why `comparison` is None."""
    if tested_person_count < MIN_TESTED_PERSON_COUNT:
        return f"Comparing skin tones needs {MIN_TESTED_PERSON_COUNT} tested people."
    if comparison is None:
        return f"Comparing skin tones needs an AU that {MIN_GROUP_PERSON_COUNT} people of each tone show."
    difference = comparison.f1_difference
    return (
        f"F1 of the lightest group less that of the darkest, over {format_count(comparison.code_count, 'AU')}: "
        f"{difference.estimate:+.2f} (95% interval {max(difference.lower_bound, -1):+.2f} to "
        f"{min(difference.upper_bound, 1):+.2f}; Welch's t-test, p = {difference.p_value:.2f}). "
        f"{describe_f1_difference(difference)}"
    )


def describe_f1_difference(difference: MeanDifference) -> str:
    """Say whether `difference` shows a difference, equivalence within F1_EQUIVALENCE_MARGIN, or neither."""
    if difference.is_significant:
        return "The groups differ."
    if difference.is_within_equivalence_margin:
        return f"Any difference is smaller than {F1_EQUIVALENCE_MARGIN}."
    return "These people are too few to tell: a difference that matters is not ruled out."


def describe_clip_experiment(
    *, recipe: str, clip_count: int, person_count: int, fold_count: int, accepted_count: int, excluded_count: int
) -> str:
    """Describe the method and data of a clip experiment.

    `accepted_count` of the `clip_count` training clips have an accepted prediction as their class. `excluded_count`
    other clips have a class but could not be used.
    """
    method = "leaving one person out" if fold_count == person_count else f"{fold_count}-fold by person"
    description = f"The {recipe} recipe; {method}; {clip_count:,} clips of {person_count} people."
    if accepted_count:
        description += f" {accepted_count:,} of the classes are accepted predictions, which inflates these figures."
    if excluded_count:
        description += f" Left out, as they have no name or no face: {excluded_count:,}."
    return description


def build_clip_result(description: str, metrics: ClipMetrics) -> ExperimentResult:
    """Return the tables and plot data of a clip experiment."""
    overall_row = {"Accuracy": metrics.accuracy, "Always the commonest class": metrics.majority_class_accuracy}
    class_rows = [
        {
            "Class": class_metrics.class_name,
            "Clips": class_metrics.clip_count,
            "Found": class_metrics.recall,
            "AUC": class_metrics.auc,
            "Accuracy at the equal error rate": class_metrics.equal_error_accuracy,
        }
        for class_metrics in metrics.classes
    ]
    return ExperimentResult(
        notes=[description],
        tables={"Overall": [overall_row], "By class": class_rows},
        roc_curves={
            class_metrics.class_name: _downsample_curve(class_metrics.false_positive_rates, class_metrics.sensitivities)
            for class_metrics in metrics.classes
        },
        confusion_matrix=metrics.confusion_matrix.tolist(),
    )


def _downsample_curve(false_positive_rates: np.ndarray, sensitivities: np.ndarray) -> RocPoints:
    indices = np.unique(np.linspace(0, len(sensitivities) - 1, MAX_CURVE_POINT_COUNT).astype(int))
    return (
        false_positive_rates[indices].round(PLOT_DECIMALS).tolist(),
        sensitivities[indices].round(PLOT_DECIMALS).tolist(),
    )
