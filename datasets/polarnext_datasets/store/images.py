"""Looking up and listing a project's images."""

import hashlib
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from polarnext.errors import UserError
from polarnext.images import image_size
from polarnext.records import FINISHED_STATUSES, Record, Split, Status
from polarnext_datasets.store.project import Project

FINISHED = f"status IN ({', '.join(repr(status.value) for status in FINISHED_STATUSES)})"
TO_DO = f"NOT missing AND NOT {FINISHED} AND status != '{Status.SKIPPED}'"


class ImageRecord(Record):
    id: int
    # Relative to the project's folder, with forward slashes.
    path: str
    status: Status
    # Why it was last sent back for rework.
    comment: str
    revision: int
    missing: bool
    # The model that last looked at it, even if that found nothing.
    proposed_by: int | None


@dataclass(frozen=True)
class Measures:
    width: int
    height: int
    file_size: int
    modified_ns: int
    content_hash: str


def image_by_id(project: Project, image_id: int) -> ImageRecord:
    found = 0 <= image_id < 2**63 and project.run("SELECT * FROM images WHERE id = ?", image_id)
    if not found:
        raise UserError(f"The project has no image {image_id}.")
    return _record(found[0])


def all_images(project: Project, condition: str = "1") -> list[ImageRecord]:
    """`condition` is SQL, such as FINISHED or TO_DO."""
    rows = project.run(f"SELECT * FROM images WHERE {condition} ORDER BY missing, sort_key")
    return [_record(row) for row in rows]


def count_by_status(project: Project) -> dict[Status, int]:
    rows = project.run("SELECT status, count(*) FROM images WHERE missing = 0 GROUP BY status")
    return dict.fromkeys(Status, 0) | {Status(status): count for status, count in rows}


def splits_of(project: Project) -> dict[str, Split]:
    rows = project.run("SELECT path, split FROM images WHERE split IS NOT NULL")
    return {row["path"]: row["split"] for row in rows}


def store_splits(project: Project, splits: dict[str, Split]) -> None:
    for path, split in splits.items():
        project.run("UPDATE images SET split = ? WHERE path = ?", split, path)


def file_of(project: Project, image: ImageRecord) -> Path:
    return project.location.images / image.path


def size_of(project: Project, image: ImageRecord) -> tuple[int, int]:
    """The upright width and height. A file is measured when first needed, not when found."""
    row = project.run("SELECT width, height FROM images WHERE id = ?", image.id)[0]
    if row["width"] is not None:
        return row["width"], row["height"]
    measures = measure(file_of(project, image))
    store_measures(project, image.id, measures)
    return measures.width, measures.height


def measure(path: Path) -> Measures:
    size, status = image_size(path), path.stat()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Measures(*size, status.st_size, status.st_mtime_ns, digest)


def store_measures(project: Project, image_id: int, measures: Measures) -> None:
    values = vars(measures)
    columns = ", ".join(f"{name} = ?" for name in values)
    project.run(f"UPDATE images SET {columns} WHERE id = ?", *values.values(), image_id)


def _record(row: sqlite3.Row) -> ImageRecord:
    return ImageRecord(**{name: row[name] for name in ImageRecord.model_fields})
