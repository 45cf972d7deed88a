"""The life cycle of a retrained model: its metadata, adoption, rollback, export and import."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from aufeat.errors import AufeatError
from aufeat.formats.predictions import frame_table
from aufeat.learn.linear_model_file import load_linear_model, load_linear_starter, save_linear_model
from aufeat.study.agreement.raters import MODEL_RATER_ID
from aufeat.study.experiments.au_experiment import run_experiment
from aufeat.study.experiments.request import ExperimentRequest
from aufeat.study.library import coding_scheme, media_files
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors import model_exchange, model_registry
from aufeat.study.predictors.activation import (
    adopt_model,
    get_active_models,
    list_retrained_codes,
    load_active_predictor,
    roll_back_change,
)
from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.predictors.source_evaluation import count_agreement_with_coders
from aufeat.study.predictors.source_registry import get_file_analysis, get_source
from aufeat.study.predictors.thresholds import get_codes_with_custom_threshold, set_threshold
from aufeat.study.review import review_screen
from aufeat.study.storage import paths
from aufeat.study.storage.tables import setting_table
from aufeat.study.team import sessions
from aufeat.study.training import evaluation
from tests.support import media_factories
from tests.support.agreement_helpers import compute_reliability_table, compute_trust_table
from tests.support.annotation_factories import make_coverage_interval
from tests.support.cli_helpers import invoke_command
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations, copy_workspace

MODEL_ID = 1


def run_command(workspace, *arguments):
    return invoke_command(*arguments, "--workspace", workspace.directory).stdout


@pytest.fixture(scope="module")
def retrained_directory(analyzed_demo, tmp_path_factory):
    """A study that has coded only the custom code "grin", only through the queue, and has adopted a model for it."""
    workspace = copy_workspace(analyzed_demo, tmp_path_factory.mktemp("retrained") / "workspace")
    code = coding_scheme.add_custom_code(workspace, "grin")
    workspace.execute("DELETE FROM labels WHERE code != 'AU12'")
    workspace.execute("UPDATE labels SET code = ?, seen_models = '[0]'", code)
    workspace.execute("""UPDATE stretches SET codes = '["grin"]', picked = 1""")
    assert run_command(workspace, "retrain", "--seed", 3, "--adopt").endswith("Adopted model 1 for grin.\n")
    workspace.fetch_tuples("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace.directory


@pytest.fixture
def retrained_workspace(retrained_directory, tmp_path):
    return copy_workspace(retrained_directory, tmp_path / "retrained")


def test_custom_code_trained_on_labels_from_the_queue_is_suggested_and_exported(retrained_workspace):
    workspace = retrained_workspace
    media_id, smile = media_factories.find_strongest_smile()
    user = sessions.get_or_create_user(workspace, "Coder A")
    suggestion_set = review_screen.open_review(workspace, user, media_id).suggestion_set
    assert any(
        suggestion.code == "grin" and suggestion.onset <= smile["apex_start"] <= suggestion.offset
        for suggestion in suggestion_set.suggestions
    )
    assert suggestion_set.model_id_by_code["grin"] == MODEL_ID
    assert "grin" in suggestion_set.intensity_by_code

    def count_present_frames():
        analysis = get_file_analysis(workspace, media_files.get_media_file(workspace, media_id))
        return pd.read_csv(io.StringIO("".join(frame_table.generate_csv(analysis)))).grin_present.sum()

    default_count = count_present_frames()
    set_threshold(workspace, "grin", 0.01)
    assert count_present_frames() > default_count > 0


def test_actively_sampled_intervals_give_no_accuracy_estimate(retrained_workspace):
    [comparison] = model_registry.get_stored_model(retrained_workspace, MODEL_ID).training.comparisons
    assert comparison.is_actively_sampled and comparison.is_assisted
    assert comparison.active_f1 is None
    assert comparison.f1_after_selection > 0.6
    assert evaluation.get_active_rocs(retrained_workspace)["grin"] is None
    with pytest.raises(AufeatError, match=r"review queue .* do not count"):
        run_experiment(retrained_workspace, ExperimentRequest(codes=["grin"]))


def test_metadata_records_the_training_and_names_nobody(retrained_workspace):
    training = model_registry.get_stored_model(retrained_workspace, MODEL_ID).training
    assert (training.seed, training.hyperparameters.seed, len(training.faces)) == (3, 3, 6)
    (first_person_count, first_f1), *_, (last_person_count, last_f1) = training.learning_curves["grin"]
    assert (first_person_count, last_person_count) == (0, 4.5)
    assert last_f1 > first_f1 + 0.4
    stored_texts = [retrained_workspace.fetch_value("SELECT training FROM models WHERE id = ?", MODEL_ID)]
    stored_texts += [str(np.load(path)["about"]) for path in retrained_workspace.directory.glob("models/*/*")]
    assert len(stored_texts) == 6
    assert not any("avatar" in text for text in stored_texts)


def test_any_adoption_can_be_rolled_back(retrained_workspace):
    workspace = retrained_workspace
    adopted_models = get_active_models(workspace)
    run_command(workspace, "adopt", 0)
    assert "grin" not in load_active_predictor(workspace).codes
    output = run_command(workspace, "roll-back")
    assert "Change 3" in output and "used for grin" in output
    assert get_active_models(workspace) == adopted_models
    roll_back_change(workspace, 1)
    assert set(get_active_models(workspace).values()) == {model_registry.get_starter_model_id(workspace)}
    with pytest.raises(AufeatError, match="not trained for AU04"):
        adopt_model(workspace, MODEL_ID, ["AU04"])


def test_imported_model_works_and_is_not_measured_on_its_training_files(retrained_workspace, demo_workspace, tmp_path):
    model_path = tmp_path / "exported.model"
    set_threshold(retrained_workspace, "grin", 0.77)
    run_command(retrained_workspace, "export-model", model_path)
    run_command(demo_workspace, "import-model", model_path)
    assert "grin" not in get_active_models(demo_workspace)
    run_command(demo_workspace, "adopt", MODEL_ID, "--aus", "grin")
    imported_model = model_exchange.merge_active_models(demo_workspace)
    assert imported_model.find_changed_codes(model_exchange.merge_active_models(retrained_workspace)) == []
    assert load_active_predictor(demo_workspace).get_threshold("grin", 2) == 0.77
    assert "grin" in coding_scheme.get_active_codes(demo_workspace)
    held_out_source = HeldOutModelSource(demo_workspace)
    analyzed_files = media_files.list_analyzed_media_files(demo_workspace)
    measurable_ids = [
        media_file.id for media_file in analyzed_files if not held_out_source.list_withheld_codes(media_file.id, 0)
    ]
    assert measurable_ids == [UNLABELLED_DEMO_MEDIA_ID]


def test_reliability_reports_the_faces_that_the_model_cannot_be_measured_on(retrained_workspace):
    workspace = retrained_workspace
    add_annotations(workspace, UNLABELLED_DEMO_MEDIA_ID, make_coverage_interval(0, 599))

    def list_table_notes():
        tables = compute_reliability_table(workspace, None, MODEL_RATER_ID), compute_trust_table(workspace)
        return [f"{table.warning} {table.notes}" for table in tables]

    set_person_name(workspace, UNLABELLED_DEMO_MEDIA_ID, 0, "")
    assert all("1 coded face without a name" in notes and "Library page" in notes for notes in list_table_notes())
    set_person_name(workspace, UNLABELLED_DEMO_MEDIA_ID, 0, "P07")
    assert not any("Left out" in notes for notes in list_table_notes())
    for media_id in range(1, 7):
        set_person_name(workspace, media_id, 0, "P01")
    assert all("6 coded faces of people whom the model in use was trained on" in notes for notes in list_table_notes())


def test_import_refuses_the_starter_itself_and_a_model_of_an_unknown_starter(workspace, tmp_path):
    starter = load_linear_starter()
    other_estimator = replace(starter.neutral_face_model, weights=2 * starter.neutral_face_model.weights)
    model_path = tmp_path / "model.npz"
    for model, expected_message in (
        (replace(starter, neutral_face_model=other_estimator), "another starter"),
        (starter, "only the starter"),
    ):
        save_linear_model(model, model_path)
        with pytest.raises(AufeatError, match=expected_message):
            model_exchange.import_model(workspace, model_path)
    assert model_registry.list_stored_models(workspace) == {}


def test_database_is_not_locked_while_model_files_are_written(retrained_workspace, monkeypatch):
    workspace = retrained_workspace

    def lock_database_and_fail(model, path):
        with closing(sqlite3.connect(paths.get_database_path(workspace.directory), timeout=0)) as connection:
            connection.execute("BEGIN IMMEDIATE")
        raise OSError("the disk is full")

    monkeypatch.setattr(model_registry, "save_linear_model", lock_database_and_fail)
    training = model_registry.get_stored_model(workspace, MODEL_ID).training
    with pytest.raises(OSError, match="disk is full"):
        model_registry.add_model(workspace, load_linear_starter(), [], 0, training)
    assert list(model_registry.list_stored_models(workspace)) == [MODEL_ID]
    assert [path.name for path in workspace.directory.glob("models/*")] == [str(MODEL_ID)]


def count_present_frames(workspace, code):
    media_file = media_files.get_media_file(workspace, UNLABELLED_DEMO_MEDIA_ID)
    prediction = get_source(workspace).get_prediction(media_file, 0)
    return prediction.predictions.present[:, prediction.codes.index(code)].sum()


def test_custom_code_trained_from_b_has_the_same_suggestions_from_a(retrained_workspace):
    expected_count = count_present_frames(retrained_workspace, "grin")
    setting_table.set_min_intensity(retrained_workspace, 1)
    assert 0 < count_present_frames(retrained_workspace, "grin") == expected_count
    model_directory = paths.get_model_directory(retrained_workspace.directory, MODEL_ID)
    model = load_linear_model(model_directory / paths.get_model_filename())
    calibration_from_a, calibration_from_b = model.calibration[model.codes.index("grin")].tolist()
    assert calibration_from_a == calibration_from_b


def test_imported_model_that_only_moves_a_threshold_is_the_starter(demo_workspace, tmp_path):
    model = load_linear_starter().replace_threshold("AU12", 2, 0.77)
    content_hashes = tuple(file.content_hash for file in media_files.list_analyzed_media_files(demo_workspace))
    save_linear_model(replace(model, training_content_hashes=content_hashes), tmp_path / "model.npz")
    adopt_model(demo_workspace, model_exchange.import_model(demo_workspace, tmp_path / "model.npz"), ["AU12"])

    assert load_active_predictor(demo_workspace).get_threshold("AU12", 2) == 0.77
    assert list_retrained_codes(demo_workspace) == []
    assert get_codes_with_custom_threshold(demo_workspace) == {"AU12"}
    assert HeldOutModelSource(demo_workspace).get_exclusion_reason(1, 0) is None


def test_only_the_code_of_a_model_that_was_trained_on_the_files_is_not_measured(demo_workspace, tmp_path):
    workspace = demo_workspace
    expected_counts = count_agreement_with_coders(workspace, get_source(workspace))
    del expected_counts["AU12"]
    starter = load_linear_starter()
    content_hashes = tuple(file.content_hash for file in media_files.list_analyzed_media_files(workspace))
    model = replace(starter, calibration=starter.calibration + 0.1, training_content_hashes=content_hashes)
    save_linear_model(model, tmp_path / "model.npz")
    adopt_model(workspace, model_exchange.import_model(workspace, tmp_path / "model.npz"), ["AU12"])

    assert count_agreement_with_coders(workspace, get_source(workspace)) == expected_counts
    rocs = evaluation.get_active_rocs(workspace)
    assert [code for code, roc in rocs.items() if roc is None] == ["AU12"]
    assert rocs["AU04"].is_from_study_labels
    assert evaluation.is_trained_on_evaluation_people(workspace, "AU12")
    table = compute_reliability_table(workspace, None, MODEL_RATER_ID)
    assert "figures for AU12: 6 coded faces" in f"{table.warning} {table.notes}"
