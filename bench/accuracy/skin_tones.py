"""The starter's F1 on light and dark skin. Every rendered person is scored by weights that were fitted without them.

The thresholds, the calibration and the baseline estimator's limits are the starter's own. They are the same for all
skin tones, and the development people are among those on whom they were chosen.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from aufeat.facs.codes import DEFAULT_MIN_INTENSITY
from aufeat.features.skin_tone import compute_typology_angle
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.study.experiments import skin_tones
from bench.support.report import BenchmarkReport
from models.training.build_starter import (
    build_neutral_face_model,
    compute_roc_curves,
    fit_fold_scorers,
    load_rendered_clips,
)
from models.training.datasets import PhotoDataset, RenderedClip
from models.training.split import DATA_SPLIT

MAX_F1_GAP = 0.05


@threadpool_limits.wrap(1)
def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    development_clips = load_rendered_clips(data_directory, work_directory, "development")
    test_clips = load_rendered_clips(data_directory, work_directory, "test")
    photos = PhotoDataset.load_photos(data_directory, work_directory, DATA_SPLIT["london"]["development"])
    fold_scorers = fit_fold_scorers(development_clips, photos)
    starter = load_linear_starter()
    estimator = starter.neutral_face_model

    people = []
    for fold, scorer in enumerate(fold_scorers):
        fold_estimator = build_neutral_face_model(scorer, estimator.au_directions, estimator.resting_intensities)
        fold_model = replace(starter, scorer=scorer, neutral_face_model=fold_estimator)
        # The test people get fold models too, so that nobody has the advantage of a larger training set.
        for clips in development_clips, test_clips:
            people += [_evaluate_person(fold_model, clip) for clip in clips[fold :: len(fold_scorers)]]

    comparison = skin_tones.compare_skin_tones(people)
    assert comparison, "Too few people show a common AU."
    print(pd.DataFrame(comparison.groups).round(3).to_string(index=False))
    difference = comparison.f1_difference
    detail = f"95% interval {difference.lower_bound:+.2f} to {difference.upper_bound:+.2f}"
    report.check_at_most("Lightest and darkest groups' F1 differ by", abs(difference.estimate), MAX_F1_GAP, detail)


def _evaluate_person(model: LinearModel, clip: RenderedClip) -> skin_tones.PersonOutcomes:
    colours = clip.face_track.read_values(lambda rows: rows.patch_colours).astype(np.float32)
    rocs = compute_roc_curves(model, [clip], DEFAULT_MIN_INTENSITY)
    confusion_counts = np.array([roc.confusion_counts for roc in rocs.values()])
    return skin_tones.PersonOutcomes(compute_typology_angle(colours), len(colours), confusion_counts)
