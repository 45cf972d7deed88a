"""The table modules' own behaviour. The services' tests cover their plain queries."""

import pytest

from aufeat.errors import InvalidInputError
from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.storage import annotation_codecs
from aufeat.study.storage.database import ConstraintViolationError
from aufeat.study.storage.tables import job_table, setting_table
from aufeat.study.storage.tables.annotations import annotation_table, history_table
from aufeat.study.storage.tables.annotations.annotation_table import AnnotationOwner, AnnotationStamp
from aufeat.study.storage.tables.job_table import JobKind
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.tables.team import coder_table
from aufeat.study.storage.tables.team.exposure_table import Exposure

LABEL = Label(
    id="a",
    code="AU12",
    prefix="L",
    onset=1,
    apex_start=2,
    apex_end=3,
    offset=4,
    intensity=5,
    origin="edited",
    model_id=0,
    note="été",
    is_unsure=True,
    intensity_runs=((2, 3, 5),),
)
INTERVAL = CoverageInterval(
    id="b",
    kind="reviewed",
    codes=("AU12", "AU04"),
    first_frame=0,
    last_frame=9,
    min_intensity=2,
    is_actively_sampled=True,
)
STAMP = AnnotationStamp(Exposure(frozenset({3, 0}), has_seen_other_coders=True), "2027-01-01T10:00:00.000+00:00")
# What aufeat 0.1.0 stores for LABEL and INTERVAL.
STORED_DIGEST = "4d90eb552c6a2bcf59ba5be1a01ad480d9ab5fb906d8af579c55e385b8e277ff"
STORED_CHANGES = (
    '[{"table": "labels", "before": null, "after": {"code": "AU12", "onset": 1, "apex_start": 2, "apex_end": 3, '
    '"offset": 4, "intensity": 5, "prefix": "L", "id": "a", "origin": "edited", "model": 0, '
    '"note": "\\u00e9t\\u00e9", "unsure": true, "levels": [[2, 3, 5]]}}, '
    '{"table": "stretches", "before": {"id": "b", "kind": "reviewed", "codes": ["AU12", "AU04"], "first": 0, '
    '"last": 9, "floor": 2, "picked": true}, "after": null}]'
)


@pytest.fixture
def owner(workspace):
    media_id = media_table.insert_media(workspace, "a.mp4", "/videos/a.mp4", STAMP.saved_at)
    return AnnotationOwner(media_id, 0, coder_table.insert_coder(workspace, "Coder A"))


def test_annotations_digest_matches_the_stored_one_in_any_order():
    assert annotation_codecs.compute_annotations_digest([LABEL, INTERVAL]) == STORED_DIGEST
    assert annotation_codecs.compute_annotations_digest([INTERVAL, LABEL]) == STORED_DIGEST


def test_history_changes_match_the_stored_json():
    assert history_table.encode_changes([(None, LABEL), (INTERVAL, None)]) == STORED_CHANGES


@pytest.mark.parametrize("annotation", [LABEL, INTERVAL], ids=["label", "interval"])
def test_annotation_and_its_stamp_round_trip_through_their_table(workspace, owner, annotation):
    annotation_table.insert_annotation(workspace, owner, annotation, STAMP)
    assert repr(annotation_table.list_owner_annotations(workspace, owner)) == repr([annotation])
    assert annotation_table.get_annotation_stamps(workspace, owner.media_id, 0) == {annotation.id: STAMP}
    assert annotation_table.find_stored_annotation(workspace, owner._replace(face_index=1), annotation) is None
    with pytest.raises(ConstraintViolationError):
        annotation_table.insert_annotation(workspace, owner, annotation, STAMP)
    annotation_table.delete_annotation(workspace, owner, annotation)
    assert annotation_table.list_face_annotations(workspace, owner.media_id, 0) == []


def test_nested_transaction_is_rolled_back_with_the_outer_one(workspace):
    with pytest.raises(RuntimeError), workspace.transaction():
        coder_table.insert_coder(workspace, "Coder A")
        raise RuntimeError
    assert coder_table.find_coder_id(workspace, "Coder A") is None


def test_jobs_are_claimed_by_priority_and_then_by_age(workspace):
    media_ids = [media_table.insert_media(workspace, name, name, STAMP.saved_at) for name in ("b.mp4", "a.mp4")]
    for media_id in media_ids:
        job_table.enqueue_analysis(workspace, media_id)
    for kind in JobKind.CLIP_TRAINING, JobKind.TRAINING, JobKind.EXPERIMENT, JobKind.TRAINING:
        job_table.enqueue_job(workspace, kind)
    claimed_jobs = iter(lambda: job_table.claim_next_job(workspace), None)
    assert [(job.kind, job.media_id) for job in claimed_jobs] == [
        (JobKind.TRAINING, None),
        (JobKind.EXPERIMENT, None),
        (JobKind.CLIP_TRAINING, None),
        *((JobKind.ANALYSIS, media_id) for media_id in media_ids),
    ]


def test_every_job_kind_has_a_priority():
    assert sorted(job_table.JOB_KINDS_BY_PRIORITY) == sorted(JobKind)


def test_settings_use_their_stored_keys(workspace):
    setting_table.set_min_intensity(workspace, 1)
    setting_table.set_port(workspace, 8501)
    setting_table.set_active_codes(workspace, ("AU12",))
    setting_table.set_code_combinations(workspace, [("AU06", "AU12")])
    setting_table.set_queue_codes(workspace, 3, ["AU04"])
    setting_table.set_queue_codes(workspace, None, [])
    setting_table.set_preferred_source(workspace, 3, "OpenFace")
    sql = "SELECT key, value FROM settings WHERE key NOT IN ('id', 'starter_version')"
    assert dict(workspace.fetch_tuples(sql)) == {
        "floor": "1",
        "port": "8501",
        "scheme": '["AU12"]',
        "combinations": '[["AU06", "AU12"]]',
        "queue of 3": '["AU04"]',
        "queue of None": "[]",
        "tool-of-coder-3": '"OpenFace"',
    }


@pytest.mark.parametrize(
    ("set_value", "invalid_value"),
    [
        (setting_table.set_min_intensity, 3),
        (setting_table.set_min_intensity, "2"),
        (setting_table.set_min_intensity, True),
        (setting_table.set_port, 70_000),
        (setting_table.set_starter_version, 0),
        (setting_table.set_active_codes, []),
        (setting_table.set_active_codes, "AU12"),
        (setting_table.set_code_combinations, [["AU12", 6]]),
    ],
)
def test_invalid_setting_is_rejected_and_not_stored(workspace, set_value, invalid_value):
    expected_rows = workspace.fetch_tuples("SELECT key, value FROM settings")
    with pytest.raises(InvalidInputError):
        set_value(workspace, invalid_value)
    assert workspace.fetch_tuples("SELECT key, value FROM settings") == expected_rows
