"""The only way that labels change: an operation is checked, applied and logged at once."""

from typing import Any

from polarnext.errors import UserError
from polarnext.records import Annotation, ObjectClass, Record, Region, Rejection, Status
from polarnext_datasets.store.images import image_by_id
from polarnext_datasets.store.operations import (
    AnnotationChange,
    Change,
    ClassChange,
    Operation,
    Receipt,
    RecordChange,
    StatusChange,
)
from polarnext_datasets.store.project import Project

_TABLES = {
    "annotation": "annotations",
    "rejection": "rejections",
    "region": "regions",
    "class": "classes",
}
_RECORDS: dict[str, type[Record]] = {
    "annotation": Annotation,
    "rejection": Rejection,
    "region": Region,
    "class": ObjectClass,
}
_STATUS_AFTER_EDIT = {
    Status.NEW: Status.STARTED,
    Status.SKIPPED: Status.STARTED,
    Status.APPROVED: Status.FINISHED,
}


class ConflictError(UserError):
    """The operation would overwrite something that its sender has not seen."""

    def __init__(self, current: dict[int, Any]) -> None:
        super().__init__("Someone else changed the same object in the meantime.")
        # What is stored, by the index of each change that expected something else.
        self.current = current


def apply_operation(project: Project, operation: Operation, author: str) -> Receipt:
    with project.transaction():
        if done := project.value("SELECT revision FROM operations WHERE id = ?", operation.id):
            return Receipt(revision=done, stale=True)
        image_ids = {change.image_id for change in operation.changes} - {None}
        images = [image_by_id(project, image_id) for image_id in image_ids if image_id is not None]
        _refuse_conflicts(project, operation)
        revision = project.value(
            "INSERT INTO operations (id, kind, author, base_revision) VALUES (?, ?, ?, ?) "
            "RETURNING revision",
            *(operation.id, operation.kind, author, operation.base_revision),
        )
        changes = [change for change in operation.changes if not isinstance(change, StatusChange)]
        for change in changes:
            _write(project, change)
        _check_classes(project, changes)

        asked = {c.image_id: c for c in operation.changes if isinstance(c, StatusChange)}
        edited = {change.image_id for change in changes if isinstance(change, AnnotationChange)}
        logged: list[Change] = [*changes]
        for image in images:
            implied = _STATUS_AFTER_EDIT.get(image.status) if image.id in edited else None
            status = asked.get(image.id) or StatusChange(
                image_id=image.id, after=implied or image.status
            )
            project.run(
                "UPDATE images SET (status, comment, revision) = (?, ?, ?) WHERE id = ?",
                *(status.after, status.comment or image.comment, revision, image.id),
            )
            if status.after != image.status or status.comment:
                logged.append(status.model_copy(update={"before": image.status}))
        rows = ((revision, entry.image_id, entry.model_dump_json()) for entry in logged)
        project.run_many("INSERT INTO changes VALUES (?, ?, ?)", rows)
        stale = any(image.revision > operation.base_revision for image in images)
        return Receipt(revision=revision, stale=stale)


def latest_revision(project: Project) -> int:
    return project.value("SELECT coalesce(max(revision), 0) FROM operations")


def _refuse_conflicts(project: Project, operation: Operation) -> None:
    """Comparing values, not revisions, lets two people edit different objects of one image."""
    current = {}
    for index, change in enumerate(operation.changes):
        if isinstance(change, StatusChange):
            continue
        rows = project.run(f"SELECT * FROM {_TABLES[change.entity]} WHERE id = ?", change.id)
        if rows and change.image_id is not None and rows[0]["image_id"] != change.image_id:
            raise UserError(f"The {change.entity} {change.id} belongs to another image.")
        value = rows[0]["value"] if rows and not rows[0]["deleted"] else None
        stored = _RECORDS[change.entity].model_validate_json(value) if value else None
        if stored not in (change.before, change.after):
            current[index] = stored and stored.model_dump(mode="json")
    if current:
        raise ConflictError(current)


def _write(project: Project, change: RecordChange) -> None:
    table = _TABLES[change.entity]
    if change.after is None:
        project.run(f"UPDATE {table} SET deleted = 1 WHERE id = ?", change.id)
        if isinstance(change, ClassChange):
            heir = "UPDATE classes SET merged_into = ? WHERE id = ?"
            project.run(heir, change.merged_into, change.id)
        return
    row: dict[str, object] = {"id": change.id, "value": change.after.model_dump_json()}
    if change.image_id is not None:
        row["image_id"] = change.image_id
    project.run(
        f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) "
        "ON CONFLICT (id) DO UPDATE SET value = excluded.value, deleted = 0",
        *row.values(),
    )


def _check_classes(project: Project, changes: list[RecordChange]) -> None:
    """No annotation may be left without its class."""
    used = {
        change.after.class_id
        for change in changes
        if isinstance(change, AnnotationChange) and change.after
    }
    for class_id in used:
        if not project.value("SELECT 1 FROM classes WHERE id = ? AND NOT deleted", class_id):
            raise UserError(f"The class {class_id} does not exist.")
    in_use = "SELECT 1 FROM annotations WHERE deleted = 0 AND class_id = ?"
    for change in changes:
        removed = isinstance(change, ClassChange) and change.after is None
        if removed and project.value(f"{in_use} LIMIT 1", change.id):
            raise UserError("A class that annotations still use cannot be deleted.")
