"""Seeded sequences of actions, after each of which the labels and figures must equal a per-frame reference."""

import random
import uuid

import numpy as np
import pytest

from aufeat.facs.intensity_bounds import compute_training_bounds
from aufeat.study.agreement.agreement_counts import ComparisonTarget, RaterComparison, load_agreement_counts
from aufeat.study.agreement.reliability import compute_reliability
from aufeat.study.annotations import edits, face_reassignment, queries
from aufeat.study.importing import imports
from aufeat.study.library import coders, coding_scheme, media_files, people
from aufeat.study.reporting.results import RaterKind, compute_results
from aufeat.study.team import assignments, progress
from tests.support.agreement_helpers import DEMO_FRAME_COUNT, LABELLED_DEMO_MEDIA_IDS
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.cli_helpers import invoke_command
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID as MEDIA_ID
from tests.support.workspace_helpers import add_annotations

CODES = ["AU04", "AU06", "AU12"]
CODER_NAMES = ["Ann", "Bo"]
BLOCK_LENGTH = 100
ROUND_COUNT = 3
NOT_REVIEWED = 9
IMPORT_OPTIONS = ("--yes", "--time-unit", "frames0")


class StudyMachine:
    """Applies each action to a workspace, and to arrays of shape (coders, frames, codes) that are the reference."""

    def __init__(self, workspace, directory, seed):
        self.workspace = workspace
        self.directory = directory
        self.random = random.Random(seed)
        self.intensities = np.zeros((len(CODER_NAMES), DEMO_FRAME_COUNT, len(CODES)), int)
        self.floors = np.full_like(self.intensities, NOT_REVIEWED)
        self.face_indices = np.zeros(DEMO_FRAME_COUNT, int)
        self.undoable_import = None
        self.coder_ids = [coders.get_or_create_member_id(workspace, name) for name in CODER_NAMES]
        for coder_id in self.coder_ids:
            assignments.assign_media_files(workspace, [MEDIA_ID], coder_id, "assisted")
        self.change_scheme()

    def choose_block(self):
        """Return a coder's index, a face's index, and a slice of frames on all of which that face is tracked."""
        start = self.random.randrange(0, DEMO_FRAME_COUNT, BLOCK_LENGTH)
        frames = slice(start + self.random.randrange(20), start + BLOCK_LENGTH - self.random.randrange(20))
        return self.random.randrange(len(CODER_NAMES)), int(self.face_indices[start]), frames

    def change_scheme(self):
        self.codes = sorted(self.random.sample(CODES, self.random.randint(2, 3)))
        self.floor = self.random.choice([1, 2])
        coding_scheme.update_coding_scheme(self.workspace, self.codes, self.floor)

    def add_label(self):
        coder, face_index, frames = self.choose_block()
        column, intensity = self.random.randrange(len(CODES)), self.random.randint(1, 3)
        if not self.intensities[coder, frames, column].any():
            label = make_label(CODES[column], frames.start, frames.stop - 1, intensity)
            add_annotations(self.workspace, MEDIA_ID, label, face_index=face_index, coder_name=CODER_NAMES[coder])
            self.intensities[coder, frames, column] = intensity
            self.undoable_import = None

    def delete_label(self):
        coder, face_index, _ = self.choose_block()
        labels = sorted(self.load_annotations(face_index)[coder].labels, key=lambda label: (label.onset, label.code))
        for label in labels[:1]:
            changes = [edits.AnnotationChange(label, None)]
            edits.save_edit(self.workspace, uuid.uuid4().hex, MEDIA_ID, face_index, self.coder_ids[coder], changes)
            self.intensities[coder, label.onset : label.offset + 1, CODES.index(label.code)] = 0
            self.undoable_import = None

    def mark_reviewed(self):
        coder, face_index, frames = self.choose_block()
        codes = self.random.sample(self.codes, self.random.randint(1, len(self.codes)))
        interval = make_coverage_interval(frames.start, frames.stop - 1, codes)
        add_annotations(self.workspace, MEDIA_ID, interval, face_index=face_index, coder_name=CODER_NAMES[coder])
        cells = coder, frames, [CODES.index(code) for code in codes]
        self.floors[cells] = np.minimum(self.floors[cells], self.floor)
        self.undoable_import = None

    def split_or_merge(self):
        later_face_index = int(self.face_indices.max())
        if later_face_index:
            face_reassignment.merge_faces(self.workspace, MEDIA_ID, 0, later_face_index)
            self.face_indices[:] = 0
        else:
            frame = self.random.randrange(BLOCK_LENGTH, DEMO_FRAME_COUNT, BLOCK_LENGTH)
            new_face_index = face_reassignment.split_face(self.workspace, MEDIA_ID, 0, frame)
            people.set_person_name(self.workspace, MEDIA_ID, new_face_index, "Demo avatar 7")
            self.face_indices[frame:] = new_face_index
        self.undoable_import = None

    def import_interval(self):
        coder, face_index, frames = self.choose_block()
        column, floor = self.random.randrange(len(CODES)), self.random.choice([1, 2])
        if (self.floors[coder, frames, column] <= floor).all():
            return
        path = self.directory / "events.csv"
        path.write_text(
            "file,face,coder,kind,code,onset_frame,offset_frame,floor\n"
            f"avatar-7.mp4,{face_index},{CODER_NAMES[coder]},reviewed,{CODES[column]},{frames.start},"
            f"{frames.stop - 1},{'AB'[floor - 1]}\n"
        )
        result = invoke_command("import", path, *IMPORT_OPTIONS, "--workspace", self.workspace.directory)
        assert result.exit_code == 0, result.output
        self.undoable_import = imports.list_imports(self.workspace)[0].id, self.floors.copy()
        self.floors[coder, frames, column] = np.minimum(self.floors[coder, frames, column], floor)

    def import_and_undo(self):
        self.import_interval()
        if self.undoable_import:
            import_id, self.floors = self.undoable_import
            imports.undo_import(self.workspace, import_id)
            self.undoable_import = None

    def load_annotations(self, face_index):
        by_coder = queries.load_annotations_by_coder(self.workspace, MEDIA_ID, face_index)
        return [by_coder.get(coder_id, queries.Annotations()) for coder_id in self.coder_ids]

    def check_labels_and_training(self, is_reviewed, is_present):
        intensities = np.zeros_like(self.intensities)
        for face_index in np.unique(self.face_indices).tolist():
            is_tracked = self.face_indices == face_index
            all_annotations = self.load_annotations(face_index)
            for coder, annotations in enumerate(all_annotations):
                for label in annotations.labels:
                    assert is_tracked[label.onset : label.offset + 1].all()
                    intensities[coder, label.onset : label.offset + 1, CODES.index(label.code)] += label.intensity
            pairs = [(annotations.labels, annotations.coverage_intervals) for annotations in all_annotations]
            bounds, _ = compute_training_bounds(pairs, None, DEMO_FRAME_COUNT, CODES, self.floor)
            expected = (is_reviewed & is_present).any(0).astype(int) - (is_reviewed & ~is_present).any(0)
            assert (bounds.get_presence_signs(self.floor) == expected * is_tracked[:, None]).all()
        assert (intensities == self.intensities).all()

    def check_figures(self):
        is_reviewed = self.floors <= self.floor
        is_present = self.intensities >= self.floor
        self.check_labels_and_training(is_reviewed, is_present)
        columns = [CODES.index(code) for code in self.codes]
        cell_count = len(set(self.face_indices)) * DEMO_FRAME_COUNT * len(columns)
        percents = [row.reviewed_percent for row in progress.list_assignment_progress(self.workspace)]
        assert percents == [100 * mask[:, columns].sum() // cell_count for mask in is_reviewed]

        counts = load_agreement_counts(self.workspace, LABELLED_DEMO_MEDIA_IDS, targets=[ComparisonTarget.CODERS])
        reliability = compute_reliability(counts, RaterComparison(is_blind_only=False))
        actions = compute_results(self.workspace, LABELLED_DEMO_MEDIA_IDS).actions
        fractions = actions[actions["rater_kind"] != RaterKind.MODEL].set_index("code")["time_fraction"]
        for code, column in zip(self.codes, columns, strict=True):
            (reviewed_a, reviewed_b), (present_a, present_b) = is_reviewed[..., column], is_present[..., column]
            shared_a, shared_b = present_a[reviewed_a & reviewed_b], present_b[reviewed_a & reviewed_b]
            marked_count = shared_a.sum() + shared_b.sum()
            expected_f1 = 2 * (shared_a & shared_b).sum() / marked_count if marked_count else np.nan
            actual_f1 = reliability.by_code[code].frame_f1.value if reliability else np.nan
            assert actual_f1 == pytest.approx(expected_f1, nan_ok=True)
            merged = np.where(reviewed_a, present_a, present_b)[reviewed_a | reviewed_b]
            assert fractions.get(code, -1) == pytest.approx(merged.mean() if len(merged) else -1)


@pytest.mark.parametrize("seed", range(2))
def test_figures_equal_the_reference_after_every_action(demo_workspace, tmp_path, seed):
    machine = StudyMachine(demo_workspace, tmp_path, seed)
    actions = [machine.add_label, machine.mark_reviewed] * 4
    actions += [machine.delete_label, machine.change_scheme, machine.split_or_merge]
    actions += [machine.import_interval, machine.import_and_undo]
    for _ in range(ROUND_COUNT):
        for action in machine.random.sample(actions, len(actions)):
            action()
            machine.check_figures()


def test_an_imported_code_changes_no_progress_and_goes_with_its_import(demo_workspace, tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("file,coder,code,onset_frame,offset_frame\navatar-1.mp4,Bo,grin,10,20\n")
    add_annotations(demo_workspace, MEDIA_ID, make_coverage_interval(0, DEMO_FRAME_COUNT - 1))
    options = [*IMPORT_OPTIONS, "--map", "code:grin=grin", "--workspace", demo_workspace.directory]

    result = invoke_command("import", path, *options)

    assert "grin" in coding_scheme.get_active_codes(demo_workspace), result.output
    assert queries.compute_reviewed_percent(demo_workspace, media_files.get_media_file(demo_workspace, MEDIA_ID)) == 100
    imports.undo_import(demo_workspace, imports.list_imports(demo_workspace)[0].id)
    assert "grin" not in coding_scheme.get_known_codes(demo_workspace)
