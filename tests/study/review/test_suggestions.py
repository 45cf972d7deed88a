"""Review and Stills choose the same source for a face, and record the same exposures. Each test runs on both."""

import json
import tarfile

import numpy as np
import pytest

from aufeat.formats.loading import load_document
from aufeat.study.importing import imports, planning
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import activation, colour_model, source_registry
from aufeat.study.review import messages, review_screen, stills
from aufeat.study.storage.tables.team import assignment_table, exposure_table
from aufeat.study.team import assignments, sessions
from tests.compatibility.conftest import ARCHIVE_PATH
from tests.support.media_factories import read_demo_frames, read_smile_frame, write_image
from tests.support.workspace_helpers import copy_workspace, upload_and_analyze

pytestmark = pytest.mark.slow

COLOUR_MODEL = colour_model.COLOUR_MODEL_TITLE
# OpenFace finds AU28, which no model in the study predicts, so its suggestion cannot be mistaken for a model's.
OPENFACE_CSV = "frame, face_id, timestamp, confidence, success, AU12_r, AU12_c, AU28_c\n1, 0, 0, 0.9, 1, 0, 0, 1\n"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A study with a retrained model, a colour model and two more images. OpenFace has scored only scored.png."""
    directory = tmp_path_factory.mktemp("sources")
    with tarfile.open(ARCHIVE_PATH) as archive:
        archive.extractall(directory, filter="data")
    workspace = open_workspace(directory / "workspace")
    workspace.execute("DELETE FROM jobs WHERE state = 'queued'")
    upload_and_analyze(workspace, write_image(directory / "scored.png", np.fliplr(read_smile_frame())))
    upload_and_analyze(workspace, write_image(directory / "unscored.png", read_demo_frames(3, 0, 1)[0]))
    scores_path = directory / "scored.csv"
    scores_path.write_text(OPENFACE_CSV)
    imports.apply_import(workspace, planning.plan_import(workspace, load_document([scores_path]), {}), "OpenFace")
    workspace.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace.directory


@pytest.fixture
def workspace(template_directory, tmp_path):
    return copy_workspace(template_directory, tmp_path / "workspace")


@pytest.fixture
def user(workspace):
    return sessions.get_or_create_user(workspace, "New coder")


@pytest.fixture
def scored_id(workspace):
    return workspace.fetch_value("SELECT id FROM media WHERE name = 'scored.png'")


@pytest.fixture
def unscored_id(workspace):
    return workspace.fetch_value("SELECT id FROM media WHERE name = 'unscored.png'")


@pytest.fixture(params=["review", "stills"])
def get_suggestion_sets(request, workspace, user):
    """A function that returns what one of the two screens shows for face 0 of each of the given media ids."""

    def get_from_review(*media_ids):
        return [review_screen.open_review(workspace, user, media_id).suggestion_set for media_id in media_ids]

    def get_from_stills(*media_ids):
        return stills.get_still_suggestions(workspace, user, [(media_id, 0) for media_id in media_ids])

    return get_from_review if request.param == "review" else get_from_stills


def get_exposed_model_ids(workspace, user, media_id):
    return exposure_table.get_exposure(workspace, media_id, user.id).model_ids


def assert_from_active_model(workspace, user, media_id, suggestion_set):
    active_models = activation.get_active_models(workspace)
    assert suggestion_set.source_name == ""
    assert suggestion_set.model_id_by_code == active_models
    assert get_exposed_model_ids(workspace, user, media_id) == set(active_models.values())


def test_the_default_source_is_the_active_model(workspace, user, scored_id, get_suggestion_sets):
    [suggestion_set] = get_suggestion_sets(scored_id)
    assert_from_active_model(workspace, user, scored_id, suggestion_set)


def test_a_preferred_tool_is_used_only_for_the_faces_that_it_scored(
    workspace, user, scored_id, unscored_id, get_suggestion_sets
):
    source_registry.set_preferred_source(workspace, user.id, "OpenFace")
    tool_set, fallback_set = get_suggestion_sets(scored_id, unscored_id)
    assert tool_set.source_name == "OpenFace"
    assert [suggestion.code for suggestion in tool_set.suggestions] == ["AU28"]
    assert tool_set.model_id_by_code == {"AU12": -1, "AU28": -1}
    assert get_exposed_model_ids(workspace, user, scored_id) == {-1}
    assert_from_active_model(workspace, user, unscored_id, fallback_set)
    assert fallback_set.fallback_reason == ""


def test_the_colour_model_can_be_preferred(workspace, user, scored_id, get_suggestion_sets):
    source_registry.set_preferred_source(workspace, user.id, COLOUR_MODEL)
    [suggestion_set] = get_suggestion_sets(scored_id)
    expected_model_ids = source_registry.get_source(workspace, COLOUR_MODEL).model_ids
    assert suggestion_set.source_name == COLOUR_MODEL
    assert suggestion_set.model_id_by_code == expected_model_ids
    assert np.isfinite(suggestion_set.intensity_by_code["AU12"]).all()
    assert get_exposed_model_ids(workspace, user, scored_id) == set(expected_model_ids.values())


def test_a_failing_source_falls_back_to_the_active_model_with_a_warning(
    workspace, user, scored_id, get_suggestion_sets
):
    source_registry.set_preferred_source(workspace, user.id, COLOUR_MODEL)
    colour_model.find_stored_colour_model(workspace).path.write_bytes(b"not a model")
    [suggestion_set] = get_suggestion_sets(scored_id)
    assert_from_active_model(workspace, user, scored_id, suggestion_set)
    assert "missing or damaged" in messages.format_fallback_warning(suggestion_set)


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_blind_assignment_gets_no_suggestions_and_no_exposure(
    workspace, user, scored_id, get_suggestion_sets, is_finished
):
    source_registry.set_preferred_source(workspace, user.id, "OpenFace")
    assignment_table.insert_assignment(workspace, scored_id, user.id, is_blind=True, is_randomized=False)
    if is_finished:
        assignments.finish_assignments(workspace, user.id, [scored_id])
    [suggestion_set] = get_suggestion_sets(scored_id)
    assert not (suggestion_set.suggestions or suggestion_set.intensity_by_code or suggestion_set.model_id_by_code)
    assert not workspace.fetch_rows("SELECT * FROM exposures WHERE coder_id = ?", user.id)


def test_a_randomized_assignment_ignores_the_preference_and_records_a_model_snapshot(
    workspace, user, scored_id, unscored_id, get_suggestion_sets
):
    source_registry.set_preferred_source(workspace, user.id, "OpenFace")
    assignment_table.insert_assignment(workspace, scored_id, user.id, is_blind=False, is_randomized=True)
    assignment_table.insert_assignment(workspace, unscored_id, user.id, is_blind=True, is_randomized=True)
    assisted_set, blind_set = get_suggestion_sets(scored_id, unscored_id)
    assert_from_active_model(workspace, user, scored_id, assisted_set)
    assert blind_set.model_id_by_code == {}
    expected_snapshot = json.dumps(activation.get_model_snapshot(workspace))
    assert (
        workspace.fetch_column("SELECT models FROM assignments WHERE coder_id = ?", user.id) == [expected_snapshot] * 2
    )


def test_both_screens_offer_a_source_only_where_it_may_be_used(workspace, user, scored_id):
    source_registry.set_preferred_source(workspace, user.id, "OpenFace")
    both_names = ["OpenFace", COLOUR_MODEL]
    assert stills.get_source_options(workspace, user) == stills.SourceOptions("OpenFace", both_names)
    assert review_screen.open_review(workspace, user, scored_id).alternative_source_names == both_names

    assignment_table.insert_assignment(workspace, scored_id, user.id, is_blind=False, is_randomized=True)
    assert stills.get_source_options(workspace, user) == stills.SourceOptions("", [COLOUR_MODEL])
    assert review_screen.open_review(workspace, user, scored_id).alternative_source_names == []


def test_a_code_scored_for_presence_only_has_a_trace(workspace, user, scored_id):
    source_registry.set_preferred_source(workspace, user.coder_id, "OpenFace")
    suggestion_set = review_screen.open_review(workspace, user, scored_id).suggestion_set
    assert suggestion_set.ungraded_codes == ["AU28"]
    assert suggestion_set.intensity_by_code["AU28"].tolist() == [workspace.min_intensity]
