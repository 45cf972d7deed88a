"""Tracking of every face from one frame to a later one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count, product

import cv2
import numpy as np

from aufeat.face.crop import CROP_SIZE, CropBox
from aufeat.face.networks import FaceDetection, get_face_networks
from aufeat.face.observation import FaceObservation
from aufeat.face.orientation import detect_rotated_faces, orient_detection
from aufeat.face.versions import FIRST_TRACKER_VERSION, TRACKER_VERSION
from aufeat.media.frames import Frame

# Detection costs as much as two mesh fits, so it runs only at this interval while faces are tracked.
DETECTION_INTERVAL_SECONDS = 0.9
# After a face is lost, detection runs on every frame for this long.
REDETECTION_SECONDS = 0.5
# The same, if it was lost within this fraction of a box from another face, behind which it may reappear.
HIDDEN_REDETECTION_SECONDS = 2
MAX_HIDING_DISTANCE = 0.75
# The mesh is refitted on a recentred crop until its box moves by less than this fraction of its side.
CONVERGENCE_TOLERANCE = 0.05
MAX_FIT_COUNT = 3
# Template matching runs on crops that are downscaled by this factor, within this radius in downscaled pixels.
MATCH_DOWNSCALE = 3
MATCH_RADIUS_PIXELS = 14
MIN_MATCH_CORRELATION = 0.6
# A face is small if its box is less than this fraction of the image's longer side.
SMALL_FACE_FRACTION = 0.12
MIN_TILE_SIDE_PIXELS = 400
TILE_STRIDE_FRACTION = 0.8
# With this many faces in view, as in a video call's gallery, the search continues down to tiles of this side.
MIN_GALLERY_FACE_COUNT = 4
MIN_GALLERY_TILE_SIDE_PIXELS = 200


def fit_mesh(frame: Frame, box: CropBox, track_id: int, crop: np.ndarray | None = None) -> FaceObservation | None:
    """Fit the mesh to the face in or near `box`, or return None. Pass `crop` if `box` has been cropped already."""
    for fit_count in range(1, MAX_FIT_COUNT + 1):
        if crop is None or fit_count > 1:
            crop = box.crop_frame(frame)
        crop_mesh = get_face_networks().predict_mesh(crop)
        if crop_mesh is None:
            return None
        observation = FaceObservation(track_id, box.to_image_coordinates(crop_mesh), crop, box, fit_count)
        next_box = observation.mesh_box
        movement = math.dist((box.x, box.y, box.side), (next_box.x, next_box.y, next_box.side))
        if movement < CONVERGENCE_TOLERANCE * next_box.side:
            break
        box = next_box
    return observation


def _predict_box(previous: FaceObservation, rgb: np.ndarray) -> CropBox:
    """Locate the face of `previous` in `rgb` by template matching. The mesh is most accurate on a centred crop."""
    current_crop = cv2.cvtColor(previous.crop_box.crop_image(rgb), cv2.COLOR_RGB2GRAY)
    size = (CROP_SIZE // MATCH_DOWNSCALE, CROP_SIZE // MATCH_DOWNSCALE)
    search_image = cv2.resize(current_crop, size, interpolation=cv2.INTER_AREA)
    interior = slice(MATCH_RADIUS_PIXELS, -MATCH_RADIUS_PIXELS)
    template = cv2.resize(previous.grey_crop, size, interpolation=cv2.INTER_AREA)[interior, interior]
    _, correlation, _, location = cv2.minMaxLoc(cv2.matchTemplate(search_image, template, cv2.TM_CCOEFF_NORMED))
    if correlation < MIN_MATCH_CORRELATION:
        return previous.mesh_box
    shift_x, shift_y = (MATCH_DOWNSCALE * (coordinate - MATCH_RADIUS_PIXELS) for coordinate in location)
    start, end = previous.crop_box.to_image_coordinates(np.array([[0, 0, 0], [shift_x, shift_y, 0]]))
    return previous.mesh_box.translate_by(end - start)


def _compute_tile_offsets(length: int, tile_side: int) -> list[int]:
    """Return the offsets of evenly spaced, overlapping tiles that cover `length` pixels."""
    max_offset = max(0, length - tile_side)
    tile_count = math.ceil(max_offset / (TILE_STRIDE_FRACTION * tile_side)) + 1
    return np.linspace(0, max_offset, tile_count).astype(int).tolist()


class FaceTracker:
    """A multi-face tracker. A track ends on the first frame without its face; `identities` groups tracks into faces."""

    def __init__(self, version: int = TRACKER_VERSION) -> None:
        self._is_first_version = version == FIRST_TRACKER_VERSION
        self._networks = get_face_networks()
        self._track_ids = count()
        self._observations: list[FaceObservation] = []
        self._last_detection_seconds = -math.inf
        self._last_tiled_detection_seconds = -math.inf
        self._last_loss_seconds = -math.inf
        self._last_hiding_seconds = -math.inf

    def track_frame(
        self,
        rgb: np.ndarray,
        time_seconds: float,
        recover_track: Callable[[FaceObservation], FaceObservation | None] = lambda _: None,
    ) -> list[FaceObservation]:
        """Return the faces in `rgb`, continuing the tracks of the previous call.

        `recover_track` is called with the previous observation of each face that is not found near its last position.
        It may return a more recent observation, from which the search is repeated.
        """
        previous_observations = self._observations
        self._observations = []
        lost_observations = []
        for previous in previous_observations:
            if not self._add_face(rgb, _predict_box(previous, rgb), previous.track_id):
                lost_observations.append(previous)
        for lost in lost_observations:
            if recovered := recover_track(lost):
                self._add_face(rgb, _predict_box(recovered, rgb), recovered.track_id)
        if len(self._observations) < len(previous_observations):
            self._last_loss_seconds = time_seconds
            if not self._is_first_version and any(map(self._is_near_other_face, lost_observations)):
                self._last_hiding_seconds = time_seconds
        if self._should_detect(time_seconds):
            self._detect_new_faces(rgb, time_seconds)
        return self._observations

    def _is_near_other_face(self, face: FaceObservation) -> bool:
        return any(
            other.track_id != face.track_id and other.mesh_box.compute_distance(face.mesh_box) < MAX_HIDING_DISTANCE
            for other in self._observations
        )

    def _should_detect(self, time_seconds: float) -> bool:
        return (
            not self._observations
            or time_seconds - self._last_loss_seconds < REDETECTION_SECONDS
            or time_seconds - self._last_hiding_seconds < HIDDEN_REDETECTION_SECONDS
            or time_seconds - self._last_detection_seconds >= DETECTION_INTERVAL_SECONDS
        )

    def _detect_new_faces(self, rgb: np.ndarray, time_seconds: float) -> None:
        is_first_detection = self._last_detection_seconds == -math.inf
        self._last_detection_seconds = time_seconds
        previous_face_count = len(self._observations)
        self._start_tracks(rgb, self._networks.detect_faces(rgb))
        if not self._observations:
            self._start_tracks(rgb, self._networks.detect_faces(rgb, is_short_range=True))
        if self._observations:
            # If one face is small, others may be too small for detection on the full image.
            min_side = min(observation.mesh_box.side for observation in self._observations)
            should_tile = is_first_detection and min_side < SMALL_FACE_FRACTION * max(rgb.shape)
            if self._is_gallery:
                is_tiling_due = time_seconds - self._last_tiled_detection_seconds >= DETECTION_INTERVAL_SECONDS
                should_tile |= is_tiling_due and len(self._observations) > previous_face_count
        else:
            should_tile = time_seconds - self._last_tiled_detection_seconds >= DETECTION_INTERVAL_SECONDS
        if should_tile:
            self._last_tiled_detection_seconds = time_seconds
            self._detect_in_tiles(rgb)
            if not self._observations and not self._is_first_version:
                self._start_tracks(rgb, detect_rotated_faces(rgb))

    def _detect_in_tiles(self, rgb: np.ndarray) -> None:
        """Detect in ever smaller tiles. The detector scales its input to 192 pixels, too few for a distant face."""
        height, width = rgb.shape[:2]
        side = max(rgb.shape) // 2
        while side >= (MIN_GALLERY_TILE_SIDE_PIXELS if self._is_gallery else MIN_TILE_SIDE_PIXELS):
            for top, left in product(_compute_tile_offsets(height, side), _compute_tile_offsets(width, side)):
                for box, score in self._networks.detect_faces(rgb[top : top + side, left : left + side].copy()):
                    self._start_tracks(rgb, [FaceDetection(replace(box, x=box.x + left, y=box.y + top), score)])
            if self._observations and not self._is_gallery:
                return
            side //= 2

    @property
    def _is_gallery(self) -> bool:
        return not self._is_first_version and len(self._observations) >= MIN_GALLERY_FACE_COUNT

    def _start_tracks(self, rgb: np.ndarray, detections: Iterable[FaceDetection]) -> None:
        for detection in detections:
            if not self._is_tracked(detection.box):
                box = detection.box if self._is_first_version else orient_detection(rgb, detection)
                self._add_face(rgb, box, next(self._track_ids))

    def _is_tracked(self, box: CropBox) -> bool:
        return any(box.is_same_face(observation.mesh_box) for observation in self._observations)

    def _add_face(self, rgb: np.ndarray, box: CropBox, track_id: int) -> bool:
        """Fit the mesh in `box` and record it. Return False if it finds no face, or one that is already tracked."""
        observation = fit_mesh(Frame(0, lambda: rgb), box, track_id)
        if observation is None or self._is_tracked(observation.mesh_box):
            return False
        self._observations.append(observation)
        return True
