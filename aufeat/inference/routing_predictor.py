"""A predictor that takes each code from one of several complete predictors."""

from collections.abc import Mapping

import numpy as np

from aufeat.inference.predictor import FaceContext, NamedArrays, NeutralEstimator, StudyPredictor
from aufeat.inference.results import FacePrediction
from aufeat.learn.predictions import Predictions
from aufeat.tracking.tracks import FaceTrack
from aufeat.utils.digests import compute_digest


class RoutingPredictor:
    """Implements StudyPredictor. Its members share no parameters, so they may be of any kind and from any starter."""

    def __init__(self, predictor_by_code: Mapping[str, StudyPredictor]) -> None:
        """Route each code to its predictor. The order of `predictor_by_code` is the order of the output columns."""
        self._predictor_by_code = dict(predictor_by_code)
        self._members = list({id(member): member for member in predictor_by_code.values()}.values())
        self.codes = tuple(predictor_by_code)

    @property
    def fingerprint(self) -> str:
        routes = [(member.fingerprint, self._get_routed_codes(member)) for member in self._members]
        return compute_digest(self.codes, routes)

    @property
    def required_features(self) -> frozenset[str]:
        return frozenset(name for member in self._members for name in member.required_features)

    @property
    def min_intensities(self) -> tuple[int, ...]:
        return tuple(sorted(set.intersection(*(set(member.min_intensities) for member in self._members))))

    @property
    def neutral_estimators(self) -> tuple[NeutralEstimator, ...]:
        estimators = [estimator for member in self._members for estimator in member.neutral_estimators]
        return tuple({estimator.fingerprint: estimator for estimator in estimators}.values())

    def predict(self, track: FaceTrack, context: FaceContext, min_intensity: int) -> FacePrediction:
        if len(self._members) == 1:
            return self._members[0].predict(track, context, min_intensity).select_codes(self.codes)
        predictions = Predictions.create_unscored(len(track.frame_indices), len(self.codes))
        for member in self._members:
            output_columns, member_columns = self._get_columns(member)
            member_predictions = member.predict(track, context, min_intensity).predictions
            predictions[:, output_columns] = member_predictions[:, member_columns]
        return FacePrediction(track.face_index, self.codes, track.frame_indices, predictions)

    def get_threshold(self, code: str, min_intensity: int) -> float:
        return self._predictor_by_code[code].get_threshold(code, min_intensity)

    def replace_threshold(self, code: str, min_intensity: int, threshold: float) -> "RoutingPredictor":
        old_member = self._predictor_by_code[code]
        new_member = old_member.replace_threshold(code, min_intensity, threshold)
        # All of the member's codes move to the copy, so that it is still run only once.
        return RoutingPredictor(self._predictor_by_code | dict.fromkeys(self._get_routed_codes(old_member), new_member))

    def compute_attributions(self, track: FaceTrack, context: FaceContext, code: str, frame: int) -> NamedArrays:
        return self._predictor_by_code[code].compute_attributions(track, context, code, frame)

    def compute_score_traces(self, track: FaceTrack, context: FaceContext, frames: np.ndarray) -> np.ndarray:
        traces = np.empty((len(frames), len(self.codes)), np.float32)
        for member in self._members:
            output_columns, member_columns = self._get_columns(member)
            traces[:, output_columns] = member.compute_score_traces(track, context, frames)[:, member_columns]
        return traces

    def _get_routed_codes(self, member: StudyPredictor) -> list[str]:
        return [code for code, predictor in self._predictor_by_code.items() if predictor is member]

    def _get_columns(self, member: StudyPredictor) -> tuple[list[int], list[int]]:
        """Return the column indices of the codes that are routed to `member`: in this output, and in the member's."""
        routed_codes = self._get_routed_codes(member)
        return [self.codes.index(code) for code in routed_codes], [member.codes.index(code) for code in routed_codes]
