"""Reject requests for another host or from another origin, and send headers that keep the pages off the network."""

import re
from http import HTTPStatus
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_HOST_PATTERN = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
PORT_SUFFIX_PATTERN = re.compile(r":\d+$")
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
SECURE_SCOPE_KEY = "aufeat.secure"
"""The ASGI scope's key that is true if the browser used HTTPS, even if a proxy terminated TLS."""
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class OriginMiddleware:
    """ASGI middleware that checks the Host, Origin and Sec-Fetch headers of every request.

    `public_origin` is the origin given to `aufeat serve`, or None if the app is for loopback clients only.
    """

    def __init__(self, app: ASGIApp, public_origin: str | None) -> None:
        self._app = app
        self._public_origin = public_origin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        is_allowed = (
            self._is_host_allowed(scope, headers)
            and self._is_origin_allowed(headers)
            and _is_fetch_site_allowed(scope, headers)
        )
        if not is_allowed:
            return await self._create_rejection(scope)(scope, receive, send)
        if self._public_origin and headers.get("origin") == self._public_origin:
            # A proxy may have terminated TLS and replaced the Host header, so the request's scheme is unreliable.
            scope[SECURE_SCOPE_KEY] = self._public_origin.startswith("https:")
        # Compression costs more time than it saves on loopback or a local network.
        del MutableHeaders(scope=scope)["accept-encoding"]

        async def send_with_security_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        await self._app(scope, receive, send_with_security_headers)

    def _is_host_allowed(self, scope: Scope, headers: Headers) -> bool:
        host = headers.get("host", "")
        if self._public_origin:
            public_host = self._public_origin.partition("://")[2]
            return _is_loopback_host(host) or _strip_port(host.lower()) == _strip_port(public_host)
        is_proxied = any(name in headers for name in PROXY_HEADERS)
        return _is_loopback_host(host) and _is_loopback_address(scope["client"][0]) and not is_proxied

    def _is_origin_allowed(self, headers: Headers) -> bool:
        origin = headers.get("origin")
        if origin in (None, self._public_origin):
            return True
        host = headers.get("host", "")
        return _is_loopback_host(host) and origin == f"http://{host}"

    def _create_rejection(self, scope: Scope) -> Response | WebSocketClose:
        if scope["type"] != "http":
            return WebSocketClose(WS_1008_POLICY_VIOLATION)
        address = self._public_origin or "127.0.0.1 on its own computer. To reach it from others, use `aufeat serve`"
        return PlainTextResponse(
            f"aufeat accepts requests only from its own pages, at {address}.", HTTPStatus.FORBIDDEN
        )


def _is_fetch_site_allowed(scope: Scope, headers: Headers) -> bool:
    """Allow same-origin requests, and links from another site to a page but not to a data route."""
    if headers.get("sec-fetch-site") in (None, "none", "same-origin"):
        return True
    return headers.get("sec-fetch-dest") == "document" and not scope["path"].startswith("/aufeat/")


def _strip_port(host: str) -> str:
    return PORT_SUFFIX_PATTERN.sub("", host)


def _is_loopback_host(host: str) -> bool:
    return LOOPBACK_HOST_PATTERN.fullmatch(host) is not None


def _is_loopback_address(address: str) -> bool:
    try:
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False
