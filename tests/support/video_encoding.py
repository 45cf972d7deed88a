"""Videos with the containers, codecs and metadata that cameras and editors produce."""

from fractions import Fraction

import av
import numpy as np

from tests.support.media_factories import BACKGROUND_GREY_LEVEL, DEMO_FRAME_SIDE, read_smile_frame, stamp_frame_number


def make_numbered_frames(frame_count, size=(DEMO_FRAME_SIDE, DEMO_FRAME_SIDE)):
    """Return frames of `size` (width, height) that show one face, each stamped with its index."""
    width, height = size
    canvas = np.full((height, width, 3), BACKGROUND_GREY_LEVEL, np.uint8)
    canvas[:DEMO_FRAME_SIDE, :DEMO_FRAME_SIDE] = read_smile_frame()
    return [stamp_frame_number(canvas, index) for index in range(frame_count)]


def encode_video(
    path,
    frames,
    codec="libx264",
    *,
    fps=25,
    timestamps=None,
    pixel_format="yuv420p",
    rotation=0,
    is_mirrored=False,
    options=None,
    codec_attributes=None,
    container_format=None,
    container_options=None,
    colourspace=None,
    colour_range=None,
):
    """Encode the 8-bit or 16-bit RGB `frames` to `path`, and return `path`.

    `timestamps` are in units of 1 / `fps` seconds, and `rotation` is in degrees. `options` are passed to the encoder,
    and `codec_attributes` are set on its context. `colourspace` and `colour_range` control the conversion from RGB,
    but do not tag the stream.
    """
    with av.open(f"file:{path}", "w", format=container_format, options=container_options) as output:
        stream = output.add_stream(codec, rate=fps, options=options or {})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = pixel_format
        stream.codec_context.bit_rate = 3_000_000
        for name, value in (codec_attributes or {}).items():
            setattr(stream.codec_context, name, value)
        if rotation or is_mirrored:
            stream.set_display_rotation(rotation, hflip=is_mirrored)
        for index, rgb in enumerate(frames):
            rgb_frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(rgb), format="rgb24" if rgb.itemsize == 1 else "rgb48le"
            )
            frame = rgb_frame.reformat(format=pixel_format, dst_colorspace=colourspace, dst_color_range=colour_range)
            frame.pts = index if timestamps is None else timestamps[index]
            frame.time_base = 1 / Fraction(fps)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path
