"""Splitting of tracks where the person changes, and grouping of tracks into faces, by their identity embeddings.

A track also ends at every chunk boundary, and wherever its face is lost. A similarity is the dot product of two unit
embeddings: about 0.1 between people, and above 0.6 for one person.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

# A track is split at a cut: where two consecutive frames are less similar than the first value, and the median
# similarity of the STABLE_FRAME_COUNT steps on each side exceeds the second. An occluding hand moves in more slowly.
MAX_CUT_SIMILARITY = 0.65
MIN_STABLE_SIMILARITY = 0.75
STABLE_FRAME_COUNT = 3
# Below this similarity, one stable side suffices.
MAX_CERTAIN_CUT_SIMILARITY = 0.35
# Near another face, it is also split where the windows of this many frames before and after are dissimilar.
WINDOW_FRAME_COUNT = 10
MAX_CROSSING_SIMILARITY = 0.65
# Two tracks of at least this similarity are one person.
MIN_SAME_PERSON_SIMILARITY = 0.43
# Less suffices if the face reappears within this many face widths and frames, as after an occlusion or a head turn.
MAX_NEAR_DISTANCE = 1.0
MAX_BRIEF_GAP_FRAMES = 30
MIN_OCCLUSION_SIMILARITY = 0.25
# A track of at most this many frames often shows a partly hidden face, so its position counts more than its embedding.
MAX_SHORT_TRACK_FRAMES = 6
# The similarity that one face width of distance is worth, when several faces match a track.
DISTANCE_WEIGHT = 0.05
# A track is compared with this many of a face's latest tracks.
MAX_COMPARED_TRACKS = 20


@dataclass(frozen=True)
class TrackSummary:
    """The properties of a track that determine which face it belongs to."""

    track_id: int
    """Unique within a chunk."""
    first_frame: int
    last_frame: int
    first_landmarks: np.ndarray
    last_landmarks: np.ndarray
    """Both have shape (66, 2), in image pixels."""
    appearance_descriptor: np.ndarray
    """The result of `summarize_embeddings`. For tracker version 1, the patches' mean log colours."""

    @property
    def frame_count(self) -> int:
        return self.last_frame - self.first_frame + 1

    @property
    def is_short(self) -> bool:
        return self.frame_count <= MAX_SHORT_TRACK_FRAMES


def summarize_embeddings(embeddings: np.ndarray) -> np.ndarray:
    """Return the mean embedding of a track's first frames, of all its frames and of its last frames, in three rows."""
    parts = embeddings[:STABLE_FRAME_COUNT], embeddings, embeddings[-STABLE_FRAME_COUNT:]
    return np.array([_compute_mean_embedding(part) for part in parts])


def find_identity_changes(embeddings: np.ndarray, near_other_face_mask: np.ndarray) -> list[int]:
    """Return the indices into a track's `embeddings` at which it may switch to another person.

    `near_other_face_mask` marks the frames on which the mesh could have moved to a passing face. A needless split is
    harmless, because `group_tracks` joins the parts again.
    """
    step_similarities = (embeddings[:-1] * embeddings[1:]).sum(1)
    change_indices = []
    for step in np.flatnonzero(step_similarities < MAX_CUT_SIMILARITY).tolist():
        before = step_similarities[max(0, step - STABLE_FRAME_COUNT) : step]
        after = step_similarities[step + 1 : step + 1 + STABLE_FRAME_COUNT]
        stable_sides = [np.median(side) > MIN_STABLE_SIMILARITY for side in (before, after) if len(side)]
        if all(stable_sides) or (any(stable_sides) and step_similarities[step] < MAX_CERTAIN_CUT_SIMILARITY):
            change_indices.append(step + 1)

    window_similarities = {
        index: _compute_mean_embedding(embeddings[max(0, index - WINDOW_FRAME_COUNT) : index])
        @ _compute_mean_embedding(embeddings[index : index + WINDOW_FRAME_COUNT])
        for index in (np.flatnonzero(near_other_face_mask[1:]) + 1).tolist()
    }
    for index in sorted(window_similarities, key=window_similarities.__getitem__):
        is_isolated = all(abs(index - other) >= WINDOW_FRAME_COUNT for other in change_indices)
        if window_similarities[index] < MAX_CROSSING_SIMILARITY and is_isolated:
            change_indices.append(index)
    return sorted(change_indices)


def group_tracks(tracks: Sequence[TrackSummary], frames_per_chunk: int) -> list[list[int]]:
    """Return each face's indices into `tracks`.

    The chunks are processed in order, so appending one changes no earlier track's face. Within a chunk, short tracks
    come last, so that they cannot displace a reliable match.
    """

    def get_batch_key(track_index: int) -> tuple[int, bool, int]:
        track = tracks[track_index]
        return track.first_frame // frames_per_chunk, track.is_short, track.first_frame

    groups: list[list[int]] = []
    for _, batch in groupby(sorted(range(len(tracks)), key=get_batch_key), get_batch_key):
        unmatched_indices = list(batch)
        candidates = []
        for group_index, group in enumerate(groups):
            face_tracks = [tracks[index] for index in group[-MAX_COMPARED_TRACKS:]]
            for track_index in unmatched_indices:
                if (cost := _compute_match_cost(face_tracks, tracks[track_index])) is not None:
                    candidates.append((cost, track_index, group_index))
        matched_group_indices = set()
        for _, track_index, group_index in sorted(candidates):
            if track_index in unmatched_indices and group_index not in matched_group_indices:
                groups[group_index].append(track_index)
                groups[group_index].sort(key=lambda index: tracks[index].first_frame)
                matched_group_indices.add(group_index)
                unmatched_indices.remove(track_index)
        groups += [[track_index] for track_index in unmatched_indices]
    return groups


def assign_face_indices(tracks: Sequence[TrackSummary], groups: list[list[int]]) -> list[int]:
    """Return the face index of each of `tracks`. Faces are ordered by descending frame count, then left to right."""

    def get_sort_key(track_indices: list[int]) -> tuple[int, float]:
        frame_count = sum(tracks[index].frame_count for index in track_indices)
        return -frame_count, tracks[track_indices[0]].first_landmarks[:, 0].mean()

    face_indices = [0] * len(tracks)
    for face_index, track_indices in enumerate(sorted(groups, key=get_sort_key)):
        for track_index in track_indices:
            face_indices[track_index] = face_index
    return face_indices


def compute_track_distance(earlier: TrackSummary, later: TrackSummary) -> float:
    """Return the distance from the end of `earlier` to the start of `later`, in face widths."""
    face_width = np.ptp(earlier.last_landmarks, axis=0).max()
    return float(np.linalg.norm(earlier.last_landmarks.mean(0) - later.first_landmarks.mean(0)) / face_width)


def _compute_match_cost(face_tracks: Sequence[TrackSummary], track: TrackSummary) -> float | None:
    """Return the cost of adding `track` to the face that has `face_tracks`, or None if it is another person's."""
    if track.first_frame < face_tracks[0].first_frame and len(face_tracks) == MAX_COMPARED_TRACKS:
        return None  # It could overlap one of the face's earlier tracks.
    if any(other.first_frame <= track.last_frame and track.first_frame <= other.last_frame for other in face_tracks):
        return None
    pairs = [(other, track) if other.first_frame < track.first_frame else (track, other) for other in face_tracks]
    earlier, later = min(pairs, key=lambda pair: pair[1].first_frame - pair[0].last_frame)
    gap_frames = later.first_frame - earlier.last_frame - 1
    distance = compute_track_distance(earlier, later)

    reliable_tracks = [other for other in face_tracks if not other.is_short]
    face_embeddings = np.array([other.appearance_descriptor[1] for other in reliable_tracks or face_tracks])
    similarity = float(_compute_mean_embedding(face_embeddings) @ track.appearance_descriptor[1])
    if gap_frames == 0:  # At a chunk boundary the adjacent frames are alike, even if the face is turned or covered.
        boundary_similarity = float(earlier.appearance_descriptor[2] @ later.appearance_descriptor[0])
        if boundary_similarity > MIN_STABLE_SIMILARITY:
            similarity = max(similarity, MIN_SAME_PERSON_SIMILARITY)

    min_similarity = MIN_SAME_PERSON_SIMILARITY
    if distance <= MAX_NEAR_DISTANCE and gap_frames <= MAX_BRIEF_GAP_FRAMES:
        if track.is_short or not reliable_tracks:
            min_similarity = -1
        elif gap_frames > 1:
            min_similarity = MIN_OCCLUSION_SIMILARITY
    return None if similarity < min_similarity else DISTANCE_WEIGHT * min(distance, 2) - similarity


def _compute_mean_embedding(embeddings: np.ndarray) -> np.ndarray:
    total = embeddings.sum(0)
    return total / max(float(np.linalg.norm(total)), 1e-6)
