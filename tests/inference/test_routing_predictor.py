import pytest

from aufeat.inference.file_analysis import StandaloneFaceContext
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor_registry import load_starter
from aufeat.inference.routing_predictor import RoutingPredictor
from tests.support.predictor_factories import assert_predictions_equal, make_second_linear_starter


@pytest.mark.slow
def test_each_code_equals_the_prediction_of_the_member_alone(smile_track):
    second_starter = LinearPredictor(make_second_linear_starter())
    predictor_by_code = {"AU25": load_starter(1), "AU12": second_starter, "AU06": load_starter(1)}
    routed = RoutingPredictor(predictor_by_code).predict(smile_track, StandaloneFaceContext(smile_track), 2)
    assert routed.codes == ("AU25", "AU12", "AU06")
    for code, member in predictor_by_code.items():
        expected = member.predict(smile_track, StandaloneFaceContext(smile_track), 2)
        assert_predictions_equal(routed.select_codes((code,)).predictions, expected.select_codes((code,)).predictions)


def test_fingerprint_depends_on_the_routes():
    first = load_starter(1)
    second = LinearPredictor(make_second_linear_starter())
    fingerprint = RoutingPredictor({"AU06": first, "AU12": second}).fingerprint
    assert fingerprint == RoutingPredictor({"AU06": first, "AU12": second}).fingerprint
    assert fingerprint != RoutingPredictor({"AU06": second, "AU12": first}).fingerprint


def test_members_with_the_same_starter_share_a_neutral_estimator():
    first = load_starter(1)
    same_starter = first.replace_threshold("AU12", 2, 0.9)
    other_starter = LinearPredictor(make_second_linear_starter())
    assert len(RoutingPredictor({"AU06": first, "AU12": same_starter}).neutral_estimators) == 1
    assert len(RoutingPredictor({"AU06": first, "AU12": other_starter}).neutral_estimators) == 2
