"""`aufeat clips` and `aufeat.classify_clips`."""

import numpy as np
import pandas as pd
import pytest

import aufeat
from aufeat.errors import AufeatError
from aufeat.formats.datasets.clip_classes import read_clip_classes
from aufeat.study.library import clip_classes, media_files
from aufeat.study.library.people import set_person_name
from aufeat.study.maintenance.startup import open_workspace
from tests.support import media_factories, workspace_helpers
from tests.support.cli_helpers import invoke_command


def read_closed_and_open_mouth(clip_number):
    """Return the frame before a demo clip's strongest AU25, and the frame at its apex."""
    events = [event for event in media_factories.read_demo_events(clip_number) if event["au"] == 25]
    event = max(events, key=lambda event: event["intensity"])
    [closed_frame] = media_factories.read_demo_frames(clip_number, event["onset"] - 1, event["onset"])
    [open_frame] = media_factories.read_demo_frames(clip_number, event["apex_start"], event["apex_start"] + 1)
    return closed_frame, open_frame


@pytest.fixture(scope="module")
def analyzed_clips_directory(tmp_path_factory):
    """A workspace in which four people chew and rest. A fifth has a clip with no class and one that is half black."""
    media_directory = tmp_path_factory.mktemp("clips")
    workspace_directory = tmp_path_factory.mktemp("study")
    for number in range(1, 6):
        closed_frame, open_frame = read_closed_and_open_mouth(number)
        chewing_frames = ([closed_frame] * 3 + [open_frame] * 3) * 4
        if number < 5:
            media_factories.write_video(media_directory / "chewing" / f"{number}c.mp4", chewing_frames)
            resting_frames = [closed_frame] * 24
        else:
            media_factories.write_video(media_directory / f"{number}c.mp4", chewing_frames)
            resting_frames = [closed_frame] * 5 + [np.zeros_like(closed_frame)] * 5
        media_factories.write_video(media_directory / "resting" / f"{number}r.mp4", resting_frames)
    assert "Added 10 files" in invoke_command("add", media_directory, "--workspace", workspace_directory).stdout
    workspace = open_workspace(workspace_directory)
    for media_file in media_files.search_media_files(workspace):
        person_number = media_file.name.rpartition("/")[2][0]
        set_person_name(workspace, media_file.id, 0, f"P{person_number}")
    workspace.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace_directory


@pytest.fixture
def clips_workspace(analyzed_clips_directory, tmp_path):
    return workspace_helpers.copy_workspace(analyzed_clips_directory, tmp_path / "study")


def test_adding_a_missing_directory_creates_no_workspace(tmp_path):
    with pytest.raises(AufeatError, match="no folder"):
        invoke_command("add", tmp_path / "recrodings", "--workspace", tmp_path / "study")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_classes_from_directories_train_a_classifier_that_predicts_a_new_clip(clips_workspace, recipe, tmp_path):
    output_path = tmp_path / "predictions.csv"
    options = ["--recipe", recipe, "--classes-from-folders", "--out", output_path]

    output = invoke_command("clips", "--workspace", clips_workspace.directory, *options).stdout

    assert "leaving one person out; 8 clips of 4 people. Left out, as they have no name or no face: 1." in output
    predictions = pd.read_csv(output_path, index_col="file")
    assert (predictions["predicted"] == predictions["class"]).sum() >= 7
    assert predictions["predicted"]["5c.mp4"] == "chewing"
    assert predictions["remark"]["resting/5r.mp4"] == "A face is in under 60% of its frames"


@pytest.mark.slow
def test_class_table_is_applied_atomically(clips_workspace, tmp_path):
    table_path = tmp_path / "classes.csv"
    valid_text = "My classes\n\nFile;Class\n1c;Chew\n2C.mp4; chew \n1r;rest\n2r;rest\n"

    table_path.write_text(valid_text + "9z;rest\n", encoding="utf-8-sig")
    with pytest.raises(AufeatError, match="row 8: “9z” is not"):
        aufeat.classify_clips(clips_workspace.directory, classes=table_path)
    assert not any(clip.assigned_class for clip in clip_classes.list_clips(clips_workspace))

    table_path.write_text(valid_text, encoding="utf-8-sig")
    result, predictions = aufeat.classify_clips(clips_workspace.directory, classes=table_path)
    assert list(result.roc_curves) == ["Chew", "rest"]
    assert np.sum(result.confusion_matrix) == 4
    assert (predictions["predicted"] != "").sum() == 9


def test_unbc_pain_ratings_are_classified_by_the_frequency_papers_rule(tmp_path):
    for name, rating in {"A/none": 0, "A/mild": 2, "A/strong": 3, "B/only": 5}.items():
        path = tmp_path / "Sequence_Labels" / "OPI" / f"{name}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"   {rating:.7e}\n")

    classes = [(clip_name, class_name) for _, clip_name, class_name in read_clip_classes(tmp_path)]

    assert classes == [("none", "no pain"), ("strong", "pain")]
