import numpy as np
import pandas as pd
import pytest

from aufeat.errors import AufeatError
from aufeat.study.annotations import face_reassignment, queries
from aufeat.study.exporting import exports
from aufeat.study.importing import imports
from aufeat.study.importing.options import NameCategory
from aufeat.study.library.media_files import get_media_file
from aufeat.study.predictors import external_scores, source_registry
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS
from aufeat.study.predictors.source_evaluation import count_agreement_with_coders
from aufeat.study.predictors.source_registry import get_file_analysis, get_source
from aufeat.study.review.messages import format_review_warning
from aufeat.study.review.review_screen import open_review
from aufeat.study.storage.tables import setting_table
from aufeat.study.team import sessions
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.import_helpers import list_problem_messages
from tests.support.predictor_factories import make_tool_file_text

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The default load_merged_cells")]

CLIP_MEDIA_ID = 1
TWO_FACES_MEDIA_ID = 4
SECOND_FACE_MAPPING = {(NameCategory.FACE, ""): "1"}


def export_clip_table(workspace, format_name, output_directory):
    [path] = exports.export_files(workspace, format_name, output_directory, ["clip.mp4"])
    return pd.read_excel(path, engine="calamine") if path.suffix == ".xlsx" else pd.read_csv(path)


@pytest.mark.parametrize(("tool", "expected_intensity"), [("OpenFace", 3), ("py-feat", None), ("FaceReader", 3)])
def test_imported_scores_are_suggested_and_compared_with_coders(
    tool, expected_intensity, plan_file_import, import_workspace
):
    workspace = import_workspace
    text = make_tool_file_text(tool)
    import_id = imports.apply_import(workspace, plan_file_import(text, "clip.txt"), "first")
    assert imports.apply_import(workspace, plan_file_import(text, "clip.txt"), "repeated") is None
    assert queries.count_labels(workspace, CLIP_MEDIA_ID) == 0

    user = sessions.get_or_create_user(workspace, "Coder A")
    source_registry.set_preferred_source(workspace, user.coder_id, tool)
    suggestion_set = open_review(workspace, user, CLIP_MEDIA_ID).suggestion_set
    events = [(event.code, event.onset, event.offset, event.intensity) for event in suggestion_set.suggestions]
    assert events == [("AU12", 10, 19, expected_intensity)]

    label = make_label("AU12", 15, 29, model_id=suggestion_set.model_id_by_code["AU12"])
    workspace_helpers.add_annotations(workspace, CLIP_MEDIA_ID, label, make_coverage_interval(0, 49, ["AU12"]))
    assert workspace.fetch_value("SELECT seen_models FROM labels") == f"[{EXTERNAL_TOOL_MODEL_IDS[tool]}]"
    [(code, point)] = count_agreement_with_coders(workspace, get_source(workspace, tool)).items()
    assert (code, point.frame_count, point.positive_count) == ("AU12", 40, 15)
    assert (point.sensitivity, point.precision, point.f1) == pytest.approx((1 / 3, 0.5, 0.4))

    imports.undo_import(workspace, import_id)
    assert open_review(workspace, user, CLIP_MEDIA_ID).suggestion_set.source_name == ""


def test_scores_are_stale_after_a_split_until_they_are_imported_again(plan_file_import, import_workspace):
    workspace = import_workspace
    user = sessions.get_or_create_user(workspace, "Coder A")

    def list_scored_faces():
        media_file = get_media_file(workspace, CLIP_MEDIA_ID)
        source = get_source(workspace, "openface")
        return [face_index for face_index in media_file.face_indices if source.has_prediction(media_file, face_index)]

    def get_review_warning(media_id):
        return format_review_warning(open_review(workspace, user, media_id))

    text = make_tool_file_text("OpenFace")
    imports.apply_import(workspace, plan_file_import(text, "clip.csv"), "first")
    workspace_helpers.add_annotations(workspace, CLIP_MEDIA_ID, make_coverage_interval(0, 49, ["AU12"]))
    plan_before_split = plan_file_import(make_tool_file_text("py-feat"))
    face_reassignment.split_face(workspace, CLIP_MEDIA_ID, 0, 15)
    assert list_scored_faces() == []
    assert count_agreement_with_coders(workspace, get_source(workspace, "openface")) == {}
    assert external_scores.list_stale_scores(workspace) == [("OpenFace", "clip.mp4")]
    assert "from OpenFace are not shown" in get_review_warning(CLIP_MEDIA_ID)
    assert get_review_warning(2) == ""
    with pytest.raises(AufeatError, match="have just changed"):
        imports.apply_import(workspace, plan_before_split, "outdated")

    assert imports.apply_import(
        workspace, plan_file_import(text, "clip.csv", name_mapping=SECOND_FACE_MAPPING), "second"
    )
    assert list_scored_faces() == [1]
    assert external_scores.list_stale_scores(workspace) == []
    assert get_review_warning(CLIP_MEDIA_ID) == ""


def test_each_row_is_assigned_to_the_face_that_contains_it(plan_file_import, import_workspace):
    header = "frame,FaceRectX,FaceRectY,FaceRectWidth,FaceRectHeight,AU12,input\n"
    rows = [
        f"{frame},{left},100,150,150,{probability},two.mp4\n"
        for frame in range(4)
        for left, probability in ((600, 0.9), (100, 0.1))
    ]
    imports.apply_import(import_workspace, plan_file_import(header + "".join(rows)), "two faces")
    media_file = get_media_file(import_workspace, TWO_FACES_MEDIA_ID)
    analysis = get_file_analysis(import_workspace, media_file, get_source(import_workspace, "py-feat"))
    assert [face.predictions.present.sum() for face in analysis.faces] == [0, 4]


def test_user_chooses_the_face_if_the_table_has_no_positions(plan_file_import):
    table = "frame,AU12,input\n0,0.9,two.mp4"
    assert [name.category for name in plan_file_import(table).unknown_names] == [NameCategory.FACE]
    plan = plan_file_import(table, name_mapping=SECOND_FACE_MAPPING)
    assert [scores.face_index for scores in plan.external_scores] == [1]
    assert "does not say where" in list_problem_messages(plan_file_import(table + "\n0,0.1,two.mp4"))[0]


def test_openface_position_is_read_in_pixels_and_not_millimetres(plan_file_import):
    table = "frame, confidence, X_30, Y_30, x_30, y_30, AU12_r\n1, 1, 170, 190, 670, 190, 2"
    assert [scores.face_index for scores in plan_file_import(table, "two.csv").external_scores] == [1]


def test_scores_beyond_the_last_frame_are_rejected(plan_file_import):
    table = make_tool_file_text("py-feat") + "400,0.1,/x/clip.mp4"
    assert "past the file's 50 frames" in list_problem_messages(plan_file_import(table))[0]


def test_facereader_log_without_action_units_is_rejected(plan_file_import):
    with pytest.raises(AufeatError, match="no action units"):
        plan_file_import("Video Time\tHappy\n00:00:00.000\t0.1", "clip.txt")


@pytest.mark.parametrize("format_name", ["openface", "py-feat", "predictions-csv", "predictions-xlsx"])
def test_unscored_frames_are_exported_as_empty_cells(format_name, import_workspace, tmp_path, monkeypatch):
    analysis = get_file_analysis(import_workspace, get_media_file(import_workspace, CLIP_MEDIA_ID))
    values = analysis.faces[0].predictions
    unscored_cells = (slice(10, 20), analysis.codes.index("AU12"))
    values.probability[unscored_cells] = np.nan
    values.intensity[unscored_cells] = np.nan
    values.present[unscored_cells] = False
    monkeypatch.setattr(source_registry, "get_file_analysis", lambda *_: analysis)
    is_empty = export_clip_table(import_workspace, format_name, tmp_path).filter(regex="^AU12(?!_side)").isna()
    assert is_empty.size
    for column_name in is_empty:
        assert np.flatnonzero(is_empty[column_name]).tolist() == list(range(10, 20))


def test_predictions_are_exported_in_the_columns_of_external_tools(import_workspace, tmp_path):
    analysis = get_file_analysis(import_workspace, get_media_file(import_workspace, CLIP_MEDIA_ID))
    expected = analysis.faces[0].predictions[:, analysis.codes.index("AU12")]
    openface = export_clip_table(import_workspace, "openface", tmp_path)
    pyfeat = export_clip_table(import_workspace, "py-feat", tmp_path)
    workbook = export_clip_table(import_workspace, "predictions-xlsx", tmp_path)
    assert (openface.frame.tolist(), pyfeat.frame.tolist()) == (list(range(1, 51)), list(range(50)))
    assert np.allclose(openface[["AU12_r", "AU12_c"]].T, [expected.intensity, expected.present], atol=0.006)
    assert np.allclose([pyfeat.AU12, workbook.AU12_probability], expected.probability, atol=1e-4)
    assert set(pyfeat.input) == {"clip.mp4"} and set(openface.success) == {1}


@pytest.mark.parametrize(("min_intensity", "expected_spans"), [(1, [(10, 29)]), (2, [(20, 29)])])
def test_frame_below_the_minimum_intensity_is_absent(min_intensity, expected_spans, plan_file_import, import_workspace):
    workspace = import_workspace
    rows = [
        f"{frame + 1},0,{frame / 25},0.98,1,{[0.8, 1.5, 3.0, 0, 0][frame // 10]},{int(frame < 30)}"
        for frame in range(50)
    ]
    text = "\n".join(["frame,face_id,timestamp,confidence,success,AU12_r,AU12_c", *rows])
    imports.apply_import(workspace, plan_file_import(text, "clip.csv"), "scores")
    fingerprint_at_b = get_source(workspace, "openface").fingerprint
    setting_table.set_min_intensity(workspace, min_intensity)

    source = get_source(workspace, "openface")
    media_file = get_media_file(workspace, CLIP_MEDIA_ID)
    prediction = source.get_prediction(media_file, 0)
    suggestions = prediction.extract_suggestions(media_file.tracks.times)
    assert [(event.onset, event.offset) for event in suggestions] == expected_spans
    assert prediction.predictions.probability[:10, 0].tolist() == [0] * 10
    assert (source.fingerprint == fingerprint_at_b) == (min_intensity == 2)
