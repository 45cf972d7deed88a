"""The log of the CSV files in an output directory, which lets a repeated command skip finished work."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aufeat.media.source import compute_content_hash

OUTPUT_LOG_FILENAME = ".aufeat-finished.jsonl"


@dataclass(frozen=True)
class OutputRecord:
    """What one CSV file was computed from, and what it contains."""

    csv_name: str
    input_digest: str
    """A digest of everything that determines the CSV's content."""
    content_hash: str
    face_count: int
    decode_error: str | None


def encode_output_record(record: OutputRecord) -> str:
    """Serialize `record` as one line of `.aufeat-finished.jsonl`, without the line break."""
    return json.dumps(
        {
            "name": record.csv_name,
            "recipe": record.input_digest,
            "content": record.content_hash,
            "faces": record.face_count,
            "damage": record.decode_error,
        }
    )


def decode_output_record(line: str | bytes) -> OutputRecord:
    """Parse one line of `.aufeat-finished.jsonl`. Raise ValueError, TypeError or KeyError if it is malformed."""
    stored = json.loads(line)
    return OutputRecord(
        csv_name=stored["name"],
        input_digest=stored["recipe"],
        content_hash=stored["content"],
        face_count=stored["faces"],
        decode_error=stored["damage"],
    )


class OutputLog:
    """An append-only file of `OutputRecord`s, so that an interruption or a concurrent command loses none."""

    def __init__(self, output_directory: Path) -> None:
        self._path = output_directory / OUTPUT_LOG_FILENAME
        self._latest_record_by_name: dict[str, OutputRecord] = {}
        if self._path.exists():
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError, TypeError, KeyError):  # The line is empty, or its write was interrupted.
                    record = decode_output_record(line)
                    self._latest_record_by_name[record.csv_name] = record

    def find_up_to_date_record(self, csv_path: Path, input_digest: str) -> OutputRecord | None:
        """Return the record of `csv_path` if that file is unmodified and was computed from `input_digest`.

        A record with a decode error is never current, since the cause may have been a temporary drive failure.
        """
        record = self._latest_record_by_name.get(csv_path.name)
        if record is None or record.input_digest != input_digest or record.decode_error:
            return None
        if not csv_path.is_file() or compute_content_hash(csv_path) != record.content_hash:
            return None
        return record

    def append_record(self, record: OutputRecord) -> None:
        """Append `record` to the file. It starts with a line break, since the previous line may be truncated."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{encode_output_record(record)}")
