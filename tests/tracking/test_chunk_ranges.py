"""Tracking a file as separate chunk ranges gives the same result as tracking it sequentially.

The tracker is replaced by a stub that stores a checksum of each frame in its row.
"""

import math
import os
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest

from aufeat.batch import partitioning
from aufeat.features.rows import FeatureRows
from aufeat.media.image_sequence import make_sequence_path
from aufeat.media.source import build_seek_table
from aufeat.tracking import feature_extraction, pipeline
from aufeat.tracking.chunk_metadata import get_metadata_path, load_verified_chunks
from aufeat.tracking.pipeline import ChunkRange, track_chunk_range, track_file
from aufeat.tracking.tracks import get_chunk_path
from tests.support.media_factories import read_demo_frames, write_image
from tests.support.video_encoding import encode_video

pytestmark = pytest.mark.slow

FRAMES_PER_CHUNK = 15
FRAME_COUNT = 70
SHORT_GOP = {"g": "14"}
OPEN_GOP = {"x264-params": "keyint=14:scenecut=0:open-gop=1:bframes=3:b-adapt=0"}
HEVC_OPEN_GOP = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=14:min-keyint=1:open-gop=1:pools=none"}
MJPEG = {"codec": "mjpeg", "pixel_format": "yuvj420p"}
VARIABLE_TIMESTAMPS = np.cumsum(np.random.default_rng(0).integers(1, 9, FRAME_COUNT)).tolist()
SEEKABLE_ENCODINGS = {
    "b-frames.mp4": {"options": SHORT_GOP},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop.mkv": {"options": OPEN_GOP},
    "open-gop.mts": {"options": OPEN_GOP, "container_format": "mpegts"},
    "hevc.mp4": {"codec": "libx265", "options": HEVC_OPEN_GOP},
    "variable-rate.mp4": {"options": SHORT_GOP, "timestamps": VARIABLE_TIMESTAMPS},
    "variable-rate.webm": {"codec": "libvpx", "options": SHORT_GOP, "timestamps": VARIABLE_TIMESTAMPS},
    "trimmed.mp4": {"options": SHORT_GOP, "timestamps": range(-5, FRAME_COUNT - 5)},
    "start-offset.mkv": {"options": SHORT_GOP, "timestamps": range(250, 250 + FRAME_COUNT)},
    "h264.avi": {"options": SHORT_GOP},
    "xvid.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mjpeg.avi": MJPEG,
    "a.flv": {"codec": "flv"},
    "a.wmv": {"codec": "wmv2"},
    "mpeg1.mpg": {"codec": "mpeg1video", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "live.webm": {"codec": "libvpx", "options": SHORT_GOP, "container_options": {"live": "1"}},
}
ENCODINGS = {
    **SEEKABLE_ENCODINGS,
    "a.gif": {"codec": "gif", "pixel_format": "rgb8"},
    "one-keyframe.mp4": {"options": {"x264-params": "scenecut=0"}},
    "intra-refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=14"}},
}


def extract_checksum_rows(frames, tracker_version):
    checksums = {frame_index: zlib.crc32(frame.to_rgb().tobytes()) for frame_index, frame in frames}
    rows = FeatureRows.create_zeros(len(checksums))
    rows.frame_indices[:] = list(checksums)
    rows.patch_colours[:] = 1
    rows.landmarks[:, 0] = [divmod(checksum, 2**16) for checksum in checksums.values()]
    return rows


@pytest.fixture(autouse=True)
def stub_tracker(monkeypatch):
    monkeypatch.setattr(feature_extraction, "extract_chunk_rows", extract_checksum_rows)
    monkeypatch.setattr(pipeline, "FRAMES_PER_CHUNK", FRAMES_PER_CHUNK)
    monkeypatch.setattr(partitioning, "FRAMES_PER_CHUNK", FRAMES_PER_CHUNK)


@pytest.fixture(scope="module")
def frames():
    demo_frames = read_demo_frames(1, 0, FRAME_COUNT)
    return [np.roll(cv2.resize(rgb, (64, 64)), index, 1) for index, rgb in enumerate(demo_frames)]


def track_and_summarize(path, arrays_directory):
    media_tracks = track_file(path, arrays_directory, durable=False)
    chunk_count = math.ceil(len(media_tracks.times) / FRAMES_PER_CHUNK)
    checksums = [zlib.crc32(media_tracks.load_chunk(index).records.tobytes()) for index in range(chunk_count)]
    return media_tracks.times.tolist(), media_tracks.decode_error, media_tracks.segments, checksums


def compare_with_sequential_tracking(path, tmp_path, chunk_ranges=None):
    """Track `chunk_ranges` in reverse order, and assert that the result equals that of sequential tracking.

    Return whether seeking succeeded: the last chunk was reached by a seek, and every chunk was verified.
    """
    arrays_directory = tmp_path / "ranges"
    if chunk_ranges is None:
        [chunk_ranges] = partitioning.split_into_chunk_ranges([build_seek_table(path)], [arrays_directory], 2)
    assert len(chunk_ranges) > 1
    for chunk_range in reversed(chunk_ranges):
        track_chunk_range(path, arrays_directory, chunk_range, durable=False)
    last_verified = load_verified_chunks(arrays_directory)[-1]
    assert track_and_summarize(path, arrays_directory) == track_and_summarize(path, tmp_path / "sequential")
    return last_verified.is_last_chunk and bool(last_verified.seek_checksum)


@pytest.mark.parametrize("filename", ENCODINGS)
def test_chunk_ranges_of_a_video_match_sequential_tracking(filename, frames, tmp_path):
    path = encode_video(tmp_path / filename, frames, **ENCODINGS[filename])
    has_seek_succeeded = compare_with_sequential_tracking(path, tmp_path)
    if filename in SEEKABLE_ENCODINGS:
        assert has_seek_succeeded


@pytest.mark.parametrize("filename", ["b-frames.mp4", "open-gop.mts", "xvid.avi", "mpeg2.mpg"])
@pytest.mark.parametrize("corruption", ["overwritten", "truncated", "concatenated"])
def test_chunk_ranges_of_a_corrupt_video_match_sequential_tracking(filename, corruption, frames, tmp_path):
    container_options = {"movflags": "+faststart"} if filename.endswith("mp4") else None
    path = encode_video(tmp_path / filename, frames, container_options=container_options, **ENCODINGS[filename])
    content = path.read_bytes()
    offset = len(content) * 3 // 5
    corrupt_contents = {
        "overwritten": content[:offset] + np.random.default_rng(0).bytes(2000) + content[offset + 2000 :],
        "truncated": content[:offset],
        "concatenated": content * 2,
    }
    path.write_bytes(corrupt_contents[corruption])
    compare_with_sequential_tracking(path, tmp_path)


@pytest.mark.parametrize("corrupt_index", [None, 0, 50])
def test_chunk_ranges_of_an_image_sequence_match_sequential_tracking(corrupt_index, frames, tmp_path):
    for index, rgb in enumerate(frames):
        image_path = write_image(tmp_path / "take" / f"{index + index // 30}.bmp", rgb)
        if index == corrupt_index:
            image_path.write_text("corrupt")
    has_seek_succeeded = compare_with_sequential_tracking(make_sequence_path(tmp_path / "take", 25), tmp_path)
    assert has_seek_succeeded == (corrupt_index is None)


@pytest.mark.parametrize(("index_error", "pts_error"), [(1, 0), (-1, 0), (0, 7)])
def test_wrong_seek_point_is_detected_even_if_all_frames_are_identical(index_error, pts_error, frames, tmp_path):
    path = encode_video(tmp_path / "static.avi", frames[:1] * FRAME_COUNT, **MJPEG)
    point = build_seek_table(path).seek_points[40]
    wrong_point = replace(point, frame_index=point.frame_index + index_error, pts=point.pts + pts_error)
    assert not compare_with_sequential_tracking(path, tmp_path, [ChunkRange(0, 3), ChunkRange(3, None, wrong_point)])


def test_previously_stored_chunk_does_not_verify_a_wrong_seek(frames, tmp_path):
    path = encode_video(tmp_path / "a.avi", frames, **MJPEG)
    wrong_point = replace(build_seek_table(path).seek_points[20], frame_index=20)
    assert not compare_with_sequential_tracking(path, tmp_path, [ChunkRange(2, None, wrong_point), ChunkRange(0, 3)])


@pytest.mark.parametrize("get_path", [get_chunk_path, get_metadata_path])
@pytest.mark.parametrize("remaining_bytes", [0, 200])
def test_chunk_with_a_truncated_file_is_tracked_again(get_path, remaining_bytes, frames, tmp_path):
    path = encode_video(tmp_path / "a.avi", frames, **MJPEG)
    track_chunk_range(path, tmp_path, ChunkRange())
    os.truncate(get_path(tmp_path, 1), remaining_bytes)
    assert track_and_summarize(path, tmp_path) == track_and_summarize(path, tmp_path / "sequential")


def test_chunk_ranges_cover_only_missing_chunks(frames, tmp_path):
    path = encode_video(tmp_path / "a.mp4", frames, options=SHORT_GOP)
    track_chunk_range(path, tmp_path, ChunkRange(0, 3))
    [chunk_ranges] = partitioning.split_into_chunk_ranges([build_seek_table(path)], [tmp_path], worker_count=2)
    bounds = [(chunk_range.first_chunk, chunk_range.stop_chunk) for chunk_range in chunk_ranges]
    assert bounds == [(3, 4), (4, None)]


def test_only_very_large_files_and_the_last_files_of_a_batch_are_split():
    assert partitioning.select_files_to_split([900, *[10] * 6], 2) == [True, False, False, False, True, True, True]
    assert partitioning.select_files_to_split([900, 10], 1) == [False, False]
