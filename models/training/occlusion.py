"""Training of the starter's occlusion detector, on faces with synthetic hands and objects painted over them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from aufeat.face.layout import BROW_POINTS, EYE_POINTS, LIP_POINTS
from aufeat.face.tracker import FaceTracker
from aufeat.features.vector import build_feature_vectors, compute_region_mask
from aufeat.learn.occlusion import OCCLUSION_REGIONS, TEXTURE_SLICE, OcclusionDetector, normalize_texture
from aufeat.media.source import open_frame_source
from aufeat.tracking.feature_extraction import extract_rows
from models.training.camera_simulation import SimulatedCamera, compute_eye_span

POINTS_BY_REGION = {"brows": BROW_POINTS, "eyes": EYE_POINTS, "lower": LIP_POINTS}
CHEEK_POINTS = [50, 280]
# A region's coverage is the fraction of its points under the occluder. Examples between these limits are not used.
MIN_OCCLUDED_COVERAGE = 0.75
MAX_VISIBLE_COVERAGE = 0.1
EXAMPLES_PER_PHOTO = 22
EXAMPLES_PER_FRAME = 3
FRAME_STRIDE = 60
OCCLUDER_PROBABILITY = 0.6
HAND_PROBABILITY = 0.75
MAX_IMAGE_SIDE_PIXELS = 400
INVERSE_REGULARIZATION = 0.003


class OcclusionExamples(NamedTuple):
    vectors: np.ndarray
    coverage: np.ndarray
    """Shape (examples, OCCLUSION_REGIONS)."""


def generate_occlusion_examples(photo_paths: Iterable[Path], clip_paths: Iterable[Path]) -> OcclusionExamples:
    rng = np.random.default_rng(0)
    vectors = []
    coverage = []
    for rgb, example_count in _iter_source_images(photo_paths, clip_paths):
        source_faces = FaceTracker().track_frame(rgb, 0)
        if not source_faces:
            continue
        mesh = source_faces[0].mesh
        x, y = np.clip(mesh[:, :2].astype(int), 0, np.array(rgb.shape[1::-1]) - 1).T
        for _ in range(example_count):
            camera = SimulatedCamera(int(rng.integers(2**31)))
            image = camera.draw_glasses(rgb, mesh)
            occluder_mask = np.zeros(rgb.shape[:2], bool)
            if rng.random() < OCCLUDER_PROBABILITY:
                image, occluder_mask = _paint_occluder(image, mesh[:, :2], rng)
            if faces := FaceTracker().track_frame(camera.capture_image(image, mesh, rng), 0):
                vectors.append(build_feature_vectors(extract_rows([(0, faces[0])]))[0])
                coverage.append([occluder_mask[y, x][POINTS_BY_REGION[region]].mean() for region in OCCLUSION_REGIONS])
    return OcclusionExamples(np.array(vectors), np.array(coverage))


def fit_occlusion_detector(examples: OcclusionExamples, unoccluded_vectors: np.ndarray) -> OcclusionDetector:
    """Fit a logistic regression for each region, on the texture features of that region."""
    textures = np.concatenate([normalize_texture(examples.vectors), normalize_texture(unoccluded_vectors)])
    weights = np.zeros((textures.shape[1], len(OCCLUSION_REGIONS)), np.float32)
    bias = np.zeros(len(OCCLUSION_REGIONS), np.float32)
    for index, region in enumerate(OCCLUSION_REGIONS):
        feature_mask = compute_region_mask(region)[TEXTURE_SLICE]
        coverage = np.concatenate([examples.coverage[:, index], np.zeros(len(unoccluded_vectors))])
        occluded_mask = coverage >= MIN_OCCLUDED_COVERAGE
        train_mask = occluded_mask | (coverage <= MAX_VISIBLE_COVERAGE)
        inputs = textures[:, feature_mask][train_mask]
        classifier = LogisticRegression(C=INVERSE_REGULARIZATION, max_iter=500)
        classifier.fit(inputs - inputs.mean(0), occluded_mask[train_mask])
        weights[feature_mask, index] = classifier.coef_[0]
        bias[index] = classifier.intercept_[0] - inputs.mean(0) @ classifier.coef_[0]
    return OcclusionDetector(weights, bias)


def _iter_source_images(photo_paths: Iterable[Path], clip_paths: Iterable[Path]) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each downscaled photo and sampled frame, with the number of examples to make from it."""
    for paths, example_count in [(photo_paths, EXAMPLES_PER_PHOTO), (clip_paths, EXAMPLES_PER_FRAME)]:
        for path in paths:
            with open_frame_source(path) as source:
                for frame in islice(source.iter_frames(), 0, None, FRAME_STRIDE):
                    image = Image.fromarray(frame.to_rgb())
                    image.thumbnail((MAX_IMAGE_SIDE_PIXELS, MAX_IMAGE_SIDE_PIXELS))
                    yield np.array(image), example_count


def _paint_occluder(rgb: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Paint a skin-coloured hand or a plain object on the face whose mesh is `points`. Return the image and mask."""
    relief, is_hand = _sample_occluder_relief(rgb.shape[:2], points, rng)
    if is_hand:
        x, y = points[CHEEK_POINTS].astype(int).T
        colour = rgb[y, x].mean(0) * rng.uniform(0.7, 1.2)
    else:
        colour = rng.uniform(20, 240) + rng.uniform(-20, 20, 3)
    illumination = cv2.resize(rng.normal(1, 0.07, (12, 12)), relief.shape[::-1], interpolation=cv2.INTER_CUBIC)
    shading = illumination * (1 - rng.uniform(0.1, 0.8) * (1 - relief))
    occluder = shading[..., None] * colour + rng.normal(0, 3, rgb.shape)
    occluder_mask = relief > 0
    alpha = cv2.GaussianBlur(occluder_mask.astype(np.float32), (0, 0), compute_eye_span(points) / 100)[..., None]
    return (alpha * occluder + (1 - alpha) * rgb).clip(0, 255).astype(np.uint8), occluder_mask


def _sample_occluder_relief(
    image_shape: tuple[int, ...], points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Return an occluder's height map, from 0 to 1, and whether it is four fingers as opposed to one wide bar."""
    eye_span = compute_eye_span(points)
    region = rng.choice(["brows", "eyes", "lower", "lower"])
    mean_offset_y = 0.1 if region == "lower" else -0.05
    centre = points[POINTS_BY_REGION[region]].mean(0) + eye_span * rng.normal([0, mean_offset_y], [0.1, 0.07])
    angle = rng.normal(0, 0.5 if region == "lower" else 0.15) + np.pi * rng.integers(2)
    long_axis, short_axis = eye_span * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    is_hand = rng.random() < HAND_PROBABILITY
    finger_width = rng.uniform(0.16, 0.22)
    bar_offsets = [-1.5, -0.5, 0.5, 1.5] if is_hand else [0.0]
    thickness = int(eye_span * finger_width * (1.15 if is_hand else 4))
    relief = np.zeros(image_shape, np.float32)
    for bar_offset in bar_offsets:
        sideways = short_axis * bar_offset * finger_width
        tip = centre + long_axis * rng.uniform(0.55, 0.85) + sideways * rng.uniform(1, 1.15)
        base = centre - long_axis * rng.uniform(0.9, 1.3) + sideways * 0.75
        bar_mask = np.zeros(image_shape, np.uint8)
        cv2.line(bar_mask, tip.astype(int).tolist(), base.astype(int).tolist(), [1], thickness)
        edge_distance = cv2.distanceTransform(bar_mask, cv2.DIST_L2, 3) / (eye_span * finger_width / 2)
        relief = np.maximum(relief, np.sqrt(edge_distance).clip(0, 1))
    return relief, is_hand
