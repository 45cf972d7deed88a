import numpy as np
import pytest

from aufeat.facs.codes import LATERALIZED_CODES, MIN_INTENSITY_CHOICES, STARTER_CODES
from aufeat.features.vector import FEATURE_COUNT
from aufeat.learn.linear_model import RawScores
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.learn.neutral_face import NeutralCandidate, NeutralFace
from aufeat.learn.occlusion import OCCLUSION_REGIONS
from tests.support.predictor_factories import add_score_offset, make_second_linear_starter


def make_raw_scores(au_scores, asymmetry=None):
    frame_count = len(au_scores)
    if asymmetry is None:
        asymmetry = np.zeros((frame_count, len(LATERALIZED_CODES)))
    return RawScores(
        au_scores, np.zeros_like(au_scores), asymmetry, np.zeros((frame_count, len(OCCLUSION_REGIONS)), bool)
    )


def test_calibration_inputs_are_those_that_stored_models_were_fitted_on():
    model = load_linear_starter()
    scores = make_raw_scores(np.zeros((1, len(STARTER_CODES))), np.full((1, len(LATERALIZED_CODES)), 1.8))
    candidates = [NeutralCandidate(np.zeros(FEATURE_COUNT), 0, duration_seconds, 0) for duration_seconds in (3, 9)]
    confidences = [model.neutral_face_model.estimate_neutral_face(candidate).confidence for candidate in candidates]
    message = "This change alters stored models' predictions. Make it in a new kind of predictor."
    assert (model.compute_adjusted_scores(scores).max(), *confidences) == pytest.approx((0.6, 0.5, 0.9)), message


@pytest.mark.parametrize("min_intensity", MIN_INTENSITY_CHOICES)
def test_presence_agrees_with_threshold_and_intensity(min_intensity):
    model = load_linear_starter().replace_threshold("AU12", min_intensity, 0.97)
    model = model.replace_threshold("AU04", min_intensity, 0.02)
    au_scores = np.random.default_rng(2).uniform(-3, 8, (500, len(STARTER_CODES)))
    predictions = model.predict(make_raw_scores(au_scores), 0.6, min_intensity)
    thresholds = [model.get_threshold(code, min_intensity) for code in STARTER_CODES]
    assert (predictions.present == (predictions.probability > thresholds)).all()
    assert (predictions.present == (predictions.intensity >= min_intensity)).all()
    assert (predictions.intensity.min(), predictions.intensity.max()) == (0, 5)


def test_unilateral_au_is_graded_by_stronger_side():
    asymmetry = np.zeros((3, len(LATERALIZED_CODES)))
    asymmetry[:, LATERALIZED_CODES.index("AU14")] = (0, 0.5, -4)
    scores = make_raw_scores(np.full((3, len(STARTER_CODES)), 2.0), asymmetry)
    predictions = load_linear_starter().predict(scores, neutral_confidence=1, min_intensity=2)
    column = STARTER_CODES.index("AU14")
    assert predictions.intensity[:, column] == pytest.approx([2, 2, 4], abs=0.1)
    assert predictions.side[:, column].tolist() == [0, 0, -1]


def test_streamed_scores_equal_the_weights_applied_to_training_inputs():
    scorer = load_linear_starter().scorer
    rng = np.random.default_rng(3)
    vectors = (scorer.average_face + rng.normal(0, 0.01, (50, FEATURE_COUNT))).astype(np.float32)
    times = np.cumsum(rng.uniform(0.02, 0.06, 50))
    neutral_face = NeutralFace(vectors[0], 0.7)
    inputs = scorer.compute_inputs(vectors, times, np.arange(50), neutral_face)
    expected = np.tensordot(inputs, scorer.weights, ([1, 2], [1, 2])) + scorer.bias @ [0.7, 0.3]
    assert scorer.score_frames([vectors[:20], vectors[20:]], times, neutral_face) == pytest.approx(expected, abs=1e-3)


def test_a_threshold_changes_the_fingerprint_but_not_that_of_the_raw_scores():
    model = load_linear_starter()
    with_threshold = model.replace_threshold("AU12", 2, 0.9)
    assert with_threshold.fingerprint != model.fingerprint
    assert with_threshold.raw_scores_fingerprint == model.raw_scores_fingerprint
    assert add_score_offset(model, 1).raw_scores_fingerprint != model.raw_scores_fingerprint


def test_codes_are_copied_only_between_models_of_one_starter():
    model = load_linear_starter()
    assert model.copy_codes_from(["AU12"], add_score_offset(model, 1)).find_changed_codes(model) == ["AU12"]
    with pytest.raises(ValueError, match="different starter"):
        model.copy_codes_from(["AU12"], make_second_linear_starter())
