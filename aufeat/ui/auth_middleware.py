"""Require a login if the study has accounts or is served. The client's address never counts as authentication."""

from http import HTTPStatus
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from aufeat.study.team import sessions
from aufeat.ui.context import get_cookie_name, get_session_token, get_workspace
from aufeat.ui.routes.login import LOGIN_PATH

HEALTH_PATH = "/_stcore/health"
PUBLIC_PATHS = (LOGIN_PATH, HEALTH_PATH)
COOKIE_MAX_AGE_SECONDS = 365 * 86400


class AuthMiddleware:
    """ASGI middleware that checks the session on every HTTP request and every WebSocket message.

    With `is_login_required`, a user must be logged in even if the study has no accounts.
    """

    def __init__(self, app: ASGIApp, is_login_required: bool) -> None:
        self._app = app
        self._is_login_required = is_login_required

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in PUBLIC_PATHS:
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        token = get_session_token(connection.cookies)
        if not self._is_authenticated(token):
            return await _create_rejection(connection)(scope, receive, send)

        async def receive_while_authenticated() -> Message:
            """Check each message, because a page's widgets use one WebSocket that may outlive the session."""
            message = await receive()
            if message["type"] == "websocket.receive" and not self._is_authenticated(token):
                await send({"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION})
                return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}
            return message

        async def send_with_cookie(message: Message) -> None:
            """Issue a token with the first page, so that open pages share the coder name that is selected later."""
            if message["type"] == "http.response.start" and not token and is_page_request(connection):
                cookie = format_persistent_cookie(get_cookie_name(), sessions.generate_session_token())
                MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        await self._app(scope, receive_while_authenticated, send_with_cookie)

    def _is_authenticated(self, token: str) -> bool:
        user = sessions.find_session_user(get_workspace(), token)
        return user is not None and (user.is_logged_in or not self._is_login_required)


def is_page_request(connection: HTTPConnection) -> bool:
    """Return whether a browser is navigating, as opposed to fetching data or opening a WebSocket."""
    return connection.scope["type"] == "http" and "text/html" in connection.headers.get("accept", "")


def format_persistent_cookie(name: str, value: str) -> str:
    """Return the Set-Cookie header's value for a cookie that scripts cannot read."""
    return f"{name}={value}; Max-Age={COOKIE_MAX_AGE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"


def _create_rejection(connection: HTTPConnection) -> Response | WebSocketClose:
    """Return the response to an unauthenticated request. A page request is redirected to the login form."""
    if connection.scope["type"] == "websocket":
        return WebSocketClose(WS_1008_POLICY_VIOLATION)
    if is_page_request(connection):
        requested_url = f"{connection.url.path}?{connection.url.query}".rstrip("?")
        return RedirectResponse(f"{LOGIN_PATH}?{urlencode({'next': requested_url})}", HTTPStatus.SEE_OTHER)
    return JSONResponse({"error": sessions.LOGGED_OUT_MESSAGE}, HTTPStatus.UNAUTHORIZED)
