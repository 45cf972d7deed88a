"""The papers' features and statistics, against another library or a case worked by hand."""

import numpy as np
import pytest
import pywt
from scipy.integrate import quad

from aufeat.face.layout import get_mean_face
from aufeat.features.cosine_window import CosineWindow
from aufeat.features.frequency import compute_cell_means, compute_frequency_histograms, compute_haar_details
from aufeat.features.skin_tone import compute_typology_angle
from aufeat.learn.metrics import compute_accuracy_at_equal_error


def test_published_window_equals_the_papers_integral():
    times = np.arange(3000) / 1000
    window = CosineWindow(0.5, 4, is_published_variant=True)

    coefficients = window.transform(np.exp(times)[:, None], times, np.array([2000]))[0, :, 0]

    def evaluate_integrand(position, frequency):
        return np.exp(1.5 + position / 2) * np.cos(2 * np.pi * frequency * position)

    norms = [1, 2**0.5, 2**0.5, 2**0.5]
    expected = [norm * quad(evaluate_integrand, 0, 1, args=(frequency,))[0] for frequency, norm in enumerate(norms)]
    assert coefficients == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("sample_count", [64, 45, 3])
def test_haar_details_match_pywavelets(sample_count):
    signals = np.random.default_rng(0).normal(size=(sample_count, 3))
    approximation = signals
    details = list(compute_haar_details(signals, 5))
    assert details
    for detail in details:
        approximation, expected_detail = pywt.dwt(approximation, "haar", axis=0)
        assert detail == pytest.approx(expected_detail)


@pytest.mark.parametrize("frame_rate_factor", [1, 4])
def test_frequency_histogram_matches_a_hand_calculation_at_any_frame_rate(frame_rate_factor):
    alternating_cell = np.tile([127.0, 129.0], 8)[:, None, None].repeat(frame_rate_factor, 0)
    times = np.arange(len(alternating_cell)) / (25 * frame_rate_factor)

    histograms = compute_frequency_histograms(alternating_cell, times, level_count=2, bin_count=7)

    # Level 1 is -2 / sqrt(2) throughout, which is in the bin from -2.25 to -0.75. Level 2 is zero.
    assert histograms.tolist() == [[0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]]


def test_cell_means_are_invariant_to_the_faces_scale_and_rotation():
    rows, columns = np.mgrid[:400, :400]
    centre = 200 + 170j

    def measure_gradient_face(scale, angle):
        similarity = scale * np.exp(1j * angle)
        mesh = (get_mean_face()[:, :2] @ [1, 1j]) * similarity + centre
        face_coordinates = (columns + 1j * rows - centre) / similarity
        image = (120 + 50 * face_coordinates.real + 30 * face_coordinates.imag).clip(0, 255).astype(np.uint8)
        return compute_cell_means(image, np.c_[mesh.real, mesh.imag])

    upright_cells = measure_gradient_face(60, 0)
    assert upright_cells.shape == (20, 20)
    assert np.ptp(upright_cells) > 100
    assert measure_gradient_face(90, 0.5) == pytest.approx(upright_cells, abs=1)


def test_accuracy_at_the_equal_error_rate():
    y_true = np.array([0, 0, 0, 1, 0, 1, 1, 1])
    assert compute_accuracy_at_equal_error(y_true, np.arange(8)) == pytest.approx(0.75)


def test_typology_angle_of_a_known_colour():
    # sRGB (200, 150, 120) has L* 66.1 and b* 23.1.
    patch_colours = np.tile([200.0, 150, 120, 0, 0, 0], (3, 107, 1))
    assert compute_typology_angle(patch_colours) == pytest.approx(34.9, abs=1)
