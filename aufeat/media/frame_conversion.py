"""Conversion of decoded video frames, or regions of them, to upright RGB with square pixels."""

import re
from fractions import Fraction
from functools import lru_cache, partial
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from aufeat.media.frames import Frame, ImageRegion, Rectangle
from aufeat.media.orientation import OrientationReader
from aufeat.media.tone_mapping import HDR_TRANSFERS, tone_map_image

UNSPECIFIED_COLOURSPACE = 2
MIN_HD_SIDE_PIXELS = 1280
PLANAR_YUV_FORMAT = re.compile(r"yuvj?4(20|22|44)p(10le)?")
# A region's edges are multiples of this, so that it keeps the frame's chroma siting and field order, and so that its
# size rarely changes.
REGION_ALIGNMENT_PIXELS = 64
# Copying a region is faster than converting the full frame only if it skips at least this many pixels.
MIN_SKIPPED_PIXEL_COUNT = 400_000


class FrameConverter:
    """Converts one video's frames to the displayed size of its `first_frame`, whose pixels have `pixel_aspect`.

    A later frame of another size, aspect or orientation is scaled to fit, keeping its proportions.
    """

    def __init__(self, first_frame: av.VideoFrame, pixel_aspect: Fraction, read_orientation: OrientationReader) -> None:
        self._read_orientation = read_orientation
        self._output_size = read_orientation(first_frame).transform_size(_compute_size(first_frame, pixel_aspect))
        # Reconfiguring a reformatter for another size is slow, so each size has its own.
        self._get_reformatter = lru_cache(16)(lambda size: VideoReformatter())

    def wrap_frame(self, time_seconds: float, video_frame: av.VideoFrame, pixel_aspect: Fraction) -> Frame:
        """Return a Frame that converts `video_frame` on demand."""
        size = _compute_size(video_frame, pixel_aspect)
        return Frame(
            time_seconds,
            partial(self._convert_frame, video_frame, size),
            partial(self._convert_region, video_frame, size),
        )

    def _convert_frame(self, video_frame: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        rgb = self._convert_to_rgb(video_frame, size, video_frame)
        return letterbox_image(self._read_orientation(video_frame).transform_image(rgb), self._output_size)

    def _convert_region(self, video_frame: av.VideoFrame, size: tuple[int, int], rectangle: Rectangle) -> ImageRegion:
        width, height = size
        orientation = self._read_orientation(video_frame)
        left, top, right, bottom = orientation.to_stored_rectangle(rectangle, size)
        left, right = _align_range(left, right, width)
        top, bottom = _align_range(top, bottom, height)
        if (
            width * height - (right - left) * (bottom - top) < MIN_SKIPPED_PIXEL_COUNT
            or width != video_frame.width
            or orientation.tilt_degrees
            or orientation.transform_size(size) != self._output_size
            or not PLANAR_YUV_FORMAT.fullmatch(video_frame.format.name)
        ):
            return ImageRegion(self._convert_frame(video_frame, size), 0, 0)
        region = _copy_region(video_frame, (left, top, right, bottom))
        rgb = orientation.transform_image(self._convert_to_rgb(region, (region.width, region.height), video_frame))
        upright_left, upright_top, _, _ = orientation.to_displayed_rectangle((left, top, right, bottom), size)
        return ImageRegion(rgb, upright_left, upright_top)

    def _convert_to_rgb(self, region: av.VideoFrame, size: tuple[int, int], full_frame: av.VideoFrame) -> np.ndarray:
        """Convert `region` at `size`, with the colourspace, transfer curve and interlacing of `full_frame`."""
        reformatter = self._get_reformatter(size)
        is_untagged = full_frame.colorspace == UNSPECIFIED_COLOURSPACE
        if full_frame.color_trc in HDR_TRANSFERS:
            colourspace = Colorspace.BT2020 if is_untagged else None
            rgb48 = reformatter.reformat(region, *size, "rgb48le", colourspace, threads=1).to_ndarray()
            rgb = tone_map_image(rgb48, full_frame.color_trc, full_frame.color_primaries)
        else:
            # Players assume BT.709 for HD video without a colourspace tag, whereas FFmpeg assumes BT.601.
            is_hd = max(full_frame.width, full_frame.height) >= MIN_HD_SIDE_PIXELS
            colourspace = Colorspace.ITU709 if is_hd and is_untagged else None
            rgb = reformatter.reformat(region, *size, "rgb24", colourspace, threads=1).to_ndarray()
        return _deinterlace_image(rgb) if full_frame.interlaced_frame else rgb


def letterbox_image(rgb: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale `rgb` to fit `size` (width, height) in its own proportions, and centre it on black."""
    height, width = rgb.shape[:2]
    if (width, height) == size:
        return rgb
    scale = min(size[0] / width, size[1] / height)
    width, height = max(1, round(width * scale)), max(1, round(height * scale))
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    canvas[top : top + height, left : left + width] = cv2.resize(rgb, (width, height), interpolation=interpolation)
    return canvas


def _compute_size(video_frame: av.VideoFrame, pixel_aspect: Fraction) -> tuple[int, int]:
    """Return the width and height of `video_frame` with square pixels, before any rotation."""
    return max(1, round(video_frame.width * pixel_aspect)), video_frame.height


def _copy_region(video_frame: av.VideoFrame, rectangle: Rectangle) -> av.VideoFrame:
    """Copy `rectangle` from each plane of the planar YUV `video_frame` into a new frame."""
    left, top, right, bottom = rectangle
    region = av.VideoFrame(right - left, bottom - top, video_frame.format.name)
    region.colorspace = video_frame.colorspace
    region.color_range = video_frame.color_range
    sample_dtype = np.uint8 if video_frame.format.components[0].bits == 8 else np.uint16
    for source, target in zip(video_frame.planes, region.planes, strict=True):
        x = left // round(video_frame.width / source.width)
        y = top // round(video_frame.height / source.height)
        source_samples = np.frombuffer(cast(bytes, source), sample_dtype).reshape(source.height, -1)
        target_samples = np.frombuffer(cast(bytes, target), sample_dtype).reshape(target.height, -1)
        target_samples[:, : target.width] = source_samples[y : y + target.height, x : x + target.width]
    return region


def _align_range(start: int, stop: int, length: int) -> tuple[int, int]:
    """Expand [start, stop] to multiples of REGION_ALIGNMENT_PIXELS, as a non-empty range within [0, length]."""
    step = REGION_ALIGNMENT_PIXELS
    start = min(max(start, 0), length - 1) // step * step
    return start, min(length, max(stop // step * step, start) + step)


def _deinterlace_image(rgb: np.ndarray) -> np.ndarray:
    """Interpolate the odd rows from the even ones. The two fields differ in time, which combs a moving face's edges."""
    progressive = rgb.copy()
    progressive[1:-1:2] = (rgb[:-2:2].astype(np.uint16) + rgb[2::2]) // 2
    return progressive
