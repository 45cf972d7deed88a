"""The names of the people whose faces are in the media files. Faces with the same name are the same person."""

from aufeat.study.library.names import validate_name
from aufeat.study.storage.tables.library import face_table, person_table
from aufeat.study.storage.workspace import Workspace


def get_person_names_by_face(workspace: Workspace, media_id: int) -> dict[int, str]:
    """Return the person's name by face index, for those faces of a media file that have one."""
    faces = face_table.list_media_faces(workspace, media_id)
    return {face.face_index: face.person_name for face in faces if face.person_name is not None}


def set_person_name(workspace: Workspace, media_id: int, face_index: int, name: str) -> None:
    """Link a face to the person called `name`, ignoring case and spacing. A blank `name` removes the link."""
    with workspace.transaction():
        person_id = _get_or_create_person_id(workspace, name) if name.strip() else None
        face_table.set_face_person(workspace, media_id, face_index, person_id)


def move_name_to_main_face(workspace: Workspace, media_id: int, face_index: int) -> None:
    """Move a name that was set before any face was shown from face 0 to `face_index`, the face in view longest.

    The two differ only in a video whose preview was opened, since that fixes the indices of the faces in the preview.
    Nothing changes if `face_index` has a name already.
    """
    first_face = face_table.find_face(workspace, media_id, 0)
    if not (first_face and first_face.person_name and first_face.is_named_before_detection):
        return
    if face_index not in get_person_names_by_face(workspace, media_id):
        set_person_name(workspace, media_id, 0, "")
        set_person_name(workspace, media_id, face_index, first_face.person_name)


def _get_or_create_person_id(workspace: Workspace, name: str) -> int:
    name = validate_name(name)
    person_id = person_table.find_person_id(workspace, name)
    return person_table.insert_person(workspace, name) if person_id is None else person_id
