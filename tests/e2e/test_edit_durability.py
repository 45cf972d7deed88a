"""No edit is lost or saved twice, whatever happens to the server, the connection or the tab."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support import media_factories, workspace_helpers
from tests.support.browser import AppServer, CodingScreen, assert_no_logged_traceback
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID

REVIEW_PATH = f"review?media={UNLABELLED_DEMO_MEDIA_ID}"
EDITS_URL_PATTERN = "**/aufeat/edits*"
# The localStorage of a browser that ran version 0.1.0 on the demo and two images, while its edits could not be sent.
RELEASE_STORAGE_PATH = Path(__file__).with_name("fixtures") / "local_storage_0_1_0.json"


def label_next_frames(coder, frame_count):
    """Put a one-frame label on each of the next `frame_count` frames."""
    for _ in range(frame_count):
        coder.press_keys("ArrowRight", "Escape", "i", "o")
        coder.type_score("23b")


def test_killing_the_server_during_editing_loses_and_repeats_nothing(coder, server, fetch_labels, demo_workspace):
    label_next_frames(coder, 15)
    server.kill()
    label_next_frames(coder, 10)
    expect(coder.save_status).to_contain_text("waiting for the server")
    # Streamlit opens its connection dialog, which page.css hides, and makes the rest of the page inert.
    expect(coder.page.get_by_test_id("stDialog")).to_be_attached()
    label_next_frames(coder, 5)
    server.start()
    coder.wait_until_saved()
    assert fetch_labels("onset") == [(frame,) for frame in range(1, 31)]
    assert demo_workspace.fetch_value("SELECT count(*) FROM history WHERE media_id = ?", UNLABELLED_DEMO_MEDIA_ID) == 30
    coder.go_to_frame(550)


def test_pending_edits_and_the_position_survive_a_reload(coder, fetch_labels, demo_workspace):
    page = coder.page
    page.route(EDITS_URL_PATTERN, lambda route: route.abort())
    label_next_frames(coder, 3)
    expect(coder.save_status).to_contain_text("3 edits waiting")
    wait_until(lambda: demo_workspace.fetch_value("SELECT frame FROM places") == 3)
    coder.open_page("review")
    expect(coder.own_score).to_have_text("23B")
    assert coder.frame == 3
    assert fetch_labels("onset") == []
    page.unroute(EDITS_URL_PATTERN)
    coder.wait_until_saved()
    assert fetch_labels("onset") == [(1,), (2,), (3,)]


def test_an_edit_whose_response_is_lost_is_saved_once(coder, fetch_labels):
    def drop_response(route):
        route.fetch()
        route.abort()

    coder.page.route(EDITS_URL_PATTERN, drop_response, times=2)
    label_next_frames(coder, 1)
    coder.wait_until_saved()
    assert fetch_labels("onset") == [(1,)]


def test_a_second_tab_shows_edits_and_a_conflict_is_reported_not_overwritten(coder, server, new_page, fetch_labels):
    second_tab = CodingScreen(coder.page.context.new_page(), server).open_page(REVIEW_PATH)
    second_tab.go_to_frame(1)
    label_next_frames(coder, 1)
    expect(second_tab.own_score).to_have_text("23B")
    second_tab.page.close()
    coder.wait_until_saved()

    other_browser = CodingScreen(new_page(), server).open_page(REVIEW_PATH)
    other_browser.go_to_frame(1)
    other_browser.type_score("23e")
    other_browser.wait_until_saved()

    coder.press_keys("c")
    coder.page.get_by_role("button", name="1 edit not saved").click()
    expect(coder.page.get_by_role("dialog")).to_contain_text("Set 23C, frame 1. It was changed in another tab")
    expect(coder.own_score).to_have_text("23E")
    assert fetch_labels("intensity") == [(5,)]


def test_edits_stored_by_release_0_1_0_are_displayed_and_saved(
    page, demo_workspace, fetch_labels, fetch_intervals, tmp_path
):
    for name, rgb in ("a.png", media_factories.read_smile_frame()), ("b.png", media_factories.read_demo_frame(1)):
        workspace_helpers.upload_and_analyze(demo_workspace, media_factories.write_image(tmp_path / name, rgb))
    fixture = json.loads(RELEASE_STORAGE_PATH.read_text(encoding="utf-8"))
    stored_items = {
        key.replace(fixture["workspace_id"], demo_workspace.id): value
        for key, value in fixture["local_storage"].items()
    }
    with AppServer(demo_workspace.directory) as server:
        page.goto(f"{server.url}/_stcore/health")
        page.evaluate("(items) => { Object.assign(localStorage, items); }", stored_items)
        page.route(EDITS_URL_PATTERN, lambda route: route.abort())
        coder = CodingScreen(page, server).open_page(REVIEW_PATH)
        expect(coder.save_status).to_contain_text("7 edits waiting")
        coder.go_to_frame(20)
        expect(coder.own_score).to_contain_text("L23C")

        page.unroute(EDITS_URL_PATTERN)
        coder.open_page("stills")
        expect(page.locator(".card[aria-current=true]")).to_contain_text("b.png")
        page.get_by_role("button", name="1 edit not saved").click()
        expect(page.get_by_role("dialog")).to_contain_text("Scored 20A, frame 400. It was changed in another tab")
        page.get_by_role("button", name="I have seen them").click()
        coder.wait_until_saved()
    assert_no_logged_traceback(demo_workspace)
    label_columns = ("media_id", "code", "prefix", "intensity", "onset", "offset", "origin", "model", "unsure", "note")
    assert fetch_labels(*label_columns) == [
        (7, "AU23", "L", 3, 10, 30, "drawn", None, 1, "a hand passes"),
        (7, "AU14", "", 3, 15, 30, "accepted", 0, 0, ""),
        (8, "AU06", "", 2, 0, 0, "drawn", None, 0, ""),
        (8, "AU12", "", 3, 0, 0, "drawn", None, 0, ""),
    ]
    assert fetch_intervals("media_id", "kind", "first", "last", "floor", "picked") == [
        (7, "reviewed", 0, 2, 2, 0),
        (7, "rejected", 17, 23, 2, 0),
        (8, "reviewed", 0, 0, 2, 0),
    ]
