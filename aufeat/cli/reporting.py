"""The command `report`. It imports its dependencies when it runs, so help is fast."""

from pathlib import Path

import click

from aufeat.cli.options import open_selected_workspace, workspace_option


@click.command()
@workspace_option
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option("--tolerance", default="none", metavar="SECONDS", help="For reliability: 1/30, 1/6, 1/3 or 1/2.")
@click.option(
    "--source",
    "source_name",
    metavar="NAME",
    help="Whose scores to report beside the coders': colour, or an imported tool such as openface.  [default: model]",
)
def report(workspace_directory: Path | None, output_directory: Path, tolerance: str, source_name: str | None) -> None:
    """Write the study's report as a web page, and its tables as CSV files."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.reporting.report_builder import build_report

    with show_progress_bar("Counting") as on_progress:
        study_report = build_report(workspace, tolerance=tolerance, on_progress=on_progress, source_name=source_name)
    study_report.write(output_directory)
    print(f"{study_report.methods}\n\nWrote report.html and its tables to {output_directory}")


COMMANDS = (report,)
