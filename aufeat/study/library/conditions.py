"""The experimental condition of each media file."""

from collections.abc import Collection

from aufeat.errors import InvalidInputError
from aufeat.study.library.names import MAX_NAME_LENGTH, fold_name, normalize_name
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.tables.library.media_table import MediaFileRow
from aufeat.study.storage.workspace import Workspace


def list_media_with_conditions(workspace: Workspace, query: str = "") -> list[MediaFileRow]:
    """Return the media files whose name, person or condition contains `query`, ignoring case, in order of name."""
    folded_query = fold_name(query)
    return [
        listing
        for listing in media_table.list_media_with_conditions(workspace)
        if folded_query in fold_name(f"{listing.name}|{listing.person_names}|{listing.condition}")
    ]


def set_condition(workspace: Workspace, media_ids: Collection[int], condition: str) -> None:
    """Set the condition of `media_ids`. An empty `condition` means none.

    If another file has a condition that differs only in case or spacing, its spelling is used.
    """
    condition = normalize_name(condition)
    if len(condition) > MAX_NAME_LENGTH:
        raise InvalidInputError(
            f"A condition's name has at most {MAX_NAME_LENGTH} characters, but this one has {len(condition):,}."
        )
    with workspace.transaction():
        existing_conditions = media_table.list_conditions(workspace, excluded_media_ids=media_ids)
        spelling = next((name for name in existing_conditions if fold_name(name) == fold_name(condition)), condition)
        media_table.set_condition(workspace, media_ids, spelling)
