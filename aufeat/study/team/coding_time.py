"""The time that each coder has spent on each media file."""

import time

from aufeat.study.storage.tables.team import activity_table
from aufeat.study.storage.workspace import Workspace

# A longer gap between two activities (stepping, playing or editing) is a break, and is not counted.
IDLE_TIMEOUT_SECONDS = 60


def record_activity(workspace: Workspace, media_id: int, coder_id: int) -> None:
    """Add the time since the coder's last activity, on any file, to their time on `media_id`."""
    with workspace.transaction():
        current_time = time.time()
        gap_seconds = current_time - (activity_table.find_last_activity_time(workspace, coder_id) or 0)
        active_seconds = gap_seconds if 0 < gap_seconds <= IDLE_TIMEOUT_SECONDS else 0
        activity_table.add_coding_time(workspace, media_id, coder_id, active_seconds, current_time)
