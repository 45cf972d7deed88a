"""Long or high-resolution videos, made by scaling and repeating the demo's clips."""

from pathlib import Path

import av
import cv2
import numpy as np

from tests.support import media_factories

FPS = 30
SEED_SECONDS = 8

FrameSize = tuple[int, int]
"""Width and height, in pixels."""


def make_wide_frames(clip_number: int, frame_size: FrameSize, frame_count: int) -> list[np.ndarray]:
    """Return the start of a demo clip, centred in wide frames of which the face fills about a third of the height."""
    frames = media_factories.read_demo_frames(clip_number, 0, frame_count)
    return [scale_and_pad(rgb, frame_size, height_fraction=2 / 3) for rgb in frames]


def scale_and_pad(rgb: np.ndarray, frame_size: FrameSize, height_fraction: float) -> np.ndarray:
    """Scale `rgb` to `height_fraction` of the frame's height, and centre it in a frame of `frame_size`."""
    width, height = frame_size
    scale = height_fraction * height / len(rgb)
    scaled = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    padding_x = width - scaled.shape[1]
    padding_y = height - scaled.shape[0]
    left, top = padding_x // 2, padding_y // 2
    return cv2.copyMakeBorder(scaled, top, padding_y - top, left, padding_x - left, cv2.BORDER_REPLICATE)


def write_recording(path: Path, frame_size: FrameSize, duration_seconds: int) -> Path:
    """Write a video of one face, with about the keyframe interval that encoders use by default."""
    # The seed is a hidden file, so that adding its directory to a study skips it.
    seed_path = path.with_name(f".seed-{frame_size[0]}x{frame_size[1]}.mp4")
    if not seed_path.exists():
        media_factories.write_video(seed_path, make_wide_frames(5, frame_size, SEED_SECONDS * FPS), fps=FPS)
    return repeat_video(seed_path, path, round(duration_seconds / SEED_SECONDS))


def repeat_video(input_path: Path, output_path: Path, repeat_count: int) -> Path:
    """Concatenate `repeat_count` copies of a video without encoding it again."""
    with av.open(input_path) as source, av.open(output_path, "w", options={"movflags": "+faststart"}) as output:
        output_stream = output.add_stream_from_template(source.streams.video[0])
        duration = source.streams.video[0].duration or 0
        for repetition in range(repeat_count):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.pts is not None and packet.dts is not None:
                    packet.pts += repetition * duration
                    packet.dts += repetition * duration
                    packet.stream = output_stream
                    output.mux(packet)
    return output_path
