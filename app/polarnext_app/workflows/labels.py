"""Labels in and out of a project. Each function returns an account for people."""

import getpass
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from polarnext.errors import UserError, checked
from polarnext.reporting import Notes
from polarnext_app.garbage import without_collection
from polarnext_datasets.exchange.copying import enclosed_images, images_copied
from polarnext_datasets.exchange.exporting import ExportOptions, export_labels
from polarnext_datasets.exchange.importing import ImportOptions, import_labels, known_ids
from polarnext_datasets.exchange.matching import NoUsableImageError
from polarnext_datasets.formats.recognition import read_labels
from polarnext_datasets.formats.sources import open_source
from polarnext_datasets.store.backups import back_up
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder


def local_author() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:  # Containers often run under an account with no name.
        return "annotator"


def import_file(
    location: Location,
    labels: Path | str,
    finished: bool | None = None,
    author: str = "",
    **options: Any,
) -> list[str]:
    """`labels` is a file, a folder or a zip; `options` are those of ImportOptions."""
    chosen, notes, folder = checked(ImportOptions, options), Notes(), location.images
    with without_collection(), open_source(Path(labels)) as source:
        found = read_labels(source, chosen, lambda: known_ids(location), notes)
        try:
            with (
                images_copied(source, found, folder, notes) if chosen.copy_images else nullcontext()
            ):
                return import_labels(location, found, notes, author or local_author(), finished)
        except NoUsableImageError as error:
            elsewhere = not chosen.copy_images and not folder.is_relative_to(source.folder)
            if not (elsewhere and enclosed_images(source, found)):
                raise
            raise UserError(
                f"The labelled images are in {labels}, not in {folder}; "
                'import with --copy-images, or with "Copy its images" in the page.'
            ) from error


def export_file(location: Location, out: Path | str, **options: Any) -> list[str]:
    """`out` is a COCO file, a zip or a new folder; `options` are those of ExportOptions."""
    chosen, notes = checked(ExportOptions, options), Notes()
    with without_collection(), Project(location) as project:
        scan_folder(project, notes)
        back_up(project, notes)
        return export_labels(project, Path(out), chosen, notes)
