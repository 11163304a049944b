"""The `polarnext` command. Each command imports what it needs, so that light ones start at once."""

# ruff: noqa: PLC0415

import contextlib
import sys
import threading
import webbrowser
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polarnext.errors import UserError
from polarnext_app.terminal import progress_shown, say

if TYPE_CHECKING:
    from polarnext_datasets.store.project import Location

app = typer.Typer(
    help="Outline objects in images, with a model that learns from you as you go.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
)

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder of images.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A checkpoint.")]
Labels = Annotated[Path, typer.Argument(metavar="LABELS", help="A COCO file.")]
State = Annotated[
    Path | None, typer.Option("--project", help="Keep the project here, not in FOLDER/.polarnext.")
]
Browser = Annotated[bool, typer.Option(help="Open it in the browser.")]


class Format(StrEnum):
    COCO = "coco"


@app.command()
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
    location = _location(folder, project) if folder else None
    from polarnext_app.server.launching import run_annotator

    run_annotator(location, host, port, browser, login)


@app.command("import")
def import_(
    folder: Folder,
    labels: Labels,
    finished: Annotated[
        bool | None,
        typer.Option("--finished/--partial", help="Count all its images as finished, or none."),
    ] = None,
    project: State = None,
) -> None:
    """Add a label file to a project, creating the project if need be."""
    from polarnext_app.workflows.labels import import_file

    say(import_file(_location(folder, project), labels, finished))


@app.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    format_: Annotated[Format, typer.Option("--format")] = Format.COCO,
    project: State = None,
) -> None:
    """Write the finished images' labels."""
    from polarnext_app.workflows.labels import export_file

    say(export_file(_location(folder, project), out))


@app.command()
def train(
    source: Annotated[
        Path, typer.Argument(metavar="FOLDER|LABELS", help="A project's folder, or a COCO file.")
    ],
    images: Annotated[Path | None, typer.Option(help="With LABELS: its images' folder.")] = None,
    out: Annotated[Path | None, typer.Option(help="With LABELS: the checkpoint to write.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Time limit; 2 for quick.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Instead of a time limit.")] = None,
    recipe: Annotated[str, typer.Option(help="quick or polarnext-r50.")] = "quick",
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1)] = 0,
    project: State = None,
) -> None:
    """Train on the finished images."""
    from polarnext.recipes import recipe_named

    settings = (recipe_named(recipe), minutes, epochs, seed)
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    if source.is_dir() and (images or out):
        raise UserError(f"--images and --out go with a label file, but {source} is a folder.")
    if not source.is_dir() and not (images and out):
        raise UserError(f"To train from {source}, give --images and --out as well.")
    with progress_shown() as show:
        from polarnext_app.workflows.retrain import train_from_file, train_project

        if images and out:
            account = train_from_file(source, images, out, *settings, show)
        else:
            account = train_project(_location(source, project), *settings, show)
    say(account)


@app.command()
def prelabel(folder: Folder, project: State = None) -> None:
    """Make proposals for every unfinished image."""
    location = _location(folder, project)
    with progress_shown() as show:
        from polarnext_app.workflows.prelabel import prelabel

        account = prelabel(location, show)
    say(account)


@app.command()
def predict(
    model: Model,
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder, or one image.")],
    out: Annotated[Path, typer.Option(help="The COCO file to write.")],
    min_score: Annotated[
        float | None, typer.Option(min=0, max=1, help="Default: the model's own threshold.")
    ] = None,
) -> None:
    """Write a model's proposals as COCO."""
    with progress_shown() as show:
        from polarnext_app.workflows.predict import predict

        account = predict(model, images, out, min_score, show)
    say(account)


@app.command()
def evaluate(
    model: Model,
    labels: Labels,
    images: Annotated[Path, typer.Option(help="The folder of LABELS' images.")],
) -> None:
    """Report a model's mask AP."""
    with progress_shown() as show:
        from polarnext_app.workflows.predict import evaluate

        _, account = evaluate(model, labels, images, show)
    say(account)


@app.command()
def sync(folder: Folder, project: State = None) -> None:
    """Exchange changes with FiftyOne."""
    location = _location(folder, project)
    from polarnext_app.workflows.sync import sync

    say(sync(location))


@app.command()
def review(folder: Folder, browser: Browser = True, project: State = None) -> None:
    """Sync, open the FiftyOne App, and sync again when stopped."""
    location = _location(folder, project)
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


@app.command()
def add_person(
    folder: Folder,
    name: str,
    reviewer: Annotated[bool, typer.Option("--reviewer", help="They approve images.")] = False,
    project: State = None,
) -> None:
    """Let someone log in to a shared server, or change their password."""
    from polarnext_datasets.store import people
    from polarnext_datasets.store.project import Project

    location = _location(folder, project)
    password = typer.prompt(f"Password for {name}", hide_input=True, confirmation_prompt=True)
    with Project(location, create=True) as opened:
        people.add_person(opened, people.Person(name=name, reviewer=reviewer), password)
    say([f"{name} can now log in as {'a reviewer' if reviewer else 'an annotator'}."])


@app.command()
def remove_person(folder: Folder, name: str, project: State = None) -> None:
    """End someone's access at once. Their work stays."""
    from polarnext_datasets.store import people
    from polarnext_datasets.store.project import Project

    with Project(_location(folder, project)) as opened:
        people.remove_person(opened, name)
    say([f"{name} can no longer log in."])


def _location(folder: Path, state: Path | None) -> "Location":
    from polarnext_datasets.store.project import Location

    return Location.of(folder, state)


def main() -> None:
    try:
        sys.exit(app(prog_name="polarnext", standalone_mode=False))
    except UserError as error:
        sys.exit(str(error))
    except typer.TyperException as error:
        sys.exit(error.format_message())
    except typer.Abort:
        sys.exit("Stopped; nothing was changed.")
