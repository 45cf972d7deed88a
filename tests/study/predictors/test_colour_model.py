import json
import sqlite3
import zipfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import aufeat
from aufeat.errors import FileFormatError, InvalidStateError
from aufeat.features.rows import FeatureRows
from aufeat.inference.file_analysis import StandaloneFaceContext
from aufeat.inference.predictor_registry import load_predictor_file
from aufeat.learn import model_archive
from aufeat.papers import colour, colour_model_file
from aufeat.papers.network import BatchNormNetwork
from aufeat.study.experiments import au_experiment
from aufeat.study.library import media_files
from aufeat.study.maintenance import backups, erasure, integrity, restoration
from aufeat.study.predictors import colour_model, external_scores, model_exchange, source_registry
from aufeat.study.predictors.colour_model import COLOUR_MODEL_TITLE
from aufeat.study.predictors.source_evaluation import count_agreement_with_coders
from aufeat.study.review.messages import format_review_warning
from aufeat.study.review.review_screen import open_review
from aufeat.study.storage import paths
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import assignments, sessions
from aufeat.tracking.tracks import get_chunk_path
from tests.support import predictor_factories, workspace_helpers
from tests.support.cli_helpers import invoke_command

UNSEEN_MEDIA_ID = workspace_helpers.UNLABELLED_DEMO_MEDIA_ID


class TrainedColourStudy(NamedTuple):
    workspace_directory: Path
    model_path: Path


def run_command(*arguments):
    result = invoke_command(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def create_user_preferring_colour(workspace):
    user = sessions.get_or_create_user(workspace, "Coder A")
    source_registry.set_preferred_source(workspace, user.coder_id, "colour")
    return user


def list_model_filenames(workspace):
    return [path.name for path in workspace.directory.glob("models/*")]


@pytest.fixture(scope="module")
def trained_study(analyzed_demo, tmp_path_factory):
    """The demo study with a colour model for AU12 and AU25, which is also written to a file."""
    directory = tmp_path_factory.mktemp("colour")
    workspace = workspace_helpers.copy_workspace(analyzed_demo, directory / "study")
    model_path = directory / "colour.model"
    options = ["--workspace", workspace.directory, "--classifier", "svm-rbf", "--aus", "12,25", "--keep"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(au_experiment, "MAX_PAPER_TRAINING_FRAMES", 300)
        assert "300 frames of 6 people" in run_command("train-colour", model_path, *options)
    workspace.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
    return TrainedColourStudy(workspace.directory, model_path)


@pytest.fixture
def model_path(trained_study):
    return trained_study.model_path


@pytest.fixture
def study(trained_study, tmp_path):
    return workspace_helpers.copy_workspace(trained_study.workspace_directory, tmp_path / "study")


def test_analysis_writes_the_standard_columns_for_videos_and_stills(model_path, smile_video, smile_photo, tmp_path):
    run_command("analyze", smile_video, smile_photo, "--model", model_path, "--out", tmp_path, "--jobs", "1")
    video_table = pd.read_csv(tmp_path / "smile.csv")
    photo_table = aufeat.analyze(smile_photo, model=model_path)
    assert list(video_table) == list(photo_table) == list(aufeat.analyze(smile_photo))
    assert photo_table.AU12_probability[0] == pd.read_csv(tmp_path / "photo.csv").AU12_probability[0] > 0.5
    assert video_table.AU12_present.any()
    assert ((video_table.AU12_intensity >= 2) == video_table.AU12_present).all()
    assert video_table.filter(regex="AU04|_side").isna().all(axis=None)
    with pytest.raises(aufeat.AufeatError, match="from intensity B only"):
        aufeat.analyze(smile_photo, model=model_path, floor="A")


def test_rotated_face_is_not_scored(model_path, study):
    track = media_files.get_media_file(study, UNSEEN_MEDIA_ID).get_face_track(0)
    chunk_path = get_chunk_path(track.media_tracks.arrays_directory, 1)
    rows = FeatureRows(np.load(chunk_path))
    rows.head_pose[:10] = 60
    np.save(chunk_path, rows.records)
    prediction = load_predictor_file(model_path).predict(track, StandaloneFaceContext(track), 2)
    values = prediction.select_codes(("AU25",)).predictions
    for array in (values.probability, values.intensity):
        assert np.flatnonzero(np.isnan(array)).tolist() == list(range(300, 310))


@pytest.mark.parametrize("classifier", ["svm-linear", "svm-poly", "net-5"])
def test_file_round_trip_preserves_predictions(classifier, demo_workspace, monkeypatch, tmp_path):
    monkeypatch.setattr(model_archive, "MAX_EXPANSION_BYTES", 0)
    monkeypatch.setattr(colour, "BatchNormNetwork", partial(BatchNormNetwork, step_count=2))
    track = media_files.get_media_file(demo_workspace, 1).get_face_track(0)
    model = predictor_factories.fit_small_colour_model(track, classifier, code="smirk")
    colour_model_file.save_colour_model(model, tmp_path / "colour.npz")
    inputs = predictor_factories.read_colour_samples(track)
    expected = model.predict(inputs, ["smirk", "AU04"])
    actual = colour_model_file.load_colour_model(tmp_path / "colour.npz").predict(inputs, ["smirk", "AU04"])
    np.testing.assert_array_equal(actual.probability, expected.probability)
    np.testing.assert_array_equal(actual.intensity, expected.intensity)
    np.testing.assert_array_equal(actual.features, expected.features)
    assert np.isfinite(expected.intensity[:, 0]).all()
    assert np.isnan(expected.probability[:, 1]).all()


@pytest.mark.parametrize(
    ("replaced_header_fields", "replaced_arrays", "message"),
    [
        ({"format": 99}, {}, "newer aufeat"),
        ({"classifier": "svm-linear"}, {}, "not an aufeat model"),
        ({"presence": {"=a,b": {"classes": [0, 1], "widths": [1]}}}, {}, "not an aufeat model"),
        ({"presence": {"AU12": {"classes": [0, 9], "widths": [1]}}}, {}, "not an aufeat model"),
        ({"presence": {"AU12": {"classes": [0, 1], "widths": [np.inf]}}}, {}, "not an aufeat model"),
        ({"classifier": "net-5"}, {}, "not an aufeat model"),
        ({}, {"presence_0_bias_0": [np.nan]}, "not an aufeat model"),
        ({}, {"scale": np.zeros(642)}, "not an aufeat model"),
        ({}, {"support": np.array([{"a": "pickle"}])}, "not an aufeat model"),
    ],
)
def test_invalid_file_is_rejected(model_path, replaced_header_fields, replaced_arrays, message, tmp_path):
    with np.load(model_path) as arrays:
        header = json.loads(arrays["about"].item()) | replaced_header_fields
        np.savez(tmp_path / "colour.npz", **dict(arrays) | replaced_arrays | {"about": json.dumps(header)})
    with pytest.raises(FileFormatError, match=message):
        load_predictor_file(tmp_path / "colour.npz")


def test_file_that_expands_beyond_the_limit_is_rejected(model_path, tmp_path, monkeypatch):
    monkeypatch.setattr(model_archive, "MAX_EXPANSION_BYTES", 10**6)
    padded_path = tmp_path / "colour.npz"
    padded_path.write_bytes(model_path.read_bytes())
    assert load_predictor_file(padded_path)
    with zipfile.ZipFile(padded_path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2 * 10**6))
    with pytest.raises(FileFormatError, match="not an aufeat model"):
        load_predictor_file(padded_path)


def test_training_does_not_overwrite_a_file(model_path, study):
    with pytest.raises(aufeat.AufeatError, match="is there already"):
        aufeat.train_colour(study.directory, model_path)


def test_file_cannot_be_imported_as_a_stored_model(model_path, workspace):
    with pytest.raises(FileFormatError, match="cannot join"):
        model_exchange.import_model(workspace, model_path)


def test_analysis_of_a_new_file_stores_colour_scores(study, smile_photo):
    media_file = workspace_helpers.upload_and_analyze(study, smile_photo)
    assert external_score_table.list_tools_for_face(study, media_file.id, 0) == [COLOUR_MODEL_TITLE]


def test_review_shows_colour_suggestions_except_to_a_blind_coder(study):
    user = create_user_preferring_colour(study)
    external_score_table.delete_colour_model_scores(study)
    suggestion_set = open_review(study, user, UNSEEN_MEDIA_ID).suggestion_set
    assert {event.code for event in suggestion_set.suggestions} == {"AU12", "AU25"}
    assert suggestion_set.model_id_by_code == {"AU12": -101, "AU25": -101}
    assert study.fetch_value("SELECT seen_models FROM exposures WHERE media_id = ?", UNSEEN_MEDIA_ID) == "[-101]"
    assignments.assign_media_files(study, [1], user.coder_id, "blind")
    blind_review = open_review(study, user, 1)
    assert not blind_review.alternative_source_names
    assert not blind_review.suggestion_set.suggestions
    assert not blind_review.suggestion_set.intensity_by_code


def test_model_is_not_compared_with_training_labels(study):
    assert external_scores.list_imported_tools(study) == []
    assert count_agreement_with_coders(study, source_registry.get_source(study, "colour")) == {}


@pytest.mark.parametrize(("min_intensity", "expected_keys"), [(1, ["model"]), (2, ["model", "colour"])])
def test_model_is_a_source_only_at_the_trained_minimum_intensity(min_intensity, expected_keys, study):
    setting_table.set_min_intensity(study, min_intensity)
    assert [source.key for source in source_registry.list_sources(study)] == expected_keys


def test_storing_replaces_the_previous_model_without_blocking_coders(model_path, study, monkeypatch):
    save_colour_model = colour_model_file.save_colour_model
    saved_paths = []

    def save_after_taking_write_lock(model, path):
        with closing(sqlite3.connect(paths.get_database_path(study.directory), timeout=0)) as connection:
            connection.execute("BEGIN IMMEDIATE")
        save_colour_model(model, path)
        saved_paths.append(path)

    monkeypatch.setattr(colour_model_file, "save_colour_model", save_after_taking_write_lock)
    colour_model.store_colour_model(study, colour_model_file.load_colour_model(model_path), "", [1])
    assert len(saved_paths) == 1
    assert list_model_filenames(study) == ["colour-2.npz"]
    assert not external_score_table.list_tools_for_face(study, 2, 0)
    colour_model.delete_colour_model(study)
    assert list_model_filenames(study) == []


def test_backup_restores_the_file_and_reports_a_missing_one(model_path, study, tmp_path):
    backup = backups.create_backup(study.directory, tmp_path)
    restored = Workspace(restoration.restore_backup(backup.path, tmp_path / "restored").directory)
    assert colour_model.find_stored_colour_model(restored).path.read_bytes() == model_path.read_bytes()
    colour_model.find_stored_colour_model(study).path.unlink()
    [missing_item] = backups.create_backup(study.directory, tmp_path).missing_items
    assert missing_item.kind is backups.MissingItemKind.COLOUR_MODEL


def test_damaged_file_is_reported_and_review_falls_back_to_the_active_models(study):
    stored_path = colour_model.find_stored_colour_model(study).path
    with stored_path.open("r+b") as file:
        file.seek(stored_path.stat().st_size // 2)
        file.write(b"damage")
    [error] = integrity.check_integrity(study).errors
    assert error.kind is integrity.FindingKind.CORRUPT_COLOUR_MODEL
    external_score_table.delete_colour_model_scores(study)
    review = open_review(study, create_user_preferring_colour(study), UNSEEN_MEDIA_ID)
    assert review.suggestion_set.suggestions
    assert review.suggestion_set.source_name == ""
    assert colour_model.DAMAGED_FILE_MESSAGE in format_review_warning(review)


@pytest.mark.parametrize("operation", ["erase", "remove"])
def test_model_is_deleted_with_a_training_file_and_with_no_other(operation, model_path, study):
    model = colour_model_file.load_colour_model(model_path)
    training_colours = model.support_features[150, :8].tobytes()

    def delete_demo_file(media_id):
        """Return whether the erasure plan announced the deletion of the colour model."""
        plan = erasure.plan_erasure(study, f"Demo avatar {media_id}")
        if operation == "erase":
            erasure.erase_person(study, plan)
        else:
            media_files.remove_media_file(study, media_files.get_media_file(study, media_id))
        return plan.should_delete_colour_model

    def list_files_with_training_colours():
        candidates = [path for path in study.directory.rglob("*") if path.is_file() and "arrays" not in path.parts]
        return [path.name for path in candidates if training_colours in path.read_bytes()]

    assert not delete_demo_file(UNSEEN_MEDIA_ID)
    assert list_files_with_training_colours() == ["colour-1.npz"]
    assert delete_demo_file(1)
    assert list_files_with_training_colours() == []
    assert colour_model.find_usable_colour_model(study) is None
    assert not external_score_table.list_tools_for_face(study, 2, 0)
    with pytest.raises(InvalidStateError, match="has just been removed"):
        colour_model.store_colour_model(study, model, "", [1, 2])
    assert list_model_filenames(study) == []
