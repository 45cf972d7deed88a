"""The accuracy that is lost by interpolating the mesh, compared with fitting it on every frame."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from bench.accuracy import starter
from bench.support.report import BenchmarkReport

FIT_EVERY_FRAME_SCRIPT = """
import runpy
from aufeat.tracking import keyframe_selection
assert keyframe_selection.MAX_INTERVAL_FRAMES > 1 and keyframe_selection.INITIAL_INTERVAL_FRAMES > 1
keyframe_selection.MAX_INTERVAL_FRAMES = keyframe_selection.INITIAL_INTERVAL_FRAMES = 1
runpy.run_module("aufeat", run_name="__main__")
"""
# One process, since a worker process would import the unpatched constants.
FIT_EVERY_FRAME_COMMAND = ("-c", FIT_EVERY_FRAME_SCRIPT, "analyze", "--jobs", "1")


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    interpolated = _compute_metrics(work_directory / "interpolated", data_directory, starter.ANALYZE_COMMAND)
    fitted = _compute_metrics(work_directory / "fitted", data_directory, FIT_EVERY_FRAME_COMMAND)
    assert interpolated != fitted, "Patching the keyframe interval had no effect."
    for name, value in interpolated.items():
        report.check_at_most(f"Loss of {name}", fitted[name] - value, 0.01, f"{value:.3f} against {fitted[name]:.3f}")


def _compute_metrics(output_directory: Path, data_directory: Path, command: Sequence[str]) -> dict[str, float]:
    tables = starter.analyze_renders(output_directory / "renders", data_directory / "avatars" / "clips", command)
    means = starter.compute_metrics_by_code(*tables).loc[starter.OPENFACE_CODES].mean()
    aucs = starter.compute_emotion_aucs(output_directory / "emotions", data_directory / "pedfe" / "clips", command)
    return {"F1 on renders": means["F1"], "ICC on renders": means["ICC"], "AUC on posed clips": mean(aucs.values())}
