"""`aufeat evaluate` and `aufeat.evaluate`, on the demo's six labelled people."""

import numpy as np
import pytest

import aufeat
from aufeat.errors import InsufficientDataError, InvalidInputError
from aufeat.study.experiments import au_experiment
from aufeat.study.experiments.request import ABLATIONS
from aufeat.study.library.people import set_person_name
from tests.support import media_factories, workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.cli_helpers import invoke_command


@pytest.fixture(autouse=True)
def reduced_frame_limit(monkeypatch):
    monkeypatch.setattr(au_experiment, "MAX_FRAMES", 600)


def get_first_auc(result):
    return result.table("By AU")["AUC"][0]


def test_command_cross_validates_the_paper_recipe_by_person(demo_workspace, tmp_path):
    report_path = tmp_path / "report.html"
    options = ["--recipe", "paper", "--aus", "25", "--report", report_path]

    output = invoke_command("evaluate", "--workspace", demo_workspace.directory, *options).stdout

    assert "6-fold by person; 600 frames of 6 people" in output
    [code_row] = [line for line in output.splitlines() if "AU25" in line]
    _, _, auc, *_ = code_row.split()
    assert float(auc) > 0.75
    html = report_path.read_text(encoding="utf-8")
    assert "AU25 in the feature space" in html
    assert "<script src=" not in html


def test_each_recipe_and_ablation_runs_on_a_named_test_set(demo_workspace):
    set_person_name(demo_workspace, 2, 0, "Demo avatar 1")

    def evaluate_recipe(**options):
        return aufeat.evaluate(demo_workspace.directory, aus="25", test="avatar-1", **options)

    linear_results = [evaluate_recipe(recipe=recipe) for recipe in ("default", "starter")]
    paper_results = [evaluate_recipe(recipe="paper", ablation=ablation) for ablation in ABLATIONS]

    assert all("300 frames of 1 people" in result.notes[0] for result in [*linear_results, *paper_results])
    assert all(get_first_auc(result) > 0.9 for result in linear_results)
    assert len({str(result.feature_projection) for result in paper_results}) == len(ABLATIONS)


def test_paper_recipe_trained_on_videos_classifies_stills(demo_workspace, tmp_path):
    jaw_drops = [
        (clip_number, event)
        for clip_number in range(1, 7)
        for event in media_factories.read_demo_events(clip_number)
        if event["au"] == 26
    ]
    clip_number, jaw_drop = max(jaw_drops, key=lambda item: item[1]["intensity"])
    for name, frame_index, labels in ("open", jaw_drop["apex_start"], [make_label("AU25", 0, 0)]), ("closed", 0, []):
        [image] = media_factories.read_demo_frames(clip_number, frame_index, frame_index + 1)
        photo_path = media_factories.write_image(tmp_path / f"photo-{name}.png", image)
        media_file = workspace_helpers.upload_and_analyze(demo_workspace, photo_path, f"Demo avatar {clip_number}")
        workspace_helpers.add_annotations(demo_workspace, media_file.id, make_coverage_interval(0, 0), *labels)

    result = aufeat.evaluate(demo_workspace.directory, recipe="paper", aus="25", test="photo-")

    assert get_first_auc(result) == 1


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"recipe": "best"}, InvalidInputError, "must be one of"),
        ({"aus": "23"}, InsufficientDataError, "AU23 needs"),
        ({"test": "nobody"}, InsufficientDataError, "must match"),
    ],
)
def test_unsatisfiable_request_raises_an_error_with_the_cause(demo_workspace, options, error_type, message):
    with pytest.raises(error_type, match=message):
        aufeat.evaluate(demo_workspace.directory, **options)


def test_code_absent_from_the_test_set_is_excluded_from_the_mean(demo_workspace):
    demo_workspace.execute("DELETE FROM labels WHERE media_id = 1 AND code = 'AU04'")

    result = aufeat.evaluate(demo_workspace.directory, recipe="starter", aus="4,25", test="avatar-1")

    absent_row, present_row, mean_row = result.tables["By AU"]
    assert np.isnan([absent_row["F1"], absent_row["ICC"]]).all()
    assert mean_row["F1"] == present_row["F1"] > 0.5
