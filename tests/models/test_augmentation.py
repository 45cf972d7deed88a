import numpy as np
import pytest

from aufeat.face.tracker import FaceTracker
from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.features.vector import build_feature_vectors
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.tracking.feature_extraction import extract_rows
from models.training.augmentation import SMILING_MASK, compute_intensity_bounds
from models.training.portrait_warping import SourcePortrait
from tests.support.media_factories import read_demo_frame

INNER_BROW_POINT = 107
LOWER_LID_POINT = 145
UPPER_LIP_POINT = 0
LIP_CORNER_POINT = 61
UP = -1
DOWN = 1


@pytest.fixture(scope="module")
def portrait():
    rgb = read_demo_frame(1)
    return SourcePortrait.from_photo(rgb, FaceTracker().track_frame(rgb, 0)[0])


def track_expression(portrait, strengths):
    image = portrait.render_expression(strengths, 1, np.random.default_rng(0))
    return FaceTracker().track_frame(image.clip(0, 255).astype(np.uint8), 0)[0]


@pytest.mark.parametrize(
    ("code", "point", "direction"),
    [
        ("AU01", INNER_BROW_POINT, UP),
        ("AU04", INNER_BROW_POINT, DOWN),
        ("AU07", LOWER_LID_POINT, UP),
        ("AU10", UPPER_LIP_POINT, UP),
        ("AU15", LIP_CORNER_POINT, DOWN),
    ],
)
def test_synthetic_au_moves_the_mesh_and_raises_the_starters_estimate(portrait, code, point, direction):
    neutral = track_expression(portrait, {})
    expressive = track_expression(portrait, {code: 1})
    assert direction * (expressive.mesh - neutral.mesh)[point, 1] > 0.5
    vectors = build_feature_vectors(extract_rows(enumerate([neutral, expressive])))
    intensities = load_linear_starter().neutral_face_model.estimate_intensities(vectors)
    assert (intensities[1] - intensities[0])[STARTER_CODES.index(code)] > 1


def test_synthetic_au_has_wide_bounds_and_smiling_images_keep_their_smile():
    strengths = np.zeros((1, 1, len(SMILING_MASK), len(STARTER_CODES)))
    strengths[0, 0, 1, STARTER_CODES.index("AU09")] = 0.6
    smile_bounds = IntensityBounds.from_intensities(np.where(np.array([STARTER_CODES]) == "AU12", 4, 0))
    bounds = compute_intensity_bounds(strengths, smile_bounds)
    ranges = {code: (bounds.lower[1, index], bounds.upper[1, index]) for index, code in enumerate(STARTER_CODES)}
    assert (ranges["AU09"], ranges["AU04"], ranges["AU12"]) == ((2, 4), (0, 5), (0, 0))
    assert (bounds.lower[:, STARTER_CODES.index("AU12")] == np.where(SMILING_MASK, 4, 0)).all()
