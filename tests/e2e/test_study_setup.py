"""A lead sets up a new study through the forms of the Library, Study, Team and My work pages."""

import shutil

from playwright.sync_api import expect

from aufeat.study.team import accounts
from tests.support.browser import AppServer, assert_no_logged_traceback, wait_for_script_run


def submit_form(page, button_name, expected_text):
    page.get_by_role("button", name=button_name, exact=True).click()
    expect(page.get_by_text(expected_text)).to_be_visible()
    wait_for_script_run(page)


def test_the_setup_forms_save_their_values_and_show_errors(page, workspace, smile_photo, tmp_path):
    media_directory = tmp_path / "photos"
    media_directory.mkdir()
    shutil.copy(smile_photo, media_directory)
    with AppServer(workspace.directory) as server:
        page.goto(f"{server.url}/study")
        page.get_by_test_id("stRadio").get_by_text("A", exact=True).click()
        submit_form(page, "Save", "Saved. No label has changed.")
        assert workspace.min_intensity == 1

        page.goto(f"{server.url}/team")
        page.get_by_role("tab", name="Accounts").click()
        page.get_by_role("textbox", name="Name", exact=True).fill("Lead")
        submit_form(page, "Save the account", "A password needs from 10 to 200 characters")
        page.get_by_role("textbox", name="Password").fill("first password")
        submit_form(page, "Save the account", "Lead logs in with this password from now on.")

        page.goto(f"{server.url}/work")
        page.get_by_role("button", name="Change my password").click()
        page.get_by_role("textbox", name="Current password").fill("first password")
        page.get_by_role("textbox", name="New password").fill("second password")
        submit_form(page, "Change it", "Changed. Your other browsers are logged out.")
        assert accounts.verify_password(workspace, "Lead", "second password").is_lead

        page.goto(server.url)
        submit_form(page, "Add folder", "There is no folder")
        page.get_by_label("Or add a folder in place").fill(str(media_directory))
        page.get_by_role("button", name="Add folder").click()
        expect(page.get_by_text("Image · 1 face · 0 labels · 0% reviewed")).to_be_visible()
    assert_no_logged_traceback(workspace)
