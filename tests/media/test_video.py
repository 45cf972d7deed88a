import struct
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
import pytest

from aufeat.errors import MediaError
from aufeat.media import video
from aufeat.media.playback import write_playback_video
from aufeat.media.source import open_frame_source
from tests.support.media_factories import read_frame_number
from tests.support.video_encoding import encode_video, make_numbered_frames

FRAME_COUNT = 10
B_FRAME_OPTIONS = {"x264-params": "bframes=3:b-adapt=0"}
VARIABLE_TIMESTAMPS = [0, 1, 2, 5, 6, 12, 13, 14, 20, 21]
FAST_START = {"movflags": "+faststart"}
ENCODINGS = {
    "h264.mp4": {},
    "hevc.mp4": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none"}},
    "part2.mp4": {"codec": "mpeg4"},
    "prores.mov": {"codec": "prores_ks", "pixel_format": "yuv422p10le"},
    "mjpeg.avi": {"codec": "mjpeg", "pixel_format": "yuvj420p"},
    "b-frames.avi": {"options": B_FRAME_OPTIONS},
    "xvid.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx"},
    "a.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "a.MTS": {"container_format": "mpegts"},
    "a.wmv": {"codec": "wmv2"},
    "a.flv": {"codec": "flv"},
    "a.gif": {"codec": "gif", "pixel_format": "rgb8"},
    "variable-rate.mp4": {"timestamps": VARIABLE_TIMESTAMPS},
    "variable-rate.mkv": {"timestamps": VARIABLE_TIMESTAMPS},
    "high-rate.mp4": {"fps": 120},
    "start-offset.mp4": {"timestamps": range(250, 260)},
    "start-offset.mkv": {"timestamps": range(250, 260)},
    "start-offset.mts": {"timestamps": range(250, 260), "container_format": "mpegts"},
    "b-frames.mp4": {"options": B_FRAME_OPTIONS},
    "no-frame-count.webm": {"codec": "libvpx", "container_options": {"live": "1"}},
    "ten-bit.mp4": {"pixel_format": "yuv420p10le"},
    "grey.mkv": {"codec": "ffv1", "pixel_format": "gray"},
    "é 名前 100%d 'x'.MOV": {},
    "matroska-content.mp4": {"container_format": "matroska"},
}


class DecodedVideo(NamedTuple):
    times: list[float]
    images: list[np.ndarray]
    decode_error: str | None

    @property
    def frame_numbers(self):
        return [read_frame_number(rgb) for rgb in self.images]


def decode_video(path):
    with open_frame_source(path) as source:
        frames = list(source.iter_frames())
        times = [frame.time_seconds for frame in frames]
        return DecodedVideo(times, [frame.to_rgb() for frame in frames], source.decode_error)


def decode_playback_copy(path, frame_size):
    playback_path = path.with_name("playback.mp4")
    write_playback_video(path, playback_path, frame_size, 1280, lambda _, rgb: rgb)
    return decode_video(playback_path)


@pytest.mark.parametrize("filename", ENCODINGS)
def test_video_and_playback_copy_yield_each_frame_once_with_its_timestamp(filename, tmp_path):
    encoding = ENCODINGS[filename]
    path = encode_video(tmp_path / filename, make_numbered_frames(FRAME_COUNT), **encoding)
    timestamps = np.array(encoding.get("timestamps", range(FRAME_COUNT)))
    expected_times = (timestamps - timestamps[0]) / encoding.get("fps", 25)
    for decoded in (decode_video(path), decode_playback_copy(path, (352, 352))):
        assert decoded.frame_numbers == list(range(FRAME_COUNT))
        assert decoded.times == pytest.approx(expected_times, abs=1e-3)
        assert decoded.decode_error is None


@pytest.mark.parametrize("declared_count", [0, 3, 5000])
def test_wrong_frame_count_in_header_is_ignored(declared_count, tmp_path):
    path = encode_video(tmp_path / "a.avi", make_numbered_frames(FRAME_COUNT), "mpeg4")
    content = bytearray(path.read_bytes())
    for header_id, field_offset in [(b"avih", 24), (b"strh", 40)]:
        struct.pack_into("<I", content, content.index(header_id) + field_offset, declared_count)
    path.write_bytes(content)
    assert decode_video(path).frame_numbers == list(range(FRAME_COUNT))


def test_odd_dimensions_are_preserved_and_transcoded(tmp_path):
    path = encode_video(tmp_path / "a.mkv", make_numbered_frames(3, (355, 353)), "ffv1", pixel_format="yuv444p")
    assert decode_video(path).images[0].shape == (353, 355, 3)
    assert decode_playback_copy(path, (355, 353)).frame_numbers == [0, 1, 2]


def test_anamorphic_video_is_scaled_to_square_pixels(tmp_path):
    frames = [rgb[:, ::2] for rgb in make_numbered_frames(3)]
    path = encode_video(tmp_path / "a.mp4", frames, codec_attributes={"sample_aspect_ratio": Fraction(2)})
    decoded = decode_video(path)
    assert {rgb.shape for rgb in decoded.images} == {(352, 352, 3)}
    assert decoded.frame_numbers == [0, 1, 2]


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_display_rotation_is_applied(quarter_turns, tmp_path):
    upright_frames = make_numbered_frames(4, (400, 352))
    rotated_frames = [np.rot90(rgb, -quarter_turns) for rgb in upright_frames]
    path = encode_video(tmp_path / "a.mov", rotated_frames, rotation=90 * quarter_turns)
    assert np.abs(decode_video(path).images[3].astype(int) - upright_frames[3]).mean() < 4


def test_interlaced_video_is_deinterlaced(tmp_path):
    interlaced = np.full((64, 64, 3), 40, np.uint8)
    interlaced[1::2] = 200
    options = {"x264-params": "interlaced=1:tff=1"}
    path = encode_video(tmp_path / "a.mts", [interlaced] * 4, container_format="mpegts", options=options)
    images = decode_video(path).images
    assert len(images) == 4
    assert np.ptp(images[1][:-1]) < 12


@pytest.mark.parametrize(
    ("colourspace", "colour_range", "tags", "width"),
    [
        ("ITU601", "MPEG", {"colorspace": 6, "color_range": 1}, 1280),
        ("ITU601", "JPEG", {"colorspace": 6, "color_range": 2}, 64),
        ("ITU709", "MPEG", {"colorspace": 1, "color_range": 1}, 64),
        ("ITU709", "JPEG", {"colorspace": 1, "color_range": 2}, 64),
        ("ITU601", "MPEG", {}, 64),
        ("ITU709", "MPEG", {}, 1280),
    ],
)
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_colour_is_preserved_in_every_colourspace_and_range(
    colourspace, colour_range, tags, width, pixel_format, tmp_path
):
    lip_colour = np.array([205, 70, 85], np.uint8)
    path = encode_video(
        tmp_path / "a.mp4",
        [np.full((64, width, 3), lip_colour)] * 2,
        pixel_format=pixel_format,
        colourspace=colourspace,
        colour_range=colour_range,
        codec_attributes=tags,
    )
    assert decode_video(path).images[0][32, 32].tolist() == pytest.approx(lip_colour.tolist(), abs=3)
    assert decode_playback_copy(path, (width, 64)).images[0][32, 32].tolist() == pytest.approx(
        lip_colour.tolist(), abs=5
    )


@pytest.mark.parametrize(
    ("filename", "encoding", "is_duration_declared"),
    [
        ("a.mp4", {"container_options": FAST_START}, True),
        ("start-offset.mp4", {"container_options": FAST_START, "timestamps": range(250, 310)}, True),
        ("a.mkv", {}, True),
        # FFmpeg estimates an AVI file's duration from its size, so only the container's structure reveals truncation.
        ("a.avi", {}, False),
        ("a.flv", {"codec": "flv"}, True),
    ],
)
def test_truncated_video_yields_its_remaining_frames_and_reports_the_truncation(
    filename, encoding, is_duration_declared, tmp_path
):
    encoding = {"codec": "mpeg4", "options": {"g": "1"}, **encoding}
    path = encode_video(tmp_path / filename, make_numbered_frames(60), **encoding)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    decoded = decode_video(path)
    assert decoded.frame_numbers[:15] == list(range(15))
    assert len(decoded.images) < 45
    if is_duration_declared:
        decoded_seconds = len(decoded.images) / 25
        assert decoded.decode_error == f"The video is cut off: only {decoded_seconds:.1f} s of 2.4 s can be read."
    else:
        assert decoded.decode_error == video.TRUNCATED_MESSAGE


def write_audio_only(path):
    with av.open(f"file:{path}", "w") as output:
        stream = output.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        output.mux([*stream.encode(silence), *stream.encode()])


def write_truncated_header(path):
    path.write_bytes(encode_video(path, make_numbered_frames(3)).read_bytes()[:900])


def write_13_hour_video(path):
    encode_video(path, make_numbered_frames(2), fps=1, timestamps=[0, 13 * 3600], container_format="matroska")


def write_hls_playlist(path):
    path.write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp4\n#EXT-X-ENDLIST")


@pytest.mark.parametrize(
    ("create_file", "expected_message"),
    [
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("Dear all,\n" * 50), "another kind of file"),
        (write_truncated_header, "cut off"),
        (write_audio_only, "only sound"),
        (lambda path: path.write_text("ffconcat version 1.0\nfile other.mp4\n"), "playlist"),
        (write_hls_playlist, "playlist"),
        (write_13_hour_video, "longer than 12 hours"),
        (lambda path: path.mkdir(), "folder"),
    ],
)
def test_unreadable_file_raises_an_error_that_states_the_cause(create_file, expected_message, tmp_path):
    encode_video(tmp_path / "other.mp4", make_numbered_frames(2))
    create_file(tmp_path / "a.mp4")
    with pytest.raises(MediaError, match=expected_message):
        decode_video(tmp_path / "a.mp4")


def test_oversized_video_is_rejected_before_decoding(tmp_path, monkeypatch):
    path = encode_video(tmp_path / "a.mp4", make_numbered_frames(2))
    monkeypatch.setattr(video, "MAX_PIXEL_COUNT", 351 * 352)
    with pytest.raises(MediaError, match="352 × 352 pixels, is larger than"), open_frame_source(path):
        pytest.fail("The video was opened.")
