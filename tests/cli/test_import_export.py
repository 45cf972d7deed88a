import pandas as pd
import pytest
from click.testing import CliRunner

from aufeat.cli.commands import aufeat
from aufeat.formats import registry
from aufeat.study.annotations.queries import count_labels
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.workspace_helpers import add_annotations

pytestmark = pytest.mark.slow

EVENT_TABLE = "file,code,start (s),end (s)\nclip.mp4,12,0.4,0.8\nntsc.mp4,smirk,0,1\n"
OPENFACE_TABLE = "frame,success,AU09_r,AU09_c\n1,1,0,0\n2,1,3,1\n"


@pytest.fixture
def run_command(import_workspace):
    """A function that runs `aufeat` on `import_workspace`, and returns its output followed by any error message."""

    def run_aufeat(*arguments):
        result = CliRunner().invoke(aufeat, [*map(str, arguments), "--workspace", str(import_workspace.directory)])
        return result.output + str(result.exception or "")

    return run_aufeat


@pytest.fixture
def event_table_path(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(EVENT_TABLE)
    return path


@pytest.fixture
def openface_path(tmp_path):
    path = tmp_path / "clip.csv"
    path.write_text(OPENFACE_TABLE)
    return path


def test_import_suggests_an_option_for_each_unknown_name(run_command, event_table_path):
    output = run_command("import", event_table_path)
    assert '--map "code:smirk=AU12"' in output
    assert "--coder NAME" in output


def test_malformed_map_option_is_rejected(run_command, event_table_path):
    assert "not “colour:red=blue”" in run_command("import", event_table_path, "--map", "colour:red=blue")


def test_labels_are_previewed_imported_exported_and_undone(run_command, event_table_path, import_workspace, tmp_path):
    def count_all_labels():
        return count_labels(import_workspace, 1) + count_labels(import_workspace, 2)

    import_arguments = "import", event_table_path, "--coder", "A", "--map", "code:smirk=R14"
    preview = run_command(*import_arguments)
    for expected_text in "clip.mp4, ntsc.mp4", "“smirk” → R14", "seconds", "No frames", "--yes":
        assert expected_text in preview
    assert count_all_labels() == 0
    assert "--undo 1" in run_command(*import_arguments, "--yes")
    assert count_all_labels() == 2
    assert "Wrote clip.eaf, ntsc.eaf" in run_command("export", "elan", "--out", tmp_path / "out")
    assert "a.csv: 2 labels (undone)" in run_command("imports", "--undo", 1)
    assert count_all_labels() == 0


def test_export_help_lists_every_registered_format():
    help_text = "".join(CliRunner().invoke(aufeat, ["export", "--help"]).output.split())
    for export_format in registry.list_export_formats():
        assert export_format.name in help_text


def test_export_source_option_selects_an_imported_tool(run_command, openface_path, tmp_path):
    run_command("import", openface_path, "--yes")
    output = run_command("export", "predictions-csv", "--source", "openface", "--out", tmp_path / "out")
    assert "Wrote clip.csv to" in output
    assert pd.read_csv(tmp_path / "out/clip.csv").AU09_intensity[:2].tolist() == [0, 3]


def test_compare_prints_the_agreement_of_each_imported_tool(run_command, openface_path, import_workspace):
    assert "No other tool's scores have been imported" in run_command("compare")
    run_command("import", openface_path, "--yes")
    assert "OpenFace: No frame that it scored has been reviewed yet." in run_command("compare")
    add_annotations(import_workspace, 1, make_label("AU09", 0, 1), make_coverage_interval(0, 49, ["AU09"]))
    last_line = run_command("compare").splitlines()[-1]
    assert last_line.split() == ["AU09", "2", "2", "0.50", "1.00", "0.67"]


def test_import_takes_an_encoding_and_a_column_mapping(run_command, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("file,Move,start (s),end (s),coder\nclip,12,0,1,Michał", encoding="windows-1250")
    assert "add --encoding" in run_command("import", path)
    arguments = ["import", path, "--encoding", "windows-1250"]
    assert "column:HEADING=FIELD" in run_command(*arguments)
    assert "not “colour”" in run_command(*arguments, "--map", "column:Move=colour")
    assert "Michał" in run_command(*arguments, "--map", "column:Move=code")
