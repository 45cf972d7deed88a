"""Assembles the FastAPI applications that are mounted in Streamlit's Starlette server."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from fastapi import APIRouter, FastAPI
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from aufeat.ui.routes import edits, faces, login, media, review, stills, study

# Not imported from `custom_elements`, which must load only once Streamlit runs, because it registers a component.
STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
API_ROUTERS = (
    study.router,
    review.router,
    stills.router,
    edits.router,
    faces.router,
    media.router,
    login.logout_router,
)

# The Windows registry may map .js to text/plain, which browsers refuse to run.
mimetypes.add_type("text/javascript", ".js")


class RevalidatedStaticFiles(StaticFiles):
    """Static files that a browser must revalidate, so that it does not keep old modules after an upgrade."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def create_routes() -> list[BaseRoute]:
    """Return the routes to add to Streamlit's: the log-in page, the browser code, and the API under /aufeat."""
    return [
        Route(login.LOGIN_PATH, _create_application([login.login_router])),
        Mount("/aufeat/static", RevalidatedStaticFiles(directory=STATIC_DIRECTORY)),
        Mount("/aufeat", _create_application(API_ROUTERS)),
    ]


def _create_application(routers: Iterable[APIRouter]) -> FastAPI:
    application = FastAPI(
        openapi_url=None,
        docs_url=None,
        redoc_url=None,
        # Requests hold participants' data, which must not reach an OpenTelemetry exporter set up in the environment.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in routers:
        application.include_router(router)
    return application
