"""Compare the time from the end of an upload to the first suggestions, for an hour of video and for a minute."""

import json
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

from aufeat.study.library import media_files
from aufeat.study.maintenance.startup import open_workspace
from bench.support.large_videos import write_recording
from bench.support.report import BenchmarkReport
from tests.support.browser import AppServer, CodingScreen, launch_browser, send_request
from tests.support.waiting import wait_until

FRAME_SIZE = (640, 360)
SHORT_VIDEO_SECONDS = 64
LONG_VIDEO_SECONDS = 3600
TRIAL_COUNT = 3
ANALYSIS_TIMEOUT_SECONDS = 300


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    latencies = []
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        for duration_seconds in SHORT_VIDEO_SECONDS, LONG_VIDEO_SECONDS:
            video_path = write_recording(work_directory / f"{duration_seconds}.mp4", FRAME_SIZE, duration_seconds)
            directories = [work_directory / f"{duration_seconds}-{trial}" for trial in range(TRIAL_COUNT)]
            latencies.append(median(_measure_latency(browser, video_path, directory) for directory in directories))
    short_seconds, long_seconds = latencies
    name = "Upload to first suggestions, an hour against a minute"
    report.check_at_most(name, long_seconds / short_seconds, 1.5, f"{long_seconds:.1f} s, {short_seconds:.1f} s")


def _measure_latency(browser: Browser, video_path: Path, workspace_directory: Path) -> float:
    """Return the seconds until suggestions show. The study is new, so they include the worker's start-up."""
    workspace = open_workspace(workspace_directory)
    with AppServer(workspace_directory) as server, browser.new_page() as page, video_path.open("rb") as file:
        headers = {"Origin": server.url, "Content-Length": video_path.stat().st_size}
        media_id = json.load(send_request(server, f"/aufeat/uploads?name={video_path.name}", headers, "PUT", file))
        start_time = time.perf_counter()
        wait_until(lambda: media_files.list_codable_media_files(workspace), ANALYSIS_TIMEOUT_SECONDS)
        assert CodingScreen(page, server).open_page(f"review?media={media_id}").pending_suggestion_count
        return time.perf_counter() - start_time
