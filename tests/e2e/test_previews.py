"""Coding the start of a video while the rest is being analyzed."""

import json

from playwright.sync_api import expect

from aufeat.study.library import media_files
from aufeat.study.storage.tables import job_table
from aufeat.study.workers import media_analysis
from aufeat.utils.progress import ignore_progress
from tests.support import preview_helpers, workspace_helpers
from tests.support.browser import AppServer, CodingScreen, send_request


def post_coverage_interval(server, media_id, first_frame, last_frame):
    interval = {"id": "interval", "kind": "reviewed", "codes": ["AU04"], "first": first_frame, "last": last_frame}
    change = {"table": "stretches", "before": None, "after": interval}
    edit = {"id": "edit", "media": media_id, "face": 0, "layout": 0, "coder": "Coder A", "changes": [change]}
    return send_request(server, "/aufeat/edits", {"Origin": server.url}, "POST", json.dumps(edit))


def test_a_video_is_coded_while_it_is_analyzed(page, workspace, tmp_path, monkeypatch):
    preview_helpers.shorten_chunks(monkeypatch)
    video_path = preview_helpers.write_two_person_video(tmp_path / "visit.mp4")
    media_id = workspace_helpers.upload_media_file(workspace, video_path)
    # This test acts as the worker, so the server must neither claim the job nor requeue it when it starts.
    workspace.execute("UPDATE jobs SET state = 'failed'")
    with AppServer(workspace.directory) as server:
        workspace.execute("UPDATE jobs SET state = 'running'")
        page.goto(server.url)
        expect(page.get_by_text("Analysing…")).to_be_visible()

        preview_helpers.analyze_until_preview(workspace, media_id, 10)
        review_url = page.locator("a.action", has_text="Review").get_attribute("href")
        coder = CodingScreen(page, server).open_page(review_url.removeprefix("/"))
        expect(page.get_by_text("Suggestions are provisional. Still being analysed: 10 frames")).to_be_visible()
        coder.go_to_frame(6)
        coder.type_score("4c")
        coder.press_keys("Shift+V")
        expect(coder.message).to_contain_text("still being analysed")
        coder.wait_until_saved()
        preview_labels = workspace.fetch_rows("SELECT * FROM labels")
        preview_frame = coder.frame
        response = post_coverage_interval(server, media_id, 0, 10)
        assert response.status == 400
        assert "not been analysed" in json.load(response)["error"]

        preview_helpers.analyze_until_preview(workspace, media_id, 40)
        expect(page.get_by_text("40 frames so far")).to_be_visible()
        expect(page.get_by_label("Face", exact=True).locator("option")).to_have_count(2)

        media_analysis.analyze_media_file(workspace, media_id, ignore_progress)
        job_table.finish_job(workspace, workspace.fetch_value("SELECT id FROM jobs"))
        expect(coder.message).to_contain_text("The whole video is here")
        expect(page.get_by_text("provisional")).to_have_count(0)
        assert coder.frame == preview_frame
        assert coder.read_stamped_frame_number(preview_frame) == preview_frame
        assert workspace.fetch_rows("SELECT * FROM labels") == preview_labels
        track = media_files.get_analyzed_media_file(workspace, media_id).get_face_track(preview_labels[0]["face"])
        assert track.frame_indices.tolist() == list(range(30))

        # The selection and the undo history outlive the preview.
        coder.press_keys("e")
        coder.wait_until_saved()
        assert workspace.fetch_value("SELECT intensity FROM labels") == 5
        coder.press_keys("Control+z", "Control+z")
        coder.wait_until_idle()
        coder.go_to_frame(85)
        assert coder.read_stamped_frame_number(85) == 85
        coder.wait_until_saved()
        assert workspace.fetch_rows("SELECT * FROM labels") == []
