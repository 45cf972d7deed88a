"""Exports of predictions and suggestions from sources other than the active model."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from aufeat.errors import InvalidInputError, NotFoundError
from aufeat.formats.loading import load_document
from aufeat.study.exporting.exports import export_files, export_for_download
from aufeat.study.importing.imports import apply_import
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import media_files
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import source_registry
from aufeat.study.team import assignments, sessions
from aufeat.study.team.blinding import BlindingError
from aufeat.utils.progress import ignore_progress
from tests.support.annotation_factories import make_label
from tests.support.import_helpers import list_unknown_names
from tests.support.workspace_helpers import add_annotations

# Its workspace has a trained colour model.
RELEASE_ARCHIVE_PATH = Path(__file__).parents[2] / "compatibility" / "release-0.1.0.tar.xz"
OPENFACE_MODEL_ID = -1
OPENFACE_CODER_NAME = "aufeat suggestions (OpenFace)"
SMILE_FRAMES = list(range(10, 20))
FAILED_FRAMES = list(range(40, 50))


@pytest.fixture
def openface_workspace(import_workspace, plan_file_import):
    """`import_workspace` with OpenFace scores of clip.mp4 only: AU12 with intensity, and AU28 without."""
    lines = ["frame,success,AU12_r,AU12_c,AU28_c"]
    for frame in range(50):
        scores = "3,1,1" if frame in SMILE_FRAMES else "0,0,0"
        lines.append(f"{frame + 1},{int(frame not in FAILED_FRAMES)},{scores}")
    apply_import(import_workspace, plan_file_import("\n".join(lines), "clip.csv"), "clip.csv")
    return import_workspace


@pytest.fixture
def colour_workspace(tmp_path):
    with tarfile.open(RELEASE_ARCHIVE_PATH) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return open_workspace(tmp_path / "release" / "workspace")


def get_seen_models_by_media_id(workspace, user):
    rows = workspace.fetch_tuples("SELECT media_id, seen_models FROM exposures WHERE coder_id = ?", user.coder_id)
    return {media_id: json.loads(seen_models) for media_id, seen_models in rows}


def test_predictions_of_an_imported_tool_have_only_the_scored_files_and_codes(openface_workspace, tmp_path):
    [path] = export_files(openface_workspace, "predictions-csv", tmp_path / "out", ["clip.mp4"], source_name="openface")
    table = pd.read_csv(path)
    assert path.name == "clip.csv"
    assert list(table.filter(like="_present")) == ["AU12_present", "AU28_present"]
    assert table.frame[table.AU12_present == 1].tolist() == SMILE_FRAMES
    assert table.frame[table.AU12_present.isna()].tolist() == FAILED_FRAMES
    assert table.frame[table.AU12_intensity == 3].tolist() == SMILE_FRAMES
    assert table.frame[table.AU28_present == 1].tolist() == SMILE_FRAMES
    assert table.filter(regex="AU28_intensity|_side").isna().all(axis=None)


@pytest.mark.parametrize("format_name", ["predictions-xlsx", "openface", "py-feat", "elan", "frames-csv"])
def test_every_kind_of_format_accepts_an_imported_tool(format_name, openface_workspace, tmp_path):
    [path] = export_files(openface_workspace, format_name, tmp_path / "out", ["clip.mp4"], True, source_name="OpenFace")
    assert path.stat().st_size


def test_suggestions_of_an_imported_tool_are_named_after_the_tool(openface_workspace, tmp_path):
    add_annotations(openface_workspace, 2, make_label("AU04", 1, 2))
    [path] = export_files(openface_workspace, "events-csv", tmp_path / "out", [], True, source_name="openface")
    assert pd.read_csv(path)[["file", "coder", "code", "onset_frame", "offset_frame", "origin"]].values.tolist() == [
        ["clip.mp4", OPENFACE_CODER_NAME, "AU12", 10, 19, "suggested"],
        ["clip.mp4", OPENFACE_CODER_NAME, "AU28", 10, 19, "suggested"],
        ["ntsc.mp4", "Coder A", "AU04", 1, 2, "drawn"],
    ]
    assert list_unknown_names(plan_import(openface_workspace, load_document([path]), {})) == [OPENFACE_CODER_NAME]


def test_named_file_without_scores_is_an_error(openface_workspace, tmp_path):
    with pytest.raises(NotFoundError, match=r"no scores from OpenFace for ntsc\.mp4"):
        export_files(openface_workspace, "py-feat", tmp_path / "out", ["clip.mp4", "ntsc.mp4"], source_name="openface")
    assert not (tmp_path / "out").exists()


def test_source_that_is_unknown_or_would_be_unused_is_an_error(openface_workspace, tmp_path):
    with pytest.raises(NotFoundError, match="openface"):
        export_files(openface_workspace, "predictions-csv", tmp_path, source_name="facereader")
    with pytest.raises(InvalidInputError, match="--suggestions"):
        export_files(openface_workspace, "elan", tmp_path, source_name="openface")


@pytest.mark.parametrize("format_name", ["predictions-csv", "events-csv"])
def test_download_records_exposure_only_to_the_chosen_source_and_scored_files(format_name, openface_workspace):
    user = sessions.get_or_create_user(openface_workspace, "Coder A")
    export_for_download(openface_workspace, user, format_name, [], True, ignore_progress, source_name="openface")
    assert get_seen_models_by_media_id(openface_workspace, user) == {1: [OPENFACE_MODEL_ID]}


def test_blind_coder_cannot_download_the_scores_of_an_imported_tool(openface_workspace):
    user = sessions.get_or_create_user(openface_workspace, "Coder A")
    assignments.assign_media_files(openface_workspace, [1], user.coder_id, "blind")
    with pytest.raises(BlindingError):
        export_for_download(
            openface_workspace, user, "openface", ["clip.mp4"], False, ignore_progress, source_name="openface"
        )
    with pytest.raises(NotFoundError, match="no scores from OpenFace"):
        export_for_download(openface_workspace, user, "openface", [], False, ignore_progress, source_name="openface")
    assert get_seen_models_by_media_id(openface_workspace, user) == {}


@pytest.mark.slow
def test_colour_model_predictions_and_suggestions_are_exported_with_exposure(colour_workspace):
    user = sessions.get_or_create_user(colour_workspace, "New coder")
    media_name, media_file = next(iter(media_files.get_media_files_by_unique_name(colour_workspace).items()))
    source = source_registry.get_source(colour_workspace, "colour")
    prediction = source.get_prediction(media_file, 0)

    def download_table(format_name):
        path = export_for_download(
            colour_workspace, user, format_name, [media_name], True, ignore_progress, source_name="colour"
        )
        return pd.read_csv(path).query("face == 0")

    frame_table = download_table("predictions-csv").query("tracked == 1")
    probabilities = frame_table[[f"{code}_probability" for code in prediction.codes]]
    assert np.allclose(probabilities, prediction.predictions.probability, atol=1e-3, equal_nan=True)

    events = download_table("events-csv").query("coder == 'aufeat suggestions (the colour model)'")
    suggestions = prediction.extract_suggestions(media_file.tracks.times)
    assert suggestions
    assert sorted(zip(events.code, events.onset_frame, strict=True)) == sorted(
        (suggestion.code, suggestion.onset) for suggestion in suggestions
    )

    [colour_model_id] = set(source.model_ids.values())
    assert colour_model_id not in source_registry.get_source(colour_workspace).model_ids.values()
    assert get_seen_models_by_media_id(colour_workspace, user) == {media_file.id: [colour_model_id]}
