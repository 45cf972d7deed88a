"""Reliability statistics between any two raters, with confidence intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aufeat.facs import agreement
from aufeat.facs.agreement import AgreementCounts
from aufeat.facs.bootstrap import IntervalEstimate, PersonBootstrap
from aufeat.study.agreement.agreement_counts import RaterComparison, StudyAgreementCounts


@dataclass(frozen=True)
class CodeReliability:
    """The reliability of one code, or of all codes pooled."""

    person_count: int
    """The people in whom either rater found an event."""
    event_count: int
    """The larger of the two raters' counts."""
    kappa: IntervalEstimate
    frame_f1: IntervalEstimate
    event_f1: IntervalEstimate
    peak_icc: IntervalEstimate
    frame_icc: IntervalEstimate


@dataclass(frozen=True)
class Reliability:
    """The reliability of a comparison, over the frames that are valid for both raters."""

    agreement_index: IntervalEstimate
    pooled: CodeReliability
    by_code: dict[str, CodeReliability]
    media_count: int
    person_count: int
    minutes: float
    """Of the code with the most shared time."""
    is_blind: bool
    has_unnamed_faces: bool
    has_demo_faces: bool


def compute_reliability(counts: StudyAgreementCounts, comparison: RaterComparison) -> Reliability | None:
    """Return the reliability of `comparison`, or None if its raters share no valid frame."""
    record_mask = counts.select_comparison(comparison)
    if not record_mask.any():
        return None
    [code_totals] = counts.sum_by_person(comparison.tolerance, record_mask)
    pooled_totals = pool_codes(code_totals)
    pooled_bootstrap = PersonBootstrap(pooled_totals, AgreementCounts.from_array)
    pooled_person_counts = count_people_with_events(pooled_totals)
    [agreement_index] = pooled_bootstrap.estimate_statistic(agreement.compute_agreement_index, pooled_person_counts)
    [pooled] = _estimate_reliability(pooled_bootstrap, pooled_person_counts)
    code_bootstrap = PersonBootstrap(code_totals, AgreementCounts.from_array)
    code_reliabilities = _estimate_reliability(code_bootstrap, count_people_with_events(code_totals))
    faces = counts.faces[record_mask]
    return Reliability(
        agreement_index=agreement_index,
        pooled=pooled,
        by_code=dict(zip(counts.codes, code_reliabilities, strict=True)),
        media_count=faces["media_id"].nunique(),
        person_count=len(code_totals),
        minutes=float(code_bootstrap.totals.duration_seconds.max()) / 60,
        is_blind=bool(counts.records["is_blind"][record_mask].all()),
        has_unnamed_faces=bool(faces["person_id"].isna().any()),
        has_demo_faces=counts.has_demo_faces(record_mask),
    )


def pool_codes(person_totals: np.ndarray) -> np.ndarray:
    """Sum `person_totals` of shape (people, codes, fields) over codes, to shape (people, 1, fields)."""
    return person_totals.sum(1, keepdims=True)


def count_people_with_events(person_totals: np.ndarray) -> np.ndarray:
    """Count, for each code of `person_totals` (people, codes, fields), the people with an event from either rater."""
    counts = AgreementCounts.from_array(person_totals)
    return np.count_nonzero(counts.event_count_a + counts.event_count_b, axis=0)


def _estimate_reliability(
    bootstrap: PersonBootstrap[AgreementCounts], person_counts: np.ndarray
) -> Sequence[CodeReliability]:
    event_counts = np.maximum(bootstrap.totals.event_count_a, bootstrap.totals.event_count_b)
    kappas = bootstrap.estimate_statistic(agreement.compute_kappa, person_counts)
    frame_f1s = bootstrap.estimate_statistic(agreement.compute_frame_f1, person_counts)
    event_f1s = bootstrap.estimate_statistic(agreement.compute_event_f1, person_counts)
    peak_iccs = bootstrap.estimate_statistic(agreement.compute_peak_icc, person_counts)
    has_peak_variation = agreement.has_peak_variation(bootstrap.totals)
    frame_iccs = bootstrap.estimate_statistic(agreement.compute_frame_icc, person_counts)
    return [
        CodeReliability(
            person_count=int(person_counts[index]),
            event_count=int(event_counts[index]),
            kappa=kappas[index],
            frame_f1=frame_f1s[index],
            event_f1=event_f1s[index],
            peak_icc=peak_iccs[index] if has_peak_variation[index] else IntervalEstimate(),
            frame_icc=frame_iccs[index],
        )
        for index in range(len(person_counts))
    ]
