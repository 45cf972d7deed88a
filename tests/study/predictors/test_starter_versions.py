"""What happens to existing and new studies when a release adds a starter."""

import io

import numpy as np
import pytest

import aufeat
from aufeat.errors import InvalidStateError
from aufeat.features.extractors import FEATURE_EXTRACTORS
from aufeat.inference import starters
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor_registry import PREDICTOR_LOADERS, load_predictor, load_starter
from aufeat.learn.linear_model_file import load_linear_model, load_linear_starter, save_linear_model
from aufeat.study.library.media_files import get_media_file
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import activation, model_exchange, model_registry, predictions, thresholds
from aufeat.study.predictors.model_ids import encode_starter_id
from aufeat.study.predictors.source_registry import get_source
from aufeat.study.storage.tables import job_table
from tests.support import predictor_factories, workspace_helpers
from tests.support.annotation_factories import make_label
from tests.support.predictor_factories import ConstantPredictor, assert_predictions_equal

MEDIA_ID = workspace_helpers.UNLABELLED_DEMO_MEDIA_ID
SECOND_STARTER_ID = encode_starter_id(2)


@pytest.fixture
def release_linear_starter(tmp_path, monkeypatch):
    """A function that registers a different linear model as starter version 2."""

    def register_starter():
        path = tmp_path / "starter-2.npz"
        save_linear_model(predictor_factories.make_second_linear_starter(), path)
        monkeypatch.setitem(starters.STARTERS, 2, starters.StarterFiles(path, starters.STARTERS[1].roc_path))

    return register_starter


@pytest.fixture
def constant_starter(tmp_path, monkeypatch):
    """Registers a predictor of a new kind as starter version 2."""
    path = ConstantPredictor.write_file(tmp_path / "starter-2.npz")
    monkeypatch.setitem(PREDICTOR_LOADERS, ConstantPredictor.KIND, ConstantPredictor.load_file)
    monkeypatch.setitem(starters.STARTERS, 2, starters.StarterFiles(path, starters.STARTERS[1].roc_path))


@pytest.fixture
def existing_study(demo_workspace):
    """A study of starter version 1, with an adopted model and a custom threshold for each model."""
    model_id = predictor_factories.add_offset_model(demo_workspace, ["AU12", "grin"], {1: 0, 2: 1})
    activation.adopt_model(demo_workspace, model_id, ["AU12", "grin"])
    thresholds.set_threshold(demo_workspace, "AU12", 0.8)
    thresholds.set_threshold(demo_workspace, "AU04", 0.1)
    return demo_workspace


def predict_demo_face(workspace, predictor=None):
    predictor = predictor or activation.load_active_predictor(workspace)
    return predictions.predict_face(workspace, get_media_file(workspace, MEDIA_ID), 0, predictor)


def export_to_buffer(workspace):
    buffer = io.BytesIO()
    model_exchange.export_model(workspace, buffer)
    return buffer


def test_existing_study_preserves_models_thresholds_and_scores(existing_study, release_linear_starter):
    # A study from release 0.1.0 has no such setting.
    existing_study.execute("DELETE FROM settings WHERE key = 'starter_version'")
    expected_snapshot = activation.get_model_snapshot(existing_study)
    expected_fingerprint = get_source(existing_study).fingerprint
    expected = predict_demo_face(existing_study)
    expected_export = export_to_buffer(existing_study).getvalue()

    release_linear_starter()
    existing_study.cache.clear()
    for pattern in ("scores-*.npz", "calm-*.npz"):
        for cache_path in existing_study.directory.rglob(pattern):
            cache_path.unlink()
    reopened = open_workspace(existing_study.directory)

    assert activation.get_model_snapshot(reopened) == expected_snapshot
    assert (expected_snapshot["AU04"], expected_snapshot["AU12"]) == ((0, 0.1), (1, 0.8))
    assert get_source(reopened).fingerprint == expected_fingerprint
    assert_predictions_equal(predict_demo_face(reopened).predictions, expected.predictions)
    assert export_to_buffer(reopened).getvalue() == expected_export
    assert model_registry.load_retraining_base(reopened).starter_version == 1
    new_starter_values = predict_demo_face(reopened, load_starter(2)).select_codes(("AU06",)).predictions
    old_starter_values = expected.select_codes(("AU06",)).predictions
    assert np.nanmean(new_starter_values.intensity) > np.nanmean(old_starter_values.intensity) + 0.1


def test_existing_study_can_adopt_the_new_starter_and_roll_back(existing_study, release_linear_starter):
    release_linear_starter()
    before = predict_demo_face(existing_study)
    activation.adopt_model(existing_study, SECOND_STARTER_ID, ["AU04"])
    thresholds.set_threshold(existing_study, "AU04", load_starter(2).get_threshold("AU04", 2))
    mixed = predict_demo_face(existing_study)
    new_starter = predict_demo_face(existing_study, load_starter(2))
    for codes, expected in ((("AU04",), new_starter), (("AU06", "AU12", "grin"), before)):
        assert_predictions_equal(mixed.select_codes(codes).predictions, expected.select_codes(codes).predictions)
    assert activation.list_retrained_codes(existing_study) == ["AU12", "grin"]
    with pytest.raises(InvalidStateError, match="starter versions 1 and 2"):
        export_to_buffer(existing_study)
    activation.roll_back_change(existing_study, max(activation.list_activation_changes(existing_study)))
    assert_predictions_equal(predict_demo_face(existing_study).predictions, before.predictions)


def test_exported_file_predicts_as_the_active_models(existing_study):
    exported = LinearPredictor(load_linear_model(export_to_buffer(existing_study)))
    actual = predict_demo_face(existing_study, exported)
    expected = predict_demo_face(existing_study)
    assert actual.codes == expected.codes
    np.testing.assert_allclose(actual.predictions.probability, expected.predictions.probability, atol=1.5e-4)
    np.testing.assert_array_equal(actual.predictions.present, expected.predictions.present)


def test_new_study_and_batch_analysis_use_the_new_starter(release_linear_starter, tmp_path):
    release_linear_starter()
    workspace = open_workspace(tmp_path / "new")
    assert set(activation.get_active_models(workspace).values()) == {SECOND_STARTER_ID}
    assert not activation.list_retrained_codes(workspace) and not model_registry.list_stored_models(workspace)
    assert model_registry.load_retraining_base(workspace).starter_version == 2
    assert load_linear_model(export_to_buffer(workspace)).starter_version == 2
    assert load_predictor(None, 2).fingerprint == load_starter(2).fingerprint != load_starter(1).fingerprint


def test_model_of_the_old_starter_preserves_parameters_in_a_new_study(release_linear_starter, tmp_path):
    release_linear_starter()
    workspace = open_workspace(tmp_path / "new")
    model = load_linear_starter().replace_threshold("AU12", 2, 0.83)
    save_linear_model(model, tmp_path / "old.npz")
    model_id = model_exchange.import_model(workspace, tmp_path / "old.npz")
    assert model_registry.get_stored_model(workspace, model_id).training.codes == ["AU12"]
    activation.adopt_model(workspace, model_id, ["AU12"])
    assert model_registry.find_linear_model(workspace, model_id).fingerprint == model.fingerprint
    assert activation.get_model_snapshot(workspace)["AU12"] == (model_id, 0.83)
    activation.delete_model(workspace, model_id)
    assert activation.get_active_models(workspace)["AU12"] == SECOND_STARTER_ID


@pytest.mark.slow
def test_starter_of_a_new_kind_needs_only_a_class_and_registry_entries(constant_starter, smile_video, tmp_path):
    workspace = open_workspace(tmp_path / "new")
    media_file = workspace_helpers.upload_and_analyze(workspace, smile_video)
    times = media_file.tracks.times
    source = get_source(workspace)
    assert [event.code for event in source.get_prediction(media_file, 0).extract_suggestions(times)] == ["AU12", "AU16"]
    label = make_label("AU12", 1, 2, origin="accepted", model_id=source.model_ids["AU12"])
    workspace_helpers.add_annotations(workspace, media_file.id, label)
    thresholds.set_threshold(workspace, "AU12", 0.9)
    remaining_events = get_source(workspace).get_prediction(media_file, 0).extract_suggestions(times)
    assert "AU12" not in [event.code for event in remaining_events]
    assert [event.code for event in predictions.propose_events(workspace, media_file, 0, ["AU06"], 10)] == ["AU06"]
    assert predictions.find_most_neutral_frame(workspace, media_file, 0).frame == 0
    assert model_registry.load_retraining_base(workspace).starter_version == 1
    with pytest.raises(InvalidStateError, match="starter version 2 is not"):
        export_to_buffer(workspace)


@pytest.mark.slow
def test_batch_analysis_accepts_a_model_of_a_new_kind(constant_starter, smile_photo):
    table = aufeat.analyze(smile_photo, model=starters.STARTERS[2].model_path)
    assert table["AU16_probability"].tolist() == [ConstantPredictor.PROBABILITY]


class ConstantExtractor:
    name = "constant"
    version = 1
    dtype = np.dtype(np.float32)

    def extract_features(self, observations):
        return np.ones(len(observations), self.dtype)


def test_adopting_a_model_with_a_new_feature_queues_the_backfill(existing_study, constant_starter, monkeypatch):
    assert job_table.count_analysis_jobs_by_state(existing_study) == {job_table.JobState.DONE: 7}
    monkeypatch.setitem(FEATURE_EXTRACTORS, ConstantExtractor.name, ConstantExtractor())
    monkeypatch.setattr(ConstantPredictor, "required_features", frozenset({ConstantExtractor.name}))
    activation.adopt_model(existing_study, SECOND_STARTER_ID, ["AU16"])
    assert job_table.count_analysis_jobs_by_state(existing_study) == {job_table.JobState.QUEUED: 7}
