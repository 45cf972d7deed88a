"""Scores that are imported from an external tool: their alignment with a study's faces, and their SuggestionSource."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aufeat.errors import AlreadyExistsError, FileFormatError
from aufeat.features.rows import FeatureRows
from aufeat.formats.core import alignment
from aufeat.formats.core.records import ExternalScoreTable
from aufeat.formats.core.timebase import Timebase
from aufeat.inference.results import FacePrediction
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors.model_ids import EXTERNAL_TOOL_MODEL_IDS
from aufeat.study.predictors.source import SourceKind
from aufeat.study.predictors.stored_scores import StoredScores, decode_score_codes, encode_scores, find_scores
from aufeat.study.storage.cache import CacheNamespace
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.tables.predictors.external_score_table import StaleScores
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.digests import compute_digest

_CODE_CACHE = CacheNamespace[tuple[str, ...]]("external tools' codes", max_entries=len(EXTERNAL_TOOL_MODEL_IDS))


@dataclass(frozen=True)
class AlignedScores:
    """An external tool's scores for one face, aligned with the media file's frames and ready to be saved."""

    media_id: int
    face_index: int
    tool: str
    encoded_scores: bytes
    face_revision: int
    """That of the media file at the time of alignment. A later split or merge makes the scores stale."""

    @property
    def key(self) -> tuple[int, int, str]:
        return self.media_id, self.face_index, self.tool


def align_scores(
    table: ExternalScoreTable, media_file: MediaFile, timebase: Timebase, choose_face: Callable[[], int | None]
) -> list[AlignedScores]:
    """Assign the rows of `table` to the faces and frames of `media_file`.

    `choose_face` is called if all rows belong to one face. It returns that face's index, or None to skip the table.
    Raise FileFormatError if the rows cannot be matched with faces.
    """
    row_frames = alignment.get_row_frames(table, timebase)
    aligned_scores = []
    for face_index, row_mask in _assign_rows_to_faces(table, media_file, row_frames, choose_face).items():
        face_frames = row_frames[row_mask]
        scores = StoredScores(
            codes=list(table.codes),
            present=alignment.expand_to_frames(table.present[row_mask], face_frames, row_frames, timebase),
            intensity=alignment.expand_to_frames(table.intensity[row_mask], face_frames, row_frames, timebase),
        )
        aligned_scores.append(
            AlignedScores(media_file.id, face_index, table.tool_name, encode_scores(scores), media_file.face_revision)
        )
    return aligned_scores


def _assign_rows_to_faces(
    table: ExternalScoreTable, media_file: MediaFile, row_frames: np.ndarray, choose_face: Callable[[], int | None]
) -> dict[int, np.ndarray]:
    """Return a row mask by face index. Among several faces, a row belongs to each whose bounding box contains it."""
    has_one_row_per_frame = len(np.unique(row_frames)) == len(row_frames)
    centres = table.face_centres
    if has_one_row_per_frame and (len(media_file.tracks.face_tracks) == 1 or centres is None):
        chosen_index = choose_face()
        return {} if chosen_index is None else {chosen_index: np.ones(len(row_frames), bool)}
    if centres is None:
        raise FileFormatError(
            "It has several rows for one frame, and does not say where each face is. "
            "Check that it is the same video, or write it again with landmarks or face boxes."
        )
    row_masks = {}
    for face_index in media_file.face_indices:
        track = media_file.get_face_track(face_index)
        # The table may have rows beyond the file's last frame.
        boxes = np.full((row_frames.max() + len(track.media_tracks.times), 2, 2), np.nan)
        boxes[track.frame_indices] = track.read_values(_compute_bounding_boxes)
        is_inside = ((boxes[row_frames, 0] <= centres) & (centres <= boxes[row_frames, 1])).all(1)
        if is_inside.any():
            row_masks[face_index] = is_inside
    if not row_masks:
        raise FileFormatError(f"None of its faces lies on a face in {media_file.name}. Check that it is the same file.")
    return row_masks


def _compute_bounding_boxes(rows: FeatureRows) -> np.ndarray:
    """Return each row's minimum and maximum landmark coordinates, with shape (rows, 2, 2)."""
    return np.stack([rows.landmarks.min(1), rows.landmarks.max(1)], 1)


def are_scores_new(workspace: Workspace, scores: AlignedScores, media_name: str) -> bool:
    """Return False if `scores` are already stored. Raise AlreadyExistsError if the face has others from the tool."""
    existing = external_score_table.find_encoded_scores(workspace, scores.media_id, scores.face_index, scores.tool)
    if existing and existing != scores.encoded_scores:
        raise AlreadyExistsError(f"{media_name} has other scores from {scores.tool}. Undo that import first.")
    return not existing


def save_scores(workspace: Workspace, scores: AlignedScores, import_id: int) -> None:
    external_score_table.insert_scores(
        workspace,
        scores.media_id,
        scores.face_index,
        scores.tool,
        scores.encoded_scores,
        scores.face_revision,
        import_id,
    )


def list_imported_tools(workspace: Workspace) -> list[str]:
    return external_score_table.list_imported_tools(workspace)


def list_stale_scores(workspace: Workspace) -> list[StaleScores]:
    """Return each tool and media file whose scores are not used, because its faces have since been split or merged."""
    return external_score_table.list_stale_scores(workspace)


def get_tool_key(tool: str) -> str:
    return tool.lower()


class ExternalToolSource:
    """Implements HeldOutSource for one tool's imported scores. The tool was not trained on the study's people."""

    kind = SourceKind.EXTERNAL_TOOL

    def __init__(self, workspace: Workspace, tool: str) -> None:
        self._workspace = workspace
        self.key = get_tool_key(tool)
        self.title = tool
        self._stored_name = tool

    @cached_property
    def fingerprint(self) -> str:
        revision = external_score_table.get_scores_revision(self._workspace, self._stored_name)
        return compute_digest(self._stored_name, revision, self._workspace.min_intensity)

    @cached_property
    def codes(self) -> tuple[str, ...]:
        scored_faces = tuple(external_score_table.list_scored_faces(self._workspace, self._stored_name))

        def read_codes() -> tuple[str, ...]:
            codes = []
            for media_id, face_index in scored_faces:
                encoded = external_score_table.find_encoded_scores(
                    self._workspace, media_id, face_index, self._stored_name
                )
                if encoded:
                    codes += decode_score_codes(encoded)
            return tuple(dict.fromkeys(codes))

        return self._workspace.cache.get_or_compute(_CODE_CACHE, (self.fingerprint, scored_faces), read_codes)

    @property
    def model_ids(self) -> dict[str, int]:
        return {code: self.get_model_id(code) for code in self.codes}

    def get_model_id(self, code: str) -> int:
        return EXTERNAL_TOOL_MODEL_IDS[self._stored_name]

    def has_prediction(self, media_file: MediaFile, face_index: int) -> bool:
        return self._stored_name in external_score_table.list_tools_for_face(self._workspace, media_file.id, face_index)

    def get_prediction(self, media_file: MediaFile, face_index: int) -> FacePrediction | None:
        scores = find_scores(self._workspace, media_file.id, face_index, self._stored_name)
        if scores is None:
            return None
        return scores.apply_min_intensity(self._workspace.min_intensity).to_prediction(
            media_file.get_face_track(face_index)
        )

    def create_held_out_source(self) -> "ExternalToolSource":
        return self

    def get_exclusion_reason(self, media_id: int, face_index: int) -> None:
        return None
