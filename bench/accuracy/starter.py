"""The starter's accuracy through `aufeat analyze`, on the test people of models/training/split.json."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from aufeat.facs.codes import DEFAULT_MIN_INTENSITY, LATERALIZED_CODES, STARTER_CODES, format_au_code
from aufeat.facs.metrics import compute_icc
from aufeat.media.image import ImageReader
from bench.support.report import BenchmarkReport
from models.training.split import DATA_SPLIT
from tests.support import media_factories

ANALYZE_COMMAND = ("-m", "aufeat", "analyze")
# The AUs that OpenFace scores too, so that the means can be compared.
OPENFACE_CODES = [code for code in STARTER_CODES if code not in ("AU18", "AU24", "AU43")]
# For each AU number, the posed emotions that usually include it and those that usually do not, by PEDFE's letters.
EMOTION_CONTRASTS = {
    1: ("sp", "fdr"), 2: ("s", "fdrt"), 4: ("rdt", "fs"), 5: ("sp", "fdt"), 6: ("f", "spt"), 7: ("dr", "s"),
    9: ("d", "fspt"), 10: ("d", "str"), 12: ("f", "dprst"), 15: ("t", "fs"), 17: ("tr", "fs"), 25: ("fs", "tr"),
    26: ("s", "trd"),
}  # fmt: skip


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path) -> None:
    _measure_renders(report, work_directory / "renders", data_directory / "avatars" / "clips")
    _measure_photos(report, work_directory / "photos", data_directory / "london")
    aucs = compute_emotion_aucs(work_directory / "emotions", data_directory / "pedfe" / "clips")
    detail = " ".join(f"{au_number}: {auc:.2f}" for au_number, auc in aucs.items())
    report.check_at_least("Posed clips: mean AUC", float(np.mean(list(aucs.values()))), 0.89, detail)
    report.check_at_least("Posed clips: lowest AUC", min(aucs.values()), 0.75)


def analyze_files(
    paths: Sequence[Path], output_directory: Path, command: Sequence[str] = ANALYZE_COMMAND
) -> list[pd.DataFrame]:
    """Return the predictions for face 0 of each file, indexed by frame."""
    subprocess.run([sys.executable, *command, *paths, "--out", output_directory], check=True, capture_output=True)
    tables = [pd.read_csv(output_directory / f"{path.stem}.csv") for path in paths]
    return [table.drop_duplicates("frame").set_index("frame") for table in tables]


def analyze_renders(
    output_directory: Path, clips_directory: Path, command: Sequence[str] = ANALYZE_COMMAND
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the predictions and the true intensities of the rendered test people, indexed by person and frame."""
    people = DATA_SPLIT["avatars"]["test"]
    predicted = analyze_files([clips_directory / f"{person}.mp4" for person in people], output_directory, command)
    expected = [pd.read_csv(clips_directory / f"{person}.frames.csv", index_col="frame") for person in people]
    return pd.concat(predicted, keys=people).fillna(0), pd.concat(expected, keys=people)


def compute_metrics_by_code(predicted: pd.DataFrame, expected: pd.DataFrame) -> pd.DataFrame:
    metrics = {}
    is_any_active = expected.max(axis=1) >= DEFAULT_MIN_INTENSITY
    for code in STARTER_CODES:
        is_unambiguous = expected[code] != 1  # Intensity A is neither present nor absent.
        is_expected = expected[code] >= DEFAULT_MIN_INTENSITY
        is_predicted = predicted[f"{code}_present"] > 0
        metrics[code] = {
            "F1": f1_score(is_expected[is_unambiguous], is_predicted[is_unambiguous]),
            "ICC": compute_icc(expected[code].to_numpy(), predicted[f"{code}_intensity"].to_numpy()),
            "reported when only others act": is_predicted[(expected[code] == 0) & is_any_active].mean(),
        }
    return pd.DataFrame(metrics).T


def _measure_renders(report: BenchmarkReport, output_directory: Path, clips_directory: Path) -> None:
    predicted, expected = analyze_renders(output_directory, clips_directory)
    metrics = compute_metrics_by_code(predicted, expected)
    print(metrics.round(2).to_string())
    for metric in "F1", "ICC":
        report.check_at_least(f"Renders: mean {metric}", metrics[metric][OPENFACE_CODES].mean(), 0.8)
    is_au12_alone = (expected["AU12"] >= DEFAULT_MIN_INTENSITY) & (expected["AU06"] == 0)
    report.check_at_most("Renders: AU6 on AU12 alone", predicted["AU06_present"][is_au12_alone].mean(), 0.1)

    side_matches: dict[str, list[bool]] = {"one-sided": [], "two-sided": []}
    for person in DATA_SPLIT["avatars"]["test"]:
        for event in pd.read_csv(clips_directory / f"{person}.events.csv", keep_default_na=False).itertuples():
            code = format_au_code(event.au)
            if code in LATERALIZED_CODES and event.intensity >= DEFAULT_MIN_INTENSITY:
                apex_frame = (event.apex_start + event.apex_end) // 2
                predicted_side = predicted.loc[(person, apex_frame), f"{code}_side"] or ""
                side_matches["one-sided" if event.side else "two-sided"].append(predicted_side == event.side)
    for kind, matches in side_matches.items():
        name = f"Renders: {kind} events with the correct side"
        report.print_value(name, float(np.mean(matches)), f"of {len(matches)}")


def _measure_photos(report: BenchmarkReport, output_directory: Path, london_directory: Path) -> None:
    people = DATA_SPLIT["london"]["test"]
    neutral_paths = [london_directory / "neutral" / f"{person}.jpg" for person in people]
    smiling_paths = [london_directory / "smiling" / f"{person}.jpg" for person in people]
    neutral = pd.concat(analyze_files(neutral_paths, output_directory / "neutral")).fillna(0)
    smiling = pd.concat(analyze_files(smiling_paths, output_directory / "smiling")).fillna(0)
    is_smiling = [False] * len(neutral) + [True] * len(smiling)
    auc = roc_auc_score(is_smiling, [*neutral["AU12_probability"], *smiling["AU12_probability"]])
    report.check_at_least("Photos: AU12's AUC", auc, 0.98)
    report.check_at_least("Photos: smiles found", smiling["AU12_present"].mean(), 0.9)
    report.check_at_most("Photos: AUs on a neutral face", neutral.filter(like="_present").sum(axis=1).mean(), 0.3)

    rng = np.random.default_rng(0)
    video_paths = []
    for path in smiling_paths:
        rgb = next(ImageReader(path).iter_frames()).to_rgb()[:640, :640]
        jittered_frames = [np.roll(rgb, rng.integers(-3, 4, 2), (0, 1)) for _ in range(100)]
        video_paths.append(
            media_factories.write_video(output_directory / f"held-{path.stem}.mp4", jittered_frames, fps=10)
        )
    held_smiles = pd.concat(analyze_files(video_paths, output_directory / "held"))
    report.check_at_least("A smile held for 10 s: frames with AU12", held_smiles["AU12_present"].mean(), 0.9)


def compute_emotion_aucs(
    output_directory: Path, clips_directory: Path, command: Sequence[str] = ANALYZE_COMMAND
) -> dict[int, float]:
    """Return, by AU number, how well a clip's peak intensity separates the emotions of `EMOTION_CONTRASTS`."""
    # PEDFE's names are PERSON_ES_N, where E is the emotion's letter, and S is `s` for posed.
    posed_paths = sorted(clips_directory.glob("*_?s_*"))
    paths = [path for path in posed_paths if path.stem.split("_")[0] in DATA_SPLIT["pedfe"]["test"]]
    tables = analyze_files(paths, output_directory, command)
    peaks = pd.DataFrame([table.filter(like="_intensity").quantile(0.9) for table in tables]).fillna(0)
    emotions = np.array([path.stem.split("_")[1][0] for path in paths])
    aucs = {}
    for au_number, (positive_emotions, negative_emotions) in EMOTION_CONTRASTS.items():
        is_positive = np.isin(emotions, list(positive_emotions))
        is_included = is_positive | np.isin(emotions, list(negative_emotions))
        peak_intensities = peaks[f"{format_au_code(au_number)}_intensity"]
        aucs[au_number] = roc_auc_score(is_positive[is_included], peak_intensities[is_included])
    return aucs
