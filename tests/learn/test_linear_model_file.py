import json

import numpy as np
import pytest

from aufeat.errors import FileFormatError
from aufeat.facs.codes import STARTER_CODES
from aufeat.learn.linear_model_file import (
    FIRST_STARTER_PATH,
    load_linear_model,
    load_linear_starter,
    save_linear_model,
)
from tests.support.predictor_factories import make_second_linear_starter

INVALID_CODE_HEADER = {"format": 1, "name": "", "window": [0.7, 5], "codes": [*STARTER_CODES[:-1], "=a,b"]}


def test_round_trip_preserves_parameters_and_starter_version(tmp_path):
    model = make_second_linear_starter().replace_threshold("AU12", 2, 0.83)
    save_linear_model(model, tmp_path / "model.npz")
    loaded = load_linear_model(tmp_path / "model.npz")
    assert (loaded.get_threshold("AU12", 2), loaded.starter_version) == (0.83, 2)
    assert (loaded.scorer.weights == model.scorer.weights).all()
    assert loaded.fingerprint == model.fingerprint


def test_model_of_the_first_starter_is_written_with_the_original_keys(tmp_path):
    save_linear_model(load_linear_starter(), tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as written, np.load(FIRST_STARTER_PATH) as released:
        assert sorted(written.files) == sorted(released.files)
        assert list(json.loads(written["about"].item())) == ["format", "name", "codes", "window", "learnt_from"]


@pytest.mark.parametrize(
    ("replaced_arrays", "message"),
    [
        ({"about": np.array([{"a": "pickle"}])}, "not an aufeat model"),
        ({"about": json.dumps(INVALID_CODE_HEADER)}, "not an aufeat model"),
        ({"weights": np.zeros(3)}, "not an aufeat model"),
        ({"about": json.dumps({"format": 99})}, "newer aufeat"),
    ],
)
def test_invalid_file_is_rejected(tmp_path, replaced_arrays, message):
    with np.load(FIRST_STARTER_PATH) as arrays:
        np.savez(tmp_path / "model.npz", **dict(arrays) | replaced_arrays)
    with pytest.raises(FileFormatError, match=message):
        load_linear_model(tmp_path / "model.npz")
