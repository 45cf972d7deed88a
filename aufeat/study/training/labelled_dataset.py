"""The labels of a study that can train and evaluate a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from aufeat.facs.intensity_bounds import IntensityBounds, compute_training_bounds
from aufeat.study.annotations.queries import load_annotations_by_coder
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.activation import get_active_models
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding

# A code can be retrained, and gets its ROC curve from the study's labels, once reviewed frames hold this much of it.
MIN_PERSON_COUNT = 3
MIN_EVENT_COUNT = 6


@dataclass(frozen=True)
class LabelledFace:
    """A named face, with what all its coders' labels say about each frame and code."""

    media_file: MediaFile
    face_index: int
    person_id: int
    is_assisted: bool
    """Some of its file was coded with suggestions in view."""
    evaluation_bounds: IntensityBounds
    training_bounds: IntensityBounds
    """The same bounds, but actively sampled intervals count as reviewed too. Those are not a representative sample."""


@dataclass
class CodeSampleCounts:
    """How much of one code the reviewed, tracked frames contain."""

    person_ids: set[int] = field(default_factory=set)
    """The people with at least one event."""
    event_count: int = 0
    absent_frame_count: int = 0

    @property
    def is_sufficient(self) -> bool:
        return (
            len(self.person_ids) >= MIN_PERSON_COUNT
            and self.event_count >= MIN_EVENT_COUNT
            and self.absent_frame_count > 0
        )


@dataclass(frozen=True)
class LabelledDataset:
    """A snapshot of a study's labelled faces."""

    codes: tuple[str, ...]
    """The columns of each face's bounds: the active models' codes, then the rest of the coding scheme."""
    faces: list[LabelledFace]
    training_counts: dict[str, CodeSampleCounts]
    """Includes actively sampled intervals."""
    evaluation_counts: dict[str, CodeSampleCounts]
    """Excludes actively sampled intervals."""
    unnamed_file_names: list[str]
    """The files of labelled faces that have no name. These are excluded, as their person could be in several folds."""

    @property
    def trainable_codes(self) -> list[str]:
        return [code for code, counts in self.training_counts.items() if counts.is_sufficient]

    @property
    def measurable_codes(self) -> list[str]:
        return [code for code, counts in self.evaluation_counts.items() if counts.is_sufficient]

    @property
    def is_assisted(self) -> bool:
        """Whether any reviewed face was coded with suggestions in view."""
        return any(face.is_assisted and face.training_bounds.reviewed_mask.any() for face in self.faces)


def list_dataset_codes(workspace: Workspace) -> tuple[str, ...]:
    """Return what `LabelledDataset.codes` would be now."""
    return tuple(dict.fromkeys([*get_active_models(workspace), *coding_scheme.get_active_codes(workspace)]))


def build_labelled_dataset(workspace: Workspace) -> LabelledDataset:
    """Read the study's labels. The demo is excluded as soon as the other files' labels are sufficient for one code."""
    min_intensity = workspace.min_intensity
    codes = list_dataset_codes(workspace)
    faces = []
    unnamed_file_names = []
    for record in face_table.list_annotated_faces(workspace):
        media_file = media_files.get_media_file(workspace, record.media_id)
        if not media_file.has_tracks:
            continue
        if record.person_id is None:
            unnamed_file_names.append(media_file.name)
        else:
            faces.append(
                _load_labelled_face(workspace, media_file, record.face_index, record.person_id, codes, min_intensity)
            )
    non_demo_faces = [face for face in faces if not face.media_file.is_demo]
    non_demo_dataset = _create_dataset(non_demo_faces, codes, min_intensity, unnamed_file_names)
    if non_demo_dataset.trainable_codes or len(non_demo_faces) == len(faces):
        return non_demo_dataset
    return _create_dataset(faces, codes, min_intensity, unnamed_file_names)


def _load_labelled_face(
    workspace: Workspace,
    media_file: MediaFile,
    face_index: int,
    person_id: int,
    codes: Sequence[str],
    min_intensity: int,
) -> LabelledFace:
    assert media_file.frame_count
    annotations_by_coder = {
        coder_id: (annotations.labels, annotations.coverage_intervals)
        for coder_id, annotations in load_annotations_by_coder(workspace, media_file.id, face_index).items()
    }
    consensus = annotations_by_coder.pop(CONSENSUS_CODER_ID, None)
    evaluation_bounds, training_mask = compute_training_bounds(
        list(annotations_by_coder.values()), consensus, media_file.frame_count, codes, min_intensity
    )
    if np.array_equal(training_mask, evaluation_bounds.reviewed_mask):
        training_bounds = evaluation_bounds
    else:
        training_bounds = replace(evaluation_bounds, reviewed_mask=training_mask)
    is_assisted = bool(blinding.get_assisted_coder_ids(workspace, media_file.id))
    return LabelledFace(media_file, face_index, person_id, is_assisted, evaluation_bounds, training_bounds)


class _FaceCounts(NamedTuple):
    """One face's contribution to the counts, with one element for each code."""

    event_counts: list[int]
    absent_frame_counts: list[int]


def _create_dataset(
    faces: list[LabelledFace], codes: tuple[str, ...], min_intensity: int, unnamed_file_names: list[str]
) -> LabelledDataset:
    training_counts = {code: CodeSampleCounts() for code in codes}
    evaluation_counts = {code: CodeSampleCounts() for code in codes}
    for face in faces:
        tracked_mask = face.media_file.get_face_track(face.face_index).tracked_mask
        counts = _count_usable_labels(face.evaluation_bounds, tracked_mask, min_intensity)
        _add_face_counts(evaluation_counts, counts, face.person_id)
        if face.training_bounds is not face.evaluation_bounds:
            counts = _count_usable_labels(face.training_bounds, tracked_mask, min_intensity)
        _add_face_counts(training_counts, counts, face.person_id)
    return LabelledDataset(codes, faces, training_counts, evaluation_counts, unnamed_file_names)


def _count_usable_labels(bounds: IntensityBounds, tracked_mask: np.ndarray, min_intensity: int) -> _FaceCounts:
    usable_mask = bounds.get_measurable_mask(min_intensity) & tracked_mask[:, None]
    absent_mask = usable_mask & bounds.get_absent_mask(min_intensity)
    return _FaceCounts(bounds.count_events(min_intensity, usable_mask).tolist(), absent_mask.sum(axis=0).tolist())


def _add_face_counts(counts_by_code: dict[str, CodeSampleCounts], face_counts: _FaceCounts, person_id: int) -> None:
    for counts, event_count, absent_frame_count in zip(counts_by_code.values(), *face_counts, strict=True):
        counts.event_count += event_count
        counts.absent_frame_count += absent_frame_count
        if event_count:
            counts.person_ids.add(person_id)
