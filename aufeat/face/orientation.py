"""Detection of sideways and upside-down faces, which the networks otherwise miss or take for distorted upright ones."""

import math
from dataclasses import replace

import numpy as np

from aufeat.face.crop import CROP_SIZE, CropBox
from aufeat.face.networks import FaceDetection, get_face_networks

# A detection with at least this score, and at most this angle in radians, is accepted without trying other rotations.
MIN_UPRIGHT_SCORE = 0.83
MAX_UPRIGHT_ANGLE = math.radians(15)
# Another rotation replaces the upright one if it has this score, and exceeds the upright one's by this margin.
MIN_ROTATED_SCORE = 0.8
MIN_SCORE_MARGIN = 0.05
# The detector is most reliable with this much more context than the mesh network needs.
CONTEXT_SCALE = 1.3
QUARTER_TURN_COUNTS = (1, 2, 3)


def orient_detection(rgb: np.ndarray, detection: FaceDetection) -> CropBox:
    """Return the box of `detection`, or a rotated one if the detector finds the face more likely to be rotated."""
    if detection.score >= MIN_UPRIGHT_SCORE and abs(detection.box.angle) <= MAX_UPRIGHT_ANGLE:
        return detection.box
    upright = _detect_in_rotated_crop(rgb, detection.box, 0)
    min_score = max(MIN_ROTATED_SCORE, upright.score + MIN_SCORE_MARGIN)
    if upright.score >= MIN_UPRIGHT_SCORE and abs(upright.box.angle) <= MAX_UPRIGHT_ANGLE:
        return detection.box
    rotated = [_detect_in_rotated_crop(rgb, detection.box, turn_count) for turn_count in QUARTER_TURN_COUNTS]
    best = max(rotated, key=lambda candidate: candidate.score)
    return best.box if best.score >= min_score else detection.box


def detect_rotated_faces(rgb: np.ndarray) -> list[FaceDetection]:
    """Return the detections in `rgb` rotated by each quarter turn, in the coordinates of `rgb`, best first."""
    height, width = rgb.shape[:2]
    detections = []
    for turn_count in QUARTER_TURN_COUNTS:
        whole_image = CropBox(width / 2, height / 2, max(width, height), turn_count * math.pi / 2)
        for detection in get_face_networks().detect_faces(whole_image.crop_image(rgb)):
            detections.append(detection._replace(box=_to_image_box(whole_image, detection.box)))
    return sorted(detections, key=lambda detection: -detection.score)


def _detect_in_rotated_crop(rgb: np.ndarray, box: CropBox, turn_count: int) -> FaceDetection:
    """Return the best detection of the face in `box`, seen rotated by `turn_count` quarter turns, or a score of 0."""
    context = replace(box, side=CONTEXT_SCALE * box.side, angle=turn_count * math.pi / 2)
    detections = [
        detection._replace(box=_to_image_box(context, detection.box))
        for detection in get_face_networks().detect_faces(context.crop_image(rgb), is_short_range=True)
    ]
    same_face_detections = [detection for detection in detections if detection.box.is_same_face(box)]
    return max(same_face_detections, key=lambda detection: detection.score, default=FaceDetection(box, 0))


def _to_image_box(crop_box: CropBox, box: CropBox) -> CropBox:
    """Convert `box` from the pixels of the crop of `crop_box` to image pixels."""
    x, y, _ = crop_box.to_image_coordinates(np.array([box.x, box.y, 0])).tolist()
    return CropBox(x, y, box.side * crop_box.side / CROP_SIZE, math.remainder(crop_box.angle + box.angle, math.tau))
