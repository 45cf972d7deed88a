"""The commands that back up, restore, move and check a study, and erase a participant."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from aufeat.cli.options import open_selected_workspace, resolve_workspace_directory, workspace_option
from aufeat.utils.dependencies import check_system_libraries


@click.command()
@click.argument("destination", metavar="[TO]", required=False, type=click.Path(readable=False, path_type=Path))
@workspace_option
def backup(destination: Path | None, workspace_directory: Path | None) -> None:
    """Back up the study, while coders work.

    TO is a folder, best on another disk, or a new .zip file. The default is the workspace's backups folder.
    """
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.maintenance import backup_messages, backups

    with show_progress_bar("Backing up") as on_progress:
        result = backups.create_backup(resolve_workspace_directory(workspace_directory), destination, on_progress)
    print(f"Backed up and verified: {result.path}", *backup_messages.describe_backup_contents(result), sep="\n")
    if result.missing_items:
        lines = [backup_messages.describe_missing_item(item) for item in result.missing_items]
        _print_sections([("But the workspace had lost something, so run aufeat check", lines)])
        sys.exit(1)


@click.command()
@click.argument("backup_path", metavar="BACKUP", type=click.Path(readable=False, path_type=Path))
@workspace_option
@click.option(
    "--replace", "should_replace", is_flag=True, help="Replace the study in the workspace, which is kept beside it."
)
def restore(backup_path: Path, workspace_directory: Path | None, should_replace: bool) -> None:
    """Restore a backup. It never overwrites a study.

    If the workspace already holds one, the backup becomes a separate study beside it.
    """
    check_system_libraries()
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.maintenance import messages, restoration

    target_directory = resolve_workspace_directory(workspace_directory)
    with show_progress_bar("Restoring") as on_progress:
        result = restoration.restore_backup(backup_path, target_directory, should_replace, on_progress)
    print(*messages.describe_restore(result), *messages.list_restore_warnings(result), sep="\n")


@click.command()
@click.argument("target_directory", metavar="[TO]", required=False, type=click.Path(file_okay=False, path_type=Path))
@workspace_option
def move(target_directory: Path | None, workspace_directory: Path | None) -> None:
    """Move the study to this computer's own disk, from a network share or a synced folder.

    TO is a new or empty folder. The default is in your home folder. The original is kept, but no longer opens.
    """
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.maintenance import relocation

    with show_progress_bar("Moving") as on_progress:
        result = relocation.move_workspace(
            resolve_workspace_directory(workspace_directory), target_directory, on_progress
        )
    print(f"Copied and verified. The study is now in {result.target_directory}.")
    print(f'Open it with: aufeat --workspace "{result.target_directory}"')
    print(f"The older copy in {result.source_directory} holds faces. Delete it when you no longer need it.")
    if not result.is_source_marked:
        print("That folder is read-only, so it could not be marked as moved. Tell everyone who uses it.")


@click.command()
@workspace_option
@click.option(
    "--look-in",
    "search_directories",
    multiple=True,
    metavar="FOLDER",
    type=click.Path(readable=False, path_type=Path),
    help="Where to look for files that have moved. May be given several times.",
)
def check(workspace_directory: Path | None, search_directories: tuple[Path, ...]) -> None:
    """Find missing or changed files, and relink those that moved."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.maintenance import integrity, messages

    with show_progress_bar("Checking") as on_progress:
        report = integrity.check_integrity(workspace, search_directories, on_progress)
    for finding in (*report.repairs, *report.errors):
        print(messages.describe_finding(finding))
    print(messages.summarize_integrity_report(report))
    if report.missing_media_count:
        print("If the files, or copies of them, are elsewhere: aufeat check --look-in FOLDER")
    sys.exit(1 if report.errors else 0)


@click.command()
@click.argument("person_name", metavar="PERSON")
@workspace_option
@click.option("--yes", "is_confirmed", is_flag=True, help="Erase without asking.")
def erase(person_name: str, workspace_directory: Path | None, is_confirmed: bool) -> None:
    """Erase a participant permanently.

    It first shows what would be deleted, and what would still hold their data.
    """
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.maintenance import erasure, messages

    plan = erasure.plan_erasure(workspace, person_name)
    print(f"To be erased, of {plan.person_name}:")
    _print_sections(messages.describe_deleted_data(plan))
    # It is printed beforehand too, since it cannot be computed again after an interrupted erasure.
    print("\nIt would leave:")
    _print_sections(messages.describe_retained_data(plan))
    print(f"  {messages.UNKNOWN_COPIES_NOTICE}")
    if not is_confirmed:
        if not sys.stdin.isatty():
            sys.exit("Nothing was erased. Add --yes to go ahead.")
        click.confirm("This cannot be undone. Erase them?", abort=True)
    with show_progress_bar("Erasing") as on_progress:
        result = erasure.erase_person(workspace, plan, on_progress)
    print(f"\n{plan.person_name} has been erased.")
    print("\nWhat is left:")
    _print_sections(messages.describe_erasure_result(result))
    print(f"  {messages.UNKNOWN_COPIES_NOTICE}")


def _print_sections(sections: Iterable[tuple[str, Sequence[str]]]) -> None:
    for heading, lines in sections:
        print(f"  {heading}:", *lines, sep="\n    ")


COMMANDS: list[click.Command] = [backup, restore, move, check, erase]
