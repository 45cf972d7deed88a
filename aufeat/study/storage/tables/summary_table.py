"""The `summaries` table: cached per-face counts behind the reliability and results tables."""

from collections.abc import Iterable
from typing import NamedTuple

from aufeat.study.storage.database import StudyDatabase


class SummaryRecord(NamedTuple):
    kind: str
    media_id: int
    face_index: int
    cache_key: str
    """A digest of everything that the counts depend on."""
    encoded_counts: bytes


def list_summaries(database: StudyDatabase, kind: str) -> list[SummaryRecord]:
    sql = "SELECT kind, media_id, face, key, records FROM summaries WHERE kind = ?"
    return [SummaryRecord(*row) for row in database.fetch_tuples(sql, kind)]


def upsert_summaries(database: StudyDatabase, summaries: Iterable[SummaryRecord]) -> None:
    """Store `summaries` in one transaction. Those of deleted media files are skipped."""
    sql = """
    INSERT OR REPLACE INTO summaries (media_id, face, kind, key, records) SELECT id, ?, ?, ?, ? FROM media WHERE id = ?
    """
    rows = [
        (summary.face_index, summary.kind, summary.cache_key, summary.encoded_counts, summary.media_id)
        for summary in summaries
    ]
    database.execute_many(sql, rows)
