"""The coders, the consensus and a suggestion source as raters of one face."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from aufeat.facs.codes import MAX_INTENSITY, VISIBILITY_CODES
from aufeat.facs.events import CoverageInterval, Label
from aufeat.facs.intensity_bounds import compute_unscorable_mask
from aufeat.facs.rating import Rating
from aufeat.inference.results import FacePrediction
from aufeat.study.agreement.source_wording import SOURCE_WORDINGS, get_source_wording
from aufeat.study.annotations import queries
from aufeat.study.annotations.queries import Annotations
from aufeat.study.library import coding_scheme
from aufeat.study.library.coders import CONSENSUS_CODER_ID, get_human_coder_names
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import source_registry
from aufeat.study.predictors.source import HeldOutSource, SourceKind, SuggestionSource
from aufeat.study.storage.tables.annotations import history_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding

MODEL_RATER_ID = 0
"""The rater id of the selected suggestion source. Every other rater id is a coder id."""
RaterPair = tuple[int, int]


def is_coder(rater_id: int) -> bool:
    """Return whether `rater_id` is a member of the team, and neither the consensus nor the suggestion source."""
    return rater_id not in (MODEL_RATER_ID, CONSENSUS_CODER_ID)


def get_rater_names(workspace: Workspace, source: SuggestionSource | None = None) -> dict[int, str]:
    """Return every rater's display name by id. MODEL_RATER_ID is `source`, by default the study's active model."""
    wording = get_source_wording(source) if source else SOURCE_WORDINGS[SourceKind.ACTIVE_MODEL]
    return get_human_coder_names(workspace) | {CONSENSUS_CODER_ID: "Consensus", MODEL_RATER_ID: wording.rater_name}


def get_rated_codes(workspace: Workspace) -> list[str]:
    """Return the study's active codes, without the visibility codes."""
    return [code for code in coding_scheme.get_active_codes(workspace) if code not in VISIBILITY_CODES]


class FaceRaters:
    """The annotations and ratings of one face, each loaded when first needed.

    The rater MODEL_RATER_ID is `held_out_source`, by default that of the study's active model. It has no valid frame
    if it may have been trained on this person.
    """

    def __init__(
        self,
        workspace: Workspace,
        media_file: MediaFile,
        face_index: int,
        held_out_source: HeldOutSource | None = None,
    ) -> None:
        self.workspace = workspace
        self.media_file = media_file
        self.face_index = face_index
        self._held_out_source = held_out_source
        self._ratings: dict[int, Rating] = {}

    @cached_property
    def codes(self) -> list[str]:
        """The columns of every rating."""
        return get_rated_codes(self.workspace)

    @cached_property
    def times(self) -> np.ndarray:
        return self.media_file.frame_times

    @cached_property
    def coder_ids(self) -> list[int]:
        """The coders who annotated this face, starting with the media file's first coder."""
        editing_coder_ids = history_table.list_editing_coder_ids(self.workspace, self.media_file.id)
        return [
            coder_id for coder_id in editing_coder_ids if coder_id in self._annotating_coder_ids and is_coder(coder_id)
        ]

    @cached_property
    def scorable_mask(self) -> np.ndarray:
        """Shape (frames, codes): the face is tracked, and neither the consensus nor the first coder marks occlusion."""
        visibility_labels = [
            label
            for rater_id in (CONSENSUS_CODER_ID, *self.coder_ids[:1])
            for label in self.get_annotations(rater_id).labels
            if label.code in VISIBILITY_CODES
        ]
        tracked_mask = self.media_file.get_tracked_mask(self.face_index)
        return tracked_mask[:, None] & ~compute_unscorable_mask(visibility_labels, len(self.times), self.codes)

    def list_human_pairs(self) -> list[RaterPair]:
        """Return each pair among the coders and the consensus."""
        return list(combinations(self._human_rater_ids, 2))

    def list_model_pairs(self) -> list[RaterPair]:
        """Return each of the coders and the consensus, paired with the suggestion source."""
        return [(rater_id, MODEL_RATER_ID) for rater_id in self._human_rater_ids]

    def is_pair_blind(self, pair: RaterPair) -> bool:
        """Return whether every coder in `pair` coded this media file blind. The consensus is never blind."""
        return self._unblinded_coder_ids.isdisjoint(pair)

    def get_annotations(self, rater_id: int) -> Annotations:
        """Return a rater's annotations. The suggestion source has its suggestions as labels, and no coverage."""
        if rater_id == MODEL_RATER_ID:
            return self._held_out_annotations
        return self._annotations_by_coder.get(rater_id, Annotations())

    def get_rating(self, rater_id: int) -> Rating:
        """Return a rater's rating, of shape (frames, codes)."""
        if rater_id not in self._ratings:
            annotations = self.get_annotations(rater_id)
            if rater_id == MODEL_RATER_ID:
                self._ratings[rater_id] = self._rate_prediction(self._held_out_prediction, annotations.labels)
            else:
                self._ratings[rater_id] = self._rate_annotations(annotations.labels, annotations.coverage_intervals)
        return self._ratings[rater_id]

    def get_shared_mask(self, pair: RaterPair) -> np.ndarray:
        """Return a mask of shape (frames, codes) of where both raters' ratings are valid."""
        rating_a, rating_b = map(self.get_rating, pair)
        return rating_a.valid_mask & rating_b.valid_mask

    def compute_source_rating(self, source: SuggestionSource) -> Rating:
        """Return the rating of `source`, even if it was trained on this person. Do not use it to validate `source`."""
        prediction = source.get_prediction(self.media_file, self.face_index)
        return self._rate_prediction(prediction, self._convert_suggestions(prediction))

    def merge_coder_ratings(self) -> tuple[Rating, list[int]]:
        """Return one rating that takes each frame from the consensus, or else from the first coder who reviewed it.

        Frames that the consensus marks as unsure are invalid. Also returns the raters whose work it contains.
        """
        merged_rating = self.get_rating(CONSENSUS_CODER_ID)
        consensus_mask = merged_rating.valid_mask
        rater_ids = [CONSENSUS_CODER_ID] if consensus_mask.any() else []
        for coder_id in self.coder_ids:
            rating = self.get_rating(coder_id)
            # The consensus is made from the work of every coder who reviewed its frames.
            if (rating.valid_mask & (consensus_mask | ~merged_rating.valid_mask)).any():
                rater_ids.append(coder_id)
            merged_rating = merged_rating.fill_from(rating)
        unsure_labels = [label for label in self.get_annotations(CONSENSUS_CODER_ID).labels if label.is_unsure]
        unsure_mask = compute_unscorable_mask(unsure_labels, len(self.times), self.codes)
        return merged_rating.restrict_to(~unsure_mask), rater_ids

    @cached_property
    def _annotating_coder_ids(self) -> set[int]:
        return queries.get_annotating_coder_ids(self.workspace, self.media_file.id, self.face_index)

    @cached_property
    def _human_rater_ids(self) -> list[int]:
        # Sorting by id keeps a coder on the same side of a pair in every file. Kappa and the ICC allow for each
        # side's own bias, which swapping sides would turn into error.
        rater_ids = sorted(self.coder_ids)
        if CONSENSUS_CODER_ID in self._annotating_coder_ids:
            rater_ids.append(CONSENSUS_CODER_ID)
        return rater_ids

    @cached_property
    def _unblinded_coder_ids(self) -> set[int]:
        return blinding.get_unblinded_coder_ids(self.workspace, self.media_file.id)

    @cached_property
    def _annotations_by_coder(self) -> dict[int, Annotations]:
        return queries.load_annotations_by_coder(self.workspace, self.media_file.id, self.face_index)

    @cached_property
    def _held_out_prediction(self) -> FacePrediction | None:
        if not self.media_file.has_tracks:
            return None
        source = self._held_out_source or source_registry.get_source(self.workspace).create_held_out_source()
        return source.get_prediction(self.media_file, self.face_index)

    @cached_property
    def _held_out_annotations(self) -> Annotations:
        return Annotations(self._convert_suggestions(self._held_out_prediction))

    def _convert_suggestions(self, prediction: FacePrediction | None) -> list[Label]:
        """Return the labels that a coder would get by accepting every suggestion of `prediction`."""
        if prediction is None:
            return []
        return [suggestion.to_label("accepted") for suggestion in prediction.extract_suggestions(self.times)]

    def _rate_annotations(self, labels: Sequence[Label], intervals: Sequence[CoverageInterval] = ()) -> Rating:
        return Rating.from_annotations(labels, intervals, len(self.times), self.codes, self.workspace.min_intensity)

    def _rate_prediction(self, prediction: FacePrediction | None, suggested_labels: Sequence[Label]) -> Rating:
        """Return a rating whose events are `suggested_labels`, and which is valid where `prediction` has a score."""
        rating = self._rate_annotations(suggested_labels)
        if prediction is None:
            return rating
        predictions = prediction.expand_to_all_frames(len(self.times))
        columns = [index for index, code in enumerate(self.codes) if code in prediction.codes]
        prediction_columns = [prediction.codes.index(self.codes[index]) for index in columns]
        valid_mask = np.zeros_like(rating.valid_mask)
        valid_mask[:, columns] = predictions.is_scored[:, prediction_columns]
        predicted_intensity = np.full(valid_mask.shape, np.nan, np.float32)
        predicted_intensity[:, columns] = predictions.intensity[:, prediction_columns]
        # Within a graded event, each frame has its own predicted intensity, rounded to a whole step.
        rounded_intensity = np.floor(predicted_intensity + 0.5).clip(self.workspace.min_intensity, MAX_INTENSITY)
        graded_mask = (rating.peak_intensity > 0) & ~np.isnan(predicted_intensity)
        intensity = np.where(graded_mask, rounded_intensity, rating.intensity)
        return replace(rating, valid_mask=valid_mask, intensity=intensity)
