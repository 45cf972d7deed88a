"""A resumable batch that writes one CSV file for each input."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from aufeat.batch import scheduling
from aufeat.batch.csv_task import CsvTask, get_installation_fingerprint
from aufeat.batch.output_names import assign_output_paths
from aufeat.batch.output_records import OutputLog, OutputRecord
from aufeat.batch.progress_records import ProgressAggregator
from aufeat.batch.tasks import AnalysisSettings
from aufeat.batch.worker_pool import WorkerPool
from aufeat.errors import AufeatError
from aufeat.media.source import get_file_stats, get_size_bytes
from aufeat.tracking.tracks import get_tracking_version
from aufeat.utils.digests import compute_digest
from aufeat.utils.files import create_private_directory
from aufeat.utils.versions import get_analysis_fingerprint

WORK_DIRECTORY_NAME = ".aufeat-work"
"""Holds tracks and progress records inside the output directory, where a cluster and a later run can find them.

Each input has a subdirectory `<digest of the CSV name>-<digest of the input's state>`.
"""


class CsvBatch:
    """The tasks for some input files, divided into those whose CSV is up to date and those that are pending.

    Creating a batch assigns the CSV names. Task indices are positions in `input_paths`. With `is_same_person`, all
    inputs share a neutral face.
    """

    def __init__(
        self, input_paths: Sequence[Path], output_directory: Path, settings: AnalysisSettings, is_same_person: bool
    ) -> None:
        output_directory = output_directory.absolute()
        self._work_directory = output_directory / WORK_DIRECTORY_NAME
        self._is_same_person = is_same_person
        self._output_log = OutputLog(output_directory)
        csv_paths = assign_output_paths(input_paths, output_directory)
        csv_names = [csv_path.name for csv_path in csv_paths.values()]
        self._progress_directory = self._work_directory / f"progress-{compute_digest(csv_names)}"
        self.tasks = self._create_tasks(csv_paths, settings)
        self.up_to_date_records = self._find_up_to_date_records()
        self.pending_tasks = [task for task in self.tasks if task.index not in self.up_to_date_records]

    def _create_tasks(self, csv_paths: dict[Path, Path], settings: AnalysisSettings) -> list[CsvTask]:
        # Tracks do not depend on the model, so an interrupted run's are reused with other settings.
        tracks_digests = [
            compute_digest(path.suffix, get_file_stats(path), get_tracking_version(), get_analysis_fingerprint())
            for path in csv_paths
        ]
        name_digests = [compute_digest(csv_path.name) for csv_path in csv_paths.values()]
        settings_digest = compute_digest(
            settings.load_predictor().fingerprint,
            settings.min_intensity,
            tracks_digests if self._is_same_person else None,
        )
        return [
            CsvTask(
                index=index,
                path=input_path.absolute(),
                size_bytes=get_size_bytes(input_path),
                arrays_directory=self._work_directory / f"{name_digests[index]}-{tracks_digests[index]}",
                settings=settings,
                csv_path=csv_path,
                name_digest=name_digests[index],
                input_digest=compute_digest(tracks_digests[index], settings_digest),
                installation_fingerprint=get_installation_fingerprint(settings),
                progress_directory=self._progress_directory,
            )
            for index, (input_path, csv_path) in enumerate(csv_paths.items())
        ]

    def _find_up_to_date_records(self) -> dict[int, OutputRecord]:
        """Return the record of each CSV that is up to date, by task index."""
        records = {}
        for task in self.tasks:
            if record := self._output_log.find_up_to_date_record(task.csv_path, task.input_digest):
                records[task.index] = record
        if self._is_same_person and len(records) < len(self.tasks):
            return {}  # The pending files need the neutral candidates of all the others.
        return records

    @contextmanager
    def open_work_directory(self) -> Iterator[ProgressAggregator]:
        """Prepare the work directory for `run_pending_tasks`, and yield the aggregator of its progress.

        Afterwards the work directory remains only if it holds tracks of an interrupted or concurrent run.
        """
        create_private_directory(self._work_directory)
        self._delete_outdated_tracks()
        shutil.rmtree(self._progress_directory, ignore_errors=True)
        self._progress_directory.mkdir(parents=True)
        size_by_task_index = {task.index: task.size_bytes for task in self.pending_tasks}
        try:
            yield ProgressAggregator(size_by_task_index, self._progress_directory)
        finally:
            shutil.rmtree(self._progress_directory, ignore_errors=True)
        with suppress(OSError):  # It is not empty.
            self._work_directory.rmdir()

    def _delete_outdated_tracks(self) -> None:
        """Delete the tracks that an interrupted run stored for these inputs before they, or the versions, changed."""
        task_by_name_digest = {task.name_digest: task for task in self.pending_tasks}
        for directory in self._work_directory.glob("*-*"):  # One listing: a batch may have 50,000 tasks.
            task = task_by_name_digest.get(directory.name.partition("-")[0])
            if task and directory != task.arrays_directory:
                shutil.rmtree(directory, ignore_errors=True)

    def run_pending_tasks(self, pool: WorkerPool) -> Iterator[tuple[CsvTask, OutputRecord | AufeatError]]:
        """Run the pending tasks on `pool`, inside `open_work_directory`. Yield each with its record or its error."""
        for task_index, result in scheduling.run_tasks(self.pending_tasks, self._is_same_person, pool):
            if isinstance(result, OutputRecord):
                self._output_log.append_record(result)
            yield self.tasks[task_index], result
