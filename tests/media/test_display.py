"""Frames are decoded as a player displays them."""

from fractions import Fraction

import cv2
import numpy as np
import pytest

from aufeat.errors import MediaError
from aufeat.media.image_sequence import make_sequence_path
from aufeat.media.orientation import read_quarter_turns
from aufeat.media.source import open_frame_source
from aufeat.media.tone_mapping import HLG_TRANSFER, PQ_TRANSFER
from tests.media.test_video import decode_playback_copy, decode_video
from tests.support.media_factories import write_image
from tests.support.video_encoding import encode_video, make_numbered_frames

FAST_OPTIONS = {"preset": "ultrafast"}
BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
BT2020_TAG = 9


def make_square_frame(width, height, pixel_aspect=1):
    """Return a black frame with a white square in its centre, as stored with `pixel_aspect`."""
    rgb = np.zeros((height, width, 3), np.uint8)
    half_width = round(20 / pixel_aspect)
    rgb[height // 2 - 20 : height // 2 + 20, width // 2 - half_width : width // 2 + half_width] = 255
    return rgb


def measure_white_aspect(rgb):
    rows, columns = np.nonzero(rgb[..., 1] > 128)
    return (np.ptp(columns) + 1) / (np.ptp(rows) + 1)


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_display_matrix_is_applied_to_frames_and_regions(quarter_turns, is_mirrored, tmp_path):
    [upright] = make_numbered_frames(1, (896, 640))
    stored = np.rot90(upright[:, ::-1] if is_mirrored else upright, -quarter_turns)
    path = encode_video(
        tmp_path / "a.mp4", [stored], rotation=90 * quarter_turns, is_mirrored=is_mirrored, options=FAST_OPTIONS
    )
    with open_frame_source(path) as source:
        [frame] = source.iter_frames()
    assert np.abs(frame.to_rgb().astype(int) - upright)[:352, :352].mean() < 4
    rgb, left, top = frame.get_region((100, 130, 200, 260))
    assert rgb.size < upright.size
    assert np.array_equal(rgb[130 - top : 260 - top, 100 - left : 200 - left], frame.to_rgb()[130:260, 100:200])


@pytest.mark.parametrize("quarter_turns", range(4))
def test_quarter_turn_reader_makes_a_rotated_frame_upright(quarter_turns, tmp_path):
    [upright] = make_numbered_frames(1)
    path = encode_video(tmp_path / "a.mp4", [np.rot90(upright, -quarter_turns)], rotation=90 * quarter_turns)
    with open_frame_source(path, orientation_reader=read_quarter_turns) as source:
        [frame] = source.iter_frames()
    assert np.abs(frame.to_rgb().astype(int) - upright).mean() < 4


@pytest.mark.parametrize(("degrees", "is_mirrored"), [(30, False), (-120, False), (60, True)])
def test_display_matrix_may_have_any_angle(degrees, is_mirrored, tmp_path):
    [upright] = make_numbered_frames(1)
    matrix = cv2.getRotationMatrix2D((175.5, 175.5), -degrees, 1)
    stored = cv2.warpAffine(cv2.flip(upright, 1) if is_mirrored else upright, matrix, (352, 352))
    path = encode_video(tmp_path / "a.mp4", [stored], rotation=degrees, is_mirrored=is_mirrored, options=FAST_OPTIONS)
    [rgb] = decode_video(path).images
    start = len(rgb) // 2 - 80
    assert np.abs(rgb[start : start + 160, start : start + 160].astype(int) - upright[96:256, 96:256]).mean() < 5


@pytest.mark.parametrize(
    ("width", "height", "pixel_aspect"), [(240, 120, 1), (120, 160, 1), (80, 60, 1), (160, 120, Fraction(4, 3))]
)
def test_change_in_mid_stream_keeps_the_proportions(width, height, pixel_aspect, tmp_path):
    parts = [
        encode_video(
            tmp_path / f"{index}.mts",
            [make_square_frame(*geometry)] * 6,
            timestamps=range(6 * index, 6 * index + 6),
            container_format="mpegts",
            codec_attributes={"sample_aspect_ratio": Fraction(geometry[2])},
        )
        for index, geometry in enumerate([(160, 120, 1), (width, height, pixel_aspect), (160, 120, 1)])
    ]
    path = tmp_path / "a.mts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    for decoded in decode_video(path), decode_playback_copy(path, (160, 120)):
        assert {rgb.shape for rgb in decoded.images} == {(120, 160, 3)}
        assert [measure_white_aspect(rgb) for rgb in decoded.images] == pytest.approx([1] * 18, abs=0.08)


def test_image_of_another_size_in_a_sequence_keeps_its_proportions(tmp_path):
    for number, size in enumerate([(160, 120), (120, 160)]):
        write_image(tmp_path / f"{number}.png", make_square_frame(*size))
    images = decode_video(make_sequence_path(tmp_path, 25)).images
    assert [(rgb.shape, measure_white_aspect(rgb)) for rgb in images] == [((120, 160, 3), 1)] * 2


@pytest.mark.parametrize("pixel_aspect", [Fraction(200), Fraction(1, 200)])
def test_implausible_pixel_aspect_is_refused(pixel_aspect, tmp_path):
    frames = [make_square_frame(352, 352)]
    path = encode_video(tmp_path / "a.mp4", frames, codec_attributes={"sample_aspect_ratio": pixel_aspect})
    with pytest.raises(MediaError, match=f"aspect ratio of {pixel_aspect.numerator}:{pixel_aspect.denominator}"):
        decode_video(path)


def convert_to_hdr(colour, transfer):
    """Return the 16-bit signal for an 8-bit SDR `colour`, by ITU-R BT.2408."""
    nits = 203 * BT709_TO_BT2020 @ (np.array(colour) / 255) ** 2.4
    if transfer == PQ_TRANSFER:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.6780, 0.0593] / 1000) ** (-0.2 / 1.2)
        logarithmic_part = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic_part)
    return np.round(65535 * signal).astype(np.uint16)


@pytest.mark.parametrize("transfer", [PQ_TRANSFER, HLG_TRANSFER])
@pytest.mark.parametrize("colour", [(205, 70, 85), (92, 60, 45), (222, 180, 160)])
def test_hdr_video_and_its_playback_copy_have_the_sdr_colour(colour, transfer, tmp_path):
    path = encode_video(
        tmp_path / "a.mp4",
        [np.full((640, 896, 3), convert_to_hdr(colour, transfer))],
        pixel_format="yuv420p10le",
        colourspace="BT2020",
        colour_range="MPEG",
        options=FAST_OPTIONS,
        codec_attributes={"colorspace": BT2020_TAG, "color_primaries": BT2020_TAG, "color_trc": transfer},
    )
    with open_frame_source(path) as source:
        [frame] = source.iter_frames()
    for rgb in frame.to_rgb(), frame.get_region((0, 0, 40, 40)).rgb, decode_playback_copy(path, (64, 64)).images[0]:
        assert rgb[32, 32].tolist() == pytest.approx(colour, abs=5)


@pytest.mark.parametrize(
    ("filename", "encoding"),
    [
        ("live.webm", {"codec": "libvpx", "container_options": {"live": "1"}}),
        ("a.webm", {"codec": "libvpx"}),
        ("a.gif", {"codec": "gif", "pixel_format": "rgb8"}),
        ("fragmented.mp4", {"container_options": {"movflags": "frag_every_frame+empty_moov"}}),
        ("a.mts", {"container_format": "mpegts"}),
        ("a.m2ts", {}),
    ],
)
def test_video_that_lacks_only_its_last_frames_is_reported_as_cut_off(filename, encoding, tmp_path):
    frames = list(np.random.default_rng(0).integers(0, 256, (10, 64, 64, 3), np.uint8))
    path = encode_video(tmp_path / filename, frames, **encoding)
    assert decode_video(path).decode_error is None
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5 | 1])
    assert "cut off" in decode_video(path).decode_error
