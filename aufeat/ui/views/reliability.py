"""The Reliability page: agreement between raters, their disagreements, trust in a source, and automation bias."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from urllib.parse import urlencode

import streamlit as st

from aufeat.facs.agreement import Tolerance, format_tolerance, parse_tolerance
from aufeat.facs.codes import format_code_title
from aufeat.study.agreement import consensus, model_validation, presentation
from aufeat.study.agreement.agreement_counts import (
    ComparisonTarget,
    RaterComparison,
    StudyAgreementCounts,
    load_agreement_counts,
)
from aufeat.study.agreement.consensus import Disagreement
from aufeat.study.agreement.disagreement_counts import FaceDisagreementCount, count_disagreements_by_face
from aufeat.study.agreement.raters import MODEL_RATER_ID, get_rater_names, is_coder
from aufeat.study.agreement.reliability import compute_reliability
from aufeat.study.annotations import queries
from aufeat.study.importing import imports
from aufeat.study.library import media_files
from aufeat.study.predictors.messages import describe_excluded_faces
from aufeat.study.predictors.source import DEFAULT_SOURCE_KEY, SuggestionSource
from aufeat.study.review import review_screen
from aufeat.ui.context import get_current_user, get_workspace, is_lead
from aufeat.ui.views.components import (
    select_excluded_media_ids,
    select_page_offset,
    select_suggestion_source,
    show_progress_bar,
    show_table,
)
from aufeat.utils.text import format_count

EVERY_CODER_OPTION = "Every coder"
DISAGREEMENTS_PER_PAGE = 50
PROGRESS_TEXT = "Comparing the codings. Only what has changed is read again next time."
BLIND_IMPORTS_KEY = "blind-imports"


def show_page() -> None:
    """Show the Reliability page."""
    sections = {
        "Agreement": _show_agreement_section,
        "Disagreements": _show_disagreement_section,
        "Trust in the model": _show_trust_section,
        "Automation bias": _show_automation_bias_section,
    }
    section_label = st.radio("Show", sections, horizontal=True, label_visibility="collapsed")
    sections[section_label](select_excluded_media_ids())
    if is_lead():
        _show_blind_import_selector()


def _load_counts(
    excluded_media_ids: set[int], targets: Sequence[ComparisonTarget], source: SuggestionSource | None = None
) -> StudyAgreementCounts:
    with show_progress_bar(PROGRESS_TEXT) as on_progress:
        return load_agreement_counts(get_workspace(), excluded_media_ids, on_progress, targets, source)


def _show_agreement_section(excluded_media_ids: set[int]) -> None:
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    with controls:
        source = select_suggestion_source()
        rater_names = get_rater_names(get_workspace(), source)
        comparison = _select_raters(rater_names)
    counts = _load_counts(excluded_media_ids, [comparison.target], source)
    with controls:
        comparison = _select_comparison_options(counts, comparison)
    reliability = compute_reliability(counts, comparison)
    show_table(presentation.build_reliability_table(reliability, counts, comparison, rater_names), "reliability")


def _show_trust_section(excluded_media_ids: set[int]) -> None:
    source = select_suggestion_source()
    counts = _load_counts(excluded_media_ids, [ComparisonTarget.CODERS, ComparisonTarget.MODEL], source)
    validation = model_validation.validate_source(get_workspace(), counts)
    show_table(presentation.build_trust_table(validation, counts), "trust")


def _show_automation_bias_section(excluded_media_ids: set[int]) -> None:
    counts = _load_counts(excluded_media_ids, [ComparisonTarget.ASSIGNED_MODEL])
    bias = model_validation.compute_automation_bias(counts)
    show_table(presentation.build_automation_bias_table(bias, counts.source), "automation-bias")


def _select_raters(rater_names: Mapping[int, str]) -> RaterComparison:
    """Show a selector for each of the two raters. The comparison includes coding that was not blind."""

    def select_rater(label: str) -> int | None:
        # The key keeps the selection when another source changes the name of MODEL_RATER_ID.
        option = st.selectbox(
            label,
            [EVERY_CODER_OPTION, *rater_names],
            format_func=lambda option: rater_names.get(option, option),
            key=f"rater-{label}",
            width=220,
        )
        return option if isinstance(option, int) else None

    return RaterComparison(select_rater("Compare"), select_rater("with"), is_blind_only=False)


def _select_comparison_options(counts: StudyAgreementCounts, comparison: RaterComparison) -> RaterComparison:
    """Show the tolerance selector. If only some coding is blind, use only that unless the user asks for all."""
    options = [format_tolerance(tolerance) for tolerance in Tolerance]
    help_text = "How far apart in time two marks still agree."
    tolerance = parse_tolerance(st.selectbox("Tolerance", options, width=140, help=help_text))
    blind_record_count = counts.select_comparison(replace(comparison, is_blind_only=True)).sum()
    record_count = counts.select_comparison(replace(comparison, is_blind_only=False)).sum()
    is_blind_only = False
    if 0 < blind_record_count < record_count:
        is_blind_only = not st.checkbox("Also coding that was not blind")
    return replace(comparison, tolerance=tolerance, is_blind_only=is_blind_only)


def _show_disagreement_section(excluded_media_ids: set[int]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source = select_suggestion_source()
        rater_names = get_rater_names(get_workspace(), source)
        comparison = _select_raters(rater_names)
    with show_progress_bar(PROGRESS_TEXT) as on_progress:
        counts = count_disagreements_by_face(get_workspace(), comparison, excluded_media_ids, on_progress, source)
    exclusion_warning = describe_excluded_faces(counts.excluded_face_counts, source)
    if exclusion_warning:
        st.warning(exclusion_warning)
    elif not counts.faces:
        st.info("No frames have been reviewed by both yet.")
    if not counts.faces:
        return
    st.write(f"**{counts.open_count:,} open**, of {format_count(counts.total_count, 'disagreement')}.")
    _show_face_disagreements(_select_face(counts.faces, rater_names), source)
    _show_copy_button([face for face in counts.faces if all(map(is_coder, face.pair))])


def _select_face(faces: Sequence[FaceDisagreementCount], rater_names: Mapping[int, str]) -> FaceDisagreementCount:
    faces_by_id = {(face.media_id, face.face_index, face.pair): face for face in faces}

    def format_option(face_id: tuple[int, int, tuple[int, int]]) -> str:
        face = faces_by_id[face_id]
        pair_name = " and ".join(rater_names[rater_id] for rater_id in face.pair)
        person_name = face.person_name or f"face {face.face_index} (unnamed)"
        return f"{face.media_name}, {person_name}: {pair_name}, {face.open_count} of {face.total_count} open"

    return faces_by_id[st.selectbox("File", faces_by_id, format_func=format_option, width=700)]


def _show_face_disagreements(face: FaceDisagreementCount, source: SuggestionSource) -> None:
    """List one page of the disagreements of `face`, open ones first, each with a link to adjudicate it."""
    workspace = get_workspace()
    media_file = media_files.get_media_file(workspace, face.media_id)
    review_screen.authorize_rater_pair(workspace, get_current_user(), face.media_id, face.pair, source.key)
    disagreements = consensus.list_disagreements(workspace, media_file, face.face_index, face.pair, source)
    disagreements.sort(key=lambda disagreement: disagreement.is_adjudicated)
    table_container = st.container()
    offset = select_page_offset(len(disagreements), DISAGREEMENTS_PER_PAGE)
    rows = "".join(
        _render_disagreement_row(disagreement, face, source)
        for disagreement in disagreements[offset : offset + DISAGREEMENTS_PER_PAGE]
    )
    if rows:
        table_container.html(f'<table class="listing"><tr><th>Code<th>Frames<th>They differ in<th>{rows}</table>')


def _render_disagreement_row(disagreement: Disagreement, face: FaceDisagreementCount, source: SuggestionSource) -> str:
    query = {
        "media": face.media_id,
        "face": face.face_index,
        "pair": ",".join(map(str, face.pair)),
        "code": disagreement.code,
        "first": disagreement.first_frame,
    }
    if MODEL_RATER_ID in face.pair and source.key != DEFAULT_SOURCE_KEY:
        query["source"] = source.key
    url = f"/review?{urlencode(query)}"
    if disagreement.is_adjudicated:
        link = f'<a class="action" href="{url}">✓ Settled</a>'
    else:
        link = f'<a class="action primary" href="{url}">Settle</a>'
    cells = [
        escape(format_code_title(disagreement.code)),
        f"{disagreement.first_frame}–{disagreement.last_frame}",
        disagreement.difference,
        link,
    ]
    return "<tr><td>" + "<td>".join(cells)


def _show_copy_button(faces: Sequence[FaceDisagreementCount]) -> None:
    """Show a button that copies the agreed annotations of each of `faces` into the consensus."""
    help_text = "Settling a file does this for it. It waits until both coders have finished."
    if not faces or not st.button("Copy what coders agree on into the consensus, in every file", help=help_text):
        return
    workspace = get_workspace()
    copied_count = 0
    with show_progress_bar("Copying…") as on_progress:
        for index, face in enumerate(faces):
            on_progress(index / len(faces))
            media_file = media_files.get_media_file(workspace, face.media_id)
            with workspace.transaction():
                last_history_id = queries.get_last_history_id(workspace)
                consensus.copy_agreed_annotations(workspace, media_file, face.face_index, face.pair)
                copied_count += queries.get_last_history_id(workspace) != last_history_id
    if copied_count:
        st.success(f"Copied, for {format_count(copied_count, 'face')}. The coders' own labels are unchanged.")
    else:
        st.info("Nothing was copied. The consensus already has what they agree on, or a coder has not finished.")


def _show_blind_import_selector() -> None:
    imports_by_id = {record.id: record for record in imports.list_imports(get_workspace()) if not record.is_undone}
    if not imports_by_id:
        return
    st.divider()
    st.multiselect(
        "Imports that were coded blind, with no suggestions or other coders' labels in view",
        imports_by_id,
        default=[import_id for import_id, record in imports_by_id.items() if record.is_blind],
        format_func=lambda import_id: f"{import_id}: {imports_by_id[import_id].name}",
        key=BLIND_IMPORTS_KEY,
        placeholder="None: imported labels count as not blind",
        on_change=lambda: imports.mark_imports_blind(get_workspace(), st.session_state[BLIND_IMPORTS_KEY]),
        width=700,
    )
