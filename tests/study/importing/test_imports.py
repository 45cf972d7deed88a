import hashlib
from dataclasses import replace

import pytest

from aufeat.errors import InvalidStateError
from aufeat.facs.intensity_bounds import compute_coder_bounds
from aufeat.study.annotations import edits, queries
from aufeat.study.importing.imports import apply_import, list_imports, undo_import
from aufeat.study.importing.options import NameCategory, ReviewedPolicy
from aufeat.study.library import coding_scheme
from aufeat.study.library.coders import get_coder_names
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import add_annotations

TABLE = "file,code,start (s),end (s)\nclip.mp4,12,0.4,0.8\nntsc.mp4,smirk,0,1\n"
MAP_SMIRK = {(NameCategory.CODE, "smirk"): "R14"}


def list_saved_labels(workspace):
    return workspace.fetch_tuples("SELECT code, prefix, onset FROM labels ORDER BY code")


def test_plan_with_an_unknown_name_is_not_applied(plan_file_import, import_workspace):
    with pytest.raises(InvalidStateError, match="Nothing was imported"):
        apply_import(import_workspace, plan_file_import(TABLE), "a")
    assert list_saved_labels(import_workspace) == []
    assert list(get_coder_names(import_workspace).values()) == ["Consensus"]
    assert list_imports(import_workspace) == []


def test_unknown_code_can_be_added_as_a_custom_code(plan_file_import, import_workspace):
    apply_import(import_workspace, plan_file_import(TABLE, name_mapping={(NameCategory.CODE, "smirk"): "smirk"}), "a")
    assert "smirk" in coding_scheme.get_active_codes(import_workspace)
    assert ("smirk", "", 0) in list_saved_labels(import_workspace)


def test_conflict_in_a_later_batch_rolls_back_all_batches(plan_file_import, import_workspace):
    plan = plan_file_import(TABLE, name_mapping=MAP_SMIRK)
    add_annotations(import_workspace, 2, make_label("AU14", 5, 9), coder_name="A")
    with pytest.raises(edits.EditConflictError):
        apply_import(import_workspace, plan, "a")
    assert list_saved_labels(import_workspace) == [("AU14", "", 5)]
    assert list_imports(import_workspace) == []


def test_import_is_idempotent_and_can_be_undone(plan_file_import, import_workspace):
    def import_table():
        plan = plan_file_import(TABLE, name_mapping=MAP_SMIRK, reviewed_policy=ReviewedPolicy.USED)
        return apply_import(import_workspace, plan, "a")

    add_annotations(import_workspace, 1, make_label("AU01"), coder_name="A")
    original_labels = list_saved_labels(import_workspace)
    import_id = import_table()
    assert import_table() is None
    assert len(list_saved_labels(import_workspace)) == 3
    undo_import(import_workspace, import_id)
    assert list_saved_labels(import_workspace) == original_labels
    assert import_workspace.fetch_rows("SELECT * FROM stretches") == []


@pytest.mark.parametrize(
    "table", ["file,code,start frame,end frame,kind\nclip,12,0,10,reviewed", "frame,AU12,input\n0,0.9,clip.mp4"]
)
def test_two_concurrent_plans_of_one_file_import_it_once(table, plan_file_import, import_workspace):
    first_plan = plan_file_import(table)
    second_plan = plan_file_import(table)
    assert apply_import(import_workspace, first_plan, "a")
    assert apply_import(import_workspace, second_plan, "b") is None


def test_stored_digest_has_the_format_of_earlier_releases(plan_file_import, import_workspace):
    """Undo compares this digest, so a change to its input would block the undoing of every earlier import."""
    table = "file,code,kind,start frame,end frame,note,floor\nclip,L12C,event,0,10,a,\nclip,12,reviewed,0,20,,B"
    apply_import(import_workspace, plan_file_import(table), "a")
    label_id = import_workspace.fetch_value("SELECT id FROM labels")
    interval_id = import_workspace.fetch_value("SELECT id FROM stretches")
    encoded_items = [
        f'["{label_id}", "AU12", "L", [0, 10], 3, 5, 5, [], "a", false]',
        f'["{interval_id}", "reviewed", ["AU12"], [0, 20], 2]',
    ]
    expected_digest = hashlib.sha256("".join(sorted(encoded_items)).encode()).hexdigest()
    assert import_workspace.fetch_value("SELECT state FROM import_parts") == expected_digest


def test_undo_is_refused_after_the_coder_has_edited_the_face(plan_file_import, import_workspace):
    import_id = apply_import(import_workspace, plan_file_import(TABLE, name_mapping=MAP_SMIRK), "a")
    add_annotations(import_workspace, 2, make_coverage_interval(0, 49), coder_name="A")
    with pytest.raises(InvalidStateError, match=r"ntsc\.mp4 have changed"):
        undo_import(import_workspace, import_id)
    assert len(list_saved_labels(import_workspace)) == 2
    assert not list_imports(import_workspace)[0].is_undone


def test_per_frame_intensities_are_exact_until_the_peak_is_changed(plan_file_import, import_workspace):
    apply_import(import_workspace, plan_file_import("frame,AU12\n0,1\n1,2\n2,4\n3,3\n4,0", "clip.csv"), "a")
    [annotations] = queries.load_annotations_by_coder(import_workspace, 1, 0).values()

    def compute_bounds(**label_changes):
        label = replace(annotations.labels[0], **label_changes)
        bounds = compute_coder_bounds([label], annotations.coverage_intervals, 6, ["AU12"], 2)
        return bounds.lower[:, 0].tolist(), bounds.upper[:, 0].tolist()

    assert compute_bounds() == ([1, 2, 4, 3, 0, 0], [1, 2, 4, 3, 0, 5])
    assert compute_bounds(onset=1, offset=4) == ([0, 2, 4, 3, 2, 0], [0, 2, 4, 3, 4, 5])
    assert compute_bounds(intensity=5) == ([2, 2, 5, 2, 0, 0], [5, 5, 5, 5, 0, 5])
