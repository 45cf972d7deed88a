import hashlib

import pytest

from aufeat.errors import FileFormatError, NotFoundError
from aufeat.inference.predictor_registry import PREDICTOR_LOADERS, load_predictor, load_starter
from aufeat.inference.starters import STARTERS, load_starter_rocs
from models.training.split import DATA_SPLIT
from tests.support.predictor_factories import ConstantPredictor

RELEASED_STARTER_SHA256 = {1: "2450949be837e7367e74ca0095a007923d641e49061bf024db05e9f9daa57a24"}


@pytest.mark.parametrize("version", STARTERS)
def test_released_starter_is_unchanged(version):
    digest = hashlib.sha256(STARTERS[version].model_path.read_bytes()).hexdigest()
    assert digest == RELEASED_STARTER_SHA256[version], "Studies depend on this starter. Add a new version instead."


def test_first_starter_rocs_are_from_test_people():
    assert all(set(split["development"]).isdisjoint(split["test"]) for split in DATA_SPLIT.values())
    people = {person for roc in load_starter_rocs(1)[2].values() for person in roc.people}
    assert people == set(DATA_SPLIT["avatars"]["test"])


def test_unknown_starter_version_asks_for_an_upgrade():
    with pytest.raises(NotFoundError, match=r"version 99 is needed.*Upgrade aufeat"):
        load_starter(99)


def test_file_is_loaded_by_kind(tmp_path, monkeypatch):
    path = ConstantPredictor.write_file(tmp_path / "model.npz")
    with pytest.raises(FileFormatError, match=r"kind “constant”.*linear, colour"):
        load_predictor(path, 2)
    monkeypatch.setitem(PREDICTOR_LOADERS, ConstantPredictor.KIND, ConstantPredictor.load_file)
    assert load_predictor(path, 2) == ConstantPredictor()


def test_missing_file_is_reported(tmp_path):
    with pytest.raises(NotFoundError, match="no model file"):
        load_predictor(tmp_path / "missing.npz", 2)
