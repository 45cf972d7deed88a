"""Predictors applied to a study's faces. For suggestions from any source, see `source_registry`."""

from collections.abc import Sequence

from aufeat.errors import NotFoundError
from aufeat.facs.events import Event
from aufeat.inference import event_proposals
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor import NamedArrays, Predictor
from aufeat.inference.results import FacePrediction
from aufeat.learn.linear_model import LinearModel, RawScores
from aufeat.learn.neutral_face import NeutralFace, select_pooled_candidates
from aufeat.study.library.faces import FaceFrame
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.activation import load_active_predictor
from aufeat.study.predictors.face_context import (
    MediaArrayCache,
    SegmentContext,
    StudyFaceContext,
    get_neutral_candidate,
)
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.tracks import FaceTrack


def predict_face(workspace: Workspace, media_file: MediaFile, face_index: int, predictor: Predictor) -> FacePrediction:
    """Predict a face at the study's minimum intensity."""
    context = StudyFaceContext(workspace, media_file, face_index)
    return predictor.predict(media_file.get_face_track(face_index), context, workspace.min_intensity)


def predict_segment(
    workspace: Workspace, media_file: MediaFile, segment_track: FaceTrack, predictor: Predictor
) -> FacePrediction:
    """Predict `segment_track`, a part of one face's track, against the whole face's neutral face."""
    context = SegmentContext(workspace, media_file, segment_track.face_index)
    return predictor.predict(segment_track, context, workspace.min_intensity)


def precompute_scores(workspace: Workspace, media_file: MediaFile, face_index: int) -> None:
    """Fill the active models' caches for a face, so that Review opens without delay."""
    predict_face(workspace, media_file, face_index, load_active_predictor(workspace))


def propose_events(
    workspace: Workspace, media_file: MediaFile, face_index: int, codes: Sequence[str], frame: int
) -> list[Event]:
    """Return, for each of `codes`, the event that peaks at `frame`, using the active models."""
    track = media_file.get_face_track(face_index)
    context = StudyFaceContext(workspace, media_file, face_index)
    return event_proposals.propose_events(track, load_active_predictor(workspace), context, codes, frame)


def compute_attributions(
    workspace: Workspace, media_file: MediaFile, face_index: int, code: str, frame: int
) -> NamedArrays:
    """Return, for each kind of feature, each patch's contribution to the active model's score of `code` at `frame`.

    Raise NotFoundError if no active model scores `code`, or the face is not tracked at `frame`.
    """
    track = media_file.get_face_track(face_index)
    predictor = load_active_predictor(workspace)
    if code not in predictor.codes or frame not in track.frame_indices:
        raise NotFoundError(f"There is no score for {code} on frame {frame}.")
    return predictor.compute_attributions(track, StudyFaceContext(workspace, media_file, face_index), code, frame)


def find_most_neutral_frame(workspace: Workspace, media_file: MediaFile, face_index: int) -> FaceFrame:
    """Return the frame that represents a face's estimated neutral face. It may be in another file of the person."""
    estimators = load_active_predictor(workspace).neutral_estimators
    if not estimators:
        return FaceFrame(media_file, face_index, int(media_file.get_face_track(face_index).frame_indices[0]))
    person_faces = StudyFaceContext(workspace, media_file, face_index).list_person_faces()
    candidates = [get_neutral_candidate(workspace, *face, estimators[0]) for face in person_faces]
    selected = select_pooled_candidates(candidates[0], candidates[1:])[0]
    selected_index = next(index for index, candidate in enumerate(candidates) if candidate is selected)
    return FaceFrame(*person_faces[selected_index], selected.frame)


def get_neutral_face(workspace: Workspace, media_file: MediaFile, face_index: int, model: LinearModel) -> NeutralFace:
    """Return a face's neutral face in the feature space of `model`, for code that fits on the linear features."""
    return LinearPredictor(model).get_neutral_face(StudyFaceContext(workspace, media_file, face_index))


def get_raw_scores(media_file: MediaFile, face_index: int, model: LinearModel, neutral_face: NeutralFace) -> RawScores:
    """Return the uncalibrated scores of `model` on a face's tracked frames, through the disk cache."""
    track = media_file.get_face_track(face_index)
    return LinearPredictor(model).get_raw_scores(track, MediaArrayCache(media_file), neutral_face)


def get_segment_scores(
    workspace: Workspace, media_file: MediaFile, segment_track: FaceTrack, model: LinearModel
) -> RawScores:
    """Return the uncalibrated scores of `model` on `segment_track`, a part of one face's track."""
    predictor = LinearPredictor(model)
    context = SegmentContext(workspace, media_file, segment_track.face_index)
    return predictor.get_raw_scores(segment_track, context, predictor.get_neutral_face(context))
