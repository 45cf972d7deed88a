"""Interpolation of a face's mesh between two keyframes, the frames on which the mesh network ran.

Every frame has its own crop. One whose pixels differ too much from a blend of its keyframes becomes a keyframe too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from aufeat.face.layout import get_mean_face
from aufeat.face.observation import FaceObservation
from aufeat.face.tracker import fit_mesh
from aufeat.features import texture
from aufeat.features.shape import remove_head_motion
from aufeat.media.frames import Frame

# A frame is fitted if its mean residual in any window of this many cells (width, height) reaches the threshold,
# which is a fraction of the face's mean grey level.
RESIDUAL_WINDOW_CELLS = (5, 3)
RESIDUAL_THRESHOLD = 0.05
# Each fit beyond a face's budget multiplies the threshold by this factor, so that a face in constant motion is fitted
# only on its largest changes.
THRESHOLD_GROWTH = 1.2
MAX_EXCESS_FIT_COUNT = 9
# The brows, eyes and mouth are horizontal bands, each with its own progress between keyframes. These are the
# boundaries between them, as mean-face y.
BAND_BOUNDARIES = (-0.12, 0.3)
# The eye band has more weight, so that even a faint blink exceeds the highest threshold.
BAND_WEIGHTS = (1, 1.3, 1)
# If a band's squared change between keyframes is below this, its progress depends more on time than on the pixels.
PROGRESS_REGULARIZATION = 0.3
# A head that deviates from its interpolated path is located by optical flow around the nose. That is much cheaper than
# a fit, and saves the budget for changes of expression. The window and the minimum offset are in crop pixels.
NOSE_BRIDGE_POINT = 197
FLOW_WINDOW_PIXELS = 64
MIN_MOTION_OFFSET_PIXELS = 1.5
_CELL_CENTRES = texture.compute_cell_centres(texture.SHADING_CELL_PIXELS)
_FACE_MASK = texture.is_inside_face(_CELL_CENTRES, 0.08).astype(np.float32)
_BAND_BY_ROW = np.digitize(_CELL_CENTRES[:, 0, 1], BAND_BOUNDARIES)
_BAND_BY_POINT = np.digitize(get_mean_face()[:, 1], BAND_BOUNDARIES)
_WEIGHT_BY_ROW = np.array(BAND_WEIGHTS, np.float32)[_BAND_BY_ROW, None]


class KeyframeObservation(NamedTuple):
    """A fitted face, and the time of its frame."""

    observation: FaceObservation
    time_seconds: float


@dataclass(frozen=True)
class _BlendEstimate:
    """How a frame is interpolated between the keyframes at `start_index` and `end_index`."""

    start_index: int
    end_index: int
    time_fraction: float
    band_offsets: np.ndarray
    """Each band's progress from the start to the end, minus `time_fraction`."""
    residual: float


def interpolate_observations(
    start: KeyframeObservation, frames: Sequence[Frame], end: KeyframeObservation, excess_fit_count: float
) -> tuple[list[FaceObservation | None], float]:
    """Return the face on each of `frames`, which lie between `start` and `end`, or None where it is not visible.

    `excess_fit_count` is the number of fits that the face has had beyond its budget. Its new value is returned too.
    """
    interpolator = _IntervalInterpolator(start, frames, end)
    interpolator.compensate_head_motion()
    while interpolator.estimates:
        index = interpolator.find_largest_residual()
        threshold = RESIDUAL_THRESHOLD * THRESHOLD_GROWTH ** min(excess_fit_count, MAX_EXCESS_FIT_COUNT)
        if interpolator.estimates[index].residual < threshold:
            break
        observation = interpolator.fit_frame(index)
        if observation is None:
            # The face is briefly occluded, so no frame of the interval can be interpolated.
            return [interpolator.fit_frame(index) for index in range(1, len(frames) + 1)], excess_fit_count
        excess_fit_count += observation.fit_count
        interpolator.insert_keyframe(index, observation)
    return list(interpolator.blend_meshes()), min(excess_fit_count, MAX_EXCESS_FIT_COUNT)


class _IntervalInterpolator:
    """One face between two keyframes. Index 0 is `start`, indices from 1 are `frames`, and the last is `end`."""

    def __init__(self, start: KeyframeObservation, frames: Sequence[Frame], end: KeyframeObservation) -> None:
        first, last = start.observation, end.observation
        self._track_id = first.track_id
        self._frames = dict(enumerate(frames, 1))
        self._times = [start.time_seconds, *(frame.time_seconds for frame in frames), end.time_seconds]
        self._observations = [first]
        for frame in frames:
            fraction = (frame.time_seconds - start.time_seconds) / (end.time_seconds - start.time_seconds)
            box = first.mesh_box.interpolate_to(last.mesh_box, fraction)
            mesh = first.mesh + fraction * (last.mesh - first.mesh)
            self._observations.append(FaceObservation(self._track_id, mesh, box.crop_frame(frame), box))
        self._observations.append(last)
        self._face_images = [_compute_face_image(observation) for observation in self._observations]
        self._motion_offsets = np.zeros((len(self._observations), 3), np.float32)
        self.estimates: dict[int, _BlendEstimate] = {}
        """For each frame that is not a keyframe, by index."""
        self._estimate_blends(0, len(frames) + 1)

    def compensate_head_motion(self) -> None:
        """Crop each frame with a large residual again, at the position where optical flow finds the head."""
        for index, estimate in self.estimates.items():
            if estimate.residual < RESIDUAL_THRESHOLD:
                continue
            nearest_keyframe = self._observations[0 if estimate.time_fraction < 0.5 else -1]
            observation = self._observations[index]
            self._motion_offsets[index] = _measure_motion_offset(nearest_keyframe, observation)
            offset = self._motion_offsets[index]
            if offset.any():
                box = observation.crop_box.translate_by(offset)
                crop = box.crop_frame(self._frames[index])
                self._observations[index] = FaceObservation(self._track_id, observation.mesh + offset, crop, box)
                self._face_images[index] = _compute_face_image(self._observations[index])
        if self._motion_offsets.any():
            self._estimate_blends(0, len(self._observations) - 1)

    def find_largest_residual(self) -> int:
        return max(self.estimates, key=lambda index: self.estimates[index].residual)

    def fit_frame(self, index: int) -> FaceObservation | None:
        observation = self._observations[index]
        return fit_mesh(self._frames[index], observation.crop_box, self._track_id, observation.crop)

    def insert_keyframe(self, index: int, observation: FaceObservation) -> None:
        estimate = self.estimates.pop(index)
        self._observations[index] = observation
        self._estimate_blends(estimate.start_index, index)
        self._estimate_blends(index, estimate.end_index)

    def blend_meshes(self) -> list[FaceObservation]:
        """Return the observations between `start` and `end`, interpolating the meshes that were not fitted."""
        offsets = self._motion_offsets
        for index, estimate in self.estimates.items():
            start_mesh, end_mesh = (
                self._observations[keyframe_index].mesh + (offsets[index] - offsets[keyframe_index])
                for keyframe_index in (estimate.start_index, estimate.end_index)
            )
            displacement = end_mesh - start_mesh
            expression_offset = estimate.band_offsets[_BAND_BY_POINT, None] * remove_head_motion(displacement)
            mesh = start_mesh + estimate.time_fraction * displacement + expression_offset
            self._observations[index] = replace(self._observations[index], mesh=mesh)
        return self._observations[1:-1]

    def _estimate_blends(self, start_index: int, end_index: int) -> None:
        times, images = self._times, self._face_images
        for index in range(start_index + 1, end_index):
            time_fraction = (times[index] - times[start_index]) / (times[end_index] - times[start_index])
            band_offsets, residual = _fit_blend(images[start_index], images[index], images[end_index], time_fraction)
            self.estimates[index] = _BlendEstimate(start_index, end_index, time_fraction, band_offsets, residual)


def _measure_motion_offset(keyframe: FaceObservation, interpolated: FaceObservation) -> np.ndarray:
    """Return the head's offset from its interpolated position, in image pixels. It is zero if small or unknown."""
    nose = np.s_[NOSE_BRIDGE_POINT : NOSE_BRIDGE_POINT + 1, :2]
    expected_position = interpolated.crop_mesh[nose] / 2
    flow_position, status, _ = cv2.calcOpticalFlowPyrLK(
        keyframe.half_size_grey_crop,
        interpolated.half_size_grey_crop,
        keyframe.crop_mesh[nose] / 2,
        expected_position.copy(),
        winSize=(FLOW_WINDOW_PIXELS // 2, FLOW_WINDOW_PIXELS // 2),
        maxLevel=1,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    crop_offset = np.append(2 * (flow_position - expected_position), np.float32(0))
    if not status.all() or np.hypot(*crop_offset[:2]) < MIN_MOTION_OFFSET_PIXELS:
        return np.zeros(3)
    box = interpolated.crop_box
    return box.to_image_coordinates(crop_offset) - box.to_image_coordinates(np.zeros_like(crop_offset))


def _compute_face_image(observation: FaceObservation) -> np.ndarray:
    """Return the stabilized face without its background, divided by its mean grey level."""
    grey = observation.half_size_grey_crop
    image = texture.stabilize_face(grey, observation.crop_mesh / 2, texture.SHADING_CELL_PIXELS) * _FACE_MASK
    return image / (cv2.sumElems(image)[0] / cv2.sumElems(_FACE_MASK)[0] + texture.GREY_LEVEL_OFFSET)


def _fit_blend(
    start_image: np.ndarray, image: np.ndarray, end_image: np.ndarray, time_fraction: float
) -> tuple[np.ndarray, float]:
    """Fit each band of `image` as a blend of the two others. Return the band offsets and the largest residual."""
    change = end_image - start_image
    residuals = image - start_image - time_fraction * change
    projections = np.bincount(_BAND_BY_ROW, np.einsum("ij,ij->i", change, residuals))
    squared_norms = np.bincount(_BAND_BY_ROW, np.einsum("ij,ij->i", change, change))
    band_offsets = projections / (squared_norms + PROGRESS_REGULARIZATION)
    band_offsets = np.minimum(np.maximum(band_offsets, -time_fraction), 1 - time_fraction).astype(np.float32)
    residuals -= band_offsets[_BAND_BY_ROW, None] * change
    return band_offsets, float((cv2.blur(np.abs(residuals), RESIDUAL_WINDOW_CELLS) * _WEIGHT_BY_ROW).max())
