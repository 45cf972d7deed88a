"""Routes that both coding screens use: the study's settings, and the coder's name and preferences."""

from aufeat.face.layout import get_patch_triangles
from aufeat.facs import codes, notation
from aufeat.facs.events import MAX_NOTE_LENGTH
from aufeat.features.colour import COLOUR_CURVE_NAMES
from aufeat.study.library import coders, coding_scheme, media_files
from aufeat.study.predictors import activation, source_registry
from aufeat.study.team import sessions
from aufeat.tracking.tracks import FRAMES_PER_CHUNK
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import SessionTokenDependency, UserDependency, WorkspaceDependency
from aufeat.ui.routes.review import MISSING_TRACE_VALUE, TRACE_STEPS_PER_INTENSITY
from aufeat.ui.routes.schemas import ApiSchema

router = create_router()


class MediaFileJson(ApiSchema):
    id: int
    name: str


class CodeJson(ApiSchema):
    name: str
    description: str
    is_custom: bool
    occluding_codes: list[str]
    """The visibility codes that make this code unscorable."""


class NotationJson(ApiSchema):
    """The regular expressions of `facs.notation`."""

    separator: str
    numbered_term: str
    custom_term: str


class StudyResponse(ApiSchema):
    workspace_id: str
    coders: list[str]
    coder: str
    """The user's name, or an empty string if they have not given one."""
    is_logged_in: bool
    media_files: list[MediaFileJson]
    codes: dict[str, CodeJson]
    """Every known code, in display order."""
    scheme: list[str]
    """The codes that the study uses."""
    min_intensity: int
    uses_starter_only: bool
    exclusive_pairs: list[tuple[str, str]]
    visibility_codes: list[str]
    prefixes: dict[str, str]
    independent_prefixes: list[str]
    notation: NotationJson
    max_note_length: int
    triangles: list[list[int]]
    """The three landmark indices of each patch."""
    curve_names: list[str]
    landmark_chunk_size: int
    trace_steps_per_intensity: int
    missing_trace_value: int


class CoderJson(ApiSchema):
    name: str


class SourcePreferenceRequest(ApiSchema):
    source: str
    """The source's title, or an empty string for the active model."""


@router.get("/study")
def get_study(workspace: WorkspaceDependency, user: UserDependency) -> StudyResponse:
    return StudyResponse(
        workspace_id=workspace.id,
        coders=list(coders.get_human_coder_names(workspace).values()),
        coder=user.name,
        is_logged_in=user.is_logged_in,
        media_files=[
            MediaFileJson(id=media_file.id, name=media_file.name)
            for media_file in media_files.list_codable_media_files(workspace)
        ],
        codes={
            code: _encode_code(code, definition)
            for code, definition in coding_scheme.get_known_codes(workspace).items()
        },
        scheme=coding_scheme.get_active_codes(workspace),
        min_intensity=workspace.min_intensity,
        uses_starter_only=not activation.list_retrained_codes(workspace),
        exclusive_pairs=list(codes.MUTUALLY_EXCLUSIVE_CODES),
        visibility_codes=list(codes.VISIBILITY_CODES),
        prefixes=codes.PREFIXES,
        independent_prefixes=list(codes.INDEPENDENT_PREFIX_PAIRS),
        notation=NotationJson(
            separator=notation.SEPARATOR_PATTERN,
            numbered_term=notation.NUMBERED_TERM_PATTERN,
            custom_term=notation.CUSTOM_TERM_PATTERN,
        ),
        max_note_length=MAX_NOTE_LENGTH,
        triangles=get_patch_triangles().tolist(),
        curve_names=list(COLOUR_CURVE_NAMES),
        landmark_chunk_size=FRAMES_PER_CHUNK,
        trace_steps_per_intensity=TRACE_STEPS_PER_INTENSITY,
        missing_trace_value=MISSING_TRACE_VALUE,
    )


@router.post("/coders")
def select_coder(workspace: WorkspaceDependency, token: SessionTokenDependency, body: CoderJson) -> CoderJson:
    """Set this browser's coder, in a study without accounts, and return the study's spelling of the name."""
    return CoderJson(name=sessions.select_coder_name(workspace, token, body.name).name)


@router.post("/suggestion-source")
def set_preferred_source(workspace: WorkspaceDependency, user: UserDependency, body: SourcePreferenceRequest) -> None:
    source_registry.set_preferred_source(workspace, user.coder_id, body.source)


def _encode_code(code: str, definition: codes.CodeDefinition) -> CodeJson:
    return CodeJson(
        name=definition.name,
        description=definition.description,
        is_custom=code not in codes.FACS_CODES,
        occluding_codes=list(codes.get_occluding_codes(code)),
    )
