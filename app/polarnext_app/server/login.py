"""Logging in to a shared server."""

import threading
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from polarnext_app.server.routes.context import Server
from polarnext_datasets.store.people import token_for

LOGIN_PATH = "/login"
_FORM = Path(__file__).parents[1] / "pages" / "login.html"
_DAYS_REMEMBERED = 30
_SECONDS_AFTER_A_WRONG_GUESS = 1
_guessing = threading.Semaphore(2)

router = APIRouter()


def cookie_name(server: Server) -> str:
    """Cookies ignore ports, so each project on a machine needs its own."""
    return f"polarnext_{server.latest_key}"


@router.get(LOGIN_PATH)
def form() -> HTMLResponse:
    return _form_saying("", 200)


@router.post(LOGIN_PATH)
def log_in(
    server: Server, name: Annotated[str, Form()] = "", password: Annotated[str, Form()] = ""
) -> Response:
    # Turned away at once, so that a flood of guesses cannot occupy the threads that save edits.
    if not _guessing.acquire(blocking=False):
        return _form_saying("Others are logging in; try again in a moment.", 429)
    try:
        if (token := token_for(server.project(server.latest_key), name, password)) is None:
            time.sleep(_SECONDS_AFTER_A_WRONG_GUESS)
            return _form_saying("That name and password do not match.", 401)
    finally:
        _guessing.release()
    welcome = RedirectResponse("/", 303)
    welcome.set_cookie(cookie_name(server), token, _DAYS_REMEMBERED * 86400, httponly=True)
    return welcome


@router.post("/logout")
def log_out(server: Server) -> Response:
    farewell = RedirectResponse(LOGIN_PATH, 303)
    farewell.delete_cookie(cookie_name(server))
    return farewell


def _form_saying(message: str, status: int) -> HTMLResponse:
    return HTMLResponse(_FORM.read_text(encoding="utf-8").replace("{message}", message), status)
