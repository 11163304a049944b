"""Who may talk to the server: this page, and no other site that the browser has open."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_COOKIE = "polarnext_key"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Wraps every route, Gradio's too.

    On loopback there is no key, so the Host must be a loopback name: a foreign one means that
    some site has pointed its own name at this machine. Beyond loopback, the key decides.
    """

    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await (refusal or self._app)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if self._key is None and not is_loopback(_host_name(host)):
            return PlainTextResponse("This server answers only to a loopback Host.", 403)
        # An <img> or <script> on another site sends no Origin, but does send Sec-Fetch-Site.
        embedded = request.headers.get("sec-fetch-dest", "document") != "document"
        foreign = embedded and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from another site are refused.", 403)
        if self._key is None or self._is_key(request.cookies.get(_COOKIE)):
            return None
        if not self._is_key(request.query_params.get("key")):
            return PlainTextResponse("Open the full address that the server printed.", 401)
        welcome = RedirectResponse("/")
        welcome.set_cookie(_COOKIE, self._key, httponly=True, samesite="lax")
        return welcome

    def _is_key(self, offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), str(self._key).encode())


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
