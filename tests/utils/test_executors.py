import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from aufeat.utils.executors import open_process_executor, run_unordered
from tests.support.waiting import wait_until

GROWING_WORKER_SCRIPT = """
import os
from joblib.externals.loky import process_executor
from aufeat.utils.executors import open_process_executor

def allocate_memory():
    os.retained = b"x" * 350_000_000

process_executor._MEMORY_LEAK_CHECK_DELAY = 0
with open_process_executor(1, should_fork=True) as executor:
    first_pid = executor.submit(os.getpid).result()
    executor.submit(allocate_memory).result()
    assert executor.submit(os.getpid).result() == first_pid
"""
ORPHANING_SCRIPT = """
import os, signal
from aufeat.utils.executors import open_process_executor

with open_process_executor(1, on_parent_exit=lambda: print("parent exited", flush=True)) as executor:
    executor.submit(int).result()
    os.kill(os.getpid(), signal.SIGTERM)
"""


def test_calls_are_submitted_only_as_others_complete():
    submitted_indices = []

    def generate_calls():
        for index in range(10):
            submitted_indices.append(index)
            yield partial(int, index)

    with ThreadPoolExecutor(1) as executor:
        results = run_unordered(executor, generate_calls(), max_pending=2)
        first_result = next(results)
        assert len(submitted_indices) <= 4
        assert sorted([first_result, *results]) == list(range(10))


def test_slow_call_does_not_delay_later_results():
    release_event = threading.Event()
    with ThreadPoolExecutor(2) as executor:
        results = run_unordered(executor, [partial(release_event.wait, 120), partial(str, "fast")], max_pending=2)
        first_result = next(results)
        release_event.set()
        assert [first_result, *results] == ["fast", True]


def test_exception_from_a_call_is_raised():
    with ThreadPoolExecutor(1) as executor, pytest.raises(ValueError, match="not a number"):
        list(run_unordered(executor, [partial(int, "not a number")], max_pending=1))


@pytest.mark.slow
def test_idle_worker_exits_and_busy_worker_is_killed_at_the_end():
    with open_process_executor(1, idle_timeout_seconds=0.5) as executor:
        idle_pid = executor.submit(os.getpid).result()
        wait_until(lambda: not psutil.pid_exists(idle_pid))
        busy_pid = executor.submit(os.getpid).result()
        blocked_call = executor.submit(lambda: threading.Event().wait())
        wait_until(blocked_call.running)
    assert not psutil.pid_exists(busy_pid)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_executor_can_be_closed_directly_after_submitting():
    for _ in range(10):
        with open_process_executor(1) as executor:
            futures = [executor.submit(lambda: threading.Event().wait()) for _ in range(2)]
        assert all(future.done() for future in futures)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="The script forks.")
def test_worker_whose_memory_grows_is_not_replaced():
    subprocess.run([sys.executable, "-c", GROWING_WORKER_SCRIPT], check=True)


@pytest.mark.slow
def test_worker_exits_silently_when_its_parent_is_terminated():
    # The output pipes close only once every child process has exited.
    process = subprocess.run([sys.executable, "-c", ORPHANING_SCRIPT], capture_output=True, text=True, timeout=120)
    assert (process.stdout, process.stderr) == ("parent exited\n", "")
