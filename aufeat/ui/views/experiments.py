"""The Experiments page: evaluate a recipe on the study's labels, and train the colour paper's model for use."""

import streamlit as st

from aufeat.facs.codes import format_intensity
from aufeat.papers.colour import CLASSIFIERS
from aufeat.reports.experiment_result import decode_experiment_result
from aufeat.study.experiments.request import ABLATIONS, RECIPES, ExperimentRequest, encode_experiment_request
from aufeat.study.predictors import colour_model
from aufeat.study.predictors.colour_model import StoredColourModel
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.training import evaluation
from aufeat.ui.context import get_workspace, show_message
from aufeat.ui.views.background_jobs import show_experiment_result, show_job_button

RECIPE_LABELS = {
    "default": "The starter, retrained on your labels",
    "starter": "The starter as it is",
    "paper": "Colour only, as published",
}
ABLATION_LABELS = {
    "none": "None",
    "grey": "Grey in place of colour",
    "still": "Test on frames as stills",
    "no-regressor": "As stills, without the regressor",
}
PROGRESS_TEXT = "Training, which can take many minutes"
ALL_CODES_PLACEHOLDER = "All that have enough labels"


def show_page() -> None:
    """Show the Experiments page."""
    with st.spinner("Reading the labels…"):
        measurable_codes = evaluation.get_labelled_dataset(get_workspace()).measurable_codes
    sections = {"Measure a recipe": _show_evaluation_section, "Train a colour model": _show_colour_training_section}
    section_label = st.radio("Task", sections, horizontal=True, label_visibility="collapsed")
    notice_placeholder = st.empty()
    if not measurable_codes:
        notice_placeholder.info("There are too few labels yet. The Retrain page shows what each AU needs.")
    sections[section_label](measurable_codes)


def _show_evaluation_section(measurable_codes: list[str]) -> None:
    st.caption(
        "Measures a way of scoring AUs on your reviewed frames, on people it did not train on. It changes no model."
    )
    request = encode_experiment_request(_select_request(measurable_codes))
    show_job_button("Run", JobKind.EXPERIMENT, PROGRESS_TEXT, request, is_enabled=bool(measurable_codes))
    titles_by_job_id = job_table.get_result_titles(get_workspace(), JobKind.EXPERIMENT)
    if not titles_by_job_id:
        return
    st.divider()
    labels_by_job_id = {
        job_id: f"Run {run_number}: {titles_by_job_id[job_id]}"
        for run_number, job_id in enumerate(sorted(titles_by_job_id), start=1)
    }
    job_id = st.selectbox("Result", titles_by_job_id, format_func=labels_by_job_id.__getitem__)
    show_experiment_result(decode_experiment_result(job_table.get_job_result(get_workspace(), job_id)))


def _select_request(measurable_codes: list[str]) -> ExperimentRequest:
    left_column, middle_column, right_column = st.columns(3)
    recipe = left_column.selectbox("Recipe", RECIPES, format_func=RECIPE_LABELS.__getitem__)
    is_paper_recipe = recipe == "paper"
    classifier = middle_column.selectbox("Classifier", CLASSIFIERS, disabled=not is_paper_recipe)
    ablation = right_column.selectbox(
        "Ablation", ABLATIONS, format_func=ABLATION_LABELS.__getitem__, disabled=not is_paper_recipe
    )
    codes = left_column.multiselect("AUs", measurable_codes, placeholder=ALL_CODES_PLACEHOLDER, key="experiment-codes")
    test_query = middle_column.text_input(
        "Test only on files or people whose name contains", placeholder="Empty: ten folds by person"
    ).strip()
    if is_paper_recipe:
        return ExperimentRequest(recipe, classifier, ablation, codes, test_query)
    return ExperimentRequest(recipe, codes=codes, test_query=test_query)


def _show_colour_training_section(measurable_codes: list[str]) -> None:
    st.caption(
        "Trains the colour-only recipe on everyone, to suggest AUs in Review and to analyse other files. Measure it "
        "first: how it does on the people it was trained on is not its accuracy."
    )
    left_column, middle_column, _ = st.columns(3)
    classifier = left_column.selectbox("Classifier", CLASSIFIERS)
    codes = middle_column.multiselect(
        "AUs", measurable_codes, placeholder=ALL_CODES_PLACEHOLDER, key="colour-model-codes"
    )
    request = encode_experiment_request(ExperimentRequest("paper", classifier, codes=codes), should_keep_model=True)
    stored_model = colour_model.find_stored_colour_model(get_workspace())
    label = "Train, and replace the one below" if stored_model and stored_model.training_media_ids else "Train"
    show_job_button(label, JobKind.EXPERIMENT, PROGRESS_TEXT, request, is_enabled=bool(measurable_codes))
    if stored_model:
        st.divider()
        _show_colour_model(stored_model)


def _show_colour_model(model: StoredColourModel) -> None:
    if not model.training_media_ids:
        st.info(f"Colour model {model.id} was deleted when a file that it was trained on was removed. Train again.")
        return
    show_message(f"Colour model {model.id}, trained on {model.created_at[:10]}: {model.description}")
    min_intensity = get_workspace().min_intensity
    if model.min_intensity == min_intensity:
        st.caption(f"In Review, choose **Suggestions: {colour_model.COLOUR_MODEL_TITLE}**.")
    else:
        st.info(
            f"It is not offered in Review, since AUs now count from {format_intensity(min_intensity)}. Train again."
        )
    st.caption(
        "The file is for `aufeat analyze --model`. It holds colours from participants' faces, so keep it as you keep "
        "their data."
    )
    with st.container(horizontal=True):
        try:
            megabytes = model.path.stat().st_size / 1e6
        except FileNotFoundError:
            st.error(colour_model.DAMAGED_FILE_MESSAGE)
        else:
            st.download_button(f"Download ({megabytes:,.0f} MB)", model.path.read_bytes, f"aufeat-{model.path.name}")
        with st.popover("Delete this model"):
            st.write("This cannot be undone. Labels that were accepted from it stay.")
            st.button(
                "Delete for good", type="primary", on_click=colour_model.delete_colour_model, args=[get_workspace()]
            )
