"""Routes that log in and out. The form is plain HTML, so that no part of the app loads before authentication."""

import re
from html import escape
from http import HTTPStatus
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, RedirectResponse

from aufeat.errors import AufeatError
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import accounts, sessions
from aufeat.ui.context import get_cookie_name
from aufeat.ui.origin_middleware import SECURE_SCOPE_KEY
from aufeat.ui.routes.base_route import SizeLimitedRequest, create_router
from aufeat.ui.routes.dependencies import SessionTokenDependency, WorkspaceDependency

LOGIN_PATH = "/login"
MAX_FORM_BYTES = 10_000
# After logging in, the browser is redirected only to a page of this app, never to another site.
LOCAL_PAGE_PATTERN = re.compile(r"/[a-z-]*(\?[\w=&%+.-]*)?")
LOGIN_PAGE_TEMPLATE = """<!doctype html><html lang="en">
<meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>aufeat</title><link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.4 sans-serif; }}
form {{ display: grid; gap: 14px; max-width: 320px; margin: 15vh auto; }}
label {{ display: grid; gap: 4px; }}
input, button {{ padding: 8px; border: 1px solid #8888; border-radius: 6px; font: inherit; }}
button {{ background: #1f6fd0; color: #fff; }}
p {{ margin: 0; color: #d33; }}
</style>
<form method="post"><h1>aufeat</h1>
<label>Name<input name="name" value="{name}" autocomplete="username" required autofocus></label>
<label>Password<input name="password" type="password" autocomplete="current-password" required></label>
<button>Log in</button><p role="alert">{error_message}</p></form>"""

login_router = create_router()
logout_router = create_router()


@login_router.get(LOGIN_PATH)
def get_login_page(workspace: WorkspaceDependency) -> HTMLResponse:
    if not accounts.has_accounts(workspace):
        return _render_login_page(error_message="This study has no accounts.")
    return _render_login_page()


@login_router.post(LOGIN_PATH)
async def log_in(
    workspace: WorkspaceDependency,
    old_token: SessionTokenDependency,
    request: Request,
    next_url: Annotated[str, Query(alias="next")] = "",
) -> Response:
    """Check the form's name and password. If they are correct, set a new session cookie and redirect to `next_url`."""
    body = await SizeLimitedRequest(request, MAX_FORM_BYTES).body()
    form = dict(parse_qsl(body.decode()))
    name = form.get("name", "")
    client_address = request.client.host if request.client else ""
    try:
        token = await run_in_threadpool(
            _replace_session, workspace, old_token, name, form.get("password", ""), client_address
        )
    except accounts.RateLimitError as error:
        return _render_login_page(name, str(error), HTTPStatus.TOO_MANY_REQUESTS)
    except AufeatError as error:
        return _render_login_page(name, str(error), HTTPStatus.UNAUTHORIZED)
    response = RedirectResponse(next_url if LOCAL_PAGE_PATTERN.fullmatch(next_url) else "/", HTTPStatus.SEE_OTHER)
    is_secure = request.scope.get(SECURE_SCOPE_KEY) or request.url.scheme == "https"
    response.set_cookie(
        get_cookie_name(), token, sessions.SESSION_LIFETIME_SECONDS, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


@logout_router.get("/logout")
def log_out(workspace: WorkspaceDependency, token: SessionTokenDependency) -> RedirectResponse:
    sessions.log_out(workspace, token)
    return RedirectResponse("/", HTTPStatus.SEE_OTHER)


def _replace_session(workspace: Workspace, old_token: str, name: str, password: str, client_address: str) -> str:
    """Verify the password, end the session of `old_token`, and return the token of a new session."""
    account = accounts.verify_password(workspace, name, password, client_address)
    token = sessions.generate_session_token()
    sessions.log_in(workspace, account, token)
    sessions.log_out(workspace, old_token)
    return token


def _render_login_page(name: str = "", error_message: str = "", status: HTTPStatus = HTTPStatus.OK) -> HTMLResponse:
    return HTMLResponse(LOGIN_PAGE_TEMPLATE.format(name=escape(name), error_message=escape(error_message)), status)
