"""A project's classes."""

from polarnext.errors import UserError
from polarnext.records import ObjectClass, new_id
from polarnext_datasets.store.annotations import annotations_in_class
from polarnext_datasets.store.operations import AnnotationChange, Change, ClassChange
from polarnext_datasets.store.project import Project

# Bright enough to stand out on photos; neighbours in the list differ in lightness too.
PALETTE = (
    *("#22d3ee", "#f472b6", "#facc15", "#4ade80", "#a78bfa", "#fb923c"),
    *("#60a5fa", "#f87171", "#a3e635", "#e879f9", "#2dd4bf", "#fde68a"),
)


def classes_of(project: Project) -> dict[str, ObjectClass]:
    """By id, in the order they were added."""
    rows = project.run("SELECT id, value FROM classes WHERE NOT deleted ORDER BY rowid")
    return {row["id"]: ObjectClass.model_validate_json(row["value"]) for row in rows}


def current_class_ids(project: Project) -> dict[str, str]:
    """For each class that a model may know: itself, or what it was merged into. No deleted ones."""
    rows = project.run("SELECT id, deleted, merged_into FROM classes")
    current = {row["id"]: row["id"] for row in rows if not row["deleted"]}
    heirs = {row["id"]: row["merged_into"] for row in rows if row["deleted"]}
    while settled := [key for key, heir in heirs.items() if heir in current]:
        current |= {key: current[heirs.pop(key)] for key in settled}
    return current


def class_removal(project: Project, class_id: str, into: str | None) -> list[Change]:
    """The changes that merge a class into another, or else delete it with its annotations."""
    classes = classes_of(project)
    if class_id not in classes or into == class_id or (into and into not in classes):
        raise UserError("One of those classes no longer exists.")
    changes: list[Change] = [ClassChange(id=class_id, before=classes[class_id], merged_into=into)]
    for placed in annotations_in_class(project, class_id):
        before = placed.annotation
        after = before.model_copy(update={"class_id": into}) if into else None
        changes.append(
            AnnotationChange(id=placed.id, image_id=placed.image_id, before=before, after=after)
        )
    return changes


class ClassFinder:
    """Finds classes by name, and collects the changes that would add those that are new."""

    def __init__(self, project: Project) -> None:
        self.classes = classes_of(project)
        self.changes: list[ClassChange] = []

    def named(self, name: str) -> list[str]:
        return [class_id for class_id, found in self.classes.items() if found.name == name]

    def find_or_add(self, name: str) -> str:
        return next(iter(self.named(name)), None) or self.add(name)

    def add(self, name: str) -> str:
        added = ObjectClass(name=name, colour=PALETTE[len(self.classes) % len(PALETTE)])
        self.classes[class_id := new_id()] = added
        self.changes.append(ClassChange(id=class_id, after=added))
        return class_id
