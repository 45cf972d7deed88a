import pytest

from aufeat.study.training import trainer


@pytest.fixture(scope="module", autouse=True)
def sparse_sampling():
    """Train on a third of the frames, which is faster and enough for these tests."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(trainer, "MIN_SAMPLE_SPACING_SECONDS", 0.3)
        yield
