"""The frame at which each coder stopped in each media file."""

from aufeat.study.storage.tables.team import activity_table
from aufeat.study.storage.tables.team.activity_table import ResumePosition
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import coding_time


def save_resume_position(workspace: Workspace, coder_id: int, position: ResumePosition) -> None:
    """Store a coder's current position, and count the move to it as activity in their coding time."""
    with workspace.transaction():
        activity_table.save_resume_position(workspace, coder_id, position)
        coding_time.record_activity(workspace, position.media_id, coder_id)


def find_resume_position(workspace: Workspace, coder_id: int, media_id: int | None = None) -> ResumePosition | None:
    """Return where a coder last stopped in `media_id`, or in any file if it is None."""
    return activity_table.find_resume_position(workspace, coder_id, media_id)
