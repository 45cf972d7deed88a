"""The Review and Stills screens, driven by keyboard and mouse."""

import re
import sqlite3
from contextlib import closing
from itertools import cycle, pairwise

import pytest
from playwright.sync_api import expect

from aufeat.facs import notation
from aufeat.facs.codes import FACS_CODES, PREFIXES
from aufeat.formats import loading
from aufeat.study.annotations import face_reassignment
from aufeat.study.importing import imports, planning
from aufeat.study.library import coding_scheme
from aufeat.study.storage.paths import DATABASE_FILENAME
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.workspace import Workspace
from tests.support import media_factories, workspace_helpers
from tests.support.annotation_factories import make_label
from tests.support.browser import (
    VIEWPORT,
    AppServer,
    CodingScreen,
    assert_no_logged_traceback,
    create_monitored_context,
    send_request,
)
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID

FRAME_COLUMNS = ("onset", "apex_start", "apex_end", "offset")
FORWARD_TEN = "Shift+ArrowRight"
BACK_TEN = "Shift+ArrowLeft"
STARTER_MODEL_ID = 0
OPENFACE_MODEL_ID = -1


# Starting a server and loading Streamlit take longer than most of these tests, so they share a server and a tab.
@pytest.fixture(scope="module")
def server(analyzed_demo, tmp_path_factory):
    workspace = workspace_helpers.copy_workspace(analyzed_demo, tmp_path_factory.mktemp("coding") / "demo")
    with AppServer(workspace.directory) as app_server:
        yield app_server
    assert_no_logged_traceback(workspace)


@pytest.fixture(scope="module")
def browser_errors():
    return []


@pytest.fixture(scope="module")
def shared_page(browser, browser_errors):
    with create_monitored_context(browser, browser_errors) as context:
        yield context.new_page()


@pytest.fixture(autouse=True)
def demo_workspace(server, analyzed_demo):
    """The shared server's workspace, with its database reset to the analyzed demo's."""
    workspace = Workspace(server.workspace_directory)
    original_uri = f"{(analyzed_demo / DATABASE_FILENAME).as_uri()}?immutable=1"
    with (
        closing(sqlite3.connect(original_uri, uri=True)) as original,
        closing(sqlite3.connect(workspace.directory / DATABASE_FILENAME)) as destination,
    ):
        original.backup(destination)
    return workspace


@pytest.fixture
def page(shared_page, browser_errors, server):
    browser_errors.clear()
    shared_page.set_viewport_size(VIEWPORT)
    shared_page.emulate_media(color_scheme="light")
    yield shared_page
    # Leaving the screen sends its resume position, which must arrive before the next test resets the database.
    shared_page.goto(f"{server.url}/_stcore/health")
    shared_page.evaluate("localStorage.clear(); sessionStorage.clear()")
    shared_page.context.clear_cookies()
    assert send_request(server, "/aufeat/study").status == 200
    assert browser_errors == []


@pytest.fixture
def still_ids(demo_workspace, tmp_path):
    """The media ids of four analyzed images: a.png shows a smile, and b1.png to b3.png show neutral faces."""
    images = {"a.png": media_factories.read_smile_frame()}
    images |= {f"b{clip_number}.png": media_factories.read_demo_frame(clip_number) for clip_number in (1, 2, 3)}
    media_ids = [
        workspace_helpers.upload_media_file(demo_workspace, media_factories.write_image(tmp_path / name, rgb))
        for name, rgb in images.items()
    ]
    workspace_helpers.run_queued_jobs(demo_workspace)
    # The server's own worker may have claimed one of the jobs.
    wait_until(lambda: job_table.count_analysis_jobs_by_state(demo_workspace).keys() == {job_table.JobState.DONE})
    return media_ids


def test_an_entire_video_is_coded_from_the_keyboard(coder, fetch_labels, fetch_intervals):
    initial_count = coder.pending_suggestion_count
    coder.press_keys("Enter", "Enter", "x", "a", "Enter")
    coder.wait_until_saved()
    assert sorted(fetch_labels("origin")) == [("accepted",), ("edited",)]
    assert fetch_intervals("kind") == [("rejected",)]
    assert coder.pending_suggestion_count == initial_count - 3

    coder.press_keys("Control+z", "Control+z", "Control+Shift+z")
    assert coder.pending_suggestion_count == initial_count - 2

    coder.press_keys("Shift+V")
    expect(coder.message).to_contain_text(f"{initial_count - 2} undecided suggestions")
    coder.press_keys(*["Enter"] * (initial_count + 1), "Shift+V")
    coder.wait_until_saved()
    assert coder.pending_suggestion_count == 0
    assert len(fetch_labels("id")) == initial_count - 1
    assert ("reviewed", 0, 599) in fetch_intervals("kind", "first", "last")

    coder.press_keys("Home", "Escape", "k")
    first_event_frame = coder.frame
    coder.press_keys("k", "k", "k", "j", "j", "j")
    assert coder.frame == first_event_frame


def test_a_label_is_resized_annotated_split_and_merged_from_the_keyboard(coder, fetch_labels):
    coder.press_keys(FORWARD_TEN, "i", FORWARD_TEN, FORWARD_TEN, "o")
    coder.type_score("L23c")
    coder.press_keys("ArrowRight", "o", BACK_TEN, "p", "ArrowRight", "Shift+P", "d", "q", "t")
    coder.page.keyboard.type("=SUM(A1) <b>\n")
    coder.wait_until_saved()
    assert fetch_labels("code", "prefix", *FRAME_COLUMNS, "intensity", "unsure", "note") == [
        ("AU23", "L", 10, 21, 22, 31, 4, 1, "=SUM(A1) <b>")
    ]

    coder.press_keys("ArrowRight", "ArrowRight", "s")
    coder.wait_until_saved()
    assert fetch_labels(*FRAME_COLUMNS) == [(10, 21, 22, 23), (24, 24, 24, 31)]

    coder.press_keys("f", "j", "m", "d")
    coder.wait_until_saved()
    assert fetch_labels(*FRAME_COLUMNS, "intensity") == [(10, 21, 22, 31, None)]

    coder.press_keys("x", "Home", "i", FORWARD_TEN, "o", "u")
    coder.wait_until_saved()
    assert fetch_labels("code", "onset", "offset") == [("AU74", 0, 10)]


def test_splitting_an_imported_label_preserves_per_frame_intensities(page, server, demo_workspace, fetch_labels):
    intensity_runs = ((10, 19, 4), (20, 30, 2))
    label = make_label("AU23", 10, 30, 4, apex_start=10, apex_end=19, origin="imported", intensity_runs=intensity_runs)
    workspace_helpers.add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, label)
    coder = CodingScreen(page, server).open_page(f"review?media={UNLABELLED_DEMO_MEDIA_ID}")
    page.mouse.click(*coder.get_lane_coordinates("AU23", 20))
    coder.go_to_frame(25)
    coder.press_keys("s")
    coder.wait_until_saved()
    stored_runs = "[[10, 19, 4], [20, 30, 2]]"
    assert fetch_labels("onset", "offset", "intensity", "levels") == [
        (10, 24, 4, stored_runs),
        (25, 30, 2, stored_runs),
    ]


def test_rapid_key_presses_are_applied_in_order(coder, fetch_labels):
    for _ in range(8):
        coder.press_keys(FORWARD_TEN, FORWARD_TEN, FORWARD_TEN, *["ArrowRight"] * 40)
        coder.type_score("4b+R12c")
        coder.press_keys("e")
    coder.wait_until_saved()
    assert coder.frame == 560
    assert sorted(fetch_labels("code", "intensity")) == [("AU04", 2)] * 8 + [("AU12", 5)] * 8
    spans = fetch_labels("onset", "offset")
    for scored_frame in range(70, 561, 70):
        assert any(onset <= scored_frame <= offset for onset, offset in spans)


def test_a_score_at_the_apex_gets_proposed_boundaries_even_for_codes_without_a_model(page, server, demo_workspace):
    media_id, smile = media_factories.find_strongest_smile()
    coding_scheme.add_custom_code(demo_workspace, "grin")
    coder = CodingScreen(page, server).open_page(f"review?media={media_id}")
    coder.go_to_frame((smile["apex_start"] + smile["apex_end"]) // 2)
    coder.type_score("/12d + grin b + 13")
    coder.wait_until_saved()
    rows = demo_workspace.fetch_rows("SELECT * FROM labels WHERE origin != 'imported'")
    assert {row["code"] for row in rows} == {"AU12", "AU13", "grin"}
    for row in rows:
        assert (row["onset"], row["offset"]) == pytest.approx((smile["onset"], smile["offset"]), abs=4)


def test_the_browser_parses_every_facs_code_as_the_server_does(coder):
    scores = [
        f" {prefix.lower()}{code.removeprefix('AU')} {intensity_letter}, AU 6;0"
        for code, prefix, intensity_letter in zip(FACS_CODES, cycle(["", *PREFIXES]), cycle([*"abcde", ""]))
    ]
    parsed_scores = coder.page.locator("aufeat-review").evaluate(
        "(screen, scores) => scores.map((score) => screen.notation.parseScore(score))", scores
    )
    for score, parsed_terms in zip(scores, parsed_scores, strict=True):
        terms = [notation.ScoreTerm(term["code"], term["prefix"], term["intensity"]) for term in parsed_terms]
        assert terms == notation.parse_score(score)


def test_an_invalid_score_is_refused_and_exclusive_codes_only_warn(coder, fetch_labels):
    coder.type_score("12f")
    expect(coder.message).to_contain_text("“12f” is not a code")
    coder.press_keys("Escape", "i", "o")
    coder.type_score("24+25")
    expect(coder.message).to_contain_text("exclude each other")
    expect(coder.page.locator(".reminder")).to_contain_text("gap between the lips")
    coder.wait_until_saved()
    assert fetch_labels("code") == [("AU24",), ("AU25",)]


def test_the_mouse_draws_resizes_zooms_and_marks_as_reviewed(coder, fetch_labels, fetch_intervals):
    def measure_ten_frames():
        return coder.get_lane_coordinates("AU23", 60)[0] - coder.get_lane_coordinates("AU23", 50)[0]

    coder.press_keys("+", "+", "i", "o")
    coder.type_score("23")
    coder.drag_in_lane("AU23", 20, 60)
    coder.drag_in_lane("AU23", 60, 70, lane_fraction=0.8)
    coder.drag_in_lane("AU23", 40, 30, lane_fraction=0.2)
    coder.drag_in_lane("AU23", 20, 0, lane_fraction=0.8)
    coder.wait_until_saved()
    assert fetch_labels(*FRAME_COLUMNS)[1] == (1, 30, 40, 70)

    initial_width = measure_ten_frames()
    coder.page.mouse.wheel(0, 300)
    wait_until(lambda: measure_ten_frames() < initial_width / 2)

    # The clip has no suggestion on these frames, so the drag alone must save the interval.
    coder.drag_in_lane("", 1, 3)
    coder.wait_until_saved()
    assert fetch_intervals("kind", "first", "last") == [("reviewed", 1, 3)]


@pytest.mark.parametrize(("width", "height", "theme"), [(1366, 768, "light"), (1920, 1080, "dark")])
def test_the_screen_fills_the_window_without_scrolling(coder, width, height, theme):
    page = coder.page
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=theme)
    coder.open_page()
    for selector in ".viewer", ".timeline", ".scores", ".message", ".lane-header:last-child":
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert page.get_by_test_id("stMain").evaluate("(main) => main.scrollHeight <= main.clientHeight")
    assert page.locator(".viewer").bounding_box()["height"] > 0.5 * height
    assert page.locator(".timeline").bounding_box()["width"] > 0.55 * width
    text_colour = page.locator(".timeline").evaluate("(timeline) => getComputedStyle(timeline).color")
    is_text_light = int(re.findall(r"\d+", text_colour)[0]) > 128
    assert is_text_light == (theme == "dark")


def test_view_options_change_brightness_speed_and_framing_and_show_the_neutral_face(coder):
    page = coder.page
    video = page.locator("video")
    coder.press_keys("y", ",", ",", ",", ",")
    expect(video).to_have_css("filter", "brightness(1.5)")
    expect(video).to_have_js_property("playbackRate", 0.1)
    coder.press_keys(*"......")
    expect(video).to_have_js_property("playbackRate", 2)

    # Framing has no effect until the landmarks have arrived.
    page.wait_for_function(
        "(screen) => screen.layout.faceData.getLandmarks(0)", arg=page.locator("aufeat-review").element_handle()
    )
    coder.wait_for_presented_frame(0)
    transforms = set()
    for _ in range(3):
        coder.press_keys("z")
        coder.wait_until_idle()
        transforms.add(video.evaluate("(video) => video.style.transform"))
    assert len(transforms) == 3

    page.keyboard.down("n")
    expect(page.locator(".neutral img")).to_be_visible()
    page.keyboard.up("n")
    expect(page.locator(".neutral")).to_be_hidden()

    coder.press_keys("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Hold to see this person's neutral face")


def test_a_loop_repeats_the_marked_span(coder):
    coder.go_to_frame(100)
    coder.press_keys("i", FORWARD_TEN, "o", "g")
    sampled_frames = []

    def has_restarted_twice():
        sampled_frames.append(coder.frame)
        return sum(later < earlier - 5 for earlier, later in pairwise(sampled_frames)) >= 2

    wait_until(has_restarted_twice)
    assert 95 <= min(sampled_frames) <= max(sampled_frames) <= 120


def test_marking_a_neutral_frame_updates_the_suggestions(page, server):
    media_id, smile = media_factories.find_strongest_smile()
    coder = CodingScreen(page, server).open_page(f"review?media={media_id}")
    coder.go_to_frame(smile["apex_start"] + 2)
    expect(coder.model_score).to_contain_text("12")
    coder.press_keys("Shift+N")
    expect(coder.model_score).not_to_contain_text("12")
    coder.press_keys("Shift+N")
    expect(coder.model_score).to_contain_text("12")


def test_faces_are_split_named_ignored_and_merged_with_their_labels(coder, fetch_labels):
    page = coder.page
    coder.go_to_frame(300)
    coder.press_keys("i", "o")
    coder.type_score("12c")
    coder.go_to_frame(200)
    page.get_by_role("button", name="Faces…").click()
    page.get_by_role("button", name="Someone else from frame 200").click()
    page.get_by_label("Who is face 1?").fill("<b>P02</b>")
    page.locator(".face").first.get_by_role("button", name="Ignore").click()
    page.get_by_role("button", name="Stop ignoring").click()
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_label("Face", exact=True).locator("option:checked")).to_have_text("Face 1: <b>P02</b>")
    assert fetch_labels("face", "onset") == [(1, 300)]

    page.get_by_role("button", name="Faces…").click()
    page.get_by_label("Merge face 1").select_option("0")
    page.get_by_role("button", name="Merge", exact=True).last.click()
    expect(page.get_by_role("dialog")).to_contain_text("Give them one name first")
    page.get_by_label("Who is face 1?").fill("")
    page.get_by_label("Who is face 1?").press("Tab")
    page.get_by_label("Merge face 1").select_option("0")
    page.get_by_role("button", name="Merge", exact=True).last.click()
    expect(page.locator(".face")).to_have_count(1)
    assert fetch_labels("face", "onset") == [(0, 300)]


def test_the_screen_follows_another_coders_split_which_can_be_undone(coder, demo_workspace, fetch_labels):
    coder.go_to_frame(300)
    face_reassignment.split_face(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, 0, 200)
    expect(coder.message).to_contain_text("now coding face 1")
    coder.press_keys("i", "o")
    coder.type_score("12c")
    coder.wait_until_saved()
    assert fetch_labels("face", "onset") == [(1, 300)]
    coder.page.get_by_role("button", name="Faces…").click()
    coder.page.get_by_label("Merge face 1").press("ArrowDown")
    coder.page.get_by_role("button", name="Undo the split of face 0 at frame 200").click()
    expect(coder.page.locator(".face")).to_have_count(1)
    assert fetch_labels("face", "onset") == [(0, 300)]


def test_a_double_click_acts_once_and_a_subset_of_codes_is_reviewed_by_mouse(coder, fetch_labels, fetch_intervals):
    page = coder.page
    coder.press_keys("Enter")
    page.get_by_role("button", name="Accept").dblclick()
    coder.press_keys("End")
    page.get_by_role("button", name="Mark reviewed").dblclick()
    expect(coder.message).to_contain_text("undecided suggestions")
    coder.wait_until_saved()
    assert (len(fetch_labels("id")), fetch_intervals("id")) == (1, [])

    page.get_by_role("button", name="Codes: all").click()
    page.get_by_role("button", name="None").click()
    page.locator("input[value=AU09]").check()
    page.get_by_role("button", name="Use these codes").click()
    coder.drag_in_lane("", 1, 30)
    expect(coder.message).to_contain_text("as reviewed for 9")
    coder.wait_until_saved()
    assert fetch_intervals("codes") == [('["AU09"]',)]


def test_a_custom_code_added_on_the_study_page_gets_a_lane(page, server):
    page.goto(f"{server.url}/study")
    page.get_by_label("Add a code of your own").fill("hand <i>on</i> face")
    page.get_by_role("button", name="Add code").click()
    expect(page.get_by_text("Added.")).to_be_visible()
    CodingScreen(page, server).open_page()
    expect(page.locator(".lane-header").last).to_have_text("hand <i>on</i> face")


def test_stray_keys_and_clicks_do_not_corrupt_labels(coder, fetch_labels, fetch_intervals):
    page = coder.page
    coder.press_keys("i", FORWARD_TEN, FORWARD_TEN, "o")
    coder.type_score("23d")
    coder.type_score("L23b+R23c")
    # With nothing selected, X and A must do nothing. The three overlapping unscorable spans must merge.
    coder.press_keys("Escape", "x", "a")
    coder.press_keys(FORWARD_TEN, FORWARD_TEN, "i", FORWARD_TEN, "o", "u", BACK_TEN, "u", "i", BACK_TEN, "i", "u")
    coder.wait_until_saved()
    assert fetch_labels("code", "prefix", "onset", "offset") == [
        ("AU23", "L", 0, 20),
        ("AU23", "R", 0, 20),
        ("AU74", "", 30, 50),
    ]

    # The note must go to the label that was selected when typing began.
    page.mouse.click(*coder.get_lane_coordinates("AU74", 40))
    page.get_by_label("Note").fill("a hand")
    page.mouse.click(*coder.get_lane_coordinates("AU23", 8, 0.2))
    # An auto-repeated Shift+V must not count as the confirmation.
    for _ in range(3):
        page.keyboard.down("Shift")
        page.keyboard.down("V")
    page.keyboard.up("V")
    page.keyboard.up("Shift")
    coder.wait_until_saved()
    assert fetch_labels("note") == [("",), ("",), ("a hand",)]
    assert fetch_intervals("kind") == []


def test_stills_are_scored_and_filtered_from_the_keyboard(page, server, still_ids, fetch_labels, fetch_intervals):
    smile_id, _, typed_id, _ = still_ids
    coder = CodingScreen(page, server).open_page("stills")
    expect(page.locator(".score").first).to_contain_text(re.compile(r"12[B-E].* \?"))
    expect(page.get_by_label("Whose suggestions")).to_have_count(0)
    coder.press_keys("Enter", "x")
    coder.type_score("4b+7")
    coder.press_keys("ArrowLeft")
    coder.type_score("4c")
    coder.press_keys("x", "Control+z")
    coder.wait_until_saved()
    assert (smile_id, "AU12", "accepted") in fetch_labels("media_id", "code", "origin")
    other_labels = [row for row in fetch_labels("media_id", "code", "intensity") if row[0] != smile_id]
    assert other_labels == [(typed_id, "AU04", 3)]
    assert fetch_intervals("media_id", "kind") == [(media_id, "reviewed") for media_id in still_ids[:3]]

    page.get_by_label("Coded or not").select_option("Not coded")
    expect(page.locator(".card")).to_have_text([re.compile("b3.png")])
    page.get_by_label("Coded or not").select_option("All faces")
    page.get_by_label("With code").select_option("AU12")
    expect(page.locator(".card").filter(has_text="a.png")).to_be_visible()
    expect(page.locator(".card").filter(has_text="b2.png")).to_have_count(0)

    page.get_by_label("With code").select_option("")
    page.get_by_label("File or person").fill("b3")
    coder.open_page("stills")
    expect(page.locator(".card")).to_have_count(1)
    coder.type_score("4d")
    coder.press_keys("x")
    expect(coder.message).to_have_text(re.compile("^That was the last picture"))
    expect(page.locator(".score")).to_have_text("✓ 4D")


def test_stills_use_the_chosen_source_and_fall_back_to_the_active_model(
    page, server, demo_workspace, still_ids, fetch_labels, fetch_intervals, tmp_path
):
    smile_id, imported_id, *_ = still_ids
    csv_path = tmp_path / "b1.csv"
    csv_path.write_text("frame,success,AU09_r,AU09_c\n1,1,3,1\n", encoding="utf-8")
    import_plan = planning.plan_import(demo_workspace, loading.load_document([csv_path]), {})
    imports.apply_import(demo_workspace, import_plan, csv_path.name)
    coder = CodingScreen(page, server).open_page("stills")
    source_picker = page.get_by_label("Whose suggestions")
    imported_score = page.locator(".card", has_text="b1.png").locator(".score")
    expect(imported_score).to_contain_text("?")
    expect(imported_score).not_to_contain_text("9C")
    expect(page.get_by_text("from a starter model")).to_be_visible()

    source_picker.select_option("OpenFace")
    expect(imported_score).to_have_text("9C ?")
    expect(page.locator(".card", has_text="a.png")).to_contain_text("? (model in use)")
    expect(page.get_by_text("from a starter model")).to_have_count(0)
    # OpenFace has not scored the first image, and lacks most of the scheme's codes for the second.
    coder.press_keys("Enter", "Enter")
    expect(coder.message).to_contain_text("OpenFace did not score 1, 2, 4")
    coder.wait_until_saved()
    assert fetch_intervals("media_id") == [(smile_id,)]
    coder.press_keys("Enter")
    coder.wait_until_saved()
    assert set(fetch_labels("media_id", "model")) == {(smile_id, STARTER_MODEL_ID), (imported_id, OPENFACE_MODEL_ID)}
    assert (imported_id, "AU09", 3, "accepted") in fetch_labels("media_id", "code", "intensity", "origin")

    # The choice is one preference for both screens.
    coder.open_page(f"review?media={imported_id}")
    expect(source_picker).to_have_value("OpenFace")
