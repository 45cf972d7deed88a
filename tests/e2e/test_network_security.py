"""The local app accepts requests only from its own pages, and connects to no other computer, however it is started."""

import json
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from aufeat.ui.launcher import STREAMLIT_CONFIG
from tests.support.browser import AppServer, send_request, wait_for_script_run

REPOSITORY_DIRECTORY = Path(__file__).parents[2]
WEBSOCKET_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}
CROSS_ORIGIN_HEADERS = [
    {"Host": "elsewhere.test"},
    {"Origin": "http://elsewhere.test"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"X-Forwarded-For": "127.0.0.1"},
]


@pytest.fixture(scope="module", params=["aufeat", "streamlit run"])
def server(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("workspace")
    if request.param == "aufeat":
        app_server = AppServer(directory)
    else:
        command = [sys.executable, "-m", "streamlit", "run", REPOSITORY_DIRECTORY / "app.py", "--server.port"]
        app_server = AppServer(directory, command, cwd=directory)
    with app_server:
        yield app_server


def flatten_config(table, prefix=""):
    """Return the values of the nested TOML `table` by dotted key."""
    values = {}
    for key, value in table.items():
        if isinstance(value, dict):
            values |= flatten_config(value, f"{prefix}{key}.")
        else:
            values[prefix + key] = value
    return values


@pytest.mark.parametrize(
    ("path", "headers", "success_status"),
    [("/", {}, 200), ("/aufeat/study", {}, 200), ("/_stcore/stream", WEBSOCKET_HEADERS, 101)],
)
def test_only_same_origin_requests_are_accepted(server, path, headers, success_status):
    assert send_request(server, path, headers | {"Origin": server.url}).status == success_status
    for cross_origin_header in CROSS_ORIGIN_HEADERS:
        assert send_request(server, path, headers | cross_origin_header).status == 403, cross_origin_header


def test_all_the_servers_sockets_are_on_loopback(server, page):
    page.goto(server.url)
    expect(page.get_by_role("button", name="Load the demo study")).to_be_visible()
    wait_for_script_run(page)
    expect(page.get_by_text("Deploy")).to_have_count(0)
    connections = psutil.Process(server.process.pid).net_connections()
    endpoints = [
        endpoint for connection in connections for endpoint in (connection.laddr, connection.raddr) if endpoint
    ]
    assert {endpoint.ip for endpoint in endpoints} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "body", ["{", "[]", '{"id": "a", "media": 1, "face": 0, "coder": "A", "layout": 0, "changes": []}']
)
def test_an_invalid_edit_request_returns_an_error_message(server, body):
    response = send_request(server, "/aufeat/edits", method="POST", body=body)
    assert response.status == 400
    assert json.load(response)["error"].endswith(".")


def test_a_request_for_another_workspace_is_rejected(server):
    assert send_request(server, "/aufeat/study", {"Aufeat-Workspace": "another"}).status == 421


def test_the_launcher_and_the_streamlit_config_file_have_the_same_settings():
    config_text = (REPOSITORY_DIRECTORY / ".streamlit" / "config.toml").read_text()
    assert flatten_config(tomllib.loads(config_text)) == STREAMLIT_CONFIG
