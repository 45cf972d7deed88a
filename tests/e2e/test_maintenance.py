from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from aufeat.study.library import media_files
from tests.support import media_factories
from tests.support.browser import wait_for_script_run
from tests.support.maintenance_helpers import find_text_in_files
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import upload_media_file

# An attempt that times out is repeated.
OPTION_CLICK_TIMEOUT_MILLISECONDS = 10_000
ANALYSIS_START_TIMEOUT_SECONDS = 400


def click_button(page, name):
    """Click a button once the script run has ended, since Streamlit drops input to a widget that it then replaces."""
    wait_for_script_run(page)
    page.get_by_role("button", name=name, exact=True).click()


def fill_field(page, label, text):
    wait_for_script_run(page)
    page.get_by_label(label).fill(text)


def select_option(page, label, option_name):
    """Select an option of a selectbox. Its list closes when the page scrolls or is redrawn, so this retries."""
    selectbox = page.get_by_role("combobox", name=label)
    option = page.get_by_role("option", name=option_name)

    def try_click_option():
        selectbox.scroll_into_view_if_needed()
        wait_for_script_run(page)
        if not option.is_visible():
            selectbox.click()
        try:
            option.click(timeout=OPTION_CLICK_TIMEOUT_MILLISECONDS)
        except PlaywrightTimeoutError:
            return False
        return True

    wait_until(try_click_option)


def test_lead_backs_up_checks_restores_and_erases_a_person_under_analysis(page, server, demo_workspace, tmp_path):
    backup_directory = tmp_path / "usb"
    page.goto(f"{server.url}/data")
    expect(page.get_by_text("Erase a participant")).to_be_visible()
    fill_field(page, "Folder for the backup", str(backup_directory))
    click_button(page, "Back up now")
    expect(page.get_by_text("Backed up and verified")).to_be_visible()
    [backup_path] = backup_directory.iterdir()

    media_files.get_media_file(demo_workspace, 2).source_path.rename(backup_directory / "moved.mp4")
    click_button(page, "Check the study")
    expect(page.get_by_text("avatar-2.mp4 is missing")).to_be_visible()
    fill_field(page, "Folder in which to look", str(backup_directory))
    click_button(page, "Check the study")
    expect(page.get_by_text("All is well")).to_be_visible()

    select_option(page, "Backup to restore", str(backup_path))
    click_button(page, "Restore")
    expect(page.get_by_text("It is a separate study")).to_be_visible()

    person_name = "<b>Ada</b> *Lorimer*"  # It must be shown as text, and not as HTML or Markdown.
    video_path = media_factories.write_video(tmp_path / "visit-0417.mp4", media_factories.read_demo_frames(1, 0, 400))
    media_id = upload_media_file(demo_workspace, video_path, person_name)
    content_hash = media_files.get_media_file(demo_workspace, media_id).content_hash
    page.reload()
    select_option(page, "Who", person_name)
    expect(page.get_by_text("visit-0417.mp4")).to_be_visible()
    click_button(page, "Erase for good")
    expect(page.get_by_text("Nothing was erased")).to_be_visible()
    fill_field(page, "Type their name", person_name)
    wait_until(
        lambda: media_files.get_media_file(demo_workspace, media_id).analysis_progress, ANALYSIS_START_TIMEOUT_SECONDS
    )
    click_button(page, "Erase for good")
    expect(page.get_by_text(f"{person_name} has been erased")).to_be_visible()
    # A worker that outlasts the erasure's grace period deletes what it has written when it stops.
    wait_until(lambda: find_text_in_files(demo_workspace.directory, "Lorimer", "visit-0417", content_hash) == [])
