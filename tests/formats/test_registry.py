import subprocess
import sys
from types import SimpleNamespace

import pytest

from aufeat.errors import InvalidInputError
from aufeat.formats import registry
from aufeat.formats.core import protocols
from aufeat.formats.core.records import AnnotationRecord, ImportDocument
from aufeat.formats.loading import load_document
from aufeat.formats.registry import ExportContent, ExportFormat, FileFormat, InputKind
from aufeat.study.exporting.exports import export_files
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS
from tests.support.annotation_factories import make_label
from tests.support.workspace_helpers import add_annotations

READER_PROTOCOLS = {
    InputKind.TABLE: protocols.TableReader,
    InputKind.FILE: protocols.FileReader,
    InputKind.DATASET: protocols.DatasetReader,
}
WRITER_PROTOCOLS = {
    ExportContent.LABELS: protocols.AnnotationWriter,
    ExportContent.PREDICTIONS: protocols.PredictionWriter,
}


@pytest.mark.parametrize("file_format", registry.FILE_FORMATS, ids=lambda file_format: file_format.module_name)
def test_module_defines_the_functions_that_the_registry_entry_requires(file_format):
    module = file_format.load_module()
    assert file_format.input_kind or file_format.exports
    if file_format.input_kind:
        assert isinstance(module, READER_PROTOCOLS[file_format.input_kind])
    assert bool(file_format.input_suffixes) == (file_format.input_kind is InputKind.FILE)
    for export_format in file_format.exports:
        assert isinstance(module, WRITER_PROTOCOLS[export_format.content])


def test_every_external_tool_has_a_model_id():
    modules = [file_format.load_module() for file_format in registry.FILE_FORMATS]
    assert {module.TOOL_NAME for module in modules if hasattr(module, "TOOL_NAME")} == set(EXTERNAL_TOOL_MODEL_IDS)


def test_export_format_names_are_unique():
    names = [export_format.name for export_format in registry.list_export_formats()]
    assert len(set(names)) == len(names)


def test_unknown_export_format_is_rejected_with_the_choices():
    with pytest.raises(InvalidInputError, match=r"one of events-xlsx, .*, not “pdf”"):
        registry.get_export_format("pdf")


def test_registry_imports_no_format_module_or_numpy():
    script = "import sys, aufeat.formats.registry; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" not in module_names
    assert [name for name in module_names if name.startswith("aufeat.formats.")] == ["aufeat.formats.registry"]


def test_one_module_and_one_entry_add_a_format_for_import_and_export(import_workspace, tmp_path, monkeypatch):
    def write_file(path, export):
        path.write_text(export.annotation_sets[0].labels[0].code)

    def read_file(path):
        record = AnnotationRecord(location=path.name, media_name=path.stem, score=path.read_text(), time_range=None)
        return ImportDocument(["Toy"], records=[record])

    module = SimpleNamespace(read_file=read_file, write_file=write_file)
    export_format = ExportFormat("toy", ExportContent.LABELS, "Toy", ".toy")
    entry = FileFormat("annotations.toy", InputKind.FILE, input_suffixes=(".toy",), exports=(export_format,))
    monkeypatch.setitem(sys.modules, "aufeat.formats.annotations.toy", module)
    monkeypatch.setattr(registry, "FILE_FORMATS", (*registry.FILE_FORMATS, entry))
    add_annotations(import_workspace, 1, make_label("AU04"))

    [record] = load_document(export_files(import_workspace, "toy", tmp_path / "out")).records
    assert (record.location, record.score) == ("clip.toy", "AU04")
