"""Assignment of a unique CSV name to each input."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path

from aufeat.errors import FileFormatError
from aufeat.utils.files import write_atomically

OUTPUT_NAMES_FILENAME = ".aufeat-outputs.json"
"""Records which input owns each CSV name, so that a later run does not overwrite the CSV of another input."""
MAX_DIRECTORY_PREFIX_DEPTH = 3


def assign_output_paths(input_paths: Sequence[Path], output_directory: Path) -> dict[Path, Path]:
    """Return the CSV path for each of `input_paths`, and record the assignment in `output_directory`.

    The name is `<stem>.csv`. If inputs share a stem, it also has the extension, parent directories or a number. An
    input keeps its name from an earlier run for as long as that CSV exists.
    """
    names_path = output_directory / OUTPUT_NAMES_FILENAME
    input_id_by_name = {
        name: input_id
        for name, input_id in _read_output_names(names_path).items()
        if (output_directory / name).exists()
    }
    name_by_input_id = {input_id: name for name, input_id in input_id_by_name.items()}
    used_names = {_fold_filename(name) for name in input_id_by_name}
    input_count_by_name = Counter(
        _fold_filename(name) for input_path in input_paths for name in set(_list_descriptive_names(input_path))
    )

    def is_name_available(name: str) -> bool:
        folded_name = _fold_filename(name)
        return input_count_by_name[folded_name] <= 1 and folded_name not in used_names

    output_paths = {}
    for input_path in input_paths:
        input_id = _compute_input_id(input_path)
        if input_id not in name_by_input_id:
            name = next(filter(is_name_available, _iter_candidate_names(input_path)))
            name_by_input_id[input_id] = name
            input_id_by_name[name] = input_id
            used_names.add(_fold_filename(name))
        output_paths[input_path] = output_directory / name_by_input_id[input_id]
    with write_atomically(names_path) as temp_path:
        temp_path.write_text(encode_output_names(input_id_by_name), encoding="utf-8")
    return output_paths


def encode_output_names(input_id_by_name: Mapping[str, str]) -> str:
    """Serialize `.aufeat-outputs.json`: an object from each CSV name to the SHA-256 of its input's resolved path."""
    return json.dumps(dict(input_id_by_name))


def decode_output_names(content: str | bytes) -> dict[str, str]:
    """Parse `.aufeat-outputs.json`. Raise ValueError if `content` is not a JSON object of strings."""
    stored = json.loads(content)
    if not isinstance(stored, dict) or not all(isinstance(input_id, str) for input_id in stored.values()):
        raise ValueError("expected a JSON object of strings")
    return stored


def _read_output_names(names_path: Path) -> dict[str, str]:
    if not names_path.exists():
        return {}
    try:
        return decode_output_names(names_path.read_bytes())
    except ValueError as error:
        raise FileFormatError(
            f"{names_path} is damaged, so aufeat cannot tell which input each CSV there belongs to. Choose another "
            "output folder, or delete that file if the CSVs may be overwritten."
        ) from error


def _compute_input_id(input_path: Path) -> str:
    return sha256(bytes(input_path.resolve())).hexdigest()


def _list_descriptive_names(input_path: Path) -> list[str]:
    """Return the CSV names that are derived from `input_path`, in order of preference."""
    directory_names = input_path.absolute().parent.parts[1:]
    prefixed_stems = [
        "_".join([*directory_names[-depth:], input_path.stem]) for depth in range(1, MAX_DIRECTORY_PREFIX_DEPTH + 1)
    ]
    return [f"{stem}.csv" for stem in (input_path.stem, input_path.name, *prefixed_stems)]


def _iter_candidate_names(input_path: Path) -> Iterator[str]:
    yield from _list_descriptive_names(input_path)
    yield from (f"{input_path.stem}_{number}.csv" for number in count(1))


def _fold_filename(name: str) -> str:
    """Normalize `name`: on Windows and macOS, names that differ only in case or Unicode form are the same file."""
    return unicodedata.normalize("NFC", name).casefold()
