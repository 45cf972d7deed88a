import pytest

from aufeat.errors import FileFormatError
from aufeat.formats.loading import load_document


@pytest.mark.parametrize(
    ("filename", "content", "expected_message"),
    [
        ("a.csv", b"", "It is empty"),
        ("a.csv", b"\x00\x81\xff" * 99, "encoding is not UTF-8"),
        ("a.csv", b"file,code,start,end\n", "no labels"),
        ("a.csv", b"file,code,code,start,end\nclip,1,2,0.5,1", "Two columns"),
        ("a.csv", b"file,code,start\nclip,1,0.5", "no end"),
        ("a.csv", b"frame,time,face,tracked,AU01_probability\n0,0,0,1,0.5", "own predictions"),
        ("a.xlsx", b"not a workbook", "damaged"),
        ("a.eaf", b"<ANNOTATION_DOCUMENT", "not an ELAN file"),
        ("a.boris", b"{}", "not a BORIS project"),
        ("a.docx", b"x", "reads labels from .eaf, .boris, .boris.gz, .csv"),
    ],
)
def test_unreadable_file_is_rejected_with_the_cause(filename, content, expected_message, tmp_path):
    path = tmp_path / filename
    path.write_bytes(content)
    with pytest.raises(FileFormatError, match=expected_message):
        load_document([path])


def test_directory_skips_unrecognized_files_and_aufeat_predictions(tmp_path):
    (tmp_path / "labels.csv").write_text("file,code,start (s),end (s)\nclip,12,0,1")
    (tmp_path / "predictions.csv").write_text("frame,time,face,tracked,AU01_probability\n0,0,0,1,0.5")
    (tmp_path / "readme.txt").write_text("Terms of use")
    document = load_document([tmp_path])
    assert [record.score for record in document.records] == ["12"]
    assert document.omissions == ["predictions.csv, readme.txt (No table of labels was recognized.)"]
