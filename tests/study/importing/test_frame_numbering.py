"""aufeat does not number undecodable frames, whereas the program that wrote an imported file may."""

import av
import pytest

from aufeat.formats.loading import load_document
from aufeat.study.exporting.exports import export_files
from aufeat.study.importing.diagnostics import DamagedStartNotice, FrameGapNotice, ShiftedFrameNumbers
from aufeat.study.importing.options import ReviewedPolicy
from aufeat.study.importing.planning import plan_import
from tests.support.annotation_factories import make_label
from tests.support.import_helpers import list_planned_labels
from tests.support.video_encoding import encode_video, make_numbered_frames
from tests.support.workspace_helpers import add_annotations, upload_and_analyze

TABLE_IN_SECONDS = "file,code,start (s),end (s)\nlossy,12,0.32,0.4"


def make_table_in_frames(onset, offset, media_name="lossy"):
    return f"file,code,start frame,end frame\n{media_name},4,0,1\n{media_name},12,{onset},{offset}"


def write_video_with_corrupt_frame(path, corrupt_frame):
    """Write twelve keyframes, and overwrite the packet of `corrupt_frame` with zeros."""
    encode_video(path, make_numbered_frames(12), options={"g": "1", "preset": "ultrafast"})
    with av.open(path) as container:
        packet = list(container.demux(video=0))[corrupt_frame]
        packet_offset = packet.pos
        packet_size = packet.size
    with path.open("r+b") as file:
        file.seek(packet_offset)
        file.write(bytes(packet_size))
    return path


@pytest.mark.slow
def test_only_foreign_frame_numbers_after_a_corrupt_frame_are_skipped(plan_file_import, import_workspace, tmp_path):
    media_file = upload_and_analyze(import_workspace, write_video_with_corrupt_frame(tmp_path / "lossy.mp4", 5))
    assert media_file.frame_count == 11
    for table in make_table_in_frames(4, 5), "frame,AU12,input\n8,0.9,lossy.mp4":
        plan = plan_file_import(table, reviewed_policy=ReviewedPolicy.USED)
        assert not plan.has_additions
        assert plan.skipped == [ShiftedFrameNumbers("lossy.mp4", first_shifted_frame=5)]
    assert list_planned_labels(plan_file_import(make_table_in_frames(3, 4))) == [("12", 3, 4), ("4", 0, 1)]
    assert list_planned_labels(plan_file_import(TABLE_IN_SECONDS)) == [("12", 7, 8)]

    add_annotations(import_workspace, media_file.id, make_label("AU12", 7, 8))
    for format_name in "events-csv", "frames-csv":
        paths = export_files(import_workspace, format_name, tmp_path / format_name, ["lossy.mp4"])
        plan = plan_import(import_workspace, load_document(paths), {})
        assert plan.skipped == []
        assert plan.duplicate_count == 1


@pytest.mark.slow
def test_corrupt_first_frame_is_detected_although_it_leaves_no_gap(plan_file_import, import_workspace, tmp_path):
    media_file = upload_and_analyze(import_workspace, write_video_with_corrupt_frame(tmp_path / "lossy.mp4", 0))
    assert media_file.frame_count == 11
    assert plan_file_import(make_table_in_frames(3, 4)).skipped == [ShiftedFrameNumbers("lossy.mp4", 0)]
    assert plan_file_import(TABLE_IN_SECONDS).notices == [DamagedStartNotice("lossy.mp4")]


@pytest.mark.slow
def test_gap_in_an_intact_video_with_a_constant_rate_gives_a_notice(plan_file_import, import_workspace, tmp_path):
    timestamps = [*range(5), *range(6, 13)]
    path = encode_video(tmp_path / "lossy.mp4", make_numbered_frames(12), timestamps=timestamps)
    upload_and_analyze(import_workspace, path)
    plan = plan_file_import(make_table_in_frames(8, 9))
    assert list_planned_labels(plan) == [("12", 8, 9), ("4", 0, 1)]
    assert plan.notices == [FrameGapNotice("lossy.mp4", frame=5)]


@pytest.mark.parametrize("media_name", ["uneven", "ntsc"])
def test_video_with_a_variable_rate_or_no_gap_gives_no_notice(media_name, plan_file_import):
    plan = plan_file_import(make_table_in_frames(8, 9, media_name))
    assert list_planned_labels(plan) == [("12", 8, 9), ("4", 0, 1)]
    assert plan.notices == []
