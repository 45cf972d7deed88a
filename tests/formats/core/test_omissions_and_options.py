import io
import zipfile

import numpy as np
import pytest
import xlsxwriter

from aufeat.errors import FileFormatError, InvalidInputError
from aufeat.formats.core.cell_parsing import parse_timecode
from aufeat.formats.core.tables import HeadingError, TableOptions, TextEncodingError
from aufeat.formats.core.time_units import TimeUnit, UnknownTimeUnitError
from aufeat.formats.core.timebase import Timebase
from aufeat.formats.loading import load_document
from aufeat.study.importing.presentation import PreviewTopic, describe_plan
from tests.support.import_helpers import list_planned_labels

HEADER = ["file", "code", "start (s)", "end (s)"]
HEADER_LINE = ",".join(HEADER)


def create_workbook(*sheets, edit_workbook=lambda workbook: None):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        for rows in sheets:
            worksheet = workbook.add_worksheet()
            for row_index, row in enumerate(rows):
                worksheet.write_row(row_index, 0, row)
        edit_workbook(workbook)
    return buffer.getvalue()


def test_hidden_and_unrecognized_sheets_and_unread_columns_are_named(plan_file_import):
    content = create_workbook(
        [[*HEADER, "Mood", "Unused"], ["clip", 12, 0.4, 0.8, "calm"]],
        [HEADER, ["clip", 4, 0.4, 0.8]],
        [["Tape", "Move"], ["clip", 6]],
        edit_workbook=lambda workbook: workbook.worksheets()[1].hide(),
    )
    plan = plan_file_import(content, "a.xlsx")
    assert list_planned_labels(plan) == [("12", 10, 19)]
    assert describe_plan(plan)[PreviewTopic.SKIPPED].splitlines() == [
        "a.xlsx, sheet Sheet2 (It is hidden. To import it, unhide it.)",
        "a.xlsx, sheet Sheet3 (Its headings are not recognized: “Tape”, “Move”.)",
        "a.xlsx: The column “Mood” (Not recognized, or another column is used instead.)",
    ]


def test_merged_cells_and_a_distant_cell(plan_file_import):
    def edit_workbook(workbook):
        workbook.worksheets()[0].merge_range("B3:B4", "12C")
        workbook.worksheets()[0].write("XFD900000", "stray")

    rows = [HEADER, [], ["clip", None, 0.4, 0.8], ["clip", None, 1.2, 1.6]]
    plan = plan_file_import(create_workbook(rows, edit_workbook=edit_workbook), "a.xlsx")
    assert list_planned_labels(plan) == [("12C", 10, 19), ("12C", 30, 39)]
    assert plan.document.omissions == ["a.xlsx, row 900000: The column of “stray” (It has no heading.)"]


def test_day_fractions_require_a_time_unit(plan_file_import):
    table = f"file,code,start,end\nclip,12,{0.4 / 86400},{0.8 / 86400}"
    with pytest.raises(UnknownTimeUnitError, match="fractions of a day"):
        plan_file_import(table)
    assert list_planned_labels(plan_file_import(table, time_unit=TimeUnit.DAYS)) == [("12", 10, 19)]


@pytest.mark.parametrize(("text", "expected_frame"), [("00:01:00:02", 1802), ("00:01:00;02", 1800)])
def test_timecode_follows_the_ntsc_frame_rate(text, expected_frame):
    timebase = Timebase(np.arange(2000) * 1.001 / 30)
    assert timebase.convert_timecode(parse_timecode(text)) == pytest.approx(expected_frame * 1.001 / 30)


def test_unrecognized_headings_are_listed_and_can_be_mapped(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Tape;Move;In;Out\nclip;12;1;2")
    with pytest.raises(HeadingError, match="“Tape”, “Move”, “In”, “Out”"):
        load_document([path])
    options = TableOptions(field_by_heading={"tape": "file", "Move": "code", "In": "start (s)", "Out": "end"})
    [record] = load_document([path], options=options).records
    assert (record.media_name, record.score, record.time_range) == ("clip", "12", (1, 2))


def test_text_that_is_not_utf8_requires_an_encoding(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(f"{HEADER_LINE},note\nclip,12,0,1,uśmiech", encoding="windows-1250")
    with pytest.raises(TextEncodingError, match="not UTF-8"):
        load_document([path])
    with pytest.raises(InvalidInputError, match="not a text encoding"):
        load_document([path], options=TableOptions("polish"))
    assert load_document([path], options=TableOptions("windows-1250")).records[0].note == "uśmiech"


def test_no_break_space_does_not_create_a_second_coder(plan_file_import):
    plan = plan_file_import(f"{HEADER_LINE},coder\nclip,12,0,1,Coder 1\nclip,4,0,1,Coder\xa01")
    assert describe_plan(plan)[PreviewTopic.CODERS] == "Coder 1"


def test_row_error_names_the_column(plan_file_import):
    with pytest.raises(FileFormatError, match=r"row 2: “soon” is not a number. See the column “end \(s\)”"):
        plan_file_import(f"{HEADER_LINE}\nclip,12,0,soon")


def test_zip_file_is_read_and_its_other_members_are_named(plan_file_import):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("P01/labels.csv", f"{HEADER_LINE}\nclip,12,0.4,0.8")
        archive.writestr("P02/labels.csv", f"{HEADER_LINE}\nclip,4,0.4,0.8")
        archive.writestr("clip.mp4", "")
    plan = plan_file_import(buffer.getvalue(), "export.zip")
    assert list_planned_labels(plan) == [("12", 10, 19), ("4", 10, 19)]
    assert plan.document.omissions == ["clip.mp4 (Only labels and scores are read from a zip file.)"]
