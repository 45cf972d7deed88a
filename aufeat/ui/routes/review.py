"""Routes of the Review screen: opening a face, and recording the coder's progress."""

import base64

import numpy as np

from aufeat.study.agreement.consensus import Disagreement
from aufeat.study.annotations import resume_positions
from aufeat.study.library import media_files, people
from aufeat.study.review import review_screen
from aufeat.study.review.messages import format_review_warning
from aufeat.study.storage.tables.team.activity_table import ResumePosition
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import assignments
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import UserDependency, WorkspaceDependency
from aufeat.ui.routes.edit_codec import EventJson, LabelJson, encode_event, encode_label
from aufeat.ui.routes.schemas import (
    AnnotationsJson,
    ApiSchema,
    AssignmentJson,
    FaceReference,
    encode_annotations,
    encode_assignment,
)

# A trace is a code's predicted intensity, quantized to one byte per frame.
TRACE_STEPS_PER_INTENSITY = 50
MISSING_TRACE_VALUE = 255

router = create_router()


class ReviewRequest(ApiSchema):
    """The face to open. Whatever is omitted is taken from where the coder stopped."""

    media_id: int | None = None
    face_index: int | None = None


class AdjudicationRequest(FaceReference):
    rater_ids: tuple[int, int]
    source: str | None = None
    """The suggestion source that the model's rater id stands for. The default is the active model."""


class ResumePositionRequest(FaceReference):
    frame: int


class FinishAssignmentsRequest(ApiSchema):
    media_ids: list[int]


class RaterJson(ApiSchema):
    name: str
    labels: list[LabelJson]


class DisagreementJson(ApiSchema):
    code: str
    first_frame: int
    last_frame: int
    difference: str


class ReviewResponse(FaceReference):
    frame: int
    file_name: str
    is_still: bool
    warning: str
    preview_frame_count: int
    """The number of frames available while the video is being analyzed, and 0 afterwards."""
    face_indices: list[int]
    face_revision: int
    person_by_face_index: dict[int, str]
    frame_size: tuple[int, int]
    """Width and height in pixels."""
    timestamps: str
    """Each frame's start in seconds, as float64 values in Base64."""
    untracked_spans: list[tuple[int, int]]
    source: str
    """The title of the suggestions' source, or an empty string for the active model."""
    alternative_sources: list[str]
    model_id_by_code: dict[str, int]
    traces: dict[str, str]
    """Each code's trace, in Base64."""
    ungraded_codes: list[str]
    suggestions: list[EventJson]
    first_withheld_frame: int | None
    assignment: AssignmentJson | None
    annotations: AnnotationsJson
    other_raters: list[RaterJson]
    disagreements: list[DisagreementJson] | None
    """None except during adjudication."""


class PreviewResponse(ApiSchema):
    frame_count: int
    """The same as `ReviewResponse.preview_frame_count`."""
    face_revision: int


@router.post("/review")
def open_review(workspace: WorkspaceDependency, user: UserDependency, body: ReviewRequest) -> ReviewResponse:
    """Open a face for coding. This is a POST because it records the user's exposure to what it returns."""
    state = review_screen.open_review(workspace, user, body.media_id, body.face_index)
    return _encode_review(workspace, state, disagreements=None)


@router.post("/adjudication")
def open_adjudication(
    workspace: WorkspaceDependency, user: UserDependency, body: AdjudicationRequest
) -> ReviewResponse:
    state = review_screen.open_adjudication(
        workspace, user, body.media_id, body.face_index, body.rater_ids, body.source
    )
    disagreements = [_encode_disagreement(disagreement) for disagreement in state.disagreements]
    return _encode_review(workspace, state, disagreements)


@router.get("/media/{media_id}/preview")
def get_preview(workspace: WorkspaceDependency, media_id: int) -> PreviewResponse:
    media_file = media_files.get_media_file(workspace, media_id)
    return PreviewResponse(
        frame_count=0 if media_file.frame_count else media_file.preview_frame_count,
        face_revision=media_file.face_revision,
    )


@router.post("/resume-position")
def save_resume_position(workspace: WorkspaceDependency, user: UserDependency, body: ResumePositionRequest) -> None:
    """Save where the coder is, which also counts as activity for their coding time."""
    position = ResumePosition(body.media_id, body.face_index, body.frame)
    resume_positions.save_resume_position(workspace, user.coder_id, position)


@router.post("/assignments/finish")
def finish_assignments(workspace: WorkspaceDependency, user: UserDependency, body: FinishAssignmentsRequest) -> None:
    assignments.finish_assignments(workspace, user.coder_id, body.media_ids)


def _encode_review(
    workspace: Workspace, state: review_screen.ReviewState, disagreements: list[DisagreementJson] | None
) -> ReviewResponse:
    media_file = state.media_file
    tracks = media_file.tracks
    suggestion_set = state.suggestion_set
    return ReviewResponse(
        media_id=state.position.media_id,
        face_index=state.position.face_index,
        frame=state.position.frame,
        file_name=media_file.name,
        is_still=media_file.is_still,
        warning=format_review_warning(state),
        preview_frame_count=media_file.preview_frame_count if media_file.is_preview else 0,
        face_indices=media_file.face_indices,
        face_revision=media_file.face_revision,
        person_by_face_index=people.get_person_names_by_face(workspace, media_file.id),
        frame_size=(tracks.width, tracks.height),
        timestamps=_encode_base64(tracks.times),
        untracked_spans=state.untracked_intervals,
        source=suggestion_set.source_name,
        alternative_sources=state.alternative_source_names,
        model_id_by_code=suggestion_set.model_id_by_code,
        traces={code: _encode_trace(intensity) for code, intensity in suggestion_set.intensity_by_code.items()},
        ungraded_codes=suggestion_set.ungraded_codes,
        suggestions=[encode_event(suggestion) for suggestion in suggestion_set.suggestions],
        first_withheld_frame=suggestion_set.first_withheld_frame,
        assignment=encode_assignment(state.assignment),
        annotations=encode_annotations(state.own_annotations),
        other_raters=[
            RaterJson(name=state.rater_names[rater_id], labels=[encode_label(label) for label in annotations.labels])
            for rater_id, annotations in state.annotations_by_other_rater.items()
        ],
        disagreements=disagreements,
    )


def _encode_disagreement(disagreement: Disagreement) -> DisagreementJson:
    return DisagreementJson(
        code=disagreement.code,
        first_frame=disagreement.first_frame,
        last_frame=disagreement.last_frame,
        difference=disagreement.difference,
    )


def _encode_trace(intensity: np.ndarray) -> str:
    steps = np.nan_to_num(intensity * TRACE_STEPS_PER_INTENSITY, nan=MISSING_TRACE_VALUE)
    return _encode_base64(steps.astype(np.uint8))


def _encode_base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
