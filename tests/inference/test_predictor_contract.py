"""The behaviour that every Predictor must have. Add a new implementation to PREDICTOR_FACTORIES."""

import pickle

import numpy as np
import pytest

from aufeat.face.layout import PATCH_COUNT
from aufeat.facs.codes import MAX_INTENSITY
from aufeat.features.extractors import FEATURE_EXTRACTORS
from aufeat.inference.event_proposals import propose_events
from aufeat.inference.file_analysis import StandaloneFaceContext, analyze_file, find_main_face_candidates
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor import StudyPredictor
from aufeat.inference.predictor_registry import PREDICTOR_LOADERS, load_predictor_file, load_starter
from aufeat.inference.routing_predictor import RoutingPredictor
from aufeat.inference.starters import STARTERS
from aufeat.learn.linear_model_file import load_linear_starter, save_linear_model
from aufeat.learn.predictions import SIDE_PREFIXES
from aufeat.papers.colour_model_file import save_colour_model
from aufeat.utils.progress import ignore_progress
from tests.support import predictor_factories
from tests.support.predictor_factories import ConstantPredictor, assert_predictions_equal

pytestmark = pytest.mark.slow

MIN_INTENSITY = 2


def create_linear_predictor(track, directory):
    model = predictor_factories.add_score_offset(load_linear_starter().add_codes(["grin"]), 0.5)
    save_linear_model(model, directory / "linear.npz")
    return load_predictor_file(directory / "linear.npz")


def create_colour_predictor(track, directory):
    save_colour_model(predictor_factories.fit_small_colour_model(track), directory / "colour.npz")
    return load_predictor_file(directory / "colour.npz")


def create_routing_predictor(track, directory):
    second_starter = LinearPredictor(predictor_factories.make_second_linear_starter())
    routes = dict.fromkeys(load_starter(1).codes, load_starter(1))
    return RoutingPredictor(routes | {"AU12": second_starter, "AU16": ConstantPredictor()})


def create_starter_factory(version):
    return lambda track, directory: load_starter(version)


STUDY_PREDICTOR_FACTORIES = {
    "linear": create_linear_predictor,
    "routing": create_routing_predictor,
    **{f"starter-{version}": create_starter_factory(version) for version in STARTERS},
}
PREDICTOR_FACTORIES = STUDY_PREDICTOR_FACTORIES | {"colour": create_colour_predictor}


@pytest.fixture(scope="module", params=PREDICTOR_FACTORIES)
def predictor(request, smile_track, tmp_path_factory):
    return PREDICTOR_FACTORIES[request.param](smile_track, tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module", params=STUDY_PREDICTOR_FACTORIES)
def study_predictor(request, smile_track, tmp_path_factory):
    return STUDY_PREDICTOR_FACTORIES[request.param](smile_track, tmp_path_factory.mktemp("model"))


def predict_track(predictor, track, min_intensity=MIN_INTENSITY):
    return predictor.predict(track, StandaloneFaceContext(track), min_intensity)


def test_every_registered_kind_has_a_factory():
    assert set(PREDICTOR_LOADERS) <= set(PREDICTOR_FACTORIES)


def test_metadata_is_well_formed(predictor):
    assert isinstance(predictor.codes, tuple)
    assert len(set(predictor.codes)) == len(predictor.codes) > 0
    assert isinstance(predictor.fingerprint, str)
    assert predictor.required_features <= FEATURE_EXTRACTORS.keys()
    assert MIN_INTENSITY in predictor.min_intensities


def test_prediction_has_a_row_per_tracked_frame_and_a_column_per_code(predictor, smile_track):
    prediction = predict_track(predictor, smile_track)
    assert (prediction.face_index, prediction.codes) == (smile_track.face_index, predictor.codes)
    np.testing.assert_array_equal(prediction.frames, smile_track.frame_indices)
    values = prediction.predictions
    for array in (values.probability, values.intensity, values.present, values.side):
        assert array.shape == (len(smile_track.frame_indices), len(predictor.codes))


def test_values_are_in_range_and_consistent(predictor, smile_track):
    for min_intensity in predictor.min_intensities:
        values = predict_track(predictor, smile_track, min_intensity).predictions
        is_scored = values.is_scored
        is_graded = ~np.isnan(values.intensity)
        assert values.present.any() and is_graded.any()
        assert ((values.probability[is_scored] >= 0) & (values.probability[is_scored] <= 1)).all()
        assert ((values.intensity[is_graded] >= 0) & (values.intensity[is_graded] <= MAX_INTENSITY)).all()
        assert not (values.present | is_graded)[~is_scored].any()
        np.testing.assert_array_equal(values.present[is_graded], values.intensity[is_graded] >= min_intensity)
        assert set(values.side.ravel()) <= SIDE_PREFIXES.keys()
        assert not values.side[~values.present].any()


def test_prediction_and_fingerprint_are_deterministic(predictor, smile_track):
    fingerprint = predictor.fingerprint
    first, second = (predict_track(predictor, smile_track).predictions for _ in range(2))
    assert_predictions_equal(first, second)
    assert predictor.fingerprint == fingerprint


def test_suggestions_begin_and_end_on_present_frames(predictor, smile_track):
    times = smile_track.media_tracks.times
    prediction = predict_track(predictor, smile_track)
    present = prediction.expand_to_all_frames(len(times)).present
    suggestions = prediction.extract_suggestions(times)
    assert suggestions
    for event in suggestions:
        assert event.onset <= event.apex_start <= event.apex_end <= event.offset
        assert present[[event.onset, event.offset], predictor.codes.index(event.code)].all()


def test_batch_analysis_accepts_it_with_candidates_from_another_process(predictor, smile_photo, tmp_path):
    candidates = find_main_face_candidates(smile_photo, tmp_path / "tracks", predictor, ignore_progress)
    assert candidates.keys() == {estimator.fingerprint for estimator in predictor.neutral_estimators}
    other_candidates = [pickle.loads(pickle.dumps(candidates))]
    analysis = analyze_file(
        smile_photo, tmp_path / "tracks", predictor, MIN_INTENSITY, ignore_progress, other_candidates
    )
    [face] = analysis.faces
    assert analysis.codes == face.codes == predictor.codes
    assert face.predictions.is_scored[0, predictor.codes.index("AU12")]


def test_replacing_a_threshold_changes_only_that_code_in_a_copy(study_predictor, smile_track):
    assert isinstance(study_predictor, StudyPredictor)
    original_threshold = study_predictor.get_threshold("AU12", MIN_INTENSITY)
    modified = study_predictor.replace_threshold("AU12", MIN_INTENSITY, 1.0)
    assert modified.get_threshold("AU12", MIN_INTENSITY) == 1.0
    assert study_predictor.get_threshold("AU12", MIN_INTENSITY) == original_threshold
    assert modified.fingerprint != study_predictor.fingerprint
    before = predict_track(study_predictor, smile_track).predictions
    after = predict_track(modified, smile_track).predictions
    np.testing.assert_array_equal(after.probability, before.probability)
    changed_codes = np.array(study_predictor.codes)[(after.present != before.present).any(0)]
    assert changed_codes.tolist() == ["AU12"]


def test_attributions_have_a_value_per_patch(study_predictor, smile_track):
    context = StandaloneFaceContext(smile_track)
    attributions = study_predictor.compute_attributions(smile_track, context, "AU12", int(smile_track.frame_indices[5]))
    assert attributions
    for values in attributions.values():
        assert values.shape == (PATCH_COUNT,) and np.isfinite(values).all() and values.any()


def test_event_proposals_contain_the_peak_for_scored_and_unscored_codes(study_predictor, smile_track):
    context = StandaloneFaceContext(smile_track)
    frames = smile_track.frame_indices[::2]
    traces = study_predictor.compute_score_traces(smile_track, context, frames)
    assert traces.shape == (len(frames), len(study_predictor.codes))
    peak_frame = int(frames[traces[:, study_predictor.codes.index("AU12")].argmax()])
    events = propose_events(smile_track, study_predictor, context, ["AU12", "AU22"], peak_frame)
    assert [event.code for event in events] == ["AU12", "AU22"]
    assert all(event.onset < peak_frame < event.offset for event in events)
