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
    out: Annotated[Path | None, typer.Option(help="The checkpoint to write.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Time limit; 2 for quick.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Instead of a time limit.")] = None,
    recipe: Annotated[
        str, typer.Option(help="Such as fast or poly-yolo, or a TOML file.")
    ] = "quick",
    seed: Annotated[int, typer.Option(min=0, max=2**63 - 1)] = 0,
    start_from: Annotated[Path | None, typer.Option(help="A checkpoint to continue.")] = None,
    teacher: Annotated[
        Path | None, typer.Option(help="For fast: a checkpoint that labels the other images.")
    ] = None,
    workers: Annotated[int, typer.Option(min=0, max=64, help="Processes that load images.")] = 0,
    log_dir: Annotated[Path | None, typer.Option(help="Write metrics for TensorBoard.")] = None,
    project: State = None,
) -> None:
    """Train on the finished images. After a kill, the same command carries on."""
    from polarnext.recipes import recipe_named

    chosen = recipe_named(recipe)
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    if source.is_dir() and images:
        raise UserError(f"--images goes with a label file, but {source} is a folder.")
    if not source.is_dir() and not (images and out):
        raise UserError(f"To train from {source}, give --images and --out as well.")
    with progress_shown() as show:
        from polarnext_app.workflows.retrain import Run, train_from_file, train_project

        run = Run(seed, workers, log_dir, chosen, minutes, epochs, start_from, teacher)
        if images and out:
            account = train_from_file(source, images, out, run, show)
        else:
            account = train_project(location_of(source, project), run, out, show)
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
    """Report a model's mask AP and Boundary AP."""
    with progress_shown() as show:
        from polarnext_app.workflows.evaluate import evaluate, simulate_effort

        _, account = (simulate_effort if effort else evaluate)(model, labels, images, show)
    say(account)


@commands.command()
def convert(
    source: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A checkpoint, a project's folder, or a .pth file."),
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    size: Annotated[
        tuple[int, int] | None, typer.Option(metavar="WIDTH HEIGHT", help="Of the ONNX input.")
    ] = None,
    check: Annotated[
        Path | None, typer.Option(help="An image to compare ONNX and torch on.")
    ] = None,
    project: State = None,
) -> None:
    """Export a model to ONNX, or make a checkpoint of one that PolarNeXt's authors released."""
    released = source.suffix.lower() == ".pth"
    if out.suffix.lower() != (wanted := ".safetensors" if released else ".onnx"):
        raise UserError(f"{source} converts to a {wanted} file, not to {out.name}.")
    from polarnext_app.workflows.converting import from_released, to_onnx
    from polarnext_app.workflows.proposing import checkpoint_of

    checkpoint = checkpoint_of(location_of(source, project)) if source.is_dir() else source
    say(from_released(source, out) if released else to_onnx(checkpoint, out, size, check))
