"""The behaviour that every route shares: the workspace check, the body size limit, error responses and caching."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from aufeat.errors import AufeatError, InvalidInputError, StorageError
from aufeat.study.annotations.edits import EditConflictError
from aufeat.study.team.blinding import BlindingError
from aufeat.study.team.sessions import NotLoggedInError
from aufeat.ui.context import get_workspace, report_error

MAX_JSON_BYTES = 5_000_000
WORKSPACE_HEADER = "Aufeat-Workspace"
CLIENT_CLOSED_REQUEST_STATUS = 499
# The browser's outbox discards an edit after status 400 or 409, and retries it after any other. So an error that may
# pass, such as an expired log-in or a full disk, must have neither. The first matching class applies.
STATUS_BY_ERROR_TYPE = {
    NotLoggedInError: HTTPStatus.UNAUTHORIZED,
    BlindingError: HTTPStatus.FORBIDDEN,
    EditConflictError: HTTPStatus.CONFLICT,
    StorageError: HTTPStatus.SERVICE_UNAVAILABLE,
    AufeatError: HTTPStatus.BAD_REQUEST,
    Exception: HTTPStatus.SERVICE_UNAVAILABLE,
}
# FastAPI raises HTTPException for a body that it cannot decode. SQLite raises the last two for a lone surrogate, and
# for an integer beyond 64 bits.
MALFORMED_REQUEST_ERRORS = (RequestValidationError, HTTPException, UnicodeError, OverflowError)

RouteHandler = Callable[[Request], Coroutine[Any, Any, Response]]


class SizeLimitedRequest(Request):
    """A request whose `body()` raises InvalidInputError as soon as it has received more than `max_bytes`."""

    def __init__(self, request: Request, max_bytes: int) -> None:
        super().__init__(request.scope, request.receive)
        self._max_bytes = max_bytes
        self._limited_body: bytes | None = None

    async def body(self) -> bytes:
        if self._limited_body is None:
            buffer = bytearray()
            async for chunk in self.stream():
                buffer += chunk
                if len(buffer) > self._max_bytes:
                    limit_megabytes = self._max_bytes / 10**6
                    raise InvalidInputError(f"This request is limited to {limit_megabytes:g} MB. Send less at a time.")
            self._limited_body = bytes(buffer)
        return self._limited_body


class WorkspaceRoute(APIRoute):
    """A route that serves only this workspace, and answers every error with the JSON `{"error": message}`."""

    def get_route_handler(self) -> RouteHandler:
        call_endpoint = super().get_route_handler()

        async def handle_request(request: Request) -> Response:
            try:
                response = await self._dispatch_request(request, call_endpoint)
            except Exception as error:
                response = _create_exception_response(error)
            # Participants' faces must stay out of the browser's disk cache.
            response.headers["Cache-Control"] = "no-store"
            return response

        return handle_request

    async def _dispatch_request(self, request: Request, call_endpoint: RouteHandler) -> Response:
        workspace_id = get_workspace().id
        if request.headers.get(WORKSPACE_HEADER, workspace_id) != workspace_id:
            message = "aufeat is now running on another workspace. Reload the page."
            return _create_error_response(message, HTTPStatus.MISDIRECTED_REQUEST)
        if self.body_field is not None:
            request = await _receive_json_body(request)
        return await call_endpoint(request)


def create_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=WorkspaceRoute)


async def _receive_json_body(request: Request) -> Request:
    """Return `request` with its body read, within the size limit, and declared as JSON."""
    # A tab opened under version 0.1.0 sends JSON as text/plain, and would discard its edits if they were refused.
    # OriginMiddleware has already rejected cross-site requests, so the content type is not needed against CSRF.
    MutableHeaders(scope=request.scope)["Content-Type"] = "application/json"
    limited_request = SizeLimitedRequest(request, MAX_JSON_BYTES)
    # It is read here because FastAPI would replace the size limit's error with a generic one.
    await limited_request.body()
    return limited_request


def _create_exception_response(error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=CLIENT_CLOSED_REQUEST_STATUS)
    if isinstance(error, MALFORMED_REQUEST_ERRORS):
        return _create_error_response("The request was not understood. Reload the page.", HTTPStatus.BAD_REQUEST)
    status = next(status for error_type, status in STATUS_BY_ERROR_TYPE.items() if isinstance(error, error_type))
    return _create_error_response(report_error(error), status)


def _create_error_response(message: str, status: HTTPStatus) -> Response:
    return JSONResponse({"error": message}, status.value)
