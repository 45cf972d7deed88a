import csv
import re
import shutil
import zipfile
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from aufeat.formats.annotations import elan_writer
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.records import SUGGESTIONS_CODER_NAME
from aufeat.formats.loading import load_document
from aufeat.media.source import open_frame_source
from aufeat.study.exporting.annotation_sets import create_exported_media
from aufeat.study.exporting.exports import IncompleteExportError, export_files
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import media_files
from tests.support import media_factories
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.import_helpers import list_unknown_names
from tests.support.workspace_helpers import add_annotations, upload_and_analyze

FORMULA_NOTE = "=SUM(A1)"


@pytest.fixture
def coded_workspace(import_workspace):
    """`import_workspace` with four labels and three coverage intervals, on three media files."""
    add_annotations(
        import_workspace,
        1,
        make_label("AU12", 5, 20, note=FORMULA_NOTE, prefix="L"),
        make_label("AU12", 10, 30, note="<b>", prefix="R"),
        make_coverage_interval(0, 40),
        make_coverage_interval(30, 45, ["AU01"]),
    )
    add_annotations(import_workspace, 4, make_label("hand on face", 1, 2), face_index=1, coder_name="Coder B")
    add_annotations(import_workspace, 5, make_label("AU06", 0, 0), make_coverage_interval(0, 0))
    return import_workspace


@pytest.mark.parametrize("format_name", ["events-csv", "events-xlsx", "elan", "boris", "boris-project"])
def test_importing_an_export_into_the_same_study_adds_nothing(format_name, coded_workspace, tmp_path):
    export_files(coded_workspace, format_name, tmp_path / "out")
    plan = plan_import(coded_workspace, load_document([tmp_path / "out"]), {})
    assert plan.is_ready
    assert plan.annotation_batches == []
    assert plan.duplicate_count == 7


def test_importing_a_frame_table_with_merged_events_into_the_same_study_adds_nothing(coded_workspace, tmp_path):
    add_annotations(
        coded_workspace,
        2,
        make_label("AU04", 5, 10),
        make_label("AU04", 11, 15, 1),
        make_label("AU72", 30, 35),
        make_coverage_interval(0, 49, ["AU06", "AU12"]),
        make_coverage_interval(20, 25, ["AU04"], "rejected"),
    )
    plan = plan_import(coded_workspace, load_document(export_files(coded_workspace, "frames-csv", tmp_path)), {})
    assert plan.is_ready
    assert plan.annotation_batches == []
    assert plan.skipped == []


def test_note_is_never_written_as_a_formula(coded_workspace, tmp_path):
    [workbook_path] = export_files(coded_workspace, "events-xlsx", tmp_path)
    worksheet_xml = zipfile.ZipFile(workbook_path).read("xl/worksheets/sheet1.xml").decode()
    assert f"<t>{FORMULA_NOTE}</t>" in worksheet_xml
    assert "<f>" not in worksheet_xml
    [csv_path] = export_files(coded_workspace, "events-csv", tmp_path)
    assert f",'{FORMULA_NOTE}" in csv_path.read_text("utf-8-sig")


def test_existing_file_is_not_overwritten(coded_workspace, tmp_path):
    assert export_files(coded_workspace, "boris", tmp_path) == [tmp_path / "boris.tsv"]
    assert export_files(coded_workspace, "boris", tmp_path) == [tmp_path / "boris-2.tsv"]


@pytest.mark.slow
def test_exported_suggestions_are_not_imported_as_labels_without_a_coder(import_workspace, tmp_path):
    frames, _ = media_factories.read_smile_clip()
    upload_and_analyze(import_workspace, media_factories.write_video(tmp_path / "smile.mp4", frames[::2], fps=10))
    paths = export_files(import_workspace, "elan", tmp_path, ["smile.mp4"], should_include_suggestions=True)
    plan = plan_import(import_workspace, load_document(paths), {})
    assert plan.annotation_batches == []
    assert list_unknown_names(plan) == [SUGGESTIONS_CODER_NAME]


@pytest.fixture
def eaf_root(coded_workspace, tmp_path):
    [path] = export_files(coded_workspace, "elan", tmp_path, ["clip.mp4"])
    return ElementTree.parse(path).getroot()


def test_elan_file_has_the_header_and_element_order_of_the_schema(eaf_root):
    schema_order = ["HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "CONSTRAINT"]
    tags = [child.tag for child in eaf_root]
    assert tags == sorted(tags, key=schema_order.index)
    assert datetime.fromisoformat(eaf_root.get("DATE")).tzinfo
    assert eaf_root.get("AUTHOR")
    assert eaf_root.get("VERSION")


def test_elan_file_links_the_video_and_holds_the_scores_and_notes(eaf_root):
    link = eaf_root.find("HEADER/MEDIA_DESCRIPTOR")
    assert Path(link.get("MEDIA_URL").removeprefix("file://")).is_file()
    assert link.get("MIME_TYPE") == "video/mp4"
    assert {FORMULA_NOTE, "<b>", "L12C"} < {value.text for value in eaf_root.iter("ANNOTATION_VALUE")}


def test_elan_file_has_unique_ids_valid_references_and_no_overlap_on_a_tier(eaf_root):
    time_by_slot = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in eaf_root.iter("TIME_SLOT")}
    tier_ids = [tier.get("TIER_ID") for tier in eaf_root.iter("TIER")]
    type_ids = {element.get("LINGUISTIC_TYPE_ID") for element in eaf_root.iter("LINGUISTIC_TYPE")}
    annotation_ids = [annotation[0].get("ANNOTATION_ID") for annotation in eaf_root.iter("ANNOTATION")]
    assert len(set(tier_ids)) == len(tier_ids)
    assert len(set(annotation_ids)) == len(annotation_ids)
    assert "default" not in tier_ids
    assert all(re.fullmatch(r"[a-z]+\d+", xml_id) for xml_id in [*annotation_ids, *time_by_slot])
    assert {reference.get("ANNOTATION_REF") for reference in eaf_root.iter("REF_ANNOTATION")} < set(annotation_ids)
    for tier in eaf_root.iter("TIER"):
        assert tier.get("LINGUISTIC_TYPE_REF") in type_ids
        assert tier.get("PARENT_REF") in (None, *tier_ids)
        times = [
            time_by_slot[annotation.get(attribute)]
            for annotation in tier.iter("ALIGNABLE_ANNOTATION")
            for attribute in ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
        ]
        assert all(earlier <= later for earlier, later in pairwise(times))


@pytest.mark.slow
def test_overlay_shows_a_score_only_on_labelled_frames(import_workspace, tmp_path):
    add_annotations(import_workspace, 1, make_label("AU12", 10, 20))
    [path] = export_files(import_workspace, "clip", tmp_path)
    with open_frame_source(path) as source:
        images = [frame.to_rgb() for frame in source.iter_frames()]
    # The text has a black outline, and lies in the bottom 70 rows of pixels.
    black_counts = [(rgb[-70:].max(axis=2) < 12).sum() for rgb in images]
    frames_with_text = [frame for frame, black_count in enumerate(black_counts) if black_count > black_counts[0] + 100]
    assert len(images) == 50
    assert frames_with_text == list(range(10, 21))


def test_overlay_of_a_still_is_a_jpeg_image(coded_workspace, tmp_path):
    [path] = export_files(coded_workspace, "clip", tmp_path, ["photo.png"])
    assert path.name == "photo.jpg"
    assert path.read_bytes().startswith(b"\xff\xd8")


@pytest.mark.parametrize("format_name", ["events-csv", "frames-csv", "elan", "boris", "boris-project"])
def test_labels_are_exported_without_the_arrays(format_name, coded_workspace, tmp_path):
    expected = load_document(export_files(coded_workspace, format_name, tmp_path / "before")).records
    shutil.rmtree(coded_workspace.directory / "arrays")
    media_files.requeue_missing_analyses(coded_workspace)
    records = load_document(export_files(coded_workspace, format_name, tmp_path / "after")).records
    assert records == expected


def test_file_without_arrays_is_named_after_the_others_are_written(coded_workspace, tmp_path):
    shutil.rmtree(media_files.get_media_file(coded_workspace, 1).arrays_directory)
    with pytest.raises(IncompleteExportError, match=r"Left out:\n- clip\.mp4 \("):
        export_files(coded_workspace, "clip", tmp_path / "out", ["clip.mp4", "photo.png"])
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["photo.jpg"]


@pytest.mark.parametrize(
    ("format_name", "expected_text"), [("elan", '"400"'), ("boris", "0.4"), ("boris-project", "[0.4,")]
)
def test_times_are_on_the_clock_of_the_file(format_name, expected_text, coded_workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(media_files.MediaFile, "first_frame_seconds", 0.2)
    [path] = export_files(coded_workspace, format_name, tmp_path, ["clip.mp4"])
    assert expected_text in path.read_text("utf-8")
    plan = plan_import(coded_workspace, load_document([path]), {})
    assert (plan.annotation_batches, plan.duplicate_count) == ([], 4)


def test_elan_link_is_not_percent_encoded(import_workspace, tmp_path):
    media = create_exported_media("café clip.mp4", media_files.get_media_file(import_workspace, 1))
    media = replace(media, linked_path=tmp_path / "café clip.mp4")
    annotations = ExportedAnnotations(
        media=media, face_index=0, person_name="", coder_name="A", labels=[], coverage_intervals=[]
    )
    elan_writer.write_file(tmp_path / "out.eaf", AnnotationExport([annotations]))
    link = ElementTree.parse(tmp_path / "out.eaf").find("HEADER/MEDIA_DESCRIPTOR")
    assert link.get("MEDIA_URL") == f"file://{tmp_path}/café clip.mp4"
    assert link.get("RELATIVE_MEDIA_URL") == "./café clip.mp4"


def test_openface_export_has_empty_columns_for_unscored_aus(import_workspace, tmp_path):
    [path] = export_files(import_workspace, "openface", tmp_path, ["photo.png"])
    [row] = csv.DictReader(path.read_text().splitlines())
    assert [row["AU23_r"], row["AU23_c"], row["AU28_c"]] == ["", "", ""]
