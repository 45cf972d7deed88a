"""Text about models and sources that pages, commands and reports share."""

from collections import defaultdict
from collections.abc import Mapping
from typing import assert_never

from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.predictors.model_ids import FIRST_STARTER_MODEL_ID, decode_starter_version, is_starter_id
from aufeat.study.predictors.source import ExclusionReason, SourceKind, SuggestionSource
from aufeat.study.storage.tables.predictors.model_table import ActivationChange
from aufeat.utils.text import format_count

_STARTER_TITLE = "the starter"


def format_model_title(model_id: int) -> str:
    """Return the name of a starter or stored model, as it stands inside a sentence."""
    if model_id == FIRST_STARTER_MODEL_ID:
        return _STARTER_TITLE
    if is_starter_id(model_id):
        return f"starter version {decode_starter_version(model_id)}"
    return f"model {model_id}"


def describe_activation_change(change: ActivationChange) -> str:
    """Return a summary such as "AU04, AU12 to model 2; AU06 to the starter"."""
    codes_by_title = defaultdict(list)
    for code in sorted({*change.before, *change.after}):
        if change.before.get(code) != change.after.get(code):
            title = format_model_title(change.after[code]) if code in change.after else _STARTER_TITLE
            codes_by_title[title].append(code)
    return "; ".join(f"{', '.join(codes)} to {title}" for title, codes in codes_by_title.items())


def describe_excluded_faces(counts: Mapping[ExclusionReason, int], source: SuggestionSource) -> str:
    """Return a warning for the `counts` of `held_out.count_excluded_faces`, or "" if no face is excluded."""
    return " ".join(
        f"Left out of the model's figures{_describe_withheld_codes(reason, source)}: "
        f"{format_count(counts[reason], 'coded face')} "
        f"{_explain_exclusion(reason, source)}"
        for reason in ExclusionReason
        if counts.get(reason)
    )


def _describe_withheld_codes(reason: ExclusionReason, source: SuggestionSource) -> str:
    """Return a phrase such as " for AU12", or "" if `reason` applies to every code of `source`."""
    held_out_source = source.create_held_out_source()
    if not isinstance(held_out_source, HeldOutModelSource):
        return ""
    codes = held_out_source.list_codes_withheld_for(reason)
    return f" for {', '.join(codes)}" if 0 < len(codes) < len(source.codes) else ""


def _explain_exclusion(reason: ExclusionReason, source: SuggestionSource) -> str:
    if reason is ExclusionReason.UNNAMED_FACE:
        return f"without a name, whom {source.title} may have been trained on. Name them on the Library page."
    cause = f"of people whom {source.title} was trained on"
    match source.kind:
        case SourceKind.ACTIVE_MODEL:
            return (
                f"{cause}: it was imported, or their names have changed since. "
                "Retrain, and adopt the new model for its AUs."
            )
        case SourceKind.COLOUR_MODEL:
            return f"{cause}. Code other people to measure it, or cross-validate it on the Experiments page."
        case SourceKind.EXTERNAL_TOOL:
            return f"{cause}. Code other people to measure it."
        case _:
            assert_never(source.kind)
