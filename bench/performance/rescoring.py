"""Compare updating a video's suggestions for a new threshold, model or neutral frame with analyzing it."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from threadpoolctl import threadpool_limits

import aufeat
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor import Predictor
from aufeat.study.library import faces
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import predictions
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.predictors.model_registry import load_retraining_base
from bench.support.large_videos import write_recording
from bench.support.report import BenchmarkReport
from tests.support import media_factories, workspace_helpers

FRAME_SIZE = (640, 360)
VIDEO_SECONDS = 120
TRIAL_COUNT = 3


@threadpool_limits.wrap(1)
def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    workspace = open_workspace(work_directory / "study")
    # This imports the libraries, which would otherwise count as analysis time.
    photo_path = media_factories.write_image(work_directory / "photo.png", media_factories.read_smile_frame())
    workspace_helpers.upload_and_analyze(workspace, photo_path)

    video_path = write_recording(work_directory / "video.mp4", FRAME_SIZE, VIDEO_SECONDS)
    media_file = workspace_helpers.upload_and_analyze(workspace, video_path)
    analysis_seconds = _measure_cpu_seconds(partial(aufeat.analyze, video_path, jobs=1))
    active_predictor = load_active_predictor(workspace)
    model = load_retraining_base(workspace)

    def compute_suggestions(predictor: Predictor) -> None:
        prediction = predictions.predict_face(workspace, media_file, 0, predictor)
        assert prediction.extract_suggestions(media_file.tracks.times)

    def change_threshold(trial: int) -> None:
        compute_suggestions(active_predictor.replace_threshold("AU12", workspace.min_intensity, 0.1 * trial))

    def change_model(trial: int) -> None:
        scorer = replace(model.scorer, weights=model.scorer.weights * (1 + trial / 100))
        compute_suggestions(LinearPredictor(replace(model, scorer=scorer)))

    def change_neutral_frame(trial: int) -> None:
        faces.set_neutral_frame(workspace, media_file, 0, 10 * trial)
        compute_suggestions(active_predictor)

    changes = {"threshold": change_threshold, "model": change_model, "neutral frame": change_neutral_frame}
    for name, apply_change in changes.items():
        seconds = median(_measure_cpu_seconds(partial(apply_change, trial)) for trial in range(1, TRIAL_COUNT + 1))
        detail = f"{seconds:.2f} s, {analysis_seconds:.1f} s"
        report.check_at_least(f"A new {name}, against analyzing", analysis_seconds / seconds, 50, detail)


def _measure_cpu_seconds(action: Callable[[], object]) -> float:
    start_time = time.process_time()
    action()
    return time.process_time() - start_time
