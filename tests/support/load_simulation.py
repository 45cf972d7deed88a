"""Simulate concurrent coders on a real server, inject failures, and verify that no edit is lost or half saved."""

import http.client
import json
import random
import signal
import sys
import threading
import time
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from http import HTTPStatus

import av
import numpy as np
import psutil

from aufeat.facs.events import Label
from aufeat.study.storage import administration, paths
from aufeat.study.storage.annotation_codecs import encode_annotation
from aufeat.study.storage.database import open_database
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner
from aufeat.study.storage.tables.team import coder_table
from tests.support.annotation_factories import make_label
from tests.support.browser import LAUNCH_TOKEN_HEADERS, AppServer
from tests.support.waiting import wait_until

CODER_COUNT = 8
DEMO_CLIP_COUNT = 7
# Each coder has at most one label in each of SLOT_COUNT consecutive frame ranges, so that labels never overlap.
SLOT_COUNT = 50
FRAMES_PER_SLOT = 10
LABEL_CODE = "AU38"
DELETION_PROBABILITY = 0.3
REQUEST_TIMEOUT_SECONDS = 300
RETRY_INTERVAL_SECONDS = 0.2
NO_RESPONSE_STATUS = 0
JPEG_END_MARKER = b"\xff\xd9"
# After SIGUSR1 the server can write only to the first 100 kB of any file, so a write to the database's write-ahead
# log fails partway. SIGUSR2 removes the limit.
SERVER_SCRIPT = """
import resource, runpy, signal
default_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
signal.signal(signal.SIGUSR1, lambda *_: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, default_limits[1])))
signal.signal(signal.SIGUSR2, lambda *_: resource.setrlimit(resource.RLIMIT_FSIZE, default_limits))
runpy.run_module("aufeat", run_name="__main__")
"""


class FaultInjectionServer(AppServer):
    """An app server on which a test can simulate a full disk or a power failure."""

    def __init__(self, workspace_directory):
        super().__init__(workspace_directory, [sys.executable, "-c", SERVER_SCRIPT, "--no-browser", "--port"])

    def simulate_full_disk(self):
        self.process.send_signal(signal.SIGUSR1)

    def restore_disk_space(self):
        self.process.send_signal(signal.SIGUSR2)

    def kill(self):
        """Kill the server and its worker processes, so that none can clean up, and wait until all have exited."""
        workers = []
        if self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                workers = psutil.Process(self.process.pid).children(recursive=True)
        super().kill()
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        wait_until(lambda: not any(map(_is_process_running, workers)))


def post_json(server, path, body):
    """Post `body` to the route `path`, and return the status and decoded response, or NO_RESPONSE_STATUS and None."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=REQUEST_TIMEOUT_SECONDS)
    try:
        with closing(connection):
            headers = LAUNCH_TOKEN_HEADERS | {"Content-Type": "application/json"}
            connection.request("POST", f"/aufeat/{path}", json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
    except (OSError, http.client.HTTPException):
        return NO_RESPONSE_STATUS, None


@dataclass(frozen=True)
class SimulatedEdit:
    """An edit of one label. `before` is None for an insertion, and `after` for a deletion."""

    id: str
    before: Label | None
    after: Label | None


class SimulatedCoder(threading.Thread):
    """A thread that adds, changes and deletes labels. Like the browser, it resends an edit until it is acknowledged."""

    def __init__(self, server, name, media_id, seed, mean_interval_seconds):
        super().__init__(daemon=True, name=name)
        self._server = server
        self._media_id = media_id
        self._random = random.Random(f"{seed} {name}")
        self._mean_interval_seconds = mean_interval_seconds
        self._label_by_slot = {}
        self.stop_event = threading.Event()
        self.sent_edits = []
        self.acknowledged_count = 0
        self.latencies_seconds = []
        self.retryable_errors = []
        self.rejection_errors = []

    def run(self):
        while not self.stop_event.wait(self._random.uniform(0, 2 * self._mean_interval_seconds)):
            edit = self._generate_edit()
            self.sent_edits.append(edit)
            while not self._send_edit(edit):
                if self.stop_event.wait(RETRY_INTERVAL_SECONDS):
                    return
            self.acknowledged_count += 1

    def find_inconsistencies(self, database):
        """Describe any inconsistency. The saved edits must be a prefix of those sent, with every acknowledged one."""
        acknowledged_count = self.acknowledged_count
        saved_edit_ids, saved_labels = self._read_saved_state(database)
        expected_edits = self.sent_edits[: len(saved_edit_ids)]
        expected_labels = set()
        for edit in expected_edits:
            expected_labels.discard(edit.before)
            if edit.after:
                expected_labels.add(edit.after)

        inconsistencies = []
        if len(saved_edit_ids) < acknowledged_count:
            inconsistencies.append(f"{self.name} lost an acknowledged edit")
        if saved_edit_ids != [edit.id for edit in expected_edits]:
            inconsistencies.append(f"{self.name} has a history that differs from the sent edits")
        if saved_labels != expected_labels:
            inconsistencies.append(f"{self.name} has labels that do not follow from the history")
        if self.rejection_errors:
            inconsistencies.append(f"{self.name} had edits rejected: {self.rejection_errors}")
        return inconsistencies

    def _read_saved_state(self, database):
        """Return this coder's saved edit ids and labels, from one snapshot, since the server may still be writing."""
        with database.transaction():
            coder_id = coder_table.find_coder_id(database, self.name)
            edit_ids = database.fetch_column("SELECT edit_id FROM history WHERE coder_id = ? ORDER BY id", coder_id)
            labels = annotation_table.list_owner_annotations(database, AnnotationOwner(self._media_id, 0, coder_id))
        return edit_ids, set(labels)

    def _generate_edit(self):
        slot = self._random.randrange(SLOT_COUNT)
        before = self._label_by_slot.get(slot)
        onset = FRAMES_PER_SLOT * slot
        offset = onset + self._random.randrange(FRAMES_PER_SLOT - 1)
        label_id = before.id if before else uuid.uuid4().hex
        after = make_label(LABEL_CODE, onset, offset, intensity=self._random.randint(1, 5), id=label_id)
        if before and self._random.random() < DELETION_PROBABILITY:
            after = None
        self._label_by_slot[slot] = after
        return SimulatedEdit(uuid.uuid4().hex, before, after)

    def _send_edit(self, edit):
        """Send `edit` once, record the latency or the error, and return whether the server acknowledged it."""
        change = {
            "table": "labels",
            "before": encode_annotation(edit.before) if edit.before else None,
            "after": encode_annotation(edit.after) if edit.after else None,
        }
        body = {"id": edit.id, "media": self._media_id, "face": 0, "coder": self.name, "layout": 0, "changes": [change]}
        start_time = time.perf_counter()
        status, response = post_json(self._server, "edits", body)
        if status == HTTPStatus.OK:
            self.latencies_seconds.append(time.perf_counter() - start_time)
        elif status in (HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT):
            self.rejection_errors.append(response["error"])
        elif status != NO_RESPONSE_STATUS:
            self.retryable_errors.append(response["error"])
        return status == HTTPStatus.OK


class LoadSimulation:
    """A context manager that runs CODER_COUNT simulated coders on the demo's clips. Two of them share a clip."""

    def __init__(self, server, seed, mean_interval_seconds=0.1):
        self._database_path = paths.get_database_path(server.workspace_directory)
        self.coders = [
            SimulatedCoder(server, f"Coder {seed}-{index}", 1 + index % DEMO_CLIP_COUNT, seed, mean_interval_seconds)
            for index in range(CODER_COUNT)
        ]

    def __enter__(self):
        for coder in self.coders:
            coder.start()
        return self

    def __exit__(self, *_):
        for coder in self.coders:
            coder.stop_event.set()
        for coder in self.coders:
            coder.join()

    def create_progress_condition(self):
        """Return a condition for `wait_until` that holds once every coder has had another edit acknowledged."""
        initial_counts = {coder: coder.acknowledged_count for coder in self.coders}
        return lambda: all(coder.acknowledged_count > initial_count for coder, initial_count in initial_counts.items())

    def find_inconsistencies(self):
        """Describe each difference between the coders' edits and the database, and any corruption of the database."""
        with open_database(self._database_path) as database:
            inconsistencies = [text for coder in self.coders for text in coder.find_inconsistencies(database)]
            corruption = administration.find_corruption(database)
        return [*inconsistencies, corruption] if corruption else inconsistencies


def find_truncated_files(workspace_directory):
    """Describe each array, model or playback copy that has its final name but cannot be read to its end."""
    descriptions = []
    for path in [*workspace_directory.glob("arrays/**/*.*"), *workspace_directory.glob("models/**/*.*")]:
        is_temporary = any(part.startswith(".") for part in path.relative_to(workspace_directory).parts)
        if is_temporary:
            continue
        try:
            _check_file_complete(path)
        except Exception as error:
            descriptions.append(f"{path}: {error!r}")
    return descriptions


def _check_file_complete(path):
    if path.suffix == ".npy":
        np.load(path, mmap_mode="r")
    elif path.suffix == ".npz":
        with np.load(path) as arrays:
            dict(arrays)
    elif path.suffix == ".mp4":
        with av.open(path) as container:
            packet_count = sum(packet.size > 0 for packet in container.demux(video=0))
            assert packet_count == container.streams.video[0].frames > 0
    elif path.suffix == ".jpg":
        assert path.read_bytes().endswith(JPEG_END_MARKER)


def _is_process_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
