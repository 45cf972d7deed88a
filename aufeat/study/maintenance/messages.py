"""The text that both the commands and the Data page show about restores, integrity checks and erasures."""

from typing import NamedTuple

from aufeat.study.maintenance.backup_messages import format_local_time
from aufeat.study.maintenance.erasure import AffectedModel, ErasurePlan, ErasureResult, StudyCopy
from aufeat.study.maintenance.integrity import FindingKind, IntegrityFinding, IntegrityReport
from aufeat.study.maintenance.restoration import RestoreResult
from aufeat.study.predictors.messages import format_model_title
from aufeat.utils.text import join_truncated

UNKNOWN_COPIES_NOTICE = (
    "Exports, reports and copies that were made by hand are not known to aufeat. Look for them yourself."
)

_FINDING_TEMPLATES = {
    FindingKind.DANGLING_REFERENCES: "Rows of the table {subject} refer to rows that are missing. Restore a backup.",
    FindingKind.UNFINISHED_ERASURE: "An erasure is unfinished. {cause}",
    FindingKind.CORRUPT_MODEL: "A file of model {subject} is missing or damaged. Copy {path} from a backup.",
    FindingKind.CORRUPT_COLOUR_MODEL: "{cause} Or copy {path} from a backup.",
    FindingKind.MISSING_MEDIA: "{subject} is missing: {path}",
    FindingKind.MODIFIED_MEDIA: "{subject} has changed since it was added: {path}",
    FindingKind.UNREADABLE_MEDIA: "{subject} cannot be read ({cause}): {path}",
    FindingKind.FINISHED_ERASURE: "An erasure that had been interrupted was finished.",
    FindingKind.RELINKED_MEDIA: "{subject} was found at {path}.",
    FindingKind.REQUEUED_ANALYSIS: (
        "The tracked faces of {subject} were missing or damaged. The app will analyse the file again."
    ),
    FindingKind.DELETED_ORPHANED_FILES: "Unfinished files, left by a crash, were deleted: {file_count:,}.",
}
_DESCRIPTION_BY_TABLE = {
    "coders": "a coder's name",
    "media": "the name of another file",
    "people": "another person's name",
}


class MessageSection(NamedTuple):
    """A heading, and the lines that are listed under it."""

    heading: str
    lines: list[str]


def describe_restore(result: RestoreResult) -> list[str]:
    """Return what a restore did. The first sentence is its summary."""
    sentences = [f"The study as it was on {format_local_time(result.backup_created_at)} is now in {result.directory}."]
    if result.replaced_directory:
        sentences.append(f"What was there before, with all later work, is kept in {result.replaced_directory}.")
    if result.original_directory:
        sentences.append(
            f"It is a separate study. The one in {result.original_directory} is unchanged, "
            "and its coders can keep working."
        )
    if result.directory != result.requested_directory:
        sentences.append(f'To open it: aufeat --workspace "{result.directory}"')
        sentences.append(
            "To replace the study with a backup instead, stop aufeat and run: aufeat restore BACKUP --replace"
        )
    return sentences


def list_restore_warnings(result: RestoreResult) -> list[str]:
    """Return what the lead must attend to after a restore."""
    warnings = []
    for person in result.reappeared_people:
        subject = person.name or f"The person in {join_truncated(person.media_names)}"
        warnings.append(f"{subject} was erased after this backup was made, and is now back. Erase them again.")
    if result.has_accounts:
        warnings.append("Accounts and passwords are as they were at the backup. Review them on the Team page.")
    if result.missing_media_count:
        warnings.append(
            f"Files that are not where they were: {result.missing_media_count:,}. "
            "To find them: aufeat check --look-in FOLDER"
        )
    if result.has_replaced_other_study:
        warnings.append(
            f"The workspace held a different study from this backup's. It is intact, in {result.replaced_directory}."
        )
    return warnings


def describe_finding(finding: IntegrityFinding) -> str:
    return _FINDING_TEMPLATES[finding.kind].format(
        subject=finding.subject, path=finding.path, cause=finding.cause, file_count=finding.file_count
    )


def summarize_integrity_report(report: IntegrityReport) -> str:
    scope = (
        f"Checked the database, the library's files ({report.media_count:,}) and the models ({report.model_count:,})."
    )
    return f"{scope} Problems: {len(report.errors):,}." if report.errors else f"{scope} All is well."


def describe_affected_model(model: AffectedModel) -> str:
    title = format_model_title(model.model_id).capitalize()
    return f"{title}, in use for {', '.join(model.active_codes)}" if model.active_codes else title


def describe_deleted_data(plan: ErasurePlan) -> list[MessageSection]:
    """Return what an erasure deletes."""
    sections = [
        MessageSection(
            "Their files, with uploads, playback copies, thumbnails and tracked faces",
            [file.name for file in plan.media_files],
        ),
        MessageSection(
            "All coders' work on these files",
            [f"Labels: {plan.label_count:,}. Edits in the history: {plan.edit_count:,}."],
        ),
        MessageSection(
            "Other people in these files, whose faces and labels there are deleted too",
            [
                f"{face.person_name or 'A face without a name'} in {face.media_name} (labels: {face.label_count:,})"
                for face in plan.co_occurring_faces
            ],
        ),
    ]
    if plan.should_delete_colour_model:
        advice = "Train it again afterwards. Delete any copy that you wrote or downloaded: it holds their colours."
        sections.append(MessageSection("The colour model, which was trained on these files", [advice]))
    return [section for section in sections if section.lines]


def describe_retained_data(plan: ErasurePlan) -> list[MessageSection]:
    """Return what still holds the person's data after an erasure."""
    sections = [
        MessageSection(
            "Models that were trained on them. Delete these, and retrain",
            [describe_affected_model(model) for model in plan.affected_models],
        ),
        MessageSection(
            "Backups and copies that still hold them. Make a new backup, then delete these",
            [_describe_study_copy(copy) for copy in plan.study_copies],
        ),
        MessageSection(
            "Originals that were added in place. Delete them yourself", [str(path) for path in plan.in_place_paths]
        ),
        MessageSection(
            "Files that may be theirs, though no face in them has their name. Remove them if so",
            plan.possibly_related_media_names,
        ),
    ]
    return [section for section in sections if section.lines]


def describe_erasure_result(result: ErasureResult) -> list[MessageSection]:
    """Return what still holds the person's data or name after their erasure."""
    sections = describe_retained_data(result.plan)
    locations = [_DESCRIPTION_BY_TABLE.get(table, f"the table {table}") for table in result.tables_containing_name]
    if locations:
        sections.append(MessageSection("Their name still appears in", sorted(locations)))
    return sections


def _describe_study_copy(copy: StudyCopy) -> str:
    created_at = format_local_time(copy.created_at)
    return f"{copy.path} ({created_at})" if copy.is_reachable else f"{copy.path} ({created_at}; not there now)"
