"""`aufeat add`, which adds files to a study's library."""

import sys
from pathlib import Path

import click

from aufeat.cli.options import fps_option, open_selected_workspace, workspace_option
from aufeat.cli.progress_bars import show_progress_bar
from aufeat.utils.dependencies import check_system_libraries


@click.command()
@click.argument("directory", metavar="FOLDER", type=click.Path(readable=False, path_type=Path))
@workspace_option
@click.option(
    "--people-from-folders",
    "has_person_subdirectories",
    is_flag=True,
    help="Each subfolder is one person, and has their name.",
)
@fps_option
def add(directory: Path, workspace_directory: Path | None, has_person_subdirectories: bool, fps: float | None) -> None:
    """Add a folder's videos and images to the library without copying them, and analyse them."""
    check_system_libraries()
    from aufeat.study.library import ingestion, media_files
    from aufeat.study.workers.waiting import wait_for_jobs

    ingestion.parse_user_directory(str(directory))  # Validate first, so that a mistyped name creates no empty study.
    workspace = open_selected_workspace(workspace_directory, should_create=True)
    result = ingestion.add_directory(workspace, str(directory), has_person_subdirectories, fps)
    with show_progress_bar("Analysing") as on_progress:
        wait_for_jobs(workspace, on_progress)
    print(f"Added {result.added_count:,} files; {result.existing_count:,} were there already.")
    for message in result.describe_changes():
        print(message, file=sys.stderr)
    failed_files = media_files.search_media_files(workspace, is_failed_only=True)
    for media_file in failed_files:
        print(f"{media_file.name}: {media_file.analysis_error}", file=sys.stderr)
    sys.exit(1 if failed_files or result.conflicting_names else 0)


COMMANDS = (add,)
