"""The Import page: preview an import, resolve its unknown names, apply it, and undo earlier ones."""

import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path, PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from aufeat.facs.codes import FACS_CODES, format_code_title
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.tables import MAX_LISTED_HEADINGS, HeadingError, TableOptions, TextEncodingError
from aufeat.formats.core.time_units import TIME_UNIT_DESCRIPTIONS, TimeUnit, UnknownTimeUnitError
from aufeat.formats.loading import load_document
from aufeat.study.importing import imports, planning, presentation
from aufeat.study.importing.name_resolution import ImportedName
from aufeat.study.importing.options import COLUMN_FIELDS, SKIP_TARGET, WILDCARD_NAME, NameCategory, ReviewedPolicy
from aufeat.study.importing.planning import ImportPlan
from aufeat.study.library import coding_scheme, ingestion, media_files
from aufeat.study.library.coders import get_coder_names
from aufeat.study.predictors import external_scores, source_evaluation, source_registry
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.components import catch_and_show_errors
from aufeat.utils.text import format_count, join_truncated

POLL_INTERVAL_SECONDS = 1
MAX_LISTED_NAMES = 30
MAX_LISTED_PROBLEMS = 8
MAX_LISTED_IMPORTS = 20
SKIP_OPTION = "(leave out)"
# Keys of the session state.
DRAFT_KEY = "import_draft"
FORM_VERSION_KEY = "import_form_version"
SUCCESS_MESSAGE_KEY = "import_success_message"

ENCODING_TITLES = {
    "windows-1252": "Western European (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "mac-roman": "Western European (Mac Roman)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Chinese (GB 18030)",
    "utf-16-le": "UTF-16",
}
QUESTION_PREFIXES = {
    NameCategory.MEDIA: "Which file is",
    NameCategory.FACE: "Which face is",
    NameCategory.CODE: "Which code is",
    NameCategory.CODER: "Which coder is",
}
EMPTY_NAME_QUESTIONS = {
    NameCategory.MEDIA: "Some rows name no file. If they are all about one, which? If not, fill them in.",
    NameCategory.FACE: "Which face is it about?",
    NameCategory.CODER: "Who coded it?",
}


@dataclass
class _ImportDraft:
    """What the page retains between reruns, for as long as the same files are selected."""

    typed_path: str
    upload_ids: list[str]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    document_by_time_unit: dict[TimeUnit | None, ImportDocument] = field(default_factory=dict)
    name_mapping: dict[tuple[NameCategory, str], str] = field(default_factory=dict)
    table_options: TableOptions = field(default_factory=TableOptions)
    is_encoding_needed: bool = False
    mappable_headings: list[str] = field(default_factory=list)
    """Every heading that a reading left out, so that its question stays after it is answered."""

    def get_widget_key(self, name: str) -> str:
        """Return a key that is unique to this draft, so that no answer carries over to other files."""
        return f"import-{self.id}-{name}"


def show_page() -> None:
    """Show the form for a new import next to the earlier imports."""
    form_column, history_column = st.columns([3, 2], gap="large")
    with form_column, catch_and_show_errors():
        _show_form()
    with history_column:
        _show_history()
        _show_tool_comparisons()


def _show_form() -> None:
    # Streamlit can clear an uploader only by giving it a new key.
    form_version = st.session_state.setdefault(FORM_VERSION_KEY, 0)
    uploads = st.file_uploader(
        f"Labels from ELAN, BORIS or a spreadsheet, or scores from {presentation.format_tool_names()}",
        accept_multiple_files=True,
        key=f"import-files-{form_version}",
    )
    typed_path = st.text_input(
        "Or a file or folder on this computer, such as DISFA, BP4D, UNBC, CK+, AM-FED or a set of stills",
        placeholder="Its full path",
        key=f"import-path-{form_version}",
    )
    if success_message := st.session_state.pop(SUCCESS_MESSAGE_KEY, None):
        show_message(success_message, "success")
    if len(uploads) > 1:
        st.caption("All these files are imported together. Remove any that you have since corrected.")
    if not uploads and not typed_path.strip():
        st.session_state.pop(DRAFT_KEY, None)
        return
    draft = _get_or_create_draft(typed_path, [upload.file_id for upload in uploads])
    document = _load_or_ask_table_options(draft, uploads)
    if document is not None:
        filenames = [upload.name for upload in uploads] or [ingestion.parse_user_path(typed_path).name]
        _show_plan(draft, document, join_truncated(filenames))


def _get_or_create_draft(typed_path: str, upload_ids: list[str]) -> _ImportDraft:
    draft: _ImportDraft | None = st.session_state.get(DRAFT_KEY)
    if draft is None or (draft.typed_path, draft.upload_ids) != (typed_path, upload_ids):
        draft = st.session_state[DRAFT_KEY] = _ImportDraft(typed_path, upload_ids)
    return draft


def _load_or_ask_table_options(draft: _ImportDraft, uploads: Sequence[UploadedFile]) -> ImportDocument | None:
    """Return the document, or None until the user has chosen the encoding and the columns that it needs."""
    options = _get_table_options(draft)
    if options != draft.table_options:
        draft.table_options = options
        draft.document_by_time_unit.clear()
    # Created first, so that the questions keep their position whatever the outcome.
    message_container, question_container = st.container(), st.container()
    document = None
    headings: list[str] = []
    with message_container, catch_and_show_errors():
        try:
            document = _load_or_ask_time_unit(draft, uploads)
            headings = document.unread_headings if document else []
        except TextEncodingError as error:
            draft.is_encoding_needed = True
            show_message(error, "warning")
        except HeadingError as error:
            headings = error.headings
            show_message(error, "warning")
    draft.mappable_headings = list(dict.fromkeys([*draft.mappable_headings, *headings]))
    with question_container:
        _show_table_questions(draft)
    return document


def _get_table_options(draft: _ImportDraft) -> TableOptions:
    answers = {
        heading: st.session_state.get(draft.get_widget_key(f"column-{heading}")) for heading in draft.mappable_headings
    }
    field_by_heading = {
        heading: "" if answer == SKIP_OPTION else answer for heading, answer in answers.items() if answer
    }
    return TableOptions(st.session_state.get(draft.get_widget_key("encoding")), field_by_heading)


def _show_table_questions(draft: _ImportDraft) -> None:
    if draft.is_encoding_needed:
        st.selectbox(
            "Text encoding",
            list(ENCODING_TITLES),
            index=None,
            format_func=lambda encoding: ENCODING_TITLES.get(encoding, encoding),
            key=draft.get_widget_key("encoding"),
            placeholder="Choose, or type a name",
            accept_new_options=True,
        )
    for number, heading in enumerate(draft.mappable_headings[:MAX_LISTED_HEADINGS], 1):
        question_column, answer_column = st.columns(2, vertical_alignment="center")
        with question_column:
            show_message(f"What does the column “{heading}” hold?")
        answer_column.selectbox(
            f"Field of column {number}",
            [SKIP_OPTION, *COLUMN_FIELDS, *FACS_CODES],
            index=None,
            key=draft.get_widget_key(f"column-{heading}"),
            placeholder="Choose, if it is needed",
            label_visibility="collapsed",
        )


def _load_or_ask_time_unit(draft: _ImportDraft, uploads: Sequence[UploadedFile]) -> ImportDocument | None:
    """Return the document, or None until the user has chosen the time unit that it needs."""
    try:
        return _load_draft_document(draft, uploads, None)
    except UnknownTimeUnitError as error:
        show_message(error, "warning")
    time_unit = st.radio(
        "Its times are",
        list(TimeUnit),
        index=None,
        format_func=TIME_UNIT_DESCRIPTIONS.__getitem__,
        key=draft.get_widget_key("unit"),
        horizontal=True,
    )
    return _load_draft_document(draft, uploads, time_unit) if time_unit else None


def _load_draft_document(
    draft: _ImportDraft, uploads: Sequence[UploadedFile], time_unit: TimeUnit | None
) -> ImportDocument:
    if time_unit not in draft.document_by_time_unit:
        temp_directory = ingestion.get_temp_directory(get_workspace(), uuid.uuid4().hex)
        try:
            # Uploads may have the same name, so each gets its own directory.
            paths = [_save_upload(upload, temp_directory / str(index)) for index, upload in enumerate(uploads)]
            if draft.typed_path.strip():
                paths.append(ingestion.parse_user_path(draft.typed_path))
            with st.spinner("Reading…", show_time=True):
                draft.document_by_time_unit[time_unit] = load_document(paths, time_unit, options=draft.table_options)
        finally:
            shutil.rmtree(temp_directory, ignore_errors=True)
    return draft.document_by_time_unit[time_unit]


def _save_upload(upload: UploadedFile, directory: Path) -> Path:
    directory.mkdir(parents=True)
    path = directory / PureWindowsPath(upload.name).name
    path.write_bytes(upload.getbuffer())
    return path


def _show_plan(draft: _ImportDraft, document: ImportDocument, import_name: str) -> None:
    policy_key = draft.get_widget_key("reviewed")
    with st.spinner("Checking…", show_time=True):
        plan = planning.plan_import(get_workspace(), document, draft.name_mapping, st.session_state.get(policy_key))
    _show_preview_table(plan)
    _show_name_questions(draft, plan)
    if document.records:
        policies = list(ReviewedPolicy)
        st.radio(
            "Where the file does not say, what counts as reviewed?",
            policies,
            index=policies.index(plan.reviewed_policy),
            format_func=presentation.REVIEWED_POLICY_DESCRIPTIONS.__getitem__,
            key=policy_key,
            help="On a reviewed frame, a code with no label counts as absent.",
        )
    if plan.problems:
        for problem in plan.problems[:MAX_LISTED_PROBLEMS]:
            show_message(presentation.describe_problem(problem), "error")
        show_message(f"{format_count(len(plan.problems), 'row')} to correct before anything is imported.", "muted")
    _show_next_step(plan, import_name)


def _show_preview_table(plan: ImportPlan) -> None:
    rows = (
        f'<tr><th style="text-align:left;vertical-align:top;padding-right:1rem;white-space:nowrap">{topic}</th>'
        f'<td class="status-message" style="white-space:pre-line">{escape(text)}</td></tr>'
        for topic, text in presentation.describe_plan(plan).items()
    )
    st.container(border=True).html(f'<table class="import-preview">{"".join(rows)}</table>')


def _show_name_questions(draft: _ImportDraft, plan: ImportPlan) -> None:
    """Ask for the target of each name that is unknown, or that the user has already mapped."""
    names = [name for name in plan.names if name.target is None or (name.category, name.text) in draft.name_mapping]
    for number, name in enumerate(names[:MAX_LISTED_NAMES], 1):
        _show_name_question(draft, name, number)
    with st.container(horizontal=True):
        for category, plural_name in (NameCategory.CODE, "codes"), (NameCategory.MEDIA, "files"):
            if sum(name.category is category for name in plan.unknown_names) > 1:
                st.button(
                    f"Leave out all unknown {plural_name}",
                    on_click=draft.name_mapping.update,
                    args=[{(category, WILDCARD_NAME): SKIP_TARGET}],
                )


def _show_name_question(draft: _ImportDraft, name: ImportedName, number: int) -> None:
    question_column, answer_column = st.columns(2, vertical_alignment="center")
    if name.text:
        question = f"{QUESTION_PREFIXES[name.category]} {presentation.quote_name(name)}?"
    else:
        question = EMPTY_NAME_QUESTIONS[name.category]
    with question_column:
        show_message(f"{question} ({format_count(name.use_count, 'row')})")
    option_titles = _get_target_titles(name)
    widget_key = draft.get_widget_key(f"{name.category}-{name.text}")
    is_new_target_allowed = name.category in (NameCategory.CODE, NameCategory.CODER)
    answer_column.selectbox(
        f"Meaning of {name.category} {number}",
        list(option_titles),
        index=None,
        format_func=lambda option: option_titles.get(option, option),
        key=widget_key,
        on_change=_store_answer,
        args=[draft, name, widget_key],
        placeholder="Choose, or type a name" if is_new_target_allowed else "Choose",
        label_visibility="collapsed",
        accept_new_options=is_new_target_allowed,
    )


def _get_target_titles(name: ImportedName) -> dict[str, str]:
    """Return the title of each target that is offered for `name`."""
    workspace = get_workspace()
    skip_option = {SKIP_OPTION: SKIP_OPTION}
    if name.category is NameCategory.CODE:
        new_code_option = {name.text: f"Add “{name.text}” as a code of your own"}
        code_options = {code: format_code_title(code) for code in coding_scheme.get_known_codes(workspace)}
        return skip_option | new_code_option | code_options
    if name.category is NameCategory.CODER:
        return {coder_name: coder_name for coder_name in get_coder_names(workspace).values()} | skip_option
    media_file_by_name = media_files.get_media_files_by_unique_name(workspace)
    if name.category is NameCategory.MEDIA:
        return skip_option | {media_name: media_name for media_name in media_file_by_name}
    face_indices = {index for media_file in media_file_by_name.values() for index in media_file.face_indices}
    return skip_option | {str(face_index): f"Face {face_index}" for face_index in sorted(face_indices)}


def _store_answer(draft: _ImportDraft, name: ImportedName, widget_key: str) -> None:
    answer = st.session_state[widget_key]
    if answer is None:
        draft.name_mapping.pop((name.category, name.text), None)
    else:
        draft.name_mapping[name.category, name.text] = SKIP_TARGET if answer == SKIP_OPTION else answer


def _show_next_step(plan: ImportPlan, import_name: str) -> None:
    if plan.new_recordings:
        if st.button(f"Add and analyse {format_count(len(plan.new_recordings), 'file')}", type="primary"):
            imports.add_recordings(get_workspace(), plan)
            st.rerun()
    elif plan.pending_media_ids:
        _show_analysis_progress()
    elif plan.is_ready and not plan.has_additions:
        st.info("There is nothing new to add.")
    elif st.button("Import", type="primary", disabled=not plan.is_ready):
        _apply_plan(plan, import_name)
        st.rerun()


def _apply_plan(plan: ImportPlan, import_name: str) -> None:
    with st.spinner("Importing…", show_time=True):
        import_id = imports.apply_import(get_workspace(), plan, import_name)
    summaries = (record.summary for record in imports.list_imports(get_workspace()) if record.id == import_id)
    message = f"Imported {next(summaries, 'nothing new')} from {import_name}."
    st.session_state[SUCCESS_MESSAGE_KEY] = " ".join([message, *presentation.describe_source_choices(plan)])
    st.session_state[FORM_VERSION_KEY] += 1


@st.fragment(run_every=POLL_INTERVAL_SECONDS)
def _show_analysis_progress() -> None:
    """Show a progress bar, and rerun the page once no analysis is pending."""
    status = media_files.get_analysis_status(get_workspace())
    if not status.pending_count:
        st.rerun()
    st.progress(
        status.completed_fraction,
        f"Analysing: {format_count(status.pending_count, 'file')} to go. "
        "If you leave, give the same path again to import the labels.",
    )


def _show_history() -> None:
    for record in imports.list_imports(get_workspace())[:MAX_LISTED_IMPORTS]:
        with st.container(border=True):
            description_column, button_column = st.columns([4, 1], vertical_alignment="center")
            with description_column:
                status = " · undone" if record.is_undone else ""
                show_message(record.name)
                show_message(f"{record.imported_at[:10]} · {record.summary}{status}", "muted")
            if not record.is_undone and button_column.button("Undo", key=f"undo-{record.id}"):
                with catch_and_show_errors():
                    imports.undo_import(get_workspace(), record.id)
                    st.rerun()


def _show_tool_comparisons() -> None:
    workspace = get_workspace()
    for stale_scores in external_scores.list_stale_scores(workspace):
        show_message(presentation.describe_stale_scores(stale_scores), "warning")
    for tool_name in external_scores.list_imported_tools(workspace):
        if not st.toggle(f"Compare {tool_name} with your coders"):
            continue
        source = source_registry.get_source(workspace, tool_name)
        rows = presentation.build_tool_agreement_rows(source_evaluation.count_agreement_with_coders(workspace, source))
        if not rows:
            st.caption("No frame that it scored has been reviewed yet.")
            continue
        column_config = dict.fromkeys(presentation.FRACTION_HEADINGS, st.column_config.NumberColumn(format="%.2f"))
        st.dataframe(rows, hide_index=True, column_config=column_config)
        st.caption("By frame, on reviewed frames. Coders who saw its suggestions will agree with it more.")
