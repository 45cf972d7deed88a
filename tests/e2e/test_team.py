"""A served study with a lead and two coders, each in a separate browser context."""

import re
import sys

import pytest
from playwright.sync_api import expect

from aufeat.study.library import media_files
from aufeat.study.library.coders import CONSENSUS_CODER_ID, get_or_create_coder_id
from aufeat.study.predictors import source_registry
from aufeat.study.team import accounts, assignments
from aufeat.ui.routes.application import API_ROUTERS
from tests.support.browser import (
    AppServer,
    CodingScreen,
    assert_no_logged_traceback,
    log_in,
    send_request,
    wait_for_script_run,
)
from tests.support.workspace_helpers import copy_workspace

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def served_workspace(analyzed_demo, tmp_path_factory):
    workspace = copy_workspace(analyzed_demo, tmp_path_factory.mktemp("served") / "study")
    for name in "Lead", "First", "Second":
        accounts.save_account(workspace, name, PASSWORD, is_lead=name == "Lead")
    return workspace


@pytest.fixture(scope="module")
def server(served_workspace):
    command = [sys.executable, "-m", "aufeat", "serve", "http://127.0.0.1:{port}", "--address", "127.0.0.1", "--port"]
    with AppServer(served_workspace.directory, command) as running_server:
        yield running_server
    assert_no_logged_traceback(served_workspace)


def select_option(page, label, option_text):
    page.get_by_role("combobox", name=label).fill(option_text)
    page.get_by_role("option", name=option_text).first.click()


def wait_for_result(page, text):
    """Wait until `text` is visible, and the script run that showed it has ended."""
    expect(page.get_by_text(text)).to_be_visible()
    wait_for_script_run(page)


def assign_double_coding(page):
    """On the Team page, give the unlabelled clip a condition, assign it to First, and draw it for Second."""
    wait_for_result(page, "For the 7 files listed")
    page.get_by_label("Files whose name").fill("avatar-7")
    page.keyboard.press("Enter")
    wait_for_result(page, "For the 1 file listed")
    page.get_by_label("Condition", exact=True).fill("cold water")
    page.get_by_role("button", name="Set the condition").click()
    wait_for_result(page, "Set for 1 file.")
    select_option(page, "Coder", "First")
    page.get_by_role("button", name="Assign", exact=True).click()
    wait_for_result(page, "Assigned 1 file.")
    page.get_by_role("tab", name="Double coding").click()
    select_option(page, "Second coders", "Second")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Draw").click()
    wait_for_result(page, "Drew 1 file.")


def complete_blind_assignment(page, server, coder_name, *events):
    """Log in, label each (score, first frame, last frame) of `events` on the one assigned file, and finish it."""
    log_in(page, server, coder_name, PASSWORD, "work")
    page.get_by_role("link", name="Code", exact=True).click()
    screen = CodingScreen(page, server).wait_until_ready()
    expect(page.get_by_text("Blind coding: suggestions")).to_be_visible()
    for score, first_frame, last_frame in events:
        screen.go_to_frame(first_frame)
        screen.press_keys("Escape", "i")
        screen.go_to_frame(last_frame)
        screen.press_keys("o")
        screen.type_score(score)
        screen.wait_until_saved()
    screen.press_keys("Shift+V")
    screen.wait_until_saved()
    page.get_by_role("button", name="Finish…").click()
    page.get_by_role("button", name="Finish it").click()
    expect(page.get_by_text("1 of 1 file finished")).to_be_visible()
    page.close()


def adjudicate_for_second_coder(page, server):
    """Resolve both disagreements in favour of Second: one with a button, and one with a key."""
    page.goto(f"{server.url}/reliability")
    page.get_by_text("Disagreements", exact=True).click()
    wait_for_result(page, "2 open, of 2 disagreements")
    page.get_by_role("link", name="Settle").first.click()
    expect(page.get_by_role("button", name="First: 4B, frames 200–229")).to_be_visible()
    page.get_by_role("button", name="Second: nothing").click()
    expect(page.get_by_role("button", name="Second: 1C, frames 300–329")).to_be_visible()
    page.keyboard.press("]")
    expect(page.get_by_text("Every disagreement on this face is settled.")).to_be_visible()
    CodingScreen(page, server).wait_until_saved()


def download_report(page, server):
    page.goto(f"{server.url}/results")
    page.get_by_role("button", name="Make the report").click()
    download_button = page.get_by_role("button", name="Download the report")
    expect(download_button).to_be_visible()
    wait_for_script_run(page)
    with page.expect_download() as download:
        download_button.click()
    return download.value.path().read_text()


def test_workflow_from_assignment_to_report(new_page, server, served_workspace):
    lead_page = log_in(new_page(), server, "Lead", PASSWORD, "team")
    assign_double_coding(lead_page)
    complete_blind_assignment(new_page(), server, "First", ("12c", 30, 89), ("4b", 200, 229))
    complete_blind_assignment(new_page(), server, "Second", ("12d", 30, 89), ("1c", 300, 329))
    coder_labels = served_workspace.fetch_rows("SELECT * FROM labels")

    adjudicate_for_second_coder(lead_page, server)
    consensus_sql = "SELECT code, intensity FROM labels WHERE coder_id = ? ORDER BY code"
    assert served_workspace.fetch_tuples(consensus_sql, CONSENSUS_CODER_ID) == [("AU01", 3), ("AU12", 3)]
    assert served_workspace.fetch_rows("SELECT * FROM labels WHERE coder_id != ?", CONSENSUS_CODER_ID) == coder_labels

    report_page = new_page()
    report_page.set_content(download_report(lead_page, server))
    # The coders agree on 60 of the 120 frames that have a label.
    expected_summary = re.compile("agreement index was 0.50.*Of 2 disagreements, 2 had been")
    expect(report_page.get_by_text(expected_summary)).to_be_visible()
    expect(report_page.locator(".js-plotly-plot .bars path").first).to_have_css("fill", "rgb(99, 110, 250)")
    row = report_page.locator("tr", has_text="Demo avatar 7cold watercodersAU12").last
    assert row.locator("td").all_text_contents()[4:] == ["0.50", "1", "2.00", "0.10", "3.00", "3.00"]


def test_every_route_requires_a_login_even_from_loopback(server):
    data_routes = [route for router in API_ROUTERS for route in router.routes]
    requests = [(min(route.methods), "/aufeat" + re.sub(r"\{\w+\}", "1", route.path)) for route in data_routes]
    for path in "/", "/review", "/aufeat/static/core/api.js", "/media/x", "/_stcore/host-config":
        requests.append(("GET", path))
    assert len(requests) > 25
    assert {send_request(server, path, method=method).status for method, path in requests} == {401}


def test_the_server_enforces_blinding_and_the_coder_role(new_page, server, served_workspace):
    blind_media_id = 1
    unassigned_media_id = 2
    account = accounts.save_account(served_workspace, "Third", PASSWORD, is_lead=False)
    assignments.assign_media_files(served_workspace, [blind_media_id], account.coder_id, "blind")
    page = log_in(new_page(), server, "Third", PASSWORD)

    def send_get(path):
        return page.request.get(f"{server.url}/aufeat/{path}")

    def send_post(path, **body):
        return page.request.post(f"{server.url}/aufeat/{path}", data=body)

    review = send_post("review", mediaId=blind_media_id).json()
    assert [review[key] for key in ("suggestions", "traces", "otherRaters", "alternativeSources")] == [[], {}, [], []]
    [still] = send_post("stills/suggestions", faces=[{"mediaId": blind_media_id, "faceIndex": 0}]).json()
    assert (still["suggestions"], still["modelIdByCode"]) == ([], {})
    assert send_post("review", mediaId=unassigned_media_id).json()["suggestions"]
    for media_id, expected_status in (blind_media_id, 403), (unassigned_media_id, 200):
        face_path = f"media/{media_id}/faces/0"
        responses = [
            send_get(f"media/{media_id}/predictions.csv"),
            send_get(f"{face_path}/colour-curves?patch=1"),
            send_get(f"{face_path}/attributions?code=AU12&frame=5"),
            send_post(f"{face_path}/proposals", codes=["AU12"], frame=5),
            send_post("adjudication", mediaId=media_id, faceIndex=0, raterIds=[1, 0]),
        ]
        assert {response.status for response in responses} == {expected_status}
    assert send_post("review?coder=Lead", mediaId=blind_media_id).status == 401
    assert send_post("coders", name="Lead").status == 400

    expect(page.locator(f".st-key-media-file-{blind_media_id}")).to_contain_text("being coded blind")
    wait_for_script_run(page)
    expect(page.get_by_role("button", name=re.compile("Remove|Add folder"))).to_have_count(0)
    for path in "retrain", "import", "data":
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_text("Only a lead of the study can open this page.")).to_be_visible()


def test_an_expired_session_disconnects_pages_and_retains_unsent_edits(new_page, server, served_workspace):
    def count_labels(coder_name):
        sql = "SELECT count(*) FROM labels JOIN coders ON coders.id = coder_id WHERE media_id = 2 AND name = ?"
        return served_workspace.fetch_value(sql, coder_name)

    library_page = log_in(new_page(), server, "Lead", PASSWORD)
    name_input = library_page.get_by_label("Who is face 0?").first
    expect(name_input).to_be_visible()
    review_page = library_page.context.new_page()
    screen = CodingScreen(review_page, server).open_page("review?media=2")
    # The text is typed first, because the page disables its inputs as soon as it is disconnected.
    name_input.fill("Changed")

    served_workspace.execute("UPDATE sessions SET expires_at = 1")
    library_page.keyboard.press("Enter")
    screen.press_keys("Enter", "Enter")
    expect(screen.save_status).to_contain_text("1 edit waiting")
    expect(library_page.get_by_role("button", name="Log in")).to_be_visible()
    assert not served_workspace.fetch_value("SELECT 1 FROM people WHERE name = 'Changed'")
    library_page.close()

    # The edit is sent only when its own coder logs in again.
    for user_name, expected_label_count in ("Second", 0), ("Lead", 1):
        review_page.context.clear_cookies()
        log_in(review_page, server, user_name, PASSWORD, "review?media=2")
        CodingScreen(review_page, server).wait_until_ready().wait_until_saved()
        assert count_labels("Second") == 0
        assert count_labels("Lead") == expected_label_count


def test_a_queue_item_is_reviewed_after_confirmation_and_stored_as_actively_sampled(new_page, server, served_workspace):
    media_file = media_files.get_media_file(served_workspace, 3)
    prediction = source_registry.get_source(served_workspace).get_prediction(media_file, 0)
    suggestion = next(
        event for event in prediction.extract_suggestions(media_file.tracks.times) if event.code == "AU04"
    )
    item_path = f"review?media=3&face=0&first={suggestion.onset}&last={suggestion.offset}&code=AU04"
    screen = CodingScreen(log_in(new_page(), server, "First", PASSWORD, item_path), server).wait_until_ready()

    def read_coverage_intervals():
        sql = "SELECT codes, first, last, picked FROM stretches WHERE media_id = 3 AND coder_id = ?"
        return served_workspace.fetch_tuples(sql, get_or_create_coder_id(served_workspace, "First"))

    screen.press_keys("v")
    expect(screen.message).to_contain_text("undecided")
    screen.wait_until_saved()
    assert read_coverage_intervals() == []
    screen.press_keys("v")
    screen.wait_until_saved()
    assert read_coverage_intervals() == [('["AU04"]', suggestion.onset, suggestion.offset, 1)]
