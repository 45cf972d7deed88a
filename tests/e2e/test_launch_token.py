"""Without accounts, only a browser that has the launch token reaches the app, however it is started."""

import os
import stat
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from aufeat.study.team import local_access
from tests.e2e.test_network_security import WEBSOCKET_HEADERS
from tests.support.browser import SERVER_COMMAND, AppServer, send_request

APP_PATH = Path(__file__).parents[2] / "app.py"
STREAMLIT_COMMAND = (sys.executable, "-m", "streamlit", "run", APP_PATH, "--server.port")


@pytest.mark.parametrize("command", [SERVER_COMMAND, STREAMLIT_COMMAND], ids=["aufeat", "streamlit run"])
def test_the_redirect_page_admits_a_browser_and_requests_without_the_token_are_rejected(browser, tmp_path, command):
    with (
        AppServer(tmp_path, command, cwd=tmp_path, launch_token="") as server,
        browser.new_context(extra_http_headers={}) as context,
    ):
        for path in "/", "/?token=", "/?token=%C3%A9", "/aufeat/study", "/aufeat/media/1/playback", "/login":
            assert send_request(server, path).status == 401, path
        assert send_request(server, "/_stcore/stream", WEBSOCKET_HEADERS).status == 403
        page = context.new_page()
        page.goto(server.url)
        expect(page.get_by_text("Only the person who started aufeat")).to_be_visible()

        page.goto((tmp_path / local_access.REDIRECT_FILENAME).as_uri())
        expect(page.get_by_role("button", name="Load the demo study")).to_be_visible()
        assert page.url == f"{server.url}/"
    if os.name == "posix":
        for filename in local_access.TOKEN_FILENAME, local_access.REDIRECT_FILENAME:
            assert stat.S_IMODE((tmp_path / filename).stat().st_mode) == 0o600


def test_the_launch_token_is_the_same_after_a_restart(workspace):
    assert local_access.get_or_create_launch_token(workspace) == local_access.get_or_create_launch_token(workspace)
