"""Small videos and images for the tests, made from the demo study's rendered clips."""

import csv
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

from aufeat.study.importing.demo import DEMO_DIRECTORY

DEMO_FPS = 20
DEMO_FRAME_SIDE = 352
LABELLED_CLIP_NUMBERS = range(1, 7)
BACKGROUND_GREY_LEVEL = 110
TIME_BASE = Fraction(1, 90000)
STAMP_BIT_COUNT = 11
STAMP_BIT_PIXELS = 32


def get_demo_clip_path(clip_number):
    return DEMO_DIRECTORY / f"avatar-{clip_number}.mp4"


@cache
def _decode_demo_clip(clip_number):
    with av.open(get_demo_clip_path(clip_number)) as container:
        return list(container.decode(video=0))


def read_demo_frames(clip_number, first_frame=0, stop_frame=None):
    """Return a demo clip's RGB frames from `first_frame` up to, but excluding, `stop_frame`."""
    return [frame.to_ndarray(format="rgb24") for frame in _decode_demo_clip(clip_number)[first_frame:stop_frame]]


def read_demo_frame(clip_number, frame_index=0):
    return read_demo_frames(clip_number, frame_index, frame_index + 1)[0]


def read_demo_events(clip_number):
    """Return the renderer's events in a demo clip, as dictionaries whose values are integers except for "side"."""
    with get_demo_clip_path(clip_number).with_suffix(".events.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [{column: value if column == "side" else int(value) for column, value in row.items()} for row in rows]


def find_strongest_event(predicate, key=lambda event: event["intensity"]):
    """Return (clip number, event) for the demo event with the highest `key` among those that satisfy `predicate`."""
    matches = [
        (clip_number, event)
        for clip_number in LABELLED_CLIP_NUMBERS
        for event in read_demo_events(clip_number)
        if predicate(event)
    ]
    return max(matches, key=lambda match: key(match[1]))


@cache
def find_strongest_smile():
    """Return (clip number, event) for the demo's strongest bilateral AU12."""
    return find_strongest_event(lambda event: event["au"] == 12 and not event["side"])


def read_smile_frame():
    clip_number, event = find_strongest_smile()
    return read_demo_frame(clip_number, event["apex_start"] + 1)


def read_smile_clip():
    """Return four seconds of frames around the strongest smile, and the index of its apex among them."""
    clip_number, event = find_strongest_smile()
    first_frame = max(0, event["apex_start"] - 2 * DEMO_FPS)
    frames = read_demo_frames(clip_number, first_frame, first_frame + 4 * DEMO_FPS)
    return frames, event["apex_start"] + 1 - first_frame


def write_image(path, rgb, **save_options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **save_options)
    return path


def write_video(path, frames, times=None, fps=DEMO_FPS):
    """Write the RGB `frames` as H.264, at `times` in seconds or else at a constant `fps`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as output:
        options = {"crf": "18", "preset": "veryfast"}
        stream = output.add_stream("libx264", rate=fps, options=options, time_base=TIME_BASE)
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.time_base = TIME_BASE
        for index, rgb in enumerate(frames):
            time_seconds = index / fps if times is None else times[index]
            video_frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
            video_frame.pts = round(time_seconds / TIME_BASE)
            video_frame.time_base = TIME_BASE
            output.mux(stream.encode(video_frame))
        output.mux(stream.encode())
    return path


def stamp_frame_number(rgb, number):
    """Return a copy of `rgb` with `number` along its top edge in binary, as black and white squares."""
    stamped = rgb.copy()
    for bit in range(STAMP_BIT_COUNT):
        stamped[:STAMP_BIT_PIXELS, bit * STAMP_BIT_PIXELS : (bit + 1) * STAMP_BIT_PIXELS] = 255 * (number >> bit & 1)
    return stamped


def read_frame_number(rgb):
    """Return the number that `stamp_frame_number` drew on `rgb`."""
    centre = STAMP_BIT_PIXELS // 2
    return sum(int(rgb[centre, bit * STAMP_BIT_PIXELS + centre, 1] > 127) << bit for bit in range(STAMP_BIT_COUNT))


def compose_frame(*placements, width=1056):
    """Return a grey frame with images pasted on it. Each of `placements` is (image, x of its left edge)."""
    height = placements[0][0].shape[0] if placements else DEMO_FRAME_SIDE
    canvas = np.full((height, width, 3), BACKGROUND_GREY_LEVEL, np.uint8)
    for rgb, left in placements:
        canvas[:, left : left + rgb.shape[1]] = rgb
    return canvas
