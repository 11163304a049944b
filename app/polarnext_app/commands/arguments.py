"""What several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from polarnext_datasets.store.project import Location

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder of images.")]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A checkpoint.")]
Labels = Annotated[Path, typer.Argument(metavar="LABELS", help="A COCO file.")]
State = Annotated[
    Path | None, typer.Option("--project", help="Keep the project here, not in FOLDER/.polarnext.")
]
Browser = Annotated[bool, typer.Option(help="Open it in the browser.")]


def location_of(folder: Path, state: Path | None) -> Location:
    from polarnext_datasets.store.project import Location

    return Location.of(folder, state)
