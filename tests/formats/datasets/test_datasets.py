"""The layouts are imitated from the data sets' descriptions, with rendered faces."""

import re
from typing import NamedTuple

import numpy as np
import pytest
from click.testing import CliRunner

from aufeat.cli.commands import aufeat
from aufeat.errors import NotFoundError
from aufeat.formats.loading import load_document
from aufeat.study.importing import imports
from aufeat.study.importing.diagnostics import ImageCountMismatch
from aufeat.study.importing.options import NameCategory
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import ingestion
from aufeat.study.library.people import get_person_names_by_face
from aufeat.study.predictors import model_registry
from tests.support import media_factories, workspace_helpers
from tests.support.import_helpers import list_planned_intervals, list_planned_labels
from tests.support.video_encoding import encode_video, make_numbered_frames

pytestmark = pytest.mark.slow

DEFAULT_CODER = {(NameCategory.CODER, ""): "A"}


class ImportedDataset(NamedTuple):
    labels: list
    intervals: list
    person_name: str
    """Of the first media file."""


@pytest.fixture
def dataset_directory(tmp_path):
    return tmp_path / "dataset"


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_frames(directory, filename_template, image_numbers):
    for image_number, rgb in zip(image_numbers, make_numbered_frames(len(image_numbers)), strict=True):
        media_factories.write_image(directory / filename_template.format(image_number), rgb, compress_level=1)


def analyze_and_plan(workspace, directory):
    document = load_document([directory])
    imports.add_recordings(workspace, plan_import(workspace, document, DEFAULT_CODER))
    workspace_helpers.run_queued_jobs(workspace)
    return plan_import(workspace, document, DEFAULT_CODER)


def import_dataset(workspace, directory):
    plan = analyze_and_plan(workspace, directory)
    assert imports.apply_import(workspace, plan, "dataset")
    person_name = get_person_names_by_face(workspace, 1)[0]
    return ImportedDataset(list_planned_labels(plan), list_planned_intervals(plan), person_name)


def test_disfa_uses_the_left_camera_and_notes_missing_videos(workspace, dataset_directory):
    write_file(dataset_directory / "Labels/SN001/SN001_au12.txt", "1,0\r\n2,1\r\n3,3\r\n4,0\r\n5,0\r\n")
    write_file(dataset_directory / "Labels/SN002/SN002_au12.txt", "1,0\n")
    with pytest.raises(NotFoundError, match="videos or frames are not in the folder"):
        load_document([dataset_directory])
    encode_video(write_file(dataset_directory / "Left/LeftVideoSN001_comp.avi"), make_numbered_frames(4), "mpeg4")
    write_file(dataset_directory / "A/RightVideoSN001_comp.avi")
    assert import_dataset(workspace, dataset_directory) == ([("12C", 1, 2)], [("AU12", 0, 3)], "DISFA SN001")
    assert workspace.fetch_value("SELECT floor FROM stretches") == 1
    assert "SN002" in load_document([dataset_directory]).notes[0]


def test_bp4d_matches_image_numbers_and_refines_occurrence_with_intensity(workspace, dataset_directory):
    write_file(dataset_directory / "AUCoding/F001_T1.csv", "0,3,4,6,99\n11,9,9,0,9\n12,9,9,1,9\n13,9,0,1,9\n")
    write_file(dataset_directory / "AU_INT/AU06/F001_T1_AU06.csv", "11,0\n12,9\n13,4\n")
    write_frames(dataset_directory / "Sequences/F001/T1", "{:04}.png", range(10, 15))
    expected_intervals = [("AU04", 3, 3), ("AU06", 1, 3)]
    assert import_dataset(workspace, dataset_directory) == ([("6D", 2, 3)], expected_intervals, "BP4D F001")


def test_unbc_is_reviewed_only_for_pain_codes_and_au43_has_no_intensity(workspace, dataset_directory):
    write_frames(dataset_directory / "Images/042-ll042/ll042t1aaaff", "ll042t1aaaff{:03}.png", range(1, 5))
    rows = (
        "   4.0000000e+00   2.0000000e+00   0.0e+00   0.0e+00\n   4.3000000e+01   1.0000000e+00   0.0e+00   0.0e+00\n"
    )
    label_directory = dataset_directory / "Frame_Labels/FACS/042-ll042/ll042t1aaaff"
    for image_number, text in (1, ""), (2, rows), (3, ""):
        write_file(label_directory / f"ll042t1aaaff{image_number:03}_facs.txt", text)
    dataset = import_dataset(workspace, dataset_directory)
    assert dataset.labels == [("43", 1, 1), ("4B", 1, 1)]
    assert dataset.person_name == "UNBC 042-ll042"
    [(reviewed_codes, *frame_range)] = dataset.intervals
    assert frame_range == [0, 2]
    assert "AU06" in reviewed_codes
    assert "AU01" not in reviewed_codes
    assert workspace.fetch_value("SELECT floor FROM stretches") == 1


def test_sequence_with_an_unreadable_image_is_skipped_and_not_shifted(workspace, dataset_directory):
    write_frames(dataset_directory / "Images/042/seq", "seq{:03}.png", range(1, 5))
    write_file(dataset_directory / "Images/042/seq/seq002.png", "not an image")
    write_file(dataset_directory / "FACS/042/seq/seq003_facs.txt", "12 3")
    plan = analyze_and_plan(workspace, dataset_directory)
    assert plan.annotation_batches == []
    [skipped] = plan.skipped
    assert isinstance(skipped, ImageCountMismatch)
    assert "seq002.png" in skipped.decode_error


def test_ckplus_uses_sequences_that_are_already_in_the_library(workspace, dataset_directory):
    write_frames(dataset_directory / "cohn-kanade-images/S005/001", "S005_001_{:08}.png", range(1, 4))
    rows = "   9.0000000e+00   4.0000000e+00\n   1.7e+01   0.0e+00\n"
    write_file(dataset_directory / "FACS/S005/001/S005_001_00000003_facs.txt", rows)
    ingestion.add_directory(workspace, str(dataset_directory), fps=30)
    expected_labels = [("17", 2, 2), ("9D", 2, 2)]
    assert import_dataset(workspace, dataset_directory) == (expected_labels, [("AU09+AU17", 2, 2)], "CK+ S005")


def test_amfed_uses_the_majority_of_coders(workspace, dataset_directory):
    rows = "Time,Smile,AU04,Unilateral_LAU12,Trackerfail\n0,0,0,0,0\n0.08,100,33.3,0,0\n0.16,66.7,0,66.7,0\n"
    write_file(dataset_directory / "AU Labels/ab12-label.csv", rows)
    encode_video(write_file(dataset_directory / "Videos - FLV/ab12.flv"), make_numbered_frames(6), "flv")
    expected_labels = [("12", 2, 3), ("L12", 4, 5)]
    expected_intervals = [("AU04", 0, 1), ("AU04", 4, 5), ("AU12", 0, 5)]
    assert import_dataset(workspace, dataset_directory) == (expected_labels, expected_intervals, "AM-FED ab12")


def test_still_image_without_a_face_does_not_block_the_others(workspace, dataset_directory):
    write_file(dataset_directory / "scores.csv", "image,person,score\n1,P1,0\n2.png,P1,12+25\nwall,P2,4")
    write_file(dataset_directory / "readme.txt", "Terms of use")
    write_frames(dataset_directory / "images", "{}.png", [1, 2])
    media_factories.write_image(dataset_directory / "images/wall.png", np.zeros((99, 99, 3), np.uint8))
    expected_labels = [("12", 0, 0), ("25", 0, 0)]
    assert import_dataset(workspace, dataset_directory) == (expected_labels, [("AU12+AU25", 0, 0)] * 2, "P1")


def write_disfa_recording(directory, clip_number):
    """Write 24 frames of a demo person, which alternate every 6 frames between no smile and a smile."""
    smiles = [event for event in media_factories.read_demo_events(clip_number) if event["au"] == 12]
    apex_frame = max(smiles, key=lambda event: event["intensity"])["apex_start"]
    neutral_frame = next(
        frame for frame in range(600) if not any(event["onset"] <= frame <= event["offset"] for event in smiles)
    )
    [neutral_image] = media_factories.read_demo_frames(clip_number, neutral_frame, neutral_frame + 1)
    [smile_image] = media_factories.read_demo_frames(clip_number, apex_frame, apex_frame + 1)
    intensities = ([0] * 6 + [4] * 6) * 2
    frames = [smile_image if intensity else neutral_image for intensity in intensities]
    encode_video(write_file(directory / f"LeftVideoSN00{clip_number}_comp.avi"), frames, "mpeg4", fps=10)
    rows = "".join(f"{frame_number},{intensity}\n" for frame_number, intensity in enumerate(intensities, 1))
    write_file(directory / f"SN00{clip_number}_au12.txt", rows)


def test_import_with_train_option_produces_a_cross_validated_model(workspace, dataset_directory):
    for clip_number in 1, 2, 3:
        write_disfa_recording(dataset_directory, clip_number)
    arguments = ["--workspace", str(workspace.directory), "import", str(dataset_directory), "--yes", "--train"]
    result = CliRunner().invoke(aufeat, arguments)
    assert result.exit_code == 0, result.exception
    assert re.search(r"AU12 .* 3 +6 +reviewed", result.stdout)
    [stored_model] = model_registry.list_stored_models(workspace).values()
    assert list(stored_model.training.codes) == ["AU12"]


def test_bp4d_plus_puts_label_1_on_image_0(dataset_directory):
    write_file(dataset_directory / "AUCoding/AU_OCC/F001_T1.csv", "0,6\n1,1\n2,0\n3,0\n")
    write_frames(dataset_directory / "2D+3D/F001/T1", "{:04}.png", range(3))
    records = load_document([dataset_directory]).records
    assert [record.time_range for record in records if record.kind == "event"] == [(0, 0)]


def test_ckplus_keeps_au44_and_names_a_number_that_is_no_code(dataset_directory):
    write_frames(dataset_directory / "images/S005/001", "S005_001_{:08}.png", range(1, 3))
    write_file(dataset_directory / "FACS/S005/001/S005_001_00000002_facs.txt", "44 0\n3 0\n")
    document = load_document([dataset_directory])
    assert {record.score for record in document.records} == {"AU44"}
    assert document.omissions == ["AU03 of CK+ (It is not a FACS code.)"]
