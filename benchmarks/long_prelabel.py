"""`prelabel` of 10,000 small images with `fast`, killed near the end. speed.py runs this."""

import subprocess
import time
from pathlib import Path

import psutil
from timing import COMMAND, from_tests, polarnext, report

from polarnext.recipes import FAST
from polarnext_app import api
from polarnext_datasets.store.project import Location, Project

_IMAGES, _LABELLED, _READINGS = 10_000, 4, (1000, 5000, 9500)


def trained_project(folder: Path, labels: Path) -> None:
    support = from_tests("support")
    support.write_json(labels, support.paint_scenes(folder, _LABELLED))
    support.paint_scenes(folder / "more", _IMAGES, seed=1)
    project = api.Project(folder)
    project.import_labels(labels)
    project.train(FAST.varied(resolution=0.4, taught=False), epochs=60)


def measure(scratch: Path) -> None:
    trained_project(folder := scratch / "images", scratch / "labels.json")
    megabytes = []
    with Project(Location.of(folder)) as project:

        def done() -> int:
            return project.value("SELECT count(proposed_by) FROM images")

        with subprocess.Popen([*COMMAND, "prelabel", str(folder)]) as job:
            for count in _READINGS:
                while done() < count and job.poll() is None:
                    time.sleep(0.5)
                megabytes.append(psutil.Process(job.pid).memory_info().rss / 1e6)
            job.kill()
        left = _IMAGES - done()
    readings = (f"{size:.0f} MB at {at:,}" for size, at in zip(megabytes, _READINGS, strict=True))
    report(f"`prelabel` of {_IMAGES:,} images", ", ".join(readings))
    report(f"Killed with {left} left, and run again", polarnext("prelabel", folder).strip())
