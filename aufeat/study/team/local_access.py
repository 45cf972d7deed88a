"""The launch token, which restricts a study without accounts to the user who started the app.

The token is stored in the workspace, so a browser's cookie stays valid after a restart.
"""

import os
import secrets
from html import escape
from pathlib import Path

from aufeat.study.storage.tables import setting_table
from aufeat.study.storage.workspace import Workspace
from aufeat.utils.files import write_atomically

TOKEN_ENVIRONMENT_VARIABLE = "AUFEAT_TOKEN"
TOKEN_FILENAME = "launch-token"
REDIRECT_FILENAME = "open-aufeat.html"
REDIRECT_PAGE_TEMPLATE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>aufeat</title>
<meta http-equiv="refresh" content="0;url={url}"><a href="{url}">Open aufeat</a>"""
OWNER_ONLY_MODE = 0o600


def get_or_create_launch_token(workspace: Workspace) -> str:
    """Return the value of TOKEN_ENVIRONMENT_VARIABLE if it is set, and otherwise the workspace's stored token."""
    if token := os.environ.get(TOKEN_ENVIRONMENT_VARIABLE):
        return token
    path = workspace.directory / TOKEN_FILENAME
    if path.exists() and (token := path.read_text(encoding="utf-8", errors="replace").strip()):
        return token
    token = secrets.token_urlsafe(32)
    _write_private_file(path, token)
    return token


def write_redirect_page(workspace: Workspace, url: str) -> Path:
    """Write an HTML file that redirects to `url`, and return its path.

    A browser is given this path, because every user of a computer can read a process's arguments.
    """
    path = workspace.directory / REDIRECT_FILENAME
    _write_private_file(path, REDIRECT_PAGE_TEMPLATE.format(url=escape(url)))
    return path


def record_port(workspace: Workspace, port: int) -> None:
    """Store the `port` that the app listens on, so that the next launch can reuse it."""
    setting_table.set_port(workspace, port)


def _write_private_file(path: Path, text: str) -> None:
    with write_atomically(path) as temp_path:
        temp_path.touch(OWNER_ONLY_MODE)
        temp_path.write_text(text, encoding="utf-8")
