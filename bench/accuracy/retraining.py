"""What retraining gains: a simulated coder labels rendered people, and models are tested on other people.

Unless a line of the report says otherwise, the coder labels the development people, on whom the starter was fitted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.events import Event
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import model_registry, predictions
from aufeat.study.predictors.activation import adopt_model, list_retrained_codes, load_active_predictor
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training import review_queue
from bench.performance.retraining_cost import measure_queue_cost, measure_retraining_cost
from bench.support.reduced_starter import REMOVED_CODES, remove_codes
from bench.support.report import BenchmarkReport
from bench.support.simulated_coder import ReviewTask, complete_task, get_noisy_labels
from bench.support.simulated_lab import (
    SimulatedLab,
    create_simulated_lab,
    iter_queue_tasks,
    iter_sequential_tasks,
    retrain_and_adopt,
)
from models.training.datasets import RenderedClip
from models.training.weight_fitting import fit_au_directions

NEW_CODE_EVENT_COUNT = 30
NEW_CODE_TARGET_F1 = 0.6
CORRECTION_COUNTS = (5, 20, 100)
MAX_F1_LOSS = 0.01
CORRECTION_TASK_SECONDS = 3
QUEUE_BATCH_SIZE = 8
# The totals of reviewed video at which the model is retrained.
RETRAINING_CHECKPOINT_SECONDS = 24 * 2 ** (np.arange(12) / 2)
NEAR_BEST_MARGIN = 0.05


class LearningPoint(NamedTuple):
    reviewed_seconds: float
    f1: float


@threadpool_limits.wrap(1)
def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    lab = create_simulated_lab(work_directory, data_directory)
    reduced_starters = {code: _build_reduced_starter(code, lab.training_clips) for code in REMOVED_CODES}
    for code, starter in reduced_starters.items():
        _measure_new_code(report, lab, code, starter)

    _measure_corrections(report, "from the start", lab)
    _measure_corrections(report, "through the queue", lab, use_queue=True)
    # The starter makes fewer errors on the people that it was fitted on, so each half of the test people is coded too.
    even_clips, odd_clips = lab.test_clips[::2], lab.test_clips[1::2]
    title = "4 test people, scored on the other 4"
    _measure_corrections(report, title, replace(lab, training_clips=even_clips, test_clips=odd_clips))
    _measure_corrections(report, "the same, exchanged", replace(lab, training_clips=odd_clips, test_clips=even_clips))

    _measure_queue_savings(report, lab, reduced_starters)
    measure_retraining_cost(report, lab.training_clips)
    measure_queue_cost(report, lab.training_clips[0])


def _build_reduced_starter(code: str, clips: list[MediaFile]) -> LinearModel:
    """Remove `code` from the starter. The AU directions are fitted on all AUs jointly, so they are fitted again."""
    model = remove_codes(load_linear_starter(), [code])
    retained_mask = np.array(STARTER_CODES) != code
    renders = []
    for clip in clips:
        intensities = pd.read_csv(clip.source_path.with_suffix(".frames.csv"))[list(STARTER_CODES)].to_numpy()
        renders.append(RenderedClip(clip.name, clip.get_face_track(0), intensities * retained_mask, []))
    estimator = replace(model.neutral_face_model, au_directions=fit_au_directions(renders)[retained_mask])
    return replace(model, neutral_face_model=estimator)


def _measure_new_code(report: BenchmarkReport, lab: SimulatedLab, code: str, starter: LinearModel) -> None:
    with lab.create_study(starter, [code]) as workspace:
        event_count = 0
        person_count = 0
        for clip in lab.training_clips:
            labels = [label for label in get_noisy_labels(clip) if label.code == code]
            labels = labels[: NEW_CODE_EVENT_COUNT - event_count]
            event_count += len(labels)
            person_count += 1
            has_enough_events = event_count == NEW_CODE_EVENT_COUNT
            last_frame = labels[-1].offset if has_enough_events else len(clip.tracks.times) - 1
            complete_task(workspace, ReviewTask(clip, 0, last_frame, [code]))
            if has_enough_events:
                break
        retrain_and_adopt(workspace)
        f1 = lab.compute_f1_by_code(workspace).get(code, 0)
    detail = f"from {event_count} events in {person_count} people's videos"
    report.check_at_least(f"F1 of {code}, which the starter lacks", f1, NEW_CODE_TARGET_F1, detail)


def _measure_corrections(report: BenchmarkReport, title: str, lab: SimulatedLab, use_queue: bool = False) -> None:
    """Check that retraining after a few corrections does not lower the mean F1."""
    with lab.create_study(load_linear_starter(), STARTER_CODES) as workspace:
        initial_f1 = pd.Series(lab.compute_f1_by_code(workspace))
        predictor = load_active_predictor(workspace)
        suggestions = {
            clip.id: predictions.predict_face(workspace, clip, 0, predictor).extract_suggestions(clip.tracks.times)
            for clip in lab.training_clips
        }
        if use_queue:
            tasks = iter_queue_tasks(workspace, lab.training_clips, review_queue.QUEUE_LENGTH)
        else:
            tasks = iter_sequential_tasks(lab.training_clips, STARTER_CODES, CORRECTION_TASK_SECONDS)

        correction_count = 0
        for target_count in CORRECTION_COUNTS:
            while correction_count < target_count and (task := next(tasks, None)):
                complete_task(workspace, task)
                correction_count += _count_corrections(suggestions[task.media_file.id], task)
            if correction_count < target_count:
                report.check_at_least(f"Corrections made, {title}", correction_count, target_count)
            was_trained = retrain_and_adopt(workspace)
            f1_change = pd.Series(lab.compute_f1_by_code(workspace)) - initial_f1
            adopted = " ".join(f"{code} {f1_change[code]:+.3f}" for code in list_retrained_codes(workspace))
            outcome = f"adopted: {adopted or 'none'}" if was_trained else "too few to retrain"
            name = f"Change in mean F1 after {target_count} corrections, {title}"
            report.check_at_least(name, f1_change.mean(), -MAX_F1_LOSS, f"{correction_count} made; {outcome}")


def _count_corrections(suggestions: Sequence[Event], task: ReviewTask) -> int:
    """Count the missed and the false suggestions whose apex starts within the task's frames."""

    def count_unmatched(events: Sequence[Event], other_events: Sequence[Event]) -> int:
        return sum(
            not any(_is_match(event, other) for other in other_events)
            for event in events
            if event.code in task.codes and task.first_frame <= event.apex_start <= task.last_frame
        )

    labels = get_noisy_labels(task.media_file)
    return count_unmatched(labels, suggestions) + count_unmatched(suggestions, labels)


def _is_match(event: Event, other: Event) -> bool:
    return other.code == event.code and other.onset <= event.offset and other.offset >= event.onset


def _measure_queue_savings(report: BenchmarkReport, lab: SimulatedLab, starters: dict[str, LinearModel]) -> None:
    """Compare the reviewed time needed to learn each removed code through the queue and by coding sequentially."""
    target_names = (f"F1 {NEW_CODE_TARGET_F1}", f"within {NEAR_BEST_MARGIN} of the F1 from coding everything")
    queue_seconds = dict.fromkeys(target_names, 0.0)
    sequential_seconds = dict.fromkeys(target_names, 0.0)
    for code, starter in starters.items():
        with lab.create_study(starter, [code]) as workspace:
            tasks = iter_sequential_tasks(lab.training_clips, [code], task_seconds=1)
            sequential_curve = list(_iter_learning_curve(lab, workspace, tasks, code))
        target_f1s = (NEW_CODE_TARGET_F1, sequential_curve[-1].f1 - NEAR_BEST_MARGIN)

        queue_curve = []
        with lab.create_study(starter, [code]) as workspace:
            tasks = iter_queue_tasks(workspace, lab.training_clips, QUEUE_BATCH_SIZE)
            for point in _iter_learning_curve(lab, workspace, tasks, code):
                queue_curve.append(point)
                if point.f1 >= max(target_f1s):
                    break

        for target_name, target_f1 in zip(target_names, target_f1s, strict=True):
            queue_seconds[target_name] += _find_seconds_to_reach(target_f1, queue_curve)
            # If sequential coding never reached the target, the time that it used is a lower bound.
            sequential_seconds[target_name] += min(
                _find_seconds_to_reach(target_f1, sequential_curve), sequential_curve[-1].reviewed_seconds
            )
        for title, curve in ("from the start", sequential_curve), ("through the queue", queue_curve):
            detail = ", ".join(f"{point.reviewed_seconds:.0f} s: {point.f1:.2f}" for point in curve)
            report.print_value(f"{code} {title}, F1", curve[-1].f1, f"after {detail}")

    for target_name in target_names:
        name = f"The queue's fraction of the reviewed time, to reach {target_name}"
        detail = f"{queue_seconds[target_name]:.0f} s against {sequential_seconds[target_name]:.0f} s, for all codes"
        report.check_at_most(name, queue_seconds[target_name] / sequential_seconds[target_name], 0.5, detail)


def _iter_learning_curve(
    lab: SimulatedLab, workspace: Workspace, tasks: Iterator[ReviewTask], code: str
) -> Iterator[LearningPoint]:
    """Complete `tasks`, and retrain at each of `RETRAINING_CHECKPOINT_SECONDS`."""
    reviewed_seconds = 0.0
    for checkpoint_seconds in RETRAINING_CHECKPOINT_SECONDS:
        previous_seconds = reviewed_seconds
        while reviewed_seconds < checkpoint_seconds and (task := next(tasks, None)):
            complete_task(workspace, task)
            reviewed_seconds += (task.last_frame - task.first_frame + 1) * task.media_file.tracks.times[1]
        if reviewed_seconds == previous_seconds:
            return
        # Reset first, so that the F1 is that of the current labels, and not of an earlier model that stayed active.
        adopt_model(workspace, model_registry.get_starter_model_id(workspace), [code])
        retrain_and_adopt(workspace)
        yield LearningPoint(reviewed_seconds, lab.compute_f1_by_code(workspace).get(code, 0))


def _find_seconds_to_reach(target_f1: float, curve: list[LearningPoint]) -> float:
    return next((point.reviewed_seconds for point in curve if point.f1 >= target_f1), np.inf)
