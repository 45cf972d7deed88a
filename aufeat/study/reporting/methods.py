"""The report's methods paragraph. Each function returns the sentences on one topic, from the study's own figures."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from importlib.metadata import version
from typing import assert_never

import numpy as np

from aufeat.facs.agreement import Tolerance, format_tolerance
from aufeat.facs.bootstrap import RESAMPLE_COUNT, IntervalEstimate
from aufeat.facs.codes import format_intensity
from aufeat.facs.coverage import select_reviewed_intervals
from aufeat.study.agreement.agreement_counts import RaterComparison
from aufeat.study.agreement.disagreement_counts import StudyDisagreementCounts
from aufeat.study.agreement.model_validation import NONINFERIORITY_MARGIN, AutomationBias, SourceValidation, TrustLevel
from aufeat.study.agreement.raters import get_rated_codes, is_coder
from aufeat.study.agreement.reliability import Reliability
from aufeat.study.agreement.source_wording import get_source_wording
from aufeat.study.library import media_files
from aufeat.study.predictors import activation, thresholds
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS, ModelOrigin, decode_model_origin
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.study.reporting.presentation import list_omissions
from aufeat.study.reporting.results import RaterKind, StudyResults
from aufeat.study.storage.tables.annotations import annotation_statistics
from aufeat.study.storage.tables.team import assignment_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.text import format_count

DENOMINATOR_SENTENCE = "Rates and shares divide by scorable time and, for coders, by time reviewed for that code."


def describe_material(workspace: Workspace, results: StudyResults, excluded_media_ids: Collection[int]) -> list[str]:
    """Describe the files, people, conditions and codes that `results` cover."""
    files = results.faces.drop_duplicates("media_id")
    conditions = sorted(set(files["condition"]) - {""})
    scope = f"{_describe_files(results)} of {_describe_people(results)}"
    if conditions:
        scope += f", in {format_count(len(conditions), 'condition')} ({', '.join(conditions)})"
    sentences = [
        f"Facial actions were scored by the Facial Action Coding System, with aufeat {version('aufeat')}, in {scope}."
    ]

    demo_count = int(files["is_demo"].sum())
    if demo_count:
        sentences.append(
            f"Of these files, {demo_count} are aufeat's demo, with rendered people and the renderer's labels."
        )
    sentences += _describe_excluded_files(workspace, results, excluded_media_ids)
    sentences += list_omissions(workspace, results, excluded_media_ids)
    no_condition_count = int((files["condition"] == "").sum())
    if conditions and no_condition_count:
        sentences.append(f"No condition was given for {format_count(no_condition_count, 'file')}.")
    sentences.append(
        f"The codes were {', '.join(get_rated_codes(workspace))}, counted as present from intensity "
        f"{format_intensity(workspace.min_intensity)}."
    )
    return sentences


def _describe_excluded_files(
    workspace: Workspace, results: StudyResults, excluded_media_ids: Collection[int]
) -> list[str]:
    """Name, by reason, the files that gave no value and that `list_omissions` does not name."""
    known_media_ids = {*results.faces["media_id"], *results.unnamed_faces["media_id"], *results.unscored_media_names}
    names_by_reason = defaultdict(list)
    for name, media_file in media_files.get_media_files_by_unique_name(workspace).items():
        if media_file.id in known_media_ids or media_file.is_demo:
            continue
        if media_file.id in excluded_media_ids:
            reason = "blind coding was unfinished"
        elif not media_file.frame_count:
            reason = "the analysis had failed or was unfinished"
        elif media_file.face_indices and results.source.kind is SourceKind.EXTERNAL_TOOL:
            reason = f"there was no coding and no {results.source.title} score"
        else:
            reason = "there was no scorable face"
        names_by_reason[reason].append(name)
    return [
        f"Left out, because {reason}: {format_count(len(names), 'file')} ({', '.join(names)})."
        for reason, names in names_by_reason.items()
    ]


def _describe_files(results: StudyResults) -> str:
    files = results.faces.drop_duplicates("media_id")
    videos = files[files["frame_count"] > 1]
    parts = []
    if len(videos):
        parts.append(f"{format_count(len(videos), 'video')} ({videos['duration_seconds'].sum() / 60:,.1f} minutes)")
    if len(files) > len(videos):
        parts.append(format_count(len(files) - len(videos), "photo"))
    return " and ".join(parts)


def _describe_people(results: StudyResults) -> str:
    people = results.faces.drop_duplicates("person_key")
    unnamed_count = int(people["person_id"].isna().sum())
    parts = []
    if len(people) > unnamed_count:
        parts.append(format_count(len(people) - unnamed_count, "person", "people"))
    if unnamed_count:
        parts.append(format_count(unnamed_count, "unnamed face"))
    return " and ".join(parts)


def describe_coding(
    workspace: Workspace,
    results: StudyResults,
    comparison: RaterComparison,
    reliability: Reliability | None,
    disagreements: StudyDisagreementCounts,
) -> list[str]:
    """Describe how much the coders reviewed, and the `reliability` and `disagreements` of `comparison`."""
    coded_media_ids = _get_media_ids(results, [RaterKind.CODERS, RaterKind.ASSISTED_CODERS])
    if not coded_media_ids:
        return ["No frames were reviewed by a coder."]
    sentences = [_describe_review(workspace, results, coded_media_ids)]
    if reliability is None:
        return [*sentences, "Nothing was coded twice, so reliability between coders is unknown."]

    double_coded_ids = {face.media_id for face in disagreements.faces}
    random_count = len(double_coded_ids & assignment_table.get_double_coding_media_ids(workspace))
    verb = "was" if len(double_coded_ids) == 1 else "were"
    blinding = "not blind"
    if comparison.is_blind_only:
        blinding = "by coders who saw neither suggestions nor each other's labels"
    sentences.append(
        f"{format_count(len(double_coded_ids), 'file')} ({len(double_coded_ids) / len(coded_media_ids):.0%}; "
        f"{random_count:,} drawn at random from those that the second coder had not seen) {verb} coded twice, wholly "
        f"or in part, {blinding}."
    )
    sentences += _describe_reliability(reliability, comparison.tolerance)
    adjudicated_count = disagreements.total_count - disagreements.open_count
    sentences.append(
        f"Of {format_count(disagreements.total_count, 'disagreement')}, {adjudicated_count:,} had been settled by "
        "consensus; elsewhere the first coder's labels were used."
    )
    return sentences


def _get_media_ids(results: StudyResults, rater_kinds: Sequence[RaterKind]) -> set[int]:
    return set(results.faces["media_id"][results.faces["rater_kind"].isin(rater_kinds)])


def _describe_review(workspace: Workspace, results: StudyResults, coded_media_ids: set[int]) -> str:
    min_intensity = workspace.min_intensity
    reviewers = {
        (owner.media_id, owner.coder_id)
        for owner, intervals in annotation_statistics.get_reviewed_intervals(workspace).items()
        if owner.media_id in coded_media_ids and select_reviewed_intervals(intervals, min_intensity)
    }
    coder_ids = {coder_id for _, coder_id in reviewers if is_coder(coder_id)}
    sentence = f"{format_count(len(coder_ids), 'coder')} reviewed {format_count(len(coded_media_ids), 'file')}"
    coder_actions = results.actions[results.actions["rater_kind"] != RaterKind.MODEL]
    minutes = coder_actions.groupby("code", observed=True)["minutes"].sum().max()
    if minutes:
        sentence += f" ({minutes:,.1f} scorable minutes)"
    assisted_media_ids = _get_media_ids(results, [RaterKind.ASSISTED_CODERS])
    if assisted_media_ids:
        source_names = {
            _format_seen_source(model_id)
            for media_id in assisted_media_ids
            for coder_id, model_ids in annotation_statistics.get_seen_model_ids_by_coder(workspace, media_id).items()
            if (media_id, coder_id) in reviewers
            for model_id in model_ids
        }
        sentence += f", {len(assisted_media_ids):,} of them with automatic suggestions in view"
        if source_names:
            sentence += f" (from {' and '.join(sorted(source_names))})"
    return f"{sentence}."


def _format_seen_source(model_id: int) -> str:
    origin = decode_model_origin(model_id)
    match origin:
        case ModelOrigin.STARTER:
            return "aufeat's starter model"
        case ModelOrigin.STORED:
            return "a retrained or imported aufeat model"
        case ModelOrigin.COLOUR_MODEL:
            return "a model of facial colour"
        case ModelOrigin.EXTERNAL_TOOL:
            return next(tool for tool, tool_id in EXTERNAL_TOOL_MODEL_IDS.items() if tool_id == model_id)
        case _:
            assert_never(origin)


def _describe_reliability(reliability: Reliability, tolerance: Tolerance) -> list[str]:
    sentences = []
    estimates = {
        "the agreement index": reliability.agreement_index,
        "Cohen's kappa by frame": reliability.pooled.kappa,
        "F1 by event": reliability.pooled.event_f1,
        "ICC(3,1) of peak intensity": reliability.pooled.peak_icc,
    }
    clauses = [
        f"{name} was {_format_estimate(estimate)}"
        for name, estimate in estimates.items()
        if not np.isnan(estimate.value)
    ]
    if clauses:
        tolerance_text = "no tolerance"
        if tolerance is not Tolerance.NONE:
            tolerance_text = f"a tolerance of {format_tolerance(tolerance)}"
        sentences.append(f"Over all codes, with {tolerance_text}, {'; '.join(clauses)}.")
    kappas = [code.kappa.value for code in reliability.by_code.values() if not np.isnan(code.kappa.value)]
    if kappas:
        sentences.append(f"Kappa per code ranged from {min(kappas):z.2f} to {max(kappas):z.2f}.")
    if reliability.pooled.kappa.has_interval:
        sentences.append(f"Intervals come from {RESAMPLE_COUNT:,} resamples of people.")
    return sentences


def _format_estimate(estimate: IntervalEstimate) -> str:
    if estimate.has_interval:
        return f"{estimate.value:z.2f} (95% CI {estimate.lower:z.2f} to {estimate.upper:z.2f})"
    return f"{estimate.value:z.2f}"


def describe_source(workspace: Workspace, results: StudyResults) -> list[str]:
    """Describe where the values that no coder checked come from."""
    source = results.source
    opening = f"Values marked “{get_source_wording(source).table_label}” come, unchecked, from"
    match source.kind:
        case SourceKind.ACTIVE_MODEL:
            return _describe_active_model(workspace, opening)
        case SourceKind.EXTERNAL_TOOL:
            scored_count = len(_get_media_ids(results, [RaterKind.MODEL]))
            return [
                f"{opening} scores that {source.title} made outside aufeat, imported for "
                f"{format_count(scored_count, 'file')}; aufeat joined its frames into events."
            ]
        case SourceKind.COLOUR_MODEL:
            return [
                f"{opening} a model of facial colour that was trained in aufeat on this study's labels, and include "
                "the people whom it was trained on."
            ]
        case _:
            assert_never(source.kind)


def _describe_active_model(workspace: Workspace, opening: str) -> list[str]:
    origin = "aufeat's starter model, trained on renders and altered photos"
    retrained_codes = activation.list_retrained_codes(workspace)
    if retrained_codes:
        origin += f", replaced for {', '.join(retrained_codes)} by retrained models"
    sentences = [f"{opening} {origin}."]
    custom_threshold_codes = sorted(thresholds.get_codes_with_custom_threshold(workspace))
    if custom_threshold_codes:
        sentences.append(
            f"Thresholds were set by hand for {', '.join(custom_threshold_codes)}, which may inflate its accuracy."
        )
    return sentences


def describe_validation(validation: SourceValidation | None, source: SuggestionSource) -> list[str]:
    """Describe how well `source` agrees with blind coders, on the codes that have enough data."""
    all_codes = validation.codes if validation else []
    measured_codes = [
        code
        for code in all_codes
        if code.trust_level is not TrustLevel.INSUFFICIENT_DATA and not np.isnan(code.model_f1.value)
    ]
    if not measured_codes:
        qualifier = " on people it was not trained on" if source.kind is SourceKind.COLOUR_MODEL else ""
        return [f"There was too little blind coding to validate {get_source_wording(source).name}{qualifier}."]
    # aufeat does not know whom an external tool was trained on.
    opening = "Its" if source.kind is SourceKind.EXTERNAL_TOOL else "On people it was not trained on, its"
    f1s = [code.model_f1.value for code in measured_codes]
    noninferior_codes = [code.code for code in measured_codes if code.trust_level is TrustLevel.NONINFERIOR]
    return [
        f"{opening} F1 by frame with blind coders ranged from {min(f1s):.2f} to {max(f1s):.2f} over "
        f"{format_count(len(measured_codes), 'code')} with enough data; it was shown to be within "
        f"{NONINFERIORITY_MARGIN} of the coders' own agreement for {', '.join(noninferior_codes) or 'none of them'}."
    ]


def describe_automation_bias(bias: AutomationBias | None, source: SuggestionSource) -> list[str]:
    """Describe the pooled `bias` if it has an interval. It concerns the study's own model, whatever `source` is."""
    if bias is None or not bias.pooled.bias.has_interval:
        return []
    model_name = "the model" if source.kind is SourceKind.ACTIVE_MODEL else f"the suggesting model (not {source.title})"
    return [
        f"Where suggestions were shown or hidden at random, showing them changed the coders' F1 with {model_name} by "
        f"{_format_estimate(bias.pooled.bias)}."
    ]
