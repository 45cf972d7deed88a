"""Routes for the faces in one file: their per-frame data, their neutral frame, and their identity."""

from typing import Annotated

import numpy as np
from fastapi import Query, Response

from aufeat.study.annotations import face_reassignment
from aufeat.study.library import faces, media_files, people, thumbnails
from aufeat.study.predictors import predictions
from aufeat.study.review import face_details
from aufeat.study.review.review_screen import authorize_model_output
from aufeat.study.team.blinding import check_not_blinded
from aufeat.study.team.permissions import check_can_edit_faces
from aufeat.tracking.tracks import FRAMES_PER_CHUNK
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import UserDependency, WorkspaceDependency
from aufeat.ui.routes.edit_codec import EventJson, encode_event
from aufeat.ui.routes.schemas import ApiSchema

router = create_router("/media/{media_id}/faces")


class FaceJson(ApiSchema):
    face_index: int
    person: str
    is_ignored: bool
    first_frame: int
    last_frame: int


class NeutralFrameResponse(ApiSchema):
    """The frame that shows the person's neutral face, which may be in another file."""

    media_id: int
    file_name: str
    frame: int
    is_marked: bool
    frame_size: tuple[int, int]
    landmarks: list[float]
    """Interleaved x and y, in pixels."""


class ResultingFaceResponse(ApiSchema):
    face_index: int


class FaceOperationJson(ApiSchema):
    face_index: int
    other_face_index: int
    split_frame: int | None
    """None for a merge."""


class ProposalsRequest(ApiSchema):
    codes: list[str]
    frame: int


class NeutralFrameRequest(ApiSchema):
    frame: int | None
    """None removes the mark."""


class PersonRequest(ApiSchema):
    person: str


class IgnoredRequest(ApiSchema):
    is_ignored: bool


class SplitRequest(ApiSchema):
    frame: int


class MergeRequest(ApiSchema):
    target_face_index: int


@router.get("")
def list_faces(workspace: WorkspaceDependency, media_id: int) -> list[FaceJson]:
    """Return every tracked face, including the ignored ones."""
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    person_by_face_index = people.get_person_names_by_face(workspace, media_id)
    return [
        FaceJson(
            face_index=track.face_index,
            person=person_by_face_index.get(track.face_index, ""),
            is_ignored=track.face_index not in media_file.face_indices,
            first_frame=int(track.frame_indices[0]),
            last_frame=int(track.frame_indices[-1]),
        )
        for track in media_file.tracks.face_tracks
    ]


@router.get("/undo")
def get_undoable_operation(workspace: WorkspaceDependency, media_id: int) -> FaceOperationJson | None:
    operation = face_reassignment.find_undoable_operation(workspace, media_id)
    if operation is None:
        return None
    return FaceOperationJson(
        face_index=operation.face_index, other_face_index=operation.other_face_index, split_frame=operation.split_frame
    )


@router.post("/undo")
def undo_face_operation(workspace: WorkspaceDependency, user: UserDependency, media_id: int) -> None:
    """Undo the file's latest split or merge."""
    check_can_edit_faces(workspace, user, media_id)
    face_reassignment.undo_face_operation(workspace, media_id)


@router.get("/{face_index}/successor")
def get_successor_face(
    workspace: WorkspaceDependency, media_id: int, face_index: int, revision: int, frame: int
) -> ResultingFaceResponse:
    """Return the face that now has the `frame` which `face_index` had at the face revision `revision`."""
    media_file = media_files.get_media_file(workspace, media_id)
    return ResultingFaceResponse(
        face_index=face_reassignment.find_successor_face(media_file, revision, face_index, frame)
    )


@router.get("/{face_index}/landmarks")
def get_landmarks(
    workspace: WorkspaceDependency,
    media_id: int,
    face_index: int,
    first_frame: Annotated[int, Query(alias="firstFrame")],
) -> Response:
    """Return one chunk of landmarks from `first_frame`, as float32 of shape (frames, 66, 2) with NaN if untracked."""
    track = media_files.get_reviewable_media_file(workspace, media_id).get_face_track(face_index)
    return _create_array_response(track.get_landmarks(first_frame, first_frame + FRAMES_PER_CHUNK - 1))


@router.get("/{face_index}/colour-curves")
def get_colour_curves(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, patch: int
) -> Response:
    """Return the colour curves of the patch with index `patch`, as float32 of shape (frames, 6)."""
    check_not_blinded(workspace, user, [media_id])
    track = media_files.get_reviewable_media_file(workspace, media_id).get_face_track(face_index)
    return _create_array_response(face_details.get_colour_curves(track, patch))


@router.get("/{face_index}/attributions")
def get_attributions(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, code: str, frame: int
) -> dict[str, list[float]]:
    """Return each patch's contribution to the score of `code` on `frame`, by kind of feature."""
    authorize_model_output(workspace, user, media_id)
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    attributions_by_kind = predictions.compute_attributions(workspace, media_file, face_index, code, frame)
    return {kind: attributions.tolist() for kind, attributions in attributions_by_kind.items()}


@router.post("/{face_index}/proposals")
def propose_events(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, body: ProposalsRequest
) -> list[EventJson]:
    """Return, for each requested code, the event that peaks on the requested frame."""
    authorize_model_output(workspace, user, media_id)
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    events = predictions.propose_events(workspace, media_file, face_index, body.codes, body.frame)
    return [encode_event(event) for event in events]


@router.get("/{face_index}/neutral")
def get_neutral_frame(workspace: WorkspaceDependency, media_id: int, face_index: int) -> NeutralFrameResponse:
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    face_frame, is_marked = face_details.get_neutral_frame(workspace, media_file, face_index)
    neutral_file = face_frame.media_file
    track = neutral_file.get_face_track(face_frame.face_index)
    return NeutralFrameResponse(
        media_id=neutral_file.id,
        file_name=neutral_file.name,
        frame=face_frame.frame,
        is_marked=is_marked,
        frame_size=(neutral_file.tracks.width, neutral_file.tracks.height),
        landmarks=track.get_landmarks(face_frame.frame, face_frame.frame).ravel().tolist(),
    )


@router.get("/{face_index}/neutral/image")
def get_neutral_image(workspace: WorkspaceDependency, media_id: int, face_index: int) -> Response:
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    face_frame, _ = face_details.get_neutral_frame(workspace, media_file, face_index)
    return Response(thumbnails.encode_frame_as_jpeg(face_frame), media_type="image/jpeg")


@router.post("/{face_index}/neutral")
def set_neutral_frame(
    workspace: WorkspaceDependency, media_id: int, face_index: int, body: NeutralFrameRequest
) -> None:
    faces.set_neutral_frame(workspace, media_files.get_media_file(workspace, media_id), face_index, body.frame)


@router.post("/{face_index}/person")
def set_person(workspace: WorkspaceDependency, media_id: int, face_index: int, body: PersonRequest) -> None:
    people.set_person_name(workspace, media_id, face_index, body.person)


@router.post("/{face_index}/ignored")
def set_ignored(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, body: IgnoredRequest
) -> None:
    check_can_edit_faces(workspace, user, media_id)
    faces.set_face_ignored(workspace, media_id, face_index, body.is_ignored)


@router.post("/{face_index}/split")
def split_face(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, body: SplitRequest
) -> ResultingFaceResponse:
    """Make a new face of the frames from the requested one on, and return its index."""
    check_can_edit_faces(workspace, user, media_id)
    return ResultingFaceResponse(face_index=face_reassignment.split_face(workspace, media_id, face_index, body.frame))


@router.post("/{face_index}/merge")
def merge_faces(
    workspace: WorkspaceDependency, user: UserDependency, media_id: int, face_index: int, body: MergeRequest
) -> ResultingFaceResponse:
    """Merge the face with the target face, and return the index of the one that remains."""
    check_can_edit_faces(workspace, user, media_id)
    remaining_face_index = face_reassignment.merge_faces(workspace, media_id, face_index, body.target_face_index)
    return ResultingFaceResponse(face_index=remaining_face_index)


def _create_array_response(array: np.ndarray) -> Response:
    return Response(array.astype(np.float32, copy=False).tobytes(), media_type="application/octet-stream")
