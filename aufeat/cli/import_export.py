"""`aufeat import`, `aufeat imports`, `aufeat export` and `aufeat compare`.

Study modules are imported inside the commands, so that `aufeat --help` starts quickly.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from aufeat.cli.options import open_selected_workspace, workspace_option
from aufeat.errors import InvalidInputError, NotFoundError
from aufeat.formats import registry
from aufeat.formats.core.time_units import TimeUnit, UnknownTimeUnitError
from aufeat.formats.registry import ExportContent
from aufeat.study.importing.options import COLUMN_FIELDS, COLUMN_MAPPING_KIND, NameCategory, NameMapping, ReviewedPolicy
from aufeat.utils.text import join_truncated

if TYPE_CHECKING:
    from aufeat.formats.core.records import ImportDocument
    from aufeat.study.importing.name_resolution import ImportedName
    from aufeat.study.importing.planning import ImportPlan
    from aufeat.study.storage.workspace import Workspace

EXAMPLE_TARGETS = {
    NameCategory.MEDIA: "clip.mp4",
    NameCategory.FACE: "0",
    NameCategory.CODE: "AU12",
    NameCategory.CODER: "NAME",
}
COLUMN_MAPPING_HINT = 'To say what a column holds, add --map "column:HEADING=FIELD", as in "column:Who=coder".'
PREVIEW_HEADING_WIDTH = 15
MAX_LISTED_PROBLEMS = 20


@click.command("import")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False, path_type=Path))
@workspace_option
@click.option("--coder", "coder_name", metavar="NAME", help="Who coded it, if the file does not say.")
@click.option(
    "--map",
    "mapping_arguments",
    multiple=True,
    metavar="KIND:NAME=MEANING",
    help="What a media, face, code, coder or column name means, as in code:smile=AU12 or column:Who=coder. "
    "No meaning leaves it out.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of text tables, such as windows-1252.  [default: utf-8]")
@click.option(
    "--time-unit",
    type=click.Choice([unit.value for unit in TimeUnit]),
    help="For a table that does not say: frames from 0 or from 1, seconds, milliseconds or Excel's days.",
)
@click.option(
    "--reviewed",
    "reviewed_policy",
    type=click.Choice([policy.value for policy in ReviewedPolicy]),
    help="What counts as reviewed: only what the file states, or whole files for the codes used or the study's codes.",
)
@click.option("--yes", "is_confirmed", is_flag=True, help="Import without asking.")
@click.option("--train", "should_train", is_flag=True, help="Then train a model, and cross-validate it by person.")
def import_files(
    paths: tuple[Path, ...],
    workspace_directory: Path | None,
    coder_name: str | None,
    mapping_arguments: tuple[str, ...],
    encoding: str | None,
    time_unit: str | None,
    reviewed_policy: str | None,
    is_confirmed: bool,
    should_train: bool,
) -> None:
    """Import labels, another tool's scores, or a data set.

    It first shows a preview of what it has read. A PATH is a file or a folder.
    """
    workspace = open_selected_workspace(workspace_directory, should_create=True)
    from aufeat.cli.training import train_and_print_model
    from aufeat.study.importing import imports, presentation

    name_mapping = _parse_name_mapping(mapping_arguments, coder_name)
    document = _load_document(
        paths, TimeUnit(time_unit) if time_unit else None, encoding, _parse_column_mapping(mapping_arguments)
    )
    policy = ReviewedPolicy(reviewed_policy) if reviewed_policy else None
    plan = _plan_and_preview(workspace, document, name_mapping, policy)
    if plan.new_recordings or plan.pending_media_ids:
        if not _request_confirmation("Analyse the media?", is_confirmed):
            return
        imports.add_recordings(workspace, plan)
        _wait_for_analysis(workspace)
        print()
        plan = _plan_and_preview(workspace, document, name_mapping, policy)
    if plan.has_additions and not _request_confirmation("Import?", is_confirmed):
        return
    import_id = imports.apply_import(workspace, plan, join_truncated([path.resolve().name for path in paths]))
    print(f"Imported. To undo it: aufeat imports --undo {import_id}" if import_id else "There is nothing new to add.")
    for instruction in presentation.describe_source_choices(plan):
        print(instruction)
    if should_train:
        _wait_for_analysis(workspace)
        train_and_print_model(workspace)
        print("Put it to use with `aufeat adopt`, or on the app's Retrain page.")


def _parse_name_mapping(mapping_arguments: Sequence[str], coder_name: str | None) -> NameMapping:
    """Parse the values of `--map`. `coder_name`, from `--coder`, is the target for rows that name no coder."""
    name_mapping = {}
    if coder_name:
        name_mapping[NameCategory.CODER, ""] = coder_name
    for argument in mapping_arguments:
        category, _, assignment = argument.partition(":")
        name, separator, target = assignment.rpartition("=")
        if category == COLUMN_MAPPING_KIND and separator:
            continue
        if category not in list(NameCategory) or not separator:
            raise InvalidInputError(
                f"--map takes KIND:NAME=MEANING, where KIND is media, face, code, coder or column, not “{argument}”."
            )
        name_mapping[NameCategory(category), name] = target
    return name_mapping


def _parse_column_mapping(mapping_arguments: Sequence[str]) -> dict[str, str]:
    """Return the field of each heading in the `--map column:HEADING=FIELD` arguments."""
    field_by_heading = {}
    for argument in mapping_arguments:
        category, _, assignment = argument.partition(":")
        if category == COLUMN_MAPPING_KIND:
            heading, _, field_name = assignment.rpartition("=")
            pattern = rf"({'|'.join(COLUMN_FIELDS)})([ _]\(?(s|seconds|ms|frames?)\)?)?|au\d\d?(_[lr])?|"
            if not re.fullmatch(pattern, field_name.strip(), re.IGNORECASE):
                raise InvalidInputError(
                    f"A column's field must be an AU or one of {', '.join(COLUMN_FIELDS)}, not “{field_name}”."
                )
            field_by_heading[heading] = field_name
    return field_by_heading


def _load_document(
    paths: Sequence[Path], time_unit: TimeUnit | None, encoding: str | None, field_by_heading: dict[str, str]
) -> "ImportDocument":
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.formats.core.tables import HeadingError, TableOptions, TextEncodingError
    from aufeat.formats.loading import load_document

    try:
        with show_progress_bar("Reading") as on_progress:
            return load_document(paths, time_unit, on_progress, TableOptions(encoding, field_by_heading))
    except TextEncodingError as error:
        raise TextEncodingError(f"{error} For example, add --encoding windows-1252.") from None
    except HeadingError as error:
        raise HeadingError(f"{error} {COLUMN_MAPPING_HINT}" if error.headings else str(error)) from None
    except UnknownTimeUnitError as error:
        raise UnknownTimeUnitError(f"{error} Add --time-unit with one of {', '.join(TimeUnit)}.") from None


def _plan_and_preview(
    workspace: "Workspace", document: "ImportDocument", name_mapping: NameMapping, policy: ReviewedPolicy | None
) -> "ImportPlan":
    """Plan the import and print its preview. Raise InvalidInputError if it has unknown names or problems."""
    from aufeat.study.importing import planning, presentation

    plan = planning.plan_import(workspace, document, name_mapping, policy)
    for topic, text in presentation.describe_plan(plan).items():
        heading = f"{topic}:".ljust(PREVIEW_HEADING_WIDTH)
        print(heading + text.replace("\n", "\n".ljust(PREVIEW_HEADING_WIDTH + 1)))
    if document.unread_headings:
        print(COLUMN_MAPPING_HINT)
    messages = [
        f"Unknown {name.category} {presentation.quote_name(name)}. Say what it is, as in {_format_example_option(name)}"
        for name in plan.unknown_names
    ]
    messages += [presentation.describe_problem(problem) for problem in plan.problems]
    if messages:
        lines = ["Nothing was imported.", join_truncated(messages, "\n", MAX_LISTED_PROBLEMS)]
        if plan.unknown_names:
            lines.append("A --map with nothing after the = leaves a name out.")
        raise InvalidInputError("\n".join(lines))
    return plan


def _format_example_option(name: "ImportedName") -> str:
    if name.category is NameCategory.CODER and not name.text:
        return "--coder NAME"
    return f'--map "{name.category}:{name.text}={EXAMPLE_TARGETS[name.category]}"'


def _request_confirmation(question: str, is_confirmed: bool) -> bool:
    """Ask `question` unless `is_confirmed`. Without a terminal, the answer is no."""
    if is_confirmed:
        return True
    if not sys.stdin.isatty():
        print("Nothing was imported. Add --yes to go ahead.")
        return False
    return click.confirm(question)


def _wait_for_analysis(workspace: "Workspace") -> None:
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.workers.waiting import wait_for_jobs

    with show_progress_bar("Analysing") as on_progress:
        wait_for_jobs(workspace, on_progress)


@click.command("imports")
@workspace_option
@click.option(
    "--undo", "import_id", type=click.IntRange(1, 10**9), metavar="NUMBER", help="Remove what this import added."
)
def list_imports(workspace_directory: Path | None, import_id: int | None) -> None:
    """List the imports, or undo one."""
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.study.importing import imports

    if import_id:
        imports.undo_import(workspace, import_id)
    records = imports.list_imports(workspace)
    for record in records:
        status = " (undone)" if record.is_undone else ""
        print(f"{record.id}  {record.imported_at[:10]}  {record.name}: {record.summary}{status}")
    if not records:
        print("Nothing has been imported.")


def _list_format_names(content: ExportContent) -> str:
    return ", ".join(
        export_format.name for export_format in registry.list_export_formats() if export_format.content is content
    )


EXPORT_HELP = f"""Export the labels or predictions of these files of the library, or of all.

For labels, FORMAT is one of {_list_format_names(ExportContent.LABELS)}.

For predictions, it is one of {_list_format_names(ExportContent.PREDICTIONS)}.
"""


@click.command("export", help=EXPORT_HELP)
@click.argument(
    "format_name",
    metavar="FORMAT",
    type=click.Choice([export_format.name for export_format in registry.list_export_formats()]),
)
@click.argument("media_names", nargs=-1, metavar="[FILE]...")
@workspace_option
@click.option(
    "--out",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
@click.option("--suggestions", "should_include_suggestions", is_flag=True, help="Write suggestions beside the labels.")
@click.option(
    "--source",
    "source_name",
    metavar="NAME",
    help="Whose predictions or suggestions: model, colour, or an imported tool such as openface.  [default: model]",
)
def export_files(
    format_name: str,
    media_names: tuple[str, ...],
    workspace_directory: Path | None,
    output_directory: Path,
    should_include_suggestions: bool,
    source_name: str | None,
) -> None:
    workspace = open_selected_workspace(workspace_directory)
    from aufeat.cli.progress_bars import show_progress_bar
    from aufeat.study.exporting import exports

    with show_progress_bar("Writing") as on_progress:
        paths = exports.export_files(
            workspace,
            format_name,
            output_directory,
            media_names,
            should_include_suggestions,
            on_progress,
            source_name=source_name,
        )
    print(f"Wrote {join_truncated([path.name for path in paths])} to {output_directory}")


@click.command("compare")
@workspace_option
def compare_tools(workspace_directory: Path | None) -> None:
    """Compare other tools' imported scores with your coders."""
    workspace = open_selected_workspace(workspace_directory)
    import pandas as pd

    from aufeat.study.importing import presentation
    from aufeat.study.predictors import external_scores, source_evaluation, source_registry

    tool_names = external_scores.list_imported_tools(workspace)
    if not tool_names:
        raise NotFoundError(
            f"No other tool's scores have been imported. Import a file of {presentation.format_tool_names()}."
        )
    for stale_scores in external_scores.list_stale_scores(workspace):
        print(presentation.describe_stale_scores(stale_scores))
    for tool_name in tool_names:
        source = source_registry.get_source(workspace, tool_name)
        agreement_by_code = source_evaluation.count_agreement_with_coders(workspace, source)
        if agreement_by_code:
            table = pd.DataFrame(presentation.build_tool_agreement_rows(agreement_by_code))
            print(f"{tool_name} against your coders, by frame:")
            print(table.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
        else:
            print(f"{tool_name}: No frame that it scored has been reviewed yet.")


COMMANDS = (import_files, list_imports, export_files, compare_tools)
