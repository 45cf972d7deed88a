"""Read coders' annotations."""

from collections import defaultdict
from dataclasses import dataclass, field

from aufeat.facs import coverage
from aufeat.facs.codes import MIN_INTENSITY_CHOICES
from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.library import coding_scheme
from aufeat.study.library.media_files import MediaFile
from aufeat.study.storage.tables.annotations import annotation_statistics, annotation_table, history_table
from aufeat.study.storage.workspace import Workspace

Annotation = Label | CoverageInterval


@dataclass
class Annotations:
    """One coder's annotations of one face."""

    labels: list[Label] = field(default_factory=list)
    coverage_intervals: list[CoverageInterval] = field(default_factory=list)

    @property
    def items(self) -> list[Annotation]:
        """The labels, followed by the coverage intervals."""
        return [*self.labels, *self.coverage_intervals]

    def add_annotation(self, annotation: Annotation) -> None:
        if isinstance(annotation, Label):
            self.labels.append(annotation)
        else:
            self.coverage_intervals.append(annotation)


def get_annotation_codes(annotation: Annotation) -> tuple[str, ...]:
    """Return a label's one code, or all the codes of a coverage interval."""
    return (annotation.code,) if isinstance(annotation, Label) else annotation.codes


def load_annotations_by_coder(workspace: Workspace, media_id: int, face_index: int) -> dict[int, Annotations]:
    """Return a face's annotations by coder id, including those of the consensus."""
    annotations_by_coder: dict[int, Annotations] = defaultdict(Annotations)
    for owner, annotation in annotation_table.list_face_annotations(workspace, media_id, face_index):
        annotations_by_coder[owner.coder_id].add_annotation(annotation)
    return dict(annotations_by_coder)


def load_still_annotations_by_face(workspace: Workspace, coder_id: int) -> dict[tuple[int, int], Annotations]:
    """Return a coder's annotations of all single-frame files, by (media id, face index)."""
    annotations_by_face: dict[tuple[int, int], Annotations] = defaultdict(Annotations)
    for owner, annotation in annotation_table.list_still_annotations(workspace, coder_id):
        annotations_by_face[owner.media_id, owner.face_index].add_annotation(annotation)
    return dict(annotations_by_face)


def get_annotating_coder_ids(workspace: Workspace, media_id: int, face_index: int) -> set[int]:
    """Return the keys of `load_annotations_by_coder`, without loading the annotations."""
    return annotation_table.get_annotating_coder_ids(workspace, media_id, face_index)


def count_labels(workspace: Workspace, media_id: int) -> int:
    """Count all coders' labels of a media file."""
    return annotation_table.count_labels(workspace, media_id)


def compute_reviewed_percent(workspace: Workspace, media_file: MediaFile) -> int:
    """Return the percentage of a file's faces, frames and required codes that any coder has reviewed, rounded down."""
    intervals_by_face: dict[int, list[CoverageInterval]] = {face_index: [] for face_index in media_file.face_indices}
    for owner, intervals in annotation_statistics.get_media_reviewed_intervals(workspace, media_file.id).items():
        intervals_by_face.get(owner.face_index, []).extend(intervals)
    codes = coding_scheme.get_required_codes(workspace)
    return coverage.compute_reviewed_percent(
        list(intervals_by_face.values()), media_file.frame_count or 0, codes, workspace.min_intensity
    )


def count_media_losing_review(workspace: Workspace, min_intensity: int) -> int:
    """Count the media files with coverage that counts now, and would not if the study had `min_intensity`."""
    if min_intensity >= workspace.min_intensity:
        return 0
    return len(list_media_ids_losing_review(workspace, min_intensity))


def list_media_ids_losing_review(workspace: Workspace, min_intensity: int) -> list[int]:
    """Return the media files with frames that a coder has covered for a code, but not down to `min_intensity`."""
    return [
        media_id
        for media_id in sorted(annotation_statistics.get_media_ids_coded_above(workspace, min_intensity))
        if _is_review_lost(workspace, media_id, min_intensity)
    ]


def _is_review_lost(workspace: Workspace, media_id: int, min_intensity: int) -> bool:
    """Return False if all reviewed frames of a media file have been reviewed again down to `min_intensity`."""
    intervals_by_owner = annotation_statistics.get_media_reviewed_intervals(workspace, media_id)
    codes = coding_scheme.get_active_codes(workspace)
    # A file with no reviewed interval has only rejected or actively sampled ones, which training loses.
    return not intervals_by_owner or any(
        coverage.count_reviewed_cells(intervals, codes, min_intensity)
        < coverage.count_reviewed_cells(intervals, codes, max(MIN_INTENSITY_CHOICES))
        for intervals in intervals_by_owner.values()
    )


def get_last_history_id(workspace: Workspace) -> int:
    """Return the id of the study's latest edit, or 0 if there is none."""
    return history_table.get_last_history_id(workspace)
