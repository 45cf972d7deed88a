"""Each form saves the values that are on screen when its button is pressed."""

import pytest
from streamlit.testing.v1 import AppTest

from aufeat.study.experiments.request import decode_experiment_request
from aufeat.study.library import clip_classes, coders, coding_scheme, conditions, media_files, people
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.storage.workspace import WORKSPACE_ENVIRONMENT_VARIABLE
from aufeat.study.team import assignments
from aufeat.study.workers import job_control
from aufeat.ui import context
from tests.support.annotation_factories import make_label
from tests.support.browser import TIMEOUT_SECONDS
from tests.support.workspace_helpers import add_annotations, upload_media_file

pytestmark = pytest.mark.slow


@pytest.fixture
def open_page(demo_workspace, monkeypatch):
    """A function that runs the page of a module of `aufeat.ui.views` on the demo study, and returns its AppTest."""
    monkeypatch.setenv(WORKSPACE_ENVIRONMENT_VARIABLE, str(demo_workspace.directory))
    # AppTest has no cookies, and no registry of custom components.
    monkeypatch.setattr(context, "get_session_token", lambda _: "")
    monkeypatch.setattr("aufeat.ui.custom_elements._render_component", lambda **_: None)
    context.get_workspace.cache_clear()
    yield lambda module_name: AppTest.from_string(
        f"from aufeat.ui.views.{module_name} import show_page\nshow_page()", default_timeout=TIMEOUT_SECONDS
    ).run()
    context.get_workspace.cache_clear()


def find_widget(widgets, label_prefix):
    return next(widget for widget in widgets if widget.label.startswith(label_prefix))


def click_button(app, label_prefix):
    find_widget(app.button, label_prefix).click().run()
    assert not app.exception


def get_messages(app):
    return " ".join(element.proto.body for element in app.get("html"))


def test_the_scheme_is_saved_several_times_in_a_row(open_page, demo_workspace):
    original_codes = coding_scheme.get_active_codes(demo_workspace)
    app = open_page("study")
    for codes, min_intensity in (["AU12"], 1), (original_codes, 2), (["AU06", "AU12"], 1):
        app.multiselect[0].set_value(codes)
        app.radio[0].set_value(min_intensity)
        click_button(app, "Save")
        assert (coding_scheme.get_active_codes(demo_workspace), demo_workspace.min_intensity) == (codes, min_intensity)


def test_saving_the_scheme_keeps_a_code_that_was_just_added(open_page, demo_workspace):
    app = open_page("study")
    app.text_input[0].set_value("hand on face")
    click_button(app, "Add code")
    click_button(app, "Save")
    assert "hand on face" in coding_scheme.get_active_codes(demo_workspace)


def test_the_effect_of_a_lower_floor_is_shown_before_saving(open_page, demo_workspace):
    demo_workspace.execute("UPDATE stretches SET floor = 2")
    app = open_page("study")
    assert not app.warning
    app.radio[0].set_value(1).run()
    assert "from intensity B in 6 files stop counting" in app.warning[0].value
    assert demo_workspace.min_intensity == 2


def test_a_draw_uses_the_selected_coder_after_another_was_added(open_page, demo_workspace):
    second_id = coders.get_or_create_member_id(demo_workspace, "Second")
    app = open_page("team")
    find_widget(app.multiselect, "Second coders").set_value(["Second"])
    assignments.assign_media_files(demo_workspace, [7], coders.get_or_create_member_id(demo_workspace, "New"), "blind")
    click_button(app, "Draw")
    assert list(assignments.get_coder_assignments(demo_workspace, second_id)) == [7]


def test_a_condition_is_set_only_for_the_files_on_screen(open_page, demo_workspace, smile_photo):
    app = open_page("team")
    upload_media_file(demo_workspace, smile_photo)
    find_widget(app.text_input, "Condition").set_value("baseline")
    click_button(app, "Set the condition")
    assert len(conditions.list_media_with_conditions(demo_workspace, "baseline")) == 7


def test_withdrawing_begun_blind_work_needs_confirmation(open_page, demo_workspace):
    coder_id = coders.get_or_create_member_id(demo_workspace, "Ann")
    assignments.assign_media_files(demo_workspace, [7], coder_id, "blind")
    add_annotations(demo_workspace, 7, make_label("AU12", 1, 5), coder_name="Ann")
    app = open_page("team")
    find_widget(app.selectbox, "Coder").set_value("Ann")
    click_button(app, "Take back")
    assert "Ann has begun to code 1 file" in get_messages(app)
    assert list(assignments.get_coder_assignments(demo_workspace, coder_id)) == [7]


def test_a_person_is_renamed_twice_in_a_row_and_follows_a_rename_elsewhere(open_page, demo_workspace):
    app = open_page("library")
    for name in "P01", "P02":
        app.text_input("person-1-0").set_value(name).run()
        assert people.get_person_names_by_face(demo_workspace, 1) == {0: name}
    people.set_person_name(demo_workspace, 1, 0, "P03")
    assert app.run().text_input("person-1-0").value == "P03"


def test_an_analysis_is_cancelled_and_restarted_in_the_library(open_page, demo_workspace, smile_photo):
    upload_media_file(demo_workspace, smile_photo)
    app = open_page("library")
    for label, expected_pending_count in ("Cancel all", 0), ("Restart them all", 1):
        click_button(app, label)
        assert media_files.get_analysis_status(demo_workspace).pending_count == expected_pending_count


def test_an_experiment_gets_the_typed_test_set_and_can_be_cancelled(open_page, demo_workspace):
    app = open_page("experiments")
    for test_query in "avatar-1", "avatar-2":
        app.text_input[0].set_value(test_query)
        click_button(app, "Run")
        click_button(app, "Cancel")
        job = job_table.get_latest_job(demo_workspace, JobKind.EXPERIMENT)
        assert (decode_experiment_request(job.parameters)[0].test_query, job.is_cancelled) == (test_query, True)


def test_clip_figures_are_hidden_after_a_class_changes(open_page, demo_workspace):
    clip_classes.assign_classes(demo_workspace, {1: "pain", 2: "rest"})
    app = open_page("clips")
    click_button(app, "Train and predict")
    job = job_table.claim_next_job(demo_workspace)
    job_table.save_job_result(demo_workspace, job.id, "Title", {})
    job_table.finish_job(demo_workspace, job.id)
    input_digest = clip_classes.compute_training_digest(clip_classes.list_clips(demo_workspace))
    assert not job_control.is_result_outdated(demo_workspace, job.id, input_digest)

    clip_classes.assign_classes(demo_workspace, {2: "pain"})
    assert "changed since the last training" in app.run().info[0].value
