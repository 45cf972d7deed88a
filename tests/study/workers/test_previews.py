import shutil

import av
import numpy as np
import pytest

from aufeat.errors import InvalidStateError
from aufeat.media.playback import write_playback_video
from aufeat.media.source import open_frame_source
from aufeat.study.annotations import face_reassignment
from aufeat.study.library import faces, ingestion, media_files
from aufeat.study.library.coders import get_or_create_coder_id
from aufeat.study.library.people import get_person_names_by_face, set_person_name
from aufeat.study.predictors import predictions
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.team import assignments, progress
from aufeat.study.training.labelled_dataset import build_labelled_dataset
from tests.support import media_factories, preview_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.video_encoding import make_numbered_frames
from tests.support.workspace_helpers import add_annotations, run_queued_jobs, upload_media_file

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    return preview_helpers.write_two_person_video(tmp_path_factory.mktemp("media") / "visit.mp4")


@pytest.fixture
def media_id(workspace, video_path, monkeypatch):
    """An uploaded video whose analysis was interrupted after its first preview, of 10 frames."""
    preview_helpers.shorten_chunks(monkeypatch)
    media_id = upload_media_file(workspace, video_path)
    preview_helpers.analyze_until_preview(workspace, media_id, 10)
    return media_id


def list_face_sides(media_file):
    """Return "left" or "right" for each face of `media_file`, in order of face index."""
    mean_xs = [
        media_file.get_face_track(index).read_rows().landmarks[..., 0].mean() for index in media_file.face_indices
    ]
    return ["right" if mean_x > preview_helpers.RIGHT_HALF_X else "left" for mean_x in mean_xs]


def read_playback_frame_numbers(media_file):
    with open_frame_source(media_file.playback_path) as source:
        return [media_factories.read_frame_number(frame.to_rgb()) for frame in source.iter_frames()]


def test_previewed_face_keeps_its_index_through_crashes_and_reanalysis(workspace, media_id):
    first_preview = media_files.get_reviewable_media_file(workspace, media_id)
    assert first_preview.is_preview
    assert list_face_sides(first_preview) == ["right"]
    assert read_playback_frame_numbers(first_preview) == list(range(10))
    assert len(predictions.predict_face(workspace, first_preview, 0, load_active_predictor(workspace)).frames) == 10
    previewed_records = first_preview.get_face_track(0).read_rows().records.tobytes()

    preview_helpers.analyze_until_preview(workspace, media_id, 40)
    second_preview = media_files.get_reviewable_media_file(workspace, media_id)
    assert list_face_sides(second_preview) == ["right", "left"]
    assert read_playback_frame_numbers(second_preview) == list(range(40))

    for _ in range(2):
        run_queued_jobs(workspace)
        media_file = media_files.get_reviewable_media_file(workspace, media_id)
        assert (media_file.is_preview, media_file.frame_count) == (False, 90)
        assert list_face_sides(media_file) == ["right", "left"]
        assert media_file.get_face_track(0).read_rows(0, 9).records.tobytes() == previewed_records
        assert predictions.find_most_neutral_frame(workspace, media_file, 1).frame >= 20
        media_files.remove_stale_previews(workspace)
        assert not second_preview.arrays_directory.exists()
        shutil.rmtree(media_file.arrays_directory)
        media_files.requeue_missing_analyses(workspace)


def test_face_0_is_the_longest_visible_if_no_preview_was_opened(workspace, media_id):
    run_queued_jobs(workspace)
    media_file = media_files.get_media_file(workspace, media_id)
    assert list_face_sides(media_file) == ["left", "right"]
    assert media_file.preview_frame_count == 10
    assert not media_file.to_preview(10).arrays_directory.exists()


def test_preview_allows_only_annotations_of_its_own_faces_and_frames(workspace, media_id):
    media_files.get_reviewable_media_file(workspace, media_id)
    media_file = media_files.get_media_file(workspace, media_id)
    add_annotations(workspace, media_id, make_label(onset=2, offset=6), make_coverage_interval(0, 9), face_revision=0)
    assert (media_file.frame_count, media_file.face_indices) == (None, [])
    assert media_files.list_analyzed_media_files(workspace) == []
    assert not build_labelled_dataset(workspace).faces
    for refused_operation in (
        lambda: add_annotations(workspace, media_id, make_coverage_interval(0, 10), face_revision=0),
        lambda: add_annotations(workspace, media_id, make_coverage_interval(0, 5), face_index=1, face_revision=0),
        lambda: media_files.get_analyzed_media_file(workspace, media_id),
        lambda: face_reassignment.split_face(workspace, media_id, 0, 5),
        lambda: face_reassignment.merge_faces(workspace, media_id, 0, 1),
        lambda: faces.set_neutral_frame(workspace, media_file, 0, 5),
    ):
        with pytest.raises(InvalidStateError, match="analysed"):
            refused_operation()


def test_analysis_fails_if_the_file_changes_after_its_preview_was_opened(workspace, video_path, tmp_path, monkeypatch):
    preview_helpers.shorten_chunks(monkeypatch)
    (tmp_path / "in").mkdir()
    source_path = shutil.copy(video_path, tmp_path / "in" / "visit.mp4")
    ingestion.add_directory(workspace, str(source_path.parent))
    [media_file] = media_files.search_media_files(workspace)
    preview_helpers.analyze_until_preview(workspace, media_file.id, 10)
    media_files.get_reviewable_media_file(workspace, media_file.id)
    media_factories.write_video(source_path, make_numbered_frames(3))
    run_queued_jobs(workspace)
    assert "has changed since work on it began" in media_files.get_media_file(workspace, media_file.id).analysis_error


def test_audio_of_a_preview_ends_with_its_last_frame(video_path, tmp_path):
    source_path = tmp_path / "with_audio.mp4"
    playback_path = tmp_path / "playback.mp4"
    with av.open(video_path) as silent_container, av.open(source_path, "w") as output_container:
        video_stream = output_container.add_stream_from_template(silent_container.streams.video[0])
        audio_stream = output_container.add_stream("aac", rate=8000, layout="mono")
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 72000), np.float32), format="fltp", layout="mono")
        samples.sample_rate = 8000
        for packet in silent_container.demux():
            if packet.size:
                packet.stream = video_stream
                output_container.mux(packet)
        output_container.mux([*audio_stream.encode(samples), *audio_stream.encode()])
    write_playback_video(source_path, playback_path, (704, 352), 1280, lambda _, rgb: rgb, max_frame_count=20)
    with av.open(playback_path) as playback_container:
        playback_audio = playback_container.streams.audio[0]
        assert playback_container.streams.video[0].frames == 20
        assert float(playback_audio.duration * playback_audio.time_base) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(("is_named_in_preview", "expected_face_index"), [(False, 1), (True, 0)])
def test_name_moves_to_the_longest_visible_face_unless_set_in_a_preview(
    workspace, media_id, is_named_in_preview, expected_face_index
):
    set_person_name(workspace, media_id, 0, "P01")
    media_files.get_reviewable_media_file(workspace, media_id)
    if is_named_in_preview:
        set_person_name(workspace, media_id, 0, "P01")
    run_queued_jobs(workspace)
    assert get_person_names_by_face(workspace, media_id) == {expected_face_index: "P01"}


def test_assignment_cannot_be_finished_before_the_analysis(workspace, media_id):
    coder_id = get_or_create_coder_id(workspace, "Coder A")
    assignments.assign_media_files(workspace, [media_id], coder_id, "blind")
    media_files.get_reviewable_media_file(workspace, media_id)
    add_annotations(workspace, media_id, make_coverage_interval(0, 0))
    assert progress.list_assignment_progress(workspace)[0].reviewed_percent == 0
    with pytest.raises(InvalidStateError, match="analysed"):
        assignments.finish_assignments(workspace, coder_id, [media_id])
