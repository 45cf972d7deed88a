import os
import shutil

import pytest

from aufeat.study.library import ingestion, media_files
from aufeat.study.maintenance import integrity, messages
from aufeat.study.maintenance.integrity import FindingKind, IntegrityFinding
from aufeat.study.storage.tables.job_table import JobState
from tests.support import media_factories
from tests.support.annotation_factories import make_label
from tests.support.maintenance_helpers import dump_tables, register_dummy_model, run_command, write_dummy_file
from tests.support.workspace_helpers import add_annotations, run_queued_jobs

SQLITE_PAGE_BYTES = 4096


def add_and_analyze_directory(workspace, directory, fps=None):
    ingestion.add_directory(workspace, str(directory), fps=fps)
    run_queued_jobs(workspace)


def get_source_paths(workspace, *media_ids):
    return [media_files.get_media_file(workspace, media_id).source_path for media_id in media_ids]


def test_intact_study_passes(study):
    exit_code, output = run_command(study.directory, "check")
    assert exit_code == 0 and "files (2) and the models (1). All is well." in output


@pytest.mark.slow
def test_moved_videos_and_sequences_are_relinked_by_content_and_keep_their_labels(workspace, tmp_path):
    old_directory = tmp_path / "old"
    frames = media_factories.read_demo_frames(1, 0, 4)
    (old_directory / "take").mkdir(parents=True)
    for index in 1, 2:
        media_factories.write_image(old_directory / "take" / f"{index}.png", frames[index])
    media_factories.write_video(old_directory / "clip.mp4", frames)
    add_and_analyze_directory(workspace, old_directory, fps=25)
    add_annotations(workspace, 1, make_label(onset=0, offset=1))
    expected_labels = dump_tables(workspace)["labels"]
    new_directory = old_directory.rename(tmp_path / "new")
    (new_directory / "take").rename(new_directory / "renamed")
    (new_directory / "clip.mp4").rename(new_directory / "renamed.mp4")
    write_dummy_file(new_directory / "clip.mp4")
    add_and_analyze_directory(workspace, new_directory, fps=25)  # A lead may try this first.

    exit_code, output = run_command(workspace.directory, "check")
    assert exit_code == 1
    assert f"clip.mp4 is missing: {old_directory}" in output
    assert f"take is missing: {old_directory / 'take'}\n" in output
    assert run_command(workspace.directory, "check", "--look-in", tmp_path)[0] == 0
    expected_paths = [new_directory / "renamed.mp4", new_directory / "renamed" / "renamed.25fps"]
    assert get_source_paths(workspace, 1, 2) == expected_paths
    assert dump_tables(workspace)["labels"] == expected_labels
    assert integrity.check_integrity(workspace).errors == []

    media_factories.write_image(new_directory / "renamed" / "2.png", frames[3])
    assert "take has changed" in run_command(workspace.directory, "check", "--look-in", new_directory)[1]


@pytest.mark.slow
def test_files_that_swapped_names_are_relinked(workspace, tmp_path):
    directory = tmp_path / "share"
    path_a = write_dummy_file(directory / "a.mp4")
    path_b = write_dummy_file(directory / "b.mp4")
    add_and_analyze_directory(workspace, directory)
    content_a = path_a.read_bytes()
    path_a.write_bytes(path_b.read_bytes())
    path_b.write_bytes(content_a)
    assert integrity.check_integrity(workspace).missing_media_count == 2
    assert integrity.check_integrity(workspace, [directory]).errors == []
    assert get_source_paths(workspace, 1, 2) == [path_b, path_a]


@pytest.mark.slow
def test_file_is_not_relinked_to_the_path_of_a_file_that_stays_missing(workspace, tmp_path):
    directory = tmp_path / "share"
    path_a, path_b, path_c = (write_dummy_file(directory / name) for name in ("a.mp4", "b.mp4", "c.mp4"))
    add_and_analyze_directory(workspace, directory)
    path_b.replace(path_c)
    path_a.replace(path_b)
    assert integrity.check_integrity(workspace, [directory]).missing_media_count == 3
    assert get_source_paths(workspace, 1, 2, 3) == [path_a, path_b, path_c]


def test_modified_upload_is_reported_and_copied_back(study, tmp_path):
    [upload_path] = get_source_paths(study, 1)
    original_content = upload_path.read_bytes()
    upload_path.write_bytes(original_content[:-1] + bytes([original_content[-1] ^ 1]))
    assert "visit-0417.mp4 has changed" in run_command(study.directory, "check")[1]
    assert "There is no folder" in run_command(study.directory, "check", "--look-in", tmp_path / "absent")[1]
    assert run_command(study.directory, "check", "--look-in", tmp_path / "camera")[0] == 0
    assert upload_path.read_bytes() == original_content


@pytest.mark.slow
def test_missing_and_corrupt_model_files_are_reported_although_they_were_loaded_before(study):
    for _ in range(2):
        register_dummy_model(study, media_files.get_media_file(study, 1))
    assert integrity.check_integrity(study).errors == []
    max(study.directory.glob("models/1/*.npz")).unlink()
    os.truncate(min(study.directory.glob("models/3/*.npz")), 1000)
    exit_code, output = run_command(study.directory, "check")
    assert exit_code == 1
    assert [model_id for model_id in (1, 2, 3) if f"model {model_id} is missing or damaged" in output] == [1, 3]


def test_corrupt_database_page_is_reported_and_not_backed_up(study):
    page_number = study.fetch_value("SELECT rootpage FROM sqlite_master WHERE name = 'labels'")
    study.close()
    with study.database_path.open("r+b") as file:
        file.seek((page_number - 1) * SQLITE_PAGE_BYTES)
        file.write(b"\xff" * SQLITE_PAGE_BYTES)
    for command_name in "check", "backup":
        exit_code, output = run_command(study.directory, command_name)
        assert exit_code == 1 and "database is damaged" in output
    assert not list(study.directory.glob("backups/*"))


def test_corrupt_arrays_are_queued_for_analysis_and_orphaned_files_are_deleted(demo_workspace):
    truncated, deleted, intact = (media_files.get_media_file(demo_workspace, media_id) for media_id in (1, 2, 3))
    chunk_path = min(truncated.arrays_directory.glob("chunk-*"))
    os.truncate(chunk_path, 1000)
    shutil.rmtree(deleted.arrays_directory)
    old_temp_path = write_dummy_file(intact.arrays_directory / f".{'0' * 32}.mp4")
    os.utime(old_temp_path, (0, 0))
    recent_temp_path = write_dummy_file(intact.arrays_directory / f".{'1' * 32}.mp4")
    orphaned_path = write_dummy_file(demo_workspace.directory / "arrays" / f"{'0' * 64}-v1" / "playback.mp4")

    report = integrity.check_integrity(demo_workspace)
    assert report.errors == []
    assert set(report.repairs) == {
        IntegrityFinding(FindingKind.REQUEUED_ANALYSIS, truncated.name),
        IntegrityFinding(FindingKind.REQUEUED_ANALYSIS, deleted.name),
        IntegrityFinding(FindingKind.DELETED_ORPHANED_FILES, file_count=2),
    }
    states = [media_files.get_media_file(demo_workspace, media_id).analysis_state for media_id in (1, 2, 3)]
    assert states == [JobState.QUEUED, JobState.QUEUED, JobState.DONE]
    assert not any(path.exists() for path in (chunk_path, orphaned_path, old_temp_path))
    assert recent_temp_path.exists()


@pytest.mark.parametrize("kind", FindingKind)
def test_every_finding_kind_has_a_message(kind):
    assert messages.describe_finding(IntegrityFinding(kind))
