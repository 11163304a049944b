"""Exchanging changes with FiftyOne, and showing its App."""

import logging

import fiftyone as fo

from polarnext.reporting import Notes, counted
from polarnext_datasets.review.dataset import launch_app, open_dataset
from polarnext_datasets.review.pull import pull
from polarnext_datasets.review.push import push
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder

# FiftyOne's advice on tunnels and database versions would bury our own account.
logging.getLogger("fiftyone").setLevel(logging.ERROR)

# FiftyOne allows a process one App, which lives as long as something refers to it.
_apps: list[fo.Session] = []


def sync(location: Location) -> list[str]:
    """Pulls first, so that a push never overwrites a reviewer's work."""
    notes = Notes()
    with Project(location) as project:
        dataset = open_dataset(project)
        scan_folder(project, notes)
        samples, pulled = pull(project, dataset, notes)
        pushed = push(project, dataset, samples, notes)
    summary = (
        f"Took {counted(pulled, 'change')} from FiftyOne, "
        f"and sent {counted(pushed, 'image')} to its dataset {dataset.name}."
    )
    return [summary, *notes.lines()]


def open_app(location: Location) -> str:
    """The address of the App, showing the project. It runs until this process ends."""
    with Project(location) as project:
        dataset = open_dataset(project)
    if not _apps:
        _apps.append(launch_app(dataset))
    _apps[0].dataset = dataset
    return f"http://127.0.0.1:{_apps[0].server_port}/datasets/{dataset.slug}"
