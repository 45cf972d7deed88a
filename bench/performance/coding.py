"""The coding screens: event proposals, frame steps, an hour of video against a minute, and many stills against few."""

import time
from contextlib import closing
from pathlib import Path
from statistics import mean, median

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from aufeat.facs.codes import STARTER_CODES
from aufeat.study.library.media_files import MediaFile
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.workspace import Workspace
from bench.accuracy import event_proposals
from bench.support.large_studies import add_media_copies, add_repeated_media_file
from bench.support.large_videos import FPS, make_wide_frames
from bench.support.report import BenchmarkReport
from tests.support import media_factories, workspace_helpers
from tests.support.annotation_factories import make_label
from tests.support.browser import AppServer, CodingScreen, launch_browser, send_request

FRAME_SIZE = (1280, 720)
SEED_FRAME_COUNT = 600
EVENTS_PER_MINUTE = 5000 / 60
SMALL_STILL_COUNT = 100
LARGE_STILL_COUNT = 5000
EDIT_COUNT = 40
OPEN_COUNT = 5
START_FRAME = 100
FRAME_STEPS = [1] * 60 + [-1] * 60

TIMING_HELPERS_JS = """
const pressKey = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
const waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
const waitForVideoFrame = (video) => new Promise((resolve) => video.requestVideoFrameCallback(resolve));
const durations = [];
const recordDuration = async (action) => {
  await waitForPaint();
  const startTime = performance.now();
  await action();
  durations.push(performance.now() - startTime);
};
"""
IS_REVIEW_OPEN_JS = """() => [...document.querySelectorAll("[data-react-aria-top-layer]")].some(
  (host) => host.shadowRoot?.querySelector("aufeat-review")?.layout?.viewer.element.dataset.presentedFrame >= 0)"""
# Each of these returns the milliseconds from every key press or seek until its result is painted.
TIME_STEPS_JS = f"""async (screen, steps) => {{ {TIMING_HELPERS_JS}
  for (const step of steps) {{
    await recordDuration(() => {{
      pressKey(step > 0 ? "ArrowRight" : "ArrowLeft");
      return waitForVideoFrame(screen.layout.viewer.mediaElement).then(waitForPaint);
    }});
  }}
  return durations;
}}"""
TIME_PLAIN_VIDEO_STEPS_JS = f"""async ([url, frame, steps]) => {{ {TIMING_HELPERS_JS}
  const video = Object.assign(document.createElement("video"), {{ src: url, width: 510, preload: "auto" }});
  document.body.replaceChildren(video);
  await new Promise((resolve) => video.onloadeddata = resolve);
  for (const step of [0, ...steps]) {{
    frame += step;
    await recordDuration(() => {{
      video.currentTime = (frame + 0.5) / {FPS};
      return waitForVideoFrame(video).then(waitForPaint);
    }});
  }}
  return durations.slice(1);
}}"""
TIME_EDITS_JS = f"""async (screen, editCount) => {{ {TIMING_HELPERS_JS}
  for (let index = 0; index < editCount; index++) {{
    await recordDuration(() => {{
      pressKey("ab"[index % 2]);
      return screen.enqueueCommand(waitForPaint).then(() => screen.outbox.flushEdits());
    }});
  }}
  return durations;
}}"""


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    event_proposals.run_benchmark(report, work_directory, data_directory)
    _measure_review(report, work_directory)
    _measure_stills(report, work_directory)


def _measure_stills(report: BenchmarkReport, work_directory: Path) -> None:
    photo_path = media_factories.write_image(work_directory / "photo.png", media_factories.read_smile_frame())
    open_seconds = []
    edit_seconds = []
    with sync_playwright() as playwright:
        for still_count in SMALL_STILL_COUNT, LARGE_STILL_COUNT:
            workspace = open_workspace(work_directory / f"stills-{still_count}")
            photo = workspace_helpers.upload_and_analyze(workspace, photo_path)
            add_media_copies(workspace, photo, still_count, person_count=still_count // 50)
            with AppServer(workspace.directory) as server:
                screen = CodingScreen(launch_browser(playwright).new_page(), server).open_page("stills")
                start_time = time.perf_counter()
                screen.open_page("stills").page.locator(".score", has_text="?").first.wait_for()
                open_time = time.perf_counter()
                screen.press_keys(*["x"] * EDIT_COUNT)
                screen.wait_until_saved()
                open_seconds.append(open_time - start_time)
                edit_seconds.append((time.perf_counter() - open_time) / EDIT_COUNT)
    for action, (small_seconds, large_seconds) in ("Opening", open_seconds), ("Scoring one of", edit_seconds):
        name = f"{action} {LARGE_STILL_COUNT:,} stills, against {SMALL_STILL_COUNT}"
        report.check_at_most(name, large_seconds / small_seconds, 2, f"{large_seconds:.3f} s, {small_seconds:.3f} s")


def _measure_review(report: BenchmarkReport, work_directory: Path) -> None:
    workspace = open_workspace(work_directory / "workspace")
    seed_frames = make_wide_frames(7, FRAME_SIZE, SEED_FRAME_COUNT)
    seed_path = media_factories.write_video(work_directory / "seed.mp4", seed_frames, fps=FPS)
    seed_video = workspace_helpers.upload_and_analyze(workspace, seed_path)
    minute_video = _add_labelled_video(workspace, seed_video, repeat_count=3)
    hour_video = _add_labelled_video(workspace, seed_video, repeat_count=180)

    with AppServer(workspace.directory) as server, sync_playwright() as playwright:
        page = launch_browser(playwright).new_page(viewport={"width": 1366, "height": 768})
        streamlit_messages: list[object] = []
        page.on("websocket", lambda socket: socket.on("framesent", lambda frame: streamlit_messages.append(frame)))
        screen = CodingScreen(page, server).open_page(f"review?media={minute_video.id}")
        _measure_playback_memory(report, server, minute_video, hour_video)

        open_seconds = []
        edit_ms = []
        message_count = 0
        for media_file in hour_video, minute_video:
            open_seconds.append(median(_time_opening(screen, media_file) for _ in range(OPEN_COUNT)))
            streamlit_messages.clear()
            screen.press_keys("k")
            edit_ms.append(median(page.locator("aufeat-review").evaluate(TIME_EDITS_JS, EDIT_COUNT)))
            message_count += len(streamlit_messages)

        streamlit_messages.clear()
        screen.go_to_frame(START_FRAME)
        step_ms = mean(page.locator("aufeat-review").evaluate(TIME_STEPS_JS, FRAME_STEPS))
        message_count += len(streamlit_messages)

        page.route("**/plain", lambda route: route.fulfill(body="<!doctype html><body>", content_type="text/html"))
        page.goto(f"{server.url}/plain")
        playback_url = f"/aufeat/media/{minute_video.id}/playback"
        plain_step_ms = mean(page.evaluate(TIME_PLAIN_VIDEO_STEPS_JS, [playback_url, START_FRAME, FRAME_STEPS]))

    detail = f"{step_ms:.0f} ms, {plain_step_ms:.0f} ms"
    report.check_at_most("A frame step, against a plain <video>", step_ms / plain_step_ms, 1.5, detail)
    report.check_at_most("Messages to Streamlit during steps and edits", message_count, 0)
    detail = "{:.2f} s, {:.2f} s".format(*open_seconds)
    report.check_at_most("Opening an hour, against a minute", open_seconds[0] / open_seconds[1], 2, detail)
    detail = "{:.0f} ms, {:.0f} ms".format(*edit_ms)
    report.check_at_most("An edit until it is saved, likewise", edit_ms[0] / edit_ms[1], 2, detail)


def _add_labelled_video(workspace: Workspace, seed_video: MediaFile, repeat_count: int) -> MediaFile:
    media_file = add_repeated_media_file(workspace, seed_video, repeat_count)
    frame_count = SEED_FRAME_COUNT * repeat_count
    event_count = round(EVENTS_PER_MINUTE * frame_count / FPS / 60)
    onsets = np.linspace(0, frame_count - 30, event_count).astype(int).tolist()
    labels = [
        make_label(STARTER_CODES[index % len(STARTER_CODES)], onset, onset + 20) for index, onset in enumerate(onsets)
    ]
    workspace_helpers.add_annotations(workspace, media_file.id, *labels)
    return media_file


def _time_opening(screen: CodingScreen, media_file: MediaFile) -> float:
    start_time = time.perf_counter()
    screen.page.goto(f"{screen.server.url}/review?media={media_file.id}")
    screen.page.wait_for_function(IS_REVIEW_OPEN_JS)
    return time.perf_counter() - start_time


def _measure_playback_memory(
    report: BenchmarkReport, server: AppServer, minute_video: MediaFile, hour_video: MediaFile
) -> None:
    process = psutil.Process(server.process.pid)
    peak_bytes = []
    for media_file in minute_video, hour_video:
        samples = []
        with closing(send_request(server, f"/aufeat/media/{media_file.id}/playback")) as response:
            while response.read(1 << 20):
                samples.append(process.memory_info().rss)
        peak_bytes.append(max(samples))
    detail = ", ".join(
        f"{video.playback_path.stat().st_size / 1e6:.0f} MB file" for video in (minute_video, hour_video)
    )
    name = "Server memory while playing an hour, against a minute"
    report.check_at_most(name, peak_bytes[1] / peak_bytes[0], 1.1, detail)
