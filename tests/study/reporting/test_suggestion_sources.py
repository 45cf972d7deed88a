"""Reliability, results and the report with imported scores and with the colour model."""

import numpy as np
import pandas as pd
import pytest

import aufeat
from aufeat.errors import NotFoundError
from aufeat.study.agreement import consensus
from aufeat.study.agreement.agreement_counts import RaterComparison
from aufeat.study.agreement.disagreement_counts import count_disagreements_by_face
from aufeat.study.agreement.raters import MODEL_RATER_ID
from aufeat.study.experiments import au_experiment
from aufeat.study.importing import imports
from aufeat.study.library import media_files
from aufeat.study.library.coders import get_or_create_coder_id
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors.source_registry import get_source
from tests.support.agreement_helpers import (
    compute_action_values,
    compute_reliability_table,
    compute_trust_table,
    get_code_row,
    import_openface_scores,
    make_full_coverage,
)
from tests.support.annotation_factories import make_label
from tests.support.cli_helpers import invoke_command
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


def add_blind_coding(workspace):
    labels = [make_label("AU12", 110, 149), make_label("AU12", 500, 519), make_label("AU04", 50, 59)]
    add_annotations(workspace, UNLABELLED_DEMO_MEDIA_ID, *labels, make_full_coverage(), coder_name="Ann")


@pytest.fixture
def openface(demo_workspace, tmp_path):
    """The source of the scores of `import_openface_scores`, on a clip that one coder has coded blind."""
    import_openface_scores(demo_workspace, tmp_path)
    add_blind_coding(demo_workspace)
    return get_source(demo_workspace, "openface")


def test_agreement_with_imported_scores_matches_a_hand_calculation(demo_workspace, openface):
    table = compute_reliability_table(demo_workspace, None, MODEL_RATER_ID, source=openface)

    # Of the 400 frames that OpenFace scored, both mark AU12 on 30, only the coder on 10, only OpenFace on 30, and
    # neither on 330. OpenFace's event of intensity A is below the study's minimum.
    au12 = get_code_row(table, "AU12")
    assert au12["F1 by frame"] == pytest.approx(2 * 30 / (2 * 30 + 10 + 30))
    chance_agreement = (40 * 60 + 360 * 340) / 400**2
    assert au12["Kappa"] == pytest.approx((360 / 400 - chance_agreement) / (1 - chance_agreement))
    assert au12["F1 by event"] == pytest.approx(2 * 1 / (1 + 2))
    assert get_code_row(table, "AU04")["F1 by frame"] == 1
    assert np.isnan(get_code_row(table, "AU01")["F1 by frame"])
    assert table.title == "Agreement of coders with OpenFace"
    assert "1 file from 1 person (20.0 seconds of video)" in table.notes[0]
    assert "cannot tell whom that tool was trained on" in table.notes[1]

    trust_table = compute_trust_table(demo_workspace, openface)
    assert get_code_row(trust_table, "AU12")["F1, model with coders"] == pytest.approx(0.6)
    assert get_code_row(trust_table, "AU12")["Verdict"] == "too little data"
    assert get_code_row(trust_table, "AU01")["Verdict"] == "code by hand"
    assert trust_table.title == "Trust in OpenFace, by code"
    assert not any("not trained on" in note or "Retraining" in note for note in trust_table.notes)


def test_disagreements_with_imported_scores(demo_workspace, openface):
    media_file = media_files.get_media_file(demo_workspace, UNLABELLED_DEMO_MEDIA_ID)
    pair = get_or_create_coder_id(demo_workspace, "Ann"), MODEL_RATER_ID

    [face] = count_disagreements_by_face(demo_workspace, RaterComparison(None, MODEL_RATER_ID), source=openface).faces
    disagreements = consensus.list_disagreements(demo_workspace, media_file, 0, pair, openface)

    assert (face.media_id, face.pair, face.total_count) == (media_file.id, pair, len(disagreements))
    assert consensus.Disagreement("AU12", 300, 319, "presence", is_adjudicated=False) in disagreements
    assert all(disagreement.last_frame < 400 for disagreement in disagreements)


def test_results_of_imported_scores_match_a_hand_calculation(demo_workspace, openface):
    def compute_values(code, heading, source_label="OpenFace"):
        return compute_action_values(demo_workspace, code, source_label, heading, openface)

    # AU12 has a C event of 2 seconds and a D event of 1 second, in 20 scored seconds.
    expected_values = {
        "Minutes": 20 / 60,
        "Events": 2,
        "Per minute": 6,
        "Share of time": 3 / 20,
        "Mean seconds": 1.5,
        "Mean intensity": 3.5,
    }
    for heading, expected in expected_values.items():
        assert compute_values("AU12", heading) == pytest.approx([expected]), heading
    assert compute_values("AU04", "Events") == [1]
    assert compute_values("AU04", "Mean intensity") == pytest.approx([np.nan], nan_ok=True)
    assert compute_values("AU01", "Events") == []
    assert compute_values("AU12", "Events", source_label="model") == []
    assert compute_values("AU12", "Minutes", source_label="coders") == pytest.approx([0.5])


def test_report_names_imported_scores_and_leaves_the_default_report_unchanged(demo_workspace, tmp_path):
    add_blind_coding(demo_workspace)
    default_report = aufeat.report(demo_workspace.directory)
    import_openface_scores(demo_workspace, tmp_path)
    output_directory = tmp_path / "report"
    options = ["--out", output_directory, "--source", "OpenFace"]

    output = invoke_command("report", "--workspace", demo_workspace.directory, *options).stdout

    assert "Values marked “OpenFace” come, unchecked, from scores that OpenFace made outside aufeat" in output
    assert "imported for 1 file;" in output
    assert "too little blind coding to validate OpenFace." in output
    assert "starter" not in output
    assert set(pd.read_csv(output_directory / "actions.csv")["Source"]) == {"coders", "OpenFace"}
    assert set(pd.read_csv(output_directory / "trust.csv")["Model"]) == {"OpenFace"}
    assert aufeat.report(demo_workspace.directory, source="openface").methods in output
    later_default_report = aufeat.report(demo_workspace.directory)
    assert later_default_report.methods == default_report.methods
    for name, table in default_report.tables.items():
        pd.testing.assert_frame_equal(later_default_report.tables[name].frame, table.frame)


def test_undone_import_is_no_longer_a_source(demo_workspace, openface):
    imports.undo_import(demo_workspace, max(record.id for record in imports.list_imports(demo_workspace)))

    with pytest.raises(NotFoundError, match="openface"):
        aufeat.report(demo_workspace.directory, source="openface")


def test_colour_model_is_never_measured_on_people_it_was_trained_on(demo_workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(au_experiment, "MAX_PAPER_TRAINING_FRAMES", 120)
    aufeat.train_colour(demo_workspace.directory, tmp_path / "colour.npz", aus="12", keep=True)
    add_blind_coding(demo_workspace)

    def compare_with_colour_model():
        source = get_source(demo_workspace, "colour")
        return compute_reliability_table(demo_workspace, None, MODEL_RATER_ID, source=source, is_blind_only=False)

    table = compare_with_colour_model()
    assert "1 file from 1 person" in table.notes[0]
    assert "6 coded faces" in table.warning
    report = aufeat.report(demo_workspace.directory, source="colour")
    assert "Values marked “colour model”" in report.methods
    assert "include the people whom it was trained on" in report.methods
    actions = report.tables["actions"].frame
    assert actions[actions["Source"] == "colour model"]["Person"].nunique() == 7

    # Renaming a face in a training file reveals that the model was trained on the one held-out person.
    set_person_name(demo_workspace, 1, 0, "Demo avatar 7")
    table = compare_with_colour_model()
    assert table.frame.empty
    assert "7 coded faces" in table.notes[0]
