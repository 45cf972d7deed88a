"""How often the onset and offset that are proposed from a peak are both within 1/6 s of the renderer's."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from aufeat.facs.codes import DEFAULT_MIN_INTENSITY, STARTER_CODES, format_au_code
from aufeat.inference.event_proposals import propose_events
from aufeat.inference.file_analysis import StandaloneFaceContext
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.study.importing import demo
from aufeat.tracking.pipeline import track_file
from bench.support.reduced_starter import REMOVED_CODES, remove_codes
from bench.support.report import BenchmarkReport
from models.training.datasets import read_csv_rows
from models.training.split import DATA_SPLIT

TOLERANCE_SECONDS = 1 / 6 + 1e-6


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    """Use the demo's clips and, with `data_directory`, the test people's. No setting was chosen on any of them."""
    demo_paths = sorted(demo.DEMO_DIRECTORY.glob("*.mp4"))
    clip_paths = [path for path in demo_paths if path.with_suffix(".events.csv").exists()]
    if data_directory:
        clips_directory = data_directory / "avatars" / "clips"
        clip_paths += [clips_directory / f"{person}.mp4" for person in DATA_SPLIT["avatars"]["test"]]
    starter = load_linear_starter()
    cases = {
        "Peak to event": (starter, STARTER_CODES),
        "Peak to event, for AUs that the model lacks": (remove_codes(starter, REMOVED_CODES), REMOVED_CODES),
    }
    for name, (model, codes) in cases.items():
        matches_by_code = _check_proposals(clip_paths, work_directory, LinearPredictor(model), codes)
        all_matches = [is_match for matches in matches_by_code.values() for is_match in matches]
        rates = " ".join(f"{code[2:]}: {np.mean(matches):.2f}" for code, matches in sorted(matches_by_code.items()))
        report.check_at_least(name, float(np.mean(all_matches)), 0.85, f"{len(all_matches)} events; {rates}")


def _check_proposals(
    clip_paths: list[Path], work_directory: Path, predictor: LinearPredictor, codes: Collection[str]
) -> dict[str, list[bool]]:
    """Propose each event of intensity B or more from a random apex frame, and return whether each was in tolerance."""
    rng = np.random.default_rng(0)
    matches_by_code = defaultdict(list)
    for clip_path in clip_paths:
        track = track_file(clip_path, work_directory / clip_path.stem).face_tracks[0]
        times = track.media_tracks.times
        context = StandaloneFaceContext(track)
        for event in read_csv_rows(clip_path.with_suffix(".events.csv")):
            peak_frame = int(rng.integers(int(event["apex_start"]), int(event["apex_end"]) + 1))
            code = format_au_code(int(event["au"]))
            if int(event["intensity"]) >= DEFAULT_MIN_INTENSITY and code in codes:
                [proposal] = propose_events(track, predictor, context, [code], peak_frame)
                errors = times[[proposal.onset, proposal.offset]] - times[[int(event["onset"]), int(event["offset"])]]
                matches_by_code[code].append(bool(np.abs(errors).max() <= TOLERANCE_SECONDS))
    return matches_by_code
