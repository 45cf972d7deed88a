from dataclasses import replace

import pytest

from aufeat.errors import InvalidInputError
from aufeat.study.annotations import edits
from aufeat.study.annotations.edits import AnnotationChange, EditConflictError
from aufeat.study.library import coders, coding_scheme
from aufeat.study.review import review_screen
from aufeat.study.team import sessions
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID as MEDIA_ID
from tests.support.workspace_helpers import add_annotations, get_saved_frame_ranges, upload_and_analyze


def save_changes(workspace, edit_id, *before_after_pairs, coder_name="Coder A"):
    changes = [AnnotationChange(before, after) for before, after in before_after_pairs]
    edits.save_edit(workspace, edit_id, MEDIA_ID, 0, coders.get_or_create_coder_id(workspace, coder_name), changes)


def test_a_repeated_edit_is_applied_once(demo_workspace):
    label = make_label()
    save_changes(demo_workspace, "add", (None, label))
    save_changes(demo_workspace, "add", (None, label))
    save_changes(demo_workspace, "delete", (label, None))
    save_changes(demo_workspace, "add", (None, label))
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID) == ([], [])
    assert demo_workspace.fetch_value("SELECT count(*) FROM history WHERE media_id = ?", MEDIA_ID) == 2


def test_an_edit_of_a_stale_label_or_another_coders_label_changes_nothing(demo_workspace):
    label = make_label()
    extended_label = replace(label, offset=25)
    save_changes(demo_workspace, "add", (None, label))
    save_changes(demo_workspace, "first tab", (label, extended_label))
    with pytest.raises(EditConflictError):
        save_changes(demo_workspace, "second tab", (None, make_label("AU04")), (label, replace(label, offset=30)))
    with pytest.raises(EditConflictError):
        save_changes(demo_workspace, "other coder", (extended_label, None), coder_name="Coder B")
    assert get_saved_frame_ranges(demo_workspace, MEDIA_ID) == ([(10, 25)], [])


def test_adding_an_annotation_with_an_existing_id_is_a_conflict(demo_workspace):
    label = make_label()
    add_annotations(demo_workspace, MEDIA_ID, label)
    with pytest.raises(EditConflictError, match="Reload the page"):
        add_annotations(demo_workspace, MEDIA_ID, replace(label, code="AU04"))


def test_labels_of_one_code_may_overlap_only_on_opposite_sides(demo_workspace):
    labels = make_label(prefix="L"), make_label(prefix="R"), make_label(onset=21, offset=30)
    add_annotations(demo_workspace, MEDIA_ID, *labels)
    with pytest.raises(EditConflictError, match="overlap"):
        add_annotations(demo_workspace, MEDIA_ID, make_label(onset=5, offset=10))


def test_a_label_needs_a_known_code_and_frames_within_the_file(demo_workspace):
    with pytest.raises(InvalidInputError, match="last frame"):
        add_annotations(demo_workspace, MEDIA_ID, make_label(offset=600))
    with pytest.raises(InvalidInputError, match="no code"):
        add_annotations(demo_workspace, MEDIA_ID, make_label("yawn"))
    add_annotations(demo_workspace, MEDIA_ID, make_label(coding_scheme.add_custom_code(demo_workspace, " yawn ")))
    assert coding_scheme.get_active_codes(demo_workspace)[-1] == "yawn"


def test_a_label_records_its_coders_exposure(demo_workspace):
    add_annotations(demo_workspace, 1, make_label())
    user = sessions.get_or_create_user(demo_workspace, "coder  a")
    review_screen.open_review(demo_workspace, user, 1)
    add_annotations(demo_workspace, 1, make_label("AU04"))
    sql = "SELECT seen_models, seen_others FROM labels WHERE coder_id = ? ORDER BY rowid"
    assert demo_workspace.fetch_tuples(sql, user.id) == [("[]", 0), ("[0]", 1)]


@pytest.mark.slow
def test_scoring_an_image_in_two_tabs_is_a_conflict(workspace, smile_photo):
    media_id = upload_and_analyze(workspace, smile_photo).id
    add_annotations(workspace, media_id, make_label("AU12", 0, 0), make_coverage_interval(0, 0), face_revision=0)
    with pytest.raises(EditConflictError, match="scored in another tab"):
        add_annotations(workspace, media_id, make_label("AU04", 0, 0), make_coverage_interval(0, 0), face_revision=0)
