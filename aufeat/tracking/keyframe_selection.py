"""A mesh for every frame, with the tracker run only on keyframes: the last frame of each short interval."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from aufeat.face.observation import FaceObservation
from aufeat.face.tracker import FaceTracker, fit_mesh
from aufeat.face.versions import FIRST_TRACKER_VERSION, TRACKER_VERSION
from aufeat.media.frames import Frame
from aufeat.tracking.interpolation import KeyframeObservation, interpolate_observations

MAX_INTERVAL_FRAMES = 6
MAX_INTERVAL_SECONDS = 0.4
# The interval while no face is tracked. A face that is visible for this many frames is therefore detected.
NO_FACE_INTERVAL_FRAMES = 3
# The interval after a face has appeared or disappeared, when its speed is unknown.
INITIAL_INTERVAL_FRAMES = 2
# A face that moves more than this fraction of its box in one interval could be confused with a face that it passes.
MAX_INTERVAL_DISTANCE = 0.15
# An interval's frames are buffered in memory.
MAX_INTERVAL_BYTES = 80_000_000
# A face's budget is this many mesh fits per frame or per second, whichever is more.
BUDGET_FITS_PER_FRAME = 0.36
BUDGET_FITS_PER_SECOND = 7
INITIAL_EXCESS_FIT_COUNT = 2

ObservationsByTrack = dict[int, FaceObservation]


def track_faces(
    frames: Iterable[tuple[int, Frame]], tracker_version: int = TRACKER_VERSION
) -> Iterator[tuple[int, FaceObservation]]:
    """Yield (frame index, observation) for each face on each of the indexed `frames`, in frame order.

    A track omits the frames on which its face was occluded.
    """
    tracker = _IntervalTracker(tracker_version)
    remaining_frames = iter(frames)
    while interval := _read_interval(remaining_frames, tracker.keyframe_seconds, tracker.next_interval_frames):
        observations_by_frame = tracker.track_interval(list(interval.values()))
        for frame_index, observations in zip(interval, observations_by_frame, strict=True):
            for observation in observations:
                yield frame_index, observation


class _IntervalTracker:
    """Tracks consecutive intervals, and chooses the length of the next one."""

    def __init__(self, tracker_version: int) -> None:
        self.keyframe_seconds = -math.inf
        self.next_interval_frames = 1
        self._is_first_version = tracker_version == FIRST_TRACKER_VERSION
        self._tracker = FaceTracker(tracker_version)
        self._keyframe_faces: ObservationsByTrack = {}
        self._excess_fit_counts: dict[int, float] = {}

    def track_interval(self, frames: Sequence[Frame]) -> list[list[FaceObservation]]:
        """Return the faces on each of `frames`. The last frame becomes the keyframe."""
        *inner_frames, keyframe = frames
        recovered_tracks: dict[int, list[FaceObservation]] = {}

        def recover_track(lost: FaceObservation) -> FaceObservation | None:
            observations = list(_fit_each_frame(lost, inner_frames))
            recovered_tracks[lost.track_id] = observations
            return observations[-1] if observations and len(observations) == len(inner_frames) else None

        rgb = keyframe.to_rgb()
        start_faces = self._keyframe_faces
        keyframe_faces = self._tracker.track_frame(rgb, keyframe.time_seconds, recover_track)
        end_faces = {face.track_id: face for face in keyframe_faces}

        inner_faces: list[list[FaceObservation]] = [[] for _ in inner_frames]
        continued_track_ids = (start_faces.keys() & end_faces.keys()) - recovered_tracks.keys()
        for track_id in sorted(continued_track_ids):
            end = KeyframeObservation(end_faces[track_id], keyframe.time_seconds)
            for faces, observation in zip(inner_faces, self._interpolate_track(inner_frames, end), strict=True):
                if observation:
                    faces.append(observation)
        for observations in recovered_tracks.values():
            _add_until_collision(observations, inner_faces)
        for track_id in sorted(end_faces.keys() - start_faces.keys()):
            # A new face may have appeared before the keyframe, so it is tracked backwards.
            _add_until_collision(_fit_each_frame(end_faces[track_id], inner_frames[::-1]), inner_faces[::-1])

        max_buffered_frames = max(2, MAX_INTERVAL_BYTES // rgb.nbytes)
        interval_frames = _choose_interval_frames(start_faces, end_faces, len(frames))
        self.next_interval_frames = min(interval_frames, max_buffered_frames)
        self.keyframe_seconds = keyframe.time_seconds
        self._keyframe_faces = end_faces
        return [*inner_faces, list(end_faces.values())]

    def _interpolate_track(self, inner_frames: list[Frame], end: KeyframeObservation) -> list[FaceObservation | None]:
        """Interpolate from the previous keyframe to `end`, within the track's budget of fits."""
        if not inner_frames:
            return []
        track_id = end.observation.track_id
        start = KeyframeObservation(self._keyframe_faces[track_id], self.keyframe_seconds)
        budget = max(
            BUDGET_FITS_PER_FRAME * (len(inner_frames) + 1),
            BUDGET_FITS_PER_SECOND * (end.time_seconds - start.time_seconds),
        )
        excess_fit_count = max(
            0, self._excess_fit_counts.get(track_id, INITIAL_EXCESS_FIT_COUNT) + end.observation.fit_count - budget
        )
        observations, self._excess_fit_counts[track_id] = interpolate_observations(
            start, inner_frames, end, excess_fit_count
        )
        if not self._is_first_version and not all(observations):
            # Across a cut, an interpolated box can miss the faces on both sides of it.
            for index, observation in enumerate(_fit_each_frame(start.observation, inner_frames)):
                observations[index] = observations[index] or observation
            for index, observation in enumerate(_fit_each_frame(end.observation, inner_frames[::-1]), 1):
                observations[-index] = observations[-index] or observation
        return observations


def _choose_interval_frames(start_faces: ObservationsByTrack, end_faces: ObservationsByTrack, frame_count: int) -> int:
    """Return the length of the next interval, from the faces' movement over the last one, of `frame_count` frames."""
    if not end_faces:
        return NO_FACE_INTERVAL_FRAMES
    if start_faces.keys() != end_faces.keys():
        return INITIAL_INTERVAL_FRAMES
    distances = [face.mesh_box.compute_distance(start_faces[track_id].mesh_box) for track_id, face in end_faces.items()]
    speed = max(distances) / frame_count
    if speed * MAX_INTERVAL_FRAMES <= MAX_INTERVAL_DISTANCE:
        return MAX_INTERVAL_FRAMES
    return max(1, int(MAX_INTERVAL_DISTANCE / speed))


def _read_interval(frames: Iterator[tuple[int, Frame]], start_seconds: float, max_frame_count: int) -> dict[int, Frame]:
    interval = {}
    for frame_index, frame in islice(frames, max_frame_count):
        interval[frame_index] = frame
        if frame.time_seconds - start_seconds >= MAX_INTERVAL_SECONDS:
            break
    return interval


def _fit_each_frame(observation: FaceObservation, frames: Iterable[Frame]) -> Iterator[FaceObservation]:
    """Track a face that appeared, disappeared or jumped within an interval through `frames`, until it is lost."""
    for frame in frames:
        next_observation = fit_mesh(frame, observation.mesh_box, observation.track_id)
        if next_observation is None:
            return
        observation = next_observation
        yield observation


def _add_until_collision(track: Iterable[FaceObservation], faces_by_frame: Sequence[list[FaceObservation]]) -> None:
    """Append each observation of `track` to its frame's faces, stopping at one that coincides with another face."""
    for faces, observation in zip(faces_by_frame, track, strict=False):
        if any(observation.mesh_box.is_same_face(face.mesh_box) for face in faces):
            return
        faces.append(observation)
