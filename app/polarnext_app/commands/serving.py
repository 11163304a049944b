"""Starting the annotator, checking its machine, and who may log in to it."""

from pathlib import Path
from typing import Annotated

import typer

from polarnext.errors import UserError
from polarnext_app.commands.arguments import Browser, Folder, State, location_of
from polarnext_app.terminal import say

commands = typer.Typer()


@commands.command()
def annotate(
    folder: Annotated[Path | None, typer.Argument(help="A folder of images.")] = None,
    host: Annotated[str, typer.Option(help="Beyond loopback, people log in.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 7860.")] = None,
    browser: Browser = True,
    login: Annotated[bool, typer.Option("--login", help="Require it on loopback too.")] = False,
    project: State = None,
) -> None:
    """Open the annotator; without FOLDER, on a demo."""
    if folder is None and project is not None:
        raise UserError("--project needs a FOLDER of images.")
    location = location_of(folder, project) if folder else None
    from polarnext_app.server.launching import run_annotator

    run_annotator(location, host, port, browser, login)


@commands.command()
def doctor() -> None:
    """Report the device, the pretrained models and FiftyOne's database."""
    from polarnext_app.workflows.doctor import examine

    say(examine())


@commands.command()
def add_person(
    folder: Folder,
    name: str,
    reviewer: Annotated[bool, typer.Option("--reviewer", help="They approve images.")] = False,
    project: State = None,
) -> None:
    """Let someone log in to a shared server, or change their password."""
    from polarnext_datasets.store import people
    from polarnext_datasets.store.project import Project

    location = location_of(folder, project)
    password = typer.prompt(f"Password for {name}", hide_input=True, confirmation_prompt=True)
    with Project(location, create=True) as opened:
        people.add_person(opened, people.Person(name=name, reviewer=reviewer), password)
    say([f"{name} can now log in as {'a reviewer' if reviewer else 'an annotator'}."])


@commands.command()
def remove_person(folder: Folder, name: str, project: State = None) -> None:
    """End someone's access at once. Their work stays."""
    from polarnext_datasets.store import people
    from polarnext_datasets.store.project import Project

    with Project(location_of(folder, project)) as opened:
        people.remove_person(opened, name)
    say([f"{name} can no longer log in."])
