"""Label files in and out of a project."""

import getpass
from pathlib import Path

from polarnext.reporting import Notes
from polarnext_datasets.exchange.exporting import export_coco
from polarnext_datasets.exchange.importing import import_labels
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder


def local_author() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # Containers often run under an account with no name.
        return "annotator"


def import_file(
    location: Location, labels: Path, finished: bool | None = None, author: str = ""
) -> list[str]:
    notes = Notes()
    return import_labels(
        location, load_coco(labels, notes), notes, author or local_author(), finished
    )


def export_file(location: Location, out: Path) -> list[str]:
    notes = Notes()
    with Project(location) as project:
        scan_folder(project, notes)
        return export_coco(project, out, notes)
