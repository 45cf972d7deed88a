import gzip
import json

import numpy as np
import pytest

from aufeat.errors import FileFormatError
from aufeat.formats.loading import load_document
from tests.support.import_helpers import list_planned_labels

EXPECTED_LABELS = [("12C", 10, 19), ("4B", 25, 39)]
BORIS_HEADER = "Observation id\tMedia duration (s)\tBehavior\tModifier #1\tStart (s)\tStop (s)\tMedia file name\n"
TABLES = {
    "observer": "Time_Relative_sf\tObservation\tBehavior\tModifier_1\tEvent_Type\n0.4\tclip\tAU12\tC\tState start\n"
    "0.8\tclip\tAU12\tC\tState stop\n1\tclip\tAU4\tB\tState start\n1.6\tclip\tAU4\tB\tState stop\n",
    "elan header": "Begin Time - msec\tEnd Time - msec\tAU12\tAU4\n400\t800\tC\t\n1000\t1600\t\tB\n",
    "elan no header": "AU12\t\t00:00:00.400\t0.4\t00:00:00.800\t0.8\tC\n"
    "AU4\t\t00:00:01.000\t1.0\t00:00:01.600\t1.6\tB\n",
    "two cameras": f"{BORIS_HEADER}o\t2.0|2.0\tAU12\tC,slow\t0.4\t0.8\tclip.mp4|b.mp4\n"
    "o\t2.0|2.0\tAU4\tB\t1\t1.6\tclip.mp4|b.mp4\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_table_of_another_program_gives_its_labels(name, plan_file_import):
    assert list_planned_labels(plan_file_import(TABLES[name], "clip.txt")) == EXPECTED_LABELS


def create_observation(events, creation_time=0):
    return {
        "type": "MEDIA",
        "file": {"1": ["clip.mp4"]},
        "media_creation_date_as_offset": bool(creation_time),
        "media_info": {"length": {"clip.mp4": 2.0}, "media_creation_time": {"clip.mp4": creation_time}},
        "events": [[creation_time + seconds, "", "AU12", "L,C", ""] for seconds in events],
    }


def test_boris_project_omits_only_its_unfinished_observation(plan_file_import):
    observations = {"finished": create_observation([0.4, 0.8], 1_700_000_000), "open": create_observation([1])}
    content = gzip.compress(json.dumps({"behaviors_conf": {}, "observations": observations}).encode())
    plan = plan_file_import(content, "pilot.boris.gz")
    assert list_planned_labels(plan) == [("L12C", 10, 19)]
    assert plan.document.omissions == ["pilot.boris.gz, open (An event of AU12 has no stop. Close it in BORIS.)"]


def test_deep_json_is_refused_with_its_cause(plan_file_import):
    with pytest.raises(FileFormatError, match=r"deep\.boris: .* nested too deeply"):
        plan_file_import("[" * 100_000 + "]" * 100_000, "deep.boris")


def test_elan_license_needs_no_url(plan_file_import):
    content = """<ANNOTATION_DOCUMENT><LICENSE>CC BY</LICENSE><TIME_ORDER>
    <TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="400"/><TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="800"/></TIME_ORDER>
    <TIER TIER_ID="AU12"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
    <ANNOTATION_VALUE>C</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER></ANNOTATION_DOCUMENT>"""
    assert list_planned_labels(plan_file_import(content, "clip.eaf")) == EXPECTED_LABELS[:1]


def load_score_tables(tmp_path, content):
    (tmp_path / "scores.tsv").write_text(content)
    return load_document([tmp_path / "scores.tsv"]).score_tables


def test_openface_3_list_is_read_in_the_order_of_its_model(tmp_path):
    content = "timestamp\tface_detection\taction_units\n0.04\t[0, 0, 10, 20, 0.9]\t[0, 0, 0, 0, 0, 0.9, 0, 0.1]\n"
    [scores] = load_score_tables(tmp_path, content)
    assert np.array(scores.codes)[scores.present[0] == 1].tolist() == ["AU12"]
    assert scores.face_centres.tolist() == [[5, 10]]


def test_integer_intensities_of_openface_are_scores_and_not_labels(tmp_path):
    [scores] = load_score_tables(tmp_path, "frame\tAU04_r\tAU12_r\n1\t0\t3\n")
    assert (scores.tool_name, scores.intensity.tolist()) == ("OpenFace", [[0, 3]])


def test_facereader_log_has_one_table_for_each_participant(tmp_path):
    content = "Video Time\tParticipant Name\tAction Unit 12\n0\tP1\tA\n0\tP2\tC\n0.04\tP1\tB\n0.04\tP2\tNotActive\n"
    tables = load_score_tables(tmp_path, content)
    assert [(table.subject, table.intensity[:, 0].tolist()) for table in tables] == [("P1", [1, 2]), ("P2", [3, 0])]
