"""A workspace: one directory with a study's database, media, arrays and models."""

import os
from functools import cached_property
from pathlib import Path

from aufeat.study.storage import location, paths
from aufeat.study.storage.cache import WorkspaceCache, get_workspace_cache
from aufeat.study.storage.database import StudyDatabase
from aufeat.study.storage.tables import setting_table

WORKSPACE_ENVIRONMENT_VARIABLE = "AUFEAT_WORKSPACE"


def get_default_workspace_directory() -> Path:
    """Return the directory that the environment selects or, if its study has been moved, the new one."""
    directory = Path(os.environ.get(WORKSPACE_ENVIRONMENT_VARIABLE) or "~/aufeat-workspace").expanduser()
    destination = location.find_move_destination(directory)
    return destination if destination and paths.get_database_path(destination).exists() else directory


class Workspace(StudyDatabase):
    """A workspace's directory, database and cache.

    The constructor neither creates nor migrates it: `aufeat.study.maintenance.startup.open_workspace` does.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self.log_path = paths.get_log_path(self.directory)
        super().__init__(paths.get_database_path(self.directory))

    @cached_property
    def id(self) -> str:
        """The study's random id. A browser sends its unsent edits only to the workspace that has it."""
        return setting_table.get_or_create_study_id(self)

    @property
    def cache(self) -> WorkspaceCache:
        return get_workspace_cache(self.directory)

    @property
    def min_intensity(self) -> int:
        """The lowest intensity that counts as present in this study: 1 for A, or 2 for B."""
        return setting_table.get_min_intensity(self)
