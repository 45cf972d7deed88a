import pytest

from aufeat.study.predictors import model_ids
from aufeat.study.predictors.model_ids import ModelOrigin


@pytest.mark.parametrize(
    ("model_id", "expected_origin"),
    [
        (1, ModelOrigin.STORED),
        (0, ModelOrigin.STARTER),
        (-1, ModelOrigin.EXTERNAL_TOOL),
        (-3, ModelOrigin.EXTERNAL_TOOL),
        (-52, ModelOrigin.STARTER),
        (-100, ModelOrigin.STARTER),
        (-101, ModelOrigin.COLOUR_MODEL),
    ],
)
def test_origin_is_decoded_from_the_range(model_id, expected_origin):
    assert model_ids.decode_model_origin(model_id) is expected_origin


def test_stored_ids_are_stable():
    assert model_ids.EXTERNAL_TOOL_MODEL_IDS == {"OpenFace": -1, "py-feat": -2, "FaceReader": -3}
    assert model_ids.encode_colour_model_id(1) == -101
    assert [model_ids.encode_starter_id(version) for version in (1, 2, 3)] == [0, -52, -53]
    assert [model_ids.decode_starter_version(model_id) for model_id in (0, -52, -53)] == [1, 2, 3]


def test_only_a_starter_has_a_version():
    with pytest.raises(ValueError, match="model_id 1 is not"):
        model_ids.decode_starter_version(1)
