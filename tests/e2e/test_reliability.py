"""The choice of suggestion source on the Reliability and Results pages."""

from playwright.sync_api import expect

from tests.support.agreement_helpers import import_openface_scores, make_full_coverage
from tests.support.annotation_factories import make_label
from tests.support.browser import wait_for_script_run
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID, add_annotations


def select_option(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def test_pages_show_an_imported_tools_figures(page, server, demo_workspace, tmp_path):
    import_openface_scores(demo_workspace, tmp_path)
    annotations = [make_label("AU12", 105, 144), make_label("AU04", 50, 59), make_full_coverage()]
    add_annotations(demo_workspace, UNLABELLED_DEMO_MEDIA_ID, *annotations, coder_name="Ann")

    page.goto(f"{server.url}/reliability")
    expect(page.get_by_text("No frames have been reviewed by both")).to_be_visible()
    select_option(page, "Scores from", "OpenFace")
    select_option(page, "with", "OpenFace")
    expect(page.get_by_text("The scores were imported from OpenFace")).to_be_visible()
    wait_for_script_run(page)

    page.get_by_text("Disagreements", exact=True).click()
    expect(page.get_by_text("1 open, of 1 disagreement.")).to_be_visible()
    expect(page.get_by_role("row", name="300–319 presence").get_by_role("link", name="Settle")).to_have_attribute(
        "href", "/review?media=7&face=0&pair=2%2C0&code=AU12&first=300&source=openface"
    )

    page.goto(f"{server.url}/results")
    expect(page.get_by_text("The model's are unchecked.")).to_be_visible()
    select_option(page, "Scores from", "OpenFace")
    expect(page.get_by_text("Those imported from OpenFace are unchecked")).to_be_visible()
    expect(page.locator(".legendtext")).to_have_text(["coders", "OpenFace"])
    page.get_by_role("button", name="Make the report").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    assert "Values marked “OpenFace”" in download.value.path().read_text(encoding="utf-8")
