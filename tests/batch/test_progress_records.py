import pytest

from aufeat.batch import progress_records
from aufeat.batch.progress_records import MAX_UNFINISHED_FRACTION, ProgressAggregator, record_progress


@pytest.fixture(autouse=True)
def unthrottled_writes(monkeypatch):
    monkeypatch.setattr(progress_records, "WRITE_INTERVAL_SECONDS", -1)


def test_chunk_ranges_add_up_and_files_are_weighted_by_size(tmp_path):
    aggregator = ProgressAggregator({0: 299, 1: 99}, tmp_path)
    for first_chunk, fraction in (0, 0.2), (4, 0.3):
        with record_progress(tmp_path, 0, first_chunk) as on_progress:
            on_progress(fraction)
    assert aggregator.compute_fraction() == pytest.approx(0.75 * 0.5 * MAX_UNFINISHED_FRACTION)
    aggregator.mark_finished(0)
    assert aggregator.compute_fraction() == 0.75
    assert not list(tmp_path.iterdir())


def test_record_that_is_being_rewritten_does_not_reduce_progress(tmp_path):
    aggregator = ProgressAggregator({0: 100}, tmp_path)
    with record_progress(tmp_path, 0) as on_progress:
        on_progress(0.5)
    fraction = aggregator.compute_fraction()
    next(tmp_path.iterdir()).write_text("")
    assert aggregator.compute_fraction() == fraction > 0


def test_callback_raises_once_the_command_has_deleted_the_directory(tmp_path):
    with pytest.raises(FileNotFoundError), record_progress(tmp_path / "deleted", 0) as on_progress:
        on_progress(0.5)
