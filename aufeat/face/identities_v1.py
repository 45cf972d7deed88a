"""The splitting and grouping of tracks in tracker version 1. Labels of release 0.1.0 depend on it, so it is frozen."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from aufeat.face.identities import TrackSummary, compute_track_distance

# A face that reappears within this many face widths and frames is assumed to be the same face.
MAX_NEAR_DISTANCE = 1.0
MAX_BRIEF_GAP_FRAMES = 30
# Otherwise its appearance must match too. These limit the mean absolute difference of the appearance descriptors:
# the strict one if the face reappears elsewhere, and the loose one if it reappears in the same position.
STRICT_APPEARANCE_THRESHOLD = 0.16
LOOSE_APPEARANCE_THRESHOLD = 0.22
# The appearance must be stable for this many frames on each side of a scene cut.
STABLE_FRAME_COUNT = 3


def find_scene_cuts(appearance_descriptors: np.ndarray) -> list[int]:
    """Return the indices at which a track's descriptors, of shape (frames, 107, 3), switch to another face."""
    differences = np.abs(np.diff(appearance_descriptors, axis=0)).mean((1, 2))
    # An object that passes in front of a face changes its appearance over several frames, and a cut in one.
    stable_mask = np.pad(differences < STRICT_APPEARANCE_THRESHOLD / 2, STABLE_FRAME_COUNT)
    return [
        index + 1
        for index in np.flatnonzero(differences > STRICT_APPEARANCE_THRESHOLD)
        if stable_mask[index : index + 2 * STABLE_FRAME_COUNT + 1].sum() == 2 * STABLE_FRAME_COUNT
    ]


def group_tracks(tracks: Sequence[TrackSummary]) -> list[list[int]]:
    """Return each face's indices into `tracks`, by greedily matching each track to a face that ended before it."""
    indices_by_first_frame = defaultdict(list)
    for track_index, track in enumerate(tracks):
        indices_by_first_frame[track.first_frame].append(track_index)
    groups: list[list[int]] = []
    for first_frame, unmatched_indices in sorted(indices_by_first_frame.items()):
        candidates = []
        for group_index, group in enumerate(groups):
            if tracks[group[-1]].last_frame >= first_frame:
                continue
            for track_index in unmatched_indices:
                cost = _compute_match_cost(tracks[group[-1]], tracks[track_index])
                if cost is not None:
                    candidates.append((cost, track_index, group_index))
        for _, track_index, group_index in sorted(candidates):
            group = groups[group_index]
            if track_index in unmatched_indices and tracks[group[-1]].last_frame < first_frame:
                group.append(track_index)
                unmatched_indices.remove(track_index)
        groups += [[track_index] for track_index in unmatched_indices]
    return groups


def _compute_match_cost(earlier: TrackSummary, later: TrackSummary) -> float | None:
    """Return the cost of assigning both tracks to one face, or None if their appearance rules that out."""
    distance = compute_track_distance(earlier, later)
    appearance_difference = float(np.abs(earlier.appearance_descriptor - later.appearance_descriptor).mean())
    # A brief gap is an occlusion or a head turn. Tracks with no gap between them may be separated by a scene cut.
    gap_frames = later.first_frame - earlier.last_frame
    has_short_track = min(earlier.frame_count, later.frame_count) <= STABLE_FRAME_COUNT
    is_brief_gap = gap_frames <= MAX_BRIEF_GAP_FRAMES and (gap_frames > 1 or has_short_track)
    if distance > MAX_NEAR_DISTANCE:
        threshold = STRICT_APPEARANCE_THRESHOLD
    elif is_brief_gap:
        threshold = np.inf
    else:
        threshold = LOOSE_APPEARANCE_THRESHOLD
    if appearance_difference > threshold:
        return None
    return min(distance / MAX_NEAR_DISTANCE, 2) + appearance_difference / STRICT_APPEARANCE_THRESHOLD
