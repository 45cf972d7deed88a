"""Property tests: randomly generated annotations are written in each format, read back and compared."""

import uuid
from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from aufeat.facs.codes import MIN_INTENSITY_CHOICES, PREFIXES
from aufeat.facs.events import find_first_overlap
from aufeat.facs.intensity_bounds import compute_coder_bounds
from aufeat.formats import registry
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.loading import load_document
from aufeat.study.annotations.queries import Annotations
from aufeat.study.exporting.annotation_sets import create_exported_media
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import media_files
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.import_fixtures import FRAME_COUNT

pytestmark = pytest.mark.slow

CODES = ["AU01", "AU04", "AU12", "hand on face"]
VISIBILITY_CODE = "AU72"
NOTES_WITH_SPECIAL_CHARACTERS = ["=SUM(A1)", "<b>é</b> & 名", "'=1", '-"a", b;\tc\nd', "12E ", "@x"]
CODER_NAME = "+Åsa"
FRAMES = st.integers(0, FRAME_COUNT - 1)
MEDIA_NAMES = st.sampled_from(["ntsc.mp4", "uneven.mp4"])
ROUND_TRIP_SETTINGS = settings(max_examples=40, phases=[Phase.generate])


@st.composite
def generate_label(draw):
    onset, apex_start, apex_end, offset = sorted(draw(st.tuples(FRAMES, FRAMES, FRAMES, FRAMES)))
    intensity = draw(st.none() | st.integers(1, 5))
    intensity_runs = ()
    if intensity and onset < apex_start and draw(st.booleans()):
        intensity_runs = (onset, apex_start - 1, draw(st.integers(1, intensity))), (apex_start, apex_end, intensity)
    return make_label(
        draw(st.sampled_from([*CODES, VISIBILITY_CODE])),
        onset,
        offset,
        intensity,
        apex_start=apex_start,
        apex_end=apex_end,
        intensity_runs=intensity_runs,
        prefix=draw(st.sampled_from(["", "L", "R", *PREFIXES])),
        note=draw(st.sampled_from(["", *NOTES_WITH_SPECIAL_CHARACTERS])),
        is_unsure=draw(st.integers(0, 5)) == 5,
    )


@st.composite
def generate_annotations(draw):
    labels = []
    for label in draw(st.lists(generate_label(), min_size=1, max_size=8)):
        if not find_first_overlap([*labels, label]):
            labels.append(label)
    intervals = []
    for frame_range in draw(st.lists(st.tuples(FRAMES, FRAMES).map(sorted).map(tuple), max_size=3, unique=True)):
        codes = draw(st.lists(st.sampled_from(CODES), min_size=1, unique=True))
        interval = make_coverage_interval(*frame_range, codes, draw(st.sampled_from(["reviewed", "rejected"])))
        intervals.append(replace(interval, min_intensity=draw(st.sampled_from(MIN_INTENSITY_CHOICES))))
    return Annotations(labels, intervals)


@pytest.fixture(scope="module")
def run_round_trip(shared_import_workspace, tmp_path_factory):
    """A function that writes annotations in a format, and returns those that an import of the file would add."""
    directory = tmp_path_factory.mktemp("round-trip")

    def write_and_read(format_name, media_name, annotations):
        media_file = media_files.get_media_files_by_unique_name(shared_import_workspace)[media_name]
        exported_annotations = ExportedAnnotations(
            media=create_exported_media(media_name, media_file),
            face_index=0,
            person_name="=P1",
            coder_name=CODER_NAME,
            labels=annotations.labels,
            coverage_intervals=annotations.coverage_intervals,
        )
        export_format = registry.get_export_format(format_name)
        path = directory / f"{uuid.uuid4().hex}{export_format.suffix}"
        registry.load_writer(export_format).write_file(path, AnnotationExport([exported_annotations]))
        plan = plan_import(shared_import_workspace, load_document([path]), {})
        assert plan.problems == []
        assert plan.unknown_names == []
        [batch] = plan.annotation_batches
        assert (batch.media_file.id, batch.face_index, batch.coder_name) == (media_file.id, 0, CODER_NAME)
        return Annotations(batch.labels, batch.coverage_intervals)

    return write_and_read


def strip_ids_and_origins(annotations):
    labels = {replace(label, id="", origin="drawn") for label in annotations.labels}
    # Equality of intervals ignores min_intensity.
    intervals = {(replace(interval, id=""), interval.min_intensity) for interval in annotations.coverage_intervals}
    return labels, intervals


@pytest.mark.parametrize("format_name", ["events-csv", "events-xlsx", "elan", "boris"])
@ROUND_TRIP_SETTINGS
@given(annotations=generate_annotations(), media_name=MEDIA_NAMES)
def test_event_formats_preserve_every_field(format_name, run_round_trip, annotations, media_name):
    imported = run_round_trip(format_name, media_name, annotations)
    assert strip_ids_and_origins(imported) == strip_ids_and_origins(annotations)


def get_boris_project_fields(annotations):
    labels = {
        (label.code, label.prefix, label.frame_range, label.intensity, label.note, label.is_unsure)
        for label in annotations.labels
    }
    covered_frames = {
        (interval.kind, interval.min_intensity, code, frame)
        for interval in annotations.coverage_intervals
        for code in interval.codes
        for frame in range(interval.first_frame, interval.last_frame + 1)
    }
    return labels, covered_frames


@ROUND_TRIP_SETTINGS
@given(annotations=generate_annotations(), media_name=MEDIA_NAMES)
def test_boris_project_preserves_all_but_apex_and_intensity_runs(run_round_trip, annotations, media_name):
    imported = run_round_trip("boris-project", media_name, annotations)
    assert get_boris_project_fields(imported) == get_boris_project_fields(annotations)


def get_frame_intensities(annotations):
    return {
        (label.code, label.prefix, frame, intensity)
        for label in annotations.labels
        if not label.is_unsure
        for frame, intensity in enumerate(label.get_frame_intensities(), label.onset)
    }


def compute_bounds(annotations, min_intensity):
    return compute_coder_bounds(annotations.labels, annotations.coverage_intervals, FRAME_COUNT, CODES, min_intensity)


@pytest.mark.parametrize("format_name", ["frames-csv", "frames-xlsx"])
@ROUND_TRIP_SETTINGS
@given(annotations=generate_annotations(), media_name=MEDIA_NAMES)
def test_frame_formats_preserve_the_bounds_of_each_frame(format_name, run_round_trip, annotations, media_name):
    imported = run_round_trip(format_name, media_name, annotations)
    assert get_frame_intensities(imported) == get_frame_intensities(annotations)

    # A row stores one floor for all codes, so intervals that mix A and B keep their exact coverage only at floor B.
    has_one_floor = len({interval.min_intensity for interval in annotations.coverage_intervals}) == 1
    min_intensity = 1 if has_one_floor else 2
    expected = compute_bounds(annotations, min_intensity)
    actual = compute_bounds(imported, min_intensity)
    unlabelled_mask = expected.lower == 0
    assert (actual.get_present_mask(1) == expected.get_present_mask(1)).all()
    assert (actual.get_absent_mask(2) == expected.get_absent_mask(2)).all()
    assert not (actual.get_absent_mask(1) & ~expected.get_absent_mask(1)).any()
    if has_one_floor:
        assert (actual.upper == expected.upper)[unlabelled_mask].all()
    assert not (expected.reviewed_mask & ~actual.reviewed_mask).any()
    assert (actual.reviewed_mask == expected.reviewed_mask)[unlabelled_mask].all()
