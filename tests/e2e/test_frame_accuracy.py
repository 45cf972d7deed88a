"""A frame number means the same image to the decoder, the browser and the database, and audio stays in sync."""

import random
from fractions import Fraction

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from aufeat.media.source import open_frame_source
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.workspace import Workspace
from tests.support import media_factories, workspace_helpers
from tests.support.browser import AppServer, CodingScreen
from tests.support.waiting import wait_until

FRAME_COUNT = 150
SEEK_COUNT = 250
TIMESTAMPS_BY_NAME = {
    "29.97": np.arange(FRAME_COUNT) * 1001 / 30000,
    "120": np.arange(FRAME_COUNT) / 120,
    "variable": np.cumsum(np.random.default_rng(0).choice([0.008, 0.033, 0.05, 0.2], FRAME_COUNT)),
    "late start": 7.3 + np.arange(FRAME_COUNT) / 25,
}
FRAME_DELTA_BY_KEY = {
    "ArrowRight": 1,
    "ArrowLeft": -1,
    "Shift+ArrowRight": 10,
    "Shift+ArrowLeft": -10,
    "Home": -FRAME_COUNT,
    "End": FRAME_COUNT,
}
KEY_WEIGHTS = [10, 10, 4, 4, 1, 1]
TYPED_SEEK_PROBABILITY = 0.15


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server whose videos show each frame's number, one for each entry of TIMESTAMPS_BY_NAME."""
    workspace = open_workspace(tmp_path_factory.mktemp("numbered"))
    image = media_factories.read_demo_frame(1)
    frames = [media_factories.stamp_frame_number(image, frame) for frame in range(FRAME_COUNT)]
    for name, timestamps in TIMESTAMPS_BY_NAME.items():
        video_path = media_factories.write_video(workspace.directory / f"{name}.mp4", frames, timestamps)
        workspace_helpers.upload_and_analyze(workspace, video_path)
    with AppServer(workspace.directory) as app_server:
        yield app_server


def assert_decoded_frames_match(video_path, timestamps):
    stamped_numbers = []
    decoded_seconds = []
    with open_frame_source(video_path) as source:
        for frame in source.iter_frames():
            stamped_numbers.append(media_factories.read_frame_number(frame.to_rgb()))
            decoded_seconds.append(frame.time_seconds)
    assert stamped_numbers == list(range(FRAME_COUNT))
    assert decoded_seconds == pytest.approx(timestamps - timestamps[0], abs=1e-4)


def seek_randomly(coder, rng, frame):
    """Type a frame number, or press navigation keys without waiting between them. Return the expected frame."""
    if rng.random() < TYPED_SEEK_PROBABILITY:
        frame = rng.randrange(FRAME_COUNT)
        coder.frame_input.fill(str(frame))
        coder.press_keys("Enter")
        return frame
    for key in rng.choices(list(FRAME_DELTA_BY_KEY), KEY_WEIGHTS, k=rng.choice([1, 1, 1, 3])):
        coder.press_keys(key)
        frame = min(max(frame + FRAME_DELTA_BY_KEY[key], 0), FRAME_COUNT - 1)
    return frame


@pytest.mark.parametrize(("media_id", "name"), list(enumerate(TIMESTAMPS_BY_NAME, 1)))
def test_frame_numbers_agree_between_decoder_screen_and_database(page, server, media_id, name):
    assert_decoded_frames_match(server.workspace_directory / f"{name}.mp4", TIMESTAMPS_BY_NAME[name])

    coder = CodingScreen(page, server).open_page(f"review?media={media_id}")
    rng = random.Random(media_id)
    expected_frame = 0
    for _ in range(SEEK_COUNT):
        expected_frame = seek_randomly(coder, rng, expected_frame)
        assert coder.read_stamped_frame_number(expected_frame) == expected_frame

    # Playback stops either on a pause or, in a short video, at its end. Space after the end would restart it.
    coder.press_keys("Home", "Space")
    expect(coder.frame_input).not_to_have_value("0")
    if page.locator("video").evaluate("(video) => video.duration - video.currentTime > 1.5"):
        coder.press_keys("Space")
    expect(page.locator(".play")).to_have_text("Play")
    stamped_number = coder.read_stamped_frame_number()
    assert coder.frame == stamped_number
    coder.press_keys("i", "o")
    coder.type_score("23")
    coder.wait_until_saved()
    workspace = Workspace(server.workspace_directory)
    assert workspace.fetch_value("SELECT onset FROM labels WHERE media_id = ?", media_id) == stamped_number


def write_video_with_tone(path):
    """Write two seconds of video whose timestamps start at 3 s, with a tone in the last second."""
    sample_rate = 48000
    fps = 10
    start_seconds = 3
    samples = np.sin(np.arange(2 * sample_rate) / 10)
    samples[:sample_rate] = 0
    audio_frame = av.AudioFrame.from_ndarray((samples[None] * 9000).astype(np.int16), layout="mono")
    audio_frame.sample_rate = sample_rate
    audio_frame.pts = start_seconds * sample_rate
    audio_frame.time_base = Fraction(1, sample_rate)
    image = media_factories.read_demo_frame(1)
    with av.open(path, "w") as container:
        video_stream = container.add_stream("ffv1", fps, width=image.shape[1], height=image.shape[0])
        audio_stream = container.add_stream("pcm_s16le", sample_rate, layout="mono")
        for frame in range(2 * fps):
            video_frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            video_frame.pts = start_seconds * fps + frame
            video_frame.time_base = Fraction(1, fps)
            container.mux(video_stream.encode(video_frame))
        container.mux([*audio_stream.encode(audio_frame), *audio_stream.encode(), *video_stream.encode()])
    return path


def test_audio_is_played_in_sync_with_the_video(page, workspace, tmp_path):
    media_file = workspace_helpers.upload_and_analyze(workspace, write_video_with_tone(tmp_path / "tone.mkv"))
    with av.open(media_file.playback_path) as container:
        tone_start_seconds = next(
            frame.time for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.05
        )
    assert tone_start_seconds == pytest.approx(1, abs=0.04)
    with AppServer(workspace.directory) as server:
        CodingScreen(page, server).open_page().press_keys("Space")
        is_audio_playing = "(video) => !video.muted && video.currentTime > 0 && video.webkitAudioDecodedByteCount > 0"
        wait_until(lambda: page.locator("video").evaluate(is_audio_playing))
