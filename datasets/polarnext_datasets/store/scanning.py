"""Bringing the list of images in line with the folder. Labels are never deleted here."""

import contextlib
import re
import sqlite3
from collections import defaultdict

from polarnext.errors import UserError
from polarnext.images import find_images
from polarnext.records import Status, derived_id
from polarnext.reporting import Notes
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import Measures, measure, store_measures
from polarnext_datasets.store.listing import search_key
from polarnext_datasets.store.operations import Operation, StatusChange
from polarnext_datasets.store.project import Project

_REPLACED = "The image file has changed; check that the outlines still fit."


def scan_folder(project: Project, notes: Notes) -> None:
    """Adds new files, follows renamed ones, and marks the missing and the replaced."""
    on_disk = set()
    for path in find_images(project.location.images):
        if re.search("[\ud800-\udfff]", path):
            notes.add("Skipped images whose names are not Unicode", ascii(path))
        else:
            on_disk.add(path)
    known = {row["path"]: row for row in project.run("SELECT * FROM images")}
    gone = [row for path, row in known.items() if path not in on_disk]
    renames = _find_renames(project, gone, on_disk - known.keys())
    changed = [
        (row, measures)
        for path, row in known.items()
        if path in on_disk and (measures := _measures_if_changed(project, row))
    ]

    with project.transaction():
        for image_id, path in renames.items():
            project.run(
                "UPDATE images SET (path, sort_key, search_key, missing) = (?, ?, ?, 0) "
                "WHERE id = ?",
                *(path, _sort_key(path), search_key(path), image_id),
            )
        for path in sorted(on_disk - known.keys(), key=_sort_key):
            add_image(project, path)
        for path, row in known.items():
            missing = path not in on_disk
            if missing != row["missing"] and row["id"] not in renames:
                project.run("UPDATE images SET missing = ? WHERE id = ?", missing, row["id"])
        for row, measures in changed:
            _take_replacement(project, row, measures, notes)
    for row in gone:
        if row["id"] not in renames and row["status"] != Status.NEW:
            notes.add("Keeping the labels of images that are missing from the folder", row["path"])


def add_image(project: Project, path: str) -> int:
    return project.value(
        "INSERT INTO images (path, sort_key, search_key, queue_key) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (path) DO UPDATE SET missing = 0 RETURNING id",
        *(path, _sort_key(path), search_key(path), derived_id(path, project.id)),
    )


def _sort_key(path: str) -> str:
    """Puts 2.jpg before 10.jpg, and differs for every path."""
    padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(12), path.casefold())
    return f"{padded}\n{path}"


def _find_renames(project: Project, gone: list[sqlite3.Row], new: set[str]) -> dict[int, str]:
    """The new path by image id, where one lost file and one new file have the same content."""
    sizes = {row["file_size"] for row in gone} - {None}
    lost, found = defaultdict(list), defaultdict(list)
    for row in gone:
        lost[row["content_hash"]].append(row["id"])
    for path in new if sizes else ():
        file = project.location.images / path
        with contextlib.suppress(UserError, OSError):
            if file.stat().st_size in sizes:
                found[measure(file).content_hash].append(path)
    return {
        lost[digest][0]: paths[0]
        for digest, paths in found.items()
        if len(paths) == len(lost[digest]) == 1
    }


def _measures_if_changed(project: Project, row: sqlite3.Row) -> Measures | None:
    if row["content_hash"] is None:
        return None
    file = project.location.images / row["path"]
    # A file that has become unreadable says so when it is opened or trained on.
    with contextlib.suppress(UserError, OSError):
        status = file.stat()
        if (status.st_size, status.st_mtime_ns) != (row["file_size"], row["modified_ns"]):
            return measure(file)
    return None


def _take_replacement(project: Project, row: sqlite3.Row, measures: Measures, notes: Notes) -> None:
    store_measures(project, row["id"], measures)
    if measures.content_hash == row["content_hash"]:
        return
    project.run("DELETE FROM proposals WHERE image_id = ? AND model_id IS NOT NULL", row["id"])
    project.run("UPDATE images SET proposed_by = NULL WHERE id = ?", row["id"])
    if row["status"] not in (Status.NEW, Status.SKIPPED):
        change = StatusChange(image_id=row["id"], after=Status.REWORK, comment=_REPLACED)
        apply_operation(project, Operation(kind="scan", changes=[change]), author="scan")
        notes.add("Marked for rework images whose file has changed", row["path"])
