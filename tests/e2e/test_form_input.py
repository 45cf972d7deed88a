"""Text that is being typed survives the page's refreshes."""

from playwright.sync_api import expect

from aufeat.study.library import clip_classes, people
from tests.e2e.test_experiments import edit_first_row_class
from tests.support.browser import wait_for_script_run
from tests.support.waiting import wait_until
from tests.support.workspace_helpers import upload_media_file


def test_a_name_is_typed_while_an_upload_arrives(page, server, demo_workspace, smile_photo):
    page.goto(server.url)
    name_input = page.locator(".st-key-media-file-2 input")
    name_input.fill("Typed before")
    upload_media_file(demo_workspace, smile_photo)
    expect(page.get_by_text(smile_photo.name, exact=True)).to_be_visible()
    expect(name_input).to_be_focused()
    page.keyboard.type(" and after\n")
    wait_until(lambda: people.get_person_names_by_face(demo_workspace, 2) == {0: "Typed before and after"})


def test_clip_classes_are_typed_in_a_row(page, server, demo_workspace):
    def get_classes():
        return [clip.assigned_class for clip in clip_classes.list_clips(demo_workspace)][:3]

    page.goto(f"{server.url}/clips")
    expect(page.get_by_role("button", name="Train and predict")).to_be_visible()
    wait_for_script_run(page)
    edit_first_row_class(page, "pain")
    editor = page.locator("#portal textarea")
    for class_name in "rest", "chewing":
        expect(editor).to_have_count(0)
        expect(page.locator("canvas:focus, canvas :focus")).to_have_count(1)
        page.keyboard.press("Enter")
        editor.fill(class_name)
        wait_until(lambda: get_classes()[0] == "pain")
        wait_for_script_run(page)
        editor.press("Enter")
    wait_until(lambda: get_classes() == ["pain", "rest", "chewing"])
