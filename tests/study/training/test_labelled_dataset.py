import shutil

from aufeat.study.library import media_files
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors.held_out import HeldOutModelSource
from aufeat.study.training import evaluation
from aufeat.study.training.labelled_dataset import build_labelled_dataset
from aufeat.study.training.messages import describe_dataset


def test_unnamed_face_is_excluded(demo_workspace):
    set_person_name(demo_workspace, 1, 0, "")
    dataset = build_labelled_dataset(demo_workspace)
    assert (len(dataset.faces), dataset.unnamed_file_names) == (5, ["avatar-1.mp4"])


def test_file_whose_arrays_were_deleted_is_excluded_until_it_is_analyzed_again(demo_workspace):
    set_person_name(demo_workspace, 2, 0, "Demo avatar 1")
    shutil.rmtree(media_files.get_media_file(demo_workspace, 1).arrays_directory)
    media_files.requeue_missing_analyses(demo_workspace)
    assert len(evaluation.get_labelled_dataset(demo_workspace).faces) == 5
    assert HeldOutModelSource(demo_workspace).get_prediction(media_files.get_media_file(demo_workspace, 2), 0)


def test_roc_is_the_starters_until_the_studys_labels_are_sufficient(workspace, demo_workspace):
    starter_evaluation = evaluation.get_active_rocs(workspace)["AU12"]
    assert (starter_evaluation.is_from_study_labels, len(starter_evaluation.roc.people)) == (False, 8)
    study_evaluation = evaluation.get_active_rocs(demo_workspace)["AU12"]
    assert (study_evaluation.is_from_study_labels, len(study_evaluation.roc.people)) == (True, 6)
    assert "demo" in describe_dataset(study_evaluation.dataset)
