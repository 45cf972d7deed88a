"""The annotations that an import has for one coder and face, and their comparison with those already saved."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from aufeat.facs.codes import MIN_INTENSITY_CHOICES
from aufeat.facs.events import CoverageInterval, Label, find_runs
from aufeat.facs.intensity_bounds import compute_coder_bounds
from aufeat.formats.core.records import AnnotationRecord
from aufeat.study.annotations.queries import Annotations, load_annotations_by_coder
from aufeat.study.library.coders import get_coder_names
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.workspace import Workspace

FrameRanges = list[tuple[int, int]]
"""Pairs of first and last frame."""
# The intensity of a frame with no label. 0 is taken: it means present with no known intensity.
UNLABELLED = -1


@dataclass
class AnnotationBatch:
    """One coder's imported labels and coverage intervals on one face."""

    media_file: MediaFile
    face_index: int
    coder_name: str
    person_name: str = ""
    """The person's name according to a data set."""
    items: list[Label | CoverageInterval] = field(default_factory=list)
    record_by_item_id: dict[str, AnnotationRecord] = field(default_factory=dict)
    """The origin of each item. Intervals that the reviewed policy added have none."""
    has_explicit_coverage: bool = False
    # The following are not items, but determine which frames count as reviewed.
    neutral_ranges: FrameRanges = field(default_factory=list)
    uncoded_ranges: dict[str, FrameRanges] = field(default_factory=lambda: defaultdict(list))
    """By code."""
    one_sided_absences: dict[tuple[str, str], FrameRanges] = field(default_factory=lambda: defaultdict(list))
    """By code and prefix."""

    @property
    def labels(self) -> list[Label]:
        return [item for item in self.items if isinstance(item, Label)]

    @property
    def coverage_intervals(self) -> list[CoverageInterval]:
        return [item for item in self.items if isinstance(item, CoverageInterval)]

    def create_mask(self, frame_ranges: Iterable[tuple[int, int]]) -> np.ndarray:
        """Return shape (frames,): whether each frame of the media file lies in one of `frame_ranges`."""
        mask = np.zeros(self.media_file.frame_count or 0, bool)
        for first_frame, last_frame in frame_ranges:
            mask[first_frame : last_frame + 1] = True
        return mask

    def add_reviewed_intervals(self, masks_by_code: Mapping[str, np.ndarray]) -> None:
        """Add reviewed intervals for the true frames of each mask, except where the code is marked as not coded."""
        codes_by_run = defaultdict(list)
        for code, mask in masks_by_code.items():
            for run in find_runs(mask & ~self.create_mask(self.uncoded_ranges.get(code, []))):
                codes_by_run[run].append(code)
        self.items += [
            CoverageInterval(
                id=uuid.uuid4().hex, kind="reviewed", codes=tuple(codes), first_frame=first_frame, last_frame=last_frame
            )
            for (first_frame, last_frame), codes in codes_by_run.items()
        ]

    def load_saved_annotations(self, workspace: Workspace) -> Annotations:
        """Return what the study already has for this coder and face."""
        coder_id_by_name = {name: coder_id for coder_id, name in get_coder_names(workspace).items()}
        if self.coder_name not in coder_id_by_name:
            return Annotations()
        annotations_by_coder = load_annotations_by_coder(workspace, self.media_file.id, self.face_index)
        return annotations_by_coder.get(coder_id_by_name[self.coder_name], Annotations())

    def remove_duplicates(self, saved: Annotations) -> "AnnotationBatch":
        """Return a copy without the items that `saved` already implies, or that repeat an earlier item."""
        known_keys = {_get_duplicate_key(label) for label in saved.labels}
        saved_frames = _SavedFrameIndex(saved, self.media_file.frame_count or 0)
        new_items = []
        for item in self.items:
            record = self.record_by_item_id.get(item.id)
            is_frame_based = record is not None and record.is_frame_based
            key = _get_duplicate_key(item)
            if key not in known_keys and not saved_frames.is_implied(item, is_frame_based):
                new_items.append(item)
                known_keys.add(key)
        return replace(self, items=new_items)

    def find_conflicting_duplicates(self, retained_labels: Sequence[Label]) -> Iterator[AnnotationRecord]:
        """Yield the records that repeat one of `retained_labels`, but with another apex, note or intensity runs."""
        retained_by_key = {_get_duplicate_key(label): label for label in retained_labels}
        for label in self.labels:
            retained_label = retained_by_key.get(_get_duplicate_key(label))
            record = self.record_by_item_id[label.id]
            if retained_label and _has_conflicting_details(label, record, retained_label):
                yield record


def _has_conflicting_details(label: Label, record: AnnotationRecord, retained_label: Label) -> bool:
    """Return whether `record`, the origin of `label`, states a detail that differs from `retained_label`."""
    if label.note not in ("", retained_label.note):
        return True
    is_same_apex = (label.apex_start, label.apex_end) == (retained_label.apex_start, retained_label.apex_end)
    is_apex_moved = record.apex_range is not None and not is_same_apex
    # A frame-based format derives the apex from the intensities, so only a change in those is a conflict.
    if is_apex_moved and not record.is_frame_based:
        return True
    if is_apex_moved or label.intensity_runs:
        return bool((label.get_frame_intensities() != retained_label.get_frame_intensities()).any())
    return False


def _get_duplicate_key(item: Label | CoverageInterval) -> tuple[object, ...]:
    if isinstance(item, CoverageInterval):
        return item.kind, frozenset(item.codes), item.frame_range, item.min_intensity
    return item.code, item.prefix, item.frame_range, item.intensity, item.is_unsure


class _SavedFrameIndex:
    """Saved annotations as per-frame arrays."""

    def __init__(self, saved: Annotations, frame_count: int) -> None:
        codes = sorted({code for interval in saved.coverage_intervals for code in interval.codes})
        self._column_by_code = {code: column for column, code in enumerate(codes)}
        self._bounds = compute_coder_bounds(
            [], saved.coverage_intervals, frame_count, codes, max(MIN_INTENSITY_CHOICES)
        )
        self._labelled_masks: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(frame_count, bool))
        self._intensities: dict[tuple[str, str, bool], np.ndarray] = defaultdict(
            lambda: np.full(frame_count, UNLABELLED, np.int8)
        )
        for label in saved.labels:
            frames = slice(label.onset, label.offset + 1)
            self._labelled_masks[label.code][frames] = True
            intensities = 0 if label.is_unsure else label.get_frame_intensities()
            self._intensities[label.code, label.prefix, label.is_unsure][frames] = intensities

    def is_implied(self, item: Label | CoverageInterval, is_frame_based: bool) -> bool:
        """Return whether `item` adds nothing to the saved annotations.

        A frame-based format merges adjacent events, and cannot state whether a labelled frame was reviewed, so its
        items are compared frame by frame.
        """
        if isinstance(item, CoverageInterval):
            return all(self._is_code_covered(item, code, is_frame_based) for code in item.codes)
        if not is_frame_based:
            return False
        saved_intensities = self._intensities[item.code, item.prefix, item.is_unsure][item.onset : item.offset + 1]
        return bool((saved_intensities == item.get_frame_intensities()).all())

    def _is_code_covered(self, interval: CoverageInterval, code: str, is_frame_based: bool) -> bool:
        frames = slice(interval.first_frame, interval.last_frame + 1)
        covered_mask = self._labelled_masks[code][frames] & is_frame_based
        if code in self._column_by_code:
            bounds = self._bounds[frames, self._column_by_code[code]]
            absent_mask = bounds.get_absent_mask(interval.min_intensity or max(MIN_INTENSITY_CHOICES))
            covered_mask |= absent_mask if interval.kind == "rejected" else absent_mask & bounds.reviewed_mask
        return bool(covered_mask.all())
