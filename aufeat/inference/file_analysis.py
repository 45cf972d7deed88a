"""Analysis of media files outside a workspace, with any Predictor."""

from collections.abc import Callable, Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from aufeat.inference.predictor import NamedArrays, NeutralCandidates, NeutralEstimator, Predictor
from aufeat.inference.results import FacePrediction, FileAnalysis
from aufeat.learn.neutral_face import NeutralFace
from aufeat.media.discovery import is_image
from aufeat.tracking.backfill import ensure_features
from aufeat.tracking.pipeline import track_file, track_image
from aufeat.tracking.tracks import FaceTrack, MediaTracks
from aufeat.utils.progress import ProgressCallback

MAIN_FACE_INDEX = 0


class StandaloneFaceContext:
    """The FaceContext of a face that belongs to no study. It has no marked neutral frame, and caches no arrays."""

    def __init__(self, track: FaceTrack, other_candidates: Sequence[NeutralCandidates] = ()) -> None:
        """`other_candidates` has one member for each other file of the same person."""
        self._track = track
        self._other_candidates = other_candidates
        self._neutral_faces: dict[str, NeutralFace] = {}

    def get_neutral_face(self, estimator: NeutralEstimator) -> NeutralFace:
        fingerprint = estimator.fingerprint
        if fingerprint not in self._neutral_faces:
            other_candidates = [candidates[fingerprint] for candidates in self._other_candidates]
            candidate = estimator.find_candidate(self._track)
            self._neutral_faces[fingerprint] = estimator.estimate_neutral_face(candidate, other_candidates)
        return self._neutral_faces[fingerprint]

    def get_or_compute_arrays(self, track: FaceTrack, key: str, compute: Callable[[], NamedArrays]) -> NamedArrays:
        return compute()


def predict_faces(
    media_tracks: MediaTracks,
    predictor: Predictor,
    min_intensity: int,
    other_candidates: Sequence[NeutralCandidates] = (),
) -> list[FacePrediction]:
    """Predict every face in `media_tracks`. `other_candidates` are from other files of the main face's person."""
    face_predictions = []
    for track in media_tracks.face_tracks:
        context = StandaloneFaceContext(track, other_candidates if track.face_index == MAIN_FACE_INDEX else ())
        face_predictions.append(predictor.predict(track, context, min_intensity))
    return face_predictions


# The arrays are small, so further BLAS threads would only busy-wait.
@threadpool_limits.wrap(1)
def analyze_file(
    path: Path,
    arrays_directory: Path,
    predictor: Predictor,
    min_intensity: int,
    on_progress: ProgressCallback,
    other_candidates: Sequence[NeutralCandidates] = (),
) -> FileAnalysis:
    """Track and predict the media at `path`, reusing any tracks in the temporary `arrays_directory`.

    `other_candidates` are the results of `find_main_face_candidates` for other files of the same person.
    """
    if is_image(path) and not arrays_directory.exists():
        media_tracks = track_image(path)
    else:
        media_tracks = _track_to_directory(path, arrays_directory, predictor, on_progress)
    face_predictions = predict_faces(media_tracks, predictor, min_intensity, other_candidates)
    return FileAnalysis(media_tracks.times, predictor.codes, face_predictions, media_tracks.decode_error)


@threadpool_limits.wrap(1)
def find_main_face_candidates(
    path: Path, arrays_directory: Path, predictor: Predictor, on_progress: ProgressCallback
) -> NeutralCandidates | None:
    """Run the first pass over one of a person's files, and leave its tracks in `arrays_directory` for `analyze_file`.

    Return None if the file has no face.
    """
    face_tracks = _track_to_directory(path, arrays_directory, predictor, on_progress).face_tracks
    if not face_tracks:
        return None
    main_track = face_tracks[MAIN_FACE_INDEX]
    return {estimator.fingerprint: estimator.find_candidate(main_track) for estimator in predictor.neutral_estimators}


def select_other_candidates(
    candidates_by_file: Sequence[NeutralCandidates | None], file_index: int
) -> list[NeutralCandidates]:
    """Return the members of `candidates_by_file` that are neither empty nor at `file_index`."""
    return [candidates for index, candidates in enumerate(candidates_by_file) if candidates and index != file_index]


def _track_to_directory(
    path: Path, arrays_directory: Path, predictor: Predictor, on_progress: ProgressCallback
) -> MediaTracks:
    media_tracks = track_file(path, arrays_directory, on_progress, durable=False)
    ensure_features(path, media_tracks, predictor.required_features, on_progress, durable=False)
    return media_tracks
