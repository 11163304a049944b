"""The list of images: ordered, filtered and paged in SQL."""

import unicodedata
from collections.abc import Collection
from typing import Literal

from polarnext.records import Record, Status, derived_id
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import FINISHED, TO_DO
from polarnext_datasets.store.project import Project


class Listing(Record):
    """Which images a person is working through, and in what order."""

    # Shuffled, the first images teach a model most; docs/benchmarks.md has the measurement.
    order: Literal["shuffled", "name"] = "shuffled"
    status: Status | Literal["", "to do"] = ""
    class_id: str = ""
    search: str = ""

    @property
    def key(self) -> str:
        return "queue_key" if self.order == "shuffled" else "sort_key"

    def source(self) -> tuple[str, list[str]]:
        """A FROM and WHERE clause, and its values."""
        conditions, values = ["missing = 0"], []
        if self.status == "to do":
            conditions.append(TO_DO)
        elif self.status:
            conditions.append(f"status = '{Status(self.status)}'")
        if self.class_id:
            has_class = "SELECT image_id FROM annotations WHERE class_id = ? AND deleted = 0"
            conditions.append(f"id IN ({has_class})")
            values.append(self.class_id)
        if self.search:
            conditions.append("instr(search_key, ?)")
            values.append(search_key(self.search))
        return f"FROM images WHERE {' AND '.join(conditions)}", values


class ListedImage(Record):
    id: int
    path: str
    status: Status
    annotations: int


class ImagePage(Record):
    total: int
    images: list[ListedImage]
    # Changes whenever the project's decoding does.
    decoding: str


class Neighbours(Record):
    # How many images come before this one in the list.
    position: int
    previous: int | None
    following: int | None
    # The next few that need work, and the next that awaits approval, going around at the end.
    to_do: list[int]
    to_review: int | None


def search_key(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def list_images(project: Project, listing: Listing, offset: int, limit: int) -> ImagePage:
    source, values = listing.source()
    rows = project.run(
        "SELECT id, path, status, (SELECT count(*) FROM annotations "
        "WHERE image_id = images.id AND deleted = 0) AS annotations "
        f"{source} ORDER BY {listing.key} LIMIT ? OFFSET ?",
        *(*values, limit, offset),
    )
    total = project.value(f"SELECT count(*) {source}", *values)
    images = [ListedImage(**row) for row in rows]
    return ImagePage(total=total, images=images, decoding=derived_id(decoding_of(project)))


def first_image(project: Project, listing: Listing, taken: Collection[int] = ()) -> int | None:
    """Where work resumes: the first free image that needs some, or else the first of all."""
    for condition, avoided in ((TO_DO, taken), ("1", ())):
        for image_id in _next(project, listing, "", condition, 1, avoided):
            return image_id
    return None


def neighbours_of(
    project: Project, listing: Listing, image_id: int, taken: Collection[int] = ()
) -> Neighbours:
    """Images in `taken` are someone else's, and are not handed out."""
    key = project.value(f"SELECT {listing.key} FROM images WHERE id = ?", image_id)
    source, values = listing.source()
    before, after = (f"{source} AND {listing.key} {side} ?" for side in "<>")
    nearest = f"ORDER BY {listing.key} {{}} LIMIT 1"
    unapproved = f"{FINISHED} AND status != '{Status.APPROVED}'"
    # An annotator may still be looking at the only one.
    to_review = (_next(project, listing, key, unapproved, 1, avoided) for avoided in (taken, ()))
    return Neighbours(
        position=project.value(f"SELECT count(*) {before}", *values, key),
        previous=project.value(f"SELECT id {before} {nearest.format('DESC')}", *values, key),
        following=project.value(f"SELECT id {after} {nearest.format('ASC')}", *values, key),
        to_do=_next(project, listing, key, TO_DO, 2, taken),
        to_review=next((found[0] for found in to_review if found), None),
    )


def _next(
    project: Project, listing: Listing, key: str, condition: str, count: int, taken: Collection[int]
) -> list[int]:
    source, values = listing.source()
    found: list[int] = []
    for side in "><":
        query = f"SELECT id {source} AND {listing.key} {side} ? AND {condition}"
        rows = project.run(
            f"{query} ORDER BY {listing.key} LIMIT ?", *values, key, count + len(taken)
        )
        found += (row["id"] for row in rows if row["id"] not in taken)
    return found[:count]
