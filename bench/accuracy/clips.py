"""Classify six emotions with each clip recipe. Each of PEDFE's test people is left out in turn from all its people."""

from pathlib import Path
from statistics import mean

from aufeat.study.experiments import clip_experiment
from aufeat.study.library import clip_classes, ingestion
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.workers import waiting
from aufeat.utils.progress import ignore_progress
from bench.support.report import BenchmarkReport
from models.training.split import DATA_SPLIT

EMOTIONS = {"d": "disgust", "f": "happiness", "p": "fear", "r": "anger", "s": "surprise", "t": "sadness"}


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    workspace = open_workspace(work_directory)
    paths = sorted((data_directory / "pedfe" / "clips").resolve().iterdir())
    ingestion.add_files_in_place(workspace, [(path, path.name, _parse_person(path.name)) for path in paths])
    waiting.wait_for_jobs(workspace, ignore_progress)
    emotions = {clip.media_file.id: _parse_emotion(clip.media_file.name) for clip in clip_classes.list_clips(workspace)}
    clip_classes.assign_classes(workspace, emotions)

    for recipe in clip_experiment.RECIPES:
        print(clip_experiment.run_clip_experiment(workspace, recipe).format_text())
        matches = [
            clip.predicted_class == clip.assigned_class
            for clip in clip_classes.list_clips(workspace)
            if _parse_person(clip.media_file.name) in DATA_SPLIT["pedfe"]["test"]
        ]
        if recipe == "default":
            report.check_at_least("Six emotions, default recipe", mean(matches), 0.79, f"{len(matches)} clips")
        else:
            report.print_value("Six emotions, paper recipe", mean(matches), f"{len(matches)} clips")


def _parse_person(filename: str) -> str:
    return filename.split("_")[0]


def _parse_emotion(filename: str) -> str:
    return EMOTIONS[filename.split("_")[1][0]]
