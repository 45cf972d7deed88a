"""The steps from one input file to its result. Any step may run in another process or computer, and more than once."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from aufeat.errors import AufeatError, InvalidStateError, MediaError, format_error
from aufeat.facs.codes import parse_min_intensity
from aufeat.inference import file_analysis, predictor_registry
from aufeat.inference.predictor import NeutralCandidates, Predictor
from aufeat.inference.results import FileAnalysis
from aufeat.media import source
from aufeat.media.seeking import SeekTable
from aufeat.tracking import pipeline
from aufeat.tracking.pipeline import ChunkRange
from aufeat.utils.progress import ProgressCallback, ignore_progress

# A process has one set of face networks, and a script or a cluster's worker may call from several threads.
_ANALYSIS_LOCK = threading.Lock()

ValueT = TypeVar("ValueT")


class AnalysisError(AufeatError):
    """The analysis of one file failed for a reason other than decoding. The message omits the file name."""


@dataclass(frozen=True)
class AnalysisSettings:
    """The options that all files of a batch share. Workers load the model themselves, so this is cheap to send."""

    model_path: Path | None
    """None selects the starter."""
    model_content_hash: str
    min_intensity: int

    @classmethod
    def from_options(cls, model_path: Path | None, min_intensity_letter: str) -> Self:
        """Validate the `model` and `floor` options. An invalid model file raises here, and not once for each input."""
        content_hash = source.compute_content_hash(model_path) if model_path and model_path.is_file() else ""
        absolute_path = model_path.absolute() if model_path else None
        settings = cls(absolute_path, content_hash, parse_min_intensity(min_intensity_letter))
        settings.load_predictor()
        return settings

    def load_predictor(self) -> Predictor:
        """Return the predictor, which each process loads once. Raise InvalidStateError if its file has changed."""
        return _load_verified_predictor(self)


@lru_cache(maxsize=1)
def _load_verified_predictor(settings: AnalysisSettings) -> Predictor:
    # The content hash is part of the cache key, since a cluster's worker outlives a command.
    model_path = settings.model_path
    predictor = predictor_registry.load_predictor(model_path, settings.min_intensity)
    if model_path and source.compute_content_hash(model_path) != settings.model_content_hash:
        raise InvalidStateError(f"{model_path.name} was changed while it was in use. Try again.")
    return predictor


@dataclass(frozen=True)
class AnalysisTask:
    """The analysis of one file.

    `find_neutral_candidates` and `analyze_file` return their errors, so that the batch continues. The optional steps
    before them ignore errors: the later step meets the same error, and reports it.
    """

    index: int
    path: Path
    size_bytes: int
    arrays_directory: Path
    """Holds the tracks between steps. It is temporary."""
    settings: AnalysisSettings

    def build_seek_table(self) -> SeekTable | None:
        """Return the video's seek table, or None if it cannot be read."""
        try:
            return source.build_seek_table(self.path)
        except Exception:
            return None

    def track_chunk_range(self, chunk_range: ChunkRange) -> None:
        """Track the faces in `chunk_range`, and store the chunks in `arrays_directory`."""
        with suppress(Exception), self.open_progress_callback(chunk_range.first_chunk) as on_progress:
            pipeline.track_chunk_range(self.path, self.arrays_directory, chunk_range, on_progress, durable=False)

    def find_neutral_candidates(self) -> NeutralCandidates | AufeatError | None:
        """Track the file, and return its main face's neutral candidates, or None if it has no face."""
        try:
            with self.open_progress_callback() as on_progress:
                predictor = self.settings.load_predictor()
                return file_analysis.find_main_face_candidates(self.path, self.arrays_directory, predictor, on_progress)
        except Exception as error:
            return _to_picklable_error(error)

    def analyze_file(self, same_person_candidates: Sequence[NeutralCandidates] = ()) -> Any:
        """Track what is still missing, predict, and return `create_result` of the analysis, or an AufeatError."""
        try:
            with self.open_progress_callback() as on_progress:
                analysis = file_analysis.analyze_file(
                    self.path,
                    self.arrays_directory,
                    self.settings.load_predictor(),
                    self.settings.min_intensity,
                    on_progress,
                    same_person_candidates,
                )
            return self.create_result(analysis)
        except Exception as error:
            return _to_picklable_error(error)

    def validate_worker(self) -> None:
        """Raise WorkerError if this process cannot run the task. That ends the batch."""

    def open_progress_callback(self, first_chunk: int = 0) -> AbstractContextManager[ProgressCallback]:
        """Return a context that yields the progress callback for a step that starts at `first_chunk`."""
        return nullcontext(ignore_progress)

    def create_result(self, analysis: FileAnalysis) -> Any:
        """Return what the worker sends back for `analysis`."""
        return analysis


def _to_picklable_error(error: Exception) -> AufeatError:
    """Return an error with the same message that, unlike some of a library's, can be sent to any process."""
    error_class = MediaError if isinstance(error, MediaError) else AnalysisError
    return error_class(format_error(error))


class TaskStep(NamedTuple, Generic[ValueT]):
    """One method of `task`, bound to its arguments."""

    task: AnalysisTask
    call: Callable[[], ValueT]


class TaskResult(NamedTuple, Generic[ValueT]):
    """What one step of the task `task_index` returned."""

    task_index: int
    value: ValueT


def run_steps(steps: Sequence[TaskStep[ValueT]]) -> list[TaskResult[ValueT]]:
    """Run `steps` in this process, and return the result of each."""
    steps[0].task.validate_worker()
    with _ANALYSIS_LOCK:
        return [TaskResult(step.task.index, step.call()) for step in steps]
