"""Seek points, from which a video can be decoded without decoding all earlier frames."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import av


@dataclass(frozen=True)
class SeekPoint:
    """A keyframe of a video, or any image of an image sequence."""

    frame_index: int
    """An estimate. Only decoding from the start gives exact indices, so a caller that seeks must verify it."""
    pts: int = 0
    """The keyframe packet's timestamp, in units of the stream's time base."""
    packet_size: int = 0
    """In bytes. With `pts`, it identifies the keyframe's packet."""


@dataclass(frozen=True)
class SeekTable:
    """A file's seek points, in order. The list is empty if seeking in the file is unreliable."""

    estimated_frame_count: int
    seek_points: list[SeekPoint]


def get_packet_timestamp(packet: "av.Packet") -> int | None:
    """Return the presentation timestamp of `packet`, or its decoding timestamp if it has none."""
    return packet.dts if packet.pts is None else packet.pts
