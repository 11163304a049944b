"""Training a model, and putting it to work."""

from pathlib import Path
from typing import Annotated

import typer

from polarnext.errors import UserError
from polarnext_app.commands.arguments import Folder, Labels, Model, State, location_of
from polarnext_app.terminal import progress_shown, say

commands = typer.Typer()


@commands.command()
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
            account = train_project(location_of(source, project), *settings, show)
    say(account)


@commands.command()
def prelabel(folder: Folder, project: State = None) -> None:
    """Make proposals for every unfinished image."""
    location = location_of(folder, project)
    with progress_shown() as show:
        from polarnext_app.workflows.prelabel import prelabel

        account = prelabel(location, show)
    say(account)


@commands.command()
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


@commands.command()
def evaluate(
    model: Model,
    labels: Labels,
    images: Annotated[Path, typer.Option(help="The folder of LABELS' images.")],
    effort: Annotated[
        bool, typer.Option("--effort", help="Instead, count a simulated annotator's actions.")
    ] = False,
) -> None:
    """Report a model's mask AP."""
    with progress_shown() as show:
        from polarnext_app.workflows.evaluate import evaluate, simulate_effort

        _, account = (simulate_effort if effort else evaluate)(model, labels, images, show)
    say(account)
