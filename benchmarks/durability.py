"""Kills commands at random moments, and checks what they leave. Needs `fork`, so not Windows.

python benchmarks/durability.py [--kills 200] [--seed 0] [--jobs edits ...] [--small-disk DIR]
DIR is an empty folder on a disk of a few megabytes, which the script fills.
"""

import argparse
import contextlib
import importlib
import io
import json
import multiprocessing
import os
import random
import shutil
import socket
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import httpx
from exchange import OBJECTS, make_set
from safetensors import safe_open
from timing import report

from polarnext.errors import UserError
from polarnext.records import Annotation, new_id
from polarnext_app.cli import app
from polarnext_datasets.store.backups import restore
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.models import all_models
from polarnext_datasets.store.operations import AnnotationChange, Operation
from polarnext_datasets.store.project import Location, Project

# Loaded before forking, so that the kills fall into the work and not into start-up.
PRELOADED = {
    "edits": "polarnext_app.server.application",
    "import": "polarnext_app.workflows.labels",
    "export": "polarnext_app.workflows.labels",
    "sync": "polarnext_app.workflows.sync",
    "training": "polarnext_app.workflows.retrain",
}


def command(*arguments: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app([*map(str, arguments)], standalone_mode=False)


def start(*arguments: object) -> multiprocessing.process.BaseProcess:
    process = multiprocessing.get_context("fork").Process(target=command, args=arguments)
    process.start()
    return process


def run_for(seconds: float | None, *arguments: object) -> float | None:
    """How long the command took, or None if it was killed after `seconds`."""
    started, process = time.monotonic(), start(*arguments)
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -9), f"{arguments} failed"
    return None if process.exitcode else time.monotonic() - started


class Trial:
    """A project, and the annotations that it has confirmed. Each job is a method."""

    def __init__(self, folder: Path, images: int) -> None:
        self.folder, self.labels, self.image_count = folder, make_set(folder, images), images
        self.location, self.rounds = Location.of(folder / "images"), 0
        command("import", self.location.images, self.labels)
        with Project(self.location) as project:
            self.class_id = next(iter(classes_of(project)))
        self.confirmed = self.stored()

    def stored(self) -> dict[str, str]:
        with Project(self.location) as project:
            assert project.value("PRAGMA integrity_check") == "ok"
            return dict(
                map(tuple, project.run("SELECT id, value FROM annotations WHERE deleted = 0"))
            )

    def check(self) -> None:
        assert self.confirmed.items() <= self.stored().items(), "a confirmed edit is lost"

    def addition(self) -> Operation:
        ring = [0.0, 0, 9, 0, 9, 1 + len(self.confirmed) % 400]
        after = Annotation(class_id=self.class_id, outline=[[ring]], origin="drawn")
        return Operation(
            kind="draw", changes=[AnnotationChange(id=new_id(), image_id=1, after=after)]
        )

    def confirm(self, operation: Operation) -> None:
        (change,) = operation.changes
        assert isinstance(change, AnnotationChange)
        assert change.after
        self.confirmed[change.id] = change.after.model_dump_json()

    def edit(self) -> None:
        with Project(self.location) as project:
            apply_operation(project, operation := self.addition(), "benchmark")
        self.confirm(operation)

    def edits(self, seconds: float | None) -> float | None:
        """One after another to the real server, which is always killed."""
        if seconds is None:
            return 0.5
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = start("annotate", self.location.images, "--no-browser", "--port", port)
        retrying = httpx.HTTPTransport(retries=8)
        address = f"http://127.0.0.1:{port}/editor-api"
        with httpx.Client(base_url=address, transport=retrying, timeout=120) as client:
            key = client.get("/latest").json()
        threading.Timer(seconds, server.kill).start()
        with httpx.Client(base_url=address) as client, contextlib.suppress(httpx.TransportError):
            while True:
                operation = self.addition()
                client.post(f"/{key}/operations", json=operation.model_dump()).raise_for_status()
                self.confirm(operation)
        server.join()
        return None

    def importing(self, seconds: float | None) -> float | None:
        """Into a copy, under another class: all of the file's objects arrive, or none."""
        state, other = self.folder / "copy", self.folder / "other.json"
        shutil.rmtree(state, ignore_errors=True)
        shutil.copytree(self.location.state, state)
        document = json.loads(self.labels.read_text())
        document["categories"][0]["name"] = "other"
        for annotation in document["annotations"]:
            annotation["id"] += 10**9
        other.write_text(json.dumps(document))
        original, self.location = self.location, Location(self.location.images, state)
        took = run_for(seconds, "import", original.images, other, "--project", state)
        self.check()
        added = len(self.stored()) - len(self.confirmed)
        assert added == self.image_count * OBJECTS or (not added and not took)
        self.location.database.write_bytes(b"")
        restore(self.location)
        self.check()
        self.location = original
        return took

    def export(self, seconds: float | None) -> float | None:
        """A file, a zip and a folder in turn: each is whole, or not there."""
        self.rounds += 1
        out = self.folder / ("out.json", "out.zip", "out")[self.rounds % 3]
        shutil.rmtree(out, ignore_errors=True)
        images = [] if out.suffix == ".json" else ["--with-images"]
        took = run_for(seconds, "export", self.location.images, out, *images)
        if took or out.exists():
            root = zipfile.Path(out) if out.suffix == ".zip" else out
            labels = root / "annotations.json" if images else out
            assert len(json.loads(labels.read_bytes())["annotations"]) == len(self.confirmed)
            assert not images or len(list((root / "images").iterdir())) == self.image_count
        return took

    def sync(self, seconds: float | None) -> float | None:
        """Whatever a killed sync left in FiftyOne, the next one must change nothing here."""
        self.edit()
        took = run_for(seconds, "sync", self.location.images)
        self.rounds += 1
        if not took and self.rounds % 2:
            run_for(None, "sync", self.location.images)
        assert self.stored() == self.confirmed
        return took

    def training(self, seconds: float | None) -> float | None:
        took = run_for(seconds, "train", self.location.images, "--epochs", 1)
        with Project(self.location) as project:
            listed = [model.checkpoint for model in all_models(project)]
        for checkpoint in {*listed, *self.location.state.glob("models/[!.]*")}:
            with safe_open(checkpoint, "numpy") as opened:
                assert opened.metadata()
        return took


def kill_repeatedly(scratch: Path, job: str, kills: int, chance: random.Random) -> None:
    importlib.import_module(PRELOADED[job])
    trial = Trial(scratch / job, 4 if job == "training" else 30)
    run: Callable[[float | None], float | None] = getattr(trial, job.replace("import", "importing"))
    longest, killed, before = run(None) or 0, 0, len(trial.confirmed)
    while killed < kills:
        if (took := run(chance.uniform(0, longest))) is None:
            killed += 1
        else:
            longest = took * 1.2
        trial.check()
    edits = len(trial.confirmed) - before
    report(job, f"{killed} kills within {longest:.2f} s, {edits:,} confirmed edits, nothing lost")


def fill_disk(folder: Path) -> None:
    """Edits until no room is left, tries the other writers, and then makes room again."""
    trial, refused = Trial(folder / "full", 3), []
    (ballast := folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free - 200_000))
    with contextlib.suppress(UserError):
        while True:
            trial.edit()
    with contextlib.suppress(OSError):
        (folder / "rest").write_bytes(bytes(1_000_000))
    images, before = trial.location.images, set(folder.rglob("*"))
    for arguments in (("export", images, folder / "out.json"), ("import", images, trial.labels)):
        try:
            command(*arguments)
        except UserError as error:
            refused.append(str(error).rpartition(": ")[2])
    assert set(folder.rglob("*")) == before
    assert trial.stored() == trial.confirmed
    ballast.unlink()
    trial.edit()
    trial.check()
    report("full disk", f"nothing lost or left behind; refused with {refused}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", nargs="*", choices=PRELOADED, default=list(PRELOADED))
    parser.add_argument("--small-disk", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["FIFTYONE_DATABASE_DIR"] = os.fspath(Path(scratch, "database"))
        os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
        for job in given.jobs:
            kills = given.kills // len(given.jobs)
            kill_repeatedly(Path(scratch), job, kills, random.Random(given.seed))
    if given.small_disk:
        fill_disk(given.small_disk)


if __name__ == "__main__":
    main()
