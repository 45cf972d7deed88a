"""The headings, notes and warnings of the agreement tables, which the Reliability page and the report share.

The headings are also CSV columns, so they are the same for every suggestion source.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from aufeat.facs.agreement import format_tolerance
from aufeat.facs.bootstrap import MIN_PERSON_COUNT, RESAMPLE_COUNT, IntervalEstimate
from aufeat.reports.report_table import ReportTable, build_interval_cells
from aufeat.study.agreement.agreement_counts import ComparisonTarget, RaterComparison, StudyAgreementCounts
from aufeat.study.agreement.model_validation import (
    MIN_EVENT_COUNT,
    MIN_NONINFERIOR_F1,
    MIN_REVIEWABLE_F1,
    NONINFERIORITY_MARGIN,
    AutomationBias,
    CodeBias,
    SourceValidation,
    TrustLevel,
)
from aufeat.study.agreement.reliability import CodeReliability, Reliability
from aufeat.study.agreement.source_wording import get_source_wording
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.predictors.messages import describe_excluded_faces
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.utils.text import format_count

ALL_CODES_LABEL = "All codes"
TRUST_LEVEL_LABELS = {
    TrustLevel.NONINFERIOR: "as good as a coder",
    TrustLevel.NEEDS_REVIEW: "review it",
    TrustLevel.UNRELIABLE: "code by hand",
    TrustLevel.INSUFFICIENT_DATA: "too little data",
}
INTERVAL_NOTE = (
    f"In brackets are 95% intervals from {RESAMPLE_COUNT:,} resamples of people, given where {MIN_PERSON_COUNT} or "
    "more people show the code."
)
NOT_BLIND_WARNING = (
    "Some of this coding was done with suggestions or other coders' labels in view, or was imported and has not "
    "been marked as blind. That raises agreement: do not publish it as reliability."
)
DEMO_WARNING = "This includes the demo study, whose people are rendered and whose labels are the renderer's own."


def build_reliability_table(
    reliability: Reliability | None,
    counts: StudyAgreementCounts,
    comparison: RaterComparison,
    rater_names: Mapping[int, str],
) -> ReportTable:
    """Present `reliability`, the result of `compute_reliability(counts, comparison)`."""
    name_a, name_b = ("coders" if rater_id is None else rater_names[rater_id] for rater_id in comparison.rater_ids)
    pair_name = f"{name_a} with {name_b}"
    title = "Reliability between coders" if comparison.rater_ids == (None, None) else f"Agreement of {pair_name}"
    is_source_compared = comparison.target is ComparisonTarget.MODEL
    exclusion_warning = _describe_exclusions(counts) if is_source_compared else ""
    if reliability is None:
        qualifier = "blind" if comparison.is_blind_only else "yet"
        return ReportTable(
            title, pd.DataFrame(), [exclusion_warning or f"No frames have been reviewed by both, {qualifier}."]
        )

    # The pooled row comes first, since it is the one that papers most often quote.
    rows = [_build_reliability_row(ALL_CODES_LABEL, reliability.pooled, reliability.agreement_index, reliability)]
    for code, code_reliability in reliability.by_code.items():
        rows.append(_build_reliability_row(code, code_reliability, IntervalEstimate(), reliability))

    tolerance_text = format_tolerance(comparison.tolerance)
    notes = [
        f"Based on what both reviewed: {format_count(reliability.media_count, 'file')} from "
        f"{format_count(reliability.person_count, 'person', 'people')}{_format_duration(reliability.minutes)}. "
        f"Tolerance: {tolerance_text}. {INTERVAL_NOTE}"
    ]
    if is_source_compared:
        notes.append(get_source_wording(counts.source).held_out_note)
    if CONSENSUS_CODER_ID in comparison.rater_ids:
        notes.append("The consensus is made of the coders' own labels, and holds no disagreement that is still open.")
    if reliability.has_unnamed_faces:
        notes.append("Each unnamed face counts as a separate person, which may make the intervals too narrow.")

    warning = _join_warnings(reliability.has_demo_faces, exclusion_warning)
    if not reliability.is_blind:
        warning = f"{NOT_BLIND_WARNING} {warning}".strip()
    return ReportTable(title, pd.DataFrame(rows), notes, warning, {"Raters": pair_name, "Tolerance": tolerance_text})


def _format_duration(minutes: float) -> str:
    """Return a suffix such as " (2.5 minutes of video)", or "" for photos, which have no duration."""
    if minutes >= 1:
        return f" ({minutes:,.1f} minutes of video)"
    return f" ({60 * minutes:.1f} seconds of video)" if minutes else ""


def _build_reliability_row(
    code_label: str, statistics: CodeReliability, agreement_index: IntervalEstimate, reliability: Reliability
) -> dict[str, Any]:
    return {
        "Code": code_label,
        "Coding": "blind" if reliability.is_blind else "not blind",
        "People": statistics.person_count,
        "Events": statistics.event_count,
        **build_interval_cells("Agreement index", agreement_index),
        **build_interval_cells("Kappa", statistics.kappa),
        **build_interval_cells("F1 by frame", statistics.frame_f1),
        **build_interval_cells("F1 by event", statistics.event_f1),
        **build_interval_cells("ICC of peaks", statistics.peak_icc),
        **build_interval_cells("ICC by frame", statistics.frame_icc),
    }


def describe_unscored_files(media_names: Mapping[int, str]) -> str:
    """Return a warning that names `FaceSummaries.unscored_media_names`, or "" if there are none."""
    if not media_names:
        return ""
    return (
        f"Automatic scores are left out for {format_count(len(media_names), 'file')} whose face tracks are missing: "
        f"{', '.join(media_names.values())}. The coders' labels still count."
    )


def _describe_exclusions(counts: StudyAgreementCounts) -> str:
    excluded_faces = describe_excluded_faces(counts.excluded_face_counts, counts.source)
    return f"{excluded_faces} {describe_unscored_files(counts.unscored_media_names)}".strip()


def _join_warnings(has_demo_faces: bool, exclusion_warning: str = "") -> str:
    return f"{exclusion_warning} {DEMO_WARNING}".strip() if has_demo_faces else exclusion_warning


def build_trust_table(validation: SourceValidation | None, counts: StudyAgreementCounts) -> ReportTable:
    """Present `validation`, the result of `validate_source` for `counts`."""
    source = counts.source
    title = f"Trust in {get_source_wording(source).name}, by code"
    exclusion_warning = _describe_exclusions(counts)
    if validation is None:
        reason = "Only blind coding counts here, and there is none yet."
        if source.kind is SourceKind.EXTERNAL_TOOL:
            reason = f"Only blind coding of faces with scores from {source.title} counts here, and there is none yet."
        return ReportTable(title, pd.DataFrame(), [exclusion_warning or reason])
    rows = [
        {
            "Code": code_validation.code,
            "Verdict": TRUST_LEVEL_LABELS[code_validation.trust_level],
            **build_interval_cells("F1, model with coders", code_validation.model_f1),
            **build_interval_cells("F1, coder with coder", code_validation.coder_f1),
            **build_interval_cells("Difference on the same frames", code_validation.f1_difference),
            "People": code_validation.person_count,
            "Events": code_validation.event_count,
            "Events coded twice": code_validation.double_coded_event_count,
        }
        for code_validation in validation.codes
    ]
    metadata_columns = {} if source.kind is SourceKind.ACTIVE_MODEL else {"Model": source.title}
    warning = _join_warnings(validation.has_demo_faces, exclusion_warning)
    return ReportTable(title, pd.DataFrame(rows), _list_trust_notes(validation, source), warning, metadata_columns)


def _list_trust_notes(validation: SourceValidation, source: SuggestionSource) -> list[str]:
    is_active_model = source.kind is SourceKind.ACTIVE_MODEL
    method_note = "F1 is by frame, on blind coding only, from models that were not trained on the person."
    if not is_active_model:
        method_note = (
            f"“Model” here means {source.title}. F1 is by frame, on blind coding only. "
            f"{get_source_wording(source).held_out_note}"
        )
    rule_note = (
        f"“{TRUST_LEVEL_LABELS[TrustLevel.NONINFERIOR]}”: on the frames that two blind coders reviewed, the model's F1 "
        f"with them is at most {NONINFERIORITY_MARGIN} below theirs with each other, at the low end of its interval, "
        f"and its F1 is at least {MIN_NONINFERIOR_F1}. “{TRUST_LEVEL_LABELS[TrustLevel.NEEDS_REVIEW]}”: its F1 is at "
        f"least {MIN_REVIEWABLE_F1}. Either needs {MIN_EVENT_COUNT} coded events from {MIN_PERSON_COUNT} people."
    )
    notes = [method_note, rule_note, INTERVAL_NOTE]
    unscored_codes = ", ".join(validation.unscored_codes)
    if unscored_codes and is_active_model:
        notes.append(f"The model does not score {unscored_codes}. Retraining can teach it to.")
    elif unscored_codes:
        notes.append(f"There are no scores from {source.title} for {unscored_codes}.")
    if validation.custom_threshold_codes:
        notes.append(
            f"You set the threshold of {', '.join(validation.custom_threshold_codes)}. If you chose it on these "
            "labels, the F1 is too high."
        )
    return notes


def build_automation_bias_table(bias: AutomationBias | None, source: SuggestionSource) -> ReportTable:
    """Present `bias`. It always concerns the study's own model, which a note says if `source` is another."""
    title = "Automation bias"
    if bias is None:
        reason = "It is measured only on files that were assigned as half blind, at random, once both halves are coded."
        return ReportTable(title, pd.DataFrame(), [reason])
    rows = [_build_bias_row(ALL_CODES_LABEL, bias.pooled)]
    rows += [_build_bias_row(code, code_bias) for code, code_bias in bias.by_code.items()]
    notes = [
        "How much more coders agree with the model, by frame, on the files where chance let them see its suggestions. "
        "Without an interval, a difference may be chance.",
        INTERVAL_NOTE,
    ]
    if source.kind is not SourceKind.ACTIVE_MODEL:
        notes.append(f"The model here is the one whose suggestions those files showed, and not {source.title}.")
    return ReportTable(title, pd.DataFrame(rows), notes, _join_warnings(bias.has_demo_faces))


def _build_bias_row(code_label: str, bias: CodeBias) -> dict[str, Any]:
    return {
        "Code": code_label,
        "F1 with suggestions in view": bias.assisted_f1,
        "F1 blind": bias.blind_f1,
        **build_interval_cells("Bias", bias.bias),
        "People with suggestions": bias.assisted_person_count,
        "People blind": bias.blind_person_count,
    }
