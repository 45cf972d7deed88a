"""A directory is added again after one of its files has changed."""

import shutil

import pytest

from aufeat.study.library import ingestion, media_files, people, source_changes
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.tables.library import media_table, media_usage
from tests.support.cli_helpers import invoke_command
from tests.support.video_encoding import encode_video, make_numbered_frames
from tests.support.workspace_helpers import run_queued_jobs

pytestmark = pytest.mark.slow

FRAME_COUNT = 8


@pytest.fixture
def complete_path(tmp_path):
    return encode_video(tmp_path / "complete.mkv", make_numbered_frames(FRAME_COUNT), "mpeg4", options={"g": "1"})


@pytest.fixture
def half_copied_file(workspace, complete_path, tmp_path):
    directory = tmp_path / "share"
    directory.mkdir()
    (directory / "a.mkv").write_bytes(complete_path.read_bytes()[: complete_path.stat().st_size // 2])
    ingestion.add_directory(workspace, str(directory))
    run_queued_jobs(workspace)
    [media_file] = media_files.search_media_files(workspace)
    assert media_file.frame_count < FRAME_COUNT
    return media_file


def test_changed_file_is_analyzed_again_with_its_person_and_condition(
    workspace, half_copied_file, complete_path, monkeypatch
):
    directory = str(half_copied_file.source_path.parent)
    people.set_person_name(workspace, half_copied_file.id, 0, "P1")
    media_table.set_condition(workspace, [half_copied_file.id], "pain")
    shutil.copy2(complete_path, half_copied_file.source_path)
    assert ingestion.add_directory(workspace, directory) == (0, 0, ("a.mkv",), ())
    run_queued_jobs(workspace)
    [media_file] = media_files.search_media_files(workspace)
    assert (media_file.frame_count, media_file.decode_error) == (FRAME_COUNT, None)
    assert people.get_person_names_by_face(workspace, media_file.id) == {0: "P1"}
    assert media_usage.get_condition(workspace, media_file.id) == "pain"
    assert not half_copied_file.arrays_directory.exists()
    monkeypatch.delattr(source_changes, "compute_content_hash")  # An untouched file is not hashed again.
    assert ingestion.add_directory(workspace, directory) == (0, 1, (), ())


def test_changed_file_keeps_its_labels_and_is_marked_until_the_original_returns(
    workspace, half_copied_file, complete_path, tmp_path
):
    source_path = half_copied_file.source_path
    table_path = tmp_path / "labels.csv"
    table_path.write_text("file,coder,code,onset_frame,offset_frame\na.mkv,C1,12,0,1\n")
    invoke_command("import", table_path, "--yes", "--workspace", workspace.directory)
    original_content = source_path.read_bytes()
    shutil.copy2(complete_path, source_path)
    result = invoke_command("add", source_path.parent, "--workspace", workspace.directory)
    assert result.exit_code == 1 and "a.mkv: The file has changed" in result.stderr
    media_file = media_files.get_media_file(workspace, half_copied_file.id)
    assert media_file.is_analyzed and media_file.analysis_error == source_changes.CHANGED_SOURCE_MESSAGE
    assert annotation_table.count_labels(workspace, media_file.id) == 1
    source_path.write_bytes(original_content)
    assert ingestion.add_directory(workspace, str(source_path.parent)) == (0, 1, (), ())
    assert media_files.get_media_file(workspace, media_file.id).analysis_error is None
