"""Validate a suggestion source against blind coders, and measure how far shown suggestions bias the coders."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from aufeat.facs.agreement import AgreementCounts, Tolerance, compute_frame_f1
from aufeat.facs.bootstrap import MIN_PERSON_COUNT, IntervalEstimate, PersonBootstrap
from aufeat.study.agreement.agreement_counts import RaterComparison, RecordKind, StudyAgreementCounts
from aufeat.study.agreement.raters import MODEL_RATER_ID
from aufeat.study.agreement.reliability import count_people_with_events, pool_codes
from aufeat.study.predictors import thresholds
from aufeat.study.predictors.source import SourceKind
from aufeat.study.storage.workspace import Workspace

MIN_EVENT_COUNT = 20
# How far the lower confidence limit of the source's F1 minus the coders' F1 may be below zero.
NONINFERIORITY_MARGIN = 0.05
# Matching coders who hardly agree with each other is not enough, so the source's own F1 must reach this.
MIN_NONINFERIOR_F1 = 0.6
MIN_REVIEWABLE_F1 = 0.5


class TrustLevel(Enum):
    """How far a lab can rely on a suggestion source for one code."""

    NONINFERIOR = auto()
    NEEDS_REVIEW = auto()
    UNRELIABLE = auto()
    """Its F1 is too low, or it does not score the code."""
    INSUFFICIENT_DATA = auto()


@dataclass(frozen=True)
class CodeValidation:
    """A source's agreement with blind coders on one code. Every F1 is by frame, with no tolerance."""

    code: str
    trust_level: TrustLevel
    model_f1: IntervalEstimate
    """Between the source and the coders."""
    coder_f1: IntervalEstimate
    """Between coders."""
    f1_difference: IntervalEstimate
    """The source's F1 minus the coders', on the frames that are valid for two coders and the source."""
    person_count: int
    event_count: int
    double_coded_event_count: int


@dataclass(frozen=True)
class SourceValidation:
    """A source's agreement with blind coders on each of the study's codes."""

    codes: list[CodeValidation]
    unscored_codes: list[str]
    custom_threshold_codes: list[str]
    has_demo_faces: bool


@dataclass(frozen=True)
class CodeBias:
    """The coders' F1 by frame with the suggestions, on one code or on all codes pooled."""

    assisted_f1: float
    blind_f1: float
    bias: IntervalEstimate
    """`assisted_f1` minus `blind_f1`."""
    assisted_person_count: int
    blind_person_count: int


@dataclass(frozen=True)
class AutomationBias:
    """The effect of showing suggestions, measured on randomized assignments."""

    pooled: CodeBias
    by_code: dict[str, CodeBias]
    has_demo_faces: bool


@dataclass(frozen=True)
class _RecordSample:
    """Some agreement records in which rater A is a coder. The counts are of that coder's events, by code."""

    bootstrap: PersonBootstrap[AgreementCounts]
    person_counts: np.ndarray
    event_counts: np.ndarray

    def has_enough_data(self, code_index: int) -> bool:
        return self.person_counts[code_index] >= MIN_PERSON_COUNT and self.event_counts[code_index] >= MIN_EVENT_COUNT


def validate_source(workspace: Workspace, counts: StudyAgreementCounts) -> SourceValidation | None:
    """Validate `counts.source`, or return None if it shares no frame with a blind coder.

    `counts` must have the targets CODERS and MODEL.
    """
    model_mask = counts.select_comparison(RaterComparison(None, MODEL_RATER_ID))
    if not model_mask.any():
        return None
    samples = _build_samples(
        counts,
        model_mask,
        counts.select_comparison(RaterComparison()),
        counts.select_kind(RecordKind.MODEL_ON_COMMON_FRAMES),
        counts.select_kind(RecordKind.CODERS_ON_COMMON_FRAMES),
    )
    model, coders, common_model, common_coders = samples
    model_f1s = model.bootstrap.estimate_statistic(compute_frame_f1, model.person_counts)
    coder_f1s = coders.bootstrap.estimate_statistic(compute_frame_f1, coders.person_counts)
    differences = common_model.bootstrap.estimate_difference(
        common_coders.bootstrap, compute_frame_f1, common_coders.person_counts
    )

    validations = []
    for index, code in enumerate(counts.codes):
        is_within_margin = common_coders.has_enough_data(index) and differences[index].lower >= -NONINFERIORITY_MARGIN
        trust_level = TrustLevel.UNRELIABLE
        if code in counts.source.codes:
            trust_level = _classify_trust(model_f1s[index].value, model.has_enough_data(index), is_within_margin)
        validations.append(
            CodeValidation(
                code=code,
                trust_level=trust_level,
                model_f1=model_f1s[index],
                coder_f1=coder_f1s[index],
                f1_difference=differences[index],
                person_count=max(int(sample.person_counts[index]) for sample in samples),
                event_count=max(int(sample.event_counts[index]) for sample in samples),
                double_coded_event_count=int(coders.event_counts[index]),
            )
        )
    custom_threshold_codes = set()
    if counts.source.kind is SourceKind.ACTIVE_MODEL:
        custom_threshold_codes = thresholds.get_codes_with_custom_threshold(workspace)
    return SourceValidation(
        codes=validations,
        unscored_codes=[code for code in counts.codes if code not in counts.source.codes],
        custom_threshold_codes=[code for code in counts.codes if code in custom_threshold_codes],
        has_demo_faces=counts.has_demo_faces(model_mask),
    )


def _classify_trust(model_f1: float, has_enough_data: bool, is_within_margin: bool) -> TrustLevel:
    if not has_enough_data:
        return TrustLevel.INSUFFICIENT_DATA
    if is_within_margin and model_f1 >= MIN_NONINFERIOR_F1:
        return TrustLevel.NONINFERIOR
    if model_f1 >= MIN_REVIEWABLE_F1:
        return TrustLevel.NEEDS_REVIEW
    return TrustLevel.UNRELIABLE


def _build_samples(counts: StudyAgreementCounts, *record_masks: np.ndarray) -> list[_RecordSample]:
    """Return a sample for each mask. Their bootstraps have the same people, so differences are paired."""
    return [
        _RecordSample(
            bootstrap=PersonBootstrap(person_totals, AgreementCounts.from_array),
            person_counts=np.count_nonzero(AgreementCounts.from_array(person_totals).event_count_a, axis=0),
            event_counts=_count_coded_events(counts, mask),
        )
        for mask, person_totals in zip(record_masks, counts.sum_by_person(Tolerance.NONE, *record_masks), strict=True)
    ]


def _count_coded_events(counts: StudyAgreementCounts, record_mask: np.ndarray) -> np.ndarray:
    """Count rater A's events by code. A face with several records counts once, by the coder who found the most."""
    record_counts = AgreementCounts.from_array(counts.records["counts"][:, Tolerance.NONE.index])
    face_ids = [counts.faces[column].to_numpy(int)[record_mask] for column in ("media_id", "face_index")]
    return pd.DataFrame(record_counts.event_count_a[record_mask]).groupby(face_ids).max().sum().to_numpy()


def compute_automation_bias(counts: StudyAgreementCounts) -> AutomationBias | None:
    """Return the bias, or None unless both blind and assisted randomized assignments have been coded.

    `counts` must have the target ASSIGNED_MODEL. The result does not depend on `counts.source`.
    """
    randomized_mask = counts.select_kind(RecordKind.RANDOMIZED_ASSIGNMENT)
    assisted_mask = randomized_mask & ~counts.records["is_blind"]
    blind_mask = randomized_mask & counts.records["is_blind"]
    if not assisted_mask.any() or not blind_mask.any():
        return None
    assisted_totals, blind_totals = counts.sum_by_person(Tolerance.NONE, assisted_mask, blind_mask)
    [pooled] = _estimate_bias(pool_codes(assisted_totals), pool_codes(blind_totals))
    by_code = dict(zip(counts.codes, _estimate_bias(assisted_totals, blind_totals), strict=True))
    return AutomationBias(pooled, by_code, counts.has_demo_faces(randomized_mask))


def _estimate_bias(assisted_totals: np.ndarray, blind_totals: np.ndarray) -> list[CodeBias]:
    assisted = PersonBootstrap(assisted_totals, AgreementCounts.from_array)
    blind = PersonBootstrap(blind_totals, AgreementCounts.from_array)
    assisted_person_counts = count_people_with_events(assisted_totals)
    blind_person_counts = count_people_with_events(blind_totals)
    biases = assisted.estimate_difference(
        blind, compute_frame_f1, np.minimum(assisted_person_counts, blind_person_counts)
    )
    assisted_f1s = compute_frame_f1(assisted.totals)
    blind_f1s = compute_frame_f1(blind.totals)
    return [
        CodeBias(
            assisted_f1=float(assisted_f1s[index]),
            blind_f1=float(blind_f1s[index]),
            bias=bias,
            assisted_person_count=int(assisted_person_counts[index]),
            blind_person_count=int(blind_person_counts[index]),
        )
        for index, bias in enumerate(biases)
    ]
