import shutil

import pytest

from aufeat.errors import AlreadyExistsError, InvalidInputError
from aufeat.study.library import ingestion, media_files, people
from tests.support.workspace_helpers import run_queued_jobs, upload_media_file


def test_a_duplicate_upload_is_rejected(workspace, smile_photo):
    upload_media_file(workspace, smile_photo)
    with pytest.raises(AlreadyExistsError, match=r"already in the library, as photo\.png"):
        upload_media_file(workspace, smile_photo)


@pytest.mark.slow
def test_a_directory_is_added_in_place_and_removal_keeps_the_original(workspace, smile_photo, tmp_path):
    directory = tmp_path / "study"
    photo_path = directory / "P01" / "photo.png"
    photo_path.parent.mkdir(parents=True)
    shutil.copy(smile_photo, photo_path)
    (photo_path.parent / "broken.mp4").write_text("not a video")
    assert ingestion.add_directory(workspace, f'"{directory}"', should_name_people_by_subdirectory=True) == (
        2,
        0,
        (),
        (),
    )
    assert ingestion.add_directory(workspace, str(directory)) == (0, 2, (), ())
    assert media_files.get_analysis_status(workspace).pending_count == 2

    run_queued_jobs(workspace)
    status = media_files.get_analysis_status(workspace)
    assert (status.total_count, status.pending_count, status.failed_count) == (2, 0, 1)
    broken_video, photo = media_files.search_media_files(workspace, "p01")
    assert "not a video that aufeat can read" in broken_video.analysis_error
    assert photo.face_indices == [0]
    assert people.get_person_names_by_face(workspace, photo.id) == {0: "P01"}

    media_files.remove_media_file(workspace, photo)
    assert photo_path.exists()
    assert not photo.arrays_directory.exists()


def test_the_name_of_an_upload_does_not_affect_its_directory(workspace, smile_photo):
    upload_path = shutil.copy(smile_photo, ingestion.start_upload(workspace, "../../x.png", 1))
    media_file = media_files.get_media_file(workspace, ingestion.finish_upload(workspace, upload_path, "../../x.png"))
    assert media_file.name == "x.png"
    assert media_file.source_path.parent == workspace.directory / "media"


@pytest.mark.parametrize(
    ("name", "size_bytes", "expected_message"), [("a.exe", 1, "not a kind of video"), ("a.mp4", 10**13, "limited to")]
)
def test_an_unsupported_or_oversized_upload_is_rejected_before_it_is_read(
    workspace, name, size_bytes, expected_message
):
    with pytest.raises(InvalidInputError, match=expected_message):
        ingestion.start_upload(workspace, name, size_bytes)
