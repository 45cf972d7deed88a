"""The review queue: active learning that selects the short intervals whose labels would improve the model most."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from aufeat.facs.codes import FaceRegion, get_face_region
from aufeat.facs.events import find_runs
from aufeat.inference.linear_scoring import compute_training_inputs
from aufeat.inference.predictor import StudyPredictor
from aufeat.learn import active_learning
from aufeat.learn.active_learning import AcquisitionCandidate
from aufeat.learn.fitting import create_component_lookup
from aufeat.learn.linear_model import LinearModel
from aufeat.learn.occlusion import compute_occluded_code_mask
from aufeat.learn.retraining import DEFAULT_HYPERPARAMETERS
from aufeat.study.library import coding_scheme
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.people import get_person_names_by_face
from aufeat.study.predictors import predictions
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.predictors.model_registry import load_retraining_base
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding
from aufeat.study.team.sessions import CurrentUser
from aufeat.study.training.candidate_pool import POOL_SEGMENT_COUNT, CandidateSegment, sample_candidate_segments

QUEUE_LENGTH = 20
MAX_PEAKS_PER_SEGMENT = 3
ITEM_DURATION_SECONDS = 2.0
MIN_ITEM_DURATION_SECONDS = 0.5
SAMPLE_INTERVAL_SECONDS = 0.12
"""A segment's acquisition scores are computed at this interval."""
SMOOTHING_SAMPLE_COUNT = 5
"""The width of the moving average over those scores."""

# A coder returns to the queue after every item, and the pool is then mostly the same.
_INPUTS_CACHE = CacheNamespace[np.ndarray]("queue_inputs", max_entries=2 * POOL_SEGMENT_COUNT)


class AcquisitionStrategy(Enum):
    """How the items for a code are selected."""

    UNCERTAINTY = auto()
    """A model scores the code, and its probability is near the threshold."""
    SIMILARITY = auto()
    """No model scores the code, and the movement resembles its labels."""
    NOVELTY = auto()
    """The code has neither a model nor a label, and no known AU explains the movement."""


@dataclass(frozen=True)
class QueueItem:
    """An interval of one face to be coded for one code. `last_frame` is inclusive."""

    media_file: MediaFile
    face_index: int
    person_name: str
    code: str
    first_frame: int
    last_frame: int
    start_seconds: float
    duration_seconds: float
    strategy: AcquisitionStrategy


def select_queue_items(
    workspace: Workspace,
    codes: Sequence[str] = (),
    excluded_media_ids: Collection[int] = (),
    max_items: int = QUEUE_LENGTH,
) -> list[QueueItem]:
    """Return the best `max_items` for `codes`, by default the whole coding scheme, spread over people and codes.

    The files in `excluded_media_ids` are not offered, and their labels are not read.
    """
    codes = list(codes or coding_scheme.get_active_codes(workspace))
    coding_scheme.check_codes_known(workspace, codes)
    predictor = load_active_predictor(workspace)
    unmodelled_codes = [code for code in codes if code not in predictor.codes]
    segments = sample_candidate_segments(workspace, codes, unmodelled_codes, set(excluded_media_ids))
    if not segments:
        return []
    sampled_segments = [_SampledSegment(workspace, segment, predictor) for segment in segments]
    feature_scorer = _FeatureScorer(workspace, sampled_segments) if unmodelled_codes else None

    strategy_by_code = {}
    candidates: list[AcquisitionCandidate[CandidateSegment]] = []
    event_counts = Counter[tuple[int, str]]()  # By person id and code.
    for column, code in enumerate(codes):
        if feature_scorer and code in unmodelled_codes:
            strategy_by_code[code], scores_by_segment = feature_scorer.compute_scores(code, column)
        else:
            strategy_by_code[code] = AcquisitionStrategy.UNCERTAINTY
            threshold = predictor.get_threshold(code, workspace.min_intensity)
            scores_by_segment = [sampled.compute_uncertainty(code, threshold) for sampled in sampled_segments]
        for sampled, scores in zip(sampled_segments, scores_by_segment, strict=True):
            candidates += sampled.find_candidates(code, column, scores)
            event_counts[sampled.segment.person_id, code] += len(find_runs(sampled.segment.masks.apex[:, column]))
    recent_items = annotation_table.list_recently_sampled(workspace, QUEUE_LENGTH)
    ranked_candidates = active_learning.select_diverse_candidates(candidates, event_counts, recent_items)
    return [
        _create_queue_item(workspace, candidate, strategy_by_code[candidate.code])
        for candidate in islice(ranked_candidates, max_items)
    ]


def get_excluded_media_ids(workspace: Workspace, user: CurrentUser) -> set[int]:
    """Return the files that the queue must not offer `user`: those that are hidden from them, or that they code blind.

    Finished blind assignments are included, since no label can be added to them.
    """
    blind_media_ids = blinding.get_blind_media_ids(workspace, user.id) if user.id else set()
    return blinding.get_hidden_media_ids(workspace, user) | blind_media_ids


def get_selected_codes(workspace: Workspace, coder_id: int | None) -> list[str]:
    """Return the codes of the coding scheme that a coder last selected in the queue. An empty list means all."""
    selected_codes = setting_table.get_queue_codes(workspace, coder_id)
    return [code for code in coding_scheme.get_active_codes(workspace) if code in selected_codes]


def set_selected_codes(workspace: Workspace, coder_id: int | None, codes: Sequence[str]) -> None:
    """Store the `codes` that a coder has selected in the queue."""
    setting_table.set_queue_codes(workspace, coder_id, codes)


class _SampledSegment:
    """A candidate segment, with the active predictor's output every SAMPLE_INTERVAL_SECONDS."""

    def __init__(self, workspace: Workspace, segment: CandidateSegment, predictor: StudyPredictor) -> None:
        self.segment = segment
        self._times = segment.track.media_tracks.times[segment.track.frame_indices]
        self.sample_rows = np.flatnonzero(np.diff(self._times // SAMPLE_INTERVAL_SECONDS, prepend=-np.inf))
        """Indices into the track's frames."""
        self._prediction = predictions.predict_segment(workspace, segment.media_file, segment.track, predictor)

    @cached_property
    def intensity(self) -> np.ndarray:
        """The predicted intensities, with the shape (samples, the predictor's codes)."""
        return self._prediction.predictions.intensity[self.sample_rows]

    def compute_uncertainty(self, code: str, threshold: float) -> np.ndarray:
        """Return the uncertainty of `code` at each sample, which is 0 where it cannot be scored."""
        probability = self._prediction.predictions.probability[self.sample_rows, self._prediction.codes.index(code)]
        return np.where(np.isnan(probability), 0, active_learning.compute_uncertainty(probability, threshold))

    def find_candidates(
        self, code: str, column: int, scores: np.ndarray
    ) -> Iterator[AcquisitionCandidate[CandidateSegment]]:
        """Yield an interval around each of the highest peaks of `scores`, which has one value for each sample.

        An interval lies within one run of frames that are tracked, and unfinished in `column` of the segment's masks.
        """
        frame_indices = self.segment.track.frame_indices
        unfinished_mask = ~self.segment.masks.finished[:, column]
        scores = scores * unfinished_mask[self.sample_rows]
        scores = uniform_filter1d(scores, SMOOTHING_SAMPLE_COUNT, mode="nearest") * (scores > 0)
        gap_mask = np.diff(frame_indices, prepend=frame_indices[0]) > 1
        run_ids = np.cumsum(np.diff(unfinished_mask, prepend=False) | gap_mask)
        peaks = np.flatnonzero((scores == maximum_filter1d(scores, 2 * SMOOTHING_SAMPLE_COUNT + 1)) & (scores > 0))
        for peak in peaks[np.argsort(scores[peaks])[-MAX_PEAKS_PER_SEGMENT:]]:
            peak_row = self.sample_rows[peak]
            near_mask = np.abs(self._times - self._times[peak_row]) < ITEM_DURATION_SECONDS / 2
            item_rows = np.flatnonzero((run_ids == run_ids[peak_row]) & near_mask)
            is_entire_file = len(item_rows) == self.segment.media_file.frame_count
            if is_entire_file or np.ptp(self._times[item_rows]) >= MIN_ITEM_DURATION_SECONDS:
                first_frame, last_frame = frame_indices[item_rows[[0, -1]]].tolist()
                yield AcquisitionCandidate(
                    float(scores[peak]), self.segment.person_id, code, self.segment, first_frame, last_frame
                )


class _FeatureScorer:
    """Computes acquisition scores for codes that no model scores, from the inputs that retraining would use."""

    def __init__(self, workspace: Workspace, sampled_segments: Sequence[_SampledSegment]) -> None:
        self._sampled_segments = sampled_segments
        base_model = load_retraining_base(workspace)
        inputs_by_segment = []
        occlusion_by_segment = []
        for sampled in sampled_segments:
            inputs_by_segment.append(_get_sample_inputs(workspace, sampled, base_model))
            segment = sampled.segment
            raw_scores = predictions.get_segment_scores(workspace, segment.media_file, segment.track, base_model)
            occlusion_by_segment.append(raw_scores.occluded[sampled.sample_rows])
        self._inputs = np.concatenate(inputs_by_segment, dtype=np.float32)
        self._occluded = np.concatenate(occlusion_by_segment)
        self._get_components = create_component_lookup(self._inputs, DEFAULT_HYPERPARAMETERS)
        self._features_by_region: dict[FaceRegion, np.ndarray] = {}

    def compute_scores(self, code: str, column: int) -> tuple[AcquisitionStrategy, list[np.ndarray]]:
        """Return the strategy for `code`, which is `column` of the masks, and each segment's scores at its samples."""
        segments = self._sampled_segments
        features = self._get_region_features(get_face_region(code))
        apex_mask = np.concatenate([sampled.segment.masks.apex[sampled.sample_rows, column] for sampled in segments])
        absent_mask = np.concatenate(
            [sampled.segment.masks.absent[sampled.sample_rows, column] for sampled in segments]
        )
        if apex_mask.any():
            strategy = AcquisitionStrategy.SIMILARITY
            scores = active_learning.compute_similarity(features, apex_mask, absent_mask)
        else:
            strategy = AcquisitionStrategy.NOVELTY
            known_intensities = np.nan_to_num(np.concatenate([sampled.intensity for sampled in segments]))
            scores = active_learning.compute_novelty(features, known_intensities, absent_mask)
        scores = scores * ~compute_occluded_code_mask(self._occluded, (code,))[:, 0]
        split_indices = np.cumsum([len(sampled.sample_rows) for sampled in segments])[:-1]
        return strategy, np.split(scores, split_indices)

    def _get_region_features(self, region: FaceRegion) -> np.ndarray:
        """Return the samples projected onto the principal components of `region`."""
        if region not in self._features_by_region:
            self._features_by_region[region] = self._inputs @ self._get_components(region)
        return self._features_by_region[region]


def _get_sample_inputs(workspace: Workspace, sampled: _SampledSegment, base_model: LinearModel) -> np.ndarray:
    """Return the inputs of `base_model` at the segment's samples, in half precision to keep the cache small."""
    media_file = sampled.segment.media_file
    track = sampled.segment.track
    neutral_face = predictions.get_neutral_face(workspace, media_file, track.face_index, base_model)
    cache_key = (media_file.arrays_directory, track.fingerprint, neutral_face.fingerprint)

    def compute_inputs() -> np.ndarray:
        frame_indices = track.frame_indices[sampled.sample_rows]
        return compute_training_inputs(track, base_model.scorer, neutral_face, frame_indices).astype(np.float16)

    return workspace.cache.get_or_compute(_INPUTS_CACHE, cache_key, compute_inputs)


def _create_queue_item(
    workspace: Workspace, candidate: AcquisitionCandidate[CandidateSegment], strategy: AcquisitionStrategy
) -> QueueItem:
    media_file = candidate.segment.media_file
    track = candidate.segment.track
    times = track.media_tracks.times
    start_seconds = float(times[candidate.first_frame])
    end_seconds = float(times[min(candidate.last_frame + 1, len(times) - 1)])
    return QueueItem(
        media_file=media_file,
        face_index=track.face_index,
        person_name=get_person_names_by_face(workspace, media_file.id).get(track.face_index, ""),
        code=candidate.code,
        first_frame=candidate.first_frame,
        last_frame=candidate.last_frame,
        start_seconds=start_seconds,
        duration_seconds=end_seconds - start_seconds,
        strategy=strategy,
    )
