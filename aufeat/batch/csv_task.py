"""The task of `aufeat analyze`, which records its progress and writes a CSV file."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from socket import gethostname

from aufeat.batch.output_records import OutputRecord
from aufeat.batch.progress_records import record_progress
from aufeat.batch.tasks import AnalysisSettings, AnalysisTask
from aufeat.errors import WorkerError
from aufeat.formats.predictions.frame_table import generate_csv
from aufeat.inference.results import FileAnalysis
from aufeat.media.source import compute_content_hash
from aufeat.tracking.tracks import get_tracking_version
from aufeat.utils.digests import compute_digest
from aufeat.utils.files import sync_to_disk, write_atomically
from aufeat.utils.progress import ProgressCallback
from aufeat.utils.versions import get_analysis_fingerprint


@cache
def get_installation_fingerprint(settings: AnalysisSettings) -> str:
    """Return a digest that is equal on two computers if they run the same release, libraries and predictor."""
    predictor_fingerprint = settings.load_predictor().fingerprint
    return compute_digest(version("aufeat"), get_analysis_fingerprint(), get_tracking_version(), predictor_fingerprint)


@dataclass(frozen=True)
class CsvTask(AnalysisTask):
    """An `AnalysisTask` whose worker writes `csv_path`, and returns its `OutputRecord`."""

    csv_path: Path
    name_digest: str
    """A digest of the CSV's name, with which the name of `arrays_directory` starts."""
    input_digest: str
    """A digest of everything that determines the CSV's content."""
    installation_fingerprint: str
    """Of the process that created the task."""
    progress_directory: Path
    """Exists only while the command runs."""

    def validate_worker(self) -> None:
        if self.installation_fingerprint != get_installation_fingerprint(self.settings):
            raise WorkerError(
                f"{gethostname()} has another version of aufeat or of its libraries. Install the same versions there, "
                "and restart its workers."
            )
        if not self.progress_directory.is_dir():
            raise WorkerError(
                f"{gethostname()} cannot see {self.csv_path.parent}. Choose an output folder that every worker shares."
            )

    def open_progress_callback(self, first_chunk: int = 0) -> AbstractContextManager[ProgressCallback]:
        return record_progress(self.progress_directory, self.index, first_chunk)

    def create_result(self, analysis: FileAnalysis) -> OutputRecord:
        # The temporary file is in the arrays directory: beside the other CSVs, one that a killed worker left would be
        # read as another participant. Only the content is synced, since the next run rewrites a CSV that is missing.
        with write_atomically(self.csv_path, self.arrays_directory, durable=False) as temp_path:
            with temp_path.open("w", encoding="utf-8", newline="") as file:
                file.writelines(generate_csv(analysis))
            sync_to_disk(temp_path)
            content_hash = compute_content_hash(temp_path)
        return OutputRecord(
            self.csv_path.name, self.input_digest, content_hash, len(analysis.faces), analysis.decode_error
        )
