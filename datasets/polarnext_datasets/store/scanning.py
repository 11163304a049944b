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
    project.check()
    on_disk = set()
    for path in find_images(project.location.images):
        if is_unicode(path):
            on_disk.add(path)
        else:
            notes.add("Skipped images whose names are not Unicode", ascii(path))
    known = {row["path"]: row for row in project.run("SELECT * FROM images")}
    changed = {
        path: measures
        for path, row in known.items()
        if path in on_disk and (measures := _measures_if_changed(project, row))
    }
    renames = _find_renames(project, known, on_disk, changed)
    now = {renames.get(path, path): row for path, row in known.items()}

    with project.transaction():
        # In two steps, since files may have swapped names.
        aside = ((f"/{known[old]['id']}", known[old]["id"]) for old in renames)
        project.run_many("UPDATE images SET path = ? WHERE id = ?", aside)
        project.run_many(
            "UPDATE images SET (path, sort_key, search_key) = (?, ?, ?) WHERE id = ?",
            ((new, _sort_key(new), search_key(new), now[new]["id"]) for new in renames.values()),
        )
        for path in sorted(on_disk - now.keys(), key=_sort_key):
            add_image(project, path)
        for path, row in now.items():
            if (missing := path not in on_disk) != row["missing"]:
                project.run("UPDATE images SET missing = ? WHERE id = ?", missing, row["id"])
            if missing and row["status"] != Status.NEW:
                notes.add("Keeping the labels of images that are missing from the folder", path)
            if path in changed:
                _take_replacement(project, row, changed[path], notes)


def is_unicode(path: str) -> bool:
    """Python stands surrogates in for a name's stray bytes, and SQLite cannot store those."""
    return not re.search("[\ud800-\udfff]", path)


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


def _find_renames(
    project: Project, known: dict[str, sqlite3.Row], on_disk: set[str], changed: dict[str, Measures]
) -> dict[str, str]:
    """New paths by old, where exactly one path has lost some content and one has gained it."""
    lost, found = defaultdict(list), defaultdict(list)
    for path, row in known.items():
        if row["content_hash"] is None:
            continue
        digest = changed[path].content_hash if path in changed else row["content_hash"]
        if path not in on_disk or digest != row["content_hash"]:
            lost[row["content_hash"]].append(path)
        if digest != row["content_hash"]:
            found[digest].append(path)
    sizes = {known[paths[0]]["file_size"] for paths in lost.values()}
    for path in on_disk - known.keys() if sizes else ():
        file = project.location.images / path
        with contextlib.suppress(UserError, OSError):
            if file.stat().st_size in sizes:
                found[measure(file).content_hash].append(path)
    renames = {
        lost[digest][0]: paths[0]
        for digest, paths in found.items()
        if len(paths) == len(lost[digest]) == 1
    }
    # A file moved over an image that went nowhere has replaced it.
    while blocked := [old for old, new in renames.items() if new in known and new not in renames]:
        for old in blocked:
            del renames[old]
    return renames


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
    project.run(
        "UPDATE images SET (proposed_by, fingerprint) = (NULL, NULL) WHERE id = ?", row["id"]
    )
    if row["status"] not in (Status.NEW, Status.SKIPPED):
        change = StatusChange(image_id=row["id"], after=Status.REWORK, comment=_REPLACED)
        apply_operation(project, Operation(kind="scan", changes=[change]), author="scan")
        notes.add("Marked for rework images whose file has changed", row["path"])
