"""The Retrain page, which trains a model on the study's labels, and compares, adopts and rolls back models."""

import io
from collections.abc import Sequence
from html import escape

import plotly.graph_objects as go
import streamlit as st

from aufeat.errors import AufeatError
from aufeat.facs.codes import format_code_title
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.predictors import activation, model_exchange, model_registry
from aufeat.study.predictors.model_registry import StoredModel
from aufeat.study.predictors.training_metadata import ModelComparison
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.training import evaluation, messages, trainer
from aufeat.study.training.labelled_dataset import LabelledDataset
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.background_jobs import PLOTLY_CONFIG, show_job_button
from aufeat.ui.views.components import show_active_model_notice
from aufeat.utils.text import format_count, join_truncated

MAX_LISTED_FILE_NAMES = 5


def show_page() -> None:
    """Show what can be trained, the selected model's comparison and details, and the controls of the active models."""
    show_active_model_notice()
    with st.spinner("Reading the labels…"):
        dataset = evaluation.get_labelled_dataset(get_workspace())
    _show_dataset_summary(dataset)
    is_training = show_job_button(
        "Retrain",
        JobKind.TRAINING,
        "Retraining, and cross-validating by person",
        is_enabled=bool(dataset.trainable_codes),
    )
    stored_models = model_registry.list_stored_models(get_workspace())
    if stored_models and not is_training:
        st.divider()
        selected_id = st.selectbox(
            "New model",
            stored_models,
            format_func=lambda model_id: messages.format_model_heading(stored_models[model_id]),
            width=400,
        )
        _show_comparison(stored_models[selected_id], dataset)
        _show_model_details(stored_models[selected_id])
    st.divider()
    _show_active_model_buttons()
    _show_rollback_controls()
    _show_import_form()


def _show_dataset_summary(dataset: LabelledDataset) -> None:
    if dataset.trainable_codes:
        code_count_text = format_count(len(dataset.trainable_codes), "AU")
        person_count_text = format_count(len({face.person_id for face in dataset.faces}), "person", "people")
        data_description = messages.describe_dataset(dataset)
        st.write(f"**{code_count_text} can be retrained** on {data_description}, from {person_count_text}.")
    else:
        advice = messages.format_next_step_advice(dataset)
        show_message(
            f"There is too little to retrain on yet. {advice} The Queue page suggests where to look.", "warning"
        )
    if dataset.unnamed_file_names:
        file_names = join_truncated(dataset.unnamed_file_names, max_items=MAX_LISTED_FILE_NAMES)
        show_message(f"Left out until you name the people in them on the Library page: {file_names}", "warning")
    if media_files.get_analysis_status(get_workspace()).pending_count:
        st.caption("Files that are still being analysed are not counted yet.")
    with st.expander("What each AU has, and needs"):
        st.caption(messages.DATA_REQUIREMENT_MESSAGE)
        scheme_codes = coding_scheme.get_active_codes(get_workspace())
        rows = [
            {
                "AU": format_code_title(code),
                "People": len(counts.person_ids),
                "Events": counts.event_count,
                "Next": messages.format_next_coding_step(counts),
            }
            for code, counts in dataset.training_counts.items()
            if counts.event_count or code in scheme_codes
        ]
        st.dataframe(rows, hide_index=True, height="content")


def _show_comparison(stored_model: StoredModel, dataset: LabelledDataset) -> None:
    workspace = get_workspace()
    with st.spinner("Comparing the models…"):
        comparisons = evaluation.compare_with_active_models(workspace, stored_model)
    active_model_by_code = activation.get_active_models(workspace)
    adoptable_codes = [
        code for code in stored_model.training.codes if active_model_by_code.get(code) != stored_model.id
    ]
    improved_codes = [comparison.code for comparison in comparisons if comparison.is_improvement]
    if comparisons:
        _show_comparison_basis(comparisons, dataset)
        if improved_codes:
            show_message(messages.format_expected_gain(comparisons))
        elif adoptable_codes:
            st.info("No further AU is clearly better with this model. Labels from more people help most.")
    else:
        st.info("The library has no reviewed labels of people that this model did not see, so it cannot be compared.")
    if trainer.has_edits_since_training(workspace, stored_model):
        st.caption("Labels have been edited since this model was trained. Retrain to learn from them too.")
    if adoptable_codes:
        _show_adoption_controls(stored_model, adoptable_codes, improved_codes)
    if comparisons:
        _show_comparison_table(comparisons, stored_model)


def _show_comparison_basis(comparisons: Sequence[ModelComparison], dataset: LabelledDataset) -> None:
    """Say which labels `comparisons` were measured on, and warn of their limits."""
    st.write(
        f"Both models are measured by frame on {messages.describe_dataset(dataset)}. "
        "Each person is scored by a model that was trained without them."
    )
    has_demo_faces = any(face.media_file.is_demo for face in dataset.faces)
    if has_demo_faces and media_files.get_excludable_demo_media_ids(get_workspace()):
        show_message("A gain on the demo's rendered people says nothing about your own videos.", "warning")
    for warning in messages.list_comparison_warnings(comparisons):
        show_message(warning, "warning")


def _show_comparison_table(comparisons: Sequence[ModelComparison], stored_model: StoredModel) -> None:
    st.dataframe(messages.build_comparison_table(comparisons, stored_model.id), hide_index=True, height="content")


def _show_adoption_controls(stored_model: StoredModel, adoptable_codes: list[str], improved_codes: list[str]) -> None:
    st.caption("An adopted AU starts from the new model's own threshold.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected_codes = st.multiselect(
            "AUs to take from this model (at first, those that improve)", adoptable_codes, improved_codes
        )
        label = f"Adopt for {format_count(len(selected_codes), 'AU')}"
        if st.button(label, key="adopt", type="primary", disabled=not selected_codes):
            activation.adopt_model(get_workspace(), stored_model.id, selected_codes)
            st.rerun()


def _show_model_details(stored_model: StoredModel) -> None:
    training = stored_model.training
    if training.learning_curves:
        with st.expander("Learning curve"):
            st.caption(
                "F1 at its best threshold, on people who were left out. If a line still rises at its right end, code "
                "more people. It is flat if no correction was kept. It counts stretches that the queue selected, so "
                "it is not an estimate of accuracy."
            )
            for warning in messages.list_comparison_warnings(training.comparisons):
                show_message(warning, "muted")
            st.plotly_chart(_plot_learning_curves(stored_model), config=PLOTLY_CONFIG)
    with st.expander("What this model was trained on, and its scores then"):
        show_message(messages.format_training_summary(stored_model))
        if training.comparisons:
            _show_comparison_table(training.comparisons, stored_model)
    with st.popover("Delete this model"):
        st.write("This cannot be undone. The AUs that use it go back to the starter.")
        if st.button("Delete for good", type="primary", key=f"delete-model-{stored_model.id}"):
            activation.delete_model(get_workspace(), stored_model.id)
            st.rerun()


def _plot_learning_curves(stored_model: StoredModel) -> go.Figure:
    figure = go.Figure()
    for code, points in stored_model.training.learning_curves.items():
        person_counts, f1_values = zip(*points, strict=True)
        figure.add_scatter(x=person_counts, y=f1_values, name=escape(code), mode="lines+markers")
    return figure.update_layout(
        xaxis_title="People in the training set",
        yaxis_title="F1",
        showlegend=True,
        margin={"t": 10, "b": 0},
        height=420,
    )


def _show_active_model_buttons() -> None:
    workspace = get_workspace()
    with st.container(horizontal=True):
        st.download_button(
            "Download the model in use",
            _export_active_model,
            "aufeat-model.npz",
            help="With your thresholds, for another study or `aufeat analyze --model`. It holds no picture of anyone.",
        )
        if activation.has_adoptions(workspace) and st.button("Go back to the starter"):
            active_codes = list(activation.get_active_models(workspace))
            activation.adopt_model(workspace, model_registry.get_starter_model_id(workspace), active_codes)
            st.rerun()


def _export_active_model() -> bytes:
    buffer = io.BytesIO()
    model_exchange.export_model(get_workspace(), buffer)
    return buffer.getvalue()


def _show_rollback_controls() -> None:
    changes = activation.list_activation_changes(get_workspace())
    if not changes:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        selected_id = st.selectbox(
            "Go back to what was in use before",
            changes,
            format_func=lambda change_id: messages.format_model_change(changes[change_id]),
        )
        if st.button("Roll back"):
            activation.roll_back_change(get_workspace(), selected_id)
            st.rerun()


def _show_import_form() -> None:
    with st.expander("Import a model file"), st.form("import-model", clear_on_submit=True, border=False):
        uploaded_file = st.file_uploader("It is added to the list above, and is not used until you adopt it.", "npz")
        if st.form_submit_button("Import") and uploaded_file:
            try:
                model_exchange.import_model(get_workspace(), uploaded_file)
            except AufeatError as error:
                show_message(error, "error")
            else:
                st.rerun()
