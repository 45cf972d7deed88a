"""Routes that upload and download files. They stream, so that memory use does not grow with a file's size."""

from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote
from uuid import UUID

import anyio
from fastapi import Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse

from aufeat.errors import InvalidInputError, NotFoundError
from aufeat.formats.predictions.frame_table import generate_csv
from aufeat.study.library import ingestion, media_files, thumbnails
from aufeat.study.predictors.source_registry import get_file_analysis
from aufeat.study.review.review_screen import authorize_model_output
from aufeat.ui.routes.base_route import create_router
from aufeat.ui.routes.dependencies import UserDependency, WorkspaceDependency

router = create_router()


@router.put("/uploads")
async def upload_media_file(
    workspace: WorkspaceDependency,
    request: Request,
    content_length: Annotated[int | None, Header()] = None,
    name: str = "",
    person: str = "",
) -> int:
    """Add the request's body to the library as the file `name`, which shows `person`, and return its media id."""
    if content_length is None:
        raise InvalidInputError("An upload must state its size, in a Content-Length header.")
    temp_path = ingestion.start_upload(workspace, name, content_length)
    try:
        async with await anyio.open_file(temp_path, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
        return await run_in_threadpool(ingestion.finish_upload, workspace, temp_path, name, person)
    finally:
        temp_path.unlink(missing_ok=True)


@router.get("/media/{media_id}/playback")
def get_playback_file(
    workspace: WorkspaceDependency, media_id: int, preview_frame_count: Annotated[int, Query(alias="preview")] = 0
) -> FileResponse:
    return FileResponse(media_files.get_playback_path(workspace, media_id, preview_frame_count))


@router.get("/media/{media_id}/thumbnail")
def get_thumbnail(
    workspace: WorkspaceDependency, media_id: int, face_index: Annotated[int | None, Query(alias="face")] = None
) -> FileResponse:
    media_file = media_files.get_reviewable_media_file(workspace, media_id)
    return FileResponse(thumbnails.get_or_create_thumbnail(media_file, face_index))


@router.get("/media/{media_id}/predictions.csv")
def download_predictions(workspace: WorkspaceDependency, user: UserDependency, media_id: int) -> StreamingResponse:
    media_file = media_files.get_analyzed_media_file(workspace, media_id)
    authorize_model_output(workspace, user, media_id)
    encoded_stem = quote(PurePosixPath(media_file.name).stem)
    return StreamingResponse(
        generate_csv(get_file_analysis(workspace, media_file)),
        media_type="text/csv",
        headers={"Content-Disposition": f"attachment; filename*=utf-8''{encoded_stem}.csv"},
    )


@router.get("/exports/{export_id}")
def download_export(workspace: WorkspaceDependency, export_id: UUID) -> FileResponse:
    """Return the one file that the Export page wrote to the temporary directory named `export_id`."""
    path = next(ingestion.get_temp_directory(workspace, export_id.hex).glob("*.*"), None)
    if path is None:
        raise NotFoundError("That export is gone. Make it again on the Export page.")
    return FileResponse(path, filename=path.name)
