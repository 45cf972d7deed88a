"""The study's coding scheme: the codes that it scores, its custom codes and its minimum intensity."""

from collections.abc import Collection, Iterable

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import FACS_CODES, STARTER_CODES, VISIBILITY_CODES, CodeDefinition
from aufeat.facs.notation import normalize_custom_code
from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.tables.annotations import annotation_statistics
from aufeat.study.storage.tables.library import custom_code_table
from aufeat.study.storage.workspace import Workspace

MAX_DESCRIPTION_LENGTH = 300


def get_known_codes(workspace: Workspace) -> dict[str, CodeDefinition]:
    """Return every code that a label may have: the FACS codes, then the study's custom codes."""
    custom_codes = custom_code_table.get_custom_codes(workspace)
    return FACS_CODES | {code: CodeDefinition("", description) for code, description in custom_codes.items()}


def check_codes_known(workspace: Workspace, codes: Collection[str]) -> None:
    """Raise InvalidInputError if any of `codes` is neither a FACS code nor one of the study's custom codes."""
    unknown_codes = set(codes) - set(get_known_codes(workspace))
    if unknown_codes:
        raise InvalidInputError(f"There is no code “{min(unknown_codes)}”. Add it on the Study page.")


def get_active_codes(workspace: Workspace) -> list[str]:
    """Return the codes that the study scores. Each has a timeline lane, and new coverage intervals apply to them."""
    return setting_table.find_active_codes(workspace) or list(STARTER_CODES)


def get_required_codes(workspace: Workspace) -> list[str]:
    """Return the codes for which a file must be reviewed to be complete.

    These are the active codes, except visibility codes and those that an import added, which nobody was asked to code.
    """
    active_codes = get_active_codes(workspace)
    optional_codes = {*VISIBILITY_CODES, *setting_table.get_imported_codes(workspace)}
    return [code for code in active_codes if code not in optional_codes] or active_codes


def set_active_codes(workspace: Workspace, codes: Collection[str]) -> None:
    """Make `codes` the ones that the study scores. Existing labels of other codes are retained.

    Raise InvalidInputError if `codes` is empty or has an unknown code.
    """
    check_codes_known(workspace, codes)
    with workspace.transaction():
        setting_table.set_active_codes(workspace, [code for code in get_known_codes(workspace) if code in codes])
        imported_codes = setting_table.get_imported_codes(workspace)
        setting_table.set_imported_codes(workspace, [code for code in imported_codes if code in codes])


def update_coding_scheme(workspace: Workspace, codes: Collection[str], min_intensity: int) -> None:
    """Set the active codes and the minimum intensity (1 for A, 2 for B). If either is invalid, neither changes."""
    with workspace.transaction():
        set_active_codes(workspace, codes)
        setting_table.set_min_intensity(workspace, min_intensity)


def add_custom_code(workspace: Workspace, name: str, description: str = "") -> str:
    """Add an active custom code, and return its stored spelling.

    If a code differs from `name` only in case, it is activated and its description is replaced. `description` is
    truncated to MAX_DESCRIPTION_LENGTH characters.
    """
    name = normalize_custom_code(name)
    with workspace.transaction():
        code = next((code for code in get_known_codes(workspace) if code.lower() == name.lower()), name)
        custom_code_table.upsert_custom_code(workspace, code, description.strip()[:MAX_DESCRIPTION_LENGTH])
        set_active_codes(workspace, [*get_active_codes(workspace), code])
        imported_codes = setting_table.get_imported_codes(workspace)
        setting_table.set_imported_codes(workspace, [other for other in imported_codes if other != code])
    return code


def add_imported_codes(workspace: Workspace, names: Iterable[str]) -> None:
    """Add an import's new custom codes. They are active, but not required, so no file's progress changes."""
    with workspace.transaction():
        for name in names:
            code = add_custom_code(workspace, name)
            setting_table.set_imported_codes(workspace, [*setting_table.get_imported_codes(workspace), code])


def remove_unused_imported_codes(workspace: Workspace) -> None:
    """Deactivate each code that an import added and that no label has, and delete it unless an interval lists it."""
    with workspace.transaction():
        for code in setting_table.get_imported_codes(workspace):
            if annotation_statistics.has_label_of_code(workspace, code):
                continue
            set_active_codes(
                workspace, [other for other in get_active_codes(workspace) if other != code] or STARTER_CODES
            )
            if not annotation_statistics.has_interval_of_code(workspace, code):
                custom_code_table.delete_custom_code(workspace, code)
