"""Convert columns of per-row cell values into events and coverage intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.events import find_runs
from aufeat.formats.core.cell_values import CellValue, is_intensity
from aufeat.formats.core.records import AnnotationRecord, AnnotationRecordKind, RecordIntensityRun, TimeRange


def find_peak_run(intensity_runs: Iterable[RecordIntensityRun]) -> RecordIntensityRun | None:
    """Return the first run with the highest intensity, or None if there are no runs."""
    return max(intensity_runs, key=lambda run: run.intensity, default=None)


@dataclass(frozen=True)
class RunLengthEncoder:
    """Encodes columns whose rows cover the time ranges from `starts` to `ends`, both of shape (rows,)."""

    template: AnnotationRecord
    """Supplies the location, media name, subject, coder and time unit of every record."""
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def create_for_frames(cls, template: AnnotationRecord, frames: np.ndarray) -> "RunLengthEncoder":
        """Create an encoder with one row per frame. Raise FileFormatError unless `frames` is strictly increasing."""
        unordered_rows = np.flatnonzero(np.diff(frames) <= 0) + 1
        if unordered_rows.size:
            raise FileFormatError(
                f"{template.location}: Frame {frames[unordered_rows[0]]} (from 0) comes twice, or out of order. "
                "List each frame once, in increasing order."
            )
        return cls(replace(template, is_in_frames=True), frames, frames)

    def encode_columns(
        self, values_by_code: Mapping[str, np.ndarray], min_intensity: int | None = None
    ) -> list[AnnotationRecord]:
        """Return the events of each column, and a reviewed interval wherever its rows are coded."""
        events = [event for code, values in values_by_code.items() for event in self.encode_events(code, values)]
        coded_masks = {code: values != CellValue.NOT_CODED for code, values in values_by_code.items()}
        return [*events, *self.encode_coverage(coded_masks, min_intensity=min_intensity)]

    def encode_events(self, code: str, values: np.ndarray, prefix: str = "") -> Iterator[AnnotationRecord]:
        """Yield an event for each run of present rows in the cell values `values`, then for each run of unsure rows."""
        unsure_mask = values == CellValue.UNSURE
        present_mask = (values > CellValue.ABSENT) & ~unsure_mask
        for is_unsure, mask in (False, present_mask), (True, unsure_mask):
            for first_row, last_row in self._find_contiguous_runs(mask):
                intensity_runs = self._encode_intensities(values, first_row, last_row)
                peak = find_peak_run(intensity_runs)
                yield replace(
                    self.template,
                    score=code,
                    prefix=prefix,
                    time_range=self._get_time_range(first_row, last_row),
                    apex_range=(peak.start, peak.end) if peak else None,
                    intensity=peak.intensity if peak else None,
                    intensity_runs=intensity_runs if len(intensity_runs) > 1 else (),
                    is_unsure=is_unsure,
                    is_frame_based=True,
                )

    def encode_coverage(
        self,
        masks_by_code: Mapping[str, np.ndarray],
        kind: AnnotationRecordKind = AnnotationRecordKind.REVIEWED,
        min_intensity: int | None = None,
    ) -> Iterator[AnnotationRecord]:
        """Yield a record for each run of true rows. Codes with an identical run share one record."""
        codes_by_run = defaultdict(list)
        for code, mask in masks_by_code.items():
            for run in self._find_contiguous_runs(mask):
                codes_by_run[run].append(code)
        for run, codes in codes_by_run.items():
            yield replace(
                self.template,
                kind=kind,
                score="+".join(codes),
                time_range=self._get_time_range(*run),
                min_intensity=min_intensity,
                is_frame_based=True,
            )

    def _encode_intensities(self, values: np.ndarray, first_row: int, last_row: int) -> tuple[RecordIntensityRun, ...]:
        change_rows = first_row + 1 + np.flatnonzero(np.diff(values[first_row : last_row + 1]))
        return tuple(
            RecordIntensityRun(*self._get_time_range(start_row, stop_row - 1), int(values[start_row]))
            for start_row, stop_row in pairwise([first_row, *change_rows.tolist(), last_row + 1])
            if is_intensity(values[start_row])
        )

    def _get_time_range(self, first_row: int, last_row: int) -> TimeRange:
        return float(self.starts[first_row]), float(self.ends[last_row])

    def _find_contiguous_runs(self, mask: np.ndarray) -> Iterator[tuple[int, int]]:
        """Yield the first and last row of each run in `mask`, split where rows are missing and so were not coded."""
        adjacent_distance = 1 if self.template.is_in_frames else 0
        for first_row, last_row in find_runs(mask):
            gap_mask = self.starts[first_row + 1 : last_row + 1] > self.ends[first_row:last_row] + adjacent_distance
            rows_before_gaps = first_row + np.flatnonzero(gap_mask)
            first_rows = [first_row, *(rows_before_gaps + 1).tolist()]
            last_rows = [*rows_before_gaps.tolist(), last_row]
            yield from zip(first_rows, last_rows, strict=True)
