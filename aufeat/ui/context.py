"""State and output shared by every page and route: the workspace, the current user, and status messages."""

import logging
from collections.abc import Mapping
from functools import cache
from html import escape
from typing import Literal

import streamlit as st

from aufeat.errors import AufeatError, format_error
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.storage.workspace import Workspace, get_default_workspace_directory
from aufeat.study.team import sessions

MessageLevel = Literal["plain", "muted", "error", "warning", "success"]


@cache
def get_workspace() -> Workspace:
    """Return the one workspace that this server process serves, opening it on the first call."""
    return open_workspace(get_default_workspace_directory())


def get_cookie_name() -> str:
    """Return the session cookie's name. It includes the workspace id, because browsers share cookies between ports."""
    return f"aufeat-{get_workspace().id[:12]}"


def get_session_token(cookies: Mapping[str, str]) -> str:
    """Return the session token in `cookies`, or an empty string if there is none."""
    return cookies.get(get_cookie_name(), "")


def get_current_user() -> sessions.CurrentUser:
    """Return the user of the Streamlit session whose script is running."""
    return sessions.resolve_acting_user(get_workspace(), get_session_token(st.context.cookies))


def is_lead() -> bool:
    """Return whether the current user has a lead's permissions."""
    return get_current_user().is_lead


def show_message(text: object, level: MessageLevel = "plain") -> None:
    """Show `text` literally. Use it for text with user input, which `st.info` and the like would parse as Markdown."""
    st.html(f'<p class="status-message {level}" role="status">{escape(str(text))}</p>')


def report_error(error: Exception) -> str:
    """Return the user-facing message for `error`. Log its traceback unless it is an AufeatError."""
    if not isinstance(error, AufeatError):
        logging.getLogger("aufeat").error("Unexpected error", exc_info=error)
    return format_error(error)


def show_error(error: Exception) -> bool:
    """Show an exception raised by a page's script. Return True, which suppresses Streamlit's own error display."""
    show_message(report_error(error), "error")
    return True
