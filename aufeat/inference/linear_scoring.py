"""Application of a LinearModel to a face's stored track, one chunk at a time. Nothing here decodes a video."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aufeat.features import speech
from aufeat.features.rows import FeatureRows
from aufeat.features.vector import build_feature_vectors
from aufeat.learn.linear_model import LinearModel, RawScores
from aufeat.learn.linear_scorer import LinearScorer
from aufeat.learn.neutral_face import NeutralCandidate, NeutralFace, select_neutral_frames
from aufeat.tracking.tracks import FRAMES_PER_CHUNK, FaceTrack

# Added to a frame's activity per occluded region: a covered mouth looks inactive, but must not count as neutral.
OCCLUSION_ACTIVITY_PENALTY = 100


class WindowRows(NamedTuple):
    """Some requested frames of one chunk, with the neighbouring rows that their windows cover."""

    rows: FeatureRows
    times: np.ndarray
    requested_indices: np.ndarray
    """The indices, in `rows`, of the requested frames."""


def find_neutral_candidate(track: FaceTrack, model: LinearModel) -> NeutralCandidate:
    def compute_activity(rows: FeatureRows) -> np.ndarray:
        vectors = build_feature_vectors(rows)
        occluded_counts = model.occlusion_detector.detect_occlusion(rows, vectors).sum(1)
        return model.neutral_face_model.compute_activity(vectors) + OCCLUSION_ACTIVITY_PENALTY * occluded_counts

    activity = np.concatenate([compute_activity(rows) for rows in track.iter_chunk_rows()])
    neutral_indices = select_neutral_frames(activity)
    neutral_frames = track.frame_indices[neutral_indices]
    times = track.media_tracks.times
    return NeutralCandidate(
        vector=compute_mean_vector(track, neutral_frames),
        activity=float(activity[neutral_indices].mean()),
        duration_seconds=float(np.diff(times, append=times[-1])[track.frame_indices].sum()),
        frame=int(neutral_frames[0]),
    )


def compute_mean_vector(track: FaceTrack, frames: np.ndarray) -> np.ndarray:
    """Return the mean feature vector of `frames`, which are tracked frames in any order."""
    total = sum(
        build_feature_vectors(rows[np.isin(rows.frame_indices, frames)]).sum(0, dtype=float)
        for rows in track.iter_chunk_rows()
    )
    return np.asarray(total / len(frames), np.float32)


def compute_raw_scores(track: FaceTrack, model: LinearModel, neutral_face: NeutralFace) -> RawScores:
    """Score every frame of `track`, in a single pass over its stored rows."""
    times = track.media_tracks.times[track.frame_indices]
    occlusion_masks = []
    lip_gaps = []

    def iter_vectors() -> Iterator[np.ndarray]:
        for rows in track.iter_chunk_rows():
            vectors = build_feature_vectors(rows)
            yield vectors
            occlusion_masks.append(model.occlusion_detector.detect_occlusion(rows, vectors))
            lip_gaps.append(speech.compute_lip_gap(rows))

    combined_scorer = model.scorer.concatenate_outputs(model.asymmetry_scorer)
    combined_scores = combined_scorer.score_frames(iter_vectors(), times, neutral_face)
    au_scores, asymmetry = np.hsplit(combined_scores, [len(model.codes)])
    is_speaking = speech.detect_speech(np.concatenate(lip_gaps), times)
    speech_component = speech.compute_speech_component(au_scores, is_speaking, times)
    return RawScores(au_scores, speech_component, asymmetry, np.concatenate(occlusion_masks))


def iter_windows(track: FaceTrack, margin_seconds: float, frames: np.ndarray) -> Iterator[WindowRows]:
    """Yield `frames`, which are ascending tracked frames, by chunk, with `margin_seconds` of rows on each side."""
    tracked_frames = track.frame_indices
    times = track.media_tracks.times[tracked_frames]
    for chunk_frames in np.split(frames, np.flatnonzero(np.diff(frames // FRAMES_PER_CHUNK)) + 1):
        indices = np.searchsorted(tracked_frames, chunk_frames)
        start = max(0, np.searchsorted(times, times[indices[0]] - margin_seconds) - 1)
        stop = min(len(tracked_frames), np.searchsorted(times, times[indices[-1]] + margin_seconds) + 1)
        rows = track.read_rows(tracked_frames[start], tracked_frames[stop - 1])
        yield WindowRows(rows, times[start:stop], indices - start)


def iter_scorer_inputs(
    track: FaceTrack, scorer: LinearScorer, neutral_face: NeutralFace, frames: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield `scorer.compute_inputs` for `frames`, which are ascending tracked frames, one chunk at a time."""
    for rows, times, requested_indices in iter_windows(track, scorer.window.duration_seconds / 2, frames):
        yield scorer.compute_inputs(build_feature_vectors(rows), times, requested_indices, neutral_face)


def compute_training_inputs(
    track: FaceTrack, scorer: LinearScorer, neutral_face: NeutralFace, frames: np.ndarray
) -> np.ndarray:
    """Return the inputs on which a correction of `scorer` is fitted, with shape (frames, features)."""
    stacked_inputs = iter_scorer_inputs(track, scorer, neutral_face, frames)
    return np.concatenate([scorer.single_frame_weights @ inputs for inputs in stacked_inputs])
