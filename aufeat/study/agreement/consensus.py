"""Find two raters' disagreements, and copy what two coders agree on into the consensus."""

import uuid
from dataclasses import dataclass

import numpy as np

from aufeat.facs.coverage import build_reviewed_intervals, select_reviewed_intervals
from aufeat.facs.episodes import DifferenceKind, Episode, find_episodes
from aufeat.facs.events import CoverageInterval, Label, slice_by_mask
from aufeat.facs.intensity_bounds import compute_coverage_mask
from aufeat.study.agreement.raters import FaceRaters, RaterPair
from aufeat.study.annotations import edits
from aufeat.study.annotations.auto_consensus import generate_auto_consensus_id
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.source import SuggestionSource
from aufeat.study.storage.tables.team import assignment_table
from aufeat.study.storage.workspace import Workspace


@dataclass(frozen=True)
class Disagreement:
    """An episode in which two raters differ."""

    code: str
    first_frame: int
    last_frame: int
    difference: DifferenceKind
    is_adjudicated: bool
    """The consensus has reviewed all of its frames for `code`."""


def list_disagreements(
    workspace: Workspace,
    media_file: MediaFile,
    face_index: int,
    pair: RaterPair,
    source: SuggestionSource | None = None,
) -> list[Disagreement]:
    """Load a face's raters, and return `find_disagreements`. `source` defaults to the study's active model."""
    return find_disagreements(_load_raters(workspace, media_file, face_index, source), pair)


def find_disagreements(raters: FaceRaters, pair: RaterPair) -> list[Disagreement]:
    """Return the disagreements between the two raters in `pair`, in order of first frame."""
    consensus_intervals = raters.get_annotations(CONSENSUS_CODER_ID).coverage_intervals
    reviewed_intervals = select_reviewed_intervals(consensus_intervals, raters.workspace.min_intensity)
    adjudicated_mask = compute_coverage_mask(reviewed_intervals, len(raters.times), raters.codes)
    disagreements = []
    for episode in _list_episodes(raters, pair):
        if episode.difference is None:
            continue
        cells = slice(episode.first_frame, episode.last_frame + 1), raters.codes.index(episode.code)
        is_adjudicated = bool(adjudicated_mask[cells].all())
        disagreements.append(
            Disagreement(episode.code, episode.first_frame, episode.last_frame, episode.difference, is_adjudicated)
        )
    return sorted(disagreements, key=lambda disagreement: disagreement.first_frame)


def copy_agreed_annotations(
    workspace: Workspace,
    media_file: MediaFile,
    face_index: int,
    pair: RaterPair,
    source: SuggestionSource | None = None,
) -> FaceRaters:
    """Copy the first coder's annotations into the consensus, where `pair` agree and the consensus has none yet.

    Nothing is copied unless `pair` are two coders who have both finished the file, since a later edit removes the
    copy at that position. Returns the raters after the copy, with `source` as the suggestion source.
    """
    with workspace.transaction():
        raters = _load_raters(workspace, media_file, face_index, source)
        coder_ids = [coder_id for coder_id in raters.coder_ids if coder_id in pair]
        if len(coder_ids) < 2 or assignment_table.has_unfinished_assignment(workspace, media_file.id, coder_ids):
            return raters
        first_coder_id, second_coder_id = coder_ids
        agreed_masks = _compute_agreed_masks(raters, (first_coder_id, second_coder_id))
        annotations: list[Label | CoverageInterval] = [
            *_slice_labels(raters.get_annotations(first_coder_id).labels, agreed_masks),
            *build_reviewed_intervals(agreed_masks, generate_auto_consensus_id),
        ]
        if not annotations:
            return raters
        changes = [edits.AnnotationChange(None, annotation) for annotation in annotations]
        edits.save_edit(workspace, uuid.uuid4().hex, media_file.id, face_index, CONSENSUS_CODER_ID, changes)
    return _load_raters(workspace, media_file, face_index, source)


def _load_raters(
    workspace: Workspace, media_file: MediaFile, face_index: int, source: SuggestionSource | None
) -> FaceRaters:
    return FaceRaters(workspace, media_file, face_index, source.create_held_out_source() if source else None)


def _list_episodes(raters: FaceRaters, pair: RaterPair) -> list[Episode]:
    rater_a_id, rater_b_id = pair
    ratings = raters.get_rating(rater_a_id), raters.get_rating(rater_b_id)
    labels = raters.get_annotations(rater_a_id).labels, raters.get_annotations(rater_b_id).labels
    return list(find_episodes(ratings, labels, raters.codes, raters.times))


def _compute_agreed_masks(raters: FaceRaters, pair: RaterPair) -> dict[str, np.ndarray]:
    """Return, by code, the frames that both raters reviewed and agree on, and that the consensus has not annotated."""
    masks = dict(zip(raters.codes, raters.get_shared_mask(pair).T, strict=True))
    consensus = raters.get_annotations(CONSENSUS_CODER_ID)
    excluded_ranges = [(label.code, label.onset, label.offset) for label in consensus.labels]
    for interval in consensus.coverage_intervals:
        if interval.is_valid_at(raters.workspace.min_intensity):
            excluded_ranges += [(code, interval.first_frame, interval.last_frame) for code in interval.codes]
    for episode in _list_episodes(raters, pair):
        if episode.difference is not None:
            excluded_ranges.append((episode.code, episode.first_frame, episode.last_frame))
    for code, first_frame, last_frame in excluded_ranges:
        if code in masks:
            masks[code][first_frame : last_frame + 1] = False
    return masks


def _slice_labels(labels: list[Label], masks: dict[str, np.ndarray]) -> list[Label]:
    """Return the parts of `labels` that lie inside their code's mask, with new ids."""
    return [
        part
        for label in labels
        if label.code in masks
        for part in slice_by_mask(label, masks[label.code], generate_auto_consensus_id)
    ]
