"""Train each recipe, classifier and ablation on the rendered development people, and test it on the test people."""

from pathlib import Path

import pandas as pd

from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.events import Label, find_runs
from aufeat.study.experiments import au_experiment
from aufeat.study.experiments.request import ABLATIONS, CLASSIFIERS, ExperimentRequest
from aufeat.study.library import ingestion, media_files
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.workspace import Workspace
from aufeat.study.workers import waiting
from aufeat.utils.progress import ignore_progress
from bench.support.report import BenchmarkReport
from models.training.split import DATA_SPLIT
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label

TESTED_AUS = "1,4,6,12,17,25"


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    workspace = _create_study(work_directory, data_directory)
    variants = [("starter", "svm-linear", "none"), ("default", "svm-linear", "none")]
    variants += [("paper", "svm-linear", ablation) for ablation in ABLATIONS]
    variants += [("paper", classifier, "none") for classifier in CLASSIFIERS[1:]]
    for variant in variants:
        request = ExperimentRequest.from_options(workspace, *variant, aus=TESTED_AUS, test="test/")
        result = au_experiment.run_experiment(workspace, request)
        means = result.tables["By AU"][-1]
        metrics = ", ".join(f"{name} {means[name]:.2f}" for name in ("AUC", "MAE when active", "ICC"))
        report.print_value(f"{', '.join(variant)}: F1", means["F1"], f"{metrics}. {' '.join(result.notes[1:-1])}")


def _create_study(workspace_directory: Path, data_directory: Path) -> Workspace:
    """Add every rendered clip with its true labels, under the name `development/PERSON` or `test/PERSON`."""
    workspace = open_workspace(workspace_directory)
    clips_directory = (data_directory / "avatars" / "clips").resolve()
    clips = [
        (clips_directory / f"{person}.mp4", f"{split_name}/{person}", person)
        for split_name, people in DATA_SPLIT["avatars"].items()
        for person in people
    ]
    if ingestion.add_files_in_place(workspace, clips):
        for media_file in media_files.search_media_files(workspace):
            intensities = pd.read_csv(media_file.source_path.with_suffix(".frames.csv"))
            labels = [
                _make_graded_label(code, intensities[code], first_frame, last_frame)
                for code in STARTER_CODES
                for first_frame, last_frame in find_runs(intensities[code].to_numpy() > 0)
            ]
            interval = make_coverage_interval(0, len(intensities) - 1)
            workspace_helpers.add_annotations(workspace, media_file.id, *labels, interval, coder_name="Renderer")
    waiting.wait_for_jobs(workspace, ignore_progress)
    return workspace


def _make_graded_label(code: str, intensities: pd.Series, onset: int, offset: int) -> Label:
    intensity_runs = tuple((frame, frame, int(intensities[frame])) for frame in range(onset, offset + 1))
    apex = int(intensities.loc[onset:offset].idxmax())
    peak = int(intensities[apex])
    return make_label(
        code, onset, offset, peak, apex_start=apex, apex_end=apex, intensity_runs=intensity_runs, origin="imported"
    )
