"""What `annotate` and `review` do, in the order that gets people to work soonest."""

# ruff: noqa: PLC0415

import contextlib
import errno
import socket
import threading
import webbrowser

from polarnext.errors import UserError
from polarnext_app.garbage import without_collection
from polarnext_app.server.guards import is_loopback
from polarnext_app.server.workspace import Workspace
from polarnext_app.terminal import say
from polarnext_datasets.store.people import has_people
from polarnext_datasets.store.project import Location, Project

DEFAULT_PORT = 7860


def run_annotator(
    location: Location | None, host: str, port: int | None, browser: bool, login: bool
) -> None:
    """Without a location, opens the demo. Runs until interrupted."""
    if shared := login or not is_loopback(host):
        _require_people(location)
    listener = _listen(host, port)
    with listener, contextlib.closing(Workspace(shared)) as workspace:
        if location:
            say(workspace.open(location))
        else:
            _open_demo(workspace)
        workspace.reviewing.annotator_address = _address_of(listener)
        _serve(workspace, listener, browser)


def run_review(location: Location, browser: bool) -> None:
    """FiftyOne's App, with an annotator for it to link to. Runs until interrupted."""
    Project(location).close()  # Refuses a folder that has no project.
    listener = _listen("127.0.0.1", None)
    with listener, contextlib.closing(Workspace(shared=False)) as workspace:
        workspace.open(location)
        reviewing, key = workspace.reviewing, workspace.latest_key
        reviewing.annotator_address = _address_of(listener)
        say(reviewing.sync(location))
        address = reviewing.open_app(workspace.project(key), key)
        say([f"FiftyOne is at {address}"])
        if browser:
            webbrowser.open(address)
        _serve(workspace, listener, browser=False)
        reviewing.close()
        say(workspace.scheduler.review("sync", location))


def _serve(workspace: Workspace, listener: socket.socket, browser: bool) -> None:
    address = _address_of(listener)
    if browser:
        # It starts while we do, and its request waits in the listener's queue.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):
        # Gradio takes seconds to import; the workers load the model meanwhile.
        with without_collection():
            from polarnext_app.server.application import serve

        serve(workspace, listener, address)


def _address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    name = (
        socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    )
    return f"http://{name}:{port}/"


def _require_people(location: Location | None) -> None:
    if location and location.database.exists():
        with Project(location) as project:
            if has_people(project):
                return
    raise UserError(
        "A shared server needs a login; add people first, with: polarnext add-person FOLDER NAME"
    )


def _open_demo(workspace: Workspace) -> None:
    from polarnext_app.workflows.demo import demo_project

    location = demo_project()
    workspace.open(location)
    # Before the page asks, so that training loads while Gradio does.
    workspace.scheduler.train_if_due(workspace.project(workspace.latest_key))


def _listen(host: str, port: int | None) -> socket.socket:
    """Without a port: the default one, or the next that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    choices = list(range(DEFAULT_PORT, DEFAULT_PORT + 20)) if port is None else [port]
    while True:
        try:
            listener = socket.create_server((host, choice := choices.pop(0)), family=family)
        except OSError as error:
            if not choices or error.errno != errno.EADDRINUSE:
                reason = str(error.strerror).partition(" (")[0]
                raise UserError(f"Cannot listen on {host} port {choice}: {reason}.") from error
        else:
            # Connections inherit this; without it, small answers wait 40 ms to be sent.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
