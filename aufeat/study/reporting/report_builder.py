"""Assemble a study's report from its results, its agreement statistics and a methods paragraph."""

from collections.abc import Collection
from dataclasses import replace

from aufeat.errors import InsufficientDataError
from aufeat.facs.agreement import parse_tolerance
from aufeat.reports.study_report import StudyReport
from aufeat.study.agreement import presentation as agreement_presentation
from aufeat.study.agreement.agreement_counts import RaterComparison, load_agreement_counts
from aufeat.study.agreement.disagreement_counts import count_disagreements_by_face
from aufeat.study.agreement.model_validation import compute_automation_bias, validate_source
from aufeat.study.agreement.raters import get_rater_names
from aufeat.study.agreement.reliability import compute_reliability
from aufeat.study.library import media_files
from aufeat.study.predictors import source_registry
from aufeat.study.reporting import methods, presentation
from aufeat.study.reporting.results import compute_results
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress


def build_report(
    workspace: Workspace,
    excluded_media_ids: Collection[int] | None = None,
    tolerance: str = "none",
    on_progress: ProgressCallback = ignore_progress,
    source_name: str | None = None,
) -> StudyReport:
    """Build the report, with the suggestion source `source_name`, by default the study's active model.

    By default `excluded_media_ids` is the demo, if the study has other files. `tolerance`, such as "1/6", applies to
    the reliability table. Raises InsufficientDataError if no face has a value.
    """
    comparison = RaterComparison(tolerance=parse_tolerance(tolerance))
    source = source_registry.get_source(workspace, source_name)
    if excluded_media_ids is None:
        excluded_media_ids = media_files.get_excludable_demo_media_ids(workspace)
    results = compute_results(workspace, excluded_media_ids, scale_progress(on_progress, 0, 0.4), source)
    if results.faces.empty:
        omissions = presentation.list_omissions(workspace, results, excluded_media_ids)
        raise InsufficientDataError(" ".join([presentation.describe_missing_results(source), *omissions]))

    counts = load_agreement_counts(workspace, excluded_media_ids, scale_progress(on_progress, 0.4, 0.9), source=source)
    if not counts.select_comparison(comparison).any():
        comparison = replace(comparison, is_blind_only=False)
    reliability = compute_reliability(counts, comparison)
    validation = validate_source(workspace, counts)
    bias = compute_automation_bias(counts)
    disagreements = count_disagreements_by_face(
        workspace, comparison, excluded_media_ids, scale_progress(on_progress, 0.9, 1)
    )

    rater_names = get_rater_names(workspace, source)
    tables = {
        "reliability": agreement_presentation.build_reliability_table(reliability, counts, comparison, rater_names),
        "trust": agreement_presentation.build_trust_table(validation, counts),
        "automation-bias": agreement_presentation.build_automation_bias_table(bias, source),
        "actions-by-condition": presentation.build_action_summary_table(results.actions, source),
        "pain-by-condition": presentation.build_pspi_summary_table(results.pspi, source),
        "actions": presentation.build_action_table(results.actions, source),
        "pain": presentation.build_pspi_table(results.pspi, source),
    }
    sentences = [
        *methods.describe_material(workspace, results, excluded_media_ids),
        *methods.describe_coding(workspace, results, comparison, reliability, disagreements),
        *methods.describe_source(workspace, results),
        *methods.describe_validation(validation, source),
        *methods.describe_automation_bias(bias, source),
        methods.DENOMINATOR_SENTENCE,
    ]
    plots = presentation.build_report_plots(results.actions, results.pspi, source)
    return StudyReport(" ".join(sentences), tables, plots)
