"""The entry point, and the root command that the commands of every topic are registered with."""

import sys
from pathlib import Path

import click

from aufeat.cli import analyze, experiments, import_export, library, maintenance, models, reporting, team, training
from aufeat.cli.options import workspace_option
from aufeat.errors import format_error
from aufeat.utils.dependencies import check_system_libraries
from aufeat.utils.temp_directories import delete_abandoned_temp_directories

TOPIC_MODULES = (analyze, experiments, import_export, library, maintenance, models, reporting, team, training)


@click.group(
    commands=[command for module in TOPIC_MODULES for command in module.COMMANDS],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@workspace_option
@click.option("--port", type=click.IntRange(1, 65535), help="The app's port.  [default: the study's last, or 8501]")
@click.option("--no-browser", "is_headless", is_flag=True, help="Start the app without opening a browser.")
@click.version_option(package_name="aufeat")
@click.pass_context
def aufeat(context: click.Context, workspace_directory: Path | None, port: int | None, is_headless: bool) -> None:
    """Code facial action units. With no command, opens the app."""
    delete_abandoned_temp_directories()
    if context.invoked_subcommand is None:
        check_system_libraries()
        from aufeat.ui.launcher import launch_app

        launch_app(workspace_directory, port, should_open_browser=not is_headless)


def main() -> None:
    """Run the command line. Any exception becomes a one-line message and exit status 1."""
    try:
        aufeat(prog_name="aufeat")
    except Exception as error:
        sys.exit(f"aufeat: {format_error(error)}")
