"""The container of every model file: a NumPy .npz archive whose `about` entry is a JSON header.

The header's `kind` names the codec of the other entries. Nothing is unpickled, so opening a file runs no code.
"""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from aufeat.errors import AufeatError, FileFormatError, NotFoundError
from aufeat.facs.codes import FACS_CODES
from aufeat.facs.notation import normalize_custom_code

LINEAR_KIND = "linear"
"""The kind of a file whose header has no `kind`."""
COLOUR_KIND = "colour"
FIRST_FORMAT_VERSION = 1
FORMAT_VERSIONS = {LINEAR_KIND: 1, COLOUR_KIND: 1}
"""The version that this release writes, and the latest that it reads, by kind. Any other kind has the first."""
# The limit on the uncompressed size minus the file size. A colour model is not compressed, so it may have any size.
MAX_EXPANSION_BYTES = 200_000_000
_MALFORMED_CONTENT_ERRORS = (ValueError, KeyError, TypeError, AttributeError, OverflowError)
# zipfile raises RuntimeError for a corrupt entry header, and NumPy raises TokenError for a corrupt array header.
_CORRUPT_ARCHIVE_ERRORS = (EOFError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class ArrayReader:
    """Reads and validates the arrays of an open model archive."""

    arrays: Mapping[str, np.ndarray]

    def __call__(self, name: str, *expected_shape: int | None) -> np.ndarray:
        """Return the array `name`. Raise ValueError unless it is finite and has `expected_shape` (None is any size)."""
        array = self.arrays[name]
        sizes = zip(expected_shape, array.shape, strict=True)
        if not all(expected_size in (None, size) for expected_size, size in sizes):
            raise ValueError(f"Array {name!r} has shape {array.shape}, but {expected_shape} was expected.")
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise ValueError(f"Array {name!r} must hold finite numbers.")
        return array


def save_model_archive(file: Path | BinaryIO, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write `arrays`, and `header` with `kind` and its format version, to exactly `file`, whatever its suffix."""
    kind_header = {} if kind == LINEAR_KIND else {"kind": kind}
    encoded_header = json.dumps({"format": _get_format_version(kind), **kind_header, **header})
    # Given a path, NumPy would append .npz to it.
    with file.open("wb") if isinstance(file, Path) else nullcontext(file) as output_file:
        np.savez(output_file, about=encoded_header, **arrays)


def _get_format_version(kind: str) -> int:
    return FORMAT_VERSIONS.get(kind, FIRST_FORMAT_VERSION)


@contextmanager
def open_model_archive(file: Path | BinaryIO) -> Iterator[tuple[dict[str, Any], ArrayReader]]:
    """Yield the header of `file` and a reader of its arrays.

    Raise NotFoundError if the file does not exist. If it is corrupt or too new, or the block raises an error such as
    ValueError or KeyError while decoding it, raise FileFormatError with the file's name.
    """
    name = file.name if isinstance(file, Path) else "That file"
    try:
        _check_uncompressed_size(file)
        with np.load(file, allow_pickle=False) as arrays:
            header = json.loads(arrays["about"].item())
            format_version = _get_format_version(get_model_kind(header))
            if header["format"] > format_version:
                raise FileFormatError(
                    f"{name} was made by a newer aufeat: its format is {header['format']}, and this version reads "
                    f"format {format_version}. Upgrade aufeat to use it."
                )
            yield header, ArrayReader(arrays)
    except FileNotFoundError as error:
        raise NotFoundError(f"There is no model file at {file}.") from error
    except (*_MALFORMED_CONTENT_ERRORS, *_CORRUPT_ARCHIVE_ERRORS) as error:
        raise FileFormatError(f"{name} is not an aufeat model, or is damaged. Copy or download it again.") from error


def _check_uncompressed_size(file: Path | BinaryIO) -> None:
    """Raise ValueError for a decompression bomb. A file object is left at its start."""
    file_size = file.stat().st_size if isinstance(file, Path) else file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        uncompressed_size = sum(entry.file_size for entry in archive.infolist())
    if uncompressed_size > file_size + MAX_EXPANSION_BYTES:
        raise ValueError(f"An archive of {file_size} bytes expands to {uncompressed_size} bytes.")
    if not isinstance(file, Path):
        file.seek(0)


def get_model_kind(header: Mapping[str, Any]) -> str:
    return str(header.get("kind", LINEAR_KIND))


def are_valid_codes(codes: Sequence[str]) -> bool:
    """Return whether `codes` are FACS or well-formed custom codes, and differ in more than letter case."""
    return len({code.lower() for code in codes}) == len(codes) and all(map(_is_valid_code, codes))


def _is_valid_code(code: str) -> bool:
    try:
        return code in FACS_CODES or normalize_custom_code(code) == code
    except AufeatError:
        return False
