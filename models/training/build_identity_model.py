"""Fit the projection of `aufeat.features.identity` on development people, and write models/identity.npz.

Usage: python -m models.training.build_identity_model DATA
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy.linalg import block_diag

from aufeat.face.tracker import FaceTracker
from aufeat.features.identity import MODEL_FILENAME, compute_identity_inputs
from aufeat.features.rows import FeatureRows
from aufeat.media.source import open_frame_source
from aufeat.tracking.feature_extraction import extract_rows
from models.training.datasets import get_clip_path, get_photo_path

LONDON_PHOTO_SIDE = 400
LONDON_AUGMENTATION_COUNT = 3
AVATAR_FRAME_STRIDE = 30
FAIRFACE_PHOTO_COUNT = 700
FAIRFACE_PADDING_PIXELS = 60
# The principal components that are retained of the shading and of the edges.
COMPONENT_COUNTS = (150, 100)
# This fraction of the mean within-person variance is added to every direction's before whitening.
REGULARIZATION = 0.3
EMBEDDING_SIZE = 96


def augment_image(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `rgb` with a random exposure, light direction, colour cast, gamma, resolution and JPEG quality."""
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, length) for length in rgb.shape[:2]), indexing="ij")
    angle = rng.uniform(0, 2 * np.pi)
    gradient = 1 + rng.uniform(0, 2.5) * (np.cos(angle) * x + np.sin(angle) * y)
    gain = np.clip(rng.uniform(0.5, 1.3) * gradient, 0.25, 1.6)[..., None] * rng.uniform(0.8, 1.1, 3)
    relit = (255 * np.clip((rgb / 255) ** np.exp(rng.uniform(-0.6, 0.5)) * gain, 0, 1)).astype(np.uint8)
    scale = rng.uniform(0.4, 1)
    resized = cv2.resize(relit, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def iter_images(path: Path, stride: int = 1) -> Iterator[np.ndarray]:
    with open_frame_source(path) as source:
        for frame in islice(source.iter_frames(), 0, None, stride):
            yield frame.to_rgb()


def iter_training_images(data_directory: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield (person, image), with several images of each person."""
    split = json.loads(Path(__file__).with_name("split.json").read_text(encoding="utf-8"))
    rng = np.random.default_rng(0)
    for person in split["london"]["development"]:
        for expression in ("neutral", "smiling"):
            [rgb] = iter_images(get_photo_path(data_directory, expression, person))
            rgb = cv2.resize(rgb, (LONDON_PHOTO_SIDE, LONDON_PHOTO_SIDE), interpolation=cv2.INTER_AREA)
            yield person, rgb
            yield from ((person, augment_image(rgb, rng)) for _ in range(LONDON_AUGMENTATION_COUNT))
    for person in split["avatars"]["development"]:
        for index, rgb in enumerate(iter_images(get_clip_path(data_directory, person), AVATAR_FRAME_STRIDE)):
            yield person, rgb if index % 3 else augment_image(rgb, rng)
    for path in sorted((data_directory / "fairface" / "images").iterdir())[:FAIRFACE_PHOTO_COUNT]:
        [rgb] = iter_images(path)
        rgb = np.pad(rgb, [(FAIRFACE_PADDING_PIXELS,) * 2] * 2 + [(0, 0)], mode="edge")
        yield path.name, rgb
        yield path.name, augment_image(rgb, rng)


def fit_projection(blocks: list[np.ndarray], people: np.ndarray) -> np.ndarray:
    """Return the linear discriminants of `people` in the concatenated `blocks`, scaled to unit total variance."""
    block_projections = []
    for block, component_count in zip(blocks, COMPONENT_COUNTS, strict=True):
        variances, axes = np.linalg.eigh(np.cov(block.T))
        block_projections.append(axes[:, -component_count:] / np.sqrt(variances[-component_count:].sum()))
    projection = block_diag(*block_projections)
    components = np.hstack(blocks) @ projection
    residuals = components.copy()
    for person in np.unique(people):
        residuals[people == person] -= components[people == person].mean(0)
    variances, axes = np.linalg.eigh(np.cov(residuals.T))
    whitening = axes / np.sqrt(variances + REGULARIZATION * variances.mean())
    variances, axes = np.linalg.eigh(np.cov((components @ whitening).T))
    return projection @ whitening @ (axes[:, -EMBEDDING_SIZE:] / np.sqrt(variances[-EMBEDDING_SIZE:]))


def main() -> None:
    cv2.setNumThreads(1)
    people = []
    tables = []
    for person, rgb in iter_training_images(Path(sys.argv[1])):
        if observations := FaceTracker().track_frame(rgb, 0):
            people.append(person)
            tables.append(extract_rows([(0, observations[0])]))
    blocks = compute_identity_inputs(FeatureRows.concatenate(tables))
    projection = fit_projection(blocks, np.array(people)).astype(np.float16)
    np.savez(Path(__file__).parents[1] / MODEL_FILENAME, mean=np.hstack(blocks).mean(0), projection=projection)


if __name__ == "__main__":
    main()
