"""FastAPI dependencies: the workspace, and who is making the request."""

from typing import Annotated

from fastapi import Depends, Request

from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import sessions
from aufeat.study.team.sessions import CurrentUser
from aufeat.ui import context


# The two dependencies that do no I/O are coroutines, so that FastAPI does not hand each to a worker thread.
async def _get_workspace() -> Workspace:
    return context.get_workspace()


async def _get_session_token(request: Request) -> str:
    return context.get_session_token(request.cookies)


WorkspaceDependency = Annotated[Workspace, Depends(_get_workspace)]
SessionTokenDependency = Annotated[str, Depends(_get_session_token)]


def _resolve_user(workspace: WorkspaceDependency, token: SessionTokenDependency, coder: str = "") -> CurrentUser:
    """Return the session cookie's user. Without accounts, the query parameter `coder` may name another coder."""
    return sessions.resolve_acting_user(workspace, token, coder)


UserDependency = Annotated[CurrentUser, Depends(_resolve_user)]
