"""The `settings` table: JSON values by key."""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from aufeat.errors import InvalidInputError
from aufeat.facs.codes import DEFAULT_MIN_INTENSITY, MIN_INTENSITY_CHOICES
from aufeat.study.storage.database import StudyDatabase

MAX_PORT = 65535


def _read_setting(database: StudyDatabase, key: str, default: Any = None) -> Any:
    encoded_value = database.fetch_value("SELECT value FROM settings WHERE key = ?", key)
    return default if encoded_value is None else json.loads(encoded_value)


def _write_setting(database: StudyDatabase, key: str, value: object) -> None:
    database.execute("INSERT OR REPLACE INTO settings (key, value) VALUES (?, ?)", key, json.dumps(value))


def _validate_codes(parameter_name: str, codes: Sequence[str]) -> list[str]:
    if isinstance(codes, str) or not all(isinstance(code, str) and code for code in codes):
        raise InvalidInputError(f"{parameter_name} must be a list of codes, such as ['AU12'], not {codes!r}.")
    return list(codes)


def find_study_id(database: StudyDatabase) -> str | None:
    return _read_setting(database, "id")


def get_or_create_study_id(database: StudyDatabase) -> str:
    study_id = find_study_id(database)
    if study_id is not None:
        return study_id
    with database.transaction():
        return find_study_id(database) or regenerate_study_id(database)


def regenerate_study_id(database: StudyDatabase) -> str:
    """Store a new random study id, and return it."""
    study_id = uuid.uuid4().hex
    _write_setting(database, "id", study_id)
    return study_id


def get_min_intensity(database: StudyDatabase) -> int:
    """Return the lowest intensity that counts as present: 1 for A, or 2 for B."""
    return _read_setting(database, "floor", DEFAULT_MIN_INTENSITY)


def set_min_intensity(database: StudyDatabase, min_intensity: int) -> None:
    if type(min_intensity) is not int or min_intensity not in MIN_INTENSITY_CHOICES:
        raise InvalidInputError(f"The minimum intensity must be 1 (A) or 2 (B), not {min_intensity!r}.")
    _write_setting(database, "floor", min_intensity)


def get_starter_version(database: StudyDatabase) -> int:
    """Return the version of the study's starter model. A study that has no such setting has version 1."""
    return _read_setting(database, "starter_version", 1)


def set_starter_version(database: StudyDatabase, starter_version: int) -> None:
    if type(starter_version) is not int or starter_version < 1:
        raise InvalidInputError(f"starter_version must be a whole number from 1, not {starter_version!r}.")
    _write_setting(database, "starter_version", starter_version)


def find_port(database: StudyDatabase) -> int | None:
    """Return the port on which the app last served this study."""
    return _read_setting(database, "port")


def set_port(database: StudyDatabase, port: int) -> None:
    if type(port) is not int or not 0 <= port <= MAX_PORT:
        raise InvalidInputError(f"The port must be a whole number from 0 to {MAX_PORT}, not {port!r}.")
    _write_setting(database, "port", port)


def delete_port(database: StudyDatabase) -> None:
    database.execute("DELETE FROM settings WHERE key = 'port'")


def find_active_codes(database: StudyDatabase) -> list[str] | None:
    """Return the codes of the study's coding scheme, or None if it has the default scheme."""
    return _read_setting(database, "scheme")


def set_active_codes(database: StudyDatabase, codes: Sequence[str]) -> None:
    if not codes:
        raise InvalidInputError("A study needs at least one code.")
    _write_setting(database, "scheme", _validate_codes("codes", codes))


def get_imported_codes(database: StudyDatabase) -> list[str]:
    """Return the active codes that an import added to the coding scheme, and that no lead has added since."""
    return _read_setting(database, "imported_codes", [])


def set_imported_codes(database: StudyDatabase, codes: Sequence[str]) -> None:
    _write_setting(database, "imported_codes", _validate_codes("codes", codes))


def find_code_combinations(database: StudyDatabase) -> list[list[str]] | None:
    """Return the combinations of codes that results report, or None if the study has the default ones."""
    return _read_setting(database, "combinations")


def set_code_combinations(database: StudyDatabase, combinations: Sequence[Sequence[str]]) -> None:
    _write_setting(database, "combinations", [_validate_codes("Each combination", codes) for codes in combinations])


def get_threshold_demo_flags(database: StudyDatabase) -> dict[tuple[int, str, int], bool]:
    """Return, by model id, code and minimum intensity, whether a custom threshold was set on the demo alone."""
    entries = _read_setting(database, "threshold_demo_flags", [])
    return {(model_id, code, min_intensity): is_demo for model_id, code, min_intensity, is_demo in entries}


def set_threshold_demo_flags(database: StudyDatabase, flags: Mapping[tuple[int, str, int], bool]) -> None:
    _write_setting(database, "threshold_demo_flags", [[*key, is_demo] for key, is_demo in flags.items()])


def get_queue_codes(database: StudyDatabase, coder_id: int | None) -> list[str]:
    """Return the codes that a coder last selected in the review queue. `coder_id` is None for an anonymous user."""
    return _read_setting(database, f"queue of {coder_id}", [])


def set_queue_codes(database: StudyDatabase, coder_id: int | None, codes: Sequence[str]) -> None:
    _write_setting(database, f"queue of {coder_id}", _validate_codes("codes", codes))


def get_preferred_source(database: StudyDatabase, coder_id: int) -> str:
    """Return the name of the suggestion source that a coder last selected. Empty means the study's active models."""
    return _read_setting(database, f"tool-of-coder-{coder_id}", "")


def set_preferred_source(database: StudyDatabase, coder_id: int, source_name: str) -> None:
    if not isinstance(source_name, str):
        raise InvalidInputError(f"source_name must be text, not {source_name!r}.")
    _write_setting(database, f"tool-of-coder-{coder_id}", source_name)
