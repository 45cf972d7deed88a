"""Which CSV files a repeated `aufeat analyze` writes again."""

import shutil

import pandas as pd
import pytest

from aufeat.batch import csv_batch, csv_task
from aufeat.batch.tasks import AnalysisSettings
from aufeat.errors import WorkerError
from aufeat.learn.linear_model_file import load_linear_starter, save_linear_model
from tests.support import media_factories
from tests.support.cli_helpers import invoke_command, read_csv_files
from tests.support.video_encoding import encode_video, make_numbered_frames

pytestmark = pytest.mark.slow


@pytest.fixture
def count_written(smile_photo, tmp_path):
    """A function that analyzes `one.png` and `other.png` into `out`, and returns the number of CSV files written."""
    input_paths = [shutil.copy(smile_photo, tmp_path / name) for name in ("one.png", "other.png")]

    def analyze_and_count(*options):
        result = invoke_command("analyze", *input_paths, "--out", tmp_path / "out", *options)
        return int(result.stdout.removeprefix("Wrote ").split()[0])

    assert analyze_and_count() == 2
    return analyze_and_count


def test_csv_is_skipped_until_it_or_its_input_changes(count_written, tmp_path):
    output_directory = tmp_path / "out"
    assert [count_written(), count_written("--jobs", 2)] == [0, 0]
    original_files = read_csv_files(output_directory)
    (output_directory / "one.csv").write_bytes(original_files["one.csv"].replace(b"1", b"2"))
    assert count_written() == 1
    (output_directory / "other.csv").unlink()
    assert count_written() == 1
    assert read_csv_files(output_directory) == original_files
    media_factories.write_image(tmp_path / "one.png", media_factories.read_demo_frames(1, 0, 1)[0])
    assert count_written() == 1
    assert read_csv_files(output_directory) != original_files


def test_csv_is_written_again_when_an_option_changes(count_written, smile_photo, tmp_path):
    assert count_written("--floor", "A") == 2
    assert [count_written("--same-person"), count_written("--same-person")] == [2, 0]
    shutil.copy(smile_photo, tmp_path / "one.png")
    assert count_written("--same-person") == 2


def test_csv_is_written_again_when_the_model_changes(count_written, tmp_path):
    model_path = tmp_path / "model.npz"
    for threshold in 0.5, 1:
        save_linear_model(load_linear_starter().replace_threshold("AU12", 2, threshold), model_path)
        assert [count_written("--model", model_path), count_written("--model", model_path)] == [2, 0]
        assert pd.read_csv(tmp_path / "out" / "one.csv").AU12_present[0] == (threshold < 1)


@pytest.mark.parametrize("version_getter", ["get_analysis_fingerprint", "get_tracking_version"])
def test_csv_is_written_again_when_a_version_changes(count_written, monkeypatch, version_getter):
    monkeypatch.setattr(csv_batch, version_getter, lambda: "newer")
    assert [count_written(), count_written()] == [2, 0]


def test_worker_with_another_release_refuses_the_task(smile_photo, tmp_path, monkeypatch):
    [task] = csv_batch.CsvBatch([smile_photo], tmp_path, AnalysisSettings.from_options(None, "B"), False).tasks
    monkeypatch.setattr(csv_task, "version", lambda distribution_name: "99.0")
    monkeypatch.setattr(csv_task, "get_installation_fingerprint", csv_task.get_installation_fingerprint.__wrapped__)
    with pytest.raises(WorkerError, match="has another version of aufeat"):
        task.validate_worker()


def test_truncated_video_is_never_skipped(tmp_path):
    video_path = encode_video(tmp_path / "a.mkv", make_numbered_frames(30), "mpeg4", options={"g": "1"})
    video_path.write_bytes(video_path.read_bytes()[: video_path.stat().st_size // 4])
    for _ in range(2):
        result = invoke_command("analyze", video_path, "--out", tmp_path / "out")
        assert result.exit_code == 1
        assert "Wrote 1 of 1" in result.stdout and "cut off" in result.stderr
