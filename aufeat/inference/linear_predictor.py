"""The Predictor for a LinearModel: the first starter, and the models that are retrained from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aufeat.facs.codes import MIN_INTENSITY_CHOICES
from aufeat.features.vector import VECTOR_FEATURES, build_feature_vectors, sum_by_patch
from aufeat.inference import linear_scoring
from aufeat.inference.predictor import ArrayCache, FaceContext, NamedArrays
from aufeat.inference.results import FacePrediction
from aufeat.learn.linear_model import LinearModel, RawScores
from aufeat.learn.linear_model_file import load_linear_model
from aufeat.learn.neutral_face import MARKED_NEUTRAL_CONFIDENCE, NeutralCandidate, NeutralFace
from aufeat.learn.predictions import Predictions
from aufeat.tracking.tracks import FaceTrack
from aufeat.utils.digests import compute_digest

LINEAR_SCORING_VERSION = 1
"""Increment it when a code change alters a linear model's neutral faces or predictions. It is in the fingerprints."""
# A marked neutral face is the mean over this much time on each side of the mark, which removes the mesh's jitter.
MARK_MARGIN_SECONDS = 0.11
# Calibration runs in batches, since its intermediate arrays are several times the size of its result.
CALIBRATION_BATCH_FRAMES = 4096


@dataclass(frozen=True, eq=False)
class LinearNeutralEstimator:
    """The NeutralEstimator of a LinearModel. Models with the same starter have the same fingerprint."""

    model: LinearModel

    @property
    def fingerprint(self) -> str:
        return compute_digest(
            LINEAR_SCORING_VERSION, self.model.neutral_face_model.fingerprint, self.model.occlusion_detector.fingerprint
        )

    def find_candidate(self, track: FaceTrack) -> NeutralCandidate:
        return linear_scoring.find_neutral_candidate(track, self.model)

    def estimate_neutral_face(
        self, candidate: NeutralCandidate, other_candidates: Sequence[NeutralCandidate]
    ) -> NeutralFace:
        return self.model.neutral_face_model.estimate_neutral_face(candidate, other_candidates)

    def compute_marked_neutral_face(self, track: FaceTrack, frame: int) -> NeutralFace:
        times = track.media_tracks.times
        start, stop = np.searchsorted(times, [times[frame] - MARK_MARGIN_SECONDS, times[frame] + MARK_MARGIN_SECONDS])
        return NeutralFace(build_feature_vectors(track.read_rows(start, stop - 1)).mean(0), MARKED_NEUTRAL_CONFIDENCE)


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """Implements StudyPredictor."""

    model: LinearModel

    @classmethod
    def load_file(cls, path: Path) -> "LinearPredictor":
        return cls(load_linear_model(path))

    @property
    def codes(self) -> tuple[str, ...]:
        return self.model.codes

    @property
    def fingerprint(self) -> str:
        return compute_digest(LINEAR_SCORING_VERSION, self.model.fingerprint)

    @property
    def required_features(self) -> frozenset[str]:
        return VECTOR_FEATURES

    @property
    def min_intensities(self) -> tuple[int, ...]:
        return MIN_INTENSITY_CHOICES

    @property
    def neutral_estimators(self) -> tuple[LinearNeutralEstimator]:
        return (LinearNeutralEstimator(self.model),)

    def predict(self, track: FaceTrack, context: FaceContext, min_intensity: int) -> FacePrediction:
        neutral_face = self.get_neutral_face(context)
        scores = self.get_raw_scores(track, context, neutral_face)
        frame_count = len(track.frame_indices)
        predictions = Predictions.create_unscored(frame_count, len(self.codes))
        for start in range(0, frame_count, CALIBRATION_BATCH_FRAMES):
            batch = np.arange(start, min(start + CALIBRATION_BATCH_FRAMES, frame_count))
            predictions[batch] = self.model.predict(scores[batch], neutral_face.confidence, min_intensity)
        return FacePrediction(track.face_index, self.codes, track.frame_indices, predictions)

    def get_neutral_face(self, context: FaceContext) -> NeutralFace:
        return context.get_neutral_face(LinearNeutralEstimator(self.model))

    def get_raw_scores(self, track: FaceTrack, cache: ArrayCache, neutral_face: NeutralFace) -> RawScores:
        """Return the scores through `cache`. A change of threshold or calibration reuses them."""

        def compute_arrays() -> NamedArrays:
            return encode_raw_scores(linear_scoring.compute_raw_scores(track, self.model, neutral_face))

        key = compute_digest(LINEAR_SCORING_VERSION, self.model.raw_scores_fingerprint, neutral_face.fingerprint)
        return decode_raw_scores(cache.get_or_compute_arrays(track, key, compute_arrays))

    def get_threshold(self, code: str, min_intensity: int) -> float:
        return self.model.get_threshold(code, min_intensity)

    def replace_threshold(self, code: str, min_intensity: int, threshold: float) -> "LinearPredictor":
        return LinearPredictor(self.model.replace_threshold(code, min_intensity, threshold))

    def compute_attributions(self, track: FaceTrack, context: FaceContext, code: str, frame: int) -> NamedArrays:
        """Return the contributions of shape, colour and texture to the bilateral score of `code`."""
        scorer = self.model.scorer
        [inputs] = linear_scoring.iter_scorer_inputs(track, scorer, self.get_neutral_face(context), np.array([frame]))
        return sum_by_patch((inputs[0] * scorer.weights[self.codes.index(code)]).sum(0))

    def compute_score_traces(self, track: FaceTrack, context: FaceContext, frames: np.ndarray) -> np.ndarray:
        vectors = []
        for rows in track.iter_chunk_rows(frames[0], frames[-1]):
            is_requested = np.isin(rows.frame_indices, frames)
            vectors.append(build_feature_vectors(rows if is_requested.all() else rows[is_requested]))
        times = track.media_tracks.times[frames]
        return self.model.scorer.score_frames([np.concatenate(vectors)], times, self.get_neutral_face(context))


def encode_raw_scores(scores: RawScores) -> NamedArrays:
    return {
        "au_scores": scores.au_scores,
        "speech_component": scores.speech_component,
        "asymmetry": scores.asymmetry,
        "occluded": scores.occluded,
    }


def decode_raw_scores(arrays: NamedArrays) -> RawScores:
    return RawScores(arrays["au_scores"], arrays["speech_component"], arrays["asymmetry"], arrays["occluded"])
