"""Who may talk to the server: this page, and no other site that the browser has open."""

import ipaddress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from polarnext_app.server.login import LOGIN_PATH, cookie_name
from polarnext_app.server.workspace import Workspace
from polarnext_app.workflows.labels import local_author
from polarnext_datasets.store.people import Person, person_with


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Wraps every route, Gradio's too, and notes who is asking in `request.state.person`.

    Without a login, the Host must be a loopback name: a foreign one means that some site has
    pointed its own name at this machine. With one, such a site has no cookie.
    """

    def __init__(self, app: ASGIApp, workspace: Workspace) -> None:
        self._app, self._workspace = app, workspace
        self._owner = Person(name=local_author(), reviewer=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            refusal = self._refuse_foreign(request) or await self._identify(request)
        await (refusal or self._app)(scope, receive, send)

    def _refuse_foreign(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._workspace.shared and not is_loopback(_host_name(host)):
            return PlainTextResponse("This server answers only to a loopback Host.", 403)
        # An <img> or <script> on another site sends no Origin, but does send Sec-Fetch-Site.
        embedded = request.headers.get("sec-fetch-dest", "document") != "document"
        foreign = embedded and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from another site are refused.", 403)
        return None

    async def _identify(self, request: HTTPConnection) -> Response | None:
        workspace, path = self._workspace, request.scope["path"]
        request.state.person = self._owner
        if workspace.shared:
            token = request.cookies.get(cookie_name(workspace), "")
            project = workspace.project(workspace.latest_key)
            request.state.person = await run_in_threadpool(person_with, project, token)
        if request.state.person or path == LOGIN_PATH:
            return None
        if path == "/":
            return RedirectResponse(LOGIN_PATH)
        return JSONResponse({"message": "Reload the page and log in again."}, 401)


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
