"""The playback copy: a file that every browser plays, and whose frame indices equal those of the tracks."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from aufeat.media.discovery import is_image
from aufeat.media.frames import FrameSource
from aufeat.media.image import read_image
from aufeat.media.image_sequence import is_sequence_path
from aufeat.media.orientation import OrientationReader, read_orientation
from aufeat.media.source import open_frame_source
from aufeat.media.video import open_container

TIME_BASE = Fraction(1, 90000)
BT709_TAG = 1
# A short keyframe interval and no B-frames keep stepping through frames fast.
X264_OPTIONS = {"preset": "superfast", "crf": "21", "g": "12", "bf": "0", "threads": "1"}
AUDIO_SAMPLE_RATE = 48000
JPEG_QUALITY = 92

FrameFilter = Callable[[int, np.ndarray], np.ndarray]
"""Takes a frame's index and RGB image, and returns the RGB image to encode."""


def write_playback_image(source_path: Path, output_path: Path, max_side_pixels: int) -> None:
    image = Image.fromarray(read_image(source_path))
    image.thumbnail((max_side_pixels, max_side_pixels))
    image.save(output_path, "JPEG", quality=JPEG_QUALITY)


def read_playback_frame(playback_path: Path, time_seconds: float) -> np.ndarray:
    """Return the RGB frame of a playback copy whose timestamp is `time_seconds`."""
    if is_image(playback_path):
        return read_image(playback_path)
    with open_container(playback_path) as container:
        stream = container.streams.video[0]
        container.seek(round(time_seconds / TIME_BASE), stream=stream)
        video_frame = next(frame for frame in container.decode(stream) if frame.time > time_seconds - TIME_BASE)
        return video_frame.to_ndarray(format="rgb24")


def write_playback_video(
    source_path: Path,
    output_path: Path,
    frame_size: tuple[int, int],
    max_side_pixels: int,
    frame_filter: FrameFilter,
    max_frame_count: int | None = None,
    orientation_reader: OrientationReader = read_orientation,
) -> None:
    """Transcode a video or image sequence to MP4 with H.264 and AAC.

    `frame_size` is the source's upright width and height. If `max_frame_count` is given, stop after that many frames.
    """
    with (
        open_frame_source(source_path, orientation_reader=orientation_reader) as source,
        nullcontext() if is_sequence_path(source_path) else open_container(source_path) as audio_container,
        av.open(f"file:{output_path}", "w", format="mp4", options={"movflags": "+faststart"}) as output,
    ):
        video_stream = _add_video_stream(output, frame_size, max_side_pixels)
        # The video must come first: decoding its first frame sets `source.start_time_seconds`, which the audio needs.
        packet_iterators = [_encode_video(source, video_stream, frame_filter, max_frame_count)]
        if audio_container is not None and _has_decodable_audio(audio_container):
            audio_stream = output.add_stream("aac", rate=AUDIO_SAMPLE_RATE, layout="stereo")
            packet_iterators.append(_encode_audio(audio_container, source, audio_stream))
        written_frame_count = 0
        for packet in heapq.merge(*packet_iterators, key=lambda packet: (packet.dts or 0) * packet.time_base):
            if packet.stream.type == "video":
                written_frame_count += 1
            output.mux(packet)
            if written_frame_count == max_frame_count:
                break


def _add_video_stream(output: OutputContainer, frame_size: tuple[int, int], max_side_pixels: int) -> av.VideoStream:
    scale = min(1, max_side_pixels / max(frame_size))
    stream = output.add_stream("libx264", options=X264_OPTIONS, time_base=TIME_BASE)
    # 4:2:0 chroma subsampling needs even dimensions.
    stream.width, stream.height = (max(2, 2 * round(side * scale / 2)) for side in frame_size)
    context = stream.codec_context
    context.time_base = TIME_BASE
    context.pix_fmt = "yuv420p"
    context.color_range = ColorRange.MPEG
    context.colorspace = context.color_primaries = context.color_trc = BT709_TAG
    return stream


def _encode_video(
    source: FrameSource, stream: av.VideoStream, frame_filter: FrameFilter, max_frame_count: int | None
) -> Iterator[av.Packet]:
    reformatter = VideoReformatter()
    pts = -1
    for frame_index, frame in enumerate(islice(source.iter_frames(), max_frame_count)):
        video_frame = reformatter.reformat(
            av.VideoFrame.from_ndarray(frame_filter(frame_index, frame.to_rgb()), format="rgb24"),
            stream.width,
            stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        pts = max(pts + 1, round(frame.time_seconds / TIME_BASE))
        video_frame.pts = pts
        video_frame.time_base = TIME_BASE
        yield from stream.encode(video_frame)
    yield from stream.encode(None)


def _has_decodable_audio(container: InputContainer) -> bool:
    return bool(container.streams.audio) and container.streams.audio[0].codec_context is not None


def _encode_audio(container: InputContainer, source: FrameSource, stream: av.AudioStream) -> Iterator[av.Packet]:
    """Encode the first audio stream of `container`, with timestamps relative to the first frame of `source`."""
    resampler = av.AudioResampler("fltp", "stereo", AUDIO_SAMPLE_RATE)
    next_pts = 0
    # Corrupt audio ends the audio track without an error, since only the video is coded.
    with suppress(av.FFmpegError, ValueError):
        for decoded_frame in container.decode(audio=0):
            for audio_frame in resampler.resample(decoded_frame):
                pts = next_pts
                if audio_frame.time is not None:
                    pts = round((audio_frame.time - source.start_time_seconds) * AUDIO_SAMPLE_RATE)
                if pts + audio_frame.samples > next_pts:
                    audio_frame.pts = max(pts, next_pts)
                    audio_frame.time_base = Fraction(1, AUDIO_SAMPLE_RATE)
                    next_pts = audio_frame.pts + audio_frame.samples
                    yield from stream.encode(audio_frame)
    yield from stream.encode(None)
