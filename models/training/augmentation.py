"""Training examples with real skin: each person's photos, with random synthetic AUs, under several simulated cameras.

A session is a series of images with the same camera, accessories and habitual eye shape.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aufeat.face.crop import CropBox
from aufeat.face.tracker import FaceTracker, fit_mesh
from aufeat.facs.codes import MAX_INTENSITY, STARTER_CODES, format_au_code
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.features.vector import build_feature_vectors
from aufeat.media.frames import Frame
from aufeat.media.image import read_image
from aufeat.tracking.feature_extraction import extract_rows
from models.training.anatomy import (
    CONFOUNDED_AUS,
    INCOMPATIBLE_AUS,
    LOWER_FACE_AUS,
    PERMANENT_WRINKLE_CODES,
    UPPER_FACE_COMBINATIONS,
)
from models.training.camera_simulation import SimulatedCamera
from models.training.portrait_warping import PORTRAIT_MARGIN, SourcePortrait

SESSIONS_PER_PERSON = 10
# For each image of a session: whether it is made from the smiling photo, and whether AUs are synthesized on it. The
# first image is therefore the session's neutral face.
SMILING_MASK = np.array([False] * 8 + [True] * 2)
SYNTHETIC_AU_MASK = np.array([False] + [True] * 7 + [False, True])
UPPER_FACE_PROBABILITY = 0.7
# The probabilities of sampling 0, 1 and 2 lower-face AUs.
LOWER_FACE_COUNT_PROBABILITIES = (0.25, 0.45, 0.3)
# The probability that AU9, AU10 or AU20 also parts the lips.
LIPS_PART_PROBABILITY = 0.4
STRENGTH_RANGE = (0.3, 1.1)
WRINKLE_GAIN_RANGE = (0.1, 1.3)
# Standard deviations of the camera's yaw and pitch, and of the head's rotation within a session.
CAMERA_ANGLE_SD_DEGREES = (8, 11)
HEAD_MOTION_SD_DEGREES = 4
# The people in the photos are young, look into the lens, and have their hair tied back. Participants may not.
PERMANENT_WRINKLE_PROBABILITY = 0.25
MAX_PERMANENT_WRINKLE_STRENGTH = 0.5
LOOKING_DOWN_PROBABILITY = 0.25
CAP_PROBABILITY = 0.3
CAP_EDGE_Y_RANGE = (-0.55, -0.35)


class AugmentedImages(NamedTuple):
    """The last axes are features and STARTER_CODES. The leading axes index the images."""

    vectors: np.ndarray
    strengths: np.ndarray


def augment_photos(neutral_path: Path, smiling_path: Path, seed: int) -> AugmentedImages:
    """Return the sessions for one person's two photos, with leading axes (sessions, images)."""
    rng = np.random.default_rng(seed)
    neutral_portrait = _load_portrait(neutral_path)
    smiling_portrait = _load_portrait(smiling_path)
    sessions: list[AugmentedImages] = []
    while len(sessions) < SESSIONS_PER_PERSON:
        session = _simulate_session(neutral_portrait, smiling_portrait, rng)
        if len(session.vectors) == len(SMILING_MASK):
            sessions.append(session)
    return AugmentedImages(
        np.array([session.vectors for session in sessions]), np.array([session.strengths for session in sessions])
    )


def compute_intensity_bounds(strengths: np.ndarray, smile_bounds: IntensityBounds) -> IntensityBounds:
    """Return one row of bounds for each image in `strengths`, of shape (people, sessions, images, codes).

    A strength is only a rough estimate of an intensity, so the bounds are wide. Images that are made from a smiling
    photo also have that person's `smile_bounds`.
    """
    intensities = MAX_INTENSITY * strengths
    present_mask = intensities > 0
    lower = np.clip(np.round(0.8 * intensities - 0.2), 1, MAX_INTENSITY) * present_mask
    upper = np.clip(np.round(intensities + 0.8), 1, MAX_INTENSITY) * present_mask
    for au_number, confounded_numbers in CONFOUNDED_AUS.items():
        image_mask = present_mask[..., STARTER_CODES.index(format_au_code(au_number))]
        for confounded_number in confounded_numbers:
            upper[image_mask, STARTER_CODES.index(format_au_code(confounded_number))] = MAX_INTENSITY

    def add_smile(synthetic_bound: np.ndarray, smile_bound: np.ndarray) -> np.ndarray:
        bound = np.maximum(synthetic_bound, smile_bound[:, None, None] * SMILING_MASK[:, None])
        return bound.reshape(-1, len(STARTER_CODES)).astype(np.int8)

    lower = add_smile(lower, smile_bounds.lower)
    upper = add_smile(upper, smile_bounds.upper)
    return IntensityBounds(lower, upper, np.ones(lower.shape, bool))


def _load_portrait(path: Path) -> SourcePortrait:
    rgb = read_image(path)
    return SourcePortrait.from_photo(rgb, FaceTracker().track_frame(rgb, 0)[0])


def _simulate_session(
    neutral_portrait: SourcePortrait, smiling_portrait: SourcePortrait, rng: np.random.Generator
) -> AugmentedImages:
    """Return one session, without the images on which the mesh network finds no face."""
    camera = SimulatedCamera(int(rng.integers(2**31)), degradation=rng.uniform(0.1, 0.9))
    camera_angles = rng.normal(0, CAMERA_ANGLE_SD_DEGREES, 2)
    wrinkle_gain = rng.uniform(*WRINKLE_GAIN_RANGE)
    habitual_eye_shape = {"heavy lids": rng.random(), "narrow eyes": rng.random()}
    neutral_portrait = _add_session_appearance(neutral_portrait, camera)
    smiling_portrait = _add_session_appearance(smiling_portrait, camera)
    vectors = []
    strengths = []
    for is_smiling, has_synthetic_aus in zip(SMILING_MASK, SYNTHETIC_AU_MASK, strict=True):
        portrait = smiling_portrait if is_smiling else neutral_portrait
        au_strengths = _sample_expression(rng, is_smiling) if has_synthetic_aus else {}
        gaze_strength = rng.random()
        gaze = {"looking down": gaze_strength if rng.random() < LOOKING_DOWN_PROBABILITY else 0.0}
        image = portrait.render_expression(au_strengths | habitual_eye_shape | gaze, wrinkle_gain, rng)
        image = portrait.rotate_head(image, rng.normal(camera_angles, HEAD_MOTION_SD_DEGREES))
        rgb = camera.capture_image(image, portrait.mesh, rng)
        x, y = rng.normal(len(rgb) / 2, 1, 2)
        observation = fit_mesh(Frame(0, rgb.view), CropBox(x, y, len(rgb) / PORTRAIT_MARGIN, 0), track_id=0)
        if observation:
            vectors.append(build_feature_vectors(extract_rows([(0, observation)]))[0])
            strengths.append([au_strengths.get(code, 0) for code in STARTER_CODES])
    return AugmentedImages(np.array(vectors), np.array(strengths))


def _add_session_appearance(portrait: SourcePortrait, camera: SimulatedCamera) -> SourcePortrait:
    """Add permanent wrinkles, a cap and glasses. They depend only on `camera`, so both photos get the same ones."""
    rng = np.random.default_rng(camera.seed)
    if rng.random() < PERMANENT_WRINKLE_PROBABILITY:
        strengths = {code: rng.uniform(0, MAX_PERMANENT_WRINKLE_STRENGTH) for code in PERMANENT_WRINKLE_CODES}
        portrait = replace(portrait, rgb=portrait.draw_wrinkles(strengths, 1, rng))
    if rng.random() < CAP_PROBABILITY:
        portrait = replace(portrait, rgb=portrait.draw_cap(rng.uniform(*CAP_EDGE_Y_RANGE)))
    return replace(portrait, rgb=camera.draw_glasses(portrait.rgb, portrait.mesh))


def _sample_expression(rng: np.random.Generator, is_smiling: bool) -> dict[str, float]:
    """Return AU strengths. The upper and lower face are independent, so that no AU is learnt from the other half."""
    au_numbers: set[int] = set()
    if rng.random() < UPPER_FACE_PROBABILITY:
        au_numbers.update(UPPER_FACE_COMBINATIONS[rng.integers(len(UPPER_FACE_COMBINATIONS))])
    if not is_smiling:
        lower_face_count = rng.choice(len(LOWER_FACE_COUNT_PROBABILITIES), p=LOWER_FACE_COUNT_PROBABILITIES)
        au_numbers.update(rng.choice(LOWER_FACE_AUS, lower_face_count).tolist())
    if 26 in au_numbers or (au_numbers & {9, 10, 20} and rng.random() < LIPS_PART_PROBABILITY):
        au_numbers.add(25)
    au_numbers -= {excluded for number in au_numbers for excluded in INCOMPATIBLE_AUS.get(number, ())}
    return {format_au_code(number): rng.uniform(*STRENGTH_RANGE) for number in sorted(au_numbers)}
