"""The pool of segments that the review queue selects from.

The pool has a fixed size and is sampled evenly from the study's people, so a large library costs about as much as a
small one. It is sampled anew as coders work through the queue.
"""

import random
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from aufeat.facs.intensity_bounds import compute_coverage_mask, compute_unscorable_mask
from aufeat.study.annotations.queries import load_annotations_by_coder
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.tables.library.face_table import QueueFace
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import FRAMES_PER_CHUNK, FaceTrack

POOL_SEGMENT_COUNT = 60
PHOTOS_PER_SEGMENT = 5
"""A photo is much cheaper to score than a video segment, so this many count as one."""
EXAMPLE_SEGMENT_COUNT = 12
"""For each code that no model scores, this many segments with its labels are added as examples."""
ITEMS_PER_SAMPLE = 10
"""The pool's random seed changes each time that this many queue items have been reviewed."""

T = TypeVar("T")


class AnnotationMasks(NamedTuple):
    """What all coders together have annotated. Each mask has the shape (frames, codes)."""

    finished: np.ndarray
    """Reviewed, or marked as unscorable."""
    apex: np.ndarray
    absent: np.ndarray


@dataclass(frozen=True, eq=False)
class CandidateSegment:
    """One face in one chunk of a media file."""

    media_file: MediaFile
    person_id: int
    track: FaceTrack
    masks: AnnotationMasks
    """With one row for each of `track.frame_indices`."""


class _SegmentKey(NamedTuple):
    face: QueueFace
    chunk_index: int


def sample_candidate_segments(
    workspace: Workspace, codes: list[str], unmodelled_codes: Sequence[str], excluded_media_ids: Collection[int]
) -> list[CandidateSegment]:
    """Return segments that are unfinished for some of `codes`, and segments with labels of `unmodelled_codes`.

    Faces without a name are excluded, since they cannot train a model. So is the demo, once the study has other faces.
    """
    sampler = _SegmentSampler(workspace, codes, excluded_media_ids)
    sampler.add_unfinished_segments()
    for code in unmodelled_codes:
        sampler.add_example_segments(code)
    return list(sampler.segments.values())


def count_unnamed_faces(workspace: Workspace) -> int:
    """Return the number of analyzed faces that the pool excludes because they have no name."""
    return face_table.count_unnamed_faces(workspace)


class _SegmentSampler:
    """Builds one pool. It reads the annotations of only the faces that it reaches."""

    def __init__(self, workspace: Workspace, codes: list[str], excluded_media_ids: Collection[int]) -> None:
        self.segments: dict[_SegmentKey, CandidateSegment] = {}
        self._workspace = workspace
        self._codes = codes
        self._faces = {
            (face.media_id, face.face_index): face
            for face in face_table.list_queue_faces(workspace)
            if face.media_id not in excluded_media_ids
        }
        self._random = random.Random(annotation_table.count_actively_sampled_intervals(workspace) // ITEMS_PER_SAMPLE)
        self._masks_by_face: dict[QueueFace, AnnotationMasks] = {}

    def add_unfinished_segments(self) -> None:
        """Fill the pool, taking turns among people, and among each person's faces."""
        key_iterators_by_person_id = defaultdict(list)
        for face in self._shuffle_items(self._faces.values()):
            key_iterators_by_person_id[face.person_id].append(self._iter_unfinished_keys(face))
        remaining_capacity = POOL_SEGMENT_COUNT * PHOTOS_PER_SEGMENT  # In photos.
        for key in _interleave_iterators(map(_interleave_iterators, key_iterators_by_person_id.values())):
            segment = self._create_segment(key)
            if segment is None or segment.masks.finished.all():
                continue
            self.segments[key] = segment
            remaining_capacity -= 1 if key.face.frame_count == 1 else PHOTOS_PER_SEGMENT
            if remaining_capacity <= 0:
                break

    def add_example_segments(self, code: str) -> None:
        """Add up to EXAMPLE_SEGMENT_COUNT segments in which an apex of `code` starts."""
        apex_chunks = annotation_table.list_apex_chunks(self._workspace, code, FRAMES_PER_CHUNK)
        labelled_keys = [
            _SegmentKey(self._faces[media_id, face_index], chunk_index)
            for media_id, face_index, chunk_index in apex_chunks
            if (media_id, face_index) in self._faces
        ]
        for key in self._shuffle_items(labelled_keys)[:EXAMPLE_SEGMENT_COUNT]:
            if key not in self.segments and (segment := self._create_segment(key)):
                self.segments[key] = segment

    def _iter_unfinished_keys(self, face: QueueFace) -> Iterator[_SegmentKey]:
        unfinished_frames = np.flatnonzero(~self._get_face_masks(face).finished.all(axis=1))
        for chunk_index in self._shuffle_items(np.unique(unfinished_frames // FRAMES_PER_CHUNK).tolist()):
            yield _SegmentKey(face, chunk_index)

    def _create_segment(self, key: _SegmentKey) -> CandidateSegment | None:
        """Return the segment for `key`, or None if the face is not tracked in that chunk."""
        media_file = media_files.get_media_file(self._workspace, key.face.media_id)
        track = FaceTrack(media_file.tracks, key.face.face_index, key.chunk_index)
        if not track.segments:
            return None
        masks = AnnotationMasks(*(mask[track.frame_indices] for mask in self._get_face_masks(key.face)))
        return CandidateSegment(media_file, key.face.person_id, track, masks)

    def _get_face_masks(self, face: QueueFace) -> AnnotationMasks:
        if face not in self._masks_by_face:
            self._masks_by_face[face] = _compute_annotation_masks(self._workspace, face, self._codes)
        return self._masks_by_face[face]

    def _shuffle_items(self, items: Iterable[T]) -> list[T]:
        item_list = list(items)
        return self._random.sample(item_list, len(item_list))


def _interleave_iterators(iterators: Iterable[Iterator[T]]) -> Iterator[T]:
    """Yield one item from each of `iterators` in turn until all are exhausted, reading no further than is consumed."""
    queue = deque(iterators)
    while queue:
        iterator = queue.popleft()
        try:
            item = next(iterator)
        except StopIteration:
            continue
        yield item
        queue.append(iterator)


def _compute_annotation_masks(workspace: Workspace, face: QueueFace, codes: list[str]) -> AnnotationMasks:
    """Return the masks of `face` for all frames of its media file."""
    all_annotations = load_annotations_by_coder(workspace, face.media_id, face.face_index).values()
    labels = [label for annotations in all_annotations for label in annotations.labels]
    min_intensity = workspace.min_intensity
    intervals = [
        interval
        for annotations in all_annotations
        for interval in annotations.coverage_intervals
        if interval.is_valid_at(min_intensity)
    ]
    reviewed_mask = compute_coverage_mask(intervals, face.frame_count, codes)
    unscorable_mask = compute_unscorable_mask(labels, face.frame_count, codes)
    apex_mask = np.zeros_like(reviewed_mask)
    labelled_mask = np.zeros_like(reviewed_mask)
    for label in labels:
        if label.code in codes and not label.is_unsure:
            column = codes.index(label.code)
            apex_mask[label.apex_start : label.apex_end + 1, column] = True
            labelled_mask[label.onset : label.offset + 1, column] = True
    return AnnotationMasks(
        finished=reviewed_mask | unscorable_mask,
        apex=apex_mask,
        absent=reviewed_mask & ~labelled_mask & ~unscorable_mask,
    )
