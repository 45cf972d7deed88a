"""The wording of import plans and tool comparisons, shared by the Import page and the commands."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import assert_never

from aufeat.learn.roc import OperatingPoint
from aufeat.study.importing import diagnostics
from aufeat.study.importing.diagnostics import BlockingProblem, ImportNotice, SkippedData
from aufeat.study.importing.name_resolution import ImportedName
from aufeat.study.importing.options import NameCategory, ReviewedPolicy
from aufeat.study.importing.planning import ImportPlan
from aufeat.study.predictors.external_scores import StaleScores
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS
from aufeat.utils.text import format_count, join_truncated

MAX_LISTED_CODES = 40
MAX_CODES_PER_INTERVAL = 20
FRACTION_HEADINGS = ("Sensitivity", "Precision", "F1")
REVIEWED_POLICY_DESCRIPTIONS = {
    ReviewedPolicy.STATED: "Nothing: frames with no label stay not coded",
    ReviewedPolicy.USED: "The whole file, for the codes that the coder uses in this import",
    ReviewedPolicy.SCHEME: "The whole file, for all the study's codes",
}


class PreviewTopic(StrEnum):
    """A row of the import preview. The value is its heading."""

    FORMAT = "Format"
    TIME_UNITS = "Times"
    MEDIA_FILES = "Files"
    FACES = "Faces"
    CODES = "Codes"
    CODERS = "Coders"
    NEW_CODES = "New codes"
    NEW_RECORDINGS = "Media to add"
    REVIEWED = "Reviewed"
    ADDITIONS = "Adds"
    DUPLICATES = "Already there"
    SKIPPED = "Left out"
    NOTES = "Notes"


TOPIC_BY_CATEGORY = {
    NameCategory.MEDIA: PreviewTopic.MEDIA_FILES,
    NameCategory.FACE: PreviewTopic.FACES,
    NameCategory.CODE: PreviewTopic.CODES,
    NameCategory.CODER: PreviewTopic.CODERS,
}


def describe_plan(plan: ImportPlan) -> dict[PreviewTopic, str]:
    """Return the non-empty rows of the preview of `plan`, in display order. A row may have several lines."""
    preview = {
        PreviewTopic.FORMAT: ", ".join(plan.document.format_names),
        PreviewTopic.TIME_UNITS: ", ".join(plan.document.time_unit_descriptions),
        **_describe_names(plan.names),
        PreviewTopic.NEW_CODES: join_truncated(plan.new_codes),
    }
    if plan.new_recordings:
        person_names = {recording.person_name for recording in plan.new_recordings.values() if recording.person_name}
        preview[PreviewTopic.NEW_RECORDINGS] = f"{len(plan.new_recordings):,}, of {len(person_names):,} people"
    if plan.is_ready:
        if plan.annotation_batches:
            preview[PreviewTopic.REVIEWED] = _describe_reviewed_intervals(plan)
        preview[PreviewTopic.ADDITIONS] = describe_additions(plan)
        if plan.duplicate_count:
            preview[PreviewTopic.DUPLICATES] = f"{plan.duplicate_count:,}"
    skipped_text = join_truncated([describe_skipped_data(skipped) for skipped in plan.skipped], "\n")
    preview[PreviewTopic.SKIPPED] = "\n".join(filter(None, [*plan.document.omissions, skipped_text]))
    notices = join_truncated([_describe_notice(notice) for notice in plan.notices], "\n")
    preview[PreviewTopic.NOTES] = "\n".join(filter(None, [*plan.document.notes, notices]))
    return {topic: text for topic, text in preview.items() if text}


def describe_additions(plan: ImportPlan) -> str:
    """Return the counts of what `plan` adds, such as "2 labels, 1 stretch"."""
    label_count = sum(len(batch.labels) for batch in plan.annotation_batches)
    interval_count = sum(len(batch.coverage_intervals) for batch in plan.annotation_batches)
    parts = [format_count(label_count, "label")] if label_count else []
    if interval_count:
        parts.append(format_count(interval_count, "stretch", "stretches"))
    for tool_name, face_count in Counter(scores.tool for scores in plan.external_scores).items():
        parts.append(f"{tool_name} scores for {format_count(face_count, 'face')}")
    return ", ".join(parts) or "nothing"


def describe_source_choices(plan: ImportPlan) -> list[str]:
    """Return, for each tool whose scores `plan` adds, how to display them."""
    tool_names = dict.fromkeys(scores.tool for scores in plan.external_scores)
    return [f"To see the scores, choose “Suggestions: {tool_name}” on the Review page." for tool_name in tool_names]


def format_tool_names() -> str:
    """Return the tools whose scores can be imported, as in "A, B or C"."""
    *tool_names, last_name = EXTERNAL_TOOL_MODEL_IDS
    return f"{', '.join(tool_names)} or {last_name}"


def quote_name(name: ImportedName) -> str:
    return f"“{name.text}”" if name.text else "(not named)"


def _describe_names(names: list[ImportedName]) -> dict[PreviewTopic, str]:
    descriptions_by_category = defaultdict(list)
    for name in names:
        if name.target is not None:
            descriptions_by_category[name.category].append(_describe_resolved_name(name))
    preview = {}
    for category, descriptions in descriptions_by_category.items():
        if category is NameCategory.CODE:
            preview[TOPIC_BY_CATEGORY[category]] = join_truncated(sorted(descriptions), max_items=MAX_LISTED_CODES)
        else:
            preview[TOPIC_BY_CATEGORY[category]] = join_truncated(sorted(descriptions))
    return preview


def _describe_resolved_name(name: ImportedName) -> str:
    if not name.target:
        return f"{quote_name(name)} → left out"
    target = f"face {name.target}" if name.category is NameCategory.FACE else name.target
    return target if name.text in ("", target) else f"{quote_name(name)} → {target}"


def _describe_reviewed_intervals(plan: ImportPlan) -> str:
    lines = [
        f"{batch.media_file.name}, face {batch.face_index}, {batch.coder_name}: "
        f"frames {interval.first_frame} to {interval.last_frame} "
        f"for {join_truncated(list(interval.codes), ' ', MAX_CODES_PER_INTERVAL)}"
        for batch in plan.annotation_batches
        for interval in batch.coverage_intervals
        if interval.kind == "reviewed"
    ]
    if not lines:
        return "No frames. Those with no label stay not coded, so they are not used to train or evaluate a model."
    return join_truncated(lines, "\n")


def describe_skipped_data(skipped: SkippedData) -> str:
    """Return what was skipped, followed by the reason in parentheses."""
    match skipped:
        case diagnostics.UnusableMediaFile(media_name, analysis_error):
            return f"{media_name} ({analysis_error or 'No face was found.'})"
        case diagnostics.ImageCountMismatch(media_name, decode_error):
            cause = decode_error or "Its images have changed since it was added."
            return f"{media_name} ({cause} Repair the folder, remove it from the library and import again.)"
        case diagnostics.ShiftedFrameNumbers(media_name, frame):
            # If frames are lost at the start, times in seconds are shifted too.
            alternative = ", or import times in seconds" if frame > 0 else ""
            return (
                f"{media_name} (It is damaged, and seems to lack frames before its frame {frame}, so numbered frames "
                f"would be imported too late. Add an undamaged copy of the video{alternative}.)"
            )
        case diagnostics.TruncatedMediaFile(media_name, decode_error):
            return f"The end of {media_name} ({decode_error})"
        case diagnostics.RecordAfterEnd(location, media_name):
            return f"{location} (It has frames after the end of {media_name}.)"
        case diagnostics.ClippedEvent(location, media_name):
            return f"The end of {location} (It now ends on the last frame of {media_name}.)"
        case diagnostics.UnusedNeutralScores(media_name, face_index, coder_name):
            return (
                f"Neutral scores of {media_name}, face {face_index}, {coder_name} "
                "(This coder uses no AU that they could mark as absent.)"
            )
        case diagnostics.OneSidedAbsence(media_name, face_index, coder_name, code, prefix):
            return (
                f"{code} absent on side {prefix} of {media_name}, face {face_index}, {coder_name} "
                "(The other side is not known.)"
            )
        case diagnostics.ConflictingDuplicate(location, score):
            return (
                f"{location} (Its {score} is already there with another apex, note or levels. "
                "Edit that label, or undo its import.)"
            )
        case _:
            assert_never(skipped)


def _describe_notice(notice: ImportNotice) -> str:
    if isinstance(notice, diagnostics.UnscoredFramesNotice):
        return (
            f"{notice.tool_name} has no score for {notice.unscored_count:,} of the {notice.frame_count:,} frames on "
            f"which face {notice.face_index} of {notice.media_name} is visible. They will have no suggestions."
        )
    if isinstance(notice, diagnostics.FrameGapNotice):
        return (
            f"{notice.media_name} skips some time before frame {notice.frame}, and frames are counted without the "
            "missing ones. If this file counts them, later events are imported too late: use times in seconds instead."
        )
    return (
        f"The start of {notice.media_name} may be damaged, and times count from the first frame that can be read. "
        "Check a few events."
    )


def describe_problem(problem: BlockingProblem) -> str:
    """Return the location of `problem`, its cause and how to correct it."""
    if isinstance(problem, diagnostics.InvalidRecord):
        return f"{problem.location}: {problem.error}"
    other_label = problem.other_location
    if other_label is None:
        other_label = f"the label of {problem.coder_name} that starts on frame {problem.other_onset}"
    return f"{problem.location}: This {problem.code} overlaps {other_label}. Join them, or name another coder."


def describe_stale_scores(stale_scores: StaleScores) -> str:
    return (
        f"{stale_scores.tool}'s scores of {stale_scores.media_name} are not used: its faces were split or merged. "
        "Import them again."
    )


def build_tool_agreement_rows(agreement_by_code: Mapping[str, OperatingPoint]) -> list[dict[str, object]]:
    """Return one row per code, keyed by column heading, for a tool's frame-level agreement with the coders."""
    return [
        {
            "Code": code,
            "Frames": agreement.frame_count,
            "Present for coders": agreement.positive_count,
            **dict(zip(FRACTION_HEADINGS, [agreement.sensitivity, agreement.precision, agreement.f1], strict=True)),
        }
        for code, agreement in agreement_by_code.items()
    ]
