"""The route that saves the edits in a browser's outbox."""

from aufeat.study.annotations import edits
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.team import sessions
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import SessionTokenDependency, WorkspaceDependency
from aufeat.ui.routes.edit_codec import EditJson, decode_change

router = create_router()


@router.post("/edits")
def save_edit(workspace: WorkspaceDependency, token: SessionTokenDependency, edit: EditJson) -> None:
    """Save `edit` as the coder that it names. Saving an edit id again has no effect."""
    author = sessions.resolve_acting_user(workspace, token, edit.coder_name or "")
    owner_id = CONSENSUS_CODER_ID if edit.is_consensus else author.coder_id
    changes = [decode_change(change) for change in edit.changes]
    edits.save_edit(
        workspace, edit.id, edit.media_id, edit.face_index, owner_id, changes, edit.face_revision, author.coder_id
    )
