"""One user's path through the app: upload, review, thresholds, retraining and the review queue."""

import io
import re
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
from playwright.sync_api import expect

from aufeat.study.library import media_files
from aufeat.study.predictors import activation, model_registry
from aufeat.study.predictors.model_ids import is_starter_id
from tests.support.browser import AppServer, CodingScreen, wait_for_script_run
from tests.support.media_factories import read_smile_clip
from tests.support.waiting import wait_until

JOB_TIMEOUT_SECONDS = 600
JOB_TIMEOUT_MS = 1000 * JOB_TIMEOUT_SECONDS
# The demo has seven files, so this is the id of a test's first upload.
UPLOAD_ID = 8
UPLOAD_ROW_SELECTOR = f".st-key-media-file-{UPLOAD_ID}"
UPLOAD_REVIEW_PATH = f"review?media={UPLOAD_ID}"


def navigate_to_page(page, page_title, menu_title=None):
    if menu_title:
        page.get_by_test_id("stTopNavSection").filter(has_text=menu_title).click()
    page.get_by_role("link", name=page_title, exact=True).first.click()


def download_predictions(page, server):
    response = page.request.get(f"{server.url}/aufeat/media/{UPLOAD_ID}/predictions.csv")
    return pd.read_csv(io.BytesIO(response.body()))


def upload_video(page, server, path):
    page.goto(server.url)
    expect(page.get_by_text("starter model")).to_be_visible()
    page.get_by_label("Who is in them?").fill("P01")
    page.locator("aufeat-upload input[type=file]").set_input_files(path)
    # The Review link appears with the first preview, but the CSV link only when the analysis is done.
    row = page.locator(UPLOAD_ROW_SELECTOR)
    expect(row.get_by_role("link")).to_have_text(["Review", "CSV"], timeout=JOB_TIMEOUT_MS)
    expect(row.locator("input")).to_have_value("P01")


def check_smile_evidence(screen):
    """Check the prediction, colour curves and attributions that the review screen shows at the apex of a smile."""
    page = screen.page
    expect(screen.model_score).to_contain_text(re.compile(r"12[C-E]"))
    curve_values = page.locator(".curves .value")
    six_numbers = [re.compile(r"\d+")] * 6
    expect(curve_values).to_have_text(six_numbers)
    first_patch_values = curve_values.all_inner_texts()

    def has_second_patch_loaded():
        values = curve_values.all_inner_texts()
        return values != first_patch_values and all(re.search(r"\d", value) for value in values)

    page.locator(".mesh").click()
    wait_until(has_second_patch_loaded)
    expect(curve_values).to_have_text(six_numbers)
    page.get_by_role("button", name="12 Lip corner puller").click()
    expect(page.locator(".caption")).to_contain_text(re.compile(r"raises AU12.*shape \d+%, colour \d+%"))


def set_lowest_smile_threshold(page):
    navigate_to_page(page, "Thresholds", "Model")
    expect(page.get_by_text(re.compile(r"AU12 Lip corner puller: AUC 0\.\d+"))).to_be_visible(timeout=JOB_TIMEOUT_MS)
    expect(page.get_by_text(re.compile(r"demo study's labels.*6 people, \d+ events"))).to_be_visible()
    wait_for_script_run(page)
    sensitivity = page.get_by_test_id("stMetricValue").first
    initial_sensitivity = sensitivity.inner_text()
    page.get_by_role("slider").press("Home")
    expect(sensitivity).not_to_have_text(initial_sensitivity)
    wait_for_script_run(page)


def annotate_smile_video(screen):
    """Accept the AU12 suggestion at the current frame, draw an AU18 label, and mark the whole video as reviewed."""
    screen.press_keys("ArrowDown", "ArrowUp", "Enter", "Escape")
    screen.go_to_frame(3)
    screen.press_keys("i", "Shift+ArrowRight", "o")
    screen.type_score("18b")
    screen.press_keys("Shift+V", "Shift+V")
    screen.wait_until_saved()


def retrain_and_adopt(page):
    navigate_to_page(page, "Retrain", "Model")
    page.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text("You may leave this page")).to_be_visible()
    adopt_button = page.get_by_role("button", name="Adopt for")
    expect(adopt_button).to_be_visible(timeout=JOB_TIMEOUT_MS)
    wait_for_script_run(page)
    adopt_button.click()
    expect(page.get_by_role("button", name="Go back to the starter")).to_be_visible()
    wait_for_script_run(page)


def import_model_file(page, path):
    page.get_by_text("Import a model file").click()
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_test_id("stFileChip")).to_contain_text(path.name)
    wait_for_script_run(page)
    page.get_by_role("button", name="Import", exact=True).click()


def test_workflow_from_upload_to_a_retrained_model(
    page, server, demo_workspace, smile_video, fetch_labels, fetch_intervals, tmp_path
):
    # Two AUs retrain much faster than all, and with AU25's labels stored as AU18, one of them is certain to improve.
    demo_workspace.execute("DELETE FROM labels WHERE code NOT IN ('AU12', 'AU25')")
    demo_workspace.execute("UPDATE labels SET code = 'AU18' WHERE code = 'AU25'")
    _, apex_frame = read_smile_clip()
    upload_video(page, server, smile_video)
    screen = CodingScreen(page, server).open_page(UPLOAD_REVIEW_PATH)
    screen.go_to_frame(apex_frame)
    check_smile_evidence(screen)

    starter_predictions = download_predictions(page, server)
    set_lowest_smile_threshold(page)
    low_threshold_predictions = download_predictions(page, server)
    assert low_threshold_predictions.AU12_present.sum() > starter_predictions.AU12_present.sum()

    navigate_to_page(page, "Review")
    screen.wait_for_presented_frame(apex_frame)
    annotate_smile_video(screen)
    saved_labels = fetch_labels("code", "origin", "onset", "offset")
    assert {(code, origin) for code, origin, _, _ in saved_labels} == {("AU12", "accepted"), ("AU18", "drawn")}
    assert fetch_intervals("kind", "first", "last") == [("reviewed", 0, 79)]

    server.kill()
    server.start()
    screen.open_page(UPLOAD_REVIEW_PATH).go_to_frame(apex_frame)
    expect(screen.own_score).to_contain_text("12")
    assert activation.load_active_predictor(demo_workspace).get_threshold("AU12", 2) == 0.01

    retrain_and_adopt(page)
    retrained_predictions = download_predictions(page, server)
    for code, model_id in activation.get_active_models(demo_workspace).items():
        column = f"{code}_probability"
        assert retrained_predictions[column].equals(starter_predictions[column]) == is_starter_id(model_id)
    assert fetch_labels("code", "origin", "onset", "offset") == saved_labels

    model_path = tmp_path / "exported.npz"
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the model in use").click()
    download.value.save_as(model_path)
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_text("Suggestions come from a starter model")).to_be_visible()
    wait_for_script_run(page)
    assert download_predictions(page, server).equals(low_threshold_predictions)

    import_model_file(page, model_path)
    wait_until(lambda: 2 in model_registry.list_stored_models(demo_workspace))


def test_a_reviewed_queue_item_leaves_the_queue(page, server, fetch_intervals):
    screen = CodingScreen(page, server).open_page("review?media=7")
    navigate_to_page(page, "Queue")
    # The review screen has combo boxes too, and stays on the page until the server responds.
    code_selector = page.get_by_role("combobox", name="Codes")
    expect(code_selector).to_be_visible()
    code_selector.fill("AU24")
    page.get_by_role("option", name="AU24").click()
    screen.press_keys("Escape")
    expect(page.locator('a[href$="code=AU24"]').nth(2)).to_be_visible(timeout=JOB_TIMEOUT_MS)
    expect(page.locator('a[href*="code="]:not([href$="AU24"])')).to_have_count(0)
    wait_for_script_run(page)
    first_link = page.get_by_role("link", name="Code", exact=True).first
    item_url = first_link.get_attribute("href")
    item_params = dict(parse_qsl(urlsplit(item_url).query))

    first_link.click()
    screen.wait_until_ready()
    screen.press_keys("v", "v")
    screen.wait_until_saved()
    expected_interval = ('["AU24"]', int(item_params["first"]), int(item_params["last"]), 1)
    assert expected_interval in fetch_intervals("codes", "first", "last", "picked")

    page.get_by_text("← Queue").click()
    expect(first_link).to_have_attribute("href", re.compile("code=AU24"), timeout=JOB_TIMEOUT_MS)
    wait_for_script_run(page)
    expect(page.locator(f'a[href="{item_url}"]')).to_have_count(0)


def test_the_demos_analysis_continues_after_the_tab_closes_and_the_server_restarts(page, workspace):
    with AppServer(workspace.directory) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Load the demo study").click()
        expect(page.get_by_text(re.compile(r"Analysing: \d files to go"))).to_be_visible()
        page.close()
        wait_until(lambda: list(workspace.directory.glob("arrays/*/chunk-00000.npy")), JOB_TIMEOUT_SECONDS)
        server.kill()
        interrupted_files = media_files.list_running_media_files(workspace)
        assert interrupted_files
        server.start()
        wait_until(
            lambda: media_files.get_media_file(workspace, interrupted_files[0].id).is_analyzed, JOB_TIMEOUT_SECONDS
        )


def test_invalid_uploads_show_an_error_and_file_names_are_escaped(page, server):
    markup_name = "<img src=x onerror=alert(1)> **a** :smile: www.example.org.mp4"
    files = [
        {"name": markup_name, "mimeType": "", "buffer": b"junk"},
        {"name": "notes.txt", "mimeType": "", "buffer": b"x"},
    ]
    page.goto(server.url)
    page.locator("aufeat-upload input[type=file]").set_input_files(files)
    expect(page.get_by_text("notes.txt: This is not a kind of video")).to_be_visible()
    row = page.locator(UPLOAD_ROW_SELECTOR)
    expect(row).to_contain_text("not a video that aufeat can read", timeout=JOB_TIMEOUT_MS)
    expect(row.locator(".file-name")).to_have_text(markup_name)

    row.get_by_role("button", name="Remove").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"{markup_name} and its 0 labels leave the study")
    expect(dialog.locator("a[href^=http], img, strong")).to_have_count(0)
    dialog.get_by_role("button", name="Remove for good").click()
    expect(row).to_have_count(0)
