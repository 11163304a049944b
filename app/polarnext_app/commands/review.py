"""Review in FiftyOne."""

from pathlib import Path
from typing import Annotated

import typer

from polarnext_app.commands.arguments import Browser, Folder, State, location_of
from polarnext_app.terminal import progress_shown, say

commands = typer.Typer()


@commands.command()
def sync(folder: Folder, project: State = None) -> None:
    """Exchange changes with FiftyOne."""
    location = location_of(folder, project)
    from polarnext_app.workflows.sync import sync

    say(sync(location, backed_up=True))


@commands.command()
def assess(
    folder: Folder,
    minutes: Annotated[
        float | None,
        typer.Option(min=0.1, max=1440, help="Train the models that look for mistakes afresh."),
    ] = None,
    project: State = None,
) -> None:
    """Sync, then add evaluations, likely mistakes, embeddings and saved views to FiftyOne."""
    sync(folder, project)
    from polarnext_app.workflows.assess import assess

    with progress_shown() as on_progress:
        account = assess(location_of(folder, project), minutes, on_progress)
    say(account)


@commands.command()
def review(folder: Folder, browser: Browser = True, project: State = None) -> None:
    """Sync, open the FiftyOne App, and sync again when stopped."""
    location = location_of(folder, project)
    from polarnext_app.server.launching import run_review

    run_review(location, browser)


@commands.command()
def from_fiftyone(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="A FiftyOne dataset's name.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the images are to be.")],
    view: Annotated[str | None, typer.Option(help="Take only this saved view.")] = None,
    field: Annotated[str | None, typer.Option(help="The field of polylines or masks.")] = None,
    finished: Annotated[
        bool | None,
        typer.Option("--finished/--partial", help="Count all its images as finished, or none."),
    ] = None,
    project: State = None,
) -> None:
    """Start a project from a FiftyOne dataset."""
    from polarnext_app.workflows.from_fiftyone import project_from, samples_named

    say(project_from(samples_named(dataset, view), folder, field, finished, project))
