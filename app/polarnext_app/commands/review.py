"""Review in FiftyOne."""

import contextlib
import threading
import webbrowser

import typer

from polarnext_app.commands.arguments import Browser, Folder, State, location_of
from polarnext_app.terminal import say

commands = typer.Typer()


@commands.command()
def sync(folder: Folder, project: State = None) -> None:
    """Exchange changes with FiftyOne."""
    location = location_of(folder, project)
    from polarnext_app.workflows.sync import sync

    say(sync(location))


@commands.command()
def review(folder: Folder, browser: Browser = True, project: State = None) -> None:
    """Sync, open the FiftyOne App, and sync again when stopped."""
    location = location_of(folder, project)
    from polarnext_app.workflows.sync import open_app, sync

    say(sync(location))
    address = open_app(location)
    with contextlib.suppress(KeyboardInterrupt):
        say([f"FiftyOne is at {address}", "Press Ctrl+C to stop."])
        if browser:
            webbrowser.open(address)
        while True:
            threading.Event().wait(1)
    say(sync(location))
