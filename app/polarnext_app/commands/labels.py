"""Labels in and out."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from polarnext_app.commands.arguments import Folder, Labels, State, location_of
from polarnext_app.terminal import say

commands = typer.Typer()


@commands.command("import")
def import_(
    folder: Folder,
    labels: Annotated[Path, typer.Argument(metavar="LABELS", help="A file, a folder or a zip.")],
    finished: Annotated[
        bool | None,
        typer.Option("--finished/--partial", help="Count all its images as finished, or none."),
    ] = None,
    format_: Annotated[
        Literal["coco", "results", "yolo", "labelme", "via", "cityscapes", "masks"] | None,
        typer.Option("--format", help="Needed only where LABELS holds several."),
    ] = None,
    crowds: Annotated[
        Literal["objects", "keep"] | None,
        typer.Option(help="COCO masks marked as crowds are single objects, or stay crowds."),
    ] = None,
    class_from: Annotated[
        str | None, typer.Option(help="The VIA attribute that names the class.")
    ] = None,
    copy_images: Annotated[
        bool, typer.Option("--copy-images", help="Copy the images in LABELS to FOLDER.")
    ] = False,
    project: State = None,
) -> None:
    """Add labels to a project, creating the project if need be."""
    from polarnext_app.workflows.labels import import_file

    account = import_file(
        location_of(folder, project),
        labels,
        finished,
        format=format_,
        crowds=crowds,
        class_from=class_from,
        copy_images=copy_images,
    )
    say(account)


@commands.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A COCO file, a zip or a new folder.")],
    format_: Annotated[Literal["coco", "yolo", "labelme"], typer.Option("--format")] = "coco",
    images: Annotated[bool, typer.Option("--with-images", help="Write the images too.")] = False,
    split: Annotated[float, typer.Option(help="The share for validation, such as 0.2.")] = 0,
    approved: Annotated[bool, typer.Option("--approved", help="Only approved images.")] = False,
    project: State = None,
) -> None:
    """Write the finished images' labels."""
    from polarnext_app.workflows.labels import export_file

    options = {"format": format_, "images": images, "split": split, "approved_only": approved}
    say(export_file(location_of(folder, project), out, **options))


@commands.command()
def inspect(labels: Labels) -> None:
    """Report a COCO file's sizes and classes, and how well each model family can express it."""
    from polarnext_app.workflows.inspecting import inspect_labels

    say(inspect_labels(labels))


@commands.command()
def pixels(
    folder: Folder,
    layers: Annotated[
        str | None, typer.Option(help="A TIFF's page or channel, from 1; or 3,2,1 for R,G,B.")
    ] = None,
    levels: Annotated[
        str | None, typer.Option(help="Black and white in deep images, such as 0,4095; or auto.")
    ] = None,
    project: State = None,
) -> None:
    """Show or set how deep images and TIFFs with several pages are read."""
    from polarnext_app.workflows.pixels import change_decoding

    say(change_decoding(location_of(folder, project), layers, levels))


@commands.command()
def restore(folder: Folder, project: State = None) -> None:
    """Replace a damaged project by its latest backup."""
    from polarnext_datasets.store import backups

    say(backups.restore(location_of(folder, project)))
