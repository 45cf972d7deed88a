"""Helpers for tests of agreement, results and reports on the demo study."""

import uuid
from dataclasses import replace

from aufeat.study.agreement import model_validation, presentation
from aufeat.study.agreement.agreement_counts import RaterComparison, load_agreement_counts
from aufeat.study.agreement.raters import get_rater_names
from aufeat.study.agreement.reliability import compute_reliability
from aufeat.study.annotations import edits, queries
from aufeat.study.reporting import results
from aufeat.study.reporting.presentation import build_action_table
from tests.support.annotation_factories import make_coverage_interval
from tests.support.cli_helpers import invoke_command

LABELLED_DEMO_MEDIA_IDS = range(1, 7)
# The coder of the demo's imported labels.
RENDERER_CODER_ID = 1
DEMO_FRAME_COUNT = 600


def make_full_coverage(**options):
    """Return a reviewed interval over all frames of a demo clip."""
    return make_coverage_interval(0, DEMO_FRAME_COUNT - 1, **options)


def copy_labels(labels):
    """Return `labels` as if newly drawn, so that another coder can save them."""
    return [replace(label, id=uuid.uuid4().hex, origin="drawn") for label in labels]


def copy_renderer_labels(workspace, media_id):
    return copy_labels(queries.load_annotations_by_coder(workspace, media_id, 0)[RENDERER_CODER_ID].labels)


def save_user_edit(workspace, user, media_id, *, added=(), deleted=(), owner_id=None):
    """Save an edit of face 0 as the coding screen does, with its blinding checks. `owner_id` defaults to `user`."""
    changes = [edits.AnnotationChange(annotation, None) for annotation in deleted]
    changes += [edits.AnnotationChange(None, annotation) for annotation in added]
    edits.save_edit(workspace, uuid.uuid4().hex, media_id, 0, owner_id or user.id, changes, 0, user.id)


def compute_reliability_table(workspace, *rater_ids, source=None, **options):
    """Return the ReportTable of `RaterComparison(*rater_ids, **options)`."""
    comparison = RaterComparison(*rater_ids, **options)
    counts = load_agreement_counts(workspace, targets=[comparison.target], source=source)
    reliability = compute_reliability(counts, comparison)
    return presentation.build_reliability_table(reliability, counts, comparison, get_rater_names(workspace, source))


def compute_trust_table(workspace, source=None):
    counts = load_agreement_counts(workspace, source=source)
    return presentation.build_trust_table(model_validation.validate_source(workspace, counts), counts)


def get_code_row(table, code):
    """Return the row of `code` in a reliability, trust or automation bias table."""
    return table.frame.set_index("Code").loc[code]


def compute_action_values(workspace, code, source_label, heading, source=None):
    """Return the column `heading` of the results of the demo's unlabelled person, for one code and Source."""
    study_results = results.compute_results(workspace, source=source)
    frame = build_action_table(study_results.actions, study_results.source).frame
    row_mask = (frame["Code"] == code) & (frame["Source"] == source_label) & (frame["Person"] == "Demo avatar 7")
    return frame[row_mask][heading].tolist()


def import_openface_scores(workspace, directory):
    """Import OpenFace scores of the demo's unlabelled clip, which has 20 frames a second.

    OpenFace succeeds on frames 0 to 399. AU12 is C on frames 100 to 139, A on 200 to 209, and D on 300 to 319.
    AU04 has no intensity, and is present on frames 50 to 59.
    """
    au12_intensities = {
        **dict.fromkeys(range(100, 140), 2.9),
        **dict.fromkeys(range(200, 210), 1.0),
        **dict.fromkeys(range(300, 320), 4.0),
    }
    lines = ["frame, face_id, confidence, success, AU12_r, AU12_c, AU04_c"]
    for frame in range(DEMO_FRAME_COUNT):
        au12_cells = f"{au12_intensities.get(frame, 0)}, {int(frame in au12_intensities)}"
        lines.append(f"{frame + 1}, 0, 0.9, {int(frame < 400)}, {au12_cells}, {int(50 <= frame < 60)}")
    path = directory / "avatar-7.csv"
    path.write_text("\n".join(lines))
    result = invoke_command("import", path, "--yes", "--workspace", workspace.directory)
    assert result.exit_code == 0, result.output
