"""Operations that depend on the user's role."""

from aufeat.errors import AuthorizationError
from aufeat.study.storage.tables.annotations import history_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team.sessions import CurrentUser


def check_can_edit_faces(workspace: Workspace, user: CurrentUser, media_id: int) -> None:
    """Raise AuthorizationError unless `user` is a lead or the file's only coder.

    Splitting, merging or ignoring a face moves or hides every coder's labels.
    """
    if not user.is_lead and history_table.has_edits_by_other_coders(workspace, media_id, user.coder_id):
        raise AuthorizationError("Others have coded this file too, so ask a lead of the study to change its faces.")
