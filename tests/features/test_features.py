import numpy as np
import pytest
from scipy.fft import dct
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from aufeat.face.layout import LANDMARK_POINTS, get_mean_face, get_patch_triangles
from aufeat.features.colour import compute_patch_colours
from aufeat.features.cosine_window import CosineWindow
from aufeat.features.event_boundaries import find_event_boundaries
from aufeat.features.shape import align_meshes, reconstruct_meshes
from aufeat.features.speech import find_prominent_peaks


@pytest.fixture
def transformed_mean_face():
    """The mean face rotated, scaled and translated, with shape (1, 478, 3)."""
    rotation = Rotation.from_euler("xyz", [15, -25, 30], degrees=True)
    return (140 * rotation.apply(get_mean_face()) + [300, 200, 5])[None].astype(np.float32)


def test_layout_has_the_colour_papers_66_landmarks_and_107_patches():
    assert len(set(LANDMARK_POINTS)) == 66
    assert get_patch_triangles().shape == (107, 3)
    assert set(get_patch_triangles().ravel()) == set(range(66))


def test_patch_colours_of_a_gradient_equal_each_triangles_mean_and_standard_deviation():
    rgb = np.zeros((250, 250, 3), np.uint8)
    rgb[..., 0] = np.arange(250)
    rgb[..., 2] = 77
    landmarks = get_mean_face()[LANDMARK_POINTS, :2] - get_mean_face()[LANDMARK_POINTS, :2].mean(0)
    landmarks = 125 + landmarks * 110 / np.abs(landmarks).max()
    vertex_x = landmarks[get_patch_triangles(), 0]
    colours = compute_patch_colours(rgb, landmarks)
    assert colours.size == 642
    assert colours[:, 0] == pytest.approx(vertex_x.mean(1) - 0.5, abs=0.5)
    assert colours[:, 3] == pytest.approx(vertex_x.std(1) / 2, abs=0.35)
    assert colours[:, [1, 2, 4, 5]] == pytest.approx(np.tile([0, 77, 0, 0], (107, 1)))


def test_alignment_removes_position_size_and_rotation(transformed_mean_face):
    [aligned_mesh], _ = align_meshes(transformed_mean_face, get_mean_face())
    assert aligned_mesh == pytest.approx(get_mean_face(), abs=1e-4)


def test_reconstruction_inverts_alignment_except_for_absolute_depth(transformed_mean_face):
    aligned_meshes, _ = align_meshes(transformed_mean_face, get_mean_face())
    meshes = reconstruct_meshes(aligned_meshes, transformed_mean_face[:, LANDMARK_POINTS, :2])
    expected_meshes = transformed_mean_face - [0, 0, transformed_mean_face[..., 2].mean()]
    assert meshes == pytest.approx(expected_meshes, abs=0.01)


def test_cosine_window_matches_scipy_dct():
    curves = np.random.default_rng(0).normal(size=(101, 1)).astype(np.float32)
    coefficients = CosineWindow(1.01, 6).transform(curves, np.arange(101) / 100, np.array([50]))[0, :, 0]
    assert coefficients == pytest.approx(dct(curves[:, 0], norm="ortho")[:6] / np.sqrt(101), abs=1e-3)


def test_cosine_window_is_independent_of_frame_rate():
    def compute_coefficients(fps):
        times = np.arange(4 * fps) / fps
        return CosineWindow(0.7, 5).transform(np.sin(3 * times)[:, None], times, np.array([2 * fps]))

    assert compute_coefficients(25) == pytest.approx(compute_coefficients(120), abs=0.005)


@pytest.mark.parametrize("length", [2, 5, 2000])
def test_prominent_peaks_match_scipy_find_peaks(length):
    curve = np.random.default_rng(0).normal(size=length).cumsum()
    expected_indices, _ = find_peaks(curve, prominence=1.5, wlen=15)
    assert find_prominent_peaks(curve, 1.5, 7).tolist() == expected_indices.tolist()


@pytest.mark.parametrize("fps", [20, 30, 120])
def test_event_boundaries_exclude_an_adjacent_event(fps):
    times = np.arange(5 * fps) / fps
    curve = np.interp(times, [1, 1.3, 2, 2.5, 2.8, 3.1, 4], [0, 2, 2, 0, 0, 3, 0])
    event = find_event_boundaries(curve, times, round(1.6 * fps))
    boundary_times = times[[event.onset, event.apex_start, event.apex_end, event.offset]]
    assert boundary_times == pytest.approx([1, 1.3, 2, 2.5], abs=0.15)
