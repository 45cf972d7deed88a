"""Assignments: which coder codes which media file, and whether blind."""

import math
import random
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from aufeat.errors import InvalidStateError
from aufeat.study.library import coders, media_files
from aufeat.study.storage.tables.team import assignment_table, exposure_table
from aufeat.study.storage.tables.team.assignment_table import Assignment
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import accounts, blinding

AssignmentMode = Literal["assisted", "blind", "random"]
"""Whether the coder sees suggestions: on all files, on none, or on a random half."""


@dataclass(frozen=True)
class AssignmentResult:
    """The numbers of media files that an operation assigned and skipped."""

    assigned_count: int
    already_assigned_count: int = 0
    exposed_count: int = 0
    """Skipped because the coder has seen them, and so can no longer code them blind."""
    faceless_count: int = 0
    """Skipped because they have no face to code."""


def get_coder_assignments(workspace: Workspace, coder_id: int) -> dict[int, Assignment]:
    """Return a coder's assignments by media id, in the order in which they were made."""
    return assignment_table.get_coder_assignments(workspace, coder_id)


def assign_media_files(
    workspace: Workspace, media_ids: Collection[int], coder_id: int, mode: AssignmentMode
) -> AssignmentResult:
    """Assign `media_ids` to a coder, except faceless files and, unless `mode` is "assisted", those they have seen.

    "blind" replaces an unfinished assisted assignment, and resumes blind work that was withdrawn. Raise
    InvalidStateError if the coder cannot log in. In "random" mode the order of the files is shuffled too, so that
    practice favours neither half.
    """
    with workspace.transaction():
        _check_coders_can_log_in(workspace, [coder_id])
        faceless_ids = assignment_table.get_faceless_media_ids(workspace)
        codable_ids = [media_id for media_id in media_ids if media_id not in faceless_ids]
        existing_assignments = get_coder_assignments(workspace, coder_id)
        retained_ids = {
            media_id
            for media_id, assignment in existing_assignments.items()
            if mode != "blind" or assignment.is_blind or assignment.is_randomized or assignment.is_finished
        }
        new_ids = [media_id for media_id in codable_ids if media_id not in retained_ids]
        exposed_ids = _get_exposed_media_ids(workspace, new_ids, coder_id, mode)
        eligible_ids = [media_id for media_id in new_ids if media_id not in exposed_ids]
        blind_ids = set(eligible_ids) if mode == "blind" else set()
        if mode == "random":
            random.shuffle(eligible_ids)
            # With an odd number of files, chance also decides which half is larger.
            blind_count = (len(eligible_ids) + random.getrandbits(1)) // 2
            blind_ids = set(random.sample(eligible_ids, blind_count))
        assignment_table.mark_assignments_blind(workspace, coder_id, blind_ids)
        for media_id in eligible_ids:
            if media_id not in existing_assignments:
                assignment_table.insert_assignment(
                    workspace, media_id, coder_id, is_blind=media_id in blind_ids, is_randomized=mode == "random"
                )
    return AssignmentResult(
        assigned_count=len(eligible_ids),
        already_assigned_count=len(codable_ids) - len(new_ids),
        exposed_count=len(new_ids) - len(eligible_ids),
        faceless_count=len(media_ids) - len(codable_ids),
    )


def _check_coders_can_log_in(workspace: Workspace, coder_ids: Collection[int]) -> None:
    account_ids = {account.coder_id for account in accounts.list_accounts(workspace)}
    if account_ids and (missing_ids := set(coder_ids) - account_ids):
        name = coders.get_coder_names(workspace)[min(missing_ids)]
        raise InvalidStateError(f"{name} has no account, and so cannot log in. Create one on the Accounts tab first.")


def _get_exposed_media_ids(
    workspace: Workspace, media_ids: Collection[int], coder_id: int, mode: AssignmentMode
) -> set[int]:
    """Return a set that contains those of `media_ids` that the coder can no longer code in `mode`."""
    if mode == "assisted":
        return set()
    seen_ids = exposure_table.get_seen_media_ids(workspace, coder_id)
    if mode == "random":
        return seen_ids
    exposed_ids = exposure_table.get_exposed_media_ids(workspace, coder_id)
    coded_ids = seen_ids.intersection(media_ids) - exposed_ids
    return exposed_ids | {
        media_id for media_id in coded_ids if coder_id in blinding.get_unblinded_coder_ids(workspace, media_id)
    }


def sample_double_coding(workspace: Workspace, fraction: float, coder_ids: Collection[int]) -> AssignmentResult:
    """Sample media files that have a coder for a second coding, until `fraction` of them has been sampled in all.

    Each file is assigned, blind, to whichever of `coder_ids` has not seen it and has received the fewest files in
    this call. Its first coder becomes blind too unless they have opened it, because only a pair of blind coders
    measures unassisted agreement.
    """
    with workspace.transaction():
        _check_coders_can_log_in(workspace, coder_ids)
        candidate_ids = assignment_table.get_double_coding_candidate_ids(workspace)
        candidate_ids -= assignment_table.get_faceless_media_ids(workspace)
        if not candidate_ids or not coder_ids:
            raise InvalidStateError("Assign files to a first coder, and choose who codes them a second time.")
        sampled_ids = assignment_table.get_double_coding_media_ids(workspace)
        # Rounding first prevents a floating-point error, as in 0.07 * 100, from adding a file.
        required_count = math.ceil(round(fraction * len(candidate_ids), 6)) - len(sampled_ids)
        ineligible_ids_by_coder = {
            coder_id: exposure_table.get_seen_media_ids(workspace, coder_id)
            | set(get_coder_assignments(workspace, coder_id))
            for coder_id in coder_ids
        }
        assigned_counts = dict.fromkeys(coder_ids, 0)
        skipped_count = 0
        remaining_ids = sorted(candidate_ids - sampled_ids)
        for media_id in random.sample(remaining_ids, len(remaining_ids)):
            if sum(assigned_counts.values()) >= required_count:
                break
            eligible_coder_ids = [
                coder_id for coder_id in coder_ids if media_id not in ineligible_ids_by_coder[coder_id]
            ]
            if not eligible_coder_ids:
                skipped_count += 1
                continue
            second_coder_id = min(eligible_coder_ids, key=assigned_counts.__getitem__)
            assigned_counts[second_coder_id] += 1
            assignment_table.mark_unexposed_assignments_blind(workspace, media_id)
            assignment_table.insert_assignment(
                workspace, media_id, second_coder_id, is_blind=True, is_double_coding=True
            )
    return AssignmentResult(
        assigned_count=sum(assigned_counts.values()),
        already_assigned_count=len(sampled_ids),
        exposed_count=skipped_count,
    )


def count_unblinded_double_coding(workspace: Workspace) -> int:
    """Count the sampled files whose first coder sees suggestions, and that will therefore have no blind pair."""
    return assignment_table.count_unblinded_double_coding(workspace)


def record_model_snapshot(
    workspace: Workspace,
    media_ids: Collection[int],
    coder_id: int,
    get_snapshot: Callable[[Workspace], Mapping[str, tuple[int, float]]],
) -> None:
    """Store each code's model id and threshold on the randomized assignments that a coder opens for the first time.

    Automation bias is measured against the suggestions that were shown, or would have been to a blind coder.
    `get_snapshot` is called only if a snapshot is missing.
    """
    if assignment_table.is_model_snapshot_missing(workspace, coder_id, media_ids):
        assignment_table.set_missing_model_snapshots(workspace, coder_id, media_ids, get_snapshot(workspace))


def finish_assignments(workspace: Workspace, coder_id: int, media_ids: Collection[int]) -> None:
    """Mark a coder's assignments as finished. Raise InvalidStateError if any file's analysis is not done."""
    for media_id in media_ids:
        media_files.get_analyzed_media_file(workspace, media_id)
    assignment_table.mark_assignments_finished(workspace, coder_id, media_ids)


def reopen_assignments(workspace: Workspace, coder_id: int, media_ids: Collection[int]) -> AssignmentResult:
    """Reopen finished assignments, except blind ones whose coder has since seen suggestions or other coders' labels."""
    with workspace.transaction():
        finished_count = assignment_table.count_finished_assignments(workspace, coder_id, media_ids)
        reopened_count = assignment_table.mark_assignments_unfinished(workspace, coder_id, media_ids)
    return AssignmentResult(reopened_count, exposed_count=finished_count - reopened_count)


def withdraw_assignments(workspace: Workspace, coder_id: int, media_ids: Collection[int]) -> int:
    """Delete a coder's unfinished assignments of `media_ids`, but not their labels. Return the number deleted."""
    return assignment_table.delete_unfinished_assignments(workspace, coder_id, media_ids)
