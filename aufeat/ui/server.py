"""Extend Streamlit's server with the app's job supervisor, routes, middleware and log file."""

import logging
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from aufeat.errors import format_error
from aufeat.utils.dependencies import check_system_libraries

LOOPBACK_ADDRESS = "127.0.0.1"
SCRIPT_PATH = Path(__file__).with_name("script.py")


def announce_local_url(port: int, should_open_browser: bool) -> None:
    """Print the URL, with its launch token, of the app on the loopback `port`, and optionally open it."""
    from aufeat.study.team.local_access import write_redirect_page
    from aufeat.ui.context import get_workspace
    from aufeat.ui.token_middleware import build_launch_url

    url = build_launch_url(f"http://{LOOPBACK_ADDRESS}:{port}")
    redirect_path = write_redirect_page(get_workspace(), url)
    print(f"aufeat is at {url}\nPress Ctrl+C here to stop it.", flush=True)
    if should_open_browser:
        # A browser command may block until the browser exits, and the server must answer it meanwhile.
        threading.Thread(target=webbrowser.open, args=[redirect_path.as_uri()], daemon=True).start()


def announce_streamlit_url() -> None:
    """Call `announce_local_url` with the options of `streamlit run`."""
    announce_local_url(st.get_option("server.port"), should_open_browser=not st.get_option("server.headless"))


def build_app_options(
    on_start: Callable[[], None] = announce_streamlit_url, public_origin: str | None = None
) -> dict[str, Any]:
    """Return the keyword arguments of `st.App`. Exit with a one-line message if the app cannot start.

    `on_start` is called when the server starts. `public_origin` is the origin of a served study, or None for
    loopback only.
    """
    try:
        check_system_libraries()
        # These imports load the system libraries, so they must follow the check.
        from aufeat.study.team.local_access import get_or_create_launch_token
        from aufeat.study.workers.supervisor import JobSupervisor
        from aufeat.ui.auth_middleware import AuthMiddleware
        from aufeat.ui.context import get_workspace, show_error
        from aufeat.ui.origin_middleware import OriginMiddleware
        from aufeat.ui.routes.application import create_routes
        from aufeat.ui.token_middleware import LaunchTokenMiddleware

        supervisor = JobSupervisor(get_workspace())
        middleware = [Middleware(OriginMiddleware, public_origin)]
        if public_origin is None:
            middleware.append(Middleware(LaunchTokenMiddleware, get_or_create_launch_token(get_workspace())))
        middleware.append(Middleware(AuthMiddleware, is_login_required=public_origin is not None))
    except Exception as error:
        sys.exit(f"aufeat: {format_error(error)}")
    logger = logging.getLogger("aufeat")
    logger.addHandler(logging.FileHandler(get_workspace().log_path, encoding="utf-8", delay=True))
    logger.propagate = False

    @asynccontextmanager
    async def run_supervisor(_app: object) -> AsyncIterator[None]:
        supervisor.start()
        print(f"The study is kept in {get_workspace().directory}", flush=True)
        on_start()
        try:
            yield
        finally:
            supervisor.stop()

    return {
        "lifespan": run_supervisor,
        "routes": create_routes(),
        "middleware": middleware,
        "on_script_error": show_error,
    }
