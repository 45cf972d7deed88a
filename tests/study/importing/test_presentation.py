import pytest

from aufeat.study.importing import diagnostics
from aufeat.study.importing.options import SKIP_TARGET, NameCategory, ReviewedPolicy
from aufeat.study.importing.presentation import PreviewTopic, describe_plan, describe_skipped_data


def test_preview_lists_names_coverage_and_additions(plan_file_import):
    table = "file,code,start (s),end (s)\nclip,12,0.4,2.3\nclip,smirk,0,1\nclip,yawn,0,1"
    name_mapping = {(NameCategory.CODE, "smirk"): "R14", (NameCategory.CODE, "yawn"): SKIP_TARGET}
    plan = plan_file_import(table, name_mapping=name_mapping, reviewed_policy=ReviewedPolicy.USED)
    assert describe_plan(plan) == {
        PreviewTopic.FORMAT: "table of events",
        PreviewTopic.TIME_UNITS: "seconds",
        PreviewTopic.MEDIA_FILES: "“clip” → clip.mp4",
        PreviewTopic.CODERS: "A",
        PreviewTopic.CODES: "AU12, “smirk” → R14, “yawn” → left out",
        PreviewTopic.FACES: "face 0",
        PreviewTopic.REVIEWED: "clip.mp4, face 0, A: frames 0 to 49 for AU12 AU14",
        PreviewTopic.ADDITIONS: "2 labels, 1 stretch",
        PreviewTopic.SKIPPED: "The end of labels.csv, row 2 (It now ends on the last frame of clip.mp4.)",
    }


@pytest.mark.parametrize(
    ("skipped", "expected_text"),
    [
        (diagnostics.UnusableMediaFile("a.mp4", None), "a.mp4 (No face was found.)"),
        (diagnostics.ImageCountMismatch("a", "2.png is unreadable."), "a (2.png is unreadable. Repair the folder"),
        (diagnostics.ShiftedFrameNumbers("a.mp4", 5), "before its frame 5"),
        (diagnostics.ShiftedFrameNumbers("a.mp4", 5), "or import times in seconds.)"),
        (diagnostics.ShiftedFrameNumbers("a.mp4", 0), "copy of the video.)"),
        (diagnostics.TruncatedMediaFile("a.mp4", "Cut off."), "The end of a.mp4 (Cut off.)"),
        (diagnostics.RecordAfterEnd("a.csv, row 2", "a.mp4"), "a.csv, row 2 (It has frames after the end of a.mp4.)"),
        (diagnostics.UnusedNeutralScores("a.mp4", 0, "A"), "Neutral scores of a.mp4, face 0, A"),
        (diagnostics.OneSidedAbsence("a.mp4", 0, "A", "AU12", "L"), "AU12 absent on side L of a.mp4"),
        (diagnostics.ConflictingDuplicate("a.csv, row 2", "12"), "a.csv, row 2 (Its 12 is already there"),
    ],
)
def test_skipped_data_is_described_with_the_reason(skipped, expected_text):
    assert expected_text in describe_skipped_data(skipped)


def test_notices_appear_in_the_notes(plan_file_import):
    plan = plan_file_import("file,code,start (s),end (s)\nclip,12,0,1")
    plan.notices = [diagnostics.FrameGapNotice("a.mp4", 5), diagnostics.DamagedStartNotice("b.mp4")]
    gap_note, start_note = describe_plan(plan)[PreviewTopic.NOTES].splitlines()
    assert gap_note.startswith("a.mp4 skips some time before frame 5")
    assert start_note.startswith("The start of b.mp4 may be damaged")


def test_preview_counts_the_frames_that_a_tool_leaves_unscored(plan_file_import):
    rows = "".join(f"{frame},1,3,1\n" for frame in range(1, 21))
    preview = describe_plan(plan_file_import("frame,success,AU12_r,AU12_c\n" + rows, "clip.csv"))
    assert preview[PreviewTopic.ADDITIONS] == "OpenFace scores for 1 face"
    assert preview[PreviewTopic.NOTES].startswith("OpenFace has no score for 30 of the 50 frames")
