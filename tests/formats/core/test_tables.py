import io
from datetime import timedelta

import pytest
import xlsxwriter

from tests.support.import_helpers import list_planned_intervals, list_planned_labels

TABLE = "file,code,start,end,coder\nclip.mp4,12E,0.4,0.8,Zoë\nclip.mp4,6B+L14,1.2,1.6,Zoë\n"
EXPECTED_LABELS = [("12E", 10, 19), ("6B", 30, 39), ("L14", 30, 39)]
TABLE_VARIANTS = {
    "unchanged": TABLE,
    "semicolons and decimal commas": TABLE.replace(",", ";").replace("0.", "0,").replace("1.", "1,"),
    "byte-order mark": TABLE.encode("utf-8-sig"),
    "Excel's Unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "Datavyu times": TABLE.replace("0.4,0.8", "00:00:00:400,00:00:00:800").replace(
        "1.2,1.6", "0:00:01:200,0:00:01:600"
    ),
    "SMPTE timecodes": TABLE.replace("0.4,0.8", "00:00:00:10,00:00:00:20").replace("1.2,1.6", "0:00:01:05,0:00:01:15"),
    "fill-down cells": TABLE.replace("clip.mp4,6B+L14,1.2,1.6,Zoë", ",6B+L14,1.2,1.6,"),
    "qualified headings": "file,AU,Side (L/R),Intensity (A-E),start,end,Rater ID\nclip,12,,E,.4,.8,Zoë\n"
    "clip,6,,B,1.2,1.6,Zoë\nclip,14,L,,1.2,1.6,Zoë",
    "CR line endings": TABLE.replace("\n", "\r"),
    "other case": TABLE.replace("file,code,start", "FILE,Code,START").replace("12E", "au12e").replace(".mp4", ".MP4"),
    "empty rows": TABLE.replace("\n", "\n,,,,\n\n"),
    "title": "Pain study, wave 2\n\n" + TABLE,
    "spaces": TABLE.replace(",", " , "),
    "clock times": TABLE.replace(",0.", ",00:00.").replace(",1.", ",0:00:01."),
    "Windows path": TABLE.replace("clip.mp4", "D:\\study\\clip.mp4"),
    "milliseconds": "Video,AU,Onset (ms),Offset (ms),Rater\nclip,12E,400,800,Zoë\nclip,6B+L14,1200,1600,Zoë",
    "separate side and intensity": "file,AU,side,intensity,start (s),duration,coder\nclip,12,,E,.4,.4,Zoë\n"
    "clip,AU06,both,2,1.2,.4,Zoë\nclip,Dimpler,left,NA,1.2,.4,Zoë",
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_every_variant_of_a_table_gives_the_same_labels(variant, plan_file_import):
    plan = plan_file_import(TABLE_VARIANTS[variant])
    assert list_planned_labels(plan) == EXPECTED_LABELS
    assert list_planned_intervals(plan) == []
    assert plan.annotation_batches[0].coder_name == "Zoë"


def test_workbook_may_have_one_sheet_per_video_and_duration_cells(plan_file_import):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        workbook.add_worksheet("Read me").write("A1", "Coded in May")
        duration_format = workbook.add_format({"num_format": "mm:ss.00"})
        for media_name, score in ("clip", "12E"), ("ntsc", 4):
            worksheet = workbook.add_worksheet(media_name)
            worksheet.write_row("B3", ["Code", "Start", "End"])
            worksheet.write("B4", score)
            worksheet.write_row("C4", [timedelta(seconds=0.4), timedelta(seconds=0.8)], duration_format)
    plan = plan_file_import(buffer.getvalue(), "labels.xlsx")
    assert list_planned_labels(plan) == [("12E", 10, 19), ("4", 12, 23)]
