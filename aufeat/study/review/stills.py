"""The Stills grid: every face in the library's images, with one coder's annotations and suggestions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from aufeat.study.annotations import queries
from aufeat.study.annotations.queries import Annotations
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import activation
from aufeat.study.review.suggestions import SuggestionProvider, SuggestionSet, is_source_selectable
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.tables.team.assignment_table import Assignment
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import assignments, blinding
from aufeat.study.team.sessions import CurrentUser


@dataclass(frozen=True)
class StillFace:
    """One face in an image, with one coder's assignment and annotations."""

    media_id: int
    face_index: int
    media_name: str
    person_name: str
    is_neutral: bool
    """A coder has marked this image as the person's neutral face."""
    assignment: Assignment | None
    own_annotations: Annotations


@dataclass(frozen=True)
class SourceOptions:
    """The suggestion sources among which a coder can choose on the Stills page."""

    selected_name: str
    """One of `alternative_names`, or an empty string for the active model."""
    alternative_names: list[str]


def list_still_faces(workspace: Workspace, coder_id: int) -> list[StillFace]:
    """Return the non-ignored faces of all analyzed images, in order of file name."""
    record_by_face = {(face.media_id, face.face_index): face for face in face_table.list_all_faces(workspace)}
    coder_assignments = assignments.get_coder_assignments(workspace, coder_id)
    annotations_by_face = queries.load_still_annotations_by_face(workspace, coder_id)
    still_faces = []
    for media_file in _list_analyzed_images(workspace):
        for face_index in media_file.face_indices:
            record = record_by_face.get((media_file.id, face_index))
            if record is None:  # The image was analyzed after the faces were read.
                continue
            still_faces.append(
                StillFace(
                    media_id=media_file.id,
                    face_index=face_index,
                    media_name=media_file.name,
                    person_name=record.person_name or "",
                    is_neutral=record.neutral_frame is not None,
                    assignment=coder_assignments.get(media_file.id),
                    own_annotations=annotations_by_face.get((media_file.id, face_index), Annotations()),
                )
            )
    return still_faces


def get_source_options(workspace: Workspace, user: CurrentUser) -> SourceOptions:
    """Return the sources, other than the active model, that have scored an image for which `user` may select one."""
    provider = SuggestionProvider(workspace, user.coder_id)
    if not provider.alternative_sources:
        return SourceOptions("", [])
    coder_assignments = assignments.get_coder_assignments(workspace, user.coder_id)
    selectable_faces = [
        (media_file, face_index)
        for media_file in _list_analyzed_images(workspace)
        if is_source_selectable(coder_assignments.get(media_file.id))
        for face_index in media_file.face_indices
    ]
    alternative_names = sorted(
        source.title
        for source in provider.alternative_sources
        if any(source.has_prediction(media_file, face_index) for media_file, face_index in selectable_faces)
    )
    preferred_name = provider.preferred_alternative.title if provider.preferred_alternative else ""
    return SourceOptions(preferred_name if preferred_name in alternative_names else "", alternative_names)


def get_still_suggestions(
    workspace: Workspace, user: CurrentUser, faces: Sequence[tuple[int, int]]
) -> list[SuggestionSet]:
    """Return the suggestions for each (media id, face index) in `faces`, and record the user's exposure to them.

    The source is chosen for each face as it is on the review screen, so the sets may come from different sources.
    """
    coder_assignments = assignments.get_coder_assignments(workspace, user.coder_id)
    media_file_by_id = {media_id: media_files.get_analyzed_media_file(workspace, media_id) for media_id, _ in faces}
    assignments.record_model_snapshot(workspace, media_file_by_id.keys(), user.coder_id, activation.get_model_snapshot)
    provider = SuggestionProvider(workspace, user.coder_id)
    suggestion_sets = []
    # Files with the same models share one call below, and so one transaction.
    media_ids_by_models: dict[frozenset[int], set[int]] = defaultdict(set)
    for media_id, face_index in faces:
        suggestion_set = provider.get_suggestion_set(
            media_file_by_id[media_id], face_index, coder_assignments.get(media_id)
        )
        suggestion_sets.append(suggestion_set)
        if suggestion_set.model_ids:
            media_ids_by_models[frozenset(suggestion_set.model_ids)].add(media_id)
    for model_ids, media_ids in media_ids_by_models.items():
        blinding.authorize_and_record_exposure(workspace, user, media_ids, set(model_ids), includes_other_coders=False)
    return suggestion_sets


def _list_analyzed_images(workspace: Workspace) -> list[MediaFile]:
    return [media_file for media_file in media_files.list_analyzed_media_files(workspace) if media_file.is_still]
