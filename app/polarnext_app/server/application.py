"""The annotator as one ASGI application, and the server that runs it."""

import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from polarnext.errors import UserError
from polarnext_app.pages.annotator import mount_page
from polarnext_app.server import login
from polarnext_app.server.guards import Guard
from polarnext_app.server.routes import exchange, geometry, images, learning, model, project, review
from polarnext_app.server.workspace import UnknownProjectError, Workspace
from polarnext_app.terminal import say
from polarnext_datasets.store.edit_log import ConflictError
from polarnext_datasets.store.project import StoreError

_EDITOR = Path(__file__).parents[1] / "editor"
# The page retries an edit after a 404 or a 503, and asks the person after a 409 or a 422.
_STATUS_CODES = {UnknownProjectError: 404, ConflictError: 409, StoreError: 503}


class _FreshFiles(StaticFiles):
    """Revalidated on every load, so that an upgrade never runs on cached scripts."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        if path.endswith(".js"):
            # Windows' registry often calls scripts plain text, which browsers refuse to run.
            response.headers["Content-Type"] = "text/javascript"
        return response


def create_application(workspace: Workspace) -> FastAPI:
    application = FastAPI(openapi_url=None)
    application.state.workspace = workspace
    application.add_middleware(Guard, workspace=workspace)
    application.add_exception_handler(UserError, _explain)
    application.add_exception_handler(RequestValidationError, _explain)
    for routes in (project, images, model, learning, geometry, exchange, review):
        application.include_router(routes.router, prefix="/editor-api")
    if workspace.shared:
        application.include_router(login.router)
    application.mount("/editor", _FreshFiles(directory=_EDITOR))
    mount_page(application, workspace)
    return application


def _explain(_: Request, error: Exception) -> Response:
    message = str(error)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        message = f"The request is not valid ({problem['loc'][-1]}: {problem['msg']})."
    current = error.current if isinstance(error, ConflictError) else None
    return JSONResponse(
        {"message": message, "current": current}, _STATUS_CODES.get(type(error), 422)
    )


def serve(workspace: Workspace, listener: socket.socket, address: str) -> None:
    """Runs until interrupted."""
    application = create_application(workspace)
    say([f"The annotator is at {address}", "Press Ctrl+C to stop."])
    settings = uvicorn.Config(application, log_level="warning", timeout_graceful_shutdown=1)
    uvicorn.Server(settings).run([listener])
