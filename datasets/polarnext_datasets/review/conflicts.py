"""Objects that both sides changed, until a person chooses. The server reads this: no FiftyOne."""

from polarnext.records import Record
from polarnext_datasets.store.annotations import annotation_by_id
from polarnext_datasets.store.project import Project


class Conflict(Record):
    """Annotation ids. None stands for the side that deleted the object."""

    ours: str | None
    theirs: str | None


def add_conflict(project: Project, image_id: int, conflict: Conflict) -> None:
    row = (image_id, conflict.ours, conflict.theirs)
    project.run("INSERT INTO conflicts (image_id, ours, theirs) VALUES (?, ?, ?)", *row)


def conflicts_of(project: Project, image_id: int) -> dict[int, Conflict]:
    """By id. Deleting a version settles one but leaves it listed, so that undo reopens it."""
    rows = project.run("SELECT id, ours, theirs FROM conflicts WHERE image_id = ?", image_id)
    return {key: Conflict(ours=ours, theirs=theirs) for key, ours, theirs in rows}


def has_open_conflict(project: Project, image_id: int) -> bool:
    return any(
        all(annotation_by_id(project, image_id, key) for key in (found.ours, found.theirs) if key)
        for found in conflicts_of(project, image_id).values()
    )


def dismiss_conflict(project: Project, image_id: int, key: int) -> None:
    """For a choice that keeps the annotations as they are."""
    project.run("DELETE FROM conflicts WHERE image_id = ? AND id = ?", image_id, key)
