"""Detection of a truncated video from its container's structure, for files whose duration does not reveal it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

EBML_MAX_INTEGER_BYTES = 8
MATROSKA_SEGMENT_ID = b"\x18\x53\x80\x67"
GIF_EXTENSION = b"!"
GIF_IMAGE = b","
MP4_MEDIA_BOX_TYPES = (b"mdat", b"moof")
UNKNOWN_RIFF_SIZE = 0xFFFFFFFF
TRANSPORT_LAYOUTS = ((188, 188), (192, 188), (204, 204))
"""The size of a packet, and the distance from its sync byte to its end, in each variant of MPEG-TS."""
TRANSPORT_SYNC_BYTE = b"\x47"


def is_truncated(path: Path, format_name: str) -> bool:
    """Return whether the file ends inside a structure of its container. `format_name` is FFmpeg's name for that."""
    check = _CHECK_BY_FORMAT_NAME.get(format_name.split(",")[0])
    if check is None:
        return False
    with path.open("rb") as file:
        try:
            return check(file, os.fstat(file.fileno()).st_size)
        except EOFError:
            return True


def _read_exactly(file: BinaryIO, byte_count: int) -> bytes:
    content = file.read(byte_count)
    if len(content) < byte_count:
        raise EOFError
    return content


def _is_matroska_truncated(file: BinaryIO, file_size: int) -> bool:
    """Skip each element. One of unknown size, as a live recording writes, is entered instead."""
    while file.tell() < file_size:
        element_id = _read_ebml_integer(file)
        encoded_size = element_id and _read_ebml_integer(file)
        if not encoded_size:
            return False
        value_mask = (1 << 7 * len(encoded_size)) - 1
        size = int.from_bytes(encoded_size) & value_mask
        if size != value_mask:
            if file.tell() + size > file_size:
                return True
            if element_id == MATROSKA_SEGMENT_ID and size:
                return False
            file.seek(size, os.SEEK_CUR)
    return False


def _read_ebml_integer(file: BinaryIO) -> bytes:
    """Return the bytes of a variable-length integer, or none if it is invalid."""
    first_byte = _read_exactly(file, 1)
    if not first_byte[0]:
        return b""
    return first_byte + _read_exactly(file, EBML_MAX_INTEGER_BYTES - first_byte[0].bit_length())


def _is_gif_truncated(file: BinaryIO, file_size: int) -> bool:
    """Skip each block up to the trailer. Raise EOFError if the file ends before it."""
    _skip_gif_palette(file, flags=_read_exactly(file, 13)[10])
    while (block_type := _read_exactly(file, 1)) in (GIF_EXTENSION, GIF_IMAGE):
        if block_type == GIF_IMAGE:
            _skip_gif_palette(file, flags=_read_exactly(file, 9)[8])
        _read_exactly(file, 1)  # The extension's label, or the image's code size.
        while sub_block_size := _read_exactly(file, 1)[0]:
            _read_exactly(file, sub_block_size)
    return False


def _skip_gif_palette(file: BinaryIO, flags: int) -> None:
    if flags & 0x80:
        _read_exactly(file, 3 * (2 << (flags & 7)))


def _is_mp4_truncated(file: BinaryIO, file_size: int) -> bool:
    """Skip each top-level box. Some cameras append other data, so only a box with media counts."""
    offset = 0
    while offset < file_size:
        file.seek(offset)
        header = file.read(16)
        size = int.from_bytes(header[:4])
        if size == 1:
            size = int.from_bytes(header[8:])
        if size < 8:
            return False
        offset += size
        if offset > file_size:
            return header[4:8] in MP4_MEDIA_BOX_TYPES
    return False


def _is_avi_truncated(file: BinaryIO, file_size: int) -> bool:
    while (header := file.read(8)).startswith(b"RIFF"):
        size = int.from_bytes(header[4:], "little")
        if size == UNKNOWN_RIFF_SIZE:
            return False
        # Some writers count the header in the size.
        if file.seek(size, os.SEEK_CUR) > file_size + len(header):
            return True
    return False


def _is_transport_stream_truncated(file: BinaryIO, file_size: int) -> bool:
    """Return whether the file does not end with two whole packets."""
    file.seek(max(0, file_size - 2 * max(size for size, _ in TRANSPORT_LAYOUTS)))
    tail = file.read()
    return not any(tail[-offset::-size].startswith(2 * TRANSPORT_SYNC_BYTE) for size, offset in TRANSPORT_LAYOUTS)


_CHECK_BY_FORMAT_NAME: dict[str, Callable[[BinaryIO, int], bool]] = {
    "avi": _is_avi_truncated,
    "gif": _is_gif_truncated,
    "matroska": _is_matroska_truncated,
    "mov": _is_mp4_truncated,
    "mpegts": _is_transport_stream_truncated,
}
