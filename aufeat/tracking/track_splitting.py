"""Splitting of a chunk's tracks so that each shows one person on consecutive frames, and their summaries."""

import numpy as np

from aufeat.face import identities, identities_v1
from aufeat.face.identities import TrackSummary
from aufeat.face.versions import FIRST_TRACKER_VERSION
from aufeat.features.colour import normalize_colours
from aufeat.features.identity import compute_identity_embeddings
from aufeat.features.rows import FeatureRows

# The mesh can move to a face whose centre is within this many face widths.
MAX_CROSSING_DISTANCE = 1.5
# Such a face may be hidden, so one that was there within this many frames counts too.
MAX_HIDDEN_FRAMES = 30
# Near another face, the mesh may span both. So a short track there is discarded, unless all its frames are this similar
# to one long track.
MIN_FRAGMENT_SIMILARITY = 0.7


def split_and_summarize_tracks(rows: FeatureRows, tracker_version: int) -> list[TrackSummary]:
    """Change the track ids of `rows` at gaps, cuts and crossings, and return a summary of each resulting track."""
    if not len(rows):
        return []
    is_first_version = tracker_version == FIRST_TRACKER_VERSION
    descriptors = _compute_log_colours(rows) if is_first_version else compute_identity_embeddings(rows)
    track_ids = rows.track_ids
    original_track_ids = track_ids.copy()
    near_other_face_mask = np.zeros(len(rows), bool)
    centres = rows.landmarks.mean(1)
    for track_id in np.unique(original_track_ids):
        row_indices = np.flatnonzero(original_track_ids == track_id)
        gap_indices = np.flatnonzero(np.diff(rows.frame_indices[row_indices]) > 1) + 1
        if is_first_version:
            change_indices = identities_v1.find_scene_cuts(descriptors[row_indices])
        else:
            near_other_face_mask[row_indices] = _compute_proximity_mask(rows, centres, original_track_ids == track_id)
            change_indices = identities.find_identity_changes(
                descriptors[row_indices], near_other_face_mask[row_indices]
            )
        for split_index in sorted({*gap_indices, *change_indices}):
            track_ids[row_indices[split_index:]] = track_ids.max() + 1

    summaries = []
    for track_id in np.unique(track_ids).tolist():
        row_indices = np.flatnonzero(track_ids == track_id)
        first_frame, last_frame = rows.frame_indices[row_indices[[0, -1]]].tolist()
        first_landmarks, last_landmarks = rows.landmarks[row_indices[[0, -1]]]
        track_descriptors = descriptors[row_indices]
        descriptor = (
            track_descriptors.mean(0) if is_first_version else identities.summarize_embeddings(track_descriptors)
        )
        summaries.append(TrackSummary(track_id, first_frame, last_frame, first_landmarks, last_landmarks, descriptor))

    long_embeddings = np.array([summary.appearance_descriptor[1] for summary in summaries if not summary.is_short])
    if is_first_version or len(long_embeddings) < 2:
        return summaries

    def is_mixed_fragment(summary: TrackSummary) -> bool:
        track_mask = track_ids == summary.track_id
        if not summary.is_short or not near_other_face_mask[track_mask].any():
            return False
        return (descriptors[track_mask] @ long_embeddings.T).min(0).max() < MIN_FRAGMENT_SIMILARITY

    return [summary for summary in summaries if not is_mixed_fragment(summary)]


def _compute_log_colours(rows: FeatureRows) -> np.ndarray:
    """Return the log of the patches' normalized mean colours, with shape (rows, 107, 3)."""
    return np.log(normalize_colours(rows.patch_colours)[:, :, :3] + 0.1)


def _compute_proximity_mask(rows: FeatureRows, centres: np.ndarray, track_mask: np.ndarray) -> np.ndarray:
    """Return for each row in `track_mask` whether another track is near it in both position and time."""
    face_width = np.ptp(rows.landmarks[track_mask.argmax()], axis=0).max()
    max_distance = MAX_CROSSING_DISTANCE * face_width
    track_centres = centres[track_mask]
    bounds_mask = (
        (centres > track_centres.min(0) - max_distance) & (centres < track_centres.max(0) + max_distance)
    ).all(1)
    other_mask = bounds_mask & ~track_mask
    distances = np.linalg.norm(track_centres[:, None] - centres[other_mask], axis=2)
    frame_differences = np.abs(rows.frame_indices[track_mask, None] - rows.frame_indices[other_mask])
    return ((distances < max_distance) & (frame_differences <= MAX_HIDDEN_FRAMES)).any(1)
