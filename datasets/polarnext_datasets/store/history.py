"""Reading the edit log: who changed an image, and how to get an earlier state back."""

from pydantic import TypeAdapter

from polarnext.records import Record, Status
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.operations import AnnotationChange, Change, StatusChange
from polarnext_datasets.store.project import Project

_CHANGE: TypeAdapter[Change] = TypeAdapter(Change)


class Entry(Record):
    revision: int
    kind: str
    author: str
    # UTC, as "2030-01-31 12:00:00".
    time: str
    # Those on this image.
    changes: list[Change]


def history(project: Project, image_id: int) -> list[Entry]:
    """Oldest first."""
    rows = project.run(
        "SELECT revision, kind, author, time, change FROM changes JOIN operations USING (revision) "
        "WHERE image_id = ? ORDER BY revision, changes.rowid",
        image_id,
    )
    entries: dict[int, Entry] = {}
    for revision, kind, author, time, change in rows:
        entry = Entry(revision=revision, kind=kind, author=author, time=time, changes=[])
        entries.setdefault(revision, entry).changes.append(_CHANGE.validate_json(change))
    return list(entries.values())


def restoration(project: Project, image_id: int, revision: int) -> list[Change]:
    """The changes that would return the image to how it was just after `revision`.

    An approval is not restored, nor an annotation whose class has since been deleted.
    """
    undoing: dict[tuple[str, str], Change] = {}
    for entry in history(project, image_id):
        for change in entry.changes if entry.revision > revision else ():
            key = (change.entity, getattr(change, "id", ""))
            then = undoing[key].after if key in undoing else change.before
            undoing[key] = change.model_copy(update={"before": change.after, "after": then})
    class_ids = current_class_ids(project)
    changes: list[Change] = []
    for change in undoing.values():
        if isinstance(change, StatusChange):
            status = Status.FINISHED if change.after == Status.APPROVED else change.after
            change = change.model_copy(update={"after": status, "comment": ""})
        elif isinstance(change, AnnotationChange) and change.after:
            class_id = class_ids.get(change.after.class_id)
            after = change.after.model_copy(update={"class_id": class_id}) if class_id else None
            change = change.model_copy(update={"after": after})
        if change.before != change.after:
            changes.append(change)
    return changes
