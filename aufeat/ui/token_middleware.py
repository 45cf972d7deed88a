"""Require the launch token while the study has no accounts, because every user of a computer can reach its loopback."""

import secrets
from http import HTTPStatus
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from aufeat.study.team import accounts, local_access
from aufeat.ui.auth_middleware import HEALTH_PATH, format_persistent_cookie, is_page_request
from aufeat.ui.context import get_cookie_name, get_workspace

TOKEN_PARAMETER = "token"
TOKEN_HEADER = "Aufeat-Token"
REJECTION_MESSAGE = (
    "Only the person who started aufeat can open it. If that is you, open the address that aufeat printed in its "
    f"terminal, or the file {local_access.REDIRECT_FILENAME} in the study's folder."
)
REJECTION_PAGE = f"""<!doctype html><html lang="en"><meta charset="utf-8"><title>aufeat</title>
<link rel="icon" href="data:,"><body style="font: 16px/1.4 sans-serif; max-width: 480px; margin: 15vh auto">
<h1>aufeat</h1><p>{REJECTION_MESSAGE}</p>"""


def build_launch_url(origin: str) -> str:
    """Return the URL that admits a browser to the app at `origin`."""
    return f"{origin}/?{urlencode({TOKEN_PARAMETER: local_access.get_or_create_launch_token(get_workspace())})}"


class LaunchTokenMiddleware:
    """ASGI middleware that accepts the launch token as a query parameter, a header or a cookie.

    A page that is requested with the parameter or the header sets the cookie.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token
        self._cookie_name = f"{get_cookie_name()}-launch"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == HEALTH_PATH:
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        is_parameter_valid = self._is_valid(connection.query_params.get(TOKEN_PARAMETER))
        if is_parameter_valid and is_page_request(connection):
            # The redirect removes the token from the address bar.
            url = connection.url.remove_query_params(TOKEN_PARAMETER)
            response = RedirectResponse(str(url), HTTPStatus.SEE_OTHER, {"Set-Cookie": self._format_cookie()})
            return await response(scope, receive, send)
        has_token = (
            is_parameter_valid
            or self._is_valid(connection.headers.get(TOKEN_HEADER))
            or self._is_valid(unquote(connection.cookies.get(self._cookie_name, "")))
        )
        if not has_token and not accounts.has_accounts(get_workspace()):
            return await _create_rejection(connection)(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start" and has_token and is_page_request(connection):
                MutableHeaders(scope=message).append("Set-Cookie", self._format_cookie())
            await send(message)

        await self._app(scope, receive, send_with_cookie)

    def _is_valid(self, token: str | None) -> bool:
        return token is not None and secrets.compare_digest(token.encode(), self._token.encode())

    def _format_cookie(self) -> str:
        return format_persistent_cookie(self._cookie_name, quote(self._token))


def _create_rejection(connection: HTTPConnection) -> Response | WebSocketClose:
    if connection.scope["type"] == "websocket":
        return WebSocketClose(WS_1008_POLICY_VIOLATION)
    if is_page_request(connection):
        return HTMLResponse(REJECTION_PAGE, HTTPStatus.UNAUTHORIZED)
    return JSONResponse({"error": REJECTION_MESSAGE}, HTTPStatus.UNAUTHORIZED)
