"""How much of each assignment has been reviewed, and each coder's totals."""

from collections import defaultdict
from dataclasses import dataclass

from aufeat.facs import coverage
from aufeat.study.library import coders, coding_scheme
from aufeat.study.storage.tables.annotations import annotation_statistics
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner
from aufeat.study.storage.tables.team import activity_table, assignment_table
from aufeat.study.storage.tables.team.assignment_table import AssignmentRow
from aufeat.study.storage.workspace import Workspace


@dataclass(frozen=True)
class AssignmentProgress:
    """One coder's progress on one assigned media file."""

    media_id: int
    media_name: str
    coder_id: int
    coder_name: str
    is_blind: bool
    is_double_coding: bool
    is_finished: bool
    coding_seconds: float
    reviewed_percent: int
    """Over the file's faces and frames, and the required codes. Rounded down, so that 100 means all."""

    @property
    def is_in_progress(self) -> bool:
        return not self.is_finished and bool(self.reviewed_percent or self.coding_seconds)

    @property
    def is_ready_to_finish(self) -> bool:
        return not self.is_finished and self.reviewed_percent == 100


@dataclass(frozen=True)
class CoderProgress:
    """One coder's numbers of assignments."""

    coder_name: str
    assigned_count: int
    blind_count: int
    in_progress_count: int
    finished_count: int
    coding_seconds: float
    """On all files, whether or not they were assigned."""


def list_assignment_progress(workspace: Workspace, coder_id: int | None = None) -> list[AssignmentProgress]:
    """Return the assignments of `coder_id`, or of all coders, in the order in which they were made."""
    intervals_by_owner = annotation_statistics.get_assigned_reviewed_intervals(workspace, coder_id)
    codes = coding_scheme.get_required_codes(workspace)
    min_intensity = workspace.min_intensity

    def compute_reviewed_percent(assignment: AssignmentRow) -> int:
        intervals_by_face = [
            intervals_by_owner.get(AnnotationOwner(assignment.media_id, face_index, assignment.coder_id), [])
            for face_index in assignment.face_indices
        ]
        return coverage.compute_reviewed_percent(intervals_by_face, assignment.frame_count, codes, min_intensity)

    return [
        AssignmentProgress(
            media_id=assignment.media_id,
            media_name=assignment.media_name,
            coder_id=assignment.coder_id,
            coder_name=assignment.coder_name,
            is_blind=assignment.is_blind,
            is_double_coding=assignment.is_double_coding,
            is_finished=assignment.is_finished,
            coding_seconds=assignment.coding_seconds,
            reviewed_percent=compute_reviewed_percent(assignment),
        )
        for assignment in assignment_table.list_assignments(workspace, coder_id)
    ]


def summarize_coder_progress(workspace: Workspace, assignments: list[AssignmentProgress]) -> list[CoderProgress]:
    """Return every coder's totals over `assignments`, in order of name."""
    seconds_by_coder = activity_table.get_coding_seconds_by_coder(workspace)
    assignments_by_coder = defaultdict(list)
    for assignment in assignments:
        assignments_by_coder[assignment.coder_id].append(assignment)
    return [
        CoderProgress(
            coder_name=coder_name,
            assigned_count=len(assignments_by_coder[coder_id]),
            blind_count=sum(assignment.is_blind for assignment in assignments_by_coder[coder_id]),
            in_progress_count=sum(assignment.is_in_progress for assignment in assignments_by_coder[coder_id]),
            finished_count=sum(assignment.is_finished for assignment in assignments_by_coder[coder_id]),
            coding_seconds=seconds_by_coder.get(coder_id, 0),
        )
        for coder_id, coder_name in coders.get_human_coder_names(workspace).items()
    ]
