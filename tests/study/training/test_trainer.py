import numpy as np
import pytest

from aufeat.errors import InsufficientDataError
from aufeat.study.annotations import face_reassignment
from aufeat.study.library.media_files import get_media_file
from aufeat.study.library.people import get_person_names_by_face, set_person_name
from aufeat.study.predictors.activation import adopt_model
from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.predictors.model_registry import get_stored_model
from aufeat.study.predictors.source_registry import get_source
from aufeat.study.training.evaluation import compare_with_active_models
from aufeat.study.training.trainer import train_model
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID


def test_empty_study_cannot_be_trained_on(workspace):
    with pytest.raises(InsufficientDataError, match="too little"):
        train_model(workspace)


def test_insufficient_data_error_says_what_to_code_next(demo_workspace):
    demo_workspace.execute("DELETE FROM labels WHERE code != 'AU25' OR media_id > 2")
    with pytest.raises(InsufficientDataError, match=r"AU25 is nearest\. Find it in 1 more of your people"):
        train_model(demo_workspace)


def test_swapped_codes_are_learnt_and_only_the_adopted_code_changes(demo_workspace):
    workspace = demo_workspace
    workspace.execute("DELETE FROM labels WHERE code NOT IN ('AU15', 'AU12')")
    workspace.execute("UPDATE labels SET code = CASE code WHEN 'AU12' THEN 'AU15' ELSE 'AU12' END")
    label_rows = workspace.fetch_rows("SELECT * FROM labels")
    media_file = get_media_file(workspace, UNLABELLED_DEMO_MEDIA_ID)
    starter_prediction = get_source(workspace).get_prediction(media_file, 0)

    model_id = train_model(workspace)
    comparisons = compare_with_active_models(workspace, get_stored_model(workspace, model_id))
    [comparison] = [comparison for comparison in comparisons if comparison.code == "AU12"]
    assert comparison.is_improvement
    assert comparison.auc > comparison.active_auc + 0.2

    adopt_model(workspace, model_id, ["AU12"])
    adopted_prediction = get_source(workspace).get_prediction(media_file, 0)
    unchanged_mask = np.isclose(
        adopted_prediction.predictions.probability,
        starter_prediction.predictions.probability,
        atol=2e-4,
        equal_nan=True,
    )
    assert np.array(starter_prediction.codes)[~unchanged_mask.all(axis=0)].tolist() == ["AU12"]
    assert workspace.fetch_rows("SELECT * FROM labels") == label_rows


def test_person_is_scored_by_a_model_that_was_not_trained_on_their_labels(demo_workspace):
    workspace = demo_workspace
    workspace.execute("DELETE FROM labels WHERE code != 'AU25'")
    workspace.execute("UPDATE labels SET code = 'AU18'")
    first_model_id = train_model(workspace)
    workspace.execute("DELETE FROM labels WHERE media_id = 1")
    second_model_id = train_model(workspace)
    # With another name and face index, these are still the frames that the models were trained on.
    set_person_name(workspace, 1, face_reassignment.split_face(workspace, 1, 0, 300), "Someone else")

    def predict_held_out(model_id, media_id, face_index):
        source = HeldOutModelSource(workspace, {"AU18": model_id})
        return source.get_prediction(get_media_file(workspace, media_id), face_index)

    def are_predictions_equal(media_id, face_index):
        first, second = (
            predict_held_out(model_id, media_id, face_index) for model_id in (first_model_id, second_model_id)
        )
        column = first.codes.index("AU18")
        assert first.predictions.is_scored[:, column].any()
        first_intensity = first.predictions.intensity[:, column]
        return np.allclose(first_intensity, second.predictions.intensity[:, column], atol=0.01, equal_nan=True)

    assert are_predictions_equal(1, 0)
    assert are_predictions_equal(1, 1)
    assert not are_predictions_equal(UNLABELLED_DEMO_MEDIA_ID, 0)

    # Every fold model may have been trained on an unnamed face, or on a name that people of two folds now share.
    fold_by_person_id = {
        face.person_id: face.fold for face in get_stored_model(workspace, second_model_id).training.faces
    }
    # In the demo, each file's id equals its person's id.
    other_fold_media_id = next(key for key, fold in fold_by_person_id.items() if fold != fold_by_person_id[2])
    set_person_name(workspace, other_fold_media_id, 0, get_person_names_by_face(workspace, 2)[0])
    set_person_name(workspace, UNLABELLED_DEMO_MEDIA_ID, 0, "")
    assert predict_held_out(second_model_id, 2, 0) is None
    assert predict_held_out(second_model_id, UNLABELLED_DEMO_MEDIA_ID, 0) is None
