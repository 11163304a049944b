"""Labels in and out."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from polarnext_app.commands.arguments import Folder, Labels, State, location_of
from polarnext_app.terminal import say

commands = typer.Typer()


class Format(StrEnum):
    COCO = "coco"


@commands.command("import")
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

    say(import_file(location_of(folder, project), labels, finished))


@commands.command()
def export(
    folder: Folder,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file to write.")],
    format_: Annotated[Format, typer.Option("--format")] = Format.COCO,
    project: State = None,
) -> None:
    """Write the finished images' labels."""
    from polarnext_app.workflows.labels import export_file

    say(export_file(location_of(folder, project), out))
