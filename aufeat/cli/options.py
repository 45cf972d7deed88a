"""The options that several commands share, and the opening of the workspace that they select."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.utils.dependencies import check_system_libraries

if TYPE_CHECKING:
    from aufeat.study.storage.workspace import Workspace

workspace_option = click.option(
    "--workspace",
    "workspace_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that holds the study.  [default: aufeat-workspace in your home folder]",
)
fps_option = click.option(
    "--fps", type=click.FloatRange(1, 1000), help="Read each folder of numbered images as a video at this frame rate."
)


def resolve_workspace_directory(workspace_directory: Path | None) -> Path:
    """Return the command's `--workspace`, or else the one given before the command's name, or else the default."""
    from aufeat.study.storage.workspace import get_default_workspace_directory

    return (
        workspace_directory
        or click.get_current_context().find_root().params["workspace_directory"]
        or get_default_workspace_directory()
    )


def open_selected_workspace(workspace_directory: Path | None, should_create: bool = False) -> "Workspace":
    """Open the workspace that `resolve_workspace_directory` selects. Unless `should_create`, it must exist."""
    check_system_libraries()
    from aufeat.study.maintenance.startup import open_existing_workspace, open_workspace

    directory = resolve_workspace_directory(workspace_directory)
    return open_workspace(directory) if should_create else open_existing_workspace(directory)
