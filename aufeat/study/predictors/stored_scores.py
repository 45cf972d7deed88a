"""One face's per-frame scores from an external tool or the colour model, and their codec for `tool_scores.arrays`."""

import io
from dataclasses import dataclass, replace

import numpy as np

from aufeat.inference.results import FacePrediction
from aufeat.learn.predictions import PROBABILITY_DECIMALS, Predictions
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import FaceTrack


@dataclass(frozen=True)
class StoredScores:
    """Arrays of shape (frames of the file, codes), with NaN where there is no value."""

    codes: list[str]
    present: np.ndarray
    """1 or 0."""
    intensity: np.ndarray
    probability: np.ndarray | None = None
    """None for an external tool, and for a colour model's scores that an earlier release stored."""

    @classmethod
    def from_prediction(cls, prediction: FacePrediction, frame_count: int) -> "StoredScores":
        predictions = prediction.expand_to_all_frames(frame_count)
        return cls(
            codes=list(prediction.codes),
            present=np.where(predictions.is_scored, predictions.present, np.nan).astype(np.float16),
            intensity=predictions.intensity.astype(np.float16),
            probability=predictions.probability.astype(np.float32),
        )

    def apply_min_intensity(self, min_intensity: int) -> "StoredScores":
        """Return the scores with every present frame whose intensity is known and below `min_intensity` made absent."""
        return replace(self, present=np.where((self.present == 1) & (self.intensity < min_intensity), 0, self.present))

    def to_prediction(self, track: FaceTrack) -> FacePrediction:
        """Convert the scores of `track`'s face. Without stored probabilities, the probability is 1 or 0.

        The rows are the tracked frames, and any others that have a score.
        """
        has_score = ~(np.isnan(self.present) & np.isnan(self.intensity)).all(1)
        frames = np.flatnonzero(has_score | track.tracked_mask)
        probability = self.present if self.probability is None else self.probability
        predictions = Predictions(
            probability=probability[frames].astype(float).round(PROBABILITY_DECIMALS),
            intensity=self.intensity[frames].astype(float),
            present=self.present[frames] == 1,
            side=np.zeros((len(frames), len(self.codes)), np.int8),
        )
        return FacePrediction(track.face_index, tuple(self.codes), frames, predictions)


def encode_scores(scores: StoredScores) -> bytes:
    """Return `scores` as the bytes of an .npz file. Equal scores give equal bytes, which detects a repeated import."""
    arrays = {"codes": np.array(scores.codes), "present": scores.present, "intensity": scores.intensity}
    if scores.probability is not None:
        arrays["probability"] = scores.probability
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def decode_scores(encoded_scores: bytes) -> StoredScores:
    with np.load(io.BytesIO(encoded_scores)) as arrays:
        return StoredScores(
            codes=arrays["codes"].tolist(),
            present=arrays["present"].astype(np.float32),
            intensity=arrays["intensity"].astype(np.float32),
            probability=arrays.get("probability"),
        )


def decode_score_codes(encoded_scores: bytes) -> list[str]:
    """Return `decode_scores(encoded_scores).codes` without decompressing the scores."""
    with np.load(io.BytesIO(encoded_scores)) as arrays:
        return list(arrays["codes"].tolist())


def find_scores(workspace: Workspace, media_id: int, face_index: int, tool: str) -> StoredScores | None:
    """Return the scores of `tool` for a face, or None if there are none or they are stale."""
    encoded_scores = external_score_table.find_encoded_scores(workspace, media_id, face_index, tool)
    return decode_scores(encoded_scores) if encoded_scores else None
