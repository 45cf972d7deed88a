import numpy as np

from aufeat.inference.results import FacePrediction
from aufeat.learn.predictions import Predictions

FRAME_COUNT = 50
TIMES = np.arange(FRAME_COUNT) / 25


def make_constant_prediction(code="AU12", intensity=3.0, frames=range(FRAME_COUNT)):
    shape = (len(frames), 1)
    values = Predictions(np.full(shape, 0.9), np.full(shape, intensity), np.ones(shape, bool), np.zeros(shape, np.int8))
    return FacePrediction(0, (code,), np.array(frames), values)


def describe_suggestions(prediction):
    return [
        (event.onset, event.offset, event.intensity, event.prefix) for event in prediction.extract_suggestions(TIMES)
    ]


def test_an_unscored_frame_splits_an_event_but_an_absent_frame_does_not():
    prediction = make_constant_prediction()
    prediction.predictions.present[10] = False
    assert describe_suggestions(prediction) == [(0, 49, 3, "")]
    prediction.predictions.probability[10] = np.nan
    assert describe_suggestions(prediction) == [(0, 9, 3, ""), (11, 49, 3, "")]


def test_untracked_frames_are_unscored():
    prediction = make_constant_prediction(frames=[*range(10), *range(20, FRAME_COUNT)])
    is_scored = prediction.expand_to_all_frames(FRAME_COUNT).is_scored[:, 0]
    assert np.flatnonzero(~is_scored).tolist() == list(range(10, 20))
    assert describe_suggestions(prediction) == [(0, 9, 3, ""), (20, 49, 3, "")]


def test_blinks_and_presence_only_scores_are_ungraded():
    assert describe_suggestions(make_constant_prediction(code="AU45")) == [(0, 49, None, "")]
    assert describe_suggestions(make_constant_prediction(intensity=np.nan)) == [(0, 49, None, "")]


def test_an_event_takes_the_side_that_dominates_the_apex():
    prediction = make_constant_prediction()
    prediction.predictions.side[:20] = -1
    assert describe_suggestions(prediction) == [(0, 49, 3, "")]
    prediction.predictions.side[:30] = -1
    assert describe_suggestions(prediction) == [(0, 49, 3, "R")]


def test_selecting_a_missing_code_gives_an_unscored_column():
    selected = make_constant_prediction().select_codes(("AU04", "AU12"))
    assert (
        selected.predictions.is_scored.all(0).tolist() == selected.predictions.present.any(0).tolist() == [False, True]
    )


def test_eye_closure_is_suggested_only_if_it_outlasts_a_blink_or_fills_a_still():
    prediction = make_constant_prediction(code="AU43")
    prediction.predictions.present[:] = False
    prediction.predictions.present[[5, 6, *range(25, 38)]] = True
    assert describe_suggestions(prediction) == [(25, 37, 3, "")]
    assert len(make_constant_prediction(code="AU43", frames=[0]).extract_suggestions(TIMES[:1])) == 1
