"""A video reader that yields every frame once, upright and with its presentation time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import dropwhile, pairwise
from pathlib import Path

import av
from av.container import InputContainer

from aufeat.errors import MediaError
from aufeat.media.frame_conversion import FrameConverter
from aufeat.media.frames import MAX_DURATION_HOURS, MAX_DURATION_SECONDS, Frame
from aufeat.media.orientation import OrientationReader, read_orientation
from aufeat.media.seeking import SeekPoint, SeekTable, get_packet_timestamp
from aufeat.media.truncation import is_truncated

# Playlists, and other formats that refer to further files or URLs, are excluded.
ALLOWED_CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,flv,gif,ogg,mxf,dv"
MAX_PIXEL_COUNT = 8192 * 4320
MAX_SIDE_PIXELS = 16384
MAX_PIXEL_ASPECT = 4
"""Of width to height, or the reverse. No standard exceeds 3."""
FORMATS_WITHOUT_PIXEL_ASPECT = ("mpeg", "mpegts", "mpegvideo")
DEFAULT_FPS = 25
TOO_LONG_MESSAGE = f"The video is longer than {MAX_DURATION_HOURS} hours. Split it into parts."
TRUNCATED_MESSAGE = "The video is cut off: the end of the file is missing."
CORRUPT_MESSAGE = "The video is damaged: some of its frames cannot be read."
# `build_seek_table` decodes this many leading packets. Each should give a frame, except for a few whose reference
# frames are missing.
PROBE_PACKET_COUNT = 24
MAX_UNDECODED_PACKET_COUNT = 6


def open_container(path: Path) -> InputContainer:
    """Open `path` as one of ALLOWED_CONTAINERS, or raise MediaError."""
    try:
        options = {"format_whitelist": ALLOWED_CONTAINERS, "protocol_whitelist": "file"}
        return av.open(f"file:{path.resolve()}", container_options=options, metadata_errors="replace")
    except PermissionError:
        raise
    except av.FFmpegError as error:
        raise MediaError(
            "This is not a video that aufeat can read: it is cut off, a playlist, or another kind of file. "
            "Copy it again, or save it as MP4."
        ) from error


@contextmanager
def open_video(
    path: Path, seek_point: SeekPoint | None = None, orientation_reader: OrientationReader = read_orientation
) -> Iterator["VideoReader"]:
    with open_container(path) as container:
        yield VideoReader(path, container, seek_point, orientation_reader)


class VideoReader:
    """The FrameSource for the first video stream of `container`, from `seek_point` or else from the first frame."""

    def __init__(
        self, path: Path, container: InputContainer, seek_point: SeekPoint | None, orientation_reader: OrientationReader
    ) -> None:
        self._orientation_reader = orientation_reader
        self._path = path
        self._container = container
        self._stream = _select_video_stream(container)
        self._seek_point = seek_point
        self._stream.codec_context.thread_count = 1
        self._frame_period_seconds = 1 / float(self._stream.guessed_rate or DEFAULT_FPS)
        self._declared_duration_seconds = (container.duration or 0) / av.time_base
        if self._declared_duration_seconds > MAX_DURATION_SECONDS:
            raise MediaError(TOO_LONG_MESSAGE)
        # AVI stores no presentation timestamps, and those that FFmpeg infers for these codecs' B-frames are unordered.
        codec_name = self._stream.codec_context.name
        self._has_unordered_pts = container.format.name == "avi" and codec_name in ("h264", "hevc")
        frame_count = self._stream.frames or round(self._declared_duration_seconds / self._frame_period_seconds)
        self.estimated_frame_count = max(1, frame_count)
        self.decode_error: str | None = None
        self.start_time_seconds = 0.0

    def iter_frames(self) -> Iterator[Frame]:
        # The first frame defines the time origin and the frame size, so it is decoded even before a seek.
        video_frames = self._decode_packets(self._container.demux())
        first_frame = next(video_frames, None)
        if first_frame is None:
            raise MediaError("No frame of the video can be read. Copy it again from the original.")
        self.start_time_seconds = first_frame.time or 0.0
        origin_seconds = self._get_timestamp_seconds(first_frame) or 0.0
        first_codec_aspect = self._stream.codec_context.sample_aspect_ratio
        pixel_aspect = self._read_pixel_aspect(first_frame, first_codec_aspect)
        converter = FrameConverter(first_frame, pixel_aspect, self._orientation_reader)
        time_seconds = 0.0
        if self._seek_point:
            video_frames = self._decode_packets(self._seek_packets(self._seek_point))
            video_frames = dropwhile(lambda video_frame: not video_frame.key_frame, video_frames)
        else:
            yield converter.wrap_frame(time_seconds, first_frame, pixel_aspect)
        del first_frame
        for video_frame in video_frames:
            timestamp_seconds = self._get_timestamp_seconds(video_frame)
            if timestamp_seconds is not None and timestamp_seconds - origin_seconds > time_seconds:
                time_seconds = timestamp_seconds - origin_seconds
            else:
                time_seconds += self._frame_period_seconds
            if time_seconds > MAX_DURATION_SECONDS:
                raise MediaError(TOO_LONG_MESSAGE)
            # The aspect changes only at a keyframe. Before that is output, the decoder may already report the new one.
            if video_frame.key_frame:
                pixel_aspect = self._read_pixel_aspect(video_frame, first_codec_aspect)
            yield converter.wrap_frame(time_seconds, video_frame, pixel_aspect)

    def build_seek_table(self) -> SeekTable:
        """Find the keyframes by demuxing every packet. Only the first PROBE_PACKET_COUNT are decoded."""
        packet_count = 0
        decoded_count = 0
        keyframes: list[SeekPoint] = []
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                if packet_count < PROBE_PACKET_COUNT:
                    decoded_count += len(self._stream.decode(packet))
                if not packet.size or packet.is_discard:
                    continue
                timestamp = get_packet_timestamp(packet)
                if packet.is_keyframe and timestamp is not None:
                    keyframes.append(SeekPoint(packet_count, timestamp, packet.size))
                elif keyframes and self._is_displayed_before(packet, keyframes[-1]):
                    keyframes[-1] = replace(keyframes[-1], frame_index=keyframes[-1].frame_index + 1)
                packet_count += 1
                if packet_count == PROBE_PACKET_COUNT:
                    decoded_count += len(self._stream.decode(None))
        undecoded_count = PROBE_PACKET_COUNT - decoded_count
        # After timestamps reset, as in concatenated files, a frame's time depends on all earlier frames.
        has_timestamp_reset = any(earlier.pts >= later.pts for earlier, later in pairwise(keyframes))
        if undecoded_count > MAX_UNDECODED_PACKET_COUNT or has_timestamp_reset:
            return SeekTable(packet_count, [])
        seek_points = [replace(point, frame_index=point.frame_index - undecoded_count) for point in keyframes[1:]]
        return SeekTable(packet_count - undecoded_count, seek_points)

    def _is_displayed_before(self, packet: av.Packet, keyframe: SeekPoint) -> bool:
        """Return whether `packet`, stored after `keyframe`, is a leading frame of an open group of pictures."""
        return not self._has_unordered_pts and packet.pts is not None and packet.pts < keyframe.pts

    def _seek_packets(self, seek_point: SeekPoint) -> Iterator[av.Packet]:
        """Yield the container's packets, starting with the keyframe of `seek_point`."""
        assert self._stream.time_base
        # Seeking is approximate in containers without an index, so seek one second early and skip packets from there.
        early_pts = max(self._stream.start_time or 0, seek_point.pts - round(1 / self._stream.time_base))
        self._container.seek(early_pts, stream=self._stream)
        target = (self._stream, seek_point.pts, seek_point.packet_size)
        yield from dropwhile(
            lambda packet: (packet.stream, get_packet_timestamp(packet), packet.size) != target, self._container.demux()
        )

    def _get_timestamp_seconds(self, video_frame: av.VideoFrame) -> float | None:
        timestamp = video_frame.dts if self._has_unordered_pts else video_frame.pts
        if timestamp is None or not self._stream.time_base:
            return None
        return float(timestamp * self._stream.time_base)

    def _decode_packets(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        """Yield the frames that can be decoded. Set `decode_error` if the file is corrupt or truncated."""
        end_seconds = 0.0
        try:
            for packet in packets:
                if packet.pts is not None and packet.time_base:
                    end_seconds = max(end_seconds, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not self._stream:
                    continue
                try:
                    for video_frame in self._stream.decode(packet):
                        if video_frame.is_corrupt:
                            self.decode_error = CORRUPT_MESSAGE
                        yield video_frame
                except av.FFmpegError:
                    self.decode_error = CORRUPT_MESSAGE
        except av.FFmpegError:
            self.decode_error = CORRUPT_MESSAGE
        self._check_truncation(end_seconds)

    def _check_truncation(self, end_seconds: float) -> None:
        """Set `decode_error` if the file is truncated. Its last packet ends at `end_seconds`."""
        if self._container.format.name.startswith("mov"):
            # The duration of MOV and MP4 is relative to the first frame, and that of other containers to zero.
            end_seconds -= (self._container.start_time or 0) / av.time_base
        duration_seconds = self._declared_duration_seconds
        if 0 < end_seconds < duration_seconds - max(0.5, 2 * self._frame_period_seconds):
            self.decode_error = (
                f"The video is cut off: only {end_seconds:.1f} s of {duration_seconds:.1f} s can be read."
            )
        elif is_truncated(self._path, self._container.format.name):
            self.decode_error = TRUNCATED_MESSAGE

    def _read_pixel_aspect(self, keyframe: av.VideoFrame, first_codec_aspect: Fraction | None) -> Fraction:
        """Return the pixel aspect of the `keyframe` that was just decoded. Raise MediaError if it is implausible.

        The container's value overrides the codec's, until that changes from `first_codec_aspect`.
        """
        aspect = self._stream.codec_context.sample_aspect_ratio
        if aspect == first_codec_aspect and self._container.format.name not in FORMATS_WITHOUT_PIXEL_ASPECT:
            aspect = self._stream.sample_aspect_ratio
        aspect = aspect or Fraction(1)
        if not 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT:
            raise MediaError(
                f"The video states a pixel aspect ratio of {aspect.numerator}:{aspect.denominator}, which no camera "
                "has. Save it again with square pixels."
            )
        _check_frame_size(max(keyframe.width, round(keyframe.width * aspect)), keyframe.height)
        return aspect


def _select_video_stream(container: InputContainer) -> av.VideoStream:
    """Return the first video stream that is not cover art. Raise MediaError if it is missing or unsupported."""
    cover_art = av.stream.Disposition.attached_pic
    stream = next((stream for stream in container.streams.video if not stream.disposition & cover_art), None)
    if stream is None:
        raise MediaError("The file has no picture, only sound or data. Choose the video file.")
    if stream.codec_context is None:
        raise MediaError("The video's codec is unknown. Save it as MP4 (H.264).")
    _check_frame_size(stream.width, stream.height)
    return stream


def _check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_PIXEL_COUNT or max(width, height) > MAX_SIDE_PIXELS:
        raise MediaError(f"The video, at {width} × {height} pixels, is larger than 8K. Save a smaller copy.")
