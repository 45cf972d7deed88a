import shutil

import pytest

import aufeat
from aufeat.study.importing import demo
from aufeat.study.library import media_files
from aufeat.study.predictors import source_registry
from tests.support.annotation_factories import make_label
from tests.support.media_factories import read_demo_frames, write_video
from tests.support.workspace_helpers import add_annotations, run_queued_jobs, upload_and_analyze, upload_media_file


@pytest.mark.slow
def test_the_app_and_the_api_predict_the_same_probabilities(workspace, smile_video):
    media_file = upload_and_analyze(workspace, smile_video)
    prediction = source_registry.get_source(workspace).get_prediction(media_file, 0)
    expected = aufeat.analyze(smile_video).filter(like="_probability").to_numpy()
    assert prediction.predictions.probability == pytest.approx(expected, abs=2e-3)


def test_reanalysis_after_deleting_the_arrays_changes_no_label(demo_workspace, tmp_path):
    demo_rows = demo_workspace.fetch_rows("SELECT * FROM labels")
    media_file = upload_and_analyze(demo_workspace, write_video(tmp_path / "a.mp4", read_demo_frames(1, 0, 30)))
    label = make_label()
    add_annotations(demo_workspace, media_file.id, label)
    shutil.rmtree(media_file.arrays_directory)

    media_files.requeue_missing_analyses(demo_workspace)
    run_queued_jobs(demo_workspace)

    assert media_files.get_analyzed_media_file(demo_workspace, media_file.id).playback_path.exists()
    *old_rows, new_row = demo_workspace.fetch_rows("SELECT * FROM labels ORDER BY rowid")
    assert old_rows == demo_rows
    assert (new_row["id"], new_row["onset"]) == (label.id, label.onset)


def test_removing_the_demo_deletes_all_its_rows_and_files(demo_workspace):
    demo.remove_demo(demo_workspace)
    for table in "media", "labels", "people":
        assert demo_workspace.fetch_value(f"SELECT count(*) FROM {table}") == 0
    assert not list(demo_workspace.directory.glob("arrays/*"))
    assert not list(demo_workspace.directory.glob("media/*.mp4"))


def test_the_demo_is_excludable_only_beside_other_files(demo_workspace, smile_photo):
    assert media_files.get_excludable_demo_media_ids(demo_workspace) == set()
    upload_media_file(demo_workspace, smile_photo)
    assert media_files.get_excludable_demo_media_ids(demo_workspace) == set(range(1, 8))


@pytest.mark.parametrize(
    ("query", "expected_count"),
    [("émile", 1), ("ÉMILE ", 1), ("e\u0301mile  zola", 1), ("PHOTO ", 1), (" ", 1), ("emma", 0), ("%", 0)],
)
def test_search_ignores_case_spacing_and_composition(workspace, smile_photo, query, expected_count):
    upload_media_file(workspace, smile_photo, "Émile Zola")
    assert len(media_files.search_media_files(workspace, query)) == expected_count
    assert media_files.count_matching_media_files(workspace, query) == expected_count
