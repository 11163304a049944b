"""Exchanging changes with FiftyOne, and showing its App."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fiftyone as fo
from filelock import FileLock

from polarnext.reporting import Notes, counted
from polarnext_datasets.review.dataset import database_explained, launch_app, open_dataset
from polarnext_datasets.review.documents import Documents
from polarnext_datasets.review.pull import pull
from polarnext_datasets.review.push import push
from polarnext_datasets.review.schemas import allow_editing
from polarnext_datasets.store.backups import back_up
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder

# FiftyOne's advice on tunnels and database versions would bury our own account.
logging.getLogger("fiftyone").setLevel(logging.ERROR)

_PLUGIN = Path(__file__).parents[1] / "fiftyone_plugin"
# FiftyOne allows a process one App, which lives as long as something refers to it.
_apps: list[fo.Session] = []


def sync(location: Location, backed_up: bool = False) -> list[str]:
    """Pulls first, so that a push never overwrites a reviewer's work."""
    notes = Notes()
    with connected(location) as (project, dataset):
        scan_folder(project, notes)
        samples, pulled = pull(project, Documents(dataset), notes)
        pushed = push(project, dataset, samples, notes)
        # A caller's own Sample objects must see what was written past them.
        dataset.reload()
        allow_editing(project, dataset)
        if backed_up:
            back_up(project, notes)
    summary = (
        f"Took {counted(pulled, 'change')} from FiftyOne, "
        f"and sent {counted(pushed, 'image')} to its dataset {dataset.name}."
    )
    return [summary, *notes.lines()]


def open_app(location: Location) -> str:
    """The address of the App, showing the project. It runs until this process ends."""
    with connected(location) as (project, dataset):
        dataset.info["annotator"] = project.setting("annotator_address")
        dataset.save()
    if _apps:
        # The App remembers its last view, which may not hold the image that a link asks for.
        _apps[0].dataset = dataset
    else:
        _apps.append(launch_app(dataset, _PLUGIN))
    return f"http://127.0.0.1:{_apps[0].server_port}/datasets/{dataset.slug}"


@contextmanager
def connected(location: Location, lock: str = "sync") -> Iterator[tuple[Project, fo.Dataset]]:
    """Waits for any process with the same lock: two first syncs would each add every image."""
    with (
        Project(location) as project,
        FileLock(location.state / f"{lock}.lock"),
        database_explained(),
    ):
        yield project, open_dataset(project)
