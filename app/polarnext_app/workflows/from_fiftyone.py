"""Starting a project from a FiftyOne dataset or view."""

import filecmp
from pathlib import Path

import fiftyone as fo
from fiftyone.core.collections import SampleCollection

from polarnext.errors import UserError
from polarnext.files import write_atomically
from polarnext.reporting import Notes, some_of
from polarnext_app.workflows.labels import local_author
from polarnext_datasets.exchange.importing import import_labels
from polarnext_datasets.review.dataset import database_explained
from polarnext_datasets.review.foreign import read_samples
from polarnext_datasets.store.project import Location


def samples_named(dataset: str, view: str | None = None) -> SampleCollection:
    with database_explained():
        if not fo.dataset_exists(dataset):
            known = some_of(fo.list_datasets(), most=10) or "none"
            raise UserError(f"FiftyOne has no dataset {dataset!r}; it has {known}.")
        loaded = fo.load_dataset(dataset)
        if view is not None and not loaded.has_saved_view(view):
            raise UserError(f"The dataset {dataset!r} has no saved view {view!r}.")
        return loaded if view is None else loaded.load_saved_view(view)


def project_from(
    samples: SampleCollection,
    folder: Path | str,
    field: str | None = None,
    finished: bool | None = None,
    state: Path | None = None,
) -> list[str]:
    """Copies the images into `folder`, unless they lie there. `samples` is only read."""
    notes, folder = Notes(), Path(folder).expanduser().resolve()
    labels, root = read_samples(samples, field, notes)
    if (root := root.resolve()).is_relative_to(folder):
        for image in labels.images:
            image.file_name = (root / image.file_name).relative_to(folder).as_posix()
    else:
        _copy_images(root, folder, [image.file_name for image in labels.images])
    return import_labels(Location.of(folder, state), labels, notes, local_author(), finished)


def _copy_images(source: Path, folder: Path, names: list[str]) -> None:
    try:
        present = {name for name in names if (folder / name).exists()}
        for name in present:
            if not filecmp.cmp(source / name, folder / name, shallow=False):
                raise UserError(f"{folder / name} is another image; choose an empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for name in set(names) - present:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, (source / name).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot copy the images to {folder}: {error.strerror}.") from error
