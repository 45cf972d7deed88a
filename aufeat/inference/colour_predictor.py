"""The Predictor for the colour paper's classifiers. Import it lazily, since it loads scikit-learn."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aufeat.facs.codes import STARTER_CODES
from aufeat.features.vector import VECTOR_FEATURES, build_feature_vectors
from aufeat.inference.linear_scoring import iter_windows
from aufeat.inference.predictor import FaceContext
from aufeat.inference.results import FacePrediction
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.learn.predictions import Predictions
from aufeat.papers.colour import COLOUR_WINDOW, ColourFrames, ColourModel
from aufeat.papers.colour_model_file import load_colour_model
from aufeat.tracking.tracks import FaceTrack
from aufeat.utils.digests import compute_digest

COLOUR_SCORING_VERSION = 1
"""Increment it when a code change alters a colour model's predictions. It is in the fingerprint."""


def iter_colour_frames(
    track: FaceTrack, frames: np.ndarray, basis_count: int, person_id: int = 0
) -> Iterator[ColourFrames]:
    """Yield the colour model's inputs for `frames`, which are ascending tracked frames, one chunk at a time.

    The paper has no occlusion detection, so the first starter's is used, whichever starter is the default.
    """
    window = replace(COLOUR_WINDOW, basis_count=basis_count)
    occlusion_detector = load_linear_starter().occlusion_detector
    is_still = len(track.media_tracks.times) == 1
    for rows, times, requested_indices in iter_windows(track, window.duration_seconds, frames):
        frame_count = len(requested_indices)
        curves = rows.patch_colours.astype(np.float32)
        coefficients = window.transform(curves.reshape(len(rows), -1), times, requested_indices)
        requested_rows = rows[requested_indices]
        yield ColourFrames(
            curves[requested_indices],
            coefficients.reshape(frame_count, basis_count, *curves.shape[1:]),
            occlusion_detector.detect_occlusion(requested_rows, build_feature_vectors(requested_rows)),
            np.full(frame_count, is_still),
            np.full(frame_count, person_id),
        )


@dataclass(frozen=True, eq=False)
class ColourPredictor:
    """Implements Predictor. It needs no neutral face, and predicts no sides."""

    model: ColourModel
    file_digest: str
    """The digest of the file that `model` was read from."""

    @classmethod
    def load_file(cls, path: Path) -> "ColourPredictor":
        model = load_colour_model(path)
        with path.open("rb") as file:
            return cls(model, hashlib.file_digest(file, "sha1").hexdigest())

    @property
    def trained_codes(self) -> tuple[str, ...]:
        return tuple(self.model.presence_heads)

    @cached_property
    def codes(self) -> tuple[str, ...]:
        """The standard codes, even if unscored, so that all models' tables have the same columns; then any others."""
        return tuple(dict.fromkeys([*STARTER_CODES, *self.trained_codes]))

    @property
    def fingerprint(self) -> str:
        return compute_digest(COLOUR_SCORING_VERSION, self.file_digest)

    @property
    def required_features(self) -> frozenset[str]:
        return VECTOR_FEATURES

    @property
    def min_intensities(self) -> tuple[int, ...]:
        return (self.model.min_intensity,)

    @property
    def neutral_estimators(self) -> tuple[()]:
        return ()

    def predict(self, track: FaceTrack, context: FaceContext, min_intensity: int) -> FacePrediction:
        if min_intensity not in self.min_intensities:
            raise ValueError(f"min_intensity must be {self.model.min_intensity} for this model, not {min_intensity}.")
        predictions = Predictions.create_unscored(len(track.frame_indices), len(self.codes))
        start = 0
        for inputs in iter_colour_frames(track, track.frame_indices, self.model.transformer.basis_count_):
            stop = start + len(inputs.person_ids)
            outputs = self.model.predict(inputs, self.codes)
            predictions.probability[start:stop] = outputs.probability
            predictions.intensity[start:stop] = outputs.get_consistent_intensity(min_intensity)
            predictions.present[start:stop] = outputs.present_mask
            start = stop
        return FacePrediction(track.face_index, self.codes, track.frame_indices, predictions)
