"""Studies in which a simulated coder labels some rendered people, and models are tested on the others."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.inference import predictor_registry
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.roc import RocHistogram
from aufeat.study.library import coding_scheme, ingestion, media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import model_registry, predictions
from aufeat.study.predictors.activation import adopt_model, load_active_predictor
from aufeat.study.storage.paths import DATABASE_FILENAME
from aufeat.study.storage.workspace import Workspace
from aufeat.study.training import labelled_dataset, review_queue, trainer
from aufeat.study.workers import waiting
from aufeat.utils.progress import ignore_progress
from bench.support.simulated_coder import ReviewTask
from models.training.split import DATA_SPLIT


@dataclass(frozen=True)
class SimulatedLab:
    template_workspace: Workspace
    """Has every clip analyzed, and no labels."""
    training_clips: list[MediaFile]
    test_clips: list[MediaFile]

    @contextmanager
    def create_study(self, starter: LinearModel, codes: Sequence[str]) -> Iterator[Workspace]:
        """Yield a temporary copy of the template, with the scheme `codes` and with `starter` as its starter."""
        starter_patch = mock.patch.object(
            predictor_registry, "_load_packaged_predictor", return_value=LinearPredictor(starter)
        )
        with tempfile.TemporaryDirectory() as directory, starter_patch:
            self.template_workspace.db.execute("VACUUM INTO ?", [str(Path(directory, DATABASE_FILENAME))])
            Path(directory, "arrays").symlink_to(self.template_workspace.directory / "arrays")
            workspace = open_workspace(Path(directory))
            coding_scheme.set_active_codes(workspace, codes)
            yield workspace

    def compute_f1_by_code(self, workspace: Workspace) -> dict[str, float]:
        """Return the active models' F1 by frame on the test clips, against the renderer's labels."""
        predictor = load_active_predictor(workspace)
        rocs = {code: RocHistogram() for code in predictor.codes}
        for clip in self.test_clips:
            intensities = pd.read_csv(clip.source_path.with_suffix(".frames.csv"))
            predicted = predictions.predict_face(workspace, clip, 0, predictor).expand_to_all_frames(len(intensities))
            for column, code in enumerate(predictor.codes):
                bounds = IntensityBounds.from_intensities(intensities[code].to_numpy())
                probability = predicted.probability[:, column]
                rocs[code].add_face(clip.id, bounds, workspace.min_intensity, probability, predicted.present[:, column])
        return {code: roc.model_operating_point.f1 for code, roc in rocs.items()}


def create_simulated_lab(workspace_directory: Path, data_directory: Path) -> SimulatedLab:
    """Analyze the rendered clips. The development people are for training."""
    workspace = open_workspace(workspace_directory)
    clips_directory = (data_directory / "avatars" / "clips").resolve()
    split = DATA_SPLIT["avatars"]
    people = [*split["development"], *split["test"]]
    ingestion.add_files_in_place(workspace, [(clips_directory / f"{person}.mp4", person, person) for person in people])
    waiting.wait_for_jobs(workspace, ignore_progress)
    clips = media_files.get_media_files_by_unique_name(workspace)
    return SimulatedLab(
        workspace, [clips[person] for person in split["development"]], [clips[person] for person in split["test"]]
    )


def retrain_and_adopt(workspace: Workspace) -> bool:
    """Retrain and adopt with the defaults. Return False if there were too few labels to retrain on."""
    if not labelled_dataset.build_labelled_dataset(workspace).trainable_codes:
        return False
    model = model_registry.get_stored_model(workspace, trainer.train_model(workspace))
    improved_codes = [comparison.code for comparison in model.training.comparisons if comparison.is_improvement]
    adopt_model(workspace, model.id, improved_codes)
    return True


def iter_sequential_tasks(clips: list[MediaFile], codes: Sequence[str], task_seconds: float) -> Iterator[ReviewTask]:
    """Yield the next `task_seconds` of each clip in turn, from their starts."""
    max_duration = max(clip.tracks.times[-1] for clip in clips)
    for start_time, clip in product(np.arange(0, max_duration, task_seconds), clips):
        first_frame, stop_frame = np.searchsorted(clip.tracks.times, [start_time, start_time + task_seconds]).tolist()
        if stop_frame > first_frame:
            yield ReviewTask(clip, first_frame, stop_frame - 1, codes)


def iter_queue_tasks(workspace: Workspace, clips: list[MediaFile], batch_size: int) -> Iterator[ReviewTask]:
    """Yield the review queue's items from `clips`, refreshing the queue after every `batch_size`."""
    all_ids = {media_file.id for media_file in media_files.list_analyzed_media_files(workspace)}
    excluded_ids = all_ids - {clip.id for clip in clips}
    while items := review_queue.select_queue_items(workspace, excluded_media_ids=excluded_ids, max_items=batch_size):
        for item in items:
            yield ReviewTask(item.media_file, item.first_frame, item.last_frame, [item.code], is_actively_sampled=True)
