"""Blind coding: what is hidden from a blind coder, the record of what each coder has seen, and whose work is blind.

An exposure is the record that a coder has been shown a model's suggestions, or other coders' labels, for a media file.
"""

from collections.abc import Collection

from aufeat.errors import AuthorizationError, InvalidStateError
from aufeat.study.library.coders import CONSENSUS_CODER_ID, get_coder_names
from aufeat.study.storage.tables.annotations import history_table, import_table
from aufeat.study.storage.tables.team import assignment_table, exposure_table
from aufeat.study.storage.tables.team.exposure_table import Exposure
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team.sessions import CurrentUser


class BlindingError(AuthorizationError):
    """The request would show suggestions or other coders' labels to a coder who is still coding the file blind."""


def get_hidden_media_ids(workspace: Workspace, user: CurrentUser) -> set[int]:
    """Return the media files that `user` has yet to finish coding blind.

    An anonymous user could be any coder, so every coder's unfinished blind files are hidden from them.
    """
    return assignment_table.get_unfinished_blind_media_ids(workspace, user.id)


def get_blind_media_ids(workspace: Workspace, coder_id: int) -> set[int]:
    """Return the media files that are assigned to a coder as blind, whether or not they have finished them."""
    coder_assignments = assignment_table.get_coder_assignments(workspace, coder_id)
    return {media_id for media_id, assignment in coder_assignments.items() if assignment.is_blind}


def check_not_blinded(workspace: Workspace, user: CurrentUser, media_ids: Collection[int]) -> None:
    """Raise BlindingError if any of `media_ids` is hidden from `user`."""
    if get_hidden_media_ids(workspace, user).isdisjoint(media_ids):
        return
    if user.name:
        raise BlindingError("You code this file blind, so this is hidden until you have finished it.")
    raise BlindingError("Someone codes this file blind. Say who you are, on the My work page, to see this.")


def authorize_and_record_exposure(
    workspace: Workspace,
    user: CurrentUser,
    media_ids: Collection[int],
    model_ids: set[int],
    includes_other_coders: bool,
) -> None:
    """Raise BlindingError if any of `media_ids` is hidden from `user`, and otherwise record their exposure to each.

    Call this before returning any suggestions of `model_ids` or, with `includes_other_coders`, other coders' labels.
    An anonymous user could be any coder, so their exposure is recorded for all: see `exposure_table`.
    """
    check_not_blinded(workspace, user, media_ids)
    for coder_id in get_coder_names(workspace) if user.id is None else [user.id]:
        # Most requests add no exposure, so test first: the write lock may be held for long by an import.
        if _compute_changed_exposures(workspace, coder_id, media_ids, model_ids, includes_other_coders):
            with workspace.transaction():
                check_not_blinded(workspace, user, media_ids)
                exposures = _compute_changed_exposures(workspace, coder_id, media_ids, model_ids, includes_other_coders)
                exposure_table.upsert_exposures(workspace, coder_id, exposures)


def authorize_and_record_edit(workspace: Workspace, media_id: int, coder_id: int, author_id: int) -> None:
    """Check that `author_id` may edit the annotations of `coder_id`, and record that the edit follows their exposure.

    Raise InvalidStateError if the edit would compromise blind coding. An edit that arrives after a blind assignment
    was finished is accepted if its coder has had no exposure since. Call this in the edit's transaction.
    """
    assignment = assignment_table.find_assignment(workspace, media_id, author_id)
    blind_assignment = assignment if assignment and assignment.is_blind else None
    if coder_id == CONSENSUS_CODER_ID:
        if blind_assignment and not blind_assignment.is_finished:
            raise InvalidStateError("Finish your blind coding of this file before you settle its disagreements.")
        return
    has_exposure = exposure_table.mark_edited_after_exposure(workspace, media_id, coder_id)
    if has_exposure and blind_assignment and blind_assignment.is_finished:
        raise InvalidStateError("Finished blind coding stays as it is. Settle changes on the Reliability page.")


def get_assisted_coder_ids(workspace: Workspace, media_id: int) -> set[int]:
    """Return the coders who had seen suggestions before any of their edits of a media file."""
    exposures = exposure_table.list_prior_exposures(workspace, media_id)
    return {exposure.coder_id for exposure in exposures if exposure.has_seen_suggestions}


def get_unblinded_coder_ids(workspace: Workspace, media_id: int) -> set[int]:
    """Return the coders whose work on a media file does not count as blind.

    These are the consensus, the coders who had seen suggestions or other coders' labels before any of their edits,
    and those with annotations from an import that is not marked as blind.
    """
    exposed_coder_ids = {
        exposure.coder_id
        for exposure in exposure_table.list_prior_exposures(workspace, media_id)
        if exposure.has_seen_suggestions or exposure.has_seen_other_coders
    }
    return {CONSENSUS_CODER_ID} | exposed_coder_ids | import_table.get_unblinded_import_coder_ids(workspace, media_id)


def list_blind_import_ids(workspace: Workspace) -> list[int]:
    """Return the imports that are marked as blind. Only this changes `get_unblinded_coder_ids` without an edit."""
    return import_table.list_blind_import_ids(workspace)


def _compute_changed_exposures(
    workspace: Workspace, coder_id: int, media_ids: Collection[int], model_ids: set[int], includes_other_coders: bool
) -> dict[int, Exposure]:
    """Return the coder's new exposure by media id, for those files where it differs from the stored one."""
    changed_exposures = {}
    for media_id in media_ids:
        stored_exposure = exposure_table.get_exposure(workspace, media_id, coder_id)
        has_seen_other_coders = stored_exposure.has_seen_other_coders
        if includes_other_coders and not has_seen_other_coders:
            has_seen_other_coders = history_table.has_edits_by_other_coders(workspace, media_id, coder_id)
        exposure = Exposure(stored_exposure.model_ids | model_ids, has_seen_other_coders)
        if exposure != stored_exposure:
            changed_exposures[media_id] = exposure
    return changed_exposures
