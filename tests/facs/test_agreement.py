"""Each agreement statistic against another library, or against a case worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse, stats
from sklearn.metrics import cohen_kappa_score, f1_score

from aufeat.facs import agreement
from aufeat.facs.agreement import AGREEMENT_FIELD_COUNT, AgreementCounts, Tolerance, count_agreement
from aufeat.facs.bootstrap import PersonBootstrap
from aufeat.facs.episodes import DifferenceKind, find_episodes
from aufeat.facs.events import find_runs
from aufeat.facs.metrics import compute_f1, compute_icc
from aufeat.facs.rating import Rating
from tests.support.annotation_factories import make_coverage_interval, make_label

TIMES = np.arange(300) / 30


def make_rating(labels, intervals=None, frame_count=300, codes=("AU12",)):
    """Return the rating of `labels` from intensity B. By default every frame is reviewed."""
    intervals = intervals or [make_coverage_interval(0, frame_count - 1, codes)]
    return Rating.from_annotations(labels, intervals, frame_count, codes, min_intensity=2)


def make_random_rating(rng, frame_count):
    run_intensities = rng.choice([0, 0, 0, 2, 3, 5], frame_count)
    intensity = np.repeat(run_intensities, rng.integers(1, 12, frame_count))[:frame_count, None]
    valid_mask = np.repeat(rng.random(frame_count) < 0.9, 20)[:frame_count, None]
    return Rating(valid_mask, intensity > 0, intensity.astype(np.float32), intensity)


def count_pooled_agreement(rating_a, rating_b, times=TIMES, tolerance=Tolerance.NONE):
    return AgreementCounts.from_array(count_agreement(rating_a, rating_b, times)[tolerance.index].sum(0))


def compute_anova_icc(ratings_a, ratings_b):
    """Return Shrout and Fleiss's ICC(3,1), from the mean squares of the two-way table."""
    table = np.column_stack([ratings_a, ratings_b]).astype(float)
    row_means = table.mean(1, keepdims=True)
    column_means = table.mean(0, keepdims=True)
    row_mean_square = 2 * np.square(row_means - table.mean()).sum() / (len(table) - 1)
    error_mean_square = np.square(table - row_means - column_means + table.mean()).sum() / (len(table) - 1)
    return (row_mean_square - error_mean_square) / (row_mean_square + error_mean_square)


def compute_bipartite_event_f1(rating_a, rating_b, shared_mask, max_gap_frames):
    events_a, events_b = (
        [(first, last) for first, last in find_runs(rating.present_mask[:, 0]) if shared_mask[first : last + 1].any()]
        for rating in (rating_a, rating_b)
    )
    adjacency = [
        [max(first_a, first_b) - min(last_a, last_b) <= max_gap_frames for first_b, last_b in events_b]
        for first_a, last_a in events_a
    ]
    match_count = (sparse.csgraph.maximum_bipartite_matching(sparse.csr_array(np.array(adjacency))) >= 0).sum()
    return 2 * match_count / (len(events_a) + len(events_b))


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([30, 29.97]))
def test_statistics_match_independent_computations(seed, fps):
    rng = np.random.default_rng(seed)
    rating_a = make_random_rating(rng, 200)
    rating_b = make_random_rating(rng, 200)
    times = (np.arange(200) / fps).round(3)
    shared_mask = (rating_a.valid_mask & rating_b.valid_mask)[:, 0]
    mask_a = rating_a.present_mask[:, 0] & shared_mask
    mask_b = rating_b.present_mask[:, 0] & shared_mask
    expected_icc = compute_anova_icc(rating_a.intensity[shared_mask], rating_b.intensity[shared_mask])

    for tolerance, max_gap_frames in zip(Tolerance, [0, 1, 5, 10, 15], strict=True):
        counts = count_pooled_agreement(rating_a, rating_b, times, tolerance)

        dilated_a, dilated_b = (ndimage.maximum_filter1d(mask, 2 * max_gap_frames + 1) for mask in (mask_a, mask_b))
        y_a = (mask_a | mask_b & dilated_a)[shared_mask]
        y_b = (mask_b | mask_a & dilated_b)[shared_mask]
        assert agreement.compute_kappa(counts) == pytest.approx(cohen_kappa_score(y_a, y_b))
        assert agreement.compute_frame_f1(counts) == pytest.approx(f1_score(y_a, y_b))
        expected_event_f1 = compute_bipartite_event_f1(rating_a, rating_b, shared_mask, max_gap_frames)
        assert agreement.compute_event_f1(counts) == pytest.approx(expected_event_f1)
        assert agreement.compute_frame_icc(counts) == pytest.approx(expected_icc)


def test_f1_broadcasts_and_is_nan_without_positives():
    f1 = compute_f1(true_positives=[3, 0, 0], false_positives=[1, 2, 0], false_negatives=0)
    assert f1 == pytest.approx([6 / 7, 0, np.nan], nan_ok=True)


def test_icc_matches_the_anova_and_is_nan_for_a_constant_reference():
    ratings = np.array([[9, 2], [6, 1], [8, 4], [7, 1], [10, 5], [6, 2]], float).T
    assert compute_icc(*ratings) == pytest.approx(compute_anova_icc(*ratings))
    assert np.isnan(compute_icc(np.zeros(3), np.arange(3)))
    assert np.isnan(compute_icc(np.empty(0), np.empty(0)))


def test_agreement_index_is_that_of_the_certification_test():
    codes = ("AU01", "AU02", "AU05", "AU06", "AU12")
    rating_a = make_rating([make_label(code, 0, 0) for code in codes], frame_count=1, codes=codes)
    rating_b = make_rating([make_label(code, 0, 0) for code in codes[2:]], frame_count=1, codes=codes)

    assert agreement.compute_agreement_index(count_pooled_agreement(rating_a, rating_b, np.zeros(1))) == 0.75


def test_peak_icc_compares_matched_events_that_both_raters_graded():
    peaks_a = [2, 3, 5, 2, 4]
    peaks_b = [3, 3, 4, 2, None]
    labels_a = [make_label("AU12", 50 * index, 50 * index + 20, peak) for index, peak in enumerate(peaks_a)]
    labels_b = [make_label("AU12", 50 * index + 15, 50 * index + 30, peak) for index, peak in enumerate(peaks_b)]

    counts = count_pooled_agreement(make_rating(labels_a), make_rating(labels_b))

    assert agreement.compute_peak_icc(counts) == pytest.approx(compute_anova_icc(peaks_a[:-1], peaks_b[:-1]))


def test_only_frames_that_both_raters_reviewed_are_counted():
    rating_a = make_rating(
        [make_label("AU12", 10, 19), make_label("AU12", 150, 159), make_label("AU74", 40, 49, None)],
        [make_coverage_interval(0, 199, ["AU12"])],
    )
    rating_b = make_rating(
        [make_label("AU12", 10, 14), make_label("AU12", 40, 49)],
        [make_coverage_interval(0, 99, ["AU12"]), make_coverage_interval(100, 199, ["AU12"], is_actively_sampled=True)],
    )

    counts = count_pooled_agreement(rating_a, rating_b)

    assert counts.both_frame_count == 5
    assert counts.only_a_frame_count == 5
    assert counts.only_b_frame_count == 0
    assert counts.neither_frame_count == 80
    assert agreement.compute_event_f1(counts) == 1


def test_missed_event_lowers_the_frame_icc_on_all_of_the_events_frames():
    shared_label = make_label("AU12", 10, 90)
    rating_a = make_rating([shared_label, make_label("AU12", 110, 190)])
    intensities = np.zeros((2, 300))
    intensities[:, 10:91] = 3
    intensities[0, 110:191] = 3

    counts = count_pooled_agreement(rating_a, make_rating([shared_label]))

    assert agreement.compute_frame_icc(counts) == pytest.approx(compute_anova_icc(*intensities))


def test_occlusion_does_not_split_an_event():
    rating = make_rating([make_label("AU12", 10, 100), make_label("AU74", 50, 52, None)])
    assert rating[:, 0].find_events() == [(10, 100, 3)]


def test_intervals_match_scipys_bootstrap_and_need_five_people():
    person_totals = np.random.default_rng(1).integers(0, 80, (30, 1, AGREEMENT_FIELD_COUNT)).astype(float)

    def estimate_kappa(person_count):
        bootstrap = PersonBootstrap(person_totals[:person_count], AgreementCounts.from_array)
        [estimate] = bootstrap.estimate_statistic(agreement.compute_kappa, np.array([person_count]))
        return estimate

    def compute_resampled_kappa(person_indices):
        return agreement.compute_kappa(AgreementCounts.from_array(person_totals[person_indices, 0].sum(0)))

    expected = stats.bootstrap([np.arange(30)], compute_resampled_kappa, method="percentile", rng=2, n_resamples=3000)
    estimate = estimate_kappa(30)
    assert (estimate.lower, estimate.upper) == pytest.approx(expected.confidence_interval, abs=0.012)
    assert estimate_kappa(5).has_interval
    assert np.isnan([estimate_kappa(4).lower, estimate_kappa(4).upper]).all()


@pytest.mark.parametrize(
    ("labels_b", "expected_difference"),
    [
        ([make_label("AU12", 105, 150, 4)], None),
        ([], DifferenceKind.PRESENCE),
        ([make_label("AU12", 100, 180, 3)], DifferenceKind.TIMING),
        ([make_label("AU12", 100, 140, 5)], DifferenceKind.INTENSITY),
        ([make_label("AU12", 100, 140, 3, prefix="L")], DifferenceKind.SIDE),
        ([make_label("AU12", 100, 110, 3), make_label("AU12", 120, 140, 3)], DifferenceKind.EVENT_COUNT),
    ],
)
def test_episode_differences_are_classified(labels_b, expected_difference):
    labels_a = [make_label("AU12", 100, 140, 3)]

    [episode] = find_episodes((make_rating(labels_a), make_rating(labels_b)), (labels_a, labels_b), ["AU12"], TIMES)

    assert episode.difference is expected_difference
