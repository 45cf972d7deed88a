"""The `exposures` table: which models' suggestions, and whether others' labels, a coder has seen of a media file.

The consensus sees nothing itself. Its rows hold what anonymous users have seen, which each new coder inherits.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from aufeat.study.storage.database import StudyDatabase


@dataclass(frozen=True)
class Exposure:
    """What a coder has been shown of one media file. The defaults mean that nothing has been shown."""

    model_ids: frozenset[int] = frozenset()
    has_seen_other_coders: bool = False


class PriorExposure(NamedTuple):
    """What a coder had seen before making some of their edits. A coder may have several."""

    coder_id: int
    has_seen_suggestions: bool
    has_seen_other_coders: bool


def encode_exposure(exposure: Exposure) -> tuple[str, bool]:
    """Return the values of the `seen_models` and `seen_others` columns, which annotations have too."""
    return json.dumps(sorted(exposure.model_ids)), exposure.has_seen_other_coders


def decode_exposure(encoded_model_ids: str, has_seen_other_coders: int) -> Exposure:
    return Exposure(frozenset(json.loads(encoded_model_ids)), bool(has_seen_other_coders))


def get_exposure(database: StudyDatabase, media_id: int, coder_id: int) -> Exposure:
    sql = "SELECT seen_models, seen_others FROM exposures WHERE media_id = ? AND coder_id = ?"
    for encoded_model_ids, has_seen_other_coders in database.fetch_tuples(sql, media_id, coder_id):
        return decode_exposure(encoded_model_ids, has_seen_other_coders)
    return Exposure()


def get_exposed_media_ids(database: StudyDatabase, coder_id: int) -> set[int]:
    """Return the media files on which a coder has an exposure."""
    return set(database.fetch_column("SELECT media_id FROM exposures WHERE coder_id = ?", coder_id))


def get_seen_media_ids(database: StudyDatabase, coder_id: int) -> set[int]:
    """Return the media files on which a coder has an exposure or a coverage interval."""
    sql = "SELECT media_id FROM exposures WHERE coder_id = ? UNION SELECT media_id FROM stretches WHERE coder_id = ?"
    return set(database.fetch_column(sql, coder_id, coder_id))


def list_prior_exposures(database: StudyDatabase, media_id: int) -> list[PriorExposure]:
    """Return what the coders of a media file had seen when they edited it."""
    # A deleted label leaves no row that records it, hence the third query.
    sql = """
    SELECT coder_id, seen_models != '[]' OR model NOT NULL, seen_others FROM labels WHERE media_id = ?
    UNION SELECT coder_id, seen_models != '[]', seen_others FROM stretches WHERE media_id = ?
    UNION SELECT coder_id, seen_models != '[]', seen_others FROM exposures WHERE media_id = ? AND edited_since
    """
    rows = database.fetch_tuples(sql, media_id, media_id, media_id)
    return [
        PriorExposure(coder_id, bool(has_seen_suggestions), bool(has_seen_other_coders))
        for coder_id, has_seen_suggestions, has_seen_other_coders in rows
    ]


def upsert_exposures(database: StudyDatabase, coder_id: int, exposure_by_media_id: Mapping[int, Exposure]) -> None:
    sql = """
    INSERT INTO exposures (media_id, coder_id, seen_models, seen_others) VALUES (?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET seen_models = excluded.seen_models, seen_others = excluded.seen_others
    """
    rows = [(media_id, coder_id, *encode_exposure(exposure)) for media_id, exposure in exposure_by_media_id.items()]
    database.execute_many(sql, rows)


def copy_exposures(database: StudyDatabase, source_coder_id: int, new_coder_id: int) -> None:
    """Give the coder `new_coder_id`, who has no exposure yet, those of `source_coder_id`."""
    sql = """
    INSERT INTO exposures (media_id, coder_id, seen_models, seen_others)
    SELECT media_id, ?, seen_models, seen_others FROM exposures WHERE coder_id = ?
    """
    database.execute(sql, new_coder_id, source_coder_id)


def mark_edited_after_exposure(database: StudyDatabase, media_id: int, coder_id: int) -> bool:
    """Record that a coder has edited a media file since their exposure to it. Return False if they have had none."""
    sql = "UPDATE exposures SET edited_since = 1 WHERE media_id = ? AND coder_id = ?"
    return bool(database.execute(sql, media_id, coder_id))
