"""The Clips and Experiments pages, with their background jobs."""

from playwright.sync_api import expect

from aufeat.study.library import clip_classes
from tests.support.browser import wait_for_script_run
from tests.support.waiting import wait_until

# Workers run at low priority, so a busy machine slows them far more than it slows the server.
JOB_TIMEOUT_MILLISECONDS = 600_000
FIRST_ROW_Y_PIXELS = 52


def edit_first_row_class(page, class_name):
    """Type into the table's second column. The table is a canvas, with an accessible copy of its cells."""
    table = page.get_by_test_id("stDataFrame").first
    class_cell = table.get_by_test_id("glide-cell-1-0")
    expect(class_cell).to_be_attached()  # The canvas ignores clicks until it has been drawn.
    table.click(position={"x": 0.3 * table.bounding_box()["width"], "y": FIRST_ROW_Y_PIXELS})
    expect(class_cell).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Enter")
    editor = page.locator("#portal textarea")
    editor.fill(class_name)
    editor.press("Enter")


def test_clips_page_assigns_predicts_and_corrects_classes(page, server, demo_workspace):
    rows = [f"avatar-{number},{'<b>odd</b>' if number % 2 else 'even'}" for number in range(1, 7)]
    upload = {"name": "classes.csv", "mimeType": "text/csv", "buffer": "\n".join(["file,class", *rows]).encode()}
    page.goto(f"{server.url}/clips")
    page.get_by_text("Give many clips a class at once").click()
    page.locator("input[type=file]").set_input_files(upload)
    page.get_by_role("button", name="Use this table").click()
    expect(page.get_by_text("Gave 6 clips a class.")).to_be_visible()

    page.get_by_role("button", name="Train and predict").click()
    expect(page.get_by_text("Confusion matrix")).to_be_visible(timeout=JOB_TIMEOUT_MILLISECONDS)
    expect(page.locator(".legendtext").first).to_have_text("<b>odd</b>")

    page.get_by_role("button", name="Accept 1 prediction as my classes").click()
    wait_until(lambda: all(clip.assigned_class for clip in clip_classes.list_clips(demo_workspace)))
    expect(page.get_by_role("button", name="Accept 1 prediction")).to_have_count(0)

    # New data replaces the table's element at no observable moment, and that would discard the selection.
    page.reload()
    expect(page.get_by_text("changed since the last training")).to_be_visible()
    wait_for_script_run(page)
    edit_first_row_class(page, "EVEN")
    wait_until(lambda: clip_classes.list_clips(demo_workspace)[0].assigned_class == "even")


def test_experiment_runs_in_the_background_and_is_plotted(page, server):
    page.goto(f"{server.url}/experiments")
    page.get_by_role("combobox", name="Recipe").click()
    page.get_by_role("option", name="The starter as it is").click()
    # The click commits the text, so the request must use the values of the run that the click starts.
    page.get_by_label("Test only on").fill("avatar-1")
    page.get_by_role("button", name="Run").click()

    expect(page.get_by_text("ROC curves")).to_be_visible(timeout=JOB_TIMEOUT_MILLISECONDS)
    expect(page.get_by_text("The starter recipe; tested on “avatar-1”; 600 frames").last).to_be_visible()
    expect(page.get_by_text("AU01 in the feature space")).to_be_visible()
