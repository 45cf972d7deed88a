from dataclasses import replace

import pytest

from aufeat.errors import InvalidInputError, InvalidStateError
from aufeat.study.annotations import auto_consensus, edits, queries
from aufeat.study.annotations.edits import AnnotationChange, EditConflictError
from aufeat.study.annotations.face_reassignment import find_successor_face, merge_faces, split_face, undo_face_operation
from aufeat.study.library import coders, faces, media_files, people
from aufeat.study.predictors import source_registry
from aufeat.study.review import review_screen
from aufeat.study.team import sessions
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.media_factories import compose_frame, read_demo_frames, write_video
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID as MEDIA_ID
from tests.support.workspace_helpers import add_annotations, get_saved_frame_ranges, upload_and_analyze


def get_tracked_frames(workspace):
    """Return the frames of each face's feature rows."""
    media_file = media_files.get_media_file(workspace, MEDIA_ID)
    return [media_file.get_face_track(index).read_rows().frame_indices.tolist() for index in media_file.face_indices]


def test_annotations_follow_their_frames_through_a_split_and_a_merge(demo_workspace):
    labels = make_label(onset=10, offset=20), make_label(onset=90, offset=110), make_label(onset=400, offset=420)
    add_annotations(demo_workspace, MEDIA_ID, *labels, make_coverage_interval(0, 500))

    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    assert get_tracked_frames(demo_workspace) == [list(range(100)), list(range(100, 600))]
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID) == ([(10, 20), (90, 99)], [(0, 99)])
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID, new_face_index) == ([(100, 110), (400, 420)], [(100, 500)])

    merge_faces(demo_workspace, MEDIA_ID, new_face_index, 0)
    assert get_tracked_frames(demo_workspace) == [list(range(600))]
    label_ranges, coverage_ranges = get_saved_frame_ranges(demo_workspace, MEDIA_ID)
    assert label_ranges == [(10, 20), (90, 110), (400, 420)]
    assert coverage_ranges == [(0, 500)]
    assert media_files.get_media_file(demo_workspace, MEDIA_ID).face_reassignments == ((0, 100, 1), (1, 0, 0))


def test_a_merge_does_not_extend_coverage_to_the_other_faces_frames(demo_workspace):
    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    add_annotations(demo_workspace, MEDIA_ID, make_coverage_interval(0, 599))
    merge_faces(demo_workspace, MEDIA_ID, new_face_index, 0)
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID) == ([], [(0, 99)])


def test_a_split_preserves_provenance_and_rejects_edits_of_the_previous_revision(demo_workspace):
    add_annotations(demo_workspace, MEDIA_ID, make_label(onset=400, offset=420))
    provenance_sql = "SELECT seen_models, saved_at FROM labels WHERE media_id = ?"
    expected_provenance = demo_workspace.fetch_rows(provenance_sql, MEDIA_ID)
    review_screen.open_review(demo_workspace, sessions.get_or_create_user(demo_workspace, "Coder A"), MEDIA_ID)
    split_face(demo_workspace, MEDIA_ID, 0, 100)
    assert demo_workspace.fetch_rows(provenance_sql, MEDIA_ID) == expected_provenance
    with pytest.raises(EditConflictError, match="split or merged"):
        add_annotations(demo_workspace, MEDIA_ID, make_label(onset=500, offset=510), face_revision=0)


def read_face_state(workspace):
    """Return every stored column of the file's annotations and faces, and each face's tracked frames."""
    queries = [f"SELECT * FROM {table} WHERE media_id = ? ORDER BY id" for table in ("labels", "stretches")]
    queries.append("SELECT face, person_id, neutral_frame FROM faces WHERE media_id = ? ORDER BY face")
    return [workspace.fetch_tuples(sql, MEDIA_ID) for sql in queries], get_tracked_frames(workspace)


def test_the_neutral_mark_follows_its_frame_and_undoing_a_split_restores_everything(demo_workspace):
    add_annotations(
        demo_workspace,
        MEDIA_ID,
        make_label("AU12", 90, 110, 4, apex_start=92, apex_end=95),
        make_coverage_interval(0, 500),
    )
    faces.set_neutral_frame(demo_workspace, media_files.get_media_file(demo_workspace, MEDIA_ID), 0, 300)
    expected_state = read_face_state(demo_workspace)
    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    assert faces.find_marked_neutral_frame(demo_workspace, MEDIA_ID, 0) is None
    assert faces.find_marked_neutral_frame(demo_workspace, MEDIA_ID, new_face_index).frame == 300
    media_file = media_files.get_media_file(demo_workspace, MEDIA_ID)
    assert [find_successor_face(media_file, 0, 0, frame) for frame in (99, 100)] == [0, new_face_index]

    undo_face_operation(demo_workspace, MEDIA_ID)
    assert read_face_state(demo_workspace) == expected_state
    with pytest.raises(InvalidStateError, match="no split or merge"):
        undo_face_operation(demo_workspace, MEDIA_ID)


def test_a_merge_trims_unscorable_labels_and_can_be_undone_after_later_edits(demo_workspace):
    middle_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    last_index = split_face(demo_workspace, MEDIA_ID, middle_index, 400)
    merge_faces(demo_workspace, MEDIA_ID, last_index, 0)
    add_annotations(demo_workspace, MEDIA_ID, make_label("AU74", 90, 399, None), make_coverage_interval(0, 599))
    add_annotations(demo_workspace, MEDIA_ID, make_label(onset=200, offset=220), face_index=middle_index)
    expected_state = read_face_state(demo_workspace)
    merge_faces(demo_workspace, MEDIA_ID, middle_index, 0)
    assert sorted(get_saved_frame_ranges(demo_workspace, MEDIA_ID)[0]) == [(90, 99), (200, 220)]
    undo_face_operation(demo_workspace, MEDIA_ID)
    assert read_face_state(demo_workspace) == expected_state

    add_annotations(demo_workspace, MEDIA_ID, make_label(onset=450, offset=460))
    undo_face_operation(demo_workspace, MEDIA_ID)
    assert get_tracked_frames(demo_workspace) == [list(range(100)), list(range(100, 400)), list(range(400, 600))]
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID, last_index) == ([(450, 460)], [(400, 599)])


def test_faces_with_different_names_cannot_be_merged(demo_workspace):
    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    people.set_person_name(demo_workspace, MEDIA_ID, new_face_index, "Someone else")
    with pytest.raises(InvalidInputError, match="one name"):
        merge_faces(demo_workspace, MEDIA_ID, new_face_index, 0)


def test_a_split_is_not_undone_once_its_faces_have_different_names(demo_workspace):
    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    people.set_person_name(demo_workspace, MEDIA_ID, new_face_index, "Someone else")
    with pytest.raises(InvalidInputError, match="one name"):
        undo_face_operation(demo_workspace, MEDIA_ID)


def test_undo_names_the_ignored_face_that_prevents_it(demo_workspace):
    new_face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    faces.set_face_ignored(demo_workspace, MEDIA_ID, new_face_index, is_ignored=True)
    with pytest.raises(InvalidStateError, match="Face 1 is ignored"):
        undo_face_operation(demo_workspace, MEDIA_ID)


def test_undoing_a_merge_keeps_a_target_label_that_spans_the_other_faces_frames(demo_workspace):
    middle_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    merge_faces(demo_workspace, MEDIA_ID, split_face(demo_workspace, MEDIA_ID, middle_index, 400), 0)
    add_annotations(demo_workspace, MEDIA_ID, make_label(onset=90, offset=410))
    merge_faces(demo_workspace, MEDIA_ID, middle_index, 0)
    undo_face_operation(demo_workspace, MEDIA_ID)
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID) == ([(90, 410)], [])
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID, middle_index) == ([], [])


def test_automatic_consensus_is_still_invalidated_after_a_split(demo_workspace):
    label = make_label(onset=200, offset=220)
    add_annotations(demo_workspace, MEDIA_ID, label)
    agreed = AnnotationChange(None, replace(label, id=auto_consensus.generate_auto_consensus_id()))
    edits.save_edit(demo_workspace, "agree", MEDIA_ID, 0, coders.CONSENSUS_CODER_ID, [agreed])
    face_index = split_face(demo_workspace, MEDIA_ID, 0, 100)
    coder_id = coders.get_or_create_coder_id(demo_workspace, "Coder A")
    [moved_label] = queries.load_annotations_by_coder(demo_workspace, MEDIA_ID, face_index)[coder_id].labels
    edits.save_edit(demo_workspace, "delete", MEDIA_ID, face_index, coder_id, [AnnotationChange(moved_label, None)])
    assert queries.get_annotating_coder_ids(demo_workspace, MEDIA_ID, face_index) == set()


@pytest.mark.slow
def test_faces_on_the_same_frame_cannot_be_merged_but_one_can_be_ignored(workspace, tmp_path):
    frame = compose_frame((read_demo_frames(1, 0, 1)[0], 0), (read_demo_frames(3, 0, 1)[0], 600))
    media_id = upload_and_analyze(workspace, write_video(tmp_path / "two.mp4", [frame] * 25)).id
    add_annotations(workspace, media_id, make_label(), face_index=1)
    with pytest.raises(InvalidInputError, match="two people"):
        merge_faces(workspace, media_id, 1, 0)
    faces.set_face_ignored(workspace, media_id, 1, is_ignored=True)
    analysis = source_registry.get_file_analysis(workspace, media_files.get_media_file(workspace, media_id))
    assert [prediction.face_index for prediction in analysis.faces] == [0]
    assert get_saved_frame_ranges(workspace, media_id, 1) == ([(10, 20)], [])
