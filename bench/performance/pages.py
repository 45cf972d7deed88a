"""Compare opening the Library, Reliability and Results pages of a large study and of a small one."""

import statistics
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from aufeat.facs.codes import STARTER_CODES
from aufeat.facs.events import Label
from aufeat.study.agreement import agreement_counts
from aufeat.study.agreement.agreement_counts import ComparisonTarget
from aufeat.study.importing import demo
from aufeat.study.library import media_files
from aufeat.study.library.conditions import set_condition
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors.thresholds import set_threshold
from aufeat.study.reporting import results
from aufeat.study.storage.workspace import Workspace
from bench.support.large_studies import add_media_copies
from bench.support.report import BenchmarkReport
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.browser import AppServer, launch_browser

SMALL_VIDEO_COUNT = 20
LARGE_VIDEO_COUNT = 2000
EVENTS_PER_VIDEO = 100
VIDEOS_PER_PERSON = 4
DOUBLE_CODING_INTERVAL = 5
# A video is divided into slots, each of which holds at most one event of a code, so that no labels overlap.
SLOTS_PER_CODE = 10
SLOT_FRAMES = 60
# Each page's URL path, and a selector for the element that it draws last.
PAGES = {
    "Library": ("", "[class*=st-key-media-file-] >> nth=19"),
    "Reliability": ("reliability", ".st-key-download-reliability"),
    "Results": ("results", "text=Minutes are those in which"),
}
VISIT_COUNT = 5


def run_benchmark(report: BenchmarkReport, work_directory: Path, data_directory: Path | None) -> None:
    seconds = {}
    with sync_playwright() as playwright:
        page = launch_browser(playwright).new_page()
        for video_count in SMALL_VIDEO_COUNT, LARGE_VIDEO_COUNT:
            workspace = _create_study(work_directory / str(video_count), video_count)
            _measure_counting(report, workspace, video_count)
            with AppServer(workspace.directory) as server:
                for name, (url_path, selector) in PAGES.items():
                    url = f"{server.url}/{url_path}"
                    visit_seconds = [_time_visit(workspace, page, url, selector) for _ in range(VISIT_COUNT)]
                    seconds[name, video_count] = statistics.median(visit_seconds)
    for name in PAGES:
        small_seconds = seconds[name, SMALL_VIDEO_COUNT]
        large_seconds = seconds[name, LARGE_VIDEO_COUNT]
        title = f"{name}, {LARGE_VIDEO_COUNT} videos against {SMALL_VIDEO_COUNT}"
        report.check_at_most(title, large_seconds / small_seconds, 3, f"{large_seconds:.2f} s, {small_seconds:.2f} s")


def _measure_counting(report: BenchmarkReport, workspace: Workspace, video_count: int) -> None:
    """Time the first computation of the counts. No scores are cached, since each copy has a new neutral face."""

    def time_counts(title: str, targets: Iterable[ComparisonTarget], include_results: bool = True) -> None:
        start_time = time.process_time()
        agreement_counts.load_agreement_counts(workspace, targets=targets)
        if include_results:
            results.compute_results(workspace)
        milliseconds = 1000 * (time.process_time() - start_time)
        report.print_value(f"{video_count} videos, {title}, CPU ms a video", milliseconds / video_count)

    time_counts("first count of agreement between coders", [ComparisonTarget.CODERS], include_results=False)
    time_counts("first count of the rest", ComparisonTarget)
    set_threshold(workspace, "AU12", 0.3)
    time_counts("count after a new threshold", ComparisonTarget)


def _time_visit(workspace: Workspace, page: Page, url: str, selector: str) -> float:
    """Return the seconds until `selector` appears. An edit comes first, as it would while coders work."""
    workspace_helpers.add_annotations(workspace, 1, make_coverage_interval(0, 9))
    start_time = time.perf_counter()
    page.goto(url)
    page.locator(selector).wait_for()
    return time.perf_counter() - start_time


def _create_study(workspace_directory: Path, video_count: int) -> Workspace:
    workspace = open_workspace(workspace_directory)
    rng = np.random.default_rng(0)
    original = workspace_helpers.upload_and_analyze(workspace, demo.DEMO_DIRECTORY / "avatar-7.mp4", "P0")
    add_media_copies(workspace, original, video_count - 1, video_count // VIDEOS_PER_PERSON)
    with workspace.transaction():
        for index, media_file in enumerate(media_files.list_analyzed_media_files(workspace)):
            set_condition(workspace, [media_file.id], f"Condition {index // (video_count // 2)}")
            slots = rng.choice(len(STARTER_CODES) * SLOTS_PER_CODE, EVENTS_PER_VIDEO, replace=False).tolist()
            coder_names = ["Coder A"] if index % DOUBLE_CODING_INTERVAL else ["Coder A", "Coder B"]
            for coder_name in coder_names:
                labels = [_make_slot_label(slot, rng) for slot in slots]
                interval = make_coverage_interval(0, demo.DEMO_FRAME_COUNT - 1)
                workspace_helpers.add_annotations(workspace, media_file.id, *labels, interval, coder_name=coder_name)
    return workspace


def _make_slot_label(slot: int, rng: np.random.Generator) -> Label:
    code_index, time_index = divmod(slot, SLOTS_PER_CODE)
    onset = time_index * SLOT_FRAMES + int(rng.integers(20))
    return make_label(STARTER_CODES[code_index], onset, onset + 30)
