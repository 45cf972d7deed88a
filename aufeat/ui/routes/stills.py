"""Routes of the Stills screen."""

from dataclasses import dataclass

from aufeat.study.review import stills
from aufeat.study.review.messages import format_fallback_warning
from aufeat.study.review.suggestions import SuggestionSet
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import UserDependency, WorkspaceDependency
from aufeat.ui.routes.edit_codec import EventJson, encode_event
from aufeat.ui.routes.schemas import (
    AnnotationsJson,
    ApiSchema,
    AssignmentJson,
    FaceReference,
    encode_annotations,
    encode_assignment,
)

router = create_router("/stills")


@dataclass(kw_only=True)
class StillFaceJson:
    media_id: int
    face_index: int
    file_name: str
    person: str
    is_neutral: bool
    assignment: AssignmentJson | None
    annotations: AnnotationsJson


class StillsResponse(ApiSchema):
    faces: list[StillFaceJson]
    source: str
    """The title of the coder's preferred suggestion source, or an empty string for the active model."""
    alternative_sources: list[str]


class StillSuggestionsRequest(ApiSchema):
    faces: list[FaceReference]


class SuggestionSetJson(ApiSchema):
    suggestions: list[EventJson]
    source: str
    """The source that was used for this face, which is the active model if the preferred one has not scored it."""
    model_id_by_code: dict[str, int]
    warning: str


@router.get("")
def list_stills(workspace: WorkspaceDependency, user: UserDependency) -> StillsResponse:
    source_options = stills.get_source_options(workspace, user)
    return StillsResponse(
        faces=[_encode_still_face(face) for face in stills.list_still_faces(workspace, user.coder_id)],
        source=source_options.selected_name,
        alternative_sources=source_options.alternative_names,
    )


@router.post("/suggestions")
def get_still_suggestions(
    workspace: WorkspaceDependency, user: UserDependency, body: StillSuggestionsRequest
) -> list[SuggestionSetJson]:
    """Return one set of suggestions for each requested face, in order, and record the user's exposure to them."""
    faces = [(face.media_id, face.face_index) for face in body.faces]
    suggestion_sets = stills.get_still_suggestions(workspace, user, faces)
    return [_encode_suggestion_set(suggestion_set) for suggestion_set in suggestion_sets]


def _encode_still_face(face: stills.StillFace) -> StillFaceJson:
    return StillFaceJson(
        media_id=face.media_id,
        face_index=face.face_index,
        file_name=face.media_name,
        person=face.person_name,
        is_neutral=face.is_neutral,
        assignment=encode_assignment(face.assignment),
        annotations=encode_annotations(face.own_annotations),
    )


def _encode_suggestion_set(suggestion_set: SuggestionSet) -> SuggestionSetJson:
    return SuggestionSetJson(
        suggestions=[encode_event(suggestion) for suggestion in suggestion_set.suggestions],
        source=suggestion_set.source_name,
        model_id_by_code=suggestion_set.model_id_by_code,
        warning=format_fallback_warning(suggestion_set),
    )
