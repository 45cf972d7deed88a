"""Open one face on the review screen, for coding or for adjudication, and record what the coder is shown."""

from dataclasses import dataclass, field

from aufeat.errors import InvalidStateError, NotFoundError
from aufeat.facs.events import find_runs
from aufeat.study.agreement import consensus
from aufeat.study.agreement.consensus import Disagreement
from aufeat.study.agreement.raters import MODEL_RATER_ID, RaterPair, get_rater_names
from aufeat.study.annotations import queries, resume_positions
from aufeat.study.annotations.queries import Annotations
from aufeat.study.library import media_files
from aufeat.study.library.coders import CONSENSUS_CODER_ID
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import activation, source_registry
from aufeat.study.review.suggestions import SuggestionProvider, SuggestionSet, is_source_selectable
from aufeat.study.storage.tables.predictors import external_score_table
from aufeat.study.storage.tables.team.activity_table import ResumePosition
from aufeat.study.storage.tables.team.assignment_table import Assignment
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import assignments, blinding
from aufeat.study.team.sessions import CurrentUser


@dataclass(frozen=True)
class ReviewState:
    """Everything that the review screen shows of one face."""

    media_file: MediaFile
    position: ResumePosition
    own_annotations: Annotations
    """The annotations that the screen edits: the user's, or the consensus during adjudication."""
    assignment: Assignment | None = None
    suggestion_set: SuggestionSet = field(default_factory=SuggestionSet)
    alternative_source_names: list[str] = field(default_factory=list)
    """The sources, other than the active model, that the coder may choose for this face."""
    annotations_by_other_rater: dict[int, Annotations] = field(default_factory=dict)
    rater_names: dict[int, str] = field(default_factory=dict)
    """The display name for each key of `annotations_by_other_rater`."""
    stale_source_names: list[str] = field(default_factory=list)
    """The tools whose imported scores for this file are no longer used, because its faces were split or merged."""
    disagreements: list[Disagreement] = field(default_factory=list)
    """Between the two other raters, during adjudication."""

    @property
    def untracked_intervals(self) -> list[tuple[int, int]]:
        """The first and last frame of each run on which the face is not tracked."""
        return find_runs(~self.media_file.get_face_track(self.position.face_index).tracked_mask)


def open_review(
    workspace: Workspace, user: CurrentUser, media_id: int | None = None, face_index: int | None = None
) -> ReviewState:
    """Open a face for coding, and record the user's exposure to the suggestions and labels that are returned.

    `media_id` and `face_index` default to where the coder stopped, or to their next assignment.
    """
    coder_assignments = assignments.get_coder_assignments(workspace, user.coder_id)
    media_id = media_id or _select_default_media_id(workspace, user.coder_id, coder_assignments)
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    position = _select_position(workspace, user.coder_id, media_file, face_index)
    annotations_by_coder = queries.load_annotations_by_coder(workspace, media_id, position.face_index)
    own_annotations = annotations_by_coder.pop(user.coder_id, Annotations())
    assignment = coder_assignments.get(media_id)
    if assignment and assignment.is_randomized:
        if media_file.is_preview:
            raise InvalidStateError(
                f"{media_file.name} is part of a randomized comparison, so it can be coded only once it is analysed."
            )
        assignments.record_model_snapshot(workspace, [media_id], user.coder_id, activation.get_model_snapshot)
        # Other coders' labels would confound the comparison of assisted with blind coding.
        annotations_by_coder = {}
    if assignment and assignment.is_blind:
        return ReviewState(media_file, position, own_annotations, assignment)

    provider = SuggestionProvider(workspace, user.coder_id)
    suggestion_set = provider.get_suggestion_set(media_file, position.face_index, assignment)
    alternative_source_names = []
    stale_source_names = []
    if is_source_selectable(assignment):
        alternative_source_names = provider.list_alternative_names(media_file, position.face_index)
        stale_source_names = external_score_table.list_stale_tools(workspace, media_id)
    blinding.authorize_and_record_exposure(
        workspace, user, [media_id], suggestion_set.model_ids, includes_other_coders=bool(annotations_by_coder)
    )
    return ReviewState(
        media_file=media_file,
        position=position,
        own_annotations=own_annotations,
        assignment=assignment,
        suggestion_set=suggestion_set,
        alternative_source_names=alternative_source_names,
        annotations_by_other_rater=annotations_by_coder,
        rater_names=get_rater_names(workspace),
        stale_source_names=stale_source_names,
    )


def open_adjudication(
    workspace: Workspace,
    user: CurrentUser,
    media_id: int,
    face_index: int,
    pair: RaterPair,
    source_name: str | None = None,
) -> ReviewState:
    """Open a face's consensus for editing beside the annotations of `pair`, after copying in what the two agree on.

    If `pair` includes MODEL_RATER_ID, `source_name` is the source that it stands for: by default, the active model.
    """
    media_file = media_files.get_analyzed_media_file(workspace, media_id)
    model_id_by_code = authorize_rater_pair(workspace, user, media_id, pair, source_name)
    source = source_registry.get_source(workspace, source_name)
    raters = consensus.copy_agreed_annotations(
        workspace, media_file, face_index, pair, source if MODEL_RATER_ID in pair else None
    )
    return ReviewState(
        media_file=media_file,
        position=_get_start_position(media_file, face_index),
        own_annotations=raters.get_annotations(CONSENSUS_CODER_ID),
        suggestion_set=SuggestionSet(model_id_by_code=model_id_by_code),
        annotations_by_other_rater={rater_id: raters.get_annotations(rater_id) for rater_id in pair},
        rater_names=get_rater_names(workspace, source),
        disagreements=consensus.find_disagreements(raters, pair),
    )


def authorize_model_output(workspace: Workspace, user: CurrentUser, media_id: int) -> None:
    """Check blinding and record the user's exposure. Call this before returning any output of the active model."""
    model_ids = set(activation.get_active_models(workspace).values())
    blinding.authorize_and_record_exposure(workspace, user, [media_id], model_ids, includes_other_coders=False)


def authorize_rater_pair(
    workspace: Workspace, user: CurrentUser, media_id: int, pair: RaterPair, source_name: str | None = None
) -> dict[str, int]:
    """Check blinding and record the user's exposure. Call this before returning the events of the raters in `pair`.

    Return the model ids by code of the source `source_name` if `pair` includes MODEL_RATER_ID, and otherwise none.
    """
    unknown_rater_ids = set(pair) - set(get_rater_names(workspace))
    if unknown_rater_ids:
        raise NotFoundError(
            f"There is no coder with id {min(unknown_rater_ids)}. Choose the two on the Reliability page."
        )
    model_id_by_code = {}
    if MODEL_RATER_ID in pair:
        model_id_by_code = dict(source_registry.get_source(workspace, source_name).model_ids)
    blinding.authorize_and_record_exposure(
        workspace, user, [media_id], set(model_id_by_code.values()), includes_other_coders=True
    )
    return model_id_by_code


def _select_default_media_id(workspace: Workspace, coder_id: int, coder_assignments: dict[int, Assignment]) -> int:
    """Return the file to open when none is requested.

    Unfinished assignments take precedence, because a coder who has opened any other file can never code it blind.
    """
    unfinished_ids = [media_id for media_id, assignment in coder_assignments.items() if not assignment.is_finished]
    last_position = resume_positions.find_resume_position(workspace, coder_id)
    if last_position and (last_position.media_id in unfinished_ids or not unfinished_ids):
        return last_position.media_id
    codable_ids = [media_file.id for media_file in media_files.list_codable_media_files(workspace)]
    for media_id in unfinished_ids:
        if media_id in codable_ids:
            return media_id
    if last_position:
        return last_position.media_id
    if not codable_ids:
        raise NotFoundError("No file is ready to be coded. Add videos or images on the Library page.")
    return codable_ids[0]


def _select_position(
    workspace: Workspace, coder_id: int, media_file: MediaFile, requested_face_index: int | None
) -> ResumePosition:
    """Return where the coder stopped in `media_file`, unless another face is requested or that face is gone."""
    if not media_file.face_indices:
        raise NotFoundError(f"No face was found in {media_file.name}.")
    last_position = resume_positions.find_resume_position(workspace, coder_id, media_file.id)
    if requested_face_index is not None and requested_face_index in media_file.face_indices:
        face_index = requested_face_index
    elif last_position and last_position.face_index in media_file.face_indices:
        face_index = last_position.face_index
    else:
        face_index = media_file.face_indices[0]
    if last_position and last_position.face_index == face_index:
        return last_position
    return _get_start_position(media_file, face_index)


def _get_start_position(media_file: MediaFile, face_index: int) -> ResumePosition:
    first_frame = int(media_file.get_face_track(face_index).frame_indices[0])
    return ResumePosition(media_file.id, face_index, first_frame)
