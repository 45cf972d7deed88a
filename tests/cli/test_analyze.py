import shutil
import subprocess
import sys

import pandas as pd
import pytest

import aufeat


@pytest.mark.slow
def test_batch_continues_after_bad_files_and_matches_the_api(smile_video, smile_photo, tmp_path):
    input_directory = tmp_path / "in"
    output_directory = tmp_path / "out"
    (input_directory / "nested").mkdir(parents=True)
    shutil.copy(smile_video, input_directory / "é 100%.MP4")
    shutil.copy(smile_photo, input_directory / "nested")
    (input_directory / "empty.mp4").touch()
    (input_directory / "text.jpg").write_text("not an image")
    (input_directory / "._hidden.mp4").write_text("macOS metadata")
    arguments = "analyze", input_directory, "--out", output_directory, "--jobs", "2"
    process = subprocess.run([sys.executable, "-m", "aufeat", *arguments], capture_output=True, text=True)
    assert process.returncode == 1
    assert "empty.mp4: The file is empty" in process.stderr
    assert "text.jpg: This is not an image" in process.stderr
    assert "100%|" in process.stderr
    assert "Traceback" not in process.stderr and "hidden" not in process.stderr
    assert {path.name for path in output_directory.glob("*.csv")} == {"é 100%.csv", "photo.csv"}
    api_table = aufeat.analyze(smile_video).select_dtypes("number")
    csv_table = pd.read_csv(output_directory / "é 100%.csv")[api_table.columns]
    assert csv_table.to_numpy() == pytest.approx(api_table.to_numpy(float), abs=2e-3)
