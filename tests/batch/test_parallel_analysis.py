"""The CSV files are the same however a batch is distributed, interrupted or resumed."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import psutil
import pytest

from aufeat.batch import cluster
from aufeat.batch.csv_batch import WORK_DIRECTORY_NAME
from aufeat.errors import DependencyError, WorkerError
from tests.support import media_factories
from tests.support.cli_helpers import invoke_command, read_csv_files, start_module
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

TIMEOUT_SECONDS = 240
UNGUARDED_SCRIPT = """
import sys, concurrent.futures, pandas, aufeat
print("started")
failing_call = concurrent.futures.ThreadPoolExecutor().submit(aufeat.analyze, ["bad.png"] * 120, jobs=2)
pandas.to_pickle(aufeat.analyze(sys.argv[2:], jobs=2), sys.argv[1])
print("mediapipe" in sys.modules, failing_call.exception(), sep="\\n")
"""


class ReferenceBatch(NamedTuple):
    input_directory: Path
    expected_csv_files: dict[str, bytes]


@pytest.fixture(scope="module")
def batch(tmp_path_factory, smile_photo):
    """A video of three chunks and a photo, with the CSV files that a single process writes for them."""
    input_directory = tmp_path_factory.mktemp("in")
    output_directory = tmp_path_factory.mktemp("out")
    frames = [rgb[::2, ::2].copy() for rgb in (media_factories.read_demo_frames(2) * 3)[:620]]
    media_factories.write_video(input_directory / "long.mp4", frames, fps=60)
    shutil.copy(smile_photo, input_directory)
    assert invoke_command("analyze", input_directory, "--out", output_directory, "--jobs", 1).exit_code == 0
    return ReferenceBatch(input_directory, read_csv_files(output_directory))


def start_parallel_analysis(batch, output_directory, **popen_options):
    arguments = "analyze", batch.input_directory, "--out", output_directory, "--jobs", 2
    return start_module("aufeat", *arguments, **popen_options)


def is_tracking_video(worker):
    try:
        has_opened_video = any(file.path.endswith("long.mp4") for file in worker.open_files())
        return has_opened_video and any("mediapipe" in library.path for library in worker.memory_maps())
    except psutil.Error:  # The worker that read the headers has exited.
        return False


def test_killed_command_ends_its_workers_and_the_next_reuses_their_chunks(batch, tmp_path):
    command = start_parallel_analysis(batch, tmp_path)
    metadata_paths = wait_until(lambda: list(tmp_path.glob(f"{WORK_DIRECTORY_NAME}/*/note-*.npz")), TIMEOUT_SECONDS)
    workers = command.children()
    command.kill()
    command.communicate(timeout=TIMEOUT_SECONDS)  # The pipe closes only once the workers have exited too.
    assert len(workers) >= 2
    assert "long.csv" not in read_csv_files(tmp_path)

    # The link count falls to 1 when the chunk is tracked again, or is deleted after the CSV has been written.
    metadata_link = tmp_path / "link"
    metadata_link.hardlink_to(metadata_paths[0])
    command = start_parallel_analysis(batch, tmp_path)
    wait_until(lambda: metadata_link.stat().st_nlink == 1, TIMEOUT_SECONDS)
    assert read_csv_files(tmp_path)["long.csv"] == batch.expected_csv_files["long.csv"]
    command.communicate(timeout=TIMEOUT_SECONDS)
    assert command.returncode == 0
    assert read_csv_files(tmp_path) == batch.expected_csv_files
    assert not (tmp_path / WORK_DIRECTORY_NAME).exists()


def test_interrupted_command_exits_with_one_message_and_no_traceback(batch, tmp_path):
    command = start_parallel_analysis(batch, tmp_path, start_new_session=True)
    wait_until(lambda: any(map(is_tracking_video, command.children())), TIMEOUT_SECONDS)
    os.killpg(command.pid, signal.SIGINT)  # A terminal signals the whole process group.
    output, _ = command.communicate(timeout=TIMEOUT_SECONDS)
    assert command.returncode == 1
    assert output.rstrip().endswith("Aborted!") and "Traceback" not in output, output


def test_script_without_main_guard_gets_the_same_tables_from_two_workers(batch, tmp_path):
    script_path = tmp_path / "script.py"
    script_path.write_text(UNGUARDED_SCRIPT)
    (tmp_path / "bad.png").write_text("not an image")
    input_paths = sorted(batch.input_directory.iterdir(), reverse=True)
    command_line = [sys.executable, script_path, "tables", *input_paths]
    process = subprocess.run(command_line, cwd=tmp_path, capture_output=True, text=True)
    assert process.stderr == ""
    first_line, has_script_loaded_mediapipe, error_message = process.stdout.splitlines()
    assert (first_line, has_script_loaded_mediapipe) == ("started", "False")
    assert error_message.startswith("bad.png: ")
    for input_path, table in zip(input_paths, pd.read_pickle(tmp_path / "tables"), strict=True):
        expected_table = pd.read_csv(io.BytesIO(batch.expected_csv_files[f"{input_path.stem}.csv"]))
        numeric_table = table.select_dtypes("number")
        pd.testing.assert_frame_equal(
            numeric_table, expected_table[numeric_table.columns], check_dtype=False, atol=1e-6
        )
        assert list(table.columns) == list(expected_table.columns)


def test_killed_script_leaves_no_worker_and_no_temporary_tracks(batch, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    script = "import sys, aufeat; aufeat.analyze(sys.argv[1:] * 9, jobs=2)"
    command_line = [sys.executable, "-c", script, batch.input_directory / "long.mp4"]
    process = subprocess.Popen(command_line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    wait_until(lambda: list(tmp_path.glob("aufeat-*/*/chunk-*.npy")), TIMEOUT_SECONDS)
    process.kill()
    process.communicate(timeout=TIMEOUT_SECONDS)  # The pipe closes only once the workers have exited too.
    assert not list(tmp_path.glob("aufeat-*"))


def test_cluster_that_loses_a_worker_writes_the_same_files(batch, tmp_path):
    output_directory = tmp_path / "out"
    scheduler_file = tmp_path / "scheduler.json"
    dask_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask_options += ["--scheduler-file", scheduler_file]
    processes = [start_module("distributed.cli.dask_scheduler", "--port", 0, *dask_options)]
    try:
        address = json.loads(wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text()))["address"]
        workers = [
            start_module("distributed.cli.dask_worker", "--no-nanny", "--nthreads", 1, *dask_options) for _ in range(2)
        ]
        command = start_module(
            "aufeat", "analyze", batch.input_directory, "--out", output_directory, "--cluster", address
        )
        processes += [*workers, command]
        wait_until(lambda: next(filter(is_tracking_video, workers), None), TIMEOUT_SECONDS).kill()
        output, _ = command.communicate(timeout=TIMEOUT_SECONDS)
        assert command.returncode == 0 and "Traceback" not in output, output
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
                process.communicate()
    assert read_csv_files(output_directory) == batch.expected_csv_files


def test_unreachable_scheduler_and_missing_dask_are_reported(smile_photo, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
        arguments = "analyze", smile_photo, "--out", tmp_path, "--cluster", address
        with pytest.raises(WorkerError, match="No Dask scheduler answers at 127"):
            invoke_command(*arguments)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(DependencyError, match="not installed"):
            invoke_command(*arguments)
