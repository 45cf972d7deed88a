"""What a database refers to, for backup and restore.

Those read a database before it is migrated, so these queries must work on every released schema.
"""

from dataclasses import dataclass

from aufeat.study.storage import paths
from aufeat.study.storage.database import StudyDatabase
from aufeat.study.storage.tables import setting_table


@dataclass(frozen=True)
class InventoryFile:
    media_id: int
    name: str
    path: str
    """Relative to the workspace for an upload, and absolute for a file that was added in place."""
    content_hash: str | None


@dataclass(frozen=True)
class StudyInventory:
    study_id: str | None
    media_files: list[InventoryFile]
    model_ids: list[int]
    """The models that have a directory in the workspace."""
    colour_model_ids: list[int]
    """At most one."""
    person_names: dict[int, str]
    label_count: int
    has_accounts: bool

    @property
    def uploads(self) -> list[InventoryFile]:
        return [media_file for media_file in self.media_files if paths.is_upload_path(media_file.path)]

    @property
    def content_hashes(self) -> list[str]:
        return [media_file.content_hash for media_file in self.media_files if media_file.content_hash]


def read_inventory(database: StudyDatabase) -> StudyInventory:
    media_rows = database.fetch_tuples("SELECT id, name, path, content_hash FROM media")
    return StudyInventory(
        study_id=setting_table.find_study_id(database),
        media_files=[InventoryFile(*row) for row in media_rows],
        model_ids=database.fetch_column("SELECT id FROM models WHERE id > 0 AND NOT deleted"),
        colour_model_ids=database.fetch_column("SELECT id FROM colour_model WHERE media NOT NULL"),
        person_names=dict(database.fetch_tuples("SELECT id, name FROM people")),
        label_count=database.fetch_value("SELECT count(*) FROM labels"),
        has_accounts=bool(database.fetch_value("SELECT 1 FROM accounts")),
    )
