"""Coders' names and ids. The consensus is stored as one more coder; a member is any coder but the consensus."""

from aufeat.errors import InvalidInputError
from aufeat.study.library.names import validate_name
from aufeat.study.storage.tables.team import coder_table, exposure_table
from aufeat.study.storage.workspace import Workspace

CONSENSUS_CODER_ID = -1


def get_or_create_coder_id(workspace: Workspace, name: str) -> int:
    """Return the id of the coder called `name`, ignoring case and spacing. Add the coder if there is none.

    A new coder inherits the exposures of anonymous users, because they may have been one.
    """
    name = validate_name(name)
    with workspace.transaction():
        coder_id = coder_table.find_coder_id(workspace, name)
        if coder_id is None:
            coder_id = coder_table.insert_coder(workspace, name)
            exposure_table.copy_exposures(workspace, CONSENSUS_CODER_ID, coder_id)
    return coder_id


def get_or_create_member_id(workspace: Workspace, name: str) -> int:
    """Return `get_or_create_coder_id`, but raise InvalidInputError if `name` is that of the consensus."""
    coder_id = get_or_create_coder_id(workspace, name)
    if coder_id == CONSENSUS_CODER_ID:
        raise InvalidInputError(f"The name “{name}” is reserved for the coders' consensus. Choose another.")
    return coder_id


def get_coder_names(workspace: Workspace) -> dict[int, str]:
    """Return the names of all coders and the consensus by id, in order of name."""
    return coder_table.get_coder_names(workspace)


def get_human_coder_names(workspace: Workspace) -> dict[int, str]:
    """Return the names of all coders but the consensus by id, in order of name."""
    return {coder_id: name for coder_id, name in get_coder_names(workspace).items() if coder_id != CONSENSUS_CODER_ID}
