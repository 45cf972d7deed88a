"""Sentences and table rows about training and stored models, shared by the pages and the commands."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aufeat.facs.codes import format_code_title, format_intensity
from aufeat.study.predictors.messages import describe_activation_change, format_model_title
from aufeat.study.predictors.model_registry import StoredModel
from aufeat.study.predictors.training_metadata import ModelComparison
from aufeat.study.storage.tables.predictors.model_table import ActivationChange
from aufeat.study.training.labelled_dataset import MIN_EVENT_COUNT, MIN_PERSON_COUNT, CodeSampleCounts, LabelledDataset
from aufeat.utils.text import format_count

DATA_REQUIREMENT_MESSAGE = (
    f"An AU needs {MIN_EVENT_COUNT} events from {MIN_PERSON_COUNT} named people, in stretches marked as reviewed."
)
ASSISTED_LABELS_WARNING = (
    "Some of these labels were made with suggestions in view, so they favour the model that made the suggestions."
)


def describe_dataset(dataset: LabelledDataset | None) -> str:
    """Return the origin of the labels in `dataset`, as it stands inside a sentence. None is the starter's test set."""
    if dataset is None:
        return "the starter's test set (rendered people, not real faces)"
    origins = []
    if any(not face.media_file.is_demo for face in dataset.faces):
        origins.append("your lab's labels")
    if any(face.media_file.is_demo for face in dataset.faces):
        origins.append("the demo study's labels (rendered people)")
    return " and ".join(origins)


def format_next_coding_step(counts: CodeSampleCounts) -> str:
    """Return what to code next to make `counts` sufficient, or "Ready", without a full stop."""
    if len(counts.person_ids) < MIN_PERSON_COUNT:
        return f"Find it in {MIN_PERSON_COUNT - len(counts.person_ids)} more of your people"
    if counts.event_count < MIN_EVENT_COUNT:
        return f"Find {MIN_EVENT_COUNT - counts.event_count} more"
    return "Ready" if counts.absent_frame_count else "Review some frames without it"


def format_next_step_advice(dataset: LabelledDataset) -> str:
    """Return what to do next for the code in `dataset` that is nearest to being trainable."""
    if dataset.unnamed_file_names:
        return "Name the people in the coded files on the Library page."
    insufficient_counts = {
        code: counts
        for code, counts in dataset.training_counts.items()
        if counts.event_count and not counts.is_sufficient
    }
    if not insufficient_counts:
        return "Code a stretch of each of a few people, and mark it as reviewed."
    code, counts = max(insufficient_counts.items(), key=lambda item: (len(item[1].person_ids), item[1].event_count))
    return f"{code} is nearest. {format_next_coding_step(counts)}."


def format_model_heading(stored_model: StoredModel) -> str:
    """Return a heading such as "Model 2, trained 2027-01-08 12:00 UTC"."""
    origin = "imported" if stored_model.is_imported else "trained"
    return f"Model {stored_model.id}, {origin} {_format_timestamp(stored_model.created_at)}"


def format_model_change(change: ActivationChange) -> str:
    """Return the time of `change`, and which codes it moved to which model."""
    return f"{_format_timestamp(change.changed_at)}: {describe_activation_change(change)}"


def _format_timestamp(iso_timestamp: str) -> str:
    date, _, time_of_day = iso_timestamp.partition("T")
    return f"{date} {time_of_day[:5]} UTC"


def format_training_summary(stored_model: StoredModel) -> str:
    """Return the data and hyperparameters that `stored_model` was trained with."""
    training = stored_model.training
    if training.hyperparameters is None:
        return f"It came from a file, and differs from the starter in {', '.join(training.codes)}."
    person_count = len({face.person_id for face in training.faces})
    components = ", ".join(
        f"{component_count} of {block_name}"
        for block_name, (component_count, _) in training.hyperparameters.blocks.items()
    )
    return (
        f"It was trained on {training.data_description}: {person_count} people, "
        f"up to edit {stored_model.history_id:,} "
        f"(digest {training.labels_digest[:12]}), present from {format_intensity(training.min_intensity)}. "
        f"Recipe: ridge {training.hyperparameters.alpha}, on components: {components}. Seed {training.seed}."
    )


def build_comparison_table(comparisons: Sequence[ModelComparison], model_id: int) -> list[dict[str, object]]:
    """Return one row, keyed by column heading, for each of the `comparisons` of the model `model_id`."""
    return [_build_comparison_row(comparison, model_id) for comparison in comparisons]


def _build_comparison_row(comparison: ModelComparison, model_id: int) -> dict[str, object]:
    frame_origin = "reviewed and queue-selected" if comparison.is_actively_sampled else "reviewed"
    if comparison.is_assisted:
        frame_origin += ", suggestions in view"
    if comparison.active_model_id == model_id:
        verdict = "adopted"
    elif comparison.is_improvement:
        verdict = "better"
    else:
        verdict = "not better"
    return {
        "AU": format_code_title(comparison.code),
        "In use": "none" if comparison.active_model_id is None else format_model_title(comparison.active_model_id),
        "F1 in use": _format_metric(comparison.active_f1, 2),
        "F1 new": _format_metric(comparison.f1, 2),
        "AUC in use": _format_metric(comparison.active_auc, 3),
        "AUC new": _format_metric(comparison.auc, 3),
        "People": comparison.person_count,
        "Events": comparison.event_count,
        "Frames": frame_origin,
        "Verdict": verdict,
    }


def _format_metric(value: float | None, decimals: int) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def format_expected_gain(comparisons: Sequence[ModelComparison]) -> str:
    """Return the mean F1 after adopting the codes that improve.

    New codes and actively sampled frames would inflate a single mean, so each group has its own.
    """
    groups = defaultdict(list)
    for comparison in comparisons:
        groups[comparison.active_model_id is None, comparison.is_actively_sampled].append(comparison)
    group_summaries = []
    for (is_new_code, is_actively_sampled), group in sorted(groups.items()):
        mean_f1 = np.mean([comparison.f1_after_selection for comparison in group])
        summary = f"{mean_f1:.3f} for {format_count(len(group), 'new code' if is_new_code else 'AU')}"
        if is_actively_sampled:
            summary += " on queue-selected frames"
        if not is_new_code:
            summary += f" (now {np.mean([comparison.active_f1 or 0 for comparison in group]):.3f})"
        group_summaries.append(summary)
    return (
        f"Adopting what improves gives a mean F1 of {', and '.join(group_summaries)}. "
        "For this figure, each person is scored with the model that does better on the other people."
    )


def list_comparison_warnings(comparisons: Sequence[ModelComparison]) -> list[str]:
    """Return a warning for each way in which the labels behind `comparisons` are biased."""
    warnings = []
    if any(comparison.is_assisted for comparison in comparisons):
        warnings.append(ASSISTED_LABELS_WARNING)
    actively_sampled_codes = [comparison.code for comparison in comparisons if comparison.is_actively_sampled]
    if actively_sampled_codes:
        warnings.append(
            f"{', '.join(actively_sampled_codes)}: compared on stretches that the review queue selected. That can "
            "choose between models, but is not their accuracy. To measure it, review some stretches outside the queue."
        )
    return warnings
