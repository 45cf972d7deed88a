"""Rebuild layout.json, the mean neutral face and its patches: python -m models.training.build_layout DATA

Stored tracks and every model depend on it, so a different layout needs a new TRACK_FORMAT_VERSION and a new starter.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

from aufeat.face.layout import LANDMARK_POINTS, LEFT_EYE_CORNER, PATCH_COUNT, RIGHT_EYE_CORNER
from aufeat.face.tracker import FaceTracker
from aufeat.features.shape import align_meshes
from aufeat.media.image import read_image
from aufeat.utils.files import get_resource_directory
from models.training.datasets import get_photo_path
from models.training.split import DATA_SPLIT


def compute_mean_face(photo_paths: list[Path]) -> np.ndarray:
    """Return the mean of the photos' aligned meshes, in mean-face coordinates."""
    meshes = np.array([FaceTracker().track_frame(read_image(path), 0)[0].mesh for path in photo_paths])
    aligned_meshes, _ = align_meshes(meshes, meshes.mean(0))
    mesh = aligned_meshes.mean(0).astype(float)
    eye_span = np.linalg.norm(mesh[LEFT_EYE_CORNER] - mesh[RIGHT_EYE_CORNER])
    return (mesh - mesh[[LEFT_EYE_CORNER, RIGHT_EYE_CORNER]].mean(0)) / eye_span


def triangulate_landmarks(mean_face: np.ndarray) -> np.ndarray:
    """Return the Delaunay triangles of the landmarks, ordered from top to bottom."""
    landmarks = mean_face[LANDMARK_POINTS, :2]
    triangles = np.sort(Delaunay(landmarks).simplices)
    return triangles[np.argsort(landmarks[triangles].mean(1)[:, 1])]


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild layout.json.")
    parser.add_argument("data_directory", type=Path, help="the data sets, laid out as models/README.md describes")
    data_directory = parser.parse_args().data_directory
    people = DATA_SPLIT["london"]["development"]
    mean_face = compute_mean_face([get_photo_path(data_directory, "neutral", person) for person in people])
    triangles = triangulate_landmarks(mean_face)
    if len(triangles) != PATCH_COUNT:
        sys.exit(f"The mean face has {len(triangles)} patches, but PATCH_COUNT is {PATCH_COUNT}.")
    layout = {"triangles": triangles.tolist(), "mean_face": mean_face.round(4).tolist()}
    (get_resource_directory("models") / "layout.json").write_text(json.dumps(layout) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
