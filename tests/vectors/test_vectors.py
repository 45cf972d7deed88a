"""Runs the JSON test vectors against the Python implementation. See README.md in this directory."""

import json
from pathlib import Path

import pytest

from aufeat.errors import InvalidInputError
from aufeat.facs import codes, notation
from aufeat.facs.events import CoverageInterval, Label, find_first_overlap
from aufeat.facs.intensity_bounds import compute_coder_bounds, compute_coverage_mask


def load_vectors(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text(encoding="utf-8"))


def parametrize_cases(cases, id_key="name"):
    return pytest.mark.parametrize("case", cases, ids=[case[id_key] for case in cases])


def create_label(frames, code="AU12", prefix="", intensity=None, intensity_runs=()):
    onset, apex_start, apex_end, offset = frames
    return Label(
        id="label",
        origin="imported",
        code=code,
        prefix=prefix,
        onset=onset,
        apex_start=apex_start,
        apex_end=apex_end,
        offset=offset,
        intensity=intensity,
        intensity_runs=tuple(map(tuple, intensity_runs)),
    )


def format_mask(mask):
    return "".join(str(int(flag)) for flag in mask)


STUDY = load_vectors("study")
NOTATION = load_vectors("notation")
COVERAGE = load_vectors("coverage")
CUSTOM_CODES = [code for code, definition in STUDY["codes"].items() if definition["isCustom"]]


def test_study_settings_match_the_python_definitions():
    assert STUDY["independentPrefixes"] == list(codes.INDEPENDENT_PREFIX_PAIRS)
    assert STUDY["notation"] == {
        "separator": notation.SEPARATOR_PATTERN,
        "numberedTerm": notation.NUMBERED_TERM_PATTERN,
        "customTerm": notation.CUSTOM_TERM_PATTERN,
    }
    for code, definition in STUDY["codes"].items():
        assert definition["isCustom"] == (code not in codes.FACS_CODES)
        assert set(definition["occludingCodes"]) == set(codes.get_occluding_codes(code)) & STUDY["codes"].keys()


@parametrize_cases(load_vectors("slicing")["cases"])
def test_label_slicing(case):
    fields = case["label"]
    label = create_label(fields["frames"], intensity=fields["intensity"], intensity_runs=fields["intensityRuns"])
    part = label.slice_frames(*case["span"])
    frames = [part.onset, part.apex_start, part.apex_end, part.offset]
    assert {"frames": frames, "intensity": part.intensity} == case["expected"]
    assert part.intensity_runs == label.intensity_runs


@parametrize_cases(NOTATION["valid"], "score")
def test_valid_score_is_parsed_and_formatted(case):
    terms = notation.parse_score(case["score"], CUSTOM_CODES)
    assert terms == [notation.ScoreTerm(term["code"], term["prefix"], term["intensity"]) for term in case["terms"]]
    assert notation.format_score(terms) == case["formatted"]


@parametrize_cases(NOTATION["invalid"], "score")
def test_invalid_score_is_rejected(case):
    with pytest.raises(InvalidInputError, match=case["message"]):
        notation.parse_score(case["score"], CUSTOM_CODES)


@parametrize_cases(load_vectors("overlap")["cases"])
def test_label_conflict(case):
    labels = []
    for fields in case["labels"]:
        onset, offset = fields["span"]
        labels.append(create_label((onset, onset, offset, offset), fields["code"], fields["prefix"]))
    assert (find_first_overlap(labels) is not None) == case["isConflict"]
    assert (find_first_overlap(reversed(labels)) is not None) == case["isConflict"]


@parametrize_cases(COVERAGE["cases"])
def test_interval_coverage(case):
    intervals = [
        CoverageInterval(
            id="interval",
            kind=fields["kind"],
            codes=tuple(fields["codes"]),
            first_frame=fields["span"][0],
            last_frame=fields["span"][1],
            min_intensity=fields["minIntensity"],
        )
        for fields in case["intervals"]
    ]
    frame_count = len(case["covered"])
    coverage_mask = compute_coverage_mask(intervals, frame_count, [COVERAGE["code"]])
    bounds = compute_coder_bounds([], intervals, frame_count, [COVERAGE["code"]], case["minIntensity"])
    assert format_mask(coverage_mask[:, 0]) == case["covered"]
    assert format_mask(bounds.get_absent_mask(case["minIntensity"])[:, 0]) == case["absent"]
